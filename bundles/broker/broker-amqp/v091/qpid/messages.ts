// How Qpid's JMS client writes a message in AMQP 0-8 to 0-9-1.
import { wholeOf, writer, type Properties } from "caravanserai/amqp-codec";
import { clock } from "caravanserai/internal";
import {
  bodyBytes,
  formatDestination,
  isQueue,
  topic,
  type Body,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import {
  ENCODED,
  LATEST_SECONDS,
  messageFrom,
  originOf,
  propertiesOf,
  TOPIC_EXCHANGE,
  type Content,
  type Origin,
} from "../messages.ts";
import type { Topology } from "../topology.ts";
import { AMQP_0_10, BodyReader, TYPED_BYTES, writeList, writeMap } from "./bodies.ts";

export const DIRECT_EXCHANGE = "amq.direct";
/** The connection that published to a topic, for subscribers that want none of their own. */
export const SENDER = "amqp.sender";
/** As it was written, since it may name any exchange. */
const REPLY_TO = "amqp.qpidReplyTo";
const DESTINATION_TYPE = "JMS_QPID_DESTTYPE";
const NOT_BEFORE = "x-qpid-not-valid-before";
const QUEUE_TYPE = 1;
const TOPIC_TYPE = 2;
const OBJECT = "application/java-object-stream";
const BYTES = "application/octet-stream";
/** The client makes a TextMessage of these and no others, not even with a charset. */
const TEXTS = ["text/plain", "text/xml"];
/** In the order in which they are tried for writing. */
const STRUCTURES = [
  { contentType: "jms/map-message", kind: "map", encoding: TYPED_BYTES },
  { contentType: "amqp/map", kind: "map", encoding: AMQP_0_10 },
  { contentType: "jms/stream-message", kind: "stream", encoding: TYPED_BYTES },
  { contentType: "amqp/list", kind: "stream", encoding: AMQP_0_10 },
] as const;
const BINDING_URL = /^\w+:\/\/([^/]*)\/([^/]*)\/([^?]*)(?:\?.*?routingkey='([^']*)')?/;

function unlessOutOfRange<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Nothing for text and bytes. A structure that cannot be read stays bytes of its type, and so passes unchanged. */
function readBody(contentType: string | undefined, data: Buffer): Body | undefined {
  if (contentType === OBJECT) return { kind: "object", data };
  const structure = STRUCTURES.find((one) => one.contentType === contentType);
  if (!structure) return undefined;
  const reader = new BodyReader(structure.encoding, data);
  return unlessOutOfRange<Body>(() =>
    structure.kind === "map" ? { kind: "map", data: reader.map() } : { kind: "stream", data: reader.list() },
  );
}

function writeBody({ body, contentType }: Message): { contentType: string; data: Buffer } {
  for (const { kind, encoding, contentType: type } of STRUCTURES) {
    if (body.kind !== kind) continue;
    const data = unlessOutOfRange(() =>
      body.kind === "map" ? writeMap(encoding, body.data) : writeList(encoding, body.data),
    );
    if (data) return { contentType: type, data };
  }
  const data = bodyBytes(body);
  if (body.kind === "object") return { contentType: OBJECT, data };
  if (body.kind === "bytes" || body.kind === "none") return { contentType: contentType ?? BYTES, data };
  return { contentType: TEXTS.includes(contentType ?? "") ? contentType! : "text/plain", data };
}

function readReplyTo(written: string, topology: Topology): Destination {
  const [, exchange, path, queueName, routingKey] = BINDING_URL.exec(written) ?? [];
  if (exchange !== undefined) {
    const name = routingKey || path || queueName!;
    return exchange === TOPIC_EXCHANGE ? topic(name) : topology.destination(name);
  }
  const subject = written.startsWith(`${TOPIC_EXCHANGE}/`) && written.slice(TOPIC_EXCHANGE.length + 1);
  return subject ? topic(subject) : topology.destination(written);
}

function writeReplyTo(destination: Destination): string {
  const { kind, name, members } = destination;
  // A binding URL has no room for other characters. The client asks what a bare name is.
  if (!/^[\w.-]+$/.test(name)) return isQueue(destination) && !members ? name : formatDestination(destination);
  return kind === "topic" ? `topic://${TOPIC_EXCHANGE}/${name}/` : `direct://${DIRECT_EXCHANGE}/${name}/${name}`;
}

/** The client writes the time of the end, or with qpid.set_expiration_as_ttl a duration. Gives the duration. */
function timeToLive(written: string | undefined): string | undefined {
  const time = Number(written ?? 0);
  if (time === 0) return undefined;
  return time > LATEST_SECONDS ? String(Math.max(1, time - clock.now())) : written;
}

export function messageFromQpid(
  destination: Destination,
  origin: Origin,
  content: Content,
  { topology, connection }: { readonly topology: Topology; readonly connection: { readonly id: string } },
): Message {
  const { contentType, contentEncoding, replyTo, expiration } = content.properties;
  const headers = new Map(content.properties.headers);
  const deliveryTime = wholeOf(headers.get(NOT_BEFORE)) || 0;
  for (const name of [DESTINATION_TYPE, NOT_BEFORE]) headers.delete(name);
  const properties = { ...content.properties, headers, expiration: timeToLive(expiration) };
  const isByName = origin.exchange === DIRECT_EXCHANGE && origin.key === destination.name;
  const message = messageFrom(destination, isByName ? { exchange: "", key: origin.key } : origin, {
    ...content,
    properties,
  });
  const body = contentEncoding === undefined ? readBody(contentType, content.body) : undefined;
  if (body) message.body = body;
  if (body || contentType === BYTES) message.contentType = undefined;
  if (Number(expiration) > LATEST_SECONDS) message.expiration = Number(expiration);
  message.deliveryTime = deliveryTime;

  // Other 0-9-1 clients would misread its times and addresses, so they get properties that are written anew.
  const extras = new Map<string, Value>(message.extras);
  extras.delete(ENCODED);
  if (origin.exchange === TOPIC_EXCHANGE) extras.set(SENDER, connection.id);
  if (replyTo) {
    extras.set(REPLY_TO, replyTo);
    message.replyTo = readReplyTo(replyTo, topology);
  }
  message.extras = extras;
  return message;
}

export function contentForQpid(message: Message): { properties: Buffer; body: Buffer } {
  const { expiration, timestamp, replyTo, extras } = message;
  const { contentType, data } = writeBody(message);
  const usual = propertiesOf(message);
  const isTopic = originOf(message).exchange === TOPIC_EXCHANGE;
  const properties: Properties = {
    ...usual,
    contentType,
    headers: new Map(usual.headers).set(DESTINATION_TYPE, isTopic ? TOPIC_TYPE : QUEUE_TYPE),
    deliveryMode: message.persistent ? 2 : 1,
    priority: message.priority,
    messageId: message.id,
    timestamp,
    expiration: expiration > 0 ? String(Math.round(expiration)) : undefined,
    replyTo: (extras?.get(REPLY_TO) as string | undefined) ?? (replyTo && writeReplyTo(replyTo)),
  };
  return { properties: writer.properties(properties).take(), body: data };
}
