// Between OpenWire's messages and the broker's.
import { Problem } from "caravanserai";
import {
  createMessage,
  NO_PROPERTIES,
  parseDestination,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import { compress, decodeBody, encodeBody, TYPE_OF_BODY } from "./bodies.ts";
import type { Structure, WireDestination, WireMessage } from "./structures.ts";
import { decodeMap, encodeMap } from "./values.ts";

const KIND_OF_TYPE = { Queue: "queue", Topic: "topic", TempQueue: "temp-queue", TempTopic: "temp-topic" } as const;
const TYPE_OF_KIND = { queue: "Queue", topic: "Topic", "temp-queue": "TempQueue", "temp-topic": "TempTopic" } as const;
/** JMS has no header for it. ActiveMQ gives STOMP's header this property name too. */
const CONTENT_TYPE = "content-type";

export function readDestination(destination: WireDestination | undefined): Destination {
  if (!destination?.name) throw new Problem("DESTINATION_INVALID", { message: "A destination needs a name." });
  const kind = KIND_OF_TYPE[destination.type];
  return destination.name.includes(",") ? parseDestination(destination.name, kind) : { kind, name: destination.name };
}

export function writeDestination({ kind, name }: Destination): WireDestination {
  return { type: TYPE_OF_KIND[kind], name };
}

export function formatProducerId(id: Structure<"ProducerId" | "ConsumerId"> | undefined): string {
  return `${id?.connectionId}:${id?.sessionId}:${id?.value}`;
}

/** As Java's `getJMSMessageID` gives it. */
export function formatMessageId(id: Structure<"MessageId">): string {
  if (id.textView === undefined) return `${formatProducerId(id.producerId)}:${id.producerSequenceId}`;
  return id.textView.startsWith("ID:") ? id.textView : `ID:${id.textView}`;
}

/** The parts of an id that an OpenWire producer made. */
export function parseMessageId(text: string): Structure<"MessageId"> | undefined {
  const match = /^(ID:.+):(-1|[1-9]\d{0,14}):([1-9]\d{0,14}):([1-9]\d{0,14})$/.exec(text);
  if (!match) return undefined;
  const producerId = {
    type: "ProducerId",
    connectionId: match[1]!,
    sessionId: Number(match[2]),
    value: Number(match[3]),
  } as const;
  return {
    type: "MessageId",
    textView: undefined,
    producerId,
    producerSequenceId: Number(match[4]),
    brokerSequenceId: 0,
  };
}

function extrasOf(wire: WireMessage, bodiless: boolean): Map<string, Value> | undefined {
  const typed = bodiless && wire.type !== "Message";
  if (!typed && !wire.compressed) return undefined;
  const extras = new Map<string, Value>();
  if (wire.compressed) extras.set("openwire.compressed", true);
  if (typed) extras.set("openwire.type", wire.type);
  if (wire.type === "BlobMessage")
    extras.set("openwire.blobUrl", wire.remoteBlobUrl ?? null).set("openwire.blobType", wire.mimeType ?? null);
  return extras;
}

/** `limit` bounds what a compressed body grows to. */
export function readMessage(wire: WireMessage, limit: number): Message {
  const properties = wire.properties?.length ? decodeMap(wire.properties) : undefined;
  const contentType = properties?.get(CONTENT_TYPE);
  if (typeof contentType === "string") properties!.delete(CONTENT_TYPE);
  const body = decodeBody(wire, limit);
  const message = createMessage(readDestination(wire.destination), body, { timestamp: wire.timestamp });
  message.id = wire.messageId ? formatMessageId(wire.messageId) : "";
  message.properties = properties ?? NO_PROPERTIES;
  message.persistent = wire.persistent === true;
  message.priority = Math.max(0, Math.min(9, wire.priority ?? 4));
  message.expiration = Math.max(0, wire.expiration ?? 0);
  message.correlationId = wire.correlationId;
  message.replyTo = wire.replyTo && readDestination(wire.replyTo);
  message.type = wire.jmsType;
  message.contentType = typeof contentType === "string" ? contentType : undefined;
  message.groupId = wire.groupId;
  message.groupSequence = wire.groupSequence ?? 0;
  message.extras = extrasOf(wire, body.kind === "none");
  return message;
}

/** A body that arrived compressed leaves so too. */
export function writeMessage(
  message: Message,
  messageId: Structure<"MessageId">,
  compressed = message.extras?.has("openwire.compressed") === true,
): WireMessage {
  const { body, extras } = message;
  const type =
    (body.kind === "none" && (extras?.get("openwire.type") as WireMessage["type"] | undefined)) ||
    TYPE_OF_BODY[body.kind];
  const content = encodeBody(body);
  const contentType = body.kind === "value" ? "application/json" : message.contentType;
  const properties =
    contentType === undefined ? message.properties : new Map(message.properties).set(CONTENT_TYPE, contentType);
  return {
    type,
    producerId: messageId.producerId,
    destination: writeDestination(message.destination),
    originalDestination: message.originalDestination && writeDestination(message.originalDestination),
    messageId,
    groupId: message.groupId,
    groupSequence: message.groupSequence,
    correlationId: message.correlationId,
    persistent: message.persistent,
    expiration: message.expiration,
    priority: message.priority,
    replyTo: message.replyTo && writeDestination(message.replyTo),
    timestamp: message.timestamp,
    jmsType: message.type,
    content: content && compressed ? compress(type, content) : content,
    properties: properties.size === 0 ? undefined : encodeMap(properties),
    compressed: compressed && content !== undefined,
    redeliveryCounter: 0,
    userId: message.userId,
    groupFirstForConsumer: false,
    remoteBlobUrl: extras?.get("openwire.blobUrl") ?? undefined,
    mimeType: extras?.get("openwire.blobType") ?? undefined,
  } as WireMessage;
}
