import { Problem } from "caravanserai";
import { weigh, type Message } from "caravanserai/messages";
import type { Confirm, Transaction } from "../api/session.ts";
import type { BrokerConnection } from "./connection.ts";
import type { Core } from "./core.ts";
import type { QueueDelivery } from "./delivery.ts";
import { brokerFull } from "./plan.ts";

/** Holds sends and acks in memory. Nothing reaches the journal before the commit, which is one atomic write. */
export class BrokerTransaction implements Transaction {
  readonly #core: Core;
  readonly #connection: BrokerConnection;
  readonly #messages: Message[] = [];
  readonly #acks: QueueDelivery[] = [];
  readonly #keepsAcks: boolean;
  #bytes = 0;
  #ended = false;

  constructor(core: Core, connection: BrokerConnection, keepsAcks: boolean) {
    this.#keepsAcks = keepsAcks;
    this.#core = core;
    this.#connection = connection;
  }

  send(message: Message): void {
    if (this.#ended) throw ended();
    this.#connection.vet(message);
    const size = weigh(message);
    if (this.#core.openTransactionBytes + size > this.#core.settings.limits.memory)
      throw brokerFull("open transactions fill the memory limit (memoryUsage)");
    this.#bytes += size;
    this.#core.openTransactionBytes += size;
    this.#messages.push(message);
  }

  enlist(delivery: QueueDelivery): void {
    if (this.#ended) throw ended();
    this.#acks.push(delivery);
  }

  commit(done: Confirm, admitted?: () => void): void {
    const work = this.#end()
      ? { messages: this.#messages, acks: this.#acks, refusal: undefined }
      : { messages: [], acks: undefined, refusal: ended() };
    this.#connection.outbox.submit({
      messages: work.messages,
      acks: work.acks,
      done,
      admitted,
      refusal: work.refusal,
      keepsAcks: this.#keepsAcks,
    });
  }

  rollback(redeliver = false): void {
    if (!this.#end()) return;
    for (const delivery of this.#acks) {
      if (redeliver) delivery.giveBack({ failed: true, cause: "its transaction was rolled back" });
      else delivery.consumer.takeBack(delivery);
    }
  }

  #end(): boolean {
    if (this.#ended) return false;
    this.#ended = true;
    this.#core.openTransactionBytes -= this.#bytes;
    this.#connection.transactions.delete(this);
    return true;
  }
}

function ended(): Problem {
  return new Problem("BROKER_CLOSED", {
    message: "The transaction has ended: it was committed or rolled back, or its connection closed.",
  });
}
