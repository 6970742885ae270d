// A credential that a mediator has set belongs to the first back end that it is sent to, until it is set again.
import { kindOf } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { InternalProperty } from "./state.ts";

/** By the header's name in lower case. A `send` works on a copy, which shares these objects with its original. */
const USES = new InternalProperty<ReadonlyMap<string, { backEnd?: string; isPrivate?: true }>>("Credentials");

export function noteHeader(x: Exchange, name: string): void {
  if (kindOf(name) === "credential") USES.set(x, new Map(USES.get(x)).set(name.toLowerCase(), {}));
}

/** What a connector has set since `before` is for its back end, even if it has not been sent yet. */
export function keepFromCaller(x: Exchange, before: Exchange): void {
  for (const [name, use] of USES.get(x) ?? []) if (use !== USES.get(before)?.get(name)) use.isPrivate = true;
}

/** Each part of a split may send them to a back end of its own. */
export function separateCredentials(part: Exchange): void {
  const uses = USES.get(part);
  if (uses) USES.set(part, new Map([...uses].map(([name, use]) => [name, { ...use }])));
}

/** Whether a header that a mediator has set may go to this back end, or without one to the caller. */
export function claimHeader(x: Exchange, name: string, backEnd: string | undefined): boolean {
  const use = USES.get(x)?.get(name.toLowerCase());
  if (!use) return true;
  if (use.isPrivate && backEnd === undefined) return false;
  use.backEnd ??= backEnd;
  return use.backEnd === backEnd;
}
