import { Problem } from "caravanserai";
import { weighMessage, type Message } from "caravanserai/messages";
import type { Confirm, Transaction } from "../api/session.ts";
import type { Client } from "./client.ts";
import type { Context } from "./context.ts";
import type { AckCollector, QueueDelivery } from "./delivery.ts";
import { asRefusal, megabytes, refusalFor } from "./refusals.ts";
import type { SendQueue } from "./send-queue.ts";

type Needs = Pick<Context, "settings" | "storage">;

function ended(): Problem {
  return new Problem("BROKER_CLOSED", {
    message: "The transaction has ended: it was committed or rolled back, or its connection closed.",
  });
}

/** Holds sends and acks in memory. Nothing reaches the journal before the commit, which is one atomic write. */
export class BrokerTransaction implements Transaction, AckCollector {
  readonly #context: Needs;
  readonly #client: Client;
  readonly #sends: SendQueue;
  /** Its connection's open transactions. It has ended once it is not among them. */
  readonly #open: Set<BrokerTransaction>;
  readonly #messages: Message[] = [];
  readonly #acks: QueueDelivery[] = [];
  readonly #keepsAcks: boolean;
  #bytes = 0;

  constructor(context: Needs, client: Client, sends: SendQueue, open: Set<BrokerTransaction>, keepsAcks: boolean) {
    this.#context = context;
    this.#client = client;
    this.#sends = sends;
    this.#open = open;
    this.#keepsAcks = keepsAcks;
  }

  send(message: Message): void {
    if (!this.#open.has(this)) throw ended();
    try {
      this.#client.prepare(message);
    } catch (error) {
      throw asRefusal(error);
    }
    this.#count(weighMessage(message));
    this.#messages.push(message);
  }

  enlist(delivery: QueueDelivery): void {
    if (!this.#open.has(this)) throw ended();
    this.#acks.push(delivery);
  }

  commit(done: Confirm, admitted?: () => void): void {
    const wasOpen = this.#end();
    this.#sends.submit({
      messages: wasOpen ? this.#messages : [],
      acks: wasOpen ? this.#acks : undefined,
      keepsAcks: this.#keepsAcks,
      done,
      admitted,
      refusal: wasOpen ? undefined : ended(),
    });
  }

  rollback(redeliver = false): void {
    if (!this.#end()) return;
    for (const delivery of this.#acks) {
      if (redeliver) delivery.giveBack({ failed: true, cause: "its transaction was rolled back" });
      else delivery.holder.takeBack(delivery);
    }
  }

  #count(size: number): void {
    const { storage, settings } = this.#context;
    const { memory } = settings.limits;
    if (this.#bytes + size > memory) {
      const reason = `its transaction alone is larger than the ${megabytes(memory)} of memory (memoryUsage)`;
      throw refusalFor({ reason, kind: "too large" });
    }
    if (storage.transactionBytes + size > memory) {
      throw refusalFor({ reason: "open transactions fill the memory limit (memoryUsage)", kind: "full" });
    }
    this.#bytes += size;
    storage.transactionBytes += size;
  }

  #end(): boolean {
    if (!this.#open.delete(this)) return false;
    this.#context.storage.transactionBytes -= this.#bytes;
    return true;
  }
}
