import { randomInt } from "node:crypto";

const FREE = 0;
export const OPEN = 1;
/** Complete, and in line to be sent. */
export const QUEUED = 2;
export const SENDING = 3;
/** Its steps have failed, and it waits for its next try. */
export const RETRYING = 4;
export const PARKED = 5;

/** The values of the property CamelAggregatedCompletedBy. */
const REASONS = ["timeout", "size", "predicate", "strategy", "interval", "force", "consumer", "failure"];
const FIRST_CAPACITY = 64;
const NONE = -1;

function grown<T extends Float64Array | Int32Array | Uint8Array>(column: T, capacity: number): T {
  const larger = new (column.constructor as new (length: number) => T)(capacity);
  larger.set(column);
  return larger;
}

/**
 * One row for each group of an `aggregate`, in typed arrays: 47 bytes a group, outside the heap. It holds no keys, only
 * their hashes, so whoever looks a key up must check the rows that it is offered.
 */
export class GroupTable {
  /** Ids rise with age. */
  id = new Float64Array(FIRST_CAPACITY);
  /** The time of day of its latest message, or of its parking. */
  lastAt = new Float64Array(FIRST_CAPACITY);
  /** When it times out or is tried again, by the monotonic clock. */
  due = new Float64Array(FIRST_CAPACITY);
  size = new Int32Array(FIRST_CAPACITY);
  /** The index of its next message. Those that were taken back leave gaps. */
  nextIndex = new Int32Array(FIRST_CAPACITY);
  state = new Uint8Array(FIRST_CAPACITY);
  /** How often its steps have failed. */
  tries = new Uint8Array(FIRST_CAPACITY);
  /** No row from here on is in use. */
  end = 0;
  #reason = new Uint8Array(FIRST_CAPACITY);
  #hash = new Int32Array(FIRST_CAPACITY);
  /** The next open row of its bucket, or the next free row. */
  #next = new Int32Array(FIRST_CAPACITY);
  #buckets = new Int32Array(FIRST_CAPACITY).fill(NONE);
  #firstFree = NONE;
  #count = 0;
  #lastFound = 0;
  /** Senders choose the keys, and must not be able to make them collide. */
  readonly #seed = randomInt(2 ** 31);

  /** Adds an open group, and returns its row. */
  add(id: number, key: string): number {
    const row = this.#takeRow();
    this.#count++;
    this.id[row] = id;
    this.lastAt[row] = 0;
    this.due[row] = Infinity;
    this.size[row] = 0;
    this.nextIndex[row] = 0;
    this.state[row] = OPEN;
    this.tries[row] = 0;
    this.#hash[row] = this.#hashOf(key);
    this.#link(row);
    return row;
  }

  /** The open group for which `matches` holds, among those whose key may be this one. */
  findOpen(key: string, matches: (row: number) => boolean): number | undefined {
    const hash = this.#hashOf(key);
    for (let row = this.#buckets[this.#bucketOf(hash)]!; row !== NONE; row = this.#next[row]!)
      if (this.#hash[row] === hash && matches(row)) return row;
    return undefined;
  }

  /** Quick when ids are asked for in the order in which they are listed. */
  findId(id: number): number | undefined {
    const further = this.id.indexOf(id, this.#lastFound);
    const row = further < 0 ? this.id.indexOf(id) : further;
    if (row < 0 || this.state[row] === FREE) return undefined;
    this.#lastFound = row;
    return row;
  }

  /** Takes no more messages. */
  complete(row: number, reason: string): void {
    if (this.state[row] === OPEN) this.#unlink(row);
    this.state[row] = QUEUED;
    this.due[row] = Infinity;
    this.#reason[row] = REASONS.indexOf(reason);
  }

  completedBy(row: number): string | undefined {
    return this.state[row] === OPEN ? undefined : REASONS[this.#reason[row]!];
  }

  remove(row: number): void {
    if (this.state[row] === OPEN) this.#unlink(row);
    this.state[row] = FREE;
    this.id[row] = 0;
    this.due[row] = Infinity;
    this.#next[row] = this.#firstFree;
    this.#firstFree = row;
    this.#count--;
    if (this.#count > 0) return;
    this.end = 0;
    this.#firstFree = NONE;
  }

  /** Up to `most` rows, the oldest group first. */
  rows(wanted: (state: number, row: number) => boolean, most = Infinity): number[] {
    const rows: number[] = [];
    for (let row = 0; row < this.end && rows.length < most; row++)
      if (this.state[row] !== FREE && wanted(this.state[row]!, row)) rows.push(row);
    return rows.sort((first, second) => this.id[first]! - this.id[second]!);
  }

  /** The sum of what `count` gives for each group. */
  sum(count: (row: number) => number): number {
    let total = 0;
    for (let row = 0; row < this.end; row++) if (this.state[row] !== FREE) total += count(row);
    return total;
  }

  nextDue(): number {
    let earliest = Infinity;
    for (let row = 0; row < this.end; row++) if (this.due[row]! < earliest) earliest = this.due[row]!;
    return earliest;
  }

  /** FNV-1a, with the high bits folded into those that choose the bucket. */
  #hashOf(key: string): number {
    let hash = this.#seed;
    for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
    return hash ^ (hash >>> 15);
  }

  #bucketOf(hash: number): number {
    return hash & (this.#buckets.length - 1);
  }

  #link(row: number): void {
    const bucket = this.#bucketOf(this.#hash[row]!);
    this.#next[row] = this.#buckets[bucket]!;
    this.#buckets[bucket] = row;
  }

  #unlink(row: number): void {
    const bucket = this.#bucketOf(this.#hash[row]!);
    let before = this.#buckets[bucket]!;
    if (before === row) {
      this.#buckets[bucket] = this.#next[row]!;
      return;
    }
    while (this.#next[before] !== row) before = this.#next[before]!;
    this.#next[before] = this.#next[row]!;
  }

  #takeRow(): number {
    const free = this.#firstFree;
    if (free !== NONE) {
      this.#firstFree = this.#next[free]!;
      return free;
    }
    if (this.end === this.id.length) this.#grow(this.end * 2);
    return this.end++;
  }

  #grow(capacity: number): void {
    this.id = grown(this.id, capacity);
    this.lastAt = grown(this.lastAt, capacity);
    this.due = grown(this.due, capacity);
    this.size = grown(this.size, capacity);
    this.nextIndex = grown(this.nextIndex, capacity);
    this.state = grown(this.state, capacity);
    this.tries = grown(this.tries, capacity);
    this.#reason = grown(this.#reason, capacity);
    this.#hash = grown(this.#hash, capacity);
    this.#next = grown(this.#next, capacity);
    this.#buckets = new Int32Array(capacity).fill(NONE);
    for (let row = 0; row < this.end; row++) if (this.state[row] === OPEN) this.#link(row);
  }
}
