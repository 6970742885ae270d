import { GONE, newEntry, PACKED, READY, type Block, type Entry } from "./entry.ts";

/** Past this many linked entries, runs of waiting ones are packed. */
const MAX_LINKED = 4096;
const BLOCK_ENTRIES = 256;
const LEAST_BLOCK_ENTRIES = 32;
const LARGE_FIELDS = 4;
const SMALL_FIELDS = 3;

function pack(entries: readonly Entry[]): Block {
  const large = new Float64Array(entries.length * LARGE_FIELDS);
  const small = new Int32Array(entries.length * SMALL_FIELDS);
  const block = { large, small, earliestExpiration: Infinity, firstRecord: Infinity, lastRecord: 0 };
  for (let index = 0; index < entries.length; index++) {
    const entry = entries[index]!;
    large[index * LARGE_FIELDS] = entry.record;
    large[index * LARGE_FIELDS + 1] = entry.sequence;
    large[index * LARGE_FIELDS + 2] = entry.expiration ?? 0;
    large[index * LARGE_FIELDS + 3] = entry.sharedBody;
    small[index * SMALL_FIELDS] = entry.size;
    small[index * SMALL_FIELDS + 1] = entry.bodySize;
    small[index * SMALL_FIELDS + 2] = entry.mark;
    block.earliestExpiration = Math.min(block.earliestExpiration, entry.expiration ?? Infinity);
    block.firstRecord = Math.min(block.firstRecord, entry.record);
    block.lastRecord = Math.max(block.lastRecord, entry.record);
  }
  return block;
}

function unpack({ large, small }: Block): Entry[] {
  const entries: Entry[] = [];
  for (let at = 0, smallAt = 0; at < large.length; at += LARGE_FIELDS) {
    const entry = newEntry(large[at]!, undefined, small[smallAt]!, small[smallAt + 1]!, small[smallAt + 2]!);
    entry.sequence = large[at + 1]!;
    entry.expiration = large[at + 2] || undefined;
    entry.sharedBody = large[at + 3]!;
    entries.push(entry);
    smallAt += SMALL_FIELDS;
  }
  return entries;
}

/**
 * Entries in their order of arrival. Those in flight stay in it, so one that comes back is in its place.
 *
 * In a long list, runs of waiting entries are packed into numbers outside the heap, at its end and behind each reader.
 * They come back as other objects. So an entry that is `READY` may be kept across calls only as a cursor.
 */
export class EntryList {
  readonly head = newEntry(0, undefined, 0, 0, 0);
  #tail = this.head;
  #linked = 0;
  #appended = 0;

  append(entry: Entry): void {
    this.#insertAfter(this.#tail, entry);
    if (++this.#appended % BLOCK_ENTRIES === 0) this.#packBefore(entry);
  }

  /** The entry keeps `previous`, by which a cursor that rests on it finds its way back. */
  unlink(entry: Entry): void {
    entry.previous!.next = entry.next;
    if (entry.next) entry.next.previous = entry.previous;
    else this.#tail = entry.previous!;
    entry.next = undefined;
    entry.status = GONE;
    if (!entry.block) this.#linked--;
  }

  /**
   * The entry that follows a cursor, even if the cursor's own has gone. Packed ones that are not `wanted` are passed
   * over.
   */
  after(cursor: Entry, wanted?: (block: Block) => boolean): Entry | undefined {
    let entry = cursor;
    while (entry.status === GONE) entry = entry.previous!;
    for (let next = entry.next; next; next = entry.next) {
      const ahead = next.sequence > cursor.sequence;
      if (ahead && !next.block) return next;
      if (ahead && wanted?.(next.block!) !== false) {
        this.#packBefore(entry);
        this.#unpack(next);
      } else {
        entry = next;
      }
    }
    return undefined;
  }

  /** Every entry, for moving them to another list. */
  toArray(): Entry[] {
    const entries: Entry[] = [];
    for (let entry = this.head.next; entry; entry = entry.next) {
      if (entry.block) entries.push(...unpack(entry.block));
      else entries.push(entry);
    }
    return entries;
  }

  #insertAfter(previous: Entry, entry: Entry): void {
    entry.previous = previous;
    entry.next = previous.next;
    if (previous.next) previous.next.previous = entry;
    else this.#tail = entry;
    previous.next = entry;
    if (!entry.block) this.#linked++;
  }

  #packBefore(end: Entry): void {
    if (this.#linked <= MAX_LINKED || end === this.head) return;
    const run: Entry[] = [];
    for (let entry = end.previous!; entry !== this.head; entry = entry.previous!) {
      if (entry.status !== READY || entry.message || run.length === 2 * BLOCK_ENTRIES) break;
      run.push(entry);
    }
    if (run.length < LEAST_BLOCK_ENTRIES) return;
    run.reverse();
    const holder = newEntry(0, undefined, 0, 0, 0);
    holder.status = PACKED;
    holder.sequence = run.at(-1)!.sequence;
    holder.block = pack(run);
    for (const entry of run) this.unlink(entry);
    this.#insertAfter(end.previous!, holder);
  }

  #unpack(holder: Entry): void {
    let previous = holder.previous!;
    this.unlink(holder);
    for (const entry of unpack(holder.block!)) {
      this.#insertAfter(previous, entry);
      previous = entry;
    }
    // A cursor may go on resting on it.
    holder.block = undefined;
  }
}
