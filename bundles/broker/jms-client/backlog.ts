import type { Message } from "caravanserai/activemq-broker";
import type { Received, RedeliveryPolicy } from "./api.ts";
import type { Pace, Receiver } from "./provider.ts";

const DEFAULT_POLICY: RedeliveryPolicy = { maximum: 6, delay: () => 1000 };

/** A message that a broker has sent ahead. */
export interface Prefetched {
  readonly message: Message;
  /** The broker's count, from 1. */
  readonly count: number;
  readonly redelivered: boolean;
  ack(): void;
  /** These two tell the broker, where it can be told. */
  hold?(): void;
  countFailure?(): void;
  deadLetter(cause: string): void;
  /** The broker is sending it again, so this copy need not be started. */
  superseded?(): boolean;
}

interface Entry {
  readonly prefetched: Prefetched;
  readonly order: number;
  count: number;
  redelivered: boolean;
}

/** One try of a prefetched message. */
export class Attempt implements Received {
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #backlog: Backlog;
  readonly #entry: Entry;
  #settled = false;
  #held = false;

  constructor(backlog: Backlog, entry: Entry) {
    this.#backlog = backlog;
    this.#entry = entry;
    backlog.unsettled++;
    this.message = entry.prefetched.message;
    this.count = entry.count;
    this.redelivered = entry.redelivered;
  }

  /** Nothing once it is settled, or has gone back to the broker. */
  get prefetched(): Prefetched | undefined {
    return this.#settled || this.#backlog.closed ? undefined : this.#entry.prefetched;
  }

  ack(): void {
    this.prefetched?.ack();
    this.finish();
  }

  /** It was settled by other means, such as a transaction. */
  finish(): void {
    if (this.#settle() && !this.#held) this.#backlog.vacate(this.#entry);
  }

  fail(cause: string): void {
    const { maximum } = this.#backlog.policy;
    if (maximum >= 0 && this.count > maximum) {
      this.prefetched?.deadLetter(`It failed ${this.count} times, last with: ${cause}`);
      return this.finish();
    }
    this.prefetched?.countFailure?.();
    this.#again(this.count + 1, this.#backlog.policy.delay(this.count));
  }

  giveBack(): void {
    this.#again(this.count, 0);
  }

  hold(): void {
    if (this.#held || !this.prefetched) return;
    this.#held = true;
    this.prefetched.hold?.();
    this.#backlog.vacate(this.#entry);
  }

  #settle(): boolean {
    if (!this.prefetched) return false;
    this.#backlog.unsettled--;
    this.#settled = true;
    return this.#settled;
  }

  #again(count: number, delay: number): void {
    if (!this.#settle()) return;
    Object.assign(this.#entry, { count, redelivered: true });
    this.#backlog.retry(this.#entry, delay, !this.#held);
  }
}

/** Hands out prefetched messages a few at a time, and retries a failed one in its place, as ActiveMQ's Java client does. */
export class Backlog implements Receiver {
  policy = DEFAULT_POLICY;
  closed = false;
  unsettled = 0;
  readonly #giveBackAll: () => Promise<void> | void;
  readonly #onMessage: (received: Received) => void;
  readonly #waiting: Entry[] = [];
  readonly #busyGroups = new Set<string | undefined>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #concurrency = 0;
  #vacancies = 0;
  #arrived = 0;
  #paused = true;
  #scheduled = false;

  constructor(pace: Pace, onMessage: (received: Received) => void, giveBackAll: () => Promise<void> | void) {
    this.#giveBackAll = giveBackAll;
    this.#onMessage = onMessage;
    this.retune(pace);
  }

  retune({ concurrency, redelivery = DEFAULT_POLICY }: Pace): void {
    this.policy = redelivery;
    this.#vacancies += concurrency - this.#concurrency;
    this.#concurrency = concurrency;
  }

  get idle(): boolean {
    return this.unsettled === 0;
  }

  add(prefetched: Prefetched): void {
    this.#waiting.push({
      prefetched,
      order: this.#arrived++,
      count: prefetched.count,
      redelivered: prefetched.redelivered,
    });
    this.#schedule();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#schedule();
  }

  close(): Promise<void> | void {
    this.closed = true;
    this.#waiting.length = 0;
    for (const timer of this.#timers) clearTimeout(timer);
    return this.#giveBackAll();
  }

  vacate({ prefetched }: Entry): void {
    this.#vacancies++;
    this.#busyGroups.delete(prefetched.message.groupId);
    this.#schedule();
  }

  retry(entry: Entry, delay: number, occupying: boolean): void {
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      this.#waiting.splice(this.#waiting.findLastIndex(({ order }) => order < entry.order) + 1, 0, entry);
      if (occupying) this.vacate(entry);
      else this.#schedule();
    }, delay);
    this.#timers.add(timer);
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(this.#deliver);
  }

  readonly #deliver = (): void => {
    try {
      for (let entry; !this.#paused && !this.closed && this.#vacancies > 0 && (entry = this.#next());)
        this.#start(entry);
    } finally {
      this.#scheduled = false;
    }
  };

  #next(): Entry | undefined {
    if (this.#busyGroups.size === 0) return this.#waiting.shift();
    const index = this.#waiting.findIndex(({ prefetched }) => !this.#busyGroups.has(prefetched.message.groupId));
    return index < 0 ? undefined : this.#waiting.splice(index, 1)[0];
  }

  #start(entry: Entry): void {
    if (entry.prefetched.superseded?.()) return;
    const { expiration, persistent, groupId } = entry.prefetched.message;
    if (expiration > 0 && expiration <= Date.now())
      return persistent ? entry.prefetched.deadLetter("It expired.") : entry.prefetched.ack();
    this.#vacancies--;
    if (groupId !== undefined) this.#busyGroups.add(groupId);
    this.#onMessage(new Attempt(this, entry));
  }
}
