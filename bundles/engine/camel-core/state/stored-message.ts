// A message in the form in which aggregation groups and hand-overs store it.
import { deserialize, serialize } from "node:v8";
import { messageOf } from "caravanserai/internal";
import { fromStorable, toStorable } from "caravanserai/values";
import { RouteExchange } from "../runtime/exchange.ts";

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
    let bytes: Buffer | undefined;
    return () => {
      bytes ??= encodeMessage(kept);
      return bytes;
    };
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
