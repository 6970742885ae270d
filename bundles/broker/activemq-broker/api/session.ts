import { serviceKey, type Problem, type ServiceKey } from "caravanserai";
import type { DurableMap } from "caravanserai/journal";
import type { Destination, Message, SubscriptionName } from "caravanserai/messages";
import type { BrokerAdmin } from "./admin.ts";
import type { BrokerConfiguration } from "./configuration.ts";
import type { Filter } from "./filter.ts";

export type { Filter };

/**
 * The one API behind every protocol and the `jms:` component. What it refuses is thrown, or called back, as a
 * `Problem`.
 */
export interface Broker {
  /** Throws `CLIENT_ID_IN_USE`, unless `takeOver`. */
  connect(options: ConnectionOptions): Connection;
  readonly admin: BrokerAdmin;
  readonly configuration: BrokerConfiguration;
  /**
   * Calls `apply` now and after each edit. If it fails on an edit, the edit is refused and the old configuration
   * applied again.
   */
  watchConfiguration(apply: (configuration: BrokerConfiguration) => unknown): Promise<() => void>;
  /**
   * Tells of those that exist, synchronously, and then of each one made or removed. Returns a function that ends it.
   */
  watchTemporaries(listener: (destination: Destination, exists: boolean) => void): () => void;
  /**
   * A protocol's own durable state. It shares the messages' log, so a write is atomic with the acks and admitted sends
   * beside it.
   */
  state<T>(name: string): DurableMap<T>;
  /** Calls back once every earlier ack, subscription change, declaration and `state` write is on disk. */
  flush(done: Confirm): void;
  /**
   * Lets a protocol route dead letters itself. A router returns nothing for a queue that is not its concern, and [] to
   * discard.
   */
  routeDeadLetters(router: DeadLetterRouter): () => void;
  /** Lets a protocol name queues that get a copy of a topic's message, in the same write. */
  bindTopics(binder: TopicBinder): () => void;
  /** Tells of each message that was given up after failing. The listener must not throw. */
  onDeadLetter(listener: DeadLetterListener): () => void;
}

export const Broker: ServiceKey<Broker> = {
  ...serviceKey<Broker>("serai.Broker"),
  insteadInWorkers: "the service serai.JmsClient, or routes",
};

/** `Broker.flush` as a promise. */
export function flushed(broker: Broker): Promise<void> {
  return new Promise((resolve, reject) => broker.flush((error) => (error ? reject(error) : resolve())));
}

export type TopicBinder = (message: Message) => readonly Destination[];
export type DeadLetterReason = "rejected" | "redeliveries" | "expired" | "overflow";
export type DeadLetterListener = (
  letter: Readonly<Record<"source" | "fate" | "cause", string>>,
  message: Message,
) => void;
export type DeadLetterRouter = (
  queue: string,
  message: Message,
  reason: DeadLetterReason,
) => readonly Message[] | undefined;

/**
 * `create` is asked for when a send or a consumer would make a queue, and for a temporary destination; `admin` is for
 * removing one.
 */
export type Right = "read" | "write" | "create" | "admin";

/** Each completes "may not …" before a destination. */
export const RIGHT_VERBS: Readonly<Record<Right, string>> = {
  read: "read from",
  write: "write to",
  create: "create",
  admin: "remove",
};

/** `routed` counts the queues and subscriptions that took a sent message. */
export type Confirm = (error?: Problem, routed?: number) => void;

export interface ConnectionOptions {
  /** Such as `stomp`, or `vm` in process. */
  readonly protocol: string;
  readonly clientId?: string;
  /** Closes another connection with this client id, rather than be refused. */
  readonly takeOver?: boolean;
  /** Connections that all say so are one client, such as the container's routes in its several processes. */
  readonly sharesClientId?: boolean;
  /**
   * A send that waits at a limit holds up only later ones to the same destination. For a connection that many senders
   * share.
   */
  readonly independentSends?: boolean;
  readonly user?: string;
  readonly remoteAddress?: string;
  /** Asked for each send and consumer, and for each member of a composite. A refusal is `ACCESS_DENIED`. */
  readonly authorise?: (right: Right, destination: Destination) => boolean;
  /** Asked for each message before it is delivered or browsed. One that it refuses stays for other consumers. */
  readonly mayReceive?: (message: Message) => boolean;
  /** Read from the socket again: `send` had returned false. */
  readonly onWritable?: () => void;
  /** Sends are waiting at a limit, and why; `undefined` when they flow again. */
  readonly onBlocked?: (reason: string | undefined) => void;
  /** The broker closed the connection: `CLIENT_ID_IN_USE` when it was taken over, else `BROKER_CLOSED`. */
  readonly onClosed?: (reason: Problem) => void;
}

export interface Connection {
  readonly id: string;
  readonly clientId: string | undefined;
  readonly closed: boolean;
  /**
   * Never throws. `done` is called once the message is on disk, at once if it need not be, or with the refusal; always
   * in the order of sending. At a limit the send waits, then fails with `BROKER_FULL`. A refusal that waiting cannot
   * mend, such as `MESSAGE_TOO_LARGE` or `ACCESS_DENIED`, is marked as permanent. Without `done` a refusal is logged.
   * False means that much is waiting: stop reading from the socket until `onWritable`. `admitted` is called in the same
   * run as the message is written, so that what it writes to `Broker.state` is atomic with it.
   */
  send(message: Message, done?: Confirm, admitted?: () => void): boolean;
  /**
   * For a sender in another process, which cannot wait for an answer to each send: whether messages like this one, of so
   * many bytes in all, would be taken at once. Never for a queue that refuses messages at a limit of its own.
   */
  hasRoomFor(sample: Message, bytes: number): boolean;
  /** Waits, and calls back, as a commit of these sends and this ack would, but writes nothing. */
  rehearse(messages: readonly Message[], acked: Delivery | undefined, done: Confirm): void;
  /** Takes messages that one of those two has cleared, at once and whatever the limits have become. Throws a refusal. */
  sendCleared(messages: readonly Message[]): void;
  /** `onMessage` is never called from inside a call to the broker. */
  consume(options: ConsumerOptions): Consumer;
  /** The messages of a queue in order, read lazily. It changes nothing. */
  browse(destination: Destination, selector?: string, convertStrings?: boolean): IterableIterator<Message>;
  /**
   * The same without holding up the event loop: a long search for a match yields `undefined`, and calls `goOn` in the
   * next turn.
   */
  browseInTurns(
    destination: Destination,
    selector: string | undefined,
    convertStrings: boolean,
    goOn: () => void,
  ): IterableIterator<Message | undefined>;
  /**
   * With `keepsAcks`, a failed commit leaves the acked messages unsettled with their consumers, as a plain `rollback`
   * does.
   */
  begin(keepsAcks?: boolean): Transaction;
  /** It ends with the connection, and only this connection may consume from it. */
  createTemporary(kind: "temp-queue" | "temp-topic", name?: string): Destination;
  deleteTemporary(destination: Destination): void;
  /**
   * Deletes a durable subscription with its messages. False if there is none; `DESTINATION_IN_USE` while it has a
   * consumer.
   */
  unsubscribe(name: string, shared?: boolean): boolean;
  /**
   * Rolls back, and gives back what its consumers hold. When `lost`, each consumer's oldest message counts a failure.
   */
  close(lost?: boolean): void;
}

/** Sends appear and acks take effect at commit, together. */
export interface Transaction {
  /** Throws a refusal at once. */
  send(message: Message): void;
  /** Calls back like `Connection.send`. If it fails, the transaction is rolled back with `redeliver`. */
  commit(done: Confirm, admitted?: () => void): void;
  /**
   * Its acked messages are unsettled again with their consumers; with `redeliver` they are given back as failed
   * instead.
   */
  rollback(redeliver?: boolean): void;
}

export interface ConsumerOptions extends Omit<Partial<Filter>, "destination"> {
  /**
   * Without one, this is a topic subscription whose filters come from `addFilter`, and a named one keeps those it has.
   * With one, a named subscription whose topic or selector differ is emptied first.
   */
  readonly destination?: Destination;
  readonly subscription?: SubscriptionName;
  /** A named subscription of which only the selector or `noLocal` differs is not emptied. */
  readonly keepsMessages?: boolean;
  /** An open consumer with the same topics and selector, whose subscription this one shares instead of making its own. */
  readonly joins?: Consumer;
  /** The most unsettled messages that it holds; 1000 by default. With 0 it gets messages only by `pull`. */
  readonly prefetch?: number;
  /** Each delivery uses one up; unlimited by default. */
  readonly credit?: number;
  /** Messages are acknowledged as they are delivered. */
  readonly autoAck?: boolean;
  readonly exclusive?: boolean;
  /** Consumers of a lower priority get messages only while those of a higher one are full. */
  readonly priority?: number;
  /** First gets the retained message and what the topic's recovery policy kept. */
  readonly retroactive?: boolean;
  readonly onMessage?: (delivery: Delivery) => void;
  /** Nothing more can be delivered for now, and credit is left. For ending a drain or a pull without waiting. */
  readonly onIdle?: () => void;
  /** The broker closed it, because its queue was deleted. */
  readonly onClosed?: (reason: Problem) => void;
}

export interface Consumer {
  /** Whether its named subscription existed already. */
  readonly resumed: boolean;
  readonly filters: readonly Filter[];
  /**
   * Replaces a filter of the same destination, and returns whether there was one. `retained` queues the matching
   * retained messages.
   */
  addFilter(filter: Filter, retained?: "always" | "if-new" | "never"): boolean;
  removeFilter(destination: Destination): boolean;
  readonly credit: number;
  setCredit(credit: number): void;
  setPrefetch(prefetch: number): void;
  /** Stops deliveries, as while a socket is full or a route drains. */
  pause(): void;
  resume(): void;
  /** Takes the next message now, whatever the prefetch, credit or pause. */
  pull(): Delivery | undefined;
  /** Oldest first, without those acked in an open transaction. */
  unsettled(): Delivery[];
  /** Acks this delivery and every earlier unsettled one. */
  ackThrough(delivery: Delivery, transaction?: Transaction): void;
  /**
   * Gives back what it holds. When `lost`, the oldest counts a failure. What is acked in an open transaction stays with
   * that.
   */
  close(lost?: boolean): void;
}

export interface ReleaseOptions {
  /** The message itself failed: it counts towards the redelivery limit and waits the redelivery delay. */
  readonly failed?: boolean;
  /** The consumer never saw it, so it is not marked as redelivered. */
  readonly unseen?: boolean;
  /** In place of the redelivery delay, in milliseconds. */
  readonly delay?: number;
  readonly cause?: string;
}

/** Settling one twice, or after its consumer has closed, does nothing and returns false. */
export interface Delivery {
  /**
   * On a connection with a `remoteAddress`, take the body before settling: after `onMessage` a large one is left to the
   * journal.
   */
  readonly message: Message;
  /** Unique in the broker. For a stored message it stays the same through redeliveries and restarts. */
  readonly key: number;
  /** 1, plus the failures so far: `JMSXDeliveryCount`. */
  readonly count: number;
  readonly redelivered: boolean;
  /** `JMSXGroupFirstForConsumer`. */
  readonly firstOfGroup: boolean;
  /** It comes from the retained messages, not from a send since subscribing. */
  readonly retained: boolean;
  readonly settled: boolean;
  /** The subscription's filters that match it now. */
  matchingFilters(): Filter[];
  ack(transaction?: Transaction): boolean;
  /** Gives it back to its place in the queue. */
  release(options?: ReleaseOptions): boolean;
  /** Makes it a dead letter at once. */
  reject(cause?: string): boolean;
  /** It stays unsettled, but no longer fills the prefetch. */
  hold(): void;
  /** Counts a failure while the consumer keeps the message, for a client that redelivers by itself. */
  countFailure(): void;
}
