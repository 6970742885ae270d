import type { Channel, ConsumeMessage } from "amqplib";
import { formatDestination, queue, type Destination, type Message } from "caravanserai/activemq-broker";
import type { Prefetched } from "../backlog.ts";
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
  readonly #acked: ConsumeMessage[] = [];
  #open = true;

  constructor(channel: Channel, publisher: Publisher, ended: (cause: unknown) => void) {
    this.#channel = channel;
    this.#publisher = publisher;
    this.#ended = ended;
    channel.on("error", ended);
    channel.on("close", () => (this.#open = false));
  }

  arrived(raw: ConsumeMessage): void {
    this.#outstanding.add(raw.fields.deliveryTag);
  }

  ack(raw: ConsumeMessage): void {
    this.#outstanding.delete(raw.fields.deliveryTag);
    if (this.#acked.push(raw) === 1) process.nextTick(this.#sendAcks);
  }

  /** One frame covers all that are older than the oldest outstanding message. */
  readonly #sendAcks = (): void => {
    const [oldest = Infinity] = this.#outstanding;
    let through: ConsumeMessage | undefined;
    try {
      for (const raw of this.#acked.splice(0)) {
        if (raw.fields.deliveryTag > oldest) this.#channel.ack(raw);
        else if (raw.fields.deliveryTag > (through?.fields.deliveryTag ?? 0)) through = raw;
      }
      if (through) this.#channel.ack(through, true);
    } catch {
      // The channel is closing, and its messages will come again.
    }
  };

  /** Copied by us rather than rejected, so that it carries its cause, and a queue with no dead-letter exchange loses nothing. */
  deadLetter(raw: ConsumeMessage, from: Destination, cause: string): void {
    const headers: Record<string, unknown> = { ...raw.properties.headers, dlqDeliveryFailureCause: cause.slice(0, 10_000), JMSOriginalDestination: formatDestination(from) };
    for (const name of ["JMSExpiration", "x-delivery-count", "CC"]) delete headers[name];
    const copy = { ...raw.properties, headers, expiration: undefined, userId: undefined };
    const burial = this.#publisher.publish(queue(DEAD_LETTERS), raw.content, copy).then(() => this.ack(raw), this.#ended).finally(() => this.#burying.delete(burial));
    this.#burying.add(burial);
  }

  async close(): Promise<void> {
    await Promise.all(this.#burying);
    this.#sendAcks();
    if (this.#open) await this.#channel.close();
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
