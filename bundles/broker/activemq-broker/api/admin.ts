import type { Destination, Message } from "caravanserai/messages";
import type { Filter } from "./filter.ts";

/** A queue's own settings. They are stored with it and go before the configuration's policy. */
export interface QueueSettings {
  /** With false, neither the queue nor its messages outlive the process. */
  readonly durable?: boolean;
  /** Milliseconds that a message may wait. */
  readonly ttl?: number;
  /** Of waiting messages. */
  readonly maxLength?: number;
  /** Of waiting messages' bodies. */
  readonly maxBytes?: number;
  /** At either limit; `refuse` by default. */
  readonly overflow?: "refuse" | "drop-oldest";
  /** `null` discards dead letters. */
  readonly deadLetter?: Destination | null;
  /** -1 is for ever. */
  readonly maxRedeliveries?: number;
  readonly redeliveryDelay?: number;
  /** Whether later messages wait while a lone consumer's failed one does; true by default. */
  readonly orderedRetry?: boolean;
  readonly prioritized?: boolean;
  /** The declaring protocol's own. */
  readonly attributes?: Readonly<Record<string, unknown>>;
}

export interface DestinationInfo {
  readonly kind: Destination["kind"];
  readonly name: string;
  /** Waiting and in flight. */
  readonly depth: number;
  /** Of the bodies alone. */
  readonly bytes: number;
  readonly inFlight: number;
  readonly scheduled: number;
  readonly consumers: number;
  /** These five count since the broker started. */
  readonly enqueued: number;
  readonly dequeued: number;
  readonly expired: number;
  readonly deadLettered: number;
  readonly discarded: number;
  readonly paused: boolean;
  /** Milliseconds since 1970. Topics are not stored, so for one it is its first use since the broker started. */
  readonly createdAt: number | undefined;
  /** When a message last came, or left a queue; absent if none has since the broker started. */
  readonly updatedAt: number | undefined;
  readonly settings: QueueSettings;
}

export interface SubscriptionInfo {
  readonly clientId: string | undefined;
  readonly name: string | undefined;
  readonly durable: boolean;
  readonly shared: boolean;
  readonly filters: readonly Filter[];
  readonly consumers: number;
  readonly depth: number;
  readonly bytes: number;
  readonly discarded: number;
}

export interface ConnectionInfo {
  readonly id: string;
  readonly protocol: string;
  readonly clientId: string | undefined;
  readonly user: string | undefined;
  readonly remoteAddress: string | undefined;
  readonly consumers: number;
  readonly blocked: string | undefined;
}

export interface ScheduledInfo {
  readonly job: string;
  readonly due: number;
  /** Deliveries after the next one; -1 is for ever. */
  readonly repeats: number;
  readonly cron: string | undefined;
  readonly message: Message;
}

export interface DeadLetter {
  /** The queue that holds it. */
  readonly queue: string;
  /** Tells it from every other message, through restarts too. */
  readonly key: number;
  /** The queue or topic in which it failed; absent if it came from elsewhere. */
  readonly origin: Destination | undefined;
  /** For a topic's named subscription: `CLIENT/NAME`, or the name of a shared one. */
  readonly subscription: string | undefined;
  readonly cause: string;
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly message: Message;
}

export interface BrokerUsage {
  /** Messages that are held only in memory. */
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly diskBytes: number;
  readonly temporaryBytes: number;
}

export type Staying = "held" | "busy" | "refused";

/** Which waiting messages an operation takes; all of them by default. Messages in flight are left alone. */
export interface Choice {
  readonly selector?: string;
  readonly id?: string;
  /** As in `DeadLetter.key`. These are found without reading the others. */
  readonly keys?: readonly number[];
  readonly filter?: (message: Message) => boolean;
  readonly limit?: number;
  /** Whether someone else is working on the dead letter with this key, which then stays. */
  readonly isBusy?: (queue: string, key: number) => boolean;
  /** Told of each chosen message that stays: a consumer holds it, it is busy, or the operation has no place for it. */
  readonly onLeft?: (why: Staying) => void;
}

/**
 * It checks no rights. A missing queue is `DESTINATION_UNKNOWN`. The promises give a count, once the change is on disk.
 */
export interface BrokerAdmin {
  destinations(): DestinationInfo[];
  /** Only queues, temporary ones included. Topics can be far more. */
  queues(): DestinationInfo[];
  destination(destination: Destination): DestinationInfo | undefined;
  /** Whether a send to it would arrive without making a queue. Cheap enough for every message. */
  reaches(destination: Destination): boolean;
  subscriptions(): SubscriptionInfo[];
  connections(): ConnectionInfo[];
  scheduled(): IterableIterator<ScheduledInfo>;
  usage(): BrokerUsage;
  /** Those of every queue, read lazily. A dead letter has the property `DEAD_LETTER_CAUSE`. */
  deadLetters(): IterableIterator<DeadLetter>;
  deadLetter(queue: string, key: number): DeadLetter | undefined;
  /** Makes the queue if it is missing. Settings, if given, replace those it has. */
  declareQueue(name: string, settings?: QueueSettings): DestinationInfo;
  /** With its messages. Its consumers are closed. */
  deleteDestination(destination: Destination): Promise<number>;
  /** False if there is none. Its consumers are closed. */
  deleteSubscription(clientId: string | undefined, name: string): boolean;
  unschedule(job: string): boolean;
  setPaused(queue: string, paused: boolean): void;
  purge(queue: string, choice?: Choice): Promise<number>;
  move(queue: string, to: Destination, choice?: Choice): Promise<number>;
  /** Sends dead letters back to the queue or durable subscription that each came from, changed by `mend`. */
  retry(queue: string, choice?: Choice, mend?: (message: Message) => Message): Promise<number>;
}
