import { bodyOf, isAmended, Reader, refusal, wholeOf, writer, type Properties } from "caravanserai/amqp-codec";
import { clock } from "caravanserai/internal";
import {
  contentTypeOf,
  createMessage,
  formatDestination,
  isQueue,
  NO_PROPERTIES,
  topic,
  valueText,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";

/** The properties as their sender encoded them, so that another 0-9-1 client gets exactly those. */
export const ENCODED = "amqp.properties";
export const EXCHANGE = "amqp.exchange";
export const ROUTING_KEY = "amqp.routingKey";
export const TOPIC_EXCHANGE = "amq.topic";
/** A time to live of 0 means "if a consumer is ready", and the way to one takes a flush. */
export const AT_ONCE_MS = 1000;
/** As seconds, a later timestamp would be past the year 5000. Many clients send milliseconds. */
export const LATEST_SECONDS = 1e11;

export interface Origin {
  readonly exchange: string;
  readonly key: string;
}

export interface Content {
  readonly properties: Properties;
  readonly encoded: Buffer;
  readonly body: Buffer;
}

function expirationOf(written: string | undefined, now: number): number {
  if (written === undefined) return 0;
  if (/^\d{1,15}$/.test(written)) return now + (Number(written) || AT_ONCE_MS);
  throw refusal(
    "PRECONDITION_FAILED",
    `The expiration must be a whole number of milliseconds, not ${JSON.stringify(written)}.`,
  );
}

export function messageFrom(
  destination: Destination,
  { exchange, key }: Origin,
  { properties, encoded, body }: Content,
): Message {
  const { headers = NO_PROPERTIES, contentType, timestamp } = properties;
  const extras = new Map<string, Value>().set(ENCODED, encoded);
  const message = createMessage(destination, bodyOf(body, contentType, properties.contentEncoding));
  message.id = properties.messageId ?? "";
  message.properties = headers;
  message.persistent = properties.deliveryMode === 2;
  message.priority = properties.priority ?? 4;
  message.expiration = expirationOf(properties.expiration, message.timestamp);
  message.correlationId = properties.correlationId;
  message.type = properties.type;
  message.contentType = contentType;
  message.userId = properties.userId;
  message.extras = exchange === "" ? extras : extras.set(EXCHANGE, exchange).set(ROUTING_KEY, key);
  if (timestamp !== undefined)
    message.timestamp = timestamp < LATEST_SECONDS ? timestamp * 1000 : Math.min(timestamp, Number.MAX_SAFE_INTEGER);
  // Otherwise each copy would store the list of all the queues.
  if (destination.members) message.originalDestination = topic(exchange);
  if (headers.size > 0 && headers.has("JMSXGroupID")) {
    message.groupId = valueText(headers.get("JMSXGroupID")!);
    message.groupSequence = wholeOf(headers.get("JMSXGroupSeq")) | 0;
    message.properties = new Map([...headers].filter(([name]) => name !== "JMSXGroupID" && name !== "JMSXGroupSeq"));
  }
  return message;
}

export function originOf({ extras, destination, originalDestination }: Message): Origin {
  const exchange = extras?.get(EXCHANGE) as string | undefined;
  if (exchange !== undefined) return { exchange, key: extras!.get(ROUTING_KEY) as string };
  return originalDestination?.kind === "topic"
    ? { exchange: TOPIC_EXCHANGE, key: originalDestination.name }
    : { exchange: "", key: destination.name };
}

/** Nothing unless a 0-9-1 client sent it. */
export function sentProperties({ extras }: Message): Properties | undefined {
  const encoded = extras?.get(ENCODED) as Buffer | undefined;
  return encoded && new Reader(encoded).properties();
}

export function propertiesOf(message: Message): Properties {
  const { groupId, replyTo, expiration, timestamp } = message;
  const sent = sentProperties(message);
  const headers = new Map(message.properties);
  if (groupId !== undefined) headers.set("JMSXGroupID", groupId).set("JMSXGroupSeq", message.groupSequence);
  const remaining = expiration > 0 ? String(Math.max(0, Math.round(expiration - clock.now()))) : undefined;
  if (sent) return { ...sent, headers, expiration: remaining };
  return {
    contentType: contentTypeOf(message),
    headers,
    deliveryMode: message.persistent ? 2 : 1,
    priority: message.priority,
    correlationId: message.correlationId,
    replyTo: replyTo && (isQueue(replyTo) && !replyTo.members ? replyTo.name : formatDestination(replyTo)),
    expiration: remaining,
    messageId: message.id,
    timestamp: timestamp > 0 ? Math.floor(timestamp / 1000) : undefined,
    type: message.type,
    userId: message.userId,
  };
}

export function encodedPropertiesOf(message: Message): Buffer {
  const encoded = message.extras?.get(ENCODED) as Buffer | undefined;
  return encoded && !isAmended(message) ? encoded : writer.properties(propertiesOf(message)).take();
}
