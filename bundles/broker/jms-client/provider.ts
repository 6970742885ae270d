// What each kind of broker supplies. Reconnecting, sharing and request-reply are written once, on top of it.
import type { Pace, Prefetched, PrefetchWindow } from "caravanserai/delivery";
import { clock, finishesWithin } from "caravanserai/internal";
import type { Destination, Message } from "caravanserai/messages";
import type { JournalWrites, Outgoing, Received, ReceiveOptions } from "./api.ts";

/** Starts paused. */
export interface Receiver {
  /** Every message that it handed out is settled. */
  readonly idle: boolean;
  pause(): void;
  resume(): void;
  /** While paused, for a topic: changes its concurrency and its policy, and keeps the subscription. */
  retune(options: Pace): void;
  /** Gives back what is unsettled. */
  close(): Promise<void> | void;
}

/** One live connection. What the broker refuses is a `Problem`; any other error means that the connection failed. */
export interface Session {
  readonly journal?: JournalWrites;
  send(outgoing: Outgoing): Promise<void>;
  commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void>;
  /** `ended` tells that the broker closed this receiver, as when its queue is deleted. */
  receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver>;
  createTemporaryQueue(): Promise<Destination>;
  close(): Promise<void>;
}

export interface SessionEvents {
  /** May be called more than once. */
  lost(cause: unknown): void;
  /** The broker holds back sends, and why; `undefined` when they flow again. */
  blocked(reason: string | undefined): void;
}

export const CONNECT_TIMEOUT_MS = 10_000;
export const DEAD_LETTERS = "ActiveMQ.DLQ";
export const LONGEST_CAUSE = 10_000;
const GOODBYE_MS = 2000;

/** For closing: a broker that is short of memory or disk may not answer for as long as that lasts. */
export async function waitBriefly(work: Iterable<Promise<unknown>>): Promise<void> {
  await finishesWithin(GOODBYE_MS, Promise.allSettled(work));
}

/** A message that an outside broker has sent ahead. */
export abstract class BrokerMessage implements Prefetched<Message> {
  abstract readonly count: number;
  abstract readonly redelivered: boolean;
  readonly message: Message;
  readonly #window: PrefetchWindow | undefined;
  #held = false;

  constructor(message: Message, window: PrefetchWindow | undefined) {
    this.message = message;
    this.#window = window;
  }

  get key(): string {
    return this.message.id;
  }

  get group(): string | undefined {
    return this.message.groupId;
  }

  abstract ack(): void;
  abstract park(cause: string): void;

  hold(): void {
    this.passedOver();
  }

  passedOver(): void {
    if (!this.#held) this.#window?.held();
    this.#held = true;
  }

  dismiss(): boolean {
    const { expiration, persistent } = this.message;
    if (expiration <= 0 || expiration > clock.now()) return false;
    if (persistent) this.park("It expired.");
    else this.ack();
    return true;
  }

  protected release(): void {
    if (this.#held) this.#window?.released();
    this.#held = false;
  }
}
