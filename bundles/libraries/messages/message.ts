import { clock } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import type { Destination } from "./destination.ts";

/** A number whose Java type a plain `number` would lose. A `char` holds its UTF-16 code. */
export interface TypedNumber {
  readonly type: "byte" | "short" | "char" | "float" | "double";
  readonly value: number;
}

/**
 * A property, or an item of a map or stream body. A plain whole `number` is an int if it fits and else a long, any
 * other a double; a `bigint` is a long.
 */
export type Value =
  | null
  | boolean
  | string
  | number
  | bigint
  | TypedNumber
  | Buffer
  | readonly Value[]
  | ReadonlyMap<string, Value>;
export type ValueType = "null" | "boolean" | "string" | "int" | "long" | TypedNumber["type"] | "bytes" | "list" | "map";

export type Body =
  | { readonly kind: "none"; readonly data?: undefined }
  /** A Buffer holds UTF-8, so that text passes between protocols undecoded. */
  | { readonly kind: "text"; readonly data: string | Buffer }
  | { readonly kind: "bytes"; readonly data: Buffer }
  | { readonly kind: "map"; readonly data: ReadonlyMap<string, Value> }
  | { readonly kind: "stream"; readonly data: readonly Value[] }
  /** A serialised Java object, never opened. */
  | { readonly kind: "object"; readonly data: Buffer }
  /**
   * A JavaScript value that `structuredClone` can copy. It is serialised only for the disk, and is JSON on the wire.
   */
  | { readonly kind: "value"; readonly data: unknown };

/** Made by `createMessage`. Once sent it belongs to the broker, and every consumer shares it: change nothing in it. */
export interface Message {
  /** The broker fills in an empty one. */
  id: string;
  destination: Destination;
  body: Body;
  properties: ReadonlyMap<string, Value>;
  persistent: boolean;
  /** 0 to 9. */
  priority: number;
  /** Milliseconds since 1970, or 0 for none; likewise the next two. */
  timestamp: number;
  expiration: number;
  /** Not delivered before this time. The `AMQ_SCHEDULED_*` properties work too. */
  deliveryTime: number;
  correlationId: string | undefined;
  replyTo: Destination | undefined;
  type: string | undefined;
  contentType: string | undefined;
  /** `JMSXGroupID` and `JMSXGroupSeq`; they are not among the properties. */
  groupId: string | undefined;
  groupSequence: number;
  userId: string | undefined;
  /** Set by the broker on a copy: from a composite, a virtual topic, or into a dead-letter queue. */
  originalDestination: Destination | undefined;
  /** Becomes its topic's retained message; an empty body clears that. */
  retain: boolean;
  /**
   * What only one protocol understands, stored with the message. Keys start with the protocol's name, as in `mqtt.qos`.
   */
  extras: ReadonlyMap<string, Value> | undefined;
}

export const NO_BODY: Body = { kind: "none" };
export const NO_PROPERTIES: ReadonlyMap<string, Value> = new Map();
const NO_BYTES = Buffer.alloc(0);

/** Persistent, priority 4 and stamped now, unless `fields` say otherwise. Passing a message as `fields` copies it. */
export function createMessage(destination: Destination, body: Body, fields: Readonly<Partial<Message>> = {}): Message {
  return {
    id: fields.id ?? "",
    destination,
    body,
    properties: fields.properties ?? NO_PROPERTIES,
    persistent: fields.persistent ?? true,
    priority: fields.priority ?? 4,
    timestamp: fields.timestamp ?? clock.now(),
    expiration: fields.expiration ?? 0,
    deliveryTime: fields.deliveryTime ?? 0,
    correlationId: fields.correlationId,
    replyTo: fields.replyTo,
    type: fields.type,
    contentType: fields.contentType,
    groupId: fields.groupId,
    groupSequence: fields.groupSequence ?? 0,
    userId: fields.userId,
    originalDestination: fields.originalDestination,
    retain: fields.retain ?? false,
    extras: fields.extras,
  };
}

export function valueType(value: Value): ValueType {
  switch (typeof value) {
    case "string":
      return "string";
    case "boolean":
      return "boolean";
    case "bigint":
      return "long";
    case "number":
      if ((value | 0) === value) return "int";
      return Number.isSafeInteger(value) ? "long" : "double";
    default:
      if (value === null) return "null";
      if (Buffer.isBuffer(value)) return "bytes";
      if (Array.isArray(value)) return "list";
      return value instanceof Map ? "map" : (value as TypedNumber).type;
  }
}

/** Without Java's types: numbers, arrays and plain objects. A long stays a `bigint` only if a number cannot hold it. */
export function plainValue(value: Value): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value)) return value;
  if (Array.isArray(value)) return value.map(plainValue);
  if (value instanceof Map)
    return Object.fromEntries([...(value as ReadonlyMap<string, Value>)].map(([key, item]) => [key, plainValue(item)]));
  const typed = value as TypedNumber;
  return typed.type === "char" ? String.fromCharCode(typed.value) : typed.value;
}

/** A value's exact decimals are stored as boxed strings. */
function toJson(value: unknown): string {
  return stringifyJson(value, undefined, (item) => item instanceof String);
}

/** For protocols whose headers are text: bytes as Base64, lists and maps as JSON. */
export function valueText(value: Value): string {
  if (typeof value === "string") return value;
  const plain = plainValue(value);
  if (Buffer.isBuffer(plain)) return plain.toString("base64");
  return typeof plain === "object" ? toJson(plain) : String(plain);
}

/** Bytes are read as UTF-8; maps, streams and values become JSON. */
export function bodyText(body: Body): string {
  if (body.kind === "map" || body.kind === "stream") return valueText(body.data);
  return body.kind === "value" ? toJson(body.data) : (body.data?.toString() ?? "");
}

/** For protocols that carry only bytes. */
export function bodyBytes(body: Body): Buffer {
  if (body.kind === "none") return NO_BYTES;
  return body.kind !== "value" && Buffer.isBuffer(body.data) ? body.data : Buffer.from(bodyText(body));
}

/** The content type that goes with `bodyBytes`. Plain bytes have none. */
export function contentTypeOf({ body, contentType }: Message): string | undefined {
  if (contentType !== undefined || body.kind === "none" || body.kind === "bytes") return contentType;
  if (body.kind === "text") return "text/plain;charset=utf-8";
  return body.kind === "object" ? "application/x-java-serialized-object" : "application/json";
}

/** A `text/*`, JSON or XML content type makes a body text, unless it names another charset than UTF-8. */
export function isTextType(contentType: string | undefined): boolean {
  if (contentType === undefined || !/^\s*(?:text\/|[\w.+-]+\/(?:[\w.+-]+\+)?(?:json|xml)\s*(?:;|$))/i.test(contentType))
    return false;
  return !/charset\s*=\s*"?(?!utf-?8|us-ascii)\w/i.test(contentType);
}
