// A stored message takes its Synapse properties along in one header.
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { isXmlNode, parseDocument } from "caravanserai/xml";
import { Fragment } from "./fragment.ts";
import { ACTION, axis2, InternalProperty, TO } from "./state.ts";

const STATE = "SynapseState";
const STATE_VERSION = 1;
/** The names of the properties in which connectors have left their secrets. */
const UNSTORED = new InternalProperty<ReadonlySet<string>>("Unstored");
const SECRET_OF_CONNECTOR = /(?:(?:access|refresh|api|auth)_?token|secret|password|api_?key|sessionId)(?:_|\.reg)?$/i;

/** By the connector's name: its latest `init`, and the properties in which that has left secrets. */
type Inits = Readonly<Record<string, { readonly id: string; readonly secrets: readonly string[] }>>;
export const INITS = new InternalProperty<Inits>("Inits");

type Stored =
  | string
  | number
  | boolean
  | { readonly element: string }
  | { readonly kind: Fragment["kind"]; readonly text: string };

interface State {
  readonly version: number;
  readonly properties: Record<string, Stored>;
  readonly axis2: Record<string, Stored>;
  readonly variables?: Record<string, Stored>;
  readonly to?: string;
  readonly action?: string;
  readonly inits?: Inits;
}

function freeze(values: Iterable<readonly [string, unknown]>): Record<string, Stored> {
  const storedOf = (value: unknown): Stored => {
    if (isXmlNode(value)) return { element: value.toString() };
    if (value instanceof Fragment) return { kind: value.kind, text: value.text };
    return typeof value === "number" || typeof value === "boolean" ? value : toText(value);
  };
  return Object.fromEntries(
    [...values]
      .filter(([name, value]) => value !== undefined && !name.startsWith("Camel"))
      .map(([name, value]) => [name, storedOf(value)]),
  );
}

function thaw(values: Record<string, Stored>): [string, unknown][] {
  const valueOf = (stored: Stored): unknown => {
    if (typeof stored !== "object") return stored;
    return "element" in stored ? parseDocument(stored.element).elements[0] : new Fragment(stored.kind, stored.text);
  };
  return Object.entries(values)
    .filter(([name]) => !name.startsWith("Camel"))
    .map(([name, stored]) => [name, valueOf(stored)]);
}

export function isSecretName(name: string): boolean {
  return SECRET_OF_CONNECTOR.test(name);
}

export function secretsSetSince(x: Exchange, before: Exchange): string[] {
  const changed = [...x.properties].filter(([name, value]) => value !== before.properties.get(name));
  return changed.map(([name]) => name).filter(isSecretName);
}

/** A connection's `init` runs again for each operation, so the secrets that it has set since `before` need no storing. */
export function keepSecretsUnstored(x: Exchange, before: Exchange): void {
  UNSTORED.set(x, new Set([...(UNSTORED.get(x) ?? []), ...secretsSetSince(x, before)]));
}

export function saveState(x: Exchange): void {
  const inits = INITS.get(x);
  const unstored = new Set([
    ...(UNSTORED.get(x) ?? []),
    ...Object.values(inits ?? {}).flatMap(({ secrets }) => secrets),
  ]);
  const state: State = {
    version: STATE_VERSION,
    properties: freeze([...x.properties].filter(([name]) => !unstored.has(name))),
    axis2: freeze(axis2.all(x)),
    variables: x.variables.size > 0 ? freeze(x.variables) : undefined,
    to: TO.get(x),
    action: ACTION.get(x),
    inits,
  };
  x.headers.set(STATE, JSON.stringify(state));
}

export function restoreState(x: Exchange): void {
  const written = x.headers.get(STATE);
  x.headers.delete(STATE);
  if (typeof written !== "string") return;
  const state = JSON.parse(written) as State;
  if (state.version !== STATE_VERSION)
    throw new Error(`The message was stored in format ${state.version}, which this release cannot read.`);
  for (const [name, value] of thaw(state.properties)) x.properties.set(name, value);
  for (const [name, value] of thaw(state.axis2)) axis2.set(x, name, value);
  for (const [name, value] of thaw(state.variables ?? {})) x.variables.set(name, value);
  TO.set(x, state.to);
  ACTION.set(x, state.action);
  INITS.set(x, state.inits);
}
