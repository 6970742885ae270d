import { randomUUID } from "node:crypto";
import { Backlog, PrefetchWindow, type Attempt } from "caravanserai/delivery";
import { clock, decodeEscapes, messageOf } from "caravanserai/internal";
import { createMessage, isQueue, queue, type Destination, type Message } from "caravanserai/messages";
import {
  ACK,
  DESTINATION,
  readDestination,
  readMessage,
  TRANSACTION,
  writeDestination,
  writeMessage,
  type Structure,
  type WireMessage,
} from "caravanserai/openwire";
import type { BrokerAddress, Outgoing, Received, ReceiveOptions } from "../api.ts";
import {
  BrokerMessage,
  DEAD_LETTERS,
  LONGEST_CAUSE,
  waitBriefly,
  type Receiver,
  type Session,
  type SessionEvents,
} from "../provider.ts";
import { LARGEST_FRAME, OpenWireSocket, type Listener } from "./activemq-socket.ts";
import { markedAsJson, restoreValue } from "./marked-body.ts";

/** In place of the last message seen: the broker is to count no delivery for those that it gets back. */
const NONE_SEEN = -1;
/**
 * ActiveMQ discards what a topic's subscriber is behind by, and counts no deliveries there, so that prefetch does not
 * follow the pace.
 */
const TOPIC_PREFETCH = 500;

type Dispatch = Structure<"MessageDispatch">;

function acknowledgement({ consumerId, destination, message }: Dispatch, ackType: number): Structure<"MessageAck"> {
  return {
    type: "MessageAck",
    destination,
    consumerId,
    ackType,
    firstMessageId: message!.messageId,
    lastMessageId: message!.messageId,
    messageCount: 1,
  };
}

function poison(dispatch: Dispatch, cause: string): Structure<"MessageAck"> {
  return {
    ...acknowledgement(dispatch, ACK.poison),
    poisonCause: { className: "java.lang.Throwable", message: cause.slice(0, LONGEST_CAUSE) },
  };
}

/** What the messages of one consumer share. */
interface Consuming {
  readonly socket: OpenWireSocket;
  readonly window: PrefetchWindow | undefined;
  readonly backlog: Backlog<Message>;
  /** Sends the dead letter, and then acknowledges. */
  copyToDeadLetters(letter: Message, ack: () => void): void;
}

function readDispatched(wire: WireMessage): Message {
  const message = restoreValue(readMessage(wire, LARGEST_FRAME));
  message.userId = wire.userId;
  message.originalDestination = wire.originalDestination && readDestination(wire.originalDestination);
  return message;
}

class Dispatched extends BrokerMessage {
  readonly dispatch: Dispatch;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #consuming: Consuming;

  constructor(consuming: Consuming, dispatch: Dispatch, wire: WireMessage) {
    super(readDispatched(wire), consuming.window);
    this.#consuming = consuming;
    this.dispatch = dispatch;
    this.count = Math.max(dispatch.redeliveryCounter ?? 0, wire.redeliveryCounter ?? 0) + 1;
    this.redelivered = this.count > 1;
  }

  ack(): void {
    this.#tell(ACK.individual);
    this.settled();
  }

  settled(): void {
    this.release();
    this.#consuming.window?.settled(this.dispatch.message!.content?.length ?? 0);
  }

  /** This takes it out of ActiveMQ's prefetch, so the window need not make room. */
  override hold(): void {
    this.#tell(ACK.delivered);
  }

  countFailure(): void {
    // ActiveMQ takes this kind of acknowledgement from queues only.
    if (this.dispatch.destination?.type === "Queue") this.#tell(ACK.redelivered);
  }

  /** ActiveMQ keeps a refused message only if it is persistent and from a queue. Any other is copied by us. */
  park(cause: string): void {
    const { message } = this;
    this.release();
    if (message.persistent && this.dispatch.destination?.type === "Queue")
      return this.#consuming.socket.tell(poison(this.dispatch, cause));
    const properties = new Map(message.properties).set("dlqDeliveryFailureCause", cause.slice(0, LONGEST_CAUSE));
    const changes = { properties, persistent: true, expiration: 0, originalDestination: message.destination };
    const letter = createMessage(queue(DEAD_LETTERS), message.body, { ...message, ...changes });
    this.#consuming.copyToDeadLetters(letter, () => this.ack());
  }

  #tell(ackType: number): void {
    this.#consuming.socket.tell(acknowledgement(this.dispatch, ackType));
  }
}

interface Connection {
  readonly name: string;
  readonly socket: OpenWireSocket;
  send(outgoing: Outgoing, transactionId?: Structure<"LocalTransactionId">): Promise<void>;
  close(): Promise<void>;
}

async function openConnection(server: URL, address: BrokerAddress, listener: Listener): Promise<Connection> {
  const name = `ID:serai-${randomUUID()}`;
  const connectionId = { type: "ConnectionId", value: name } as const;
  const producerId = { type: "ProducerId", connectionId: name, sessionId: 1, value: 1 } as const;
  const socket = await OpenWireSocket.open(server, listener);
  let sent = 0;
  try {
    const userName = address.user ?? (decodeEscapes(server.username) || undefined);
    const password = address.password ?? (decodeEscapes(server.password) || undefined);
    const clientId = address.clientId ?? name;
    await socket.ask({ type: "ConnectionInfo", connectionId, clientId, userName, password, clientMaster: true });
    socket.tell({ type: "SessionInfo", sessionId: { type: "SessionId", connectionId: name, value: 1 } });
    await socket.ask({ type: "ProducerInfo", producerId });
  } catch (error) {
    socket.destroy(error);
    throw error;
  }
  return {
    name,
    socket,
    async send({ message, compress = false }, transactionId) {
      const delay = message.deliveryTime - clock.now();
      const marked = message.body.kind === "value" ? markedAsJson(message) : message;
      const properties =
        delay > 0 ? new Map(marked.properties).set("AMQ_SCHEDULED_DELAY", BigInt(delay)) : marked.properties;
      const id = { type: "MessageId", textView: message.id, producerId, producerSequenceId: ++sent } as const;
      const wire = writeMessage(delay > 0 ? { ...marked, properties } : marked, id, compress);
      wire.transactionId = transactionId;
      if (message.originalDestination) wire.originalDestination = writeDestination(message.originalDestination);
      return socket.ask(wire);
    },
    close: () => socket.end({ type: "RemoveInfo", objectId: connectionId, lastDeliveredSequenceId: NONE_SEEN }),
  };
}

export async function connect(server: URL, address: BrokerAddress, events: SessionEvents): Promise<Session> {
  const consumers = new Map<number | undefined, Consuming>();
  const connections: Connection[] = [];
  let serial = 0;
  let hearsNoLocal = false;
  let closing = false;

  function dispatch(dispatched: Dispatch): void {
    const consuming = consumers.get(dispatched.consumerId?.value);
    if (!dispatched.message || !consuming) return;
    try {
      consuming.backlog.add(new Dispatched(consuming, dispatched, dispatched.message));
    } catch (error) {
      consuming.socket.tell(poison(dispatched, messageOf(error)));
    }
  }

  function lost(cause: unknown): void {
    if (closing) return;
    for (const { socket } of connections) socket.destroy(cause);
    events.lost(cause);
  }

  const listener = { dispatch, lost, blocked: events.blocked };
  const main = await openConnection(server, address, listener);
  connections.push(main);
  // When its store is full, ActiveMQ stops reading from a connection that sends. The acknowledgements that make room
  // must get through.
  const sending = await openConnection(server, { ...address, clientId: undefined }, listener).catch(
    (error: unknown) => {
      lost(error);
      throw error;
    },
  );
  connections.push(sending);
  const { name, socket } = main;
  const connectionId = { type: "ConnectionId", value: name } as const;

  function send(outgoing: Outgoing): Promise<void> {
    // noLocal goes by the connection that a message came on.
    return hearsNoLocal && !isQueue(outgoing.message.destination) ? main.send(outgoing) : sending.send(outgoing);
  }

  async function commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void> {
    const attempt = received as Attempt<Message> | undefined;
    const dispatched = attempt?.prefetched as Dispatched | undefined;
    if (attempt && !dispatched) throw new Error("The message has gone back to its queue.");
    const transactionId = { type: "LocalTransactionId", connectionId, value: ++serial } as const;
    const step = (operation: number): Structure<"TransactionInfo"> => ({
      type: "TransactionInfo",
      connectionId,
      transactionId,
      operation,
    });
    socket.tell(step(TRANSACTION.begin));
    try {
      // ActiveMQ commits whatever it took, so each part's answer is needed first.
      await Promise.all(outgoing.map((one) => main.send(one, transactionId)));
      if (dispatched) await socket.ask({ ...acknowledgement(dispatched.dispatch, ACK.individual), transactionId });
    } catch (error) {
      socket.tell(step(TRANSACTION.rollback));
      throw error;
    }
    await socket.ask(step(TRANSACTION.commit));
    dispatched?.settled();
    attempt?.finish();
  }

  async function receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver> {
    const { destination, selector, subscription, exclusive, retroactive, noLocal, priority } = options;
    const consumerId = { type: "ConsumerId", connectionId: name, sessionId: 1, value: ++serial } as const;
    const wireDestination = writeDestination(destination);
    const parking = new Set<Promise<unknown>>();
    const backlog = new Backlog(options, onMessage, async () => {
      consumers.delete(consumerId.value);
      await waitBriefly(parking);
      await socket.ask({ type: "RemoveInfo", objectId: consumerId, lastDeliveredSequenceId: NONE_SEEN });
    });
    const followsPace = options.prefetch === undefined && isQueue(destination);
    const resize = (prefetch: number): void =>
      socket.tell({ type: "ConsumerControl", consumerId, destination: wireDestination, prefetch });
    const window = followsPace ? new PrefetchWindow(options.concurrency, resize) : undefined;
    const copyToDeadLetters = (message: Message, ack: () => void): void => {
      const copying = send({ message })
        .then(ack, ended)
        .finally(() => parking.delete(copying));
      parking.add(copying);
    };
    consumers.set(consumerId.value, { socket, window, backlog, copyToDeadLetters });
    hearsNoLocal ||= noLocal === true;
    await socket
      .ask({
        type: "ConsumerInfo",
        consumerId,
        destination: wireDestination,
        selector,
        exclusive,
        retroactive,
        noLocal,
        priority,
        dispatchAsync: true,
        subscriptionName: subscription?.durable ? subscription.name : undefined,
        prefetchSize: Math.max(window?.size ?? options.prefetch ?? TOPIC_PREFETCH, options.concurrency),
      })
      .catch((error: unknown) => {
        consumers.delete(consumerId.value);
        throw error;
      });
    return backlog;
  }

  async function createTemporaryQueue(): Promise<Destination> {
    const destination = { kind: "temp-queue", name: `${name}:${++serial}` } as const;
    await socket.ask({
      type: "DestinationInfo",
      connectionId,
      destination: writeDestination(destination),
      operation: DESTINATION.add,
    });
    return destination;
  }

  return {
    send,
    commit,
    receive,
    createTemporaryQueue,
    async close() {
      closing = true;
      await Promise.all(connections.map((connection) => connection.close()));
    },
  };
}
