import { isUtf8 } from "node:buffer";
import { deflateSync, unzipSync } from "node:zlib";
import type { Message as AmqpMessage } from "amqplib";
import {
  bodyBytes,
  contentTypeOf,
  createMessage,
  formatDestination,
  isTextType,
  NO_BODY,
  parseDestination,
  plainValue,
  valueText,
  type Body,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { Properties } from "caravanserai/amqp-codec";
import { clock } from "caravanserai/internal";
import { exchangeOf } from "../topology.ts";
import { markedAsJson, restoreValue } from "./marked-body.ts";
import { headersOf } from "./rabbitmq-connection.ts";

const LARGEST_BODY = 256 * 1024 * 1024;
const JAVA_OBJECT = "application/x-java-serialized-object";
/** What AMQP 0-9-1 has no field for. Its own `expiration` is relative. */
const CARRIED = new Set(["JMSXGroupID", "JMSXGroupSeq", "JMSExpiration", "JMSOriginalDestination", "x-delivery-count"]);
/** RabbitMQ takes headers of these names for further routing keys. */
const ESCAPED = new Map([
  ["CC", "SeraiCC"],
  ["BCC", "SeraiBCC"],
]);
const UNESCAPED = new Map([...ESCAPED].map(([name, escaped]) => [escaped, name]));

export function toAmqp(original: Message, compress: boolean): { content: Buffer; properties: Properties } {
  const { kind } = original.body;
  const message = kind === "value" || kind === "map" || kind === "stream" ? markedAsJson(original) : original;
  const headers = new Map<string, Value>();
  for (const [name, value] of message.properties) headers.set(ESCAPED.get(name) ?? name, value);
  if (message.groupId !== undefined)
    headers.set("JMSXGroupID", message.groupId).set("JMSXGroupSeq", message.groupSequence);
  if (message.expiration > 0) headers.set("JMSExpiration", message.expiration);
  if (message.originalDestination)
    headers.set("JMSOriginalDestination", formatDestination(message.originalDestination));
  const content = bodyBytes(message.body);
  const properties: Properties = {
    headers,
    deliveryMode: message.persistent ? 2 : 1,
    priority: message.priority,
    messageId: message.id,
    correlationId: message.correlationId,
    replyTo:
      message.replyTo && (message.replyTo.kind === "topic" ? formatDestination(message.replyTo) : message.replyTo.name),
    type: message.type,
    timestamp: message.timestamp > 0 ? Math.floor(message.timestamp / 1000) : undefined,
    expiration: message.expiration > 0 ? String(Math.max(0, Math.round(message.expiration - clock.now()))) : undefined,
    contentType: contentTypeOf(message) ?? (kind === "bytes" ? "application/octet-stream" : undefined),
    contentEncoding: compress ? "deflate" : undefined,
  };
  return { content: compress ? deflateSync(content) : content, properties };
}

function bodyOf(content: Buffer, contentType: string | undefined): Body {
  if (content.length === 0 && contentType === undefined) return NO_BODY;
  if (isTextType(contentType) && isUtf8(content)) return { kind: "text", data: content };
  return { kind: contentType === JAVA_OBJECT ? "object" : "bytes", data: content };
}

/** RabbitMQ names the queues that it makes for clients `amq.gen-…` or `amq.rabbitmq.reply-to.…`. */
function replyDestination(name: string): Destination {
  if (name.startsWith("amq.")) return { kind: "temp-queue", name };
  return name.startsWith("topic://") ? parseDestination(name) : { kind: "queue", name };
}

function numberOf(value: Value | undefined): number {
  return Number(plainValue(value ?? 0)) || 0;
}

export function fromAmqp(raw: AmqpMessage, destination: Destination): Message {
  const { content, properties: basic } = raw;
  const headers = headersOf(raw);
  const properties =
    headers.size === 0
      ? headers
      : new Map(
          [...headers]
            .filter(([name]) => !CARRIED.has(name))
            .map(([name, value]) => [UNESCAPED.get(name) ?? name, value]),
        );
  const groupId = headers.get("JMSXGroupID");
  const original = headers.get("JMSOriginalDestination");
  const contentType = basic.contentType as string | undefined;
  const packed = basic.contentEncoding === "deflate" || basic.contentEncoding === "gzip";
  const body = bodyOf(packed ? unzipSync(content, { maxOutputLength: LARGEST_BODY }) : content, contentType);
  const implied = contentType === "text/plain;charset=utf-8" || contentType === "application/octet-stream";
  return restoreValue(
    createMessage(destination, body, {
      properties,
      id: basic.messageId as string | undefined,
      persistent: basic.deliveryMode === 2,
      priority: Math.min(9, Number(basic.priority ?? (exchangeOf(destination) ? 0 : 4))),
      timestamp: Number(basic.timestamp ?? 0) * 1000,
      expiration: numberOf(headers.get("JMSExpiration")),
      correlationId: basic.correlationId as string | undefined,
      replyTo: basic.replyTo ? replyDestination(basic.replyTo as string) : undefined,
      type: basic.type as string | undefined,
      contentType: implied ? undefined : contentType,
      groupId: groupId === undefined || groupId === null ? undefined : valueText(groupId),
      groupSequence: numberOf(headers.get("JMSXGroupSeq")),
      userId: basic.userId as string | undefined,
      originalDestination: typeof original === "string" ? parseDestination(original) : undefined,
    }),
  );
}
