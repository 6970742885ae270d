const PAGE_RECORDS = 256;
const FIELDS = 5;
const LIVE_COUNT = PAGE_RECORDS * FIELDS;

/** Offsets of a record's fields within its slot. Segments count from 1, so 0 there is an empty slot. */
export const SEGMENT = 0;
export const OFFSET = 1;
export const LENGTH = 2;
export const TAG = 3;
export const MARKING = 4;

/** Where each live record is, in 20 bytes a record and with no object for the collector to trace. */
export class RecordIndex {
  readonly #pages = new Map<number, Uint32Array>();
  #pageNumber = -1;
  /** The page of the slot that `find` or `put` returned last. */
  page: Uint32Array = new Uint32Array(0);

  /** The record's slot in `page`, or -1. */
  find(id: number): number {
    const number = Math.floor(id / PAGE_RECORDS);
    if (number !== this.#pageNumber) {
      const page = this.#pages.get(number);
      if (!page) return -1;
      this.page = page;
      this.#pageNumber = number;
    }
    const slot = (id - number * PAGE_RECORDS) * FIELDS;
    return this.page[slot + SEGMENT] === 0 ? -1 : slot;
  }

  put(id: number, segment: number, offset: number, length: number, tag: number, mark: number): void {
    const number = Math.floor(id / PAGE_RECORDS);
    if (number !== this.#pageNumber) {
      let found = this.#pages.get(number);
      if (!found) {
        found = new Uint32Array(LIVE_COUNT + 1);
        this.#pages.set(number, found);
      }
      this.page = found;
      this.#pageNumber = number;
    }
    const { page } = this;
    const slot = (id - number * PAGE_RECORDS) * FIELDS;
    if (page[slot + SEGMENT] === 0) page[LIVE_COUNT]!++;
    page[slot + SEGMENT] = segment;
    page[slot + OFFSET] = offset;
    page[slot + LENGTH] = length;
    page[slot + TAG] = tag;
    page[slot + MARKING] = mark;
  }

  /** Empties the slot that `find` has just returned. */
  clear(slot: number): void {
    this.page[slot + SEGMENT] = 0;
    // The page that new ids are still filling would only be made again.
    if (--this.page[LIVE_COUNT]! > 0 || this.#pages.size === 1) return;
    this.#pages.delete(this.#pageNumber);
    this.#pageNumber = -1;
  }

  /** In the order of ids. `visit` may add and remove records. */
  forEach(visit: (id: number, page: Uint32Array, slot: number) => void): void {
    for (const [number, page] of [...this.#pages].sort(([a], [b]) => a - b)) {
      for (let record = 0; record < PAGE_RECORDS; record++) {
        if (page[record * FIELDS + SEGMENT] !== 0) visit(number * PAGE_RECORDS + record, page, record * FIELDS);
      }
    }
  }
}
