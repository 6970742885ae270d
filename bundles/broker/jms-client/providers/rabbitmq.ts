import { connect as openModel, credentials, type ChannelModel } from "amqplib";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { isQueue, topic } from "caravanserai/activemq-broker";
import type { BrokerAddress, Outgoing, Received, ReceiveOptions } from "../api.ts";
import { Backlog, type Attempt } from "../backlog.ts";
import { CONNECT_TIMEOUT_MS, DEFAULT_PREFETCH, type Receiver, type Session, type SessionEvents } from "../provider.ts";
import { takeOverMessages } from "./rabbitmq-connection.ts";
import { Consumed, Inflow } from "./rabbitmq-inflow.ts";
import { toAmqp } from "./rabbitmq-messages.ts";
import { Publisher } from "./rabbitmq-publisher.ts";
import { asRefusal, createTemporaryQueue, queueToConsume } from "./rabbitmq-queues.ts";

const HEARTBEAT_SECONDS = 15;
const WRITE_BATCH_BYTES = 64 * 1024;
const SCHEDULING = ["AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_CRON"];

function openSession(model: ChannelModel, clientId: string | undefined): Session {
  const publisher = new Publisher(model);

  async function send({ message, compress = false }: Outgoing): Promise<void> {
    if (
      message.deliveryTime > 0 ||
      (message.properties.size > 0 && SCHEDULING.some((name) => message.properties.has(name)))
    ) {
      throw new Problem("BROKER_UNSUPPORTED", { message: "RabbitMQ cannot delay or schedule a message." });
    }
    const { content, properties } = toAmqp(message, compress);
    const { members } = message.destination;
    if (members) await Promise.all(members.map((member) => publisher.publish(member, content, properties)));
    else await publisher.publish(message.destination, content, properties);
  }

  async function receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver> {
    const name = await queueToConsume(model, options, clientId);
    const channel = await model.createChannel();
    const inflow = new Inflow(channel, publisher, ended);
    const backlog = new Backlog(options, onMessage, () => inflow.close());
    await channel.prefetch(Math.min(0xffff, Math.max(options.prefetch ?? DEFAULT_PREFETCH, options.concurrency)));
    await channel.consume(
      name,
      (raw) => {
        if (raw === null) return ended(new Error(`RabbitMQ cancelled the consumer of ${name}.`));
        inflow.arrived(raw);
        const destination = isQueue(options.destination) ? options.destination : topic(raw.fields.routingKey);
        try {
          backlog.add(new Consumed(inflow, raw, destination));
        } catch (error) {
          inflow.deadLetter(raw, destination, `It cannot be read: ${messageOf(error)}`);
        }
      },
      { priority: options.priority || undefined },
    );
    return backlog;
  }

  return {
    send,
    // RabbitMQ's own tx.commit keeps the acknowledgement even when a queue refuses a send. Acknowledging last may repeat a send, and never loses one.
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

/** When a virtual host is refused, amqplib drops the broker's own words. */
function connectAmqp(url: string, socketOptions: object): Promise<ChannelModel> {
  return openModel(url, socketOptions).catch((error: unknown) => {
    if (!messageOf(error).startsWith("Expected ConnectionOpenOk")) throw error;
    throw new Error(
      `It has no virtual host "${new URL(url).pathname.slice(1) || "/"}", or this account may not use it.`,
    );
  });
}

export async function connect(
  server: URL,
  { user, password = "", clientId }: BrokerAddress,
  events: SessionEvents,
): Promise<Session> {
  const url = new URL(server);
  if (!url.searchParams.has("heartbeat")) url.searchParams.set("heartbeat", String(HEARTBEAT_SECONDS));
  const login = user === undefined ? {} : { credentials: credentials.plain(user, password) };
  const socketOptions = {
    ...login,
    noDelay: true,
    writableHighWaterMark: WRITE_BATCH_BYTES,
    timeout: CONNECT_TIMEOUT_MS,
  };
  const model = await connectAmqp(url.href, {
    ...socketOptions,
    clientProperties: { connection_name: clientId ?? "Caravanserai" },
  });
  takeOverMessages(model);
  model.on("error", () => undefined);
  model.on("close", (error) => events.lost(error ?? new Error("It closed the connection.")));
  model.on("blocked", events.blocked);
  model.on("unblocked", () => events.blocked(undefined));
  return openSession(model, clientId);
}
