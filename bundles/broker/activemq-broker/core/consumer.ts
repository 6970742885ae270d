import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Destination, Message, Selector } from "caravanserai/messages";
import type { Consumer, ConsumerOptions, Delivery, Filter, Transaction } from "../api/session.ts";
import type { Client } from "./client.ts";
import type { Context } from "./context.ts";
import { QueueDelivery, type DeliveryNeeds, type Holder } from "./delivery.ts";
import type { Attachment, Offer } from "./feed.ts";
import type { Queue } from "./queue.ts";
import type { QueueReader, Queues } from "./queues.ts";
import type { Subscription } from "./subscription.ts";

export interface ConsumerNeeds extends DeliveryNeeds {
  readonly context: Pick<Context, "storage" | "dispatcher" | "reporter">;
  readonly queues: Queues;
}

/** Reads from any number of queues, and from one subscription. */
export class QueueConsumer implements Consumer, QueueReader, Holder {
  readonly #needs: ConsumerNeeds;
  readonly #client: Client;
  readonly #options: ConsumerOptions;
  readonly #attachments: Attachment<Queue>[] = [];
  #unsettled = new Set<QueueDelivery>();
  #disordered = false;
  #filling = 0;
  #prefetch: number;
  #paused = false;
  /** A delivery waits for the poison detector, and later ones must not overtake it. */
  #waiting = false;
  readonly selector: Selector | undefined;
  readonly priority: number;
  readonly mayReceive: ((message: Message) => boolean) | undefined;
  readonly autoAck: boolean;
  readonly patterns: string[] = [];
  subscription: Subscription | undefined;
  resumed = false;
  credit: number;
  delivered = 0;
  closed = false;
  onClose: (() => void) | undefined;

  constructor(
    needs: ConsumerNeeds,
    client: Client,
    options: ConsumerOptions,
    selector: Selector | undefined,
    prefetch: number,
  ) {
    this.#needs = needs;
    this.#client = client;
    this.#options = options;
    this.#prefetch = options.onMessage ? prefetch : 0;
    this.selector = selector;
    this.priority = options.priority ?? 0;
    this.mayReceive = client.options.mayReceive;
    this.autoAck = options.autoAck ?? false;
    this.credit = options.credit ?? Infinity;
    if (options.onIdle) needs.context.dispatcher.reportIdle(this);
  }

  get ready(): boolean {
    return this.#filling < this.#prefetch && this.credit > 0 && !this.#paused && !this.#waiting;
  }

  get filters(): readonly Filter[] {
    return this.subscription?.filters.map(({ written }) => written) ?? [];
  }

  attach(queue: Queue): void {
    if (this.#attachments.some((attachment) => attachment.queue === queue)) return;
    // A subscription has applied its selectors already.
    const selector = queue.subscription ? undefined : this.selector;
    const exclusive = this.#options.exclusive === true || queue.policy.exclusive;
    this.#attachments.push(queue.feed.attach(this, selector, exclusive));
  }

  /** Its queue is being deleted. A consumer of a pattern goes on with the others. */
  evict(attachment: Attachment<Queue>, reason: Problem): void {
    const { queue } = attachment;
    this.#attachments.splice(this.#attachments.indexOf(attachment), 1);
    queue.feed.detach(attachment);
    for (const delivery of this.#unsettled) if (delivery.queue === queue) this.letGo(delivery);
    if (this.patterns.length > 0 && !queue.subscription) return;
    this.close();
    this.#needs.context.reporter.later(() => this.#options.onClosed?.(reason));
  }

  addFilter(filter: Filter, retained: "always" | "if-new" | "never" = "never"): boolean {
    if (!this.subscription || this.closed)
      throw new Problem("DESTINATION_INVALID", { message: "Only an open topic consumer takes filters." });
    this.#client.demandRead(filter.destination);
    const replaced = this.subscription.addFilter(filter);
    if (retained === "always" || (retained === "if-new" && !replaced))
      this.subscription.catchUp(filter.destination, false);
    return replaced;
  }

  removeFilter(destination: Destination): boolean {
    return !this.closed && (this.subscription?.removeFilter(destination) ?? false);
  }

  setCredit(credit: number): void {
    this.credit = credit;
    this.#wake();
  }

  setPrefetch(prefetch: number): void {
    this.#prefetch = this.#options.onMessage ? prefetch : 0;
    this.#wake();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#wake();
  }

  pull(): Delivery | undefined {
    for (const attachment of this.#rotated()) {
      const offer = attachment.queue.feed.take(attachment, false);
      if (offer) return this.#accept(offer);
    }
    return undefined;
  }

  push(offer: Offer<Queue>): void {
    const delivery = this.#accept(offer);
    if (this.#client.options.remoteAddress !== undefined) {
      this.#deliver(delivery);
      return delivery.leaveBodyOnDisk();
    }
    if (this.autoAck || !this.#needs.poisonDetector.concerns(delivery)) return this.#deliver(delivery);
    this.#waiting = true;
    this.#needs.poisonDetector.watch(delivery, () => {
      this.#waiting = false;
      if (this.#paused || this.credit <= 0) delivery.release({ unseen: true });
      if (!delivery.settled) this.#deliver(delivery);
      this.#wake();
    });
  }

  #deliver(delivery: QueueDelivery): void {
    this.credit--;
    if (this.#options.onIdle) this.#needs.context.dispatcher.reportIdle(this);
    try {
      this.#options.onMessage!(delivery);
    } catch (error) {
      this.#needs.context.reporter.fault(error);
      delivery.release({ failed: true, cause: messageOf(error) });
    }
  }

  idle(): void {
    if (this.ready && !this.closed) this.#options.onIdle!();
  }

  unsettled(): QueueDelivery[] {
    return [...this.#inOrder()];
  }

  ackThrough(last: Delivery, transaction?: Transaction): void {
    for (const delivery of this.#inOrder()) {
      if (delivery.order > (last as QueueDelivery).order) return;
      delivery.ack(transaction);
    }
  }

  letGo(delivery: QueueDelivery): void {
    delivery.settled = true;
    this.#unsettled.delete(delivery);
    this.stopCounting(delivery);
  }

  stopCounting(delivery: QueueDelivery): void {
    if (!delivery.counted) return;
    delivery.counted = false;
    if (this.#filling-- === this.#prefetch) this.#wake();
  }

  takeBack(delivery: QueueDelivery): void {
    if (this.closed) return delivery.giveBack({});
    delivery.settled = false;
    this.#unsettled.add(delivery);
    this.#disordered = true;
  }

  close(lost = false): void {
    if (this.closed) return;
    this.closed = true;
    this.#prefetch = 0;
    // The next consumer need not wait: reconnecting takes its own time.
    this.unsettled().forEach((delivery, index) =>
      delivery.release(
        lost && index === 0 ? { failed: true, delay: 0, cause: "its consumer's connection was lost" } : {},
      ),
    );
    for (const attachment of this.#attachments.splice(0)) attachment.queue.feed.detach(attachment);
    this.#needs.queues.forgetPatterns(this);
    this.subscription?.leave();
    this.onClose?.();
  }

  #accept(offer: Offer<Queue>): QueueDelivery {
    const delivery = new QueueDelivery(this.#needs, this, offer);
    if (this.autoAck) {
      delivery.settled = true;
      delivery.consume();
    } else {
      delivery.counted = true;
      this.#filling++;
      this.#unsettled.add(delivery);
    }
    return delivery;
  }

  #inOrder(): Set<QueueDelivery> {
    if (this.#disordered) this.#unsettled = new Set([...this.#unsettled].sort((a, b) => a.order - b.order));
    this.#disordered = false;
    return this.#unsettled;
  }

  /** Each of several queues comes first in turn. */
  #rotated(): readonly Attachment<Queue>[] {
    if (this.#attachments.length > 1) this.#attachments.push(this.#attachments.shift()!);
    return this.#attachments;
  }

  #wake(): void {
    if (!this.ready) return;
    for (const { queue } of this.#rotated()) queue.feed.wake();
    if (this.#options.onIdle) this.#needs.context.dispatcher.reportIdle(this);
  }
}
