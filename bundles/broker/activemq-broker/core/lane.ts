import { GONE, newEntry, type Entry } from "./entry.ts";
import { Fifo } from "caravanserai/internal";

/** Past this many linked entries, further ones are packed until a reader gets to them. */
const MAX_LINKED = 4096;
const BLOCK_ENTRIES = 256;
const BLOCKS_PER_SWEEP = 4;
const FIELDS = 6;

/** Entries that nobody has looked at yet, as numbers. It keeps a long backlog small and out of the garbage collector's sight. */
class Block {
  readonly #numbers = new Float64Array(BLOCK_ENTRIES * FIELDS);
  /** By position, those that hold their message. */
  #whole: Map<number, Entry> | undefined;
  count = 0;
  earliestExpiration = Infinity;

  pack(entry: Entry): void {
    const numbers = this.#numbers;
    const at = this.count * FIELDS;
    if (entry.message) {
      this.#whole ??= new Map();
      this.#whole.set(this.count, entry);
    }
    numbers[at] = entry.record;
    numbers[at + 1] = entry.size;
    numbers[at + 2] = entry.mark;
    numbers[at + 3] = entry.sequence;
    numbers[at + 4] = entry.expiration ?? 0;
    numbers[at + 5] = entry.bodySize;
    this.earliestExpiration = Math.min(this.earliestExpiration, entry.expiration ?? Infinity);
    this.count++;
  }

  unpack(position: number): Entry {
    const numbers = this.#numbers;
    const at = position * FIELDS;
    const entry =
      this.#whole?.get(position) ??
      newEntry(numbers[at]!, undefined, numbers[at + 1]!, numbers[at + 5]!, numbers[at + 2]!);
    entry.sequence = numbers[at + 3]!;
    entry.expiration = numbers[at + 4] || undefined;
    return entry;
  }
}

/** Entries in their order of arrival. Those in flight stay in it, so one that comes back is in its place. */
export class Lane {
  readonly head = newEntry(0, undefined, 0, 0, 0);
  #tail = this.head;
  #linked = 0;
  #blocks: Fifo<Block> | undefined;
  #lastBlock: Block | undefined;

  /** The caller must not keep the entry: it may be packed, and come back as another object. */
  append(entry: Entry): void {
    if (!this.#lastBlock && (this.#linked < MAX_LINKED || entry.message)) return this.link(entry);
    if (!this.#lastBlock || this.#lastBlock.count === BLOCK_ENTRIES) {
      this.#blocks ??= new Fifo();
      this.#lastBlock = new Block();
      this.#blocks.push(this.#lastBlock);
    }
    this.#lastBlock.pack(entry);
  }

  link(entry: Entry): void {
    entry.previous = this.#tail;
    entry.next = undefined;
    this.#tail.next = entry;
    this.#tail = entry;
    this.#linked++;
  }

  /** The entry keeps `previous`, by which a cursor that rests on it finds its way back. */
  unlink(entry: Entry): void {
    entry.previous!.next = entry.next;
    if (entry.next) entry.next.previous = entry.previous;
    else this.#tail = entry.previous!;
    entry.next = undefined;
    entry.status = GONE;
    this.#linked--;
  }

  /** The entry that follows a cursor, even if the cursor's own has gone. Without `unpack`, the packed ones are out of sight. */
  after(cursor: Entry, unpack = true): Entry | undefined {
    let entry = cursor;
    while (entry.status === GONE) entry = entry.previous!;
    if (!entry.next && unpack && this.#lastBlock) this.#unpackBlock();
    return entry.next;
  }

  /** Unpacks some of those up to the last that has expired, and returns the earliest expiration among the rest. */
  unpackExpired(now: number): number {
    const blocks = this.#blocks?.toArray() ?? [];
    // Each sweep walks the linked ones, so doubling them keeps the way to a deep one linear.
    const most = BLOCKS_PER_SWEEP + Math.floor(this.#linked / BLOCK_ENTRIES);
    const count = Math.min(blocks.findLastIndex(({ earliestExpiration }) => earliestExpiration <= now) + 1, most);
    for (let left = count; left > 0; left--) this.#unpackBlock();
    return blocks.slice(count).reduce((earliest, block) => Math.min(earliest, block.earliestExpiration), Infinity);
  }

  #unpackBlock(): void {
    const block = this.#blocks!.shift()!;
    if (block === this.#lastBlock) this.#lastBlock = undefined;
    for (let position = 0; position < block.count; position++) this.link(block.unpack(position));
  }
}
