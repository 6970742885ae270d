// For a source that is sent messages ahead of time: paces them, and retries a failed one from the copy that is here.
import { flowClock, Fifo, messageOf, type Timer } from "caravanserai/internal";
import { DEFAULT_RETRY, fateOf, type Outcome, type RetryPolicy } from "./policy.ts";

export interface Pace {
  /** The most messages that are out at once, neither settled nor held. Those of one group never are. */
  readonly concurrency: number;
  readonly redelivery?: RetryPolicy;
}

/** One try of a message. Settle it once. After its connection is lost these do nothing, and the message comes again. */
export interface Received<Message> {
  readonly message: Message;
  /** The same in each try, and after a restart if the source can tell. */
  readonly key: string;
  /** 1, plus the failures so far. */
  readonly count: number;
  readonly redelivered: boolean;
  ack(): void;
  /** Acknowledges it, gives it back, retries it or parks it, as the failure policy says. */
  settle(outcome: Outcome): void;
  /** It comes again, with no try used up. */
  giveBack(): void;
  /** Lets the next message come while this one is unsettled. */
  hold(): void;
}

/** A message that a source has sent ahead. */
export interface Prefetched<Message> {
  readonly message: Message;
  readonly key: string;
  /** Messages of one group are routed one at a time. */
  readonly group?: string | undefined;
  /** The source's count, from 1. */
  readonly count: number;
  readonly redelivered: boolean;
  ack(): void;
  /** These two tell the source, where it can be told. */
  hold?(): void;
  countFailure?(): void;
  /** It waits for its group, while a message of another could start. */
  passedOver?(): void;
  park(cause: string): void;
  /** Asked before each try. True if the message has been dealt with otherwise, as when it has expired. */
  dismiss?(): boolean;
}

interface Entry<Message> {
  readonly prefetched: Prefetched<Message>;
  readonly order: number;
  count: number;
  redelivered: boolean;
}

/** What a try tells its backlog. */
interface Owner<Message> {
  readonly closed: boolean;
  readonly policy: RetryPolicy;
  unsettled: number;
  vacate(entry: Entry<Message>): void;
  retry(entry: Entry<Message>, delay: number, occupying: boolean): void;
}

function causeOfParking(error: unknown, tries: number): string {
  return tries > 1 ? `It failed ${tries} times, last with: ${messageOf(error)}` : messageOf(error);
}

/** One try of a prefetched message. */
export class Attempt<Message> implements Received<Message> {
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #backlog: Owner<Message>;
  readonly #entry: Entry<Message>;
  #settled = false;
  #held = false;

  constructor(backlog: Owner<Message>, entry: Entry<Message>) {
    this.#backlog = backlog;
    this.#entry = entry;
    backlog.unsettled++;
    this.message = entry.prefetched.message;
    this.count = entry.count;
    this.redelivered = entry.redelivered;
  }

  get key(): string {
    return this.#entry.prefetched.key;
  }

  /** Nothing once it is settled, or has gone back to its source. */
  get prefetched(): Prefetched<Message> | undefined {
    return this.#settled || this.#backlog.closed ? undefined : this.#entry.prefetched;
  }

  ack(): void {
    this.prefetched?.ack();
    this.finish();
  }

  /** It was settled by other means, such as a transaction. */
  finish(): void {
    if (this.#end() && !this.#held) this.#backlog.vacate(this.#entry);
  }

  settle(outcome: Outcome): void {
    const { policy } = this.#backlog;
    const failures = this.count + (outcome.uncountedTries ?? 0);
    switch (fateOf(outcome, this.count, policy)) {
      case "acknowledge":
        return this.ack();
      case "giveBack":
        return this.giveBack();
      case "park":
        this.prefetched?.park(causeOfParking(outcome.error, failures));
        return this.finish();
      case "retry":
        for (let count = this.count; count <= failures; count++) this.prefetched?.countFailure?.();
        return this.#again(failures + 1, policy.delay(failures));
    }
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

  /** False if it had ended already. */
  #end(): boolean {
    if (!this.prefetched) return false;
    this.#backlog.unsettled--;
    this.#settled = true;
    return true;
  }

  #again(count: number, delay: number): void {
    if (!this.#end()) return;
    this.#entry.count = count;
    this.#entry.redelivered = true;
    this.#backlog.retry(this.#entry, delay, !this.#held);
  }
}

/** Keeps a list in the order of arrival. Most entries belong at one of its ends. */
function insertInOrder<Message>(list: Fifo<Entry<Message>>, entry: Entry<Message>): void {
  if (list.isEmpty() || list.peekBack()!.order < entry.order) {
    list.push(entry);
    return;
  }
  let index = 0;
  while (list.peekAt(index)!.order < entry.order) index++;
  list.splice(index, 0, entry);
}

/** Hands out messages a few at a time, and retries a failed one in its place, as ActiveMQ's Java client does. It starts paused. */
export class Backlog<Message> {
  policy = DEFAULT_RETRY;
  closed = false;
  unsettled = 0;
  readonly #giveBackAll: () => Promise<void> | void;
  readonly #onMessage: (received: Received<Message>) => void;
  readonly #waiting = new Fifo<Entry<Message>>();
  readonly #busyGroups = new Set<string | undefined>();
  /** By group, those that were passed over. They stand apart so that a long run of one group is looked at only once. */
  readonly #behindGroup = new Map<string | undefined, Fifo<Entry<Message>>>();
  /** Those whose group has become free. They are not sorted back among the others, which would cost a search each. */
  readonly #freed = new Fifo<Entry<Message>>();
  readonly #timers = new Set<Timer>();
  #concurrency = 0;
  #vacancies = 0;
  #arrived = 0;
  #paused = true;
  #scheduled = false;

  constructor(pace: Pace, onMessage: (received: Received<Message>) => void, giveBackAll: () => Promise<void> | void) {
    this.#giveBackAll = giveBackAll;
    this.#onMessage = onMessage;
    this.retune(pace);
  }

  retune({ concurrency, redelivery = DEFAULT_RETRY }: Pace): void {
    this.policy = redelivery;
    this.#vacancies += concurrency - this.#concurrency;
    this.#concurrency = concurrency;
    this.#schedule();
  }

  /** Every message that it handed out is settled. */
  get idle(): boolean {
    return this.unsettled === 0;
  }

  add(prefetched: Prefetched<Message>): void {
    const { count, redelivered } = prefetched;
    this.#waiting.push({ prefetched, order: this.#arrived++, count, redelivered });
    this.#schedule();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#schedule();
  }

  /** Takes out those that wait for their turn, for the caller to give back. */
  takeWaiting(): Prefetched<Message>[] {
    const waiting = [this.#freed, this.#waiting, ...this.#behindGroup.values()].flatMap((list) => list.toArray());
    this.#forgetWaiting();
    return waiting.map(({ prefetched }) => prefetched);
  }

  close(): Promise<void> | void {
    this.closed = true;
    this.#forgetWaiting();
    for (const timer of this.#timers) timer.cancel();
    return this.#giveBackAll();
  }

  vacate({ prefetched }: Entry<Message>): void {
    this.#vacancies++;
    this.#busyGroups.delete(prefetched.group);
    this.#advanceGroup(prefetched.group);
    this.#schedule();
  }

  retry(entry: Entry<Message>, delay: number, occupying: boolean): void {
    // One that was held has no place that would keep later ones behind it.
    if (delay === 0 && !occupying) {
      this.#putBack(entry);
      return this.#schedule();
    }
    const timer = flowClock.after(delay, () => {
      this.#timers.delete(timer);
      this.#putBack(entry);
      if (occupying) this.vacate(entry);
      else this.#schedule();
    });
    this.#timers.add(timer);
  }

  #forgetWaiting(): void {
    this.#waiting.clear();
    this.#behindGroup.clear();
    this.#freed.clear();
  }

  #putBack(entry: Entry<Message>): void {
    insertInOrder(this.#waiting, entry);
  }

  #advanceGroup(group: string | undefined): void {
    const behind = this.#behindGroup.get(group);
    if (!behind) return;
    this.#freed.push(behind.shift()!);
    if (behind.isEmpty()) this.#behindGroup.delete(group);
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(this.#deliver);
  }

  readonly #deliver = (): void => {
    try {
      while (!this.#paused && !this.closed && this.#vacancies > 0) {
        const entry = this.#next();
        if (!entry) break;
        this.#start(entry);
      }
    } finally {
      this.#scheduled = false;
    }
  };

  #next(): Entry<Message> | undefined {
    for (;;) {
      const isFreedOlder =
        (this.#freed.peekFront()?.order ?? Infinity) < (this.#waiting.peekFront()?.order ?? Infinity);
      const entry = (isFreedOlder ? this.#freed : this.#waiting).shift();
      if (!entry || !this.#busyGroups.has(entry.prefetched.group)) return entry;
      const { prefetched } = entry;
      const behind = this.#behindGroup.get(prefetched.group) ?? new Fifo<Entry<Message>>();
      this.#behindGroup.set(prefetched.group, behind);
      insertInOrder(behind, entry);
      prefetched.passedOver?.();
    }
  }

  #start(entry: Entry<Message>): void {
    const { prefetched } = entry;
    if (prefetched.dismiss?.()) return this.#advanceGroup(prefetched.group);
    this.#vacancies--;
    if (prefetched.group !== undefined) this.#busyGroups.add(prefetched.group);
    this.#onMessage(new Attempt(this, entry));
  }
}
