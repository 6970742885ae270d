import { Problem } from "caravanserai";
import { createMessage, NO_BODY, type Body, type Message } from "caravanserai/messages";
import type { Delivery, Filter, ReleaseOptions, Transaction } from "../api/session.ts";
import {
  DELIVERED,
  failuresOf,
  GONE,
  IN_FLIGHT,
  MAX_FAILURES,
  ONE_FAILURE,
  RETAINED,
  STARTED,
  type Entry,
} from "./entry.ts";
import type { QueueConsumer } from "./consumer.ts";
import type { Core } from "./core.ts";
import type { Attachment, Group } from "./feed.ts";
import type { Queue } from "./queue.ts";
import { redeliveryDelay } from "./settings.ts";
import type { BrokerTransaction } from "./transaction.ts";

/** Up to this size, a whole prefetch of bodies is little memory. */
const KEPT_BODY_BYTES = 16 << 10;

/** One message in one consumer's hands. */
export class QueueDelivery implements Delivery {
  readonly #core: Core;
  readonly #group: Group | undefined;
  readonly consumer: QueueConsumer;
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

  constructor(
    core: Core,
    { consumer, queue }: Attachment,
    entry: Entry,
    message: Message,
    group: Group | undefined,
    firstOfGroup: boolean,
  ) {
    this.#core = core;
    this.#group = group;
    this.consumer = consumer;
    this.queue = queue;
    this.entry = entry;
    this.message = message;
    this.key = queue.keyOf(entry);
    this.order = ++consumer.delivered;
    this.redelivered = (entry.mark & DELIVERED) !== 0;
    this.firstOfGroup = firstOfGroup;
    this.count = failuresOf(entry) + 1;
    queue.setStatus(entry, IN_FLIGHT);
    if (group) group.inFlight++;
    if (!consumer.autoAck) core.storage.setMark(entry, entry.mark | DELIVERED);
  }

  get retained(): boolean {
    return (this.entry.mark & RETAINED) !== 0;
  }

  matchingFilters(): Filter[] {
    return this.queue.subscription?.matching(this.message) ?? [];
  }

  ack(transaction?: Transaction): boolean {
    if (this.settled) return false;
    (transaction as BrokerTransaction | undefined)?.enlist(this);
    this.consumer.letGo(this);
    if (!transaction) this.consume();
    return true;
  }

  release(options: ReleaseOptions = {}): boolean {
    if (this.settled) return false;
    this.consumer.letGo(this);
    this.giveBack(options);
    return true;
  }

  reject(cause = "The consumer rejected it."): boolean {
    if (this.settled) return false;
    this.consumer.letGo(this);
    if (this.#end() && !this.#core.deadLetters.bury(this.queue, this.entry, this.message, "rejected", cause)) {
      this.queue.feed.putBack(this.entry, this.#group, this.queue.redelivery.delay, false);
    }
    return true;
  }

  hold(): void {
    this.consumer.stopCounting(this);
    this.#core.inquest.held(this);
  }

  countFailure(): void {
    if (!this.settled) this.#countFailure();
  }

  /** Once a client has its own copy, a large stored body is read again only if someone asks for it. */
  leaveBodyOnDisk(): void {
    const { entry } = this;
    if (entry.bodySize <= KEPT_BODY_BYTES || entry.record === 0 || this.settled) return;
    const { storage } = this.#core;
    const { id, destination } = this.message;
    const get = (): Body => {
      const stored = storage.load(entry);
      if (stored) return stored.body;
      throw new Problem("JOURNAL_DAMAGED", { message: `The body of the message ${id} is no longer in the journal.` });
    };
    this.message = Object.defineProperty(createMessage(destination, NO_BODY, this.message), "body", { get });
  }

  /** Removes the message for good. */
  consume(): void {
    if (!this.#end()) return;
    this.queue.dequeued++;
    this.queue.remove(this.entry);
  }

  /** After the consumer has let go of it. */
  giveBack({ failed, unseen, delay, cause }: ReleaseOptions): void {
    const { entry, queue } = this;
    if (!this.#end()) return;
    if (failed) {
      this.#countFailure();
      const { limit } = queue.redelivery;
      const why = `Delivery failed ${failuresOf(entry)} ${failuresOf(entry) === 1 ? "time" : "times"}${cause === undefined ? "." : `: ${cause}`}`;
      if (
        limit >= 0 &&
        failuresOf(entry) > limit &&
        this.#core.deadLetters.bury(queue, entry, this.message, "redeliveries", why)
      )
        return;
    } else if (unseen && !this.redelivered && failuresOf(entry) === 0)
      this.#core.storage.setMark(entry, entry.mark & ~DELIVERED);
    const wait = delay ?? (failed ? redeliveryDelay(queue.redelivery, failuresOf(entry)) : 0);
    queue.feed.putBack(entry, this.#group, wait, failed === true && queue.settings.orderedRetry !== false);
  }

  #countFailure(): void {
    const { entry } = this;
    if (entry.status !== GONE && failuresOf(entry) < MAX_FAILURES)
      this.#core.storage.setMark(entry, entry.mark + ONE_FAILURE);
    this.count = failuresOf(entry) + 1;
  }

  /** False if its queue was deleted or emptied meanwhile. */
  #end(): boolean {
    if (this.#group) this.#group.inFlight--;
    if (this.entry.mark & STARTED) this.#core.inquest.acquit(this);
    return this.entry.status !== GONE;
  }
}
