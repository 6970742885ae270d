import { randomUUID } from "node:crypto";
import { messageOf } from "caravanserai/internal";
import type { Destination, Message } from "caravanserai/activemq-broker";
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
import { Backlog, type Attempt, type Prefetched } from "../backlog.ts";
import { DEFAULT_PREFETCH, type Receiver, type Session, type SessionEvents } from "../provider.ts";
import { LARGEST_FRAME, OpenWireSocket } from "./activemq-socket.ts";
import { markedAsJson, restoreValue } from "./marked-body.ts";

/** In place of the last message seen: the broker is to count no delivery for those that it gets back. */
const NONE_SEEN = -1;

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
    poisonCause: { className: "java.lang.Throwable", message: cause.slice(0, 10_000) },
  };
}

class Dispatched implements Prefetched {
  readonly dispatch: Dispatch;
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #socket: OpenWireSocket;

  constructor(socket: OpenWireSocket, dispatch: Dispatch, wire: WireMessage) {
    this.#socket = socket;
    this.dispatch = dispatch;
    this.message = restoreValue(readMessage(wire, LARGEST_FRAME));
    this.message.userId = wire.userId;
    this.message.originalDestination = wire.originalDestination && readDestination(wire.originalDestination);
    this.count = Math.max(dispatch.redeliveryCounter ?? 0, wire.redeliveryCounter ?? 0) + 1;
    this.redelivered = this.count > 1;
  }

  ack(): void {
    this.#socket.tell(acknowledgement(this.dispatch, ACK.individual));
  }

  hold(): void {
    this.#socket.tell(acknowledgement(this.dispatch, ACK.delivered));
  }

  countFailure(): void {
    // ActiveMQ takes this kind of acknowledgement from queues only.
    if (this.dispatch.destination?.type === "Queue") this.#socket.tell(acknowledgement(this.dispatch, ACK.redelivered));
  }

  deadLetter(cause: string): void {
    this.#socket.tell(poison(this.dispatch, cause));
  }
}

export async function connect(server: URL, address: BrokerAddress, events: SessionEvents): Promise<Session> {
  const name = `ID:serai-${randomUUID()}`;
  const connectionId = { type: "ConnectionId", value: name } as const;
  const producerId = { type: "ProducerId", connectionId: name, sessionId: 1, value: 1 } as const;
  const backlogs = new Map<number | undefined, Backlog>();
  let serial = 0;
  let sent = 0;

  const socket: OpenWireSocket = await OpenWireSocket.open(server, {
    lost: events.lost,
    dispatch(dispatch) {
      if (!dispatch.message) return;
      try {
        backlogs.get(dispatch.consumerId?.value)?.add(new Dispatched(socket, dispatch, dispatch.message));
      } catch (error) {
        socket.tell(poison(dispatch, messageOf(error)));
      }
    },
  });

  try {
    const userName = address.user ?? (decodeURIComponent(server.username) || undefined);
    const password = address.password ?? (decodeURIComponent(server.password) || undefined);
    await socket.ask({
      type: "ConnectionInfo",
      connectionId,
      clientId: address.clientId ?? name,
      userName,
      password,
      clientMaster: true,
    });
    socket.tell({ type: "SessionInfo", sessionId: { type: "SessionId", connectionId: name, value: 1 } });
    await socket.ask({ type: "ProducerInfo", producerId });
  } catch (error) {
    socket.destroy(error);
    throw error;
  }

  async function send(
    { message, compress = false }: Outgoing,
    transactionId?: Structure<"LocalTransactionId">,
  ): Promise<void> {
    const delay = message.deliveryTime - Date.now();
    const marked = message.body.kind === "value" ? markedAsJson(message) : message;
    const timed =
      delay > 0
        ? { ...marked, properties: new Map(marked.properties).set("AMQ_SCHEDULED_DELAY", BigInt(delay)) }
        : marked;
    const wire = writeMessage(
      timed,
      { type: "MessageId", textView: message.id, producerId, producerSequenceId: ++sent },
      compress,
    );
    wire.transactionId = transactionId;
    return socket.ask(wire);
  }

  async function commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void> {
    const attempt = received as Attempt | undefined;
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
      await Promise.all(outgoing.map((one) => send(one, transactionId)));
      if (dispatched) await socket.ask({ ...acknowledgement(dispatched.dispatch, ACK.individual), transactionId });
    } catch (error) {
      socket.tell(step(TRANSACTION.rollback));
      throw error;
    }
    await socket.ask(step(TRANSACTION.commit));
    attempt?.finish();
  }

  async function receive(options: ReceiveOptions, onMessage: (received: Received) => void): Promise<Receiver> {
    const { destination, selector, subscription, exclusive, retroactive, noLocal, priority } = options;
    const consumerId = { type: "ConsumerId", connectionId: name, sessionId: 1, value: ++serial } as const;
    const backlog = new Backlog(options, onMessage, () => {
      backlogs.delete(consumerId.value);
      return socket.ask({ type: "RemoveInfo", objectId: consumerId, lastDeliveredSequenceId: NONE_SEEN });
    });
    backlogs.set(consumerId.value, backlog);
    await socket
      .ask({
        type: "ConsumerInfo",
        consumerId,
        destination: writeDestination(destination),
        selector,
        exclusive,
        retroactive,
        noLocal,
        priority,
        dispatchAsync: true,
        subscriptionName: subscription?.durable ? subscription.name : undefined,
        prefetchSize: Math.max(options.prefetch ?? DEFAULT_PREFETCH, options.concurrency),
      })
      .catch((error: unknown) => {
        backlogs.delete(consumerId.value);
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
    close: () => socket.end({ type: "RemoveInfo", objectId: connectionId, lastDeliveredSequenceId: NONE_SEEN }),
  };
}
