import type { Problem } from "caravanserai";
import {
  composite,
  formatDestination,
  NO_PROPERTIES,
  topic,
  valueText,
  type Destination,
  type Message,
} from "caravanserai/activemq-broker";
import {
  BASIC_CLASS,
  Reader,
  refusal,
  writer,
  type Fields,
  type Properties,
  type Table,
} from "caravanserai/amqp-codec";
import { keptBytes } from "caravanserai/broker-connectors";
import { guardOf, type ChannelEnd, type Client } from "./client.ts";
import { DIRECT_REPLY_TO } from "./consumers.ts";
import { messageFrom, TOPIC_EXCHANGE, type Content } from "./messages.ts";
import { queuesFor } from "./qpid/declarations.ts";
import { DIRECT_EXCHANGE, messageFromQpid } from "./qpid/messages.ts";

type Publish = Fields<"basic.publish">;

const HIGHEST_LEVEL = 9;
const NO_BYTES = Buffer.alloc(0);

/** The routing keys in the headers CC and BCC. */
function furtherKeys(headers: Table): string[] {
  return ["CC", "BCC"].flatMap((name) => {
    const keys = headers.get(name);
    return Array.isArray(keys) ? keys.map(valueText) : [];
  });
}

/**
 * The broker has ten levels, over which a wider range is spread. Its lowest and highest priority keep levels of their
 * own.
 */
function levelOf(priority: number, highest: number): number {
  return priority >= highest
    ? Math.min(highest, HIGHEST_LEVEL)
    : Math.min(priority, Math.ceil((priority * (HIGHEST_LEVEL - 1)) / (highest - 1 || 1)));
}

/** One channel's messages on their way in, from their frames to their confirms. */
export class Publisher {
  readonly #channel: ChannelEnd;
  readonly #client: Client;
  #publish: Publish | undefined;
  #properties: Properties | undefined;
  #encoded!: Buffer;
  #body: Buffer = NO_BYTES;
  #size = 0;
  #filled = 0;
  #published = 0;
  /** The confirms up to this one leave as one frame. */
  #due = 0;
  confirms = false;

  constructor(channel: ChannelEnd, client: Client) {
    this.#channel = channel;
    this.#client = client;
  }

  get midMessage(): boolean {
    return this.#publish !== undefined;
  }

  begin(publish: Publish): void {
    if (publish.immediate)
      throw refusal("NOT_IMPLEMENTED", "Publishing with immediate is not supported; give the message an expiration.");
    this.#publish = publish;
  }

  header(buffer: Buffer, start: number, end: number): void {
    const client = this.#client;
    if (!this.#publish || this.#properties || end - start < 14 || buffer.readUInt16BE(start) !== BASIC_CLASS) {
      throw refusal("UNEXPECTED_FRAME", "A content header must follow basic.publish.");
    }
    const size = buffer.readUInt32BE(start + 4) * 2 ** 32 + buffer.readUInt32BE(start + 8);
    if (client.arrivingBytes + size > client.wire.maxFrameSize) {
      throw refusal(
        "PRECONDITION_FAILED",
        `A message of ${size} bytes is past the connector's maxFrameSize of ${client.wire.maxFrameSize} bytes.`,
      );
    }
    this.#properties = new Reader(buffer, start + 12, end).properties();
    this.#encoded = Buffer.allocUnsafe(end - start - 12);
    buffer.copy(this.#encoded, 0, start + 12, end);
    this.#size = size;
    this.#filled = 0;
    client.countArriving(size);
    if (size === 0) this.#complete();
  }

  body(buffer: Buffer, start: number, end: number): void {
    if (!this.#properties || this.#filled + end - start > this.#size)
      throw refusal("UNEXPECTED_FRAME", "A body frame has bytes that no content header announced.");
    if (end - start === this.#size) {
      this.#body = keptBytes(buffer.subarray(start, end));
      return this.#complete();
    }
    if (this.#body === NO_BYTES) this.#body = Buffer.allocUnsafe(this.#size);
    this.#filled += buffer.copy(this.#body, this.#filled, start, end);
    if (this.#filled === this.#size) this.#complete();
  }

  abandon(): void {
    if (this.#properties) this.#client.countArriving(-this.#size);
    this.#publish = undefined;
    this.#properties = undefined;
    // An idle channel must not keep its last body.
    this.#body = NO_BYTES;
  }

  readonly sendConfirms = (): void => {
    if (this.#due > 0) this.#channel.send("basic.ack", { tag: this.#due, multiple: true });
    this.#due = 0;
  };

  #complete(): void {
    const client = this.#client;
    const publish = this.#publish!;
    const content = { properties: this.#properties!, encoded: this.#encoded, body: this.#body };
    this.abandon();
    const message = this.#route(publish, content);
    const tag = this.confirms ? ++this.#published : 0;
    if (!message) {
      this.#unrouted(publish, content);
      if (tag > 0) this.#channel.send("basic.ack", { tag });
    } else if (this.#channel.transaction) this.#channel.transaction.send(message);
    else {
      client.sends.begin();
      const writable = client.connection.send(message, (error, routed) => {
        if (!error && routed === 0) this.#unrouted(publish, content);
        this.#confirm(tag, error);
        client.sends.end();
      });
      client.wire.throttle(!writable);
    }
  }

  #route(publish: Publish, content: Content): Message | undefined {
    const { topology, login } = this.#client;
    const { exchange, key } = publish;
    const { properties } = content;
    if (exchange !== "" && topology.exchange(exchange).settings.internal)
      throw refusal("ACCESS_REFUSED", `The exchange '${exchange}' is internal.`);
    if (properties.userId !== undefined && properties.userId !== login) {
      throw refusal(
        "PRECONDITION_FAILED",
        `The user-id is '${properties.userId}', but this connection signed in as '${login ?? ""}'.`,
      );
    }
    const { headers = NO_PROPERTIES } = properties;
    if (this.#client.isQpid) return this.#routeFromQpid(publish, content, headers);
    const copied = headers.size > 0 && (Array.isArray(headers.get("CC")) || Array.isArray(headers.get("BCC")));
    const targets = copied
      ? this.#targetsOfAll(exchange, [key, ...furtherKeys(headers)], headers)
      : this.#targetsOf(exchange, key, headers);
    if (targets.length === 0) return undefined;
    const direct = properties.replyTo === DIRECT_REPLY_TO;
    if (direct) properties.replyTo = this.#channel.replyQueue();
    if (copied) properties.headers = new Map([...headers].filter(([name]) => name !== "BCC"));
    const sent =
      direct || copied ? { ...content, encoded: Buffer.from(writer.properties(properties).take()) } : content;
    const message = messageFrom(composite(targets), publish, sent);
    if (properties.replyTo) message.replyTo = topology.destination(properties.replyTo);
    const { prioritized } = topology.queues;
    const highest =
      prioritized.size > 0 ? targets.reduce((most, { name }) => Math.max(most, prioritized.get(name) ?? 0), 0) : 0;
    if (highest > 0) message.priority = levelOf(properties.priority ?? 0, highest);
    return message;
  }

  #routeFromQpid(publish: Publish, content: Content, headers: Table): Message | undefined {
    const { exchange, key } = publish;
    const messageFor = (destination: Destination): Message =>
      messageFromQpid(destination, publish, content, this.#client);
    const targets =
      exchange === "" || exchange === DIRECT_EXCHANGE
        ? queuesFor(this.#client, exchange, key, headers)
        : this.#targetsOf(exchange, key, headers, () => messageFor(topic(exchange)));
    return targets.length === 0 ? undefined : messageFor(composite(targets));
  }

  #targetsOf(exchange: string, key: string, headers: Table, message?: () => Message): readonly Destination[] {
    const { topology } = this.#client;
    const targets =
      exchange === TOPIC_EXCHANGE && key !== "" ? [topic(key)] : topology.route(exchange, key, headers, message);
    const named = exchange === "" ? targets[0] : guardOf(exchange, key);
    if (named) this.#client.demand("write", named);
    return targets;
  }

  #targetsOfAll(exchange: string, keys: readonly string[], headers: Table): Destination[] {
    const all = keys.flatMap((key) => this.#targetsOf(exchange, key, headers));
    return [...new Map(all.map((target) => [formatDestination(target), target])).values()];
  }

  #unrouted({ exchange, key, mandatory }: Publish, { encoded, body }: Content): void {
    const { id, open } = this.#channel;
    if (mandatory && open)
      this.#client.sendContent(id, "basic.return", { code: 312, text: "NO_ROUTE", exchange, key }, encoded, body);
    else if (exchange === "") {
      this.#client.topology.warnOnce(
        `unrouted ${key}`,
        `A message for the queue ${key} was dropped, as there is no such queue. Declare it, or publish with mandatory.`,
      );
    }
  }

  #confirm(tag: number, error: Problem | undefined): void {
    if (!error) {
      // Before the deliveries, so that the publisher goes on while the broker writes those.
      if (tag > 0 && this.#due === 0) process.nextTick(this.sendConfirms);
      if (tag > 0) this.#due = tag;
      return;
    }
    // Without confirms, closing the channel is the only way to tell.
    if (tag === 0) return this.#channel.fail(error, "basic.publish");
    this.sendConfirms();
    this.#channel.send("basic.nack", { tag });
    this.#client.topology.warnOnce(error.message, `An AMQP client got basic.nack. ${error.message}`);
  }
}
