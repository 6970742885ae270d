import { isUtf8 } from "node:buffer";
import { messageOf } from "caravanserai/internal";
import { ExactNumber, parseJson } from "caravanserai/json";
import {
  contentTypeOf,
  createMessage,
  isTextType,
  valueText,
  type Body,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import { keptBytes } from "caravanserai/broker-connectors";
import { escapeHeader, headerLine, invalidFrame, quote, type Frame, type Version } from "./codec.ts";
import { flagHeader, requiredHeader, wholeHeader } from "./headers.ts";
import type { Names } from "./names.ts";

/** Headers that are never properties: a client cannot forge them, and a property cannot hide them. */
const RESERVED = new Set([
  "destination",
  "receipt",
  "transaction",
  "content-length",
  "content-type",
  "amq-msg-type",
  "transformation",
  "persistent",
  "priority",
  "expires",
  "correlation-id",
  "reply-to",
  "type",
  "timestamp",
  "message-id",
  "subscription",
  "ack",
  "redelivered",
  "original-destination",
  "browser",
  "JMSXGroupID",
  "JMSXGroupSeq",
  "JMSXDeliveryCount",
  "JMSXGroupFirstForConsumer",
  "JMSXUserID",
]);

function jsonValue(value: unknown): Value {
  if (Array.isArray(value)) return value.map(jsonValue);
  // A map message has no number for these, and their digits as text lose nothing.
  if (value instanceof ExactNumber || (typeof value === "bigint" && BigInt.asIntN(64, value) !== value))
    return String(value);
  return typeof value === "object" && value !== null
    ? new Map(Object.entries(value).map(([key, item]) => [key, jsonValue(item)]))
    : (value as Value);
}

/** ActiveMQ's spelling of a map: `{"map":{"entry":[{"string":["a","b"]},{"string":"n","int":1}]}}`. */
function xstreamEntries(json: unknown): [string, Value][] | undefined {
  const wrapper = [(json as { map?: unknown }).map].flat()[0] as { entry?: object } | undefined;
  if (!wrapper?.entry) return undefined;
  return [wrapper.entry].flat().map((entry) => {
    const [key, value] = Object.values(entry).flat() as unknown[];
    return [String(key), jsonValue(value ?? null)];
  });
}

function mapBody(data: Buffer): Body {
  try {
    if (!isUtf8(data)) throw new Error("it is not valid UTF-8");
    const json: unknown = parseJson(data.toString());
    if (typeof json !== "object" || json === null || Array.isArray(json))
      throw new Error("it is another kind of value");
    return { kind: "map", data: new Map(xstreamEntries(json) ?? (jsonValue(json) as Map<string, Value>)) };
  } catch (error) {
    throw invalidFrame(`With transformation:jms-map-json the body must be a JSON object: ${messageOf(error)}.`);
  }
}

function bodyOf({ headers, body }: Frame, contentType: string | undefined): Body {
  const data = keptBytes(body);
  const transformation = headers.get("transformation");
  if (transformation === "jms-map-json") return mapBody(data);
  if (transformation !== undefined && transformation !== "jms-byte")
    throw invalidFrame(`The transformation ${quote(transformation)} is not supported; jms-map-json is.`);
  const stated = headers.get("amq-msg-type")?.toLowerCase();
  if (stated !== undefined && stated !== "text" && stated !== "bytes")
    throw invalidFrame(`amq-msg-type must be text or bytes, not ${quote(stated)}.`);
  const implied = contentType === undefined ? !headers.has("content-length") : isTextType(contentType);
  const text = stated ? stated === "text" : implied;
  // Decoding anything else as text would change it.
  return { kind: text && isUtf8(data) ? "text" : "bytes", data };
}

export function messageFrom(frame: Frame, names: Names): Message {
  const { headers } = frame;
  const contentType = headers.get("content-type");
  const replyTo = headers.get("reply-to");
  let properties: Map<string, Value> | undefined;
  for (const name of headers.keys())
    if (!RESERVED.has(name)) {
      properties ??= new Map();
      properties.set(name, headers.get(name)!);
    }
  return createMessage(names.read(requiredHeader(frame, "destination")), bodyOf(frame, contentType), {
    properties,
    contentType,
    persistent: flagHeader(frame, "persistent") ?? true,
    priority: wholeHeader(frame, "priority", 0, 9),
    expiration: wholeHeader(frame, "expires"),
    correlationId: headers.get("correlation-id"),
    replyTo: replyTo ? names.read(replyTo) : undefined,
    type: headers.get("type"),
    groupId: headers.get("JMSXGroupID"),
    groupSequence: wholeHeader(frame, "JMSXGroupSeq", -1, 2 ** 31 - 1),
  });
}

/** The header lines that belong to the message rather than to its delivery. */
export function headersOf(message: Message, names: Names, version: Version): string {
  const contentType = contentTypeOf(message);
  let lines = `destination:${escapeHeader(names.write(message.destination), version)}\n`;
  lines += `expires:${message.expiration}\npriority:${message.priority}\ntimestamp:${message.timestamp}\n`;
  if (message.persistent) lines += "persistent:true\n";
  if (contentType !== undefined) lines += `content-type:${escapeHeader(contentType, version)}\n`;
  if (message.correlationId !== undefined) lines += headerLine("correlation-id", message.correlationId, version);
  if (message.replyTo) lines += headerLine("reply-to", names.write(message.replyTo), version);
  if (message.type !== undefined) lines += headerLine("type", message.type, version);
  if (message.originalDestination)
    lines += headerLine("original-destination", names.write(message.originalDestination), version);
  if (message.groupId !== undefined)
    lines += `${headerLine("JMSXGroupID", message.groupId, version)}JMSXGroupSeq:${message.groupSequence}\n`;
  if (message.userId !== undefined) lines += headerLine("JMSXUserID", message.userId, version);
  if (message.body.kind === "map") lines += "transformation:jms-map-json\n";
  for (const [name, value] of message.properties) {
    if (value !== null && name !== "" && !RESERVED.has(name)) lines += headerLine(name, valueText(value), version);
  }
  return lines;
}
