import type { Problem } from "caravanserai";
import { clock, isOutage } from "caravanserai/internal";
import type { Destination, Message, Selector, SubscriptionName } from "caravanserai/messages";
import type { QueueSettings } from "../api/admin.ts";
import type { DeadLetterReason, Filter } from "../api/session.ts";
import type { Alarm } from "./alarms.ts";
import type { Context } from "./context.ts";
import { EntryList } from "./entry-list.ts";
import {
  DEAD_LETTER,
  DELAYED,
  GONE,
  IN_FLIGHT,
  PRIORITY_BITS,
  READY,
  SET_ASIDE,
  SPILLED,
  type Block,
  type Entry,
} from "./entry.ts";
import { Feed, type FedQueue } from "./feed.ts";
import { bestMatch, DEFAULT_POLICY, DEFAULT_REDELIVERY, type Policy, type Redelivery } from "./settings.ts";

/** Stored messages with no more than this waiting before them stay in memory too, if their queue has consumers. */
const NEAR_FRONT_BYTES = 16 << 20;
const EXPIRIES_PER_SWEEP = 1000;
const LEAST_SWEEP_GAP_MS = 50;

/** What a queue needs of the subscription that it collects for. */
export interface QueueSubscription {
  readonly name: SubscriptionName | undefined;
  readonly key: string | undefined;
  /** The topic whose policy it follows. */
  readonly subject: Destination | undefined;
  matching(message: Message): Filter[];
  /** Before an entry that only memory holds is appended. */
  makeRoom(entry: Entry): void;
}

/** Makes an entry a dead letter, or discards it. False if it must stay. */
export type GiveUp = (queue: Queue, entry: Entry, message: Message, reason: DeadLetterReason, cause: string) => boolean;

/** `tag` is 0 for one that does not outlive the process. */
export type NewQueue = (destination: Destination, tag: number) => Queue;

type Needs = Omit<Context, "waitingSends" | "newId">;

/** The messages of a queue, or of one subscription to topics. */
export class Queue implements FedQueue {
  readonly #context: Needs;
  readonly #giveUp: GiveUp;
  readonly destination: Destination;
  /** Its tag in the journal, or 0 if it does not outlive the process. */
  readonly tag: number;
  readonly feed: Feed<Queue>;
  subscription: QueueSubscription | undefined;
  settings: QueueSettings = {};
  policy: Policy = DEFAULT_POLICY;
  redelivery: Redelivery = DEFAULT_REDELIVERY;
  /**
   * Of its consumers, present or away, for a selector-aware virtual topic. `undefined` stands for a consumer that takes
   * all.
   */
  selectors: (Selector | undefined)[] = [];
  /** The highest priority first. */
  lists = [new EntryList()];
  paused = false;
  deleted = false;
  createdAt = clock.now();
  /** When a message last came or went, since the broker started. */
  updatedAt = 0;
  depth = 0;
  bytes = 0;
  bodyBytes = 0;
  /** Of entries that only memory holds. */
  memoryBytes = 0;
  inFlight = 0;
  #inFlightBodyBytes = 0;
  delayed = 0;
  setAside = 0;
  newestSequence = 0;
  /** It has had one since it was last empty. */
  holdsDeadLetters = false;
  /** Written, and waiting for the flush. */
  arriving = 0;
  enqueued = 0;
  dequeued = 0;
  expired = 0;
  deadLettered = 0;
  discarded = 0;
  #sweep: Alarm | undefined;
  #sweptAt = 0;

  constructor(context: Needs, giveUp: GiveUp, destination: Destination, tag: number) {
    this.#context = context;
    this.#giveUp = giveUp;
    this.destination = destination;
    this.tag = tag;
    this.feed = new Feed<Queue>(context, this);
    this.configure();
  }

  /** Looks its policy up again. */
  configure(): void {
    const { policies, redeliveries } = this.#context.settings;
    const subject = this.subscription?.subject ?? this.destination;
    const { maxRedeliveries, redeliveryDelay: delay } = this.settings;
    this.policy = bestMatch(policies, subject) ?? DEFAULT_POLICY;
    this.redelivery = bestMatch(redeliveries, subject) ?? DEFAULT_REDELIVERY;
    if (maxRedeliveries !== undefined) this.redelivery = { ...this.redelivery, limit: maxRedeliveries };
    if (delay !== undefined)
      this.redelivery = { ...DEFAULT_REDELIVERY, limit: this.redelivery.limit, firstDelay: delay, delay };
    const listCount = (this.settings.prioritized ?? this.policy.prioritized) ? 10 : 1;
    if (listCount !== this.lists.length) this.reorder((entry) => entry.sequence, listCount);
  }

  reorder(rank: (entry: Entry) => number, listCount = this.lists.length): void {
    const entries = this.lists.flatMap((list) => list.toArray()).sort((a, b) => rank(a) - rank(b));
    const sequences = entries.map(({ sequence }) => sequence).sort((a, b) => a - b);
    this.lists = Array.from({ length: listCount }, () => new EntryList());
    for (const [index, entry] of entries.entries()) {
      entry.sequence = sequences[index]!;
      this.lists[this.listIndexOf(entry)]!.append(entry);
    }
    this.feed.restart();
  }

  listIndexOf(entry: Entry): number {
    return this.lists.length === 1 ? 0 : 9 - (entry.mark & PRIORITY_BITS);
  }

  /** In delivery order, without packed ones that are not `wanted`. The queue may change while this is read. */
  *entries(wanted?: (block: Block) => boolean): Generator<Entry, void> {
    const { lists } = this;
    for (const list of lists) {
      for (let entry = list.after(list.head, wanted); entry; entry = list.after(entry, wanted)) {
        yield entry;
        // Its entries are in other lists now, and a reader of these would get stale copies.
        if (this.lists !== lists) return;
      }
    }
  }

  append(entry: Entry): void {
    const { storage } = this.#context;
    if (this.deleted) return storage.drop(entry);
    const isNearFront = this.bytes - this.#inFlightBodyBytes < NEAR_FRONT_BYTES;
    if (entry.record !== 0) storage.trim(entry, isNearFront && this.feed.attachments.length > 0);
    else if (this.subscription) this.subscription.makeRoom(entry);
    this.enqueued++;
    this.updatedAt = clock.now();
    this.restore(entry);
    // What a consumer is ready for is no overflow. The feed drops the rest once it has delivered.
    if (this.settings.overflow === "drop-oldest" && !this.feed.attachments.some(({ consumer }) => consumer.ready))
      this.dropOverflow();
    this.feed.wake();
  }

  /** Puts an entry at the end, with none of what a new message sets off. */
  restore(entry: Entry): void {
    entry.sequence = ++this.#context.storage.sequence;
    this.newestSequence = entry.sequence;
    if (entry.mark & DEAD_LETTER) this.holdsDeadLetters = true;
    this.lists[this.listIndexOf(entry)]!.append(entry);
    this.depth++;
    this.bytes += entry.size;
    this.bodyBytes += entry.bodySize;
    if (entry.record === 0) this.#countMemory(entry.size);
    if (entry.expiration !== undefined) this.watchExpiry(entry.expiration);
  }

  setStatus(entry: Entry, status: number): void {
    this.#countStatus(entry, -1);
    entry.status = status;
    this.#countStatus(entry, 1);
  }

  remove(entry: Entry): void {
    if (entry.status === GONE) return;
    const { status } = entry;
    this.setStatus(entry, READY);
    this.lists[this.listIndexOf(entry)]!.unlink(entry);
    this.depth--;
    this.updatedAt = clock.now();
    this.bytes -= entry.size;
    this.bodyBytes -= entry.bodySize;
    if (entry.record === 0) this.#countMemory(-entry.size);
    this.#context.storage.drop(entry);
    if (this.depth === 0) this.holdsDeadLetters = false;
    if (status === DELAYED) this.feed.endDelay(entry);
    else if (status === SET_ASIDE) this.feed.wake();
  }

  discard(entry: Entry): void {
    this.discarded++;
    this.remove(entry);
  }

  withhold(entry: Entry): boolean {
    // Nobody else can take it from one subscriber's own queue.
    const stays = !this.subscription || this.subscription.name?.shared === true;
    if (!stays) this.discard(entry);
    return stays;
  }

  giveUp(entry: Entry, message: Message, reason: DeadLetterReason, cause: string): boolean {
    return this.#giveUp(this, entry, message, reason, cause);
  }

  /** An entry whose record is damaged is removed. */
  load(entry: Entry): Message | undefined {
    const message = this.#context.storage.load(entry);
    if (!message) this.discard(entry);
    return message;
  }

  /** What a consumer sees as this entry's identity. */
  keyOf(entry: Entry): number {
    return entry.record === 0 || entry.mark & SPILLED ? -entry.sequence : entry.record;
  }

  /** The first that no consumer holds. */
  oldestWaiting(): Entry | undefined {
    for (const entry of this.entries()) if (entry.status !== IN_FLIGHT) return entry;
    return undefined;
  }

  isOverfull(moreMessages: number, moreBytes: number): boolean {
    const { maxLength = Infinity, maxBytes = Infinity } = this.settings;
    return (
      this.depth - this.inFlight + moreMessages > maxLength ||
      this.bodyBytes - this.#inFlightBodyBytes + moreBytes > maxBytes
    );
  }

  expire(entry: Entry, message: Message): void {
    this.expired++;
    this.giveUp(entry, message, "expired", "The message expired.");
  }

  watchExpiry(expiration: number): void {
    // A sweep walks the whole queue, so a long queue is swept less often. Dispatch checks each message anyway.
    const due = Math.max(expiration, Math.min(this.#sweptAt, clock.now()) + LEAST_SWEEP_GAP_MS + this.depth / 200);
    if (this.#sweep && this.#sweep.due <= due + LEAST_SWEEP_GAP_MS) return;
    this.#sweep?.cancel();
    this.#sweep = this.#context.deadlines.at(due, () => this.#sweepExpired());
  }

  dropOverflow(): void {
    if (this.settings.overflow !== "drop-oldest") return;
    try {
      while (this.isOverfull(0, 0)) {
        const entry = this.oldestWaiting();
        if (!entry) return;
        const message = this.load(entry);
        if (message) this.giveUp(entry, message, "overflow", "The queue was full.");
      }
    } catch (error) {
      // The next message to come or go tries again.
      if (!isOutage(error)) throw error;
    }
  }

  /** Ends it with its messages, in flight or not, and its consumers. */
  destroy(reason: () => Problem): void {
    this.deleted = true;
    for (const entry of this.entries()) this.remove(entry);
    this.#sweep?.cancel();
    for (const attachment of [...this.feed.attachments]) attachment.consumer.evict(attachment, reason());
  }

  #sweepExpired(): void {
    const now = clock.now();
    let next = Infinity;
    let left = EXPIRIES_PER_SWEEP + this.depth / 500;
    const hasExpired = (expiration: number): boolean => {
      if (expiration > now) next = Math.min(next, expiration);
      return expiration <= now;
    };
    this.#sweptAt = now;
    this.#sweep = undefined;
    for (const entry of this.entries((block) => hasExpired(block.earliestExpiration))) {
      if (entry.expiration === undefined || entry.status === IN_FLIGHT || !hasExpired(entry.expiration)) continue;
      if (left-- <= 0) {
        this.#sweep = this.#context.deadlines.at(now + 1, () => this.#sweepExpired());
        return;
      }
      const message = this.load(entry);
      if (message) this.expire(entry, message);
    }
    if (next < Infinity) this.watchExpiry(next);
  }

  #countStatus({ status, bodySize }: Entry, change: number): void {
    if (status === IN_FLIGHT) {
      this.inFlight += change;
      this.#inFlightBodyBytes += change * bodySize;
    } else if (status === DELAYED) {
      this.delayed += change;
    } else if (status === SET_ASIDE) {
      this.setAside += change;
    }
  }

  #countMemory(bytes: number): void {
    this.memoryBytes += bytes;
    if (this.subscription) this.#context.storage.subscriberBytes += bytes;
    else this.#context.storage.queueBytes += bytes;
  }
}
