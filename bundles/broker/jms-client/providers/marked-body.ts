// An outside broker carries a JavaScript value as JSON. A property marks it, so that a route gets the value back.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { bodyText, plainValue, type Body, type Message, type Value } from "caravanserai/messages";
import { fromStorable, toStorable } from "caravanserai/values";
import { checkNesting, parseJson, stringifyJson } from "caravanserai/json";

/** True, or a deflated letter for each of the JSON's strings, in order: `s` for text, `d` for a date, `b` for bytes. */
const MARK = "SeraiJsonValue";

/** A copy in JSON's shapes, in which `change` has seen all that is no list or object. */
function mapLeaves(value: unknown, change: (leaf: unknown) => unknown, depth = 0): unknown {
  checkNesting(depth);
  if (Array.isArray(value) || value instanceof Set)
    return Array.from(value as Iterable<unknown>, (item) => mapLeaves(item, change, depth + 1));
  const plain: unknown = value instanceof Map ? Object.fromEntries(value) : value;
  if (Object.getPrototypeOf(plain ?? 0) !== Object.prototype) return change(plain);
  return Object.fromEntries(Object.entries(plain!).map(([key, item]) => [key, mapLeaves(item, change, depth + 1)]));
}

function letterOf(leaf: unknown): string {
  if (typeof leaf === "string") return "s";
  if (leaf instanceof Uint8Array) return "b";
  return leaf instanceof Date && leaf.toJSON() ? "d" : "";
}

function markFor(value: unknown): Value {
  let kinds = "";
  mapLeaves(value, (leaf) => {
    kinds += letterOf(leaf);
  });
  return /[bd]/.test(kinds) ? deflateRawSync(kinds).toString("base64") : true;
}

function revive(text: string, mark: Value | undefined): unknown {
  const value = parseJson(text);
  if (typeof mark !== "string") return value;
  const kinds = inflateRawSync(Buffer.from(mark, "base64"), { maxOutputLength: text.length }).toString();
  let index = 0;
  const revived = mapLeaves(value, (leaf) => {
    const kind = typeof leaf === "string" ? kinds[index++] : undefined;
    if (kind === "d") return new Date(leaf as string);
    return kind === "b" ? Buffer.from(leaf as string, "base64") : leaf;
  });
  return index === kinds.length ? revived : value;
}

export function markedAsJson(message: Message): Message {
  const { kind, data } = message.body;
  const value = kind === "value" ? fromStorable(data) : plainValue(data as Value);
  const body: Body = { kind: "text", data: stringifyJson(value) };
  return {
    ...message,
    body,
    contentType: "application/json",
    properties: new Map(message.properties).set(MARK, markFor(value)),
  };
}

export function restoreValue(message: Message): Message {
  if (!message.properties.has(MARK)) return message;
  const properties = new Map(message.properties);
  properties.delete(MARK);
  try {
    const data = toStorable(revive(bodyText(message.body), message.properties.get(MARK)));
    return { ...message, properties, contentType: undefined, body: { kind: "value", data } };
  } catch {
    // Another program has replaced the body and kept the properties.
    return { ...message, properties };
  }
}
