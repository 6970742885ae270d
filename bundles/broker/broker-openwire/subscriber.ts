import { clock, messageOf, type Timer } from "caravanserai/internal";
import type { Connection, Consumer, Delivery, Destination } from "caravanserai/activemq-broker";
import type { Structure } from "caravanserai/openwire";
import { dispatchOf, type Outlet } from "./outlet.ts";
import type { Client } from "./client.ts";
import type { Transactions } from "./transactions.ts";
import { Unacknowledged } from "./unacknowledged.ts";

/** A consumer of a queue or topic. With no prefetch it has credit only while a pull waits. */
export class Subscriber implements Outlet {
  readonly #client: Client;
  readonly #info: Structure<"ConsumerInfo">;
  readonly #consumer: Consumer;
  readonly #unacknowledged = new Unacknowledged();
  #pullTimer: Timer | undefined;

  constructor(client: Client, connection: Connection, info: Structure<"ConsumerInfo">, destination: Destination) {
    const { prefetchSize = 0, subscriptionName: name, selector, noLocal, exclusive, retroactive, priority } = info;
    this.#client = client;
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
      onClosed: (reason) => client.wire.close(reason),
    });
  }

  acknowledge(ack: Structure<"MessageAck">, transactions: Transactions): void {
    this.#unacknowledged.acknowledge(ack, transactions);
  }

  pull(timeout: number): void {
    if (this.#consumer.credit === Infinity) return;
    this.#pullTimer?.cancel();
    const delivery = this.#consumer.pull();
    this.#consumer.setCredit(delivery || timeout < 0 ? 0 : 1);
    if (delivery) this.#deliver(delivery);
    else if (timeout < 0) this.#client.send(dispatchOf(this.#info));
    else if (timeout > 0) this.#pullTimer = clock.after(timeout, () => this.pull(-1));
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
    this.#pullTimer?.cancel();
    this.#consumer.pause();
    this.#unacknowledged.giveBack(lastSeen);
    this.#consumer.close();
  }

  abandon(lost: boolean): void {
    this.#pullTimer?.cancel();
    this.#unacknowledged.countOwed(lost);
  }

  #deliver(delivery: Delivery): void {
    const client = this.#client;
    const id = client.server.dispatchId(delivery.message, delivery.key);
    try {
      client.send(dispatchOf(this.#info, delivery.message, id, delivery));
    } catch (error) {
      delivery.reject(`It cannot be sent over OpenWire: ${messageOf(error)}`);
      return;
    }
    this.#pullTimer?.cancel();
    this.#unacknowledged.add(id, delivery);
    if (client.wire.full) this.#consumer.pause();
  }
}
