import { Problem } from "caravanserai";
import type { Connection } from "caravanserai/activemq-broker";
import { formatProducerId, readDestination, type Structure } from "caravanserai/openwire";
import { isTemporaryAdvisory, watchTemporaries } from "./advisory.ts";
import { Browser } from "./browser.ts";
import type { Client } from "./client.ts";
import { outOfTurn } from "./exceptions.ts";
import type { Outlet } from "./outlet.ts";
import { Subscriber } from "./subscriber.ts";
import { rolledBack, type Transactions } from "./transactions.ts";

const MOST_CONSUMERS = 100_000;

type ConsumerId = Structure<"ConsumerId">;

export class Consumers {
  readonly #client: Client;
  readonly #connection: Connection;
  readonly #transactions: Transactions;
  readonly #all = new Map<string, { readonly id: ConsumerId; readonly outlet: Outlet }>();

  constructor(client: Client, connection: Connection, transactions: Transactions) {
    this.#client = client;
    this.#connection = connection;
    this.#transactions = transactions;
  }

  find(id: ConsumerId | undefined): Outlet | undefined {
    return this.#all.get(formatProducerId(id))?.outlet;
  }

  add(info: Structure<"ConsumerInfo">): void {
    const id = info.consumerId;
    if (!id) throw outOfTurn("A consumer needs an id.");
    // A failover client repeats what it had no answer for.
    if (this.find(id)) return;
    if (this.#all.size >= MOST_CONSUMERS)
      throw new Problem("LIMIT_EXCEEDED", { message: `A connection may have ${MOST_CONSUMERS} consumers open.` });
    const destination = readDestination(info.destination);
    const outlet = isTemporaryAdvisory(destination)
      ? watchTemporaries(this.#client, info, destination)
      : new (info.browser ? Browser : Subscriber)(this.#client, this.#connection, info, destination);
    this.#all.set(formatProducerId(id), { id, outlet });
  }

  acknowledge(ack: Structure<"MessageAck">): void {
    const outlet = this.find(ack.consumerId);
    if (outlet) return outlet.acknowledge?.(ack, this.#transactions);
    if (ack.transactionId)
      this.#transactions.within(ack.transactionId, (open) => {
        open.failure ??= rolledBack("its consumer was closed.");
      });
  }

  flow(): void {
    for (const { outlet } of this.#all.values()) outlet.flow?.();
  }

  remove(chosen: (id: ConsumerId) => boolean, lastSeen: number | undefined): void {
    for (const [key, { id, outlet }] of this.#all) {
      if (!chosen(id)) continue;
      this.#all.delete(key);
      outlet.close(lastSeen);
    }
  }

  abandon(lost: boolean): void {
    for (const { outlet } of this.#all.values()) {
      if (outlet.abandon) outlet.abandon(lost);
      else outlet.close(undefined);
    }
    this.#all.clear();
  }
}
