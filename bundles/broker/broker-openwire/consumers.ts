import { Problem } from "caravanserai";
import type { Connection, Message } from "caravanserai/activemq-broker";
import { formatProducerId, readDestination, writeMessage, type Structure } from "caravanserai/openwire";
import { isTemporaryAdvisory, watchTemporaries } from "./advisory.ts";
import { Browser } from "./browser.ts";
import type { Conversation } from "./conversation.ts";
import { outOfTurn } from "./exceptions.ts";
import { Subscriber } from "./subscriber.ts";
import { rolledBack, type Transactions } from "./transactions.ts";

const MOST_CONSUMERS = 100_000;

type ConsumerId = Structure<"ConsumerId">;

/** The broker's end of one of the client's consumers. */
export interface Outlet {
  acknowledge?(ack: Structure<"MessageAck">, transactions: Transactions): void;
  /** -1 asks for no wait, 0 for any. */
  pull?(timeout: number): void;
  setPrefetch?(prefetch: number): void;
  /** The socket has room again. */
  flow?(): void;
  /** `lastSeen` is the broker sequence number of the last message that the application was given. */
  close(lastSeen: number | undefined): void;
  /** The connection is ending without having closed it. */
  abandon?(lost: boolean): void;
}

export interface Marks {
  readonly count: number;
  readonly redelivered: boolean;
  readonly firstOfGroup: boolean;
}

/** Without a message, it ends a browse or a pull. */
export function dispatchOf(
  { consumerId, destination }: Structure<"ConsumerInfo">,
  message?: Message,
  id?: Structure<"MessageId">,
  marks?: Marks,
): Structure<"MessageDispatch"> {
  const wire = message && writeMessage(message, id!);
  // Java has no flag for a redelivery, only this counter.
  const redeliveryCounter = marks?.redelivered ? Math.max(1, marks.count - 1) : 0;
  if (wire && marks) {
    wire.redeliveryCounter = redeliveryCounter;
    wire.groupFirstForConsumer = marks.firstOfGroup;
  }
  return {
    type: "MessageDispatch",
    consumerId,
    destination: wire?.destination ?? destination,
    message: wire,
    redeliveryCounter,
  };
}

export class Consumers {
  readonly #conversation: Conversation;
  readonly #connection: Connection;
  readonly #transactions: Transactions;
  readonly #all = new Map<string, { readonly id: ConsumerId; readonly outlet: Outlet }>();

  constructor(conversation: Conversation, connection: Connection, transactions: Transactions) {
    this.#conversation = conversation;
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
      ? watchTemporaries(this.#conversation, info, destination)
      : new (info.browser ? Browser : Subscriber)(this.#conversation, this.#connection, info, destination);
    this.#all.set(formatProducerId(id), { id, outlet });
  }

  acknowledge(ack: Structure<"MessageAck">): void {
    const outlet = this.find(ack.consumerId);
    if (outlet) return outlet.acknowledge?.(ack, this.#transactions);
    if (ack.transactionId)
      this.#transactions.within(ack.transactionId, (open) => {
        open.failure ??= rolledBack("its consumer was closed.");
        return open.failure;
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
