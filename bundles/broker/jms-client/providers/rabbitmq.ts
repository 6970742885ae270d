import { connect as openModel, credentials, type ChannelModel } from "amqplib";
import { Problem } from "caravanserai";
import type { Attempt } from "caravanserai/delivery";
import { messageOf } from "caravanserai/internal";
import type { Message } from "caravanserai/messages";
import type { BrokerAddress, Outgoing, Received, ReceiveOptions } from "../api.ts";
import { CONNECT_TIMEOUT_MS, waitBriefly, type Receiver, type Session, type SessionEvents } from "../provider.ts";
import { cutOff, takeOverMessages } from "./rabbitmq-connection.ts";
import { Inflow } from "./rabbitmq-inflow.ts";
import { toAmqp } from "./rabbitmq-messages.ts";
import { Publisher } from "./rabbitmq-publisher.ts";
import { asRefusal, createTemporaryQueue, mayDeleteItself, queueToConsume } from "./rabbitmq-queues.ts";

const HEARTBEAT_SECONDS = 15;
const WRITE_BATCH_BYTES = 64 * 1024;
const SCHEDULING = ["AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_CRON"];

/**
 * During an alarm RabbitMQ reads nothing from a connection that publishes. Consumers, who would end the alarm, have
 * their own.
 */
interface Connections {
  readonly consuming: ChannelModel;
  readonly publishing: ChannelModel;
}

async function close(model: ChannelModel): Promise<void> {
  await waitBriefly([model.close()]);
  cutOff(model);
}

function openSession(
  { consuming, publishing }: Connections,
  clientId: string | undefined,
  events: SessionEvents,
): Session {
  const publisher = new Publisher(publishing);
  let alarm: string | undefined;
  const showAlarm = (reason?: string): void => {
    alarm = reason;
    events.blocked(reason);
  };
  publishing.on("blocked", showAlarm).on("unblocked", () => showAlarm(undefined));

  async function send(outgoing: Outgoing): Promise<void> {
    const { message, compress = false } = outgoing;
    if (
      message.deliveryTime > 0 ||
      (message.properties.size > 0 && SCHEDULING.some((name) => message.properties.has(name)))
    ) {
      throw new Problem("BROKER_UNSUPPORTED", { message: "RabbitMQ cannot delay or schedule a message." });
    }
    if (alarm !== undefined) throw new Problem("BROKER_FULL", { message: `RabbitMQ is ${alarm}.` });
    const { content, properties } = toAmqp(message, compress);
    const { members } = message.destination;
    if (members) await Promise.all(members.map((member) => publisher.publish(member, content, properties)));
    else await publisher.publish(message.destination, content, properties, outgoing);
  }

  async function receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver> {
    const name = await queueToConsume(consuming, options, clientId);
    const autoDelete = await mayDeleteItself(consuming, name, options);
    const channel = await consuming.createChannel();
    const inflow = new Inflow({ channel, name, autoDelete, publisher }, options, onMessage, ended);
    await inflow.subscribe();
    return inflow.backlog;
  }

  return {
    send,
    // RabbitMQ's own tx.commit keeps the acknowledgement even when a queue refuses a send. Acknowledging last may
    // repeat a send, and never loses one.
    async commit(outgoing, received) {
      if (received && !(received as Attempt<Message>).prefetched)
        throw new Error("The message has gone back to its queue.");
      await Promise.all(outgoing.map(send));
      received?.ack();
    },
    receive: (...parameters) => receive(...parameters).catch((error: unknown) => Promise.reject(asRefusal(error))),
    createTemporaryQueue: async () => ({ kind: "temp-queue", name: await createTemporaryQueue(consuming) }),
    async close() {
      // The acknowledgements go first.
      await close(consuming);
      await close(publishing);
    },
  };
}

/** When a virtual host is refused, amqplib drops the broker's own words. */
function connectAmqp(url: string, socketOptions: object): Promise<ChannelModel> {
  return openModel(url, socketOptions).catch((error: unknown) => {
    if (/ACCESS.REFUSED/.test(messageOf(error)))
      throw new Problem("ACCESS_DENIED", { message: messageOf(error), cause: error });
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
  async function open(purpose: string): Promise<ChannelModel> {
    const clientProperties = { connection_name: `${clientId ?? "Caravanserai"} (${purpose})` };
    const model = await connectAmqp(url.href, { ...socketOptions, clientProperties });
    takeOverMessages(model);
    model.on("error", () => undefined);
    model.on("close", (error) => events.lost(error ?? new Error("It closed the connection.")));
    return model;
  }

  const consuming = await open("consuming");
  const publishing = await open("publishing").catch(async (error: unknown) => {
    await close(consuming);
    throw error;
  });
  consuming.on("close", (error) => error && cutOff(publishing));
  publishing.on("close", (error) => error && cutOff(consuming));
  return openSession({ consuming, publishing }, clientId, events);
}
