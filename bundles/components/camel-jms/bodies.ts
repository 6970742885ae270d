// Between an exchange's body and a message's.
import { isUtf8 } from "node:buffer";
import { isUtf8Name, messageOf } from "caravanserai/internal";
import { isTextType, NO_BODY, plainValue, type Body, type Value } from "caravanserai/activemq-broker";
import { fromStorable, isLazyBody, javaError, toStorable } from "caravanserai/camel-core";
import { ExactNumber, hasOwnOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyText, charsetOfBody, Double, materialize, typeStating, wellFormed } from "caravanserai/values";
import type { Settings } from "./options.ts";

function badFormat(message: string, cause?: unknown): Error {
  return javaError("javax.jms.JMSException", message, cause);
}

function isSimple(value: unknown): value is string | number | boolean | bigint {
  const type = typeof value;
  return type === "string" || type === "number" || type === "boolean" || type === "bigint";
}

/** A header's value as a property, if JMS can hold it. It has no decimals, so an exact one travels as its digits. */
export function propertyOf(value: unknown): Value | undefined {
  if (typeof value === "string") return wellFormed(value);
  if (isSimple(value)) return value;
  if (value instanceof Date) return value.toJSON() ?? undefined;
  if (value instanceof Double) return { type: "double", value: value.valueOf() };
  return value instanceof ExactNumber || value instanceof URL ? value.toString() : undefined;
}

/** Only the content type tells a consumer how to read the bytes, so it must name the charset that they are in. */
export function contentTypeFor(body: Body, written: string | undefined, source: unknown): string | undefined {
  if (body.kind === "text") return written && typeStating(written, "UTF-8");
  if (body.kind !== "bytes") return undefined;
  const charset = typeof source === "string" ? "UTF-8" : charsetOfBody(source);
  if (charset === undefined || (written === undefined && isUtf8Name(charset))) return written;
  return typeStating(written ?? "application/octet-stream", charset);
}

/** JavaScript has one kind of number, so a value that passes through a route unchanged takes its Java type from the original. */
export function retyped(value: Value, original: Value | undefined): Value {
  return original !== undefined && original !== value && plainValue(original) === value ? original : value;
}

function toItem(value: unknown): Value | undefined {
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) return undefined;
  if (typeof value === "string") return wellFormed(value);
  if (value === null || isSimple(value)) return value;
  return Buffer.isBuffer(value) ? Buffer.from(value) : undefined;
}

function entriesOf(body: unknown): Iterable<[unknown, unknown]> | undefined {
  if (body instanceof Map) return body;
  return Object.getPrototypeOf(body ?? 0) === Object.prototype ? Object.entries(body!) : undefined;
}

/** Nothing unless JMS can hold every key and value. */
function toMap(body: unknown, original: Body | undefined): Body | undefined {
  const entries = entriesOf(body);
  // The keys of a map message have no order.
  if (!entries || hasOwnOrder(body!)) return undefined;
  const data = new Map<string, Value>();
  for (const [key, value] of entries) {
    const item = toItem(value);
    if (typeof key !== "string" || item === undefined) return undefined;
    data.set(key, original?.kind === "map" ? retyped(item, original.data.get(key)) : item);
  }
  return { kind: "map", data };
}

function toStream(body: unknown, original: Body | undefined): Body | undefined {
  const items = Array.isArray(body) ? body.map(toItem) : [undefined];
  if (items.includes(undefined)) return undefined;
  return {
    kind: "stream",
    data: (items as Value[]).map((item, index) =>
      original?.kind === "stream" ? retyped(item, original.data[index]) : item,
    ),
  };
}

function toValue(body: unknown, settings: Settings): Body {
  if (settings.objectMessageSerializationDefered) return { kind: "value", data: body };
  try {
    return { kind: "value", data: structuredClone(toStorable(body)) };
  } catch (error) {
    throw badFormat(`The body cannot be sent as a message: ${messageOf(error)} Marshal it first.`, error);
  }
}

function toForcedType(x: Exchange, type: string, settings: Settings, original: Body | undefined): Body {
  const kind = type.toLowerCase();
  if (kind === "text") return { kind, data: wellFormed(bodyText(x)) };
  if (kind === "bytes") return { kind, data: settings.copyMessageOnSend ? Buffer.from(x.bytes()) : x.bytes() };
  if (kind === "object") return toValue(x.body, settings);
  const convert = { map: toMap, stream: toStream }[kind];
  const body = convert?.(x.body, original);
  if (!body) throw badFormat(`The body cannot be sent as a ${type} message.`);
  return body;
}

/** Bytes that pass through a route unchanged need no second copy: the route had its own, so nobody can change the original's. */
function snapshot(bytes: Uint8Array, original: Body | undefined): Buffer {
  return original?.kind === "bytes" && original.data !== bytes && original.data.equals(bytes)
    ? original.data
    : Buffer.from(bytes);
}

/** `original` is the body of the message that started the exchange, if one did. */
export function writeBody(
  x: Exchange,
  settings: Settings,
  contentType: string | undefined,
  original: Body | undefined,
): Body {
  const { body } = x;
  if (body === undefined || body === null) {
    if (settings.allowNullBody) return NO_BODY;
    throw badFormat("The body is null, and allowNullBody is false.");
  }
  const type = (x.headers.get("CamelJmsMessageType") as string | undefined) ?? settings.jmsMessageType;
  if (type !== undefined) return toForcedType(x, type, settings, original);
  if (typeof body === "string") return { kind: "text", data: wellFormed(body) };
  if (typeof body !== "object") return toValue(body, settings);
  if (body instanceof Uint8Array || isLazyBody(body)) {
    const data = body instanceof Uint8Array && settings.copyMessageOnSend ? snapshot(body, original) : x.bytes();
    if (original?.kind === "object" && original.data.equals(data)) return original;
    // A file in another charset travels as its text. Bytes in memory stay bytes.
    const charset = charsetOfBody(body);
    const isForeign = charset !== undefined && !isUtf8Name(charset);
    const content = isForeign ? materialize(body) : data;
    if (typeof content === "string") return { kind: "text", data: content };
    const trueType = isForeign && contentType ? typeStating(contentType, charset) : contentType;
    return { kind: isTextType(trueType) && isUtf8(data) ? "text" : "bytes", data };
  }
  const isXml = (item: unknown): boolean =>
    typeof item === "object" && item !== null && "qualifiedName" in item && "children" in item;
  if (isXml(body) || (Array.isArray(body) && isXml(body[0]))) return { kind: "text", data: x.text() };
  if (Symbol.asyncIterator in body) throw badFormat("The body is a stream of items. Split it, or marshal it, first.");
  if (settings.objectMessageSerializationDefered) return toValue(body, settings);
  return (
    toMap(body, original) ??
    (original?.kind === "stream" ? toStream(body, original) : undefined) ??
    toValue(body, settings)
  );
}

/** The message is shared with other consumers and later tries, so the route gets its own copy. */
export function readBody(body: Body, settings: Settings): unknown {
  switch (body.kind) {
    case "none":
      return null;
    case "text":
      return body.data.toString();
    case "map":
    case "stream":
      return plainValue(body.data);
    case "value":
      return settings.objectMessageSerializationDefered ? body.data : fromStorable(structuredClone(body.data));
    default:
      return settings.copyMessageOnSend ? Buffer.from(body.data) : body.data;
  }
}
