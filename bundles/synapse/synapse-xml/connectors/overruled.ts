// Settings of WSO2's connectors that are accepted and have no effect here. Each gets a warning.
import type { Reading } from "../read/reading.ts";
import type { Parameters } from "./parameters.ts";
import { words } from "./typed.ts";

/** By a parameter's name: why, and the values that say what happens anyway. */
export type Overruled = Readonly<Record<string, readonly [reason: string, harmless?: RegExp]>>;

export function overruled(names: string, reason: string): Overruled {
  return Object.fromEntries(words(names).map((name) => [name, [reason]]));
}

export const POOL: Overruled = overruled(
  "maxActiveConnections maxIdleConnections maxWaitTime evictionCheckInterval minEvictionTime exhaustedAction",
  "connections are shared by server and account",
);

/** Those with one reason share a warning. */
export function warnOfOverruled(parameters: Parameters, reading: Reading, settings: Overruled): void {
  const namesByReason = new Map<string, string[]>();
  for (const [name, [reason, harmless]] of Object.entries(settings)) {
    if (!parameters.has(name) || harmless?.test(parameters.literal(name) ?? "")) continue;
    namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), name]);
  }
  for (const [reason, names] of namesByReason) {
    const subject = `${names.map((name) => `<${name}>`).join(", ")} ${names.length === 1 ? "has" : "have"}`;
    reading.warn(parameters.at(names[0]!), `${subject} no effect: ${reason}.`);
  }
}
