import { createHash } from "node:crypto";
import { inspect } from "node:util";
import type { Channel, ConsumeMessage } from "amqplib";
import { isProblem } from "caravanserai";
import { Backlog, PrefetchWindow } from "caravanserai/delivery";
import { clock, messageOf, type Timer } from "caravanserai/internal";
import { formatDestination, isQueue, queue, topic, type Destination, type Message } from "caravanserai/messages";
import type { Received, ReceiveOptions } from "../api.ts";
import { BrokerMessage, DEAD_LETTERS, LONGEST_CAUSE, waitBriefly } from "../provider.ts";
import { exchangeAddress } from "../topology.ts";
import { acknowledge, headersOf } from "./rabbitmq-connection.ts";
import { fromAmqp } from "./rabbitmq-messages.ts";
import type { Publisher } from "./rabbitmq-publisher.ts";

/** AMQP has 16 bits for it. */
const LARGEST_PREFETCH = 0xffff;
/** Another consumer would take over while the prefetch changed, so an exclusive one keeps this. */
const EXCLUSIVE_PREFETCH = 20;
/** So does a queue that would delete itself meanwhile. Such a queue counts no deliveries. */
const AUTO_DELETE_PREFETCH = 500;

/**
 * How long acknowledgements are kept back for a window to fill. If it does not, the queue is empty, and its size
 * matters little.
 */
const FILLING_MS = 50;
/**
 * Each acknowledgement costs a quorum queue a write, behind which the next send would wait. So those of this time go
 * together.
 */
const GATHERING_MS = 5;
const RESIZE_AGAIN_EVERY = 256;

export interface Source {
  readonly channel: Channel;
  /** The queue's. */
  readonly name: string;
  readonly autoDelete: boolean;
  readonly publisher: Publisher;
}

/** One consumer's channel. */
export class Inflow {
  readonly backlog: Backlog<Message>;
  readonly window: PrefetchWindow | undefined;
  readonly #channel: Channel;
  readonly #queue: string;
  readonly #options: ReceiveOptions;
  readonly #publisher: Publisher;
  readonly #ended: (cause: unknown) => void;
  readonly #parking = new Set<Promise<unknown>>();
  readonly #outstanding = new Set<number>();
  readonly #acked: number[] = [];
  #consumerTag: string | undefined;
  #prefetch = 0;
  /** The last delivery tag of earlier consumers, and the last of all. */
  #earlierTags = 0;
  #lastTag = 0;
  /** The present consumer's messages that RabbitMQ knows as unacknowledged. */
  #unacknowledged = 0;
  #filling: Timer | undefined;
  #gathering: Timer | undefined;
  #changing = false;
  #open = true;

  constructor(
    { channel, name, autoDelete, publisher }: Source,
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ) {
    this.#channel = channel;
    this.#queue = name;
    this.#options = options;
    this.#publisher = publisher;
    this.#ended = ended;
    this.backlog = new Backlog(options, onMessage, () => this.#close());
    if (options.prefetch === undefined && !options.exclusive && !autoDelete) {
      this.window = new PrefetchWindow(options.concurrency, () => this.#resize());
    }
    channel.on("error", (error: { code?: number }) => ended(error.code === 404 ? this.#cancelled() : error));
    channel.on("close", () => {
      this.#open = false;
    });
  }

  async subscribe(): Promise<void> {
    const { concurrency, priority, exclusive } = this.#options;
    const fixed = this.#options.prefetch ?? (exclusive ? EXCLUSIVE_PREFETCH : AUTO_DELETE_PREFETCH);
    this.#prefetch = Math.min(LARGEST_PREFETCH, Math.max(this.window?.size ?? fixed, concurrency));
    this.#earlierTags = this.#lastTag;
    this.#unacknowledged = 0;
    await this.#channel.prefetch(this.#prefetch);
    const how = { priority: priority || undefined };
    const { consumerTag } = await this.#channel.consume(this.#queue, (raw) => this.#arrive(raw), how);
    this.#consumerTag = consumerTag;
  }

  ack(raw: ConsumeMessage): void {
    this.#outstanding.delete(raw.fields.deliveryTag);
    const waiting = this.#acked.push(raw.fields.deliveryTag);
    if (waiting === Math.ceil(this.#prefetch / 4)) process.nextTick(this.#sendAcks);
    else this.#gathering ??= clock.after(GATHERING_MS, this.#sendAcks);
    this.window?.settled(raw.content.length);
    // A quick route empties the window as it fills, so a change that has not come about is asked for again.
    if (raw.fields.deliveryTag % RESIZE_AGAIN_EVERY === 0 && this.window && this.window.size > this.#prefetch)
      this.#resize();
  }

  /**
   * Copied by us rather than rejected, so that it carries its cause, and a queue with no dead-letter exchange loses
   * nothing.
   */
  park(raw: ConsumeMessage, from: Destination, cause: string): void {
    const parking = this.#copyToDeadLetters(raw, from, cause)
      .then(() => this.ack(raw), this.#ended)
      .finally(() => this.#parking.delete(parking));
    this.#parking.add(parking);
  }

  /**
   * A consumer's prefetch is fixed when it starts, so a new size takes a new consumer. RabbitMQ keeps no order between
   * two, and counts as returned what is on its way to one that ends. So the change waits until the window is full, and
   * nothing can be on its way.
   */
  #resize(): void {
    this.#filling ??= clock.after(FILLING_MS, () => this.#endFilling());
    this.#changeIfFull();
  }

  #endFilling(): void {
    this.#filling?.cancel();
    this.#filling = undefined;
    this.#sendAcks();
  }

  #changeIfFull(): void {
    const differs = this.window !== undefined && this.window.size !== this.#prefetch;
    if (!differs || this.#changing || this.#unacknowledged < this.#prefetch || this.#consumerTag === undefined) return;
    this.#changing = true;
    // A refusal closes the channel, and is told of there.
    this.#change(this.#consumerTag).catch(() => undefined);
  }

  async #change(old: string): Promise<void> {
    await this.#channel.cancel(old);
    await this.subscribe();
    this.#changing = false;
    this.#endFilling();
    this.#changeIfFull();
  }

  #cancelled(): Error {
    return new Error(`RabbitMQ cancelled the consumer of ${this.#queue}.`);
  }

  #arrive(raw: ConsumeMessage | null): void {
    if (raw === null) return this.#ended(this.#cancelled());
    this.#lastTag = raw.fields.deliveryTag;
    this.#outstanding.add(this.#lastTag);
    this.#unacknowledged++;
    this.#changeIfFull();
    const { destination, topology } = this.#options;
    const { exchange, routingKey } = raw.fields;
    const named = isQueue(destination) ? destination : topic(routingKey);
    const from = topology ? exchangeAddress(exchange, routingKey) : named;
    try {
      this.backlog.add(new Consumed(this, raw, from));
    } catch (error) {
      this.park(raw, from, `It cannot be read: ${messageOf(error)}`);
    }
  }

  /** One frame covers all that are older than the oldest outstanding message. */
  readonly #sendAcks = (): void => {
    this.#gathering?.cancel();
    this.#gathering = undefined;
    if (this.#filling || this.#changing) return;
    const [oldest = Infinity] = this.#outstanding;
    const tags = this.#acked.splice(0);
    // A closed channel's messages come again.
    if (!this.#open) return;
    let through = 0;
    for (const tag of tags) {
      if (tag > this.#earlierTags) this.#unacknowledged--;
      if (tag > oldest) acknowledge(this.#channel, tag, false);
      else through = Math.max(through, tag);
    }
    if (through > 0) acknowledge(this.#channel, through, true);
  };

  async #copyToDeadLetters(raw: ConsumeMessage, from: Destination, cause: string): Promise<void> {
    const headers = new Map(headersOf(raw))
      .set("dlqDeliveryFailureCause", cause.slice(0, LONGEST_CAUSE))
      .set("JMSOriginalDestination", formatDestination(from));
    for (const name of ["JMSExpiration", "x-delivery-count", "CC"]) headers.delete(name);
    const properties = { ...raw.properties, headers, deliveryMode: 2, expiration: undefined, userId: undefined };
    const { deadLetters } = this.#options.topology ?? {};
    try {
      const own = deadLetters && exchangeAddress(deadLetters.exchange, deadLetters.key ?? raw.fields.routingKey);
      if (own) return await this.#publisher.publish(own, raw.content, properties, { mandatory: true });
    } catch (error) {
      // What the queue's own exchange for dead letters would drop goes to the common queue.
      if (!isProblem(error) || error.code !== "DESTINATION_UNKNOWN") throw error;
    }
    await this.#publisher.publish(queue(DEAD_LETTERS), raw.content, properties);
  }

  async #close(): Promise<void> {
    await waitBriefly(this.#parking);
    this.#changing = false;
    this.#endFilling();
    if (!this.#open) return;
    this.#open = false;
    await this.#channel.close();
  }
}

class Consumed extends BrokerMessage {
  /** RabbitMQ's own count includes returns that were no failure. */
  readonly count = 1;
  readonly redelivered: boolean;
  readonly #inflow: Inflow;
  readonly #raw: ConsumeMessage;

  constructor(inflow: Inflow, raw: ConsumeMessage, destination: Destination) {
    super(fromAmqp(raw, destination), inflow.window);
    this.#inflow = inflow;
    this.#raw = raw;
    this.redelivered = raw.fields.redelivered;
  }

  /** Many AMQP clients give their messages no id. */
  override get key(): string {
    if (this.message.id) return this.message.id;
    const { content, properties } = this.#raw;
    // The broker's own headers change from one delivery to the next.
    const headers = Object.entries(properties.headers ?? {}).filter(([name]) => !name.startsWith("x-"));
    const hash = createHash("sha256")
      .update(content)
      .update(inspect([properties.correlationId, headers]));
    return hash.digest("hex").slice(0, 32);
  }

  ack(): void {
    this.release();
    this.#inflow.ack(this.#raw);
  }

  park(cause: string): void {
    this.release();
    this.#inflow.park(this.#raw, this.message.destination, cause);
  }
}
