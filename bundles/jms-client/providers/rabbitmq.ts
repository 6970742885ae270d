import { connect as connectAmqp, credentials, type Channel, type ChannelModel, type ConsumeMessage } from "amqplib";
import { messageOf, Problem } from "caravanserai";
import { formatDestination, isQueue, queue, topic, type Destination, type Message } from "caravanserai/activemq-broker";
import type { BrokerAddress, Outgoing, Received, ReceiveOptions } from "../api.ts";
import { Backlog, type Attempt, type Prefetched } from "../backlog.ts";
import { CONNECT_TIMEOUT_MS, DEFAULT_PREFETCH, type Receiver, type Session, type SessionEvents } from "../provider.ts";
import { fromAmqp, toAmqp } from "./rabbitmq-messages.ts";
import { Publisher } from "./rabbitmq-publisher.ts";
import { asRefusal, createTemporaryQueue, DEAD_LETTERS, queueToConsume } from "./rabbitmq-queues.ts";

const HEARTBEAT_SECONDS = 15;
const SCHEDULING = ["AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_CRON"];

/** One consumer's channel. */
class Inflow {
  readonly #channel: Channel;
  readonly #publisher: Publisher;
  readonly #ended: (cause: unknown) => void;
  readonly #burying = new Set<Promise<unknown>>();
  #open = true;

  constructor(channel: Channel, publisher: Publisher, ended: (cause: unknown) => void) {
    this.#channel = channel;
    this.#publisher = publisher;
    this.#ended = ended;
    channel.on("error", ended);
    channel.on("close", () => (this.#open = false));
  }

  ack(raw: ConsumeMessage): void {
    try {
      this.#channel.ack(raw);
    } catch {
      // The channel is closing, and its messages will come again.
    }
  }

  /** Copied by us rather than rejected, so that it carries its cause, and a queue with no dead-letter exchange loses nothing. */
  deadLetter(raw: ConsumeMessage, from: Destination, cause: string): void {
    const headers: Record<string, unknown> = { ...raw.properties.headers, dlqDeliveryFailureCause: cause.slice(0, 10_000), JMSOriginalDestination: formatDestination(from) };
    delete headers.JMSExpiration;
    delete headers["x-delivery-count"];
    const copy = { ...raw.properties, headers, expiration: undefined, userId: undefined };
    const burial = this.#publisher.publish(queue(DEAD_LETTERS), raw.content, copy).then(() => this.ack(raw), this.#ended).finally(() => this.#burying.delete(burial));
    this.#burying.add(burial);
  }

  async close(): Promise<void> {
    await Promise.all(this.#burying);
    if (this.#open) await this.#channel.close();
  }
}

class Consumed implements Prefetched {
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

function openSession(model: ChannelModel, clientId: string | undefined): Session {
  const publisher = new Publisher(model);

  async function send({ message, compress = false }: Outgoing): Promise<void> {
    if (message.deliveryTime > 0 || (message.properties.size > 0 && SCHEDULING.some((name) => message.properties.has(name)))) {
      throw new Problem("BROKER_UNSUPPORTED", { message: "RabbitMQ cannot delay or schedule a message." });
    }
    const { content, options } = toAmqp(message, compress);
    const { members } = message.destination;
    await (members ? Promise.all(members.map((member) => publisher.publish(member, content, options))) : publisher.publish(message.destination, content, options));
  }

  async function receive(options: ReceiveOptions, onMessage: (received: Received) => void, ended: (cause: unknown) => void): Promise<Receiver> {
    const name = await queueToConsume(model, options, clientId);
    const channel = await model.createChannel();
    const inflow = new Inflow(channel, publisher, ended);
    const backlog = new Backlog(options, onMessage, () => inflow.close());
    await channel.prefetch(Math.min(0xffff, Math.max(options.prefetch ?? DEFAULT_PREFETCH, options.concurrency)));
    await channel.consume(name, (raw) => {
      if (raw === null) return ended(new Error(`RabbitMQ cancelled the consumer of ${name}.`));
      const destination = isQueue(options.destination) ? options.destination : topic(raw.fields.routingKey);
      try {
        backlog.add(new Consumed(inflow, raw, destination));
      } catch (error) {
        inflow.deadLetter(raw, destination, `It cannot be read: ${messageOf(error)}`);
      }
    }, { priority: options.priority || undefined });
    return backlog;
  }

  return {
    send,
    // RabbitMQ has no atomic transaction over several queues. Acknowledging last may repeat a send, and never loses one.
    async commit(outgoing, received) {
      if (received && !(received as Attempt).prefetched) throw new Error("The message has gone back to its queue.");
      await Promise.all(outgoing.map(send));
      received?.ack();
    },
    receive: (...parameters) => receive(...parameters).catch((error: unknown) => Promise.reject(asRefusal(error))),
    createTemporaryQueue: async () => ({ kind: "temp-queue", name: await createTemporaryQueue(model) }),
    close: () => model.close().catch(() => undefined),
  };
}

export async function connect(server: URL, { user, password = "", clientId }: BrokerAddress, events: SessionEvents): Promise<Session> {
  const url = new URL(server);
  if (!url.searchParams.has("heartbeat")) url.searchParams.set("heartbeat", String(HEARTBEAT_SECONDS));
  const login = user === undefined ? {} : { credentials: credentials.plain(user, password) };
  const model = await connectAmqp(url.href, { ...login, noDelay: true, timeout: CONNECT_TIMEOUT_MS, clientProperties: { connection_name: clientId ?? "Caravanserai" } });
  model.on("error", () => undefined);
  model.on("close", (error) => events.lost(error ?? new Error("It closed the connection.")));
  model.on("blocked", events.blocked);
  model.on("unblocked", () => events.blocked(undefined));
  return openSession(model, clientId);
}
