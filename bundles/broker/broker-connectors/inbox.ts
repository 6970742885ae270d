const EMPTY = Buffer.alloc(0);

/** The bytes that are not read yet. It only ever appends, so slices of `buffer` stay valid. */
export class Inbox {
  buffer: Buffer = EMPTY;
  start = 0;
  /** How many bytes the next frame is known to need. */
  needed = 1;
  /** `buffer`, with the free room behind it. */
  #store: Buffer = EMPTY;

  get size(): number {
    return this.buffer.length - this.start;
  }

  add(chunk: Buffer): void {
    const { size } = this;
    if (size === 0) {
      this.buffer = chunk;
      this.#store = chunk;
      this.start = 0;
      return;
    }
    let end = this.buffer.length;
    if (end + chunk.length > this.#store.length) {
      // Doubling keeps a long frame linear, and memory follows what arrived, not what a header claimed.
      const doubled = (size + chunk.length) * 2;
      const isWithinFrame = this.needed > size + 1 && this.needed >= size + chunk.length;
      this.#store = Buffer.allocUnsafe(isWithinFrame ? Math.min(this.needed, doubled) : size * 2 + chunk.length);
      end = this.buffer.copy(this.#store, 0, this.start);
      this.start = 0;
    }
    this.#store.set(chunk, end);
    this.buffer = this.#store.subarray(0, end + chunk.length);
  }

  /** Lets an idle connection hold no buffer. */
  clear(): void {
    this.buffer = EMPTY;
    this.#store = EMPTY;
    this.start = 0;
  }
}
