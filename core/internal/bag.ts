interface Entry<T> {
  readonly item: T;
  index: number;
}

/**
 * Things that come and go many times a second, such as requests in flight, in no order. A Set would do, but the tables
 * that it outgrows keep their old members from being collected young, which costs a busy server a tenth of its time.
 */
export class Bag<T> implements Iterable<T> {
  readonly #entries: Entry<T>[] = [];

  get size(): number {
    return this.#entries.length;
  }

  /** Returns a function that removes it, and says whether it was still there. */
  add(item: T): () => boolean {
    const entries = this.#entries;
    const entry = { item, index: entries.length };
    entries.push(entry);
    return () => {
      if (entries[entry.index] !== entry) return false;
      const last = entries.pop()!;
      if (last === entry) return true;
      last.index = entry.index;
      entries[last.index] = last;
      return true;
    };
  }

  clear(): void {
    this.#entries.length = 0;
  }

  /** Over those that are there now. */
  [Symbol.iterator](): Iterator<T> {
    return this.#entries.map(({ item }) => item).values();
  }
}
