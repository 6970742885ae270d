import { LONGEST_TIMER_MS, messageOf } from "caravanserai/internal";
import type { Connection, Consumer, Delivery, Destination } from "caravanserai/activemq-broker";
import type { Structure } from "caravanserai/openwire";
import { dispatchOf, type Outlet } from "./consumers.ts";
import type { Conversation } from "./conversation.ts";
import type { Transactions } from "./transactions.ts";
import { Unacknowledged } from "./unacknowledged.ts";

/** A consumer of a queue or topic. With no prefetch it has credit only while a pull waits. */
export class Subscriber implements Outlet {
  readonly #conversation: Conversation;
  readonly #info: Structure<"ConsumerInfo">;
  readonly #consumer: Consumer;
  readonly #unacknowledged = new Unacknowledged();
  #pullTimer: NodeJS.Timeout | undefined;

  constructor(
    conversation: Conversation,
    connection: Connection,
    info: Structure<"ConsumerInfo">,
    destination: Destination,
  ) {
    const { prefetchSize = 0, subscriptionName: name, selector, noLocal, exclusive, retroactive, priority } = info;
    this.#conversation = conversation;
    this.#info = info;
    this.#consumer = connection.consume({
      destination,
      noLocal,
      exclusive,
      retroactive,
      priority,
      selector: selector || undefined,
      subscription: name === undefined ? undefined : { name, durable: true },
      prefetch: prefetchSize > 0 ? prefetchSize : Infinity,
      credit: prefetchSize > 0 ? Infinity : 0,
      onMessage: (delivery) => this.#deliver(delivery),
      // A listener would not notice that only its consumer had closed.
      onClosed: (reason) => conversation.wire.close(reason),
    });
  }

  acknowledge(ack: Structure<"MessageAck">, transactions: Transactions): void {
    this.#unacknowledged.acknowledge(ack, transactions);
  }

  pull(timeout: number): void {
    if (this.#consumer.credit === Infinity) return;
    clearTimeout(this.#pullTimer);
    const delivery = this.#consumer.pull();
    this.#consumer.setCredit(delivery || timeout < 0 ? 0 : 1);
    if (delivery) this.#deliver(delivery);
    else if (timeout < 0) this.#conversation.send(dispatchOf(this.#info));
    else if (timeout > 0) this.#pullTimer = setTimeout(() => this.pull(-1), Math.min(timeout, LONGEST_TIMER_MS));
  }

  /** A failover client comes back with no prefetch, and restores it once it has cleared what it held. */
  setPrefetch(prefetch: number): void {
    this.#consumer.setPrefetch(prefetch > 0 ? prefetch : Infinity);
    this.#consumer.setCredit(prefetch > 0 ? Infinity : 0);
  }

  flow(): void {
    this.#consumer.resume();
  }

  close(lastSeen: number | undefined): void {
    clearTimeout(this.#pullTimer);
    this.#consumer.pause();
    this.#unacknowledged.giveBack(lastSeen);
    this.#consumer.close();
  }

  abandon(lost: boolean): void {
    clearTimeout(this.#pullTimer);
    this.#unacknowledged.countOwed(lost);
  }

  #deliver(delivery: Delivery): void {
    const conversation = this.#conversation;
    const id = conversation.server.dispatchId(delivery.message, delivery.key);
    try {
      conversation.send(dispatchOf(this.#info, delivery.message, id, delivery));
    } catch (error) {
      delivery.reject(`It cannot be sent over OpenWire: ${messageOf(error)}`);
      return;
    }
    if (this.#pullTimer) clearTimeout(this.#pullTimer);
    this.#unacknowledged.add(id, delivery);
    if (conversation.wire.full) this.#consumer.pause();
  }
}
