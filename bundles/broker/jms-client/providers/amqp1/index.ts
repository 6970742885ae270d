// Any broker of AMQP 1.0, used as Qpid's JMS client uses it.
import { randomUUID } from "node:crypto";
import { Problem } from "caravanserai";
import { capabilityOf, encodeMessage, mapOf, readAs, typedComposite, type Typed } from "caravanserai/amqp1-codec";
import type { Attempt } from "caravanserai/delivery";
import { clock } from "caravanserai/internal";
import { formatDestination, valueText, type Destination, type Message } from "caravanserai/messages";
import type { BrokerAddress, Outgoing, Received } from "../../api.ts";
import type { Session, SessionEvents } from "../../provider.ts";
import { markedAsJson } from "../marked-body.ts";
import { Channel } from "./channel.ts";
import { Inflow, type Delivered } from "./inflow.ts";
import { Sender } from "./sender.ts";
import { Amqp1Socket } from "./socket.ts";
import { Transactions } from "./transactions.ts";

/** Each reply may go to another temporary queue, so links that are idle make way. */
const MOST_SENDERS = 200;

/** Some brokers tell a topic from a queue by a prefix, which they announce or the user sets. */
function addressMaker({ theirs }: Amqp1Socket, address: BrokerAddress): (destination: Destination) => string {
  const announced = mapOf(theirs.properties);
  const prefixes: Partial<Record<Destination["kind"], string>> = {
    queue: address.queuePrefix ?? valueText(announced.get("queue-prefix") ?? ""),
    topic: address.topicPrefix ?? valueText(announced.get("topic-prefix") ?? ""),
  };
  return ({ kind, name }) => (prefixes[kind] ?? "") + name;
}

export async function connect(server: URL, address: BrokerAddress, events: SessionEvents): Promise<Session> {
  const socket = await Amqp1Socket.open(server, address, address.clientId ?? `ID:serai-${randomUUID()}`);
  let isClosing = false;
  const channel = new Channel(socket, (cause) => {
    if (!isClosing) events.lost(cause);
  });
  await channel.begun;
  const addressFor = addressMaker(socket, address);
  const transactions = new Transactions(channel);
  const senders = new Map<string, Sender>();
  const starved = new Set<string>();

  function require(capability: string, what: string): void {
    if (socket.theirs.offered?.includes(capability)) return;
    throw new Problem("BROKER_UNSUPPORTED", { message: `The broker does not offer ${what}.` });
  }

  function dropIdleSender(): void {
    const [key, sender] = [...senders].find(([, { idle }]) => idle) ?? [];
    if (key !== undefined) senders.delete(key);
    void sender?.link.detach(true);
  }

  function senderFor(destination: Destination): Sender {
    const key = formatDestination(destination);
    const known = senders.get(key);
    if (known) return known;
    if (senders.size >= MOST_SENDERS) dropIdleSender();
    const target = typedComposite("target", {
      address: addressFor(destination),
      capabilities: [capabilityOf(destination)],
    });
    const sender: Sender = new Sender(channel, target, {
      starved(isStarved) {
        if (isStarved) starved.add(key);
        else if (!starved.delete(key)) return;
        events.blocked(starved.size === 0 ? undefined : `it gives no credit for ${[...starved].join(", ")}`);
      },
      ended() {
        if (senders.get(key) === sender) senders.delete(key);
      },
    });
    senders.set(key, sender);
    return sender;
  }

  async function send({ message }: Outgoing, state?: Typed): Promise<void> {
    if (message.deliveryTime > clock.now()) require("DELAYED_DELIVERY", "delayed delivery");
    const marked = message.body.kind === "value" ? markedAsJson(message) : message;
    const sendTo = (destination: Destination): Promise<unknown> =>
      senderFor(destination).send(encodeMessage({ ...marked, destination }, 0, addressFor), state);
    const { members } = message.destination;
    await (members ? Promise.all(members.map(sendTo)) : sendTo(message.destination));
  }

  async function commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void> {
    const attempt = received as Attempt<Message> | undefined;
    const delivered = attempt?.prefetched as Delivered | undefined;
    if (attempt && !delivered?.isOurs) throw new Error("The message has gone back to its queue.");
    const sendAll = async (state?: Typed): Promise<void> => {
      // A send that still waits for credit must not follow the rollback, so all have ended before one's failure counts.
      const sending = outgoing.map((one) => send(one, state));
      await Promise.allSettled(sending);
      await Promise.all(sending);
    };
    if (outgoing.length > 0 && (await transactions.commit(sendAll, delivered))) {
      delivered?.settled();
      attempt?.finish();
      return;
    }
    // Without transactions, acknowledging last may repeat a send, and never loses one.
    await sendAll();
    received?.ack();
  }

  return {
    send: (outgoing) => send(outgoing),
    commit,
    async receive(options, onMessage, ended) {
      if (options.subscription?.shared) require("SHARED-SUBS", "shared subscriptions");
      const surroundings = {
        channel,
        address: addressFor(options.destination),
        hasClientId: address.clientId !== undefined,
        send: (message: Message) => send({ message }),
      };
      const inflow = new Inflow(surroundings, options, onMessage, ended);
      await inflow.subscribe();
      return inflow.backlog;
    },
    // The queue lives as long as this link, which is never used otherwise.
    async createTemporaryQueue() {
      const target = typedComposite("target", {
        dynamic: true,
        expiryPolicy: "link-detach",
        capabilities: ["temporary-queue"],
      });
      const { link } = new Sender(channel, target, { starved: () => undefined, ended: () => undefined });
      const name = readAs("target", (await link.attached).target)?.address;
      if (!name)
        throw new Problem("BROKER_UNSUPPORTED", {
          message: "The broker makes no temporary queues.",
          hint: "Set replyTo.",
        });
      return { kind: "temp-queue", name };
    },
    close() {
      isClosing = true;
      return channel.close();
    },
  };
}
