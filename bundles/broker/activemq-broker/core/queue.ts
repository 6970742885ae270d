import type { Destination, Message, Selector } from "caravanserai/messages";
import type { QueueSettings } from "../api/admin.ts";
import { DELAYED, GONE, IN_FLIGHT, PRIORITY_BITS, READY, SPILLED, type Entry } from "./entry.ts";
import type { Alarm } from "./clock.ts";
import type { Core } from "./core.ts";
import { Feed } from "./feed.ts";
import { Lane } from "./lane.ts";
import { bestMatch, DEFAULT_POLICY, DEFAULT_REDELIVERY, type Policy, type Redelivery } from "./settings.ts";
import type { Subscription } from "./subscription.ts";

/** Stored messages this near the front of a queue that has consumers stay in memory too. */
const NEAR_FRONT_BYTES = 8 << 20;
const EXPIRIES_PER_SWEEP = 1000;
const LEAST_SWEEP_GAP_MS = 50;

/** The messages of a queue, or of one subscription to topics. */
export class Queue {
  readonly #core: Core;
  readonly destination: Destination;
  /** Its tag in the journal, or 0 if it does not outlive the process. */
  tag: number;
  readonly feed: Feed;
  subscription: Subscription | undefined;
  settings: QueueSettings = {};
  policy: Policy = DEFAULT_POLICY;
  redelivery: Redelivery = DEFAULT_REDELIVERY;
  /** Of its consumers, present or away, for a selector-aware virtual topic. `undefined` stands for a consumer that takes all. */
  selectors: (Selector | undefined)[] = [];
  /** The highest priority first. */
  lanes = [new Lane()];
  paused = false;
  deleted = false;
  createdAt = Date.now();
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
  /** Written, and waiting for the flush. */
  arriving = 0;
  enqueued = 0;
  dequeued = 0;
  expired = 0;
  deadLettered = 0;
  discarded = 0;
  #sweep: Alarm | undefined;
  #sweptAt = 0;

  constructor(core: Core, destination: Destination, tag: number) {
    this.#core = core;
    this.destination = destination;
    this.tag = tag;
    this.feed = new Feed(core, this);
    if (tag !== 0) core.inquest.begin();
    this.configure();
  }

  /** Looks its policy up again. */
  configure(): void {
    const { policies, redeliveries } = this.#core.settings;
    const subject = this.subscription?.subject ?? this.destination;
    const { maxRedeliveries, redeliveryDelay: delay } = this.settings;
    this.policy = bestMatch(policies, subject) ?? DEFAULT_POLICY;
    this.redelivery = bestMatch(redeliveries, subject) ?? DEFAULT_REDELIVERY;
    if (maxRedeliveries !== undefined) this.redelivery = { ...this.redelivery, limit: maxRedeliveries };
    if (delay !== undefined)
      this.redelivery = { ...DEFAULT_REDELIVERY, limit: this.redelivery.limit, firstDelay: delay, delay };
    const laneCount = (this.settings.prioritized ?? this.policy.prioritized) ? 10 : 1;
    if (laneCount !== this.lanes.length) this.reorder((entry) => entry.sequence, laneCount);
  }

  reorder(rank: (entry: Entry) => number, laneCount = this.lanes.length): void {
    const entries = [...this.entries()].sort((a, b) => rank(a) - rank(b));
    const sequences = entries.map(({ sequence }) => sequence).sort((a, b) => a - b);
    this.lanes = Array.from({ length: laneCount }, () => new Lane());
    for (const [index, entry] of entries.entries()) {
      entry.sequence = sequences[index]!;
      this.lanes[this.laneOf(entry)]!.link(entry);
    }
    this.feed.restart();
  }

  laneOf(entry: Entry): number {
    return this.lanes.length === 1 ? 0 : 9 - (entry.mark & PRIORITY_BITS);
  }

  /** In delivery order. The queue may change while this is read. */
  *entries(unpack = true): Generator<Entry, void> {
    for (const lane of this.lanes) {
      for (let entry = lane.after(lane.head, unpack); entry; entry = lane.after(entry, unpack)) yield entry;
    }
  }

  append(entry: Entry): void {
    const core = this.#core;
    if (this.deleted) return core.storage.drop(entry);
    if (entry.record !== 0) core.storage.trim(entry, this.bytes < NEAR_FRONT_BYTES && this.feed.attachments.length > 0);
    else if (this.subscription) this.subscription.makeRoom(entry);
    this.enqueued++;
    this.updatedAt = Date.now();
    this.restore(entry);
    // What a consumer is ready for is no overflow. The feed drops the rest once it has delivered.
    if (this.settings.overflow === "drop-oldest" && !this.feed.attachments.some(({ consumer }) => consumer.hungry))
      this.dropOverflow();
    this.feed.wake();
  }

  /** Puts an entry at the end, with none of what a new message sets off. */
  restore(entry: Entry): void {
    entry.sequence = ++this.#core.sequence;
    this.lanes[this.laneOf(entry)]!.append(entry);
    this.depth++;
    this.bytes += entry.size;
    this.bodyBytes += entry.bodySize;
    if (entry.record === 0) this.#countMemory(entry.size);
    if (entry.expiration !== undefined) this.watchExpiry(entry.expiration);
  }

  setStatus(entry: Entry, status: number): void {
    if (entry.status === IN_FLIGHT) this.inFlight--;
    else if (entry.status === DELAYED) this.delayed--;
    this.#inFlightBodyBytes += entry.bodySize * (Number(status === IN_FLIGHT) - Number(entry.status === IN_FLIGHT));
    entry.status = status;
    if (status === IN_FLIGHT) this.inFlight++;
    else if (status === DELAYED) this.delayed++;
  }

  remove(entry: Entry): void {
    if (entry.status === GONE) return;
    const wasDelayed = entry.status === DELAYED;
    this.setStatus(entry, READY);
    this.lanes[this.laneOf(entry)]!.unlink(entry);
    this.depth--;
    this.updatedAt = Date.now();
    this.bytes -= entry.size;
    this.bodyBytes -= entry.bodySize;
    if (entry.record === 0) this.#countMemory(-entry.size);
    this.#core.storage.drop(entry);
    if (wasDelayed) this.feed.endDelay(entry);
  }

  /** An entry whose record is damaged is removed. */
  load(entry: Entry): Message | undefined {
    const message = this.#core.storage.load(entry);
    if (message) return message;
    this.discarded++;
    this.remove(entry);
    return undefined;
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

  expire(entry: Entry): void {
    const message = this.load(entry);
    if (!message) return;
    this.expired++;
    this.#core.deadLetters.bury(this, entry, message, "expired", "The message expired.");
  }

  watchExpiry(expiration: number): void {
    // A sweep walks the whole queue, so a long queue is swept less often. Dispatch checks each message anyway.
    const due = Math.max(expiration, this.#sweptAt + LEAST_SWEEP_GAP_MS + this.depth / 200);
    if (this.#sweep && this.#sweep.due <= due + LEAST_SWEEP_GAP_MS) return;
    if (this.#sweep) this.#sweep.ring = undefined;
    this.#sweep = this.#core.clock.at(due, () => this.#sweepExpired());
  }

  /** Drops every message, in flight or not. */
  clear(): void {
    for (const entry of this.entries()) this.remove(entry);
    if (this.#sweep) this.#sweep.ring = undefined;
    this.#sweep = undefined;
  }

  #sweepExpired(): void {
    const now = (this.#sweptAt = Date.now());
    let next = Math.min(...this.lanes.map((lane) => lane.unpackExpired(now)));
    let count = 0;
    this.#sweep = undefined;
    for (const entry of this.entries(false)) {
      if (entry.expiration === undefined || entry.status === IN_FLIGHT) continue;
      if (entry.expiration > now) next = Math.min(next, entry.expiration);
      else if (count++ < EXPIRIES_PER_SWEEP + this.depth / 500) this.expire(entry);
      else {
        next = now;
        break;
      }
    }
    if (next <= now) this.#sweep = this.#core.clock.at(now + 1, () => this.#sweepExpired());
    else if (next < Infinity) this.watchExpiry(next);
  }

  dropOverflow(): void {
    if (this.settings.overflow !== "drop-oldest") return;
    for (let entry; this.isOverfull(0, 0) && (entry = this.oldestWaiting());) {
      const message = this.load(entry);
      if (message) this.#core.deadLetters.bury(this, entry, message, "overflow", "The queue was full.");
    }
  }

  #countMemory(bytes: number): void {
    this.memoryBytes += bytes;
    if (this.subscription) this.#core.subscriberBytes += bytes;
    else this.#core.memoryBytes += bytes;
  }
}
