import { deserialize, serialize } from "node:v8";
import { messageOf } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import { RouteExchange } from "../runtime/exchange.ts";
import type { Awaitable } from "../spi/site.ts";
import { fromStorable, toStorable } from "caravanserai/values";
import { routeStore } from "./store.ts";

/** One message of a group. A group is rebuilt by merging its messages again, so that each costs one small write. */
export interface StoredInput {
  readonly group: string;
  readonly index: number;
  /** The correlation key. */
  readonly key: string;
  readonly message: Uint8Array;
}

/** Where an `aggregate` keeps its open groups. `step` names the step, the same in every revision. */
export interface AggregationRepository {
  /** In any order. Groups' ids sort by age. */
  load(step: string): Awaitable<Iterable<StoredInput>>;
  /** Resolves once the inputs are safe. */
  add(step: string, inputs: readonly StoredInput[]): unknown;
  /** Removes a whole group of this many inputs, some of which may never have been added. */
  remove(step: string, group: string, size: number): unknown;
}

/** Stands for Camel's memory repository: groups last through a redeploy, but not through a restart. */
export const IN_MEMORY = { inMemory: true } as const;

const mapOf = (step: string): string => `aggregate/1 ${step}`;

/** Every step that has ever stored a group. */
const storingSteps = (): DurableMap<true> => routeStore().map("aggregate-steps/1");

/** The steps whose names start so, with the number of messages that each has in the journal. */
export function storedCounts(prefix: string): [step: string, count: number][] {
  const steps = [...storingSteps().keys()].filter((step) => step.startsWith(prefix));
  return steps
    .map((step): [string, number] => [step, routeStore().map(mapOf(step)).size])
    .filter(([, count]) => count > 0);
}

export const journalAggregations: AggregationRepository = {
  load: (step) => Array.from(routeStore().map<StoredInput>(mapOf(step)).entries(), ([, input]) => input),
  add(step, inputs) {
    const store = routeStore();
    if (!store.hasRoom(inputs.reduce((sum, { message }) => sum + message.length, 0)))
      throw new Error("The disk has no room for the aggregation.");
    if (!storingSteps().has(step)) storingSteps().set(step, true);
    for (const input of inputs) store.map(mapOf(step)).set(`${input.group}/${input.index}`, input);
    return store.flushed();
  },
  remove(step, group, size) {
    const map = routeStore().map(mapOf(step));
    for (let index = 0; index < size; index++) map.delete(`${group}/${index}`);
    return routeStore().flushed();
  },
};

type Encoded = [
  body: unknown,
  headers: [string, unknown, string | undefined][],
  properties: [string, unknown][],
  variables: [string, unknown][],
];

const encode = (value: unknown): Buffer => serialize(toStorable(value));

function isStorable([, value]: readonly [string, unknown, ...unknown[]]): boolean {
  try {
    return encode(value).length > 0;
  } catch {
    return false;
  }
}

/** Headers and properties that are live objects, such as functions, are left out. */
export function encodeMessage(x: RouteExchange): Buffer {
  const headers = Array.from(x.headers, ([name, value]): Encoded[1][number] => [name, value, x.headers.sourceOf(name)]);
  try {
    return encode([x.body, headers, [...x.properties], [...x.variables]] satisfies Encoded);
  } catch (error) {
    if (!isStorable(["body", x.body]))
      throw new TypeError(`The body cannot be stored (${messageOf(error)}). Convert it, or name a memory repository.`);
    return encode([
      x.body,
      headers.filter(isStorable),
      [...x.properties].filter(isStorable),
      [...x.variables].filter(isStorable),
    ] satisfies Encoded);
  }
}

const isPrimitive = (value: unknown): boolean =>
  value === null || (typeof value !== "object" && typeof value !== "function" && typeof value !== "symbol");

/** The message as it is now. Most are never written, so one that holds nothing that could change or be refused is encoded only when asked for. */
export function captureMessage(x: RouteExchange): () => Buffer {
  if (
    isPrimitive(x.body) &&
    x.headers.every(isPrimitive) &&
    [...x.properties.values(), ...x.variables.values()].every(isPrimitive)
  ) {
    const kept = x.copy();
    return () => encodeMessage(kept);
  }
  const encoded = encodeMessage(x);
  return () => encoded;
}

export function decodeMessage(bytes: Uint8Array): RouteExchange {
  const [body, headers, properties, variables] = fromStorable(deserialize(bytes)) as Encoded;
  const x = new RouteExchange(body);
  for (const [name, value, source] of headers) {
    if (source === undefined) x.headers.set(name, value);
    else x.headers.setFrom(source, name, value);
  }
  for (const [name, value] of properties) x.properties.set(name, value);
  for (const [name, value] of variables) x.variables.set(name, value);
  return x;
}
