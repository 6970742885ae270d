/** A page holds the live records of this many consecutive ids. */
const PAGE_IDS = 16_384;
const LEAST_CAPACITY = 4;
const FIELDS = 6;

/** Offsets of a record's fields within its slot. Segments count from 1, so 0 there is an empty slot. */
export const SEGMENT = 0;
export const OFFSET = 1;
export const LENGTH = 2;
export const TAG = 3;
export const MARKING = 4;
/** The id, less the first of its page. */
const KEY = 5;

/**
 * Slots in the order of their keys. Its size follows its live records, so one that outlasts its neighbours costs no
 * more.
 */
class Page {
  slots = new Uint32Array(LEAST_CAPACITY * FIELDS);
  /** Emptied slots included. */
  used = 0;
  live = 0;

  /** The position of the first slot whose key is not below this one. */
  seek(key: number): number {
    const { slots, used } = this;
    const lastKey = used === 0 ? -1 : slots[(used - 1) * FIELDS + KEY]!;
    if (key > lastKey) return used;
    // Recent ids have no gaps between them, which gives the position at once.
    let low = Math.max(0, used - 1 - (lastKey - key));
    if (slots[low * FIELDS + KEY] === key) return low;
    let high = used - 1;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (slots[middle * FIELDS + KEY]! < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The key's slot, which is made if there is none. */
  obtain(key: number): number {
    let slot = this.seek(key) * FIELDS;
    if (slot < this.used * FIELDS && this.slots[slot + KEY] === key) return slot;
    if (this.used * FIELDS === this.slots.length) {
      this.resize();
      slot = this.seek(key) * FIELDS;
    }
    if (slot < this.used * FIELDS) this.slots.copyWithin(slot + FIELDS, slot, this.used * FIELDS);
    this.used++;
    this.slots[slot + SEGMENT] = 0;
    this.slots[slot + KEY] = key;
    return slot;
  }

  /** Drops the emptied slots, and leaves room for as many records again. */
  resize(): void {
    const old = this.slots;
    const capacity = Math.min(PAGE_IDS, Math.max(LEAST_CAPACITY, this.live * 2));
    // A busy queue's page keeps its memory, rather than ask for the same again.
    const slots = capacity * FIELDS <= old.length && !this.isWasteful() ? old : new Uint32Array(capacity * FIELDS);
    let end = 0;
    for (let slot = 0; slot < this.used * FIELDS; slot += FIELDS) {
      if (old[slot + SEGMENT] === 0) continue;
      for (let field = 0; field < FIELDS; field++) slots[end++] = old[slot + field]!;
    }
    this.slots = slots;
    this.used = this.live;
  }

  isWasteful(): boolean {
    return this.slots.length > (this.live + LEAST_CAPACITY) * 4 * FIELDS;
  }

  liveKeys(): number[] {
    const keys: number[] = [];
    for (let slot = 0; slot < this.used * FIELDS; slot += FIELDS) {
      if (this.slots[slot + SEGMENT] !== 0) keys.push(this.slots[slot + KEY]!);
    }
    return keys;
  }
}

/** Where each live record is, in 24 bytes a record, outside the heap. */
export class RecordIndex {
  readonly #pages = new Map<number, Page>();
  #page = new Page();
  #pageNumber = -1;
  #newestPageNumber = -1;

  /** What holds the slot that `find` returned last. It is valid until the next `put` or `clear`. */
  get slots(): Uint32Array {
    return this.#page.slots;
  }

  /** The record's slot in `slots`, or -1. */
  find(id: number): number {
    const number = Math.floor(id / PAGE_IDS);
    if (!this.#turnTo(number)) return -1;
    const page = this.#page;
    const key = id - number * PAGE_IDS;
    const position = page.seek(key);
    const slot = position * FIELDS;
    return position < page.used && page.slots[slot + KEY] === key && page.slots[slot + SEGMENT] !== 0 ? slot : -1;
  }

  put(id: number, segment: number, offset: number, length: number, tag: number, mark: number): void {
    const number = Math.floor(id / PAGE_IDS);
    if (!this.#turnTo(number)) this.#addPage(number);
    const page = this.#page;
    const slot = page.obtain(id - number * PAGE_IDS);
    const { slots } = page;
    if (slots[slot + SEGMENT] === 0) page.live++;
    slots[slot + SEGMENT] = segment;
    slots[slot + OFFSET] = offset;
    slots[slot + LENGTH] = length;
    slots[slot + TAG] = tag;
    slots[slot + MARKING] = mark;
  }

  /** Empties the slot that `find` has just returned. */
  clear(slot: number): void {
    this.#page.slots[slot + SEGMENT] = 0;
    this.#page.live--;
    // The page that new ids are still filling would only grow again.
    if (this.#pageNumber !== this.#newestPageNumber) this.#shrink();
  }

  /** In the order of ids. `visit` may add and remove records. */
  forEach(visit: (id: number, slots: Uint32Array, slot: number) => void): void {
    for (const [number, page] of [...this.#pages].sort(([a], [b]) => a - b)) {
      for (const key of page.liveKeys()) {
        const id = number * PAGE_IDS + key;
        const slot = this.find(id);
        if (slot >= 0) visit(id, this.slots, slot);
      }
    }
  }

  #turnTo(number: number): boolean {
    if (number === this.#pageNumber) return true;
    const page = this.#pages.get(number);
    if (!page) return false;
    this.#page = page;
    this.#pageNumber = number;
    return true;
  }

  #addPage(number: number): void {
    if (number > this.#newestPageNumber) {
      if (this.#turnTo(this.#newestPageNumber)) this.#shrink();
      this.#newestPageNumber = number;
    }
    this.#pages.set(number, new Page());
    this.#turnTo(number);
  }

  #shrink(): void {
    if (this.#page.live === 0) {
      this.#pages.delete(this.#pageNumber);
      this.#pageNumber = -1;
    } else if (this.#page.isWasteful()) {
      this.#page.resize();
    }
  }
}
