// Between an exchange and a message: Camel's headers.
import { BUSINESS_KEYS, COMPONENT_HEADER } from "caravanserai/delivery";
import { clock, memoize } from "caravanserai/internal";
import {
  createMessage,
  formatDestination,
  headerNameOf,
  isTemporary,
  NO_PROPERTIES,
  plainValue,
  propertyNameOf,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import type { TracedMessage } from "caravanserai/camel-core";
import type { Link, Outgoing } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";
import { charsetOfType, withCharset } from "caravanserai/values";
import { contentTypeFor, propertyOf, readBody, retyped, writeBody } from "./bodies.ts";
import type { Settings } from "./options.ts";
import { sourceOf } from "./transaction.ts";

/** Other Camel* headers steer components, which no sender of a message may do. These only describe a file or a bad row. */
const FILE_HEADERS =
  /^Camel(File(Name|NameOnly|NameConsumed|Length|LastModified|Path|RelativePath|AbsolutePath|Parent)|Csv(File|Line|Reason))$/i;
const NO_PROPERTY = /^(JMS(?!_)|Content-(Type|Length)$)/i;
/** The HTTP components' marks for credentials, and ours for the JMS headers, which they then send to nobody. */
const CREDENTIALS = new Set<string | undefined>(["credential", "private"]);
const FROM_JMS = "jms";
const RABBITMQ_URL = /^(failover:\()?amqps?:/;
const AMQP_1_URL = /^(failover:\()?amqp1/;

function textOf(value: unknown): string | undefined {
  return value === undefined || value === null ? undefined : String(value);
}

export function tracedDestination({ label }: Link, destination: Destination): TracedMessage {
  const other = AMQP_1_URL.test(label) ? "jms" : "activemq";
  const system = RABBITMQ_URL.test(label) ? "rabbitmq" : other;
  return { system, broker: label, destination: destination.name, temporary: isTemporary(destination) };
}

export class Binding {
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  #allowed(name: string): boolean {
    const lower = name.toLowerCase();
    return this.#settings.allowAdditionalHeaders.some((pattern) =>
      pattern.endsWith("*") ? lower.startsWith(pattern.slice(0, -1).toLowerCase()) : lower === pattern.toLowerCase(),
    );
  }

  #travels(name: string): boolean {
    return !COMPONENT_HEADER.test(name) || FILE_HEADERS.test(name) || name === BUSINESS_KEYS || this.#allowed(name);
  }

  readonly #propertyName = memoize((header) => {
    if (NO_PROPERTY.test(header) || !this.#travels(header)) return null;
    return this.#settings.jmsKeyFormatStrategy === "passthrough" ? header : propertyNameOf(header);
  });

  readonly #headerName = memoize((property) => {
    const header = this.#settings.jmsKeyFormatStrategy === "passthrough" ? property : headerNameOf(property);
    // A schedule has been served, and would delay or repeat whatever the route sends next.
    return this.#travels(header) && !/^(AMQ_SCHEDULED_|scheduledJobId$)/.test(header) ? header : null;
  });

  read(x: Exchange, message: Message, delivery?: { readonly count: number; readonly redelivered: boolean }): void {
    const { headers } = x;
    x.body = readBody(message.body, this.#settings);
    // A reply brings the request's headers back. Left alone, they keep their origin and are not echoed to an HTTP caller.
    const update = (name: string | null, value: unknown): void => {
      if (name !== null && value !== undefined && (delivery || headers.get(name) !== value)) headers.set(name, value);
    };
    const describe = (name: string, value: unknown): void =>
      value === undefined ? undefined : headers.setFrom(FROM_JMS, name, value);
    for (const [name, value] of message.properties) update(this.#headerName(name), plainValue(value));
    update("Content-Type", message.contentType);
    if (x.body instanceof Uint8Array) withCharset(x.body, charsetOfType(message.contentType));
    if (!delivery && message.contentType === undefined) headers.delete("Content-Type");
    describe("JMSMessageID", message.id);
    describe("JMSDestination", formatDestination(message.destination));
    describe("JMSOriginalDestination", message.originalDestination && formatDestination(message.originalDestination));
    describe("JMSDeliveryMode", message.persistent ? 2 : 1);
    describe("JMSPriority", message.priority);
    describe("JMSTimestamp", message.timestamp);
    describe("JMSExpiration", message.expiration);
    describe("JMSRedelivered", delivery?.redelivered ?? false);
    describe("JMSXDeliveryCount", delivery?.count);
    describe("JMSCorrelationID", message.correlationId);
    describe("JMSReplyTo", message.replyTo && formatDestination(message.replyTo));
    describe("JMSType", message.type);
    describe("JMSXGroupID", message.groupId);
    describe("JMSXGroupSeq", message.groupSequence || undefined);
    describe("JMSXUserID", message.userId);
  }

  /** The reply address is the caller's to set. */
  write(x: Exchange, destination: Destination): Outgoing {
    const settings = this.#settings;
    const { headers } = x;
    const original = sourceOf(x.unit)?.jms;
    const contentType = textOf(headers.get("Content-Type"));
    const body = writeBody(x, settings, contentType, original?.body);
    const now = clock.now();
    const message = createMessage(destination, body, {
      timestamp: settings.disableTimeStampsByDefault || !settings.messageTimestampEnabled ? 0 : now,
    });
    message.properties = this.#propertiesOf(x, original);
    message.contentType = contentTypeFor(body, contentType, x.body);
    message.correlationId = textOf(headers.get("JMSCorrelationID"));
    message.type = textOf(headers.get("JMSType"));
    message.groupId = textOf(headers.get("JMSXGroupID"));
    message.groupSequence = Number(headers.get("JMSXGroupSeq") ?? 0) | 0;
    message.persistent =
      settings.deliveryMode === undefined ? settings.deliveryPersistent : settings.deliveryMode === 2;
    message.priority = settings.priority;
    if (settings.timeToLive > 0 && !settings.disableTimeToLive) message.expiration = now + settings.timeToLive;
    if (settings.deliveryDelay > 0) message.deliveryTime = now + settings.deliveryDelay;
    if (settings.preserveMessageQos) {
      message.priority = Math.max(0, Math.min(9, Number(headers.get("JMSPriority") ?? message.priority) | 0));
      if (headers.has("JMSDeliveryMode"))
        message.persistent = !/^(1|NON_PERSISTENT)$/i.test(String(headers.get("JMSDeliveryMode")));
      if (!settings.disableTimeToLive) message.expiration = Number(headers.get("JMSExpiration")) || message.expiration;
    }
    return { message, compress: settings.useCompression };
  }

  #propertiesOf({ headers }: Exchange, original: Message | undefined): ReadonlyMap<string, Value> {
    let properties: Map<string, Value> | undefined;
    for (const [header, value] of headers) {
      const name = this.#propertyName(header);
      if (name === null || (CREDENTIALS.has(headers.sourceOf(header)) && !this.#allowed(header))) continue;
      const simple = propertyOf(value);
      if (simple === undefined) continue;
      properties ??= new Map();
      properties.set(name, retyped(simple, original?.properties.get(name)));
    }
    return properties ?? NO_PROPERTIES;
  }
}
