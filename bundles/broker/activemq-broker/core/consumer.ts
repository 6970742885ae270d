import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Destination, Selector } from "caravanserai/messages";
import type { Consumer, ConsumerOptions, Delivery, Filter, Transaction } from "../api/session.ts";
import type { BrokerConnection } from "./connection.ts";
import type { Core } from "./core.ts";
import type { QueueDelivery } from "./delivery.ts";
import type { Attachment } from "./feed.ts";
import type { Queue } from "./queue.ts";
import type { Subscription } from "./subscription.ts";

/** Reads from any number of queues, and from one subscription. */
export class QueueConsumer implements Consumer {
  readonly #core: Core;
  readonly #connection: BrokerConnection;
  readonly #options: ConsumerOptions;
  readonly #attachments: Attachment[] = [];
  #unsettled = new Set<QueueDelivery>();
  #disordered = false;
  #filling = 0;
  #prefetch: number;
  #paused = false;
  /** A delivery waits for the inquest, and later ones must not overtake it. */
  #detained = false;
  readonly selector: Selector | undefined;
  readonly priority: number;
  readonly exclusive: boolean;
  readonly autoAck: boolean;
  /** The wildcard names of the queues that it reads. */
  readonly patterns: string[] = [];
  subscription: Subscription | undefined;
  resumed = false;
  credit: number;
  delivered = 0;
  closed = false;

  constructor(
    core: Core,
    connection: BrokerConnection,
    options: ConsumerOptions,
    selector: Selector | undefined,
    prefetch: number,
  ) {
    this.#core = core;
    this.#connection = connection;
    this.#options = options;
    this.#prefetch = options.onMessage ? prefetch : 0;
    this.selector = selector;
    this.priority = options.priority ?? 0;
    this.exclusive = options.exclusive ?? false;
    this.autoAck = options.autoAck ?? false;
    this.credit = options.credit ?? Infinity;
    if (options.onIdle) core.dispatcher.reportIdle(this);
  }

  get hungry(): boolean {
    return this.#filling < this.#prefetch && this.credit > 0 && !this.#paused && !this.#detained;
  }

  get filters(): readonly Filter[] {
    return this.subscription?.filters.map(({ written }) => written) ?? [];
  }

  attach(queue: Queue): void {
    if (this.#attachments.some((attachment) => attachment.queue === queue)) return;
    // A subscription has applied its selectors already.
    this.#attachments.push(queue.feed.attach(this, queue.subscription ? undefined : this.selector));
  }

  /** Its queue is being deleted. A consumer of a pattern goes on with the others. */
  evict(queue: Queue, reason: Problem): void {
    const index = this.#attachments.findIndex((attachment) => attachment.queue === queue);
    queue.feed.detach(this.#attachments.splice(index, 1)[0]!);
    for (const delivery of this.#unsettled) if (delivery.queue === queue) this.letGo(delivery);
    if (this.patterns.length > 0 && !queue.subscription) return;
    this.close();
    this.#core.later(() => this.#options.onClosed?.(reason));
  }

  addFilter(filter: Filter, retained: "always" | "if-new" | "never" = "never"): boolean {
    if (!this.subscription || this.closed)
      throw new Problem("DESTINATION_INVALID", { message: "Only an open topic consumer takes filters." });
    this.#connection.mayRead(filter.destination);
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
      const delivery = attachment.queue.feed.take(attachment, false);
      if (!delivery) continue;
      this.#accept(delivery);
      return delivery;
    }
    return undefined;
  }

  push(delivery: QueueDelivery): void {
    this.#accept(delivery);
    if (this.#connection.options.remoteAddress !== undefined) {
      this.#handOver(delivery);
      return delivery.leaveBodyOnDisk();
    }
    if (this.autoAck || !this.#core.inquest.concerns(delivery)) return this.#handOver(delivery);
    this.#detained = true;
    this.#core.inquest.watch(delivery, () => {
      this.#detained = false;
      if (this.#paused || this.credit <= 0) delivery.release({ unseen: true });
      if (!delivery.settled) this.#handOver(delivery);
      this.#wake();
    });
  }

  #handOver(delivery: QueueDelivery): void {
    this.credit--;
    if (this.#options.onIdle) this.#core.dispatcher.reportIdle(this);
    try {
      this.#options.onMessage!(delivery);
    } catch (error) {
      this.#core.fault(error);
      delivery.release({ failed: true, cause: messageOf(error) });
    }
  }

  idle(): void {
    if (this.hungry && !this.closed) this.#options.onIdle!();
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

  /** Its ack was rolled back. */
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
    this.#core.queues.forgetPatterns(this);
    this.subscription?.leave();
    this.#connection.consumers.delete(this);
  }

  #accept(delivery: QueueDelivery): void {
    if (this.autoAck) {
      delivery.settled = true;
      return delivery.consume();
    }
    delivery.counted = true;
    this.#filling++;
    this.#unsettled.add(delivery);
  }

  #inOrder(): Set<QueueDelivery> {
    if (this.#disordered) this.#unsettled = new Set([...this.#unsettled].sort((a, b) => a.order - b.order));
    this.#disordered = false;
    return this.#unsettled;
  }

  /** Each of several queues comes first in turn. */
  #rotated(): readonly Attachment[] {
    if (this.#attachments.length > 1) this.#attachments.push(this.#attachments.shift()!);
    return this.#attachments;
  }

  #wake(): void {
    if (!this.hungry) return;
    for (const { queue } of this.#rotated()) queue.feed.wake();
    if (this.#options.onIdle) this.#core.dispatcher.reportIdle(this);
  }
}
