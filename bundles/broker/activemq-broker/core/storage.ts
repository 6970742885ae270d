import { isProblem } from "caravanserai";
import { budget } from "caravanserai/internal";
import type { Store } from "caravanserai/journal";
import { bodySizeOf, decodeMessage, MessageEncoder, storedExpiration, type Message } from "caravanserai/messages";
import { isDeadLetter } from "../api/origins.ts";
import { DEAD_LETTER, EXPIRES, newEntry, REFERENCE, SPILLED, type Entry } from "./entry.ts";

/** The journal's tags. Each durable queue and subscription has one of its own, from `FIRST_QUEUE_TAG`. */
export const SHARED_BODY_TAG = 1;
export const SPILLED_TAG = 2;
export const RETAINED_TAG = 3;
export const SCHEDULED_TAG = 4;
/** An empty record that a clean stop removes. */
export const RUNNING_TAG = 5;
export const FIRST_QUEUE_TAG = 16;

const CACHE_BYTES = 32 << 20;
/** Makes the limit on spilled bytes bound the entries in memory as well. */
const LEAST_SPILLED_BYTES = 1024;

function markOf(message: Message): number {
  return message.priority | (message.expiration > 0 ? EXPIRES : 0) | (isDeadLetter(message) ? DEAD_LETTER : 0);
}

/** Where an entry's message is kept: in memory, in the journal, or both. */
export class Storage {
  readonly store: Store;
  readonly encoder = new MessageEncoder();
  /** By shared body, how many entries refer to it. */
  readonly #references = new Map<number, number>();
  #cachedBytes = 0;
  /** Numbers entries in their order of arrival. */
  sequence = 0;
  nextTag = FIRST_QUEUE_TAG;
  /** Of messages that only memory holds: in queues, in subscriptions and in open transactions. */
  queueBytes = 0;
  subscriberBytes = 0;
  transactionBytes = 0;
  /** Of spilled messages. */
  temporaryBytes = 0;

  constructor(store: Store) {
    this.store = store;
  }

  /** What counts towards `storeUsage`. The maps are mostly the routes'. */
  get storedBytes(): number {
    return Math.max(0, this.store.liveBytes - this.store.mapBytes - this.temporaryBytes);
  }

  inMemory(message: Message, size: number): Entry {
    return this.#entry(0, message, size, markOf(message));
  }

  stored(tag: number, message: Message, bytes: Buffer, flags = 0): Entry {
    const mark = markOf(message) | flags;
    this.#cachedBytes += bytes.length;
    return this.#entry(this.store.add(tag, bytes, mark), message, bytes.length, mark);
  }

  /** An entry for a body that was added under `SHARED_BODY_TAG`. */
  referring(tag: number, message: Message, body: number, size: number): Entry {
    const reference = Buffer.allocUnsafe(19).fill(1, 0, 1);
    reference.writeDoubleLE(message.expiration, 1);
    reference.writeUIntLE(body, 9, 6);
    reference.writeUInt32LE(size, 15);
    const mark = markOf(message) | REFERENCE;
    this.#cachedBytes += size;
    const entry = this.#entry(this.store.add(tag, reference, mark), message, size, mark);
    this.#refer(entry, body);
    return entry;
  }

  recovered(record: number, mark: number, length: number): Entry {
    const entry = newEntry(record, undefined, length, 0, mark);
    const bytes = mark & (EXPIRES | REFERENCE) ? this.#bytes(record) : undefined;
    if (!bytes) return entry;
    if (mark & EXPIRES) entry.expiration = storedExpiration(bytes);
    if (mark & REFERENCE) {
      entry.size = bytes.readUInt32LE(15);
      this.#refer(entry, bytes.readUIntLE(9, 6));
    }
    return entry;
  }

  isReferredTo(body: number): boolean {
    return this.#references.has(body);
  }

  /** Leaves a stored entry's message to the journal, unless it is about to be delivered and the cache has room. */
  trim(entry: Entry, dueSoon: boolean): void {
    if (!entry.message || (dueSoon && this.#cachedBytes <= Math.min(CACHE_BYTES, budget.limit / 4))) return;
    this.#cachedBytes -= entry.size;
    entry.message = undefined;
  }

  /** Moves an entry from memory to the disk, until it is dropped or the process ends. */
  spill(entry: Entry): void {
    entry.record = this.store.add(SPILLED_TAG, this.encoder.encode(entry.message!));
    entry.mark |= SPILLED;
    entry.message = undefined;
    this.temporaryBytes += Math.max(entry.size, LEAST_SPILLED_BYTES);
    this.encoder.reset();
  }

  /** Nothing if its record is damaged, which the journal has reported. */
  load(entry: Entry): Message | undefined {
    return entry.message ?? this.read(entry.mark & REFERENCE ? entry.sharedBody : entry.record);
  }

  read(record: number): Message | undefined {
    const bytes = this.#bytes(record);
    return bytes && decodeMessage(bytes);
  }

  setMark(entry: Entry, mark: number): void {
    if (mark !== entry.mark && entry.record !== 0 && (mark & SPILLED) === 0) this.store.setMark(entry.record, mark);
    entry.mark = mark;
  }

  drop(entry: Entry): void {
    if (entry.record !== 0) {
      this.trim(entry, false);
      this.store.remove(entry.record);
      if (entry.mark & SPILLED) this.temporaryBytes -= Math.max(entry.size, LEAST_SPILLED_BYTES);
      if (entry.sharedBody !== 0) this.#forgetReference(entry.sharedBody);
    }
    entry.message = undefined;
  }

  #bytes(record: number): Buffer | undefined {
    try {
      return this.store.read(record);
    } catch (error) {
      if (isProblem(error) && error.code === "JOURNAL_DAMAGED") return undefined;
      throw error;
    }
  }

  #entry(record: number, message: Message, size: number, mark: number): Entry {
    const entry = newEntry(record, message, size, bodySizeOf(message), mark);
    if (message.expiration > 0) entry.expiration = message.expiration;
    return entry;
  }

  #refer(entry: Entry, body: number): void {
    entry.sharedBody = body;
    this.#references.set(body, (this.#references.get(body) ?? 0) + 1);
  }

  #forgetReference(body: number): void {
    const left = this.#references.get(body)! - 1;
    if (left > 0) {
      this.#references.set(body, left);
    } else {
      this.#references.delete(body);
      this.store.remove(body);
    }
  }
}
