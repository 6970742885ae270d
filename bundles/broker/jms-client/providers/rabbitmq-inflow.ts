import type { Channel, ConsumeMessage } from "amqplib";
import { formatDestination, queue, type Destination, type Message } from "caravanserai/activemq-broker";
import type { Prefetched } from "../backlog.ts";
import { acknowledge, headersOf } from "./rabbitmq-connection.ts";
import { fromAmqp } from "./rabbitmq-messages.ts";
import type { Publisher } from "./rabbitmq-publisher.ts";
import { DEAD_LETTERS } from "./rabbitmq-queues.ts";

/** One consumer's channel. */
export class Inflow {
  readonly #channel: Channel;
  readonly #publisher: Publisher;
  readonly #ended: (cause: unknown) => void;
  readonly #burying = new Set<Promise<unknown>>();
  readonly #outstanding = new Set<number>();
  readonly #acked: number[] = [];
  #open = true;

  constructor(channel: Channel, publisher: Publisher, ended: (cause: unknown) => void) {
    this.#channel = channel;
    this.#publisher = publisher;
    this.#ended = ended;
    channel.on("error", ended);
    channel.on("close", () => {
      this.#open = false;
    });
  }

  arrived(raw: ConsumeMessage): void {
    this.#outstanding.add(raw.fields.deliveryTag);
  }

  ack(raw: ConsumeMessage): void {
    this.#outstanding.delete(raw.fields.deliveryTag);
    if (this.#acked.push(raw.fields.deliveryTag) === 1) process.nextTick(this.#sendAcks);
  }

  /** One frame covers all that are older than the oldest outstanding message. */
  readonly #sendAcks = (): void => {
    const [oldest = Infinity] = this.#outstanding;
    const tags = this.#acked.splice(0);
    // A closed channel's messages come again.
    if (!this.#open) return;
    let through = 0;
    for (const tag of tags) {
      if (tag > oldest) acknowledge(this.#channel, tag, false);
      else through = Math.max(through, tag);
    }
    if (through > 0) acknowledge(this.#channel, through, true);
  };

  /** Copied by us rather than rejected, so that it carries its cause, and a queue with no dead-letter exchange loses nothing. */
  deadLetter(raw: ConsumeMessage, from: Destination, cause: string): void {
    const burial = this.#bury(raw, from, cause)
      .then(() => this.ack(raw), this.#ended)
      .finally(() => this.#burying.delete(burial));
    this.#burying.add(burial);
  }

  async #bury(raw: ConsumeMessage, from: Destination, cause: string): Promise<void> {
    const headers = new Map(headersOf(raw))
      .set("dlqDeliveryFailureCause", cause.slice(0, 10_000))
      .set("JMSOriginalDestination", formatDestination(from));
    for (const name of ["JMSExpiration", "x-delivery-count", "CC"]) headers.delete(name);
    await this.#publisher.publish(queue(DEAD_LETTERS), raw.content, {
      ...raw.properties,
      headers,
      expiration: undefined,
      userId: undefined,
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.#burying);
    this.#sendAcks();
    if (!this.#open) return;
    this.#open = false;
    await this.#channel.close();
  }
}

export class Consumed implements Prefetched {
  readonly message: Message;
  /** RabbitMQ's own count includes returns that were no failure. */
  readonly count = 1;
  readonly redelivered: boolean;
  readonly #inflow: Inflow;
  readonly #raw: ConsumeMessage;

  constructor(inflow: Inflow, raw: ConsumeMessage, destination: Destination) {
    this.#inflow = inflow;
    this.#raw = raw;
    this.message = fromAmqp(raw, destination);
    this.redelivered = raw.fields.redelivered;
  }

  ack(): void {
    this.#inflow.ack(this.#raw);
  }

  deadLetter(cause: string): void {
    this.#inflow.deadLetter(this.#raw, this.message.destination, cause);
  }
}
