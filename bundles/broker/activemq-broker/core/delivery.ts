import { Problem } from "caravanserai";
import { createMessage, NO_BODY, type Body, type Message } from "caravanserai/messages";
import type { Delivery, Filter, ReleaseOptions, Transaction } from "../api/session.ts";
import type { Context } from "./context.ts";
import { DELIVERED, failuresOf, GONE, MAX_FAILURES, ONE_FAILURE, RETAINED, STARTED, type Entry } from "./entry.ts";
import type { Offer } from "./feed.ts";
import type { Group } from "./groups.ts";
import type { PoisonDetector } from "./poison-detector.ts";
import type { Queue } from "./queue.ts";
import { redeliveryDelay } from "./settings.ts";

/** Up to this size, a whole prefetch of bodies is little memory. */
const KEPT_BODY_BYTES = 16 << 10;

export interface DeliveryNeeds {
  readonly context: Pick<Context, "storage">;
  readonly poisonDetector: PoisonDetector;
}

/** What a delivery needs of its consumer. */
export interface Holder {
  readonly autoAck: boolean;
  /** How many it has been given. */
  delivered: number;
  letGo(delivery: QueueDelivery): void;
  stopCounting(delivery: QueueDelivery): void;
  /** Its ack was rolled back. */
  takeBack(delivery: QueueDelivery): void;
}

/** What a delivery needs of a transaction. */
export interface AckCollector extends Transaction {
  enlist(delivery: QueueDelivery): void;
}

function describeFailures(failures: number, cause: string | undefined): string {
  const failed = `Delivery failed ${failures} ${failures === 1 ? "time" : "times"}`;
  return cause === undefined ? `${failed}.` : `${failed}: ${cause}`;
}

/** One message in one consumer's hands. */
export class QueueDelivery implements Delivery {
  readonly #needs: DeliveryNeeds;
  readonly #group: Group | undefined;
  readonly holder: Holder;
  readonly queue: Queue;
  readonly entry: Entry;
  message: Message;
  readonly key: number;
  readonly order: number;
  readonly redelivered: boolean;
  readonly firstOfGroup: boolean;
  count: number;
  /** Also true while a transaction holds its ack. */
  settled = false;
  /** It fills a place in the prefetch. */
  counted = false;

  constructor(needs: DeliveryNeeds, holder: Holder, { queue, entry, message, group, firstOfGroup }: Offer<Queue>) {
    this.#needs = needs;
    this.#group = group;
    this.holder = holder;
    this.queue = queue;
    this.entry = entry;
    this.message = message;
    this.key = queue.keyOf(entry);
    this.order = ++holder.delivered;
    this.redelivered = (entry.mark & DELIVERED) !== 0;
    this.firstOfGroup = firstOfGroup;
    this.count = failuresOf(entry) + 1;
    if (!holder.autoAck) needs.context.storage.setMark(entry, entry.mark | DELIVERED);
  }

  get retained(): boolean {
    return (this.entry.mark & RETAINED) !== 0;
  }

  matchingFilters(): Filter[] {
    return this.queue.subscription?.matching(this.message) ?? [];
  }

  ack(transaction?: Transaction): boolean {
    if (this.settled) return false;
    (transaction as AckCollector | undefined)?.enlist(this);
    this.holder.letGo(this);
    if (!transaction) this.consume();
    return true;
  }

  release(options: ReleaseOptions = {}): boolean {
    if (this.settled) return false;
    this.holder.letGo(this);
    this.giveBack(options);
    return true;
  }

  reject(cause = "The consumer rejected it."): boolean {
    if (this.settled) return false;
    this.holder.letGo(this);
    if (this.#end() && !this.queue.giveUp(this.entry, this.message, "rejected", cause)) {
      this.queue.feed.putBack(this.entry, this.#group, this.queue.redelivery.delay, false);
    }
    return true;
  }

  hold(): void {
    this.holder.stopCounting(this);
    this.#needs.poisonDetector.held(this);
  }

  countFailure(): void {
    if (!this.settled) this.#countFailure();
  }

  /** Once a client has its own copy, a large stored body is read again only if someone asks for it. */
  leaveBodyOnDisk(): void {
    const { entry } = this;
    if (entry.bodySize <= KEPT_BODY_BYTES || entry.record === 0 || this.settled) return;
    const { storage } = this.#needs.context;
    const { id, destination } = this.message;
    const get = (): Body => {
      const stored = storage.load(entry);
      if (stored) return stored.body;
      throw new Problem("JOURNAL_DAMAGED", { message: `The body of the message ${id} is no longer in the journal.` });
    };
    this.message = Object.defineProperty(createMessage(destination, NO_BODY, this.message), "body", { get });
    storage.trim(entry, false);
  }

  /** Removes the message for good. */
  consume(): void {
    if (!this.#end()) return;
    this.queue.dequeued++;
    this.queue.remove(this.entry);
    if (this.#group) this.queue.feed.forgetIfClosed(this.#group);
  }

  /** After the consumer has let go of it. */
  giveBack({ failed, unseen, delay, cause }: ReleaseOptions): void {
    const { entry, queue } = this;
    if (!this.#end()) return;
    if (failed) {
      this.#countFailure();
      const { limit } = queue.redelivery;
      const failures = failuresOf(entry);
      const usedUp = limit >= 0 && failures > limit;
      if (usedUp && queue.giveUp(entry, this.message, "redeliveries", describeFailures(failures, cause))) return;
    } else if (unseen && !this.redelivered && failuresOf(entry) === 0) {
      this.#needs.context.storage.setMark(entry, entry.mark & ~DELIVERED);
    }
    const wait = delay ?? (failed ? redeliveryDelay(queue.redelivery, failuresOf(entry)) : 0);
    queue.feed.putBack(entry, this.#group, wait, failed === true && queue.settings.orderedRetry !== false);
  }

  #countFailure(): void {
    const { entry } = this;
    if (entry.status !== GONE && failuresOf(entry) < MAX_FAILURES)
      this.#needs.context.storage.setMark(entry, entry.mark + ONE_FAILURE);
    this.count = failuresOf(entry) + 1;
  }

  /** False if its queue was deleted or emptied meanwhile. */
  #end(): boolean {
    if (this.#group) this.#group.inFlight--;
    if (this.entry.mark & STARTED) this.#needs.poisonDetector.ended(this);
    return this.entry.status !== GONE;
  }
}
