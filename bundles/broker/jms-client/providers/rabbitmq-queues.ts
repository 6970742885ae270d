// How destinations stand in RabbitMQ: a queue is a quorum queue, and a topic a routing key of the exchange amq.topic.
import type { Channel, ChannelModel } from "amqplib";
import { Problem } from "caravanserai";
import { messageOf, permanent } from "caravanserai/internal";
import { isQueue } from "caravanserai/messages";
import type { ReceiveOptions } from "../api.ts";
import { DEAD_LETTERS } from "../provider.ts";
import type { Topology } from "../topology.ts";

export const TOPICS = "amq.topic";
/** RabbitMQ counts each return of a message, even unseen, so this only stops one that keeps killing its consumer. */
const RETURN_LIMIT = 50;
const CODES: Readonly<Record<number, string>> = {
  403: "ACCESS_DENIED",
  404: "DESTINATION_UNKNOWN",
  405: "DESTINATION_IN_USE",
  406: "MESSAGE_INVALID",
};

/** A channel's error as a refusal; any other stays as it is. */
export function asRefusal(error: unknown): unknown {
  if (/message size \d+ is larger than/.test(messageOf(error)))
    return permanent(
      new Problem("MESSAGE_TOO_LARGE", { message: `RabbitMQ refused: ${messageOf(error)}`, cause: error }),
    );
  const code = /exclusive use/.test(messageOf(error))
    ? "DESTINATION_IN_USE"
    : CODES[(error as { code?: number }).code ?? 0];
  return code ? new Problem(code, { message: `RabbitMQ refused: ${messageOf(error)}`, cause: error }) : error;
}

/** A refusal closes its channel, so each errand gets one of its own. */
async function errand<T>(model: ChannelModel, action: (channel: Channel) => Promise<T>): Promise<T> {
  const channel = await model.createChannel();
  channel.on("error", () => undefined);
  const result = await action(channel);
  await channel.close();
  return result;
}

function topicKey(name: string): string {
  return name.replace(/(^|\.)>$/, "$1#");
}

function argumentsOf(name: string): Record<string, unknown> {
  if (name === DEAD_LETTERS) return { "x-queue-type": "quorum", "x-delivery-limit": 2 ** 31 - 1 };
  return {
    "x-queue-type": "quorum",
    "x-delivery-limit": RETURN_LIMIT,
    "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": DEAD_LETTERS,
    "x-dead-letter-strategy": "at-least-once",
    "x-overflow": "reject-publish",
  };
}

/** AMQP cannot ask how a queue was declared. A declaration that differs is refused, and names the first difference. */
export async function mayDeleteItself(model: ChannelModel, name: string, options: ReceiveOptions): Promise<boolean> {
  if (options.topology) return true;
  if (options.destination.kind !== "queue") return options.subscription?.durable !== true;
  try {
    await errand(model, (channel) => channel.assertQueue(name, { durable: true, arguments: argumentsOf(name) }));
    return false;
  } catch (error) {
    return /inequivalent arg '(durable|auto_delete)'/.test(messageOf(error));
  }
}

/** Makes a queue unless it exists: one that an operator declared keeps its own type and arguments. */
export async function ensureQueue(
  model: ChannelModel,
  name: string,
  extra: Record<string, unknown> = {},
): Promise<void> {
  try {
    await errand(model, (channel) => channel.checkQueue(name));
  } catch (error) {
    const { code } = error as { code?: number };
    // Another connection's exclusive queue, such as a requester's, takes messages all the same.
    if (code === 405) return;
    if (code !== 404) throw error;
    if (name !== DEAD_LETTERS) await ensureQueue(model, DEAD_LETTERS);
    await errand(model, (channel) =>
      channel.assertQueue(name, { durable: true, arguments: { ...argumentsOf(name), ...extra } }),
    );
  }
}

/** Declares and binds what a consumer reads, and gives that queue's name. */
export async function queueToConsume(
  model: ChannelModel,
  { destination, subscription, exclusive, topology }: ReceiveOptions,
  clientId: string | undefined,
): Promise<string> {
  const { kind, name } = destination;
  if (topology) return (await declare(model, topology)) || name;
  const bind = (queue: string, topic: string): Promise<unknown> =>
    errand(model, (channel) => channel.bindQueue(queue, TOPICS, topicKey(topic)));
  if (isQueue(destination)) {
    if (kind === "queue") await ensureQueue(model, name, exclusive ? { "x-single-active-consumer": true } : {});
    const virtualTopic = /^Consumer\.[^.]+\.(VirtualTopic\..+)$/.exec(name)?.[1];
    if (virtualTopic) await bind(name, virtualTopic);
    return name;
  }
  // A queue's bindings cannot be listed over AMQP, so the topic is part of its name: another topic is another
  // subscription.
  let queue = subscription ? [subscription.shared ? "shared" : clientId, subscription.name, name].join(":") : "";
  if (subscription?.durable) await ensureQueue(model, queue);
  else
    ({ queue } = await errand(model, (channel) =>
      channel.assertQueue(queue, { durable: Boolean(subscription), exclusive: !subscription, autoDelete: true }),
    ));
  await bind(queue, name);
  return queue;
}

/** Gives the name of the queue that the broker has made for the consumer alone, if the topology asks for one. */
export async function declare(model: ChannelModel, { exchanges, queues, bindings }: Topology): Promise<string> {
  const unlessItDiffers = (error: unknown): void => {
    if (!/inequivalent arg/.test(messageOf(error))) throw error;
  };
  let own = "";
  for (const { name, type, ...settings } of exchanges)
    await errand(model, (channel) => channel.assertExchange(name, type, settings)).catch(unlessItDiffers);
  for (const { name, ...settings } of queues) {
    const ownSettings = { ...settings, durable: false, exclusive: true, autoDelete: true };
    if (name === "") ({ queue: own } = await errand(model, (channel) => channel.assertQueue("", ownSettings)));
    else await errand(model, (channel) => channel.assertQueue(name, settings)).catch(unlessItDiffers);
  }
  for (const { queue, exchange, key, arguments: matched } of bindings)
    await errand(model, (channel) => channel.bindQueue(queue || own, exchange, key, matched));
  return own;
}

export async function createTemporaryQueue(model: ChannelModel): Promise<string> {
  return (await errand(model, (channel) => channel.assertQueue("", { durable: false, exclusive: true }))).queue;
}
