// A dead letter's body as an operator sees it, and as it is sent again after an edit.
import { isDeepStrictEqual } from "node:util";
import { bodyText, plainValue, valueType, type Body, type Value } from "caravanserai/messages";

const EDITABLE_KINDS = new Set<Body["kind"]>(["text", "bytes", "map", "value"]);

export function isPlain(value: unknown): value is string | number | boolean {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean";
}

export function plainBody(body: Body): unknown {
  if (body.kind === "text") return bodyText(body);
  if (body.kind === "map" || body.kind === "stream") return plainValue(body.data);
  return body.kind === "value" ? structuredClone(body.data) : body.data && Buffer.from(body.data);
}

export function whyBodyIsFixed({ kind }: Body): string | undefined {
  return EDITABLE_KINDS.has(kind) ? undefined : `A ${kind} message cannot be edited here.`;
}

/** JSON has one kind of number, and a Java consumer cannot read an int where it expects a double. */
function mendedItem(before: Value | undefined, item: unknown): Value | undefined {
  if (before !== undefined && isDeepStrictEqual(plainValue(before), item)) return before;
  if (item !== null && !isPlain(item)) return undefined;
  const type = before === undefined ? undefined : valueType(before);
  return typeof item === "number" && (type === "double" || type === "float") ? { type, value: item } : item;
}

/** Nothing if the edit has made it more than a flat object. */
function mendedMap(before: ReadonlyMap<string, Value>, body: unknown): Body | undefined {
  if (typeof body !== "object" || body === null || Array.isArray(body)) return undefined;
  const data = new Map<string, Value>();
  for (const [key, written] of Object.entries(body)) {
    const item = mendedItem(before.get(key), written);
    if (item === undefined) return undefined;
    data.set(key, item);
  }
  return { kind: "map", data };
}

export function mendedBody(before: Body, body: unknown): Body {
  if (body === undefined) return before;
  if (before.kind === "map") return mendedMap(before.data, body) ?? { kind: "value", data: body };
  if (before.kind === "value") return { kind: "value", data: body };
  return typeof body === "string" ? { kind: "text", data: body } : { kind: "bytes", data: body as Buffer };
}
