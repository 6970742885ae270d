import { clock } from "caravanserai/internal";
import type { Delivery } from "caravanserai/activemq-broker";
import { ACK, formatMessageId, type Structure } from "caravanserai/openwire";
import { rolledBack, type Open, type Transactions } from "./transactions.ts";

type Ack = Structure<"MessageAck">;
type MessageId = Structure<"MessageId">;

/** In place of the last message seen, from a client that does not know. */
const UNKNOWN = -2;

interface Entry {
  readonly sequence: number;
  readonly id: MessageId;
  readonly delivery: Delivery;
  /** The application is known to have had it. */
  seen: boolean;
  /**
   * Its latest failure is not yet counted: that waits for the next, or for its return, when the broker's own limit
   * applies.
   */
  owed: boolean;
  /** The client reports a rolled-back message a second time, as redelivered. */
  rolledBack: boolean;
}

function noteFailure(entry: Entry): void {
  if (entry.owed) entry.delivery.countFailure();
  entry.owed = true;
}

function expire({ delivery }: Entry): void {
  // The broker's own rules apply, unless only the client's clock says that it is time.
  if (delivery.message.expiration <= clock.now()) delivery.release({ unseen: true });
  else if (delivery.message.persistent) delivery.reject("It expired.");
  else delivery.ack();
}

/** What one Java consumer holds. It acknowledges by ranges, and redelivers by itself while the broker keeps count. */
export class Unacknowledged {
  /** In the order of dispatch. */
  #entries = new Map<number, Entry>();

  add(id: MessageId, delivery: Delivery): void {
    const sequence = id.brokerSequenceId!;
    this.#entries.set(sequence, { sequence, id, delivery, seen: false, owed: false, rolledBack: false });
  }

  acknowledge(ack: Ack, transactions: Transactions): void {
    const range = this.#range(ack);
    if (ack.ackType === ACK.delivered) return range.forEach((entry) => this.#hold(entry));
    if (ack.ackType === ACK.redelivered) {
      for (const entry of range) {
        if (!entry.rolledBack) noteFailure(entry);
        entry.rolledBack = false;
      }
      return;
    }
    const count = ack.ackType === ACK.individual ? 1 : ack.messageCount!;
    if (ack.transactionId && ack.ackType !== ACK.poison && ack.ackType !== ACK.expired) {
      return transactions.within(ack.transactionId, (open) => this.#consumeWithin(open, range, count));
    }
    // A client that reorders what it holds has not seen all that lies between. Those stay, and come again later.
    for (const entry of range.length > Math.max(count, 1) ? [range[0]!, range.at(-1)!] : range) {
      this.#entries.delete(entry.sequence);
      if (ack.ackType === ACK.expired) expire(entry);
      else if (ack.ackType === ACK.poison)
        entry.delivery.reject(ack.poisonCause?.message ?? "The client gave up on it.");
      else entry.delivery.ack();
    }
  }

  /** What the application had counts a failure. What it only prefetched goes back untouched. */
  giveBack(lastSeen = UNKNOWN): void {
    // A session or connection names the last message of any of its consumers, which says less about the others.
    const own = this.#entries.has(lastSeen);
    for (const { sequence, delivery, seen, owed } of this.#entries.values()) {
      const failed = seen || owed || (own && sequence <= lastSeen);
      delivery.release(failed ? { failed, delay: 0 } : { unseen: lastSeen !== UNKNOWN && sequence > lastSeen });
    }
    this.#entries.clear();
  }

  /** The broker itself counts a lost connection against the oldest. */
  countOwed(lost: boolean): void {
    for (const { delivery, owed } of [...this.#entries.values()].slice(lost ? 1 : 0)) if (owed) delivery.countFailure();
  }

  #hold(entry: Entry): void {
    if (!entry.seen) entry.delivery.hold();
    entry.seen = true;
  }

  #consumeWithin(open: Open, range: readonly Entry[], count: number): void {
    if (range.length !== count) {
      open.failure ??= rolledBack(`it acknowledges ${count} messages where this consumer holds ${range.length}.`);
      return;
    }
    for (const entry of range) {
      this.#entries.delete(entry.sequence);
      entry.delivery.ack(open.transaction);
    }
    open.onRollback.push(() => this.#restore(range));
  }

  #restore(range: readonly Entry[]): void {
    for (const entry of range) {
      noteFailure(entry);
      entry.rolledBack = true;
    }
    const all = [...range, ...this.#entries.values()].sort((a, b) => a.sequence - b.sequence);
    this.#entries = new Map(all.map((entry) => [entry.sequence, entry]));
  }

  /** After a failover the client names a message by an earlier dispatch of it. */
  #find(id: MessageId | undefined): Entry | undefined {
    const entry = id && this.#entries.get(id.brokerSequenceId!);
    if (entry || !id) return entry;
    const text = formatMessageId(id);
    for (const other of this.#entries.values()) {
      if (other.id.producerSequenceId === id.producerSequenceId && formatMessageId(other.id) === text) return other;
    }
    return undefined;
  }

  #range({ ackType, firstMessageId, lastMessageId }: Ack): Entry[] {
    const last = this.#find(lastMessageId);
    if (!last) return [];
    const first = ackType === ACK.individual ? last : this.#find(firstMessageId);
    if (first === last) return [last];
    const [from, to] = [first?.sequence ?? 0, last.sequence].sort((a, b) => a - b) as [number, number];
    const range: Entry[] = [];
    for (const entry of this.#entries.values()) {
      if (entry.sequence > to) break;
      if (entry.sequence >= from) range.push(entry);
    }
    return range;
  }
}
