import { isUtf8 } from "node:buffer";
import { clock } from "caravanserai/internal";
import {
  contentTypeOf,
  createMessage,
  isTextType,
  valueText,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import { NO_PROPERTIES, type Properties } from "./fields.ts";
import type { Publication, Qos } from "./packets.ts";
import { Reason, violation } from "./reasons.ts";
import { destinationOf, topicOf } from "./topics.ts";

// What the broker's message cannot say, so that it reaches other MQTT clients unchanged.
const QOS = "mqtt.qos";
const FORMAT = "mqtt.payloadFormat";
const CORRELATION = "mqtt.correlationData";
const USER_PROPERTIES = "mqtt.userProperties";
const EXACTLY_ONCE: ReadonlyMap<string, Value> = new Map([[QOS, 2]]);

export function messageFrom({ payload, qos, retain, properties }: Publication, topic: string): Message {
  const fields = { persistent: qos > 0, retain, extras: qos === 2 ? EXACTLY_ONCE : undefined };
  const message = createMessage(destinationOf(topic), { kind: "bytes", data: payload }, fields);
  if (properties === NO_PROPERTIES) return message;
  const { payloadFormat, contentType, correlationData, responseTopic, messageExpiry, user } = properties;
  const extras = new Map(message.extras);
  if ((payloadFormat === 1 || isTextType(contentType)) && isUtf8(payload)) {
    message.body = { kind: "text", data: payload };
    if (payloadFormat !== 1) extras.set(FORMAT, 0);
  } else if (payloadFormat === 1) {
    throw violation(Reason.badPayloadFormat, "A payload that is marked as text is not UTF-8.", "MESSAGE_INVALID");
  }
  if (correlationData && isUtf8(correlationData)) message.correlationId = correlationData.toString();
  else if (correlationData) extras.set(CORRELATION, correlationData);
  if (user) message.properties = new Map(user);
  if (user && message.properties.size < user.length) extras.set(USER_PROPERTIES, user);
  if (responseTopic !== undefined) message.replyTo = destinationOf(responseTopic);
  if (messageExpiry !== undefined) message.expiration = message.timestamp + messageExpiry * 1000;
  message.contentType = contentType;
  message.extras = extras.size > 0 ? extras : undefined;
  return message;
}

/** A persistent message of another protocol counts as QoS 1. */
export function qosOf({ persistent, extras }: Message): Qos {
  if (!persistent) return 0;
  return extras?.get(QOS) === 2 ? 2 : 1;
}

export function propertiesOf(message: Message): Properties {
  const { body, extras, expiration, correlationId, replyTo } = message;
  const properties: Properties = {};
  const contentType = body.kind === "text" ? message.contentType : contentTypeOf(message);
  const correlationData =
    (extras?.get(CORRELATION) as Buffer | undefined) ??
    (correlationId === undefined ? undefined : Buffer.from(correlationId));
  if (body.kind !== "bytes" && body.kind !== "object" && body.kind !== "none" && !extras?.has(FORMAT))
    properties.payloadFormat = 1;
  if (contentType !== undefined) properties.contentType = contentType;
  if (correlationData) properties.correlationData = correlationData;
  if (replyTo) properties.responseTopic = topicOf(replyTo.members?.[0] ?? replyTo);
  if (expiration > 0)
    properties.messageExpiry = Math.min(Math.max(Math.ceil((expiration - clock.now()) / 1000), 1), 0xffffffff);
  if (message.properties.size > 0) {
    const repeated = extras?.get(USER_PROPERTIES) as [string, string][] | undefined;
    properties.user =
      repeated ??
      [...message.properties].filter(([, value]) => value !== null).map(([name, value]) => [name, valueText(value)]);
  }
  return properties;
}
