import { isUtf8 } from "node:buffer";
import { deflateSync, unzipSync } from "node:zlib";
import type { Message as AmqpMessage, Options } from "amqplib";
import {
  bodyBytes, contentTypeOf, createMessage, formatDestination, isTextType, NO_BODY, parseDestination, plainValue, valueType,
  type Body, type Destination, type Message, type Value,
} from "caravanserai/activemq-broker";
import { markedAsJson, restoreValue } from "./marked-body.ts";

const LARGEST_BODY = 256 * 1024 * 1024;
const JAVA_OBJECT = "application/x-java-serialized-object";
/** What AMQP 0-9-1 has no field for. Its own `expiration` is relative. */
const CARRIED = new Set(["JMSXGroupID", "JMSXGroupSeq", "JMSExpiration", "JMSOriginalDestination", "x-delivery-count"]);

/** RabbitMQ takes headers of these names for further routing keys. */
const ESCAPED = new Map([["CC", "SeraiCC"], ["BCC", "SeraiBCC"]]);
const UNESCAPED = new Map([...ESCAPED].map(([name, escaped]) => [escaped, name]));

/** Left to guess, amqplib would send a small int or long as a byte. */
function toField(value: Value): unknown {
  const plain = plainValue(value);
  return typeof plain === "bigint" || typeof plain === "number" ? { "!": valueType(value), value: plain } : plain;
}

function fromField(field: unknown): Value {
  if (typeof field !== "object" || field === null || Buffer.isBuffer(field)) return (field ?? null) as Value;
  if (Array.isArray(field)) return field.map(fromField);
  const typed = field as { "!"?: string; value: number | { places: number; digits: number } };
  if (typed["!"] !== undefined) return typeof typed.value === "object" ? typed.value.digits / 10 ** typed.value.places : typed.value;
  return new Map(Object.entries(field).map(([key, item]) => [key, fromField(item)]));
}

export function toAmqp(original: Message, compress: boolean): { content: Buffer; options: Options.Publish } {
  const { kind } = original.body;
  const message = kind === "value" || kind === "map" || kind === "stream" ? markedAsJson(original) : original;
  const headers: Record<string, unknown> = {};
  for (const [name, value] of message.properties) headers[ESCAPED.get(name) ?? name] = toField(value);
  if (message.groupId !== undefined) Object.assign(headers, { JMSXGroupID: message.groupId, JMSXGroupSeq: message.groupSequence });
  if (message.expiration > 0) headers.JMSExpiration = message.expiration;
  if (message.originalDestination) headers.JMSOriginalDestination = formatDestination(message.originalDestination);
  const content = bodyBytes(message.body);
  const options: Options.Publish = {
    // amqplib makes this object a prototype, which is slow.
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    persistent: message.persistent,
    priority: message.priority,
    messageId: message.id,
    correlationId: message.correlationId,
    replyTo: message.replyTo && (message.replyTo.kind === "topic" ? formatDestination(message.replyTo) : message.replyTo.name),
    type: message.type,
    timestamp: message.timestamp > 0 ? Math.floor(message.timestamp / 1000) : undefined,
    expiration: message.expiration > 0 ? Math.max(0, message.expiration - Date.now()) : undefined,
    contentType: contentTypeOf(message) ?? (kind === "bytes" ? "application/octet-stream" : undefined),
    contentEncoding: compress ? "deflate" : undefined,
  };
  return { content: compress ? deflateSync(content) : content, options };
}

function bodyOf(content: Buffer, contentType: string | undefined): Body {
  if (content.length === 0 && contentType === undefined) return NO_BODY;
  return { kind: isTextType(contentType) && isUtf8(content) ? "text" : contentType === JAVA_OBJECT ? "object" : "bytes", data: content };
}

/** RabbitMQ names the queues that it makes for clients `amq.gen-…` or `amq.rabbitmq.reply-to.…`. */
function replyDestination(name: string): Destination {
  return name.startsWith("amq.") ? { kind: "temp-queue", name } : name.startsWith("topic://") ? parseDestination(name) : { kind: "queue", name };
}

export function fromAmqp({ content, properties: basic }: AmqpMessage, destination: Destination): Message {
  const headers: Record<string, unknown> = basic.headers ?? {};
  const properties = new Map<string, Value>();
  for (const name in headers) {
    if (!CARRIED.has(name)) properties.set(UNESCAPED.get(name) ?? name, fromField(headers[name]));
  }
  const contentType = basic.contentType as string | undefined;
  const packed = basic.contentEncoding === "deflate" || basic.contentEncoding === "gzip";
  const body = bodyOf(packed ? unzipSync(content, { maxOutputLength: LARGEST_BODY }) : content, contentType);
  const implied = contentType === "text/plain;charset=utf-8" || contentType === "application/octet-stream";
  return restoreValue(createMessage(destination, body, {
    properties,
    id: basic.messageId as string | undefined,
    persistent: basic.deliveryMode === 2,
    priority: Math.min(9, Number(basic.priority ?? 4)),
    timestamp: Number(basic.timestamp ?? 0) * 1000,
    expiration: Number(headers.JMSExpiration ?? 0) || 0,
    correlationId: basic.correlationId as string | undefined,
    replyTo: basic.replyTo ? replyDestination(basic.replyTo as string) : undefined,
    type: basic.type as string | undefined,
    contentType: implied ? undefined : contentType,
    groupId: headers.JMSXGroupID === undefined ? undefined : String(headers.JMSXGroupID),
    groupSequence: Number(headers.JMSXGroupSeq ?? 0) || 0,
    userId: basic.userId as string | undefined,
    originalDestination: typeof headers.JMSOriginalDestination === "string" ? parseDestination(headers.JMSOriginalDestination) : undefined,
  }));
}
