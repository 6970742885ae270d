interface Seat<T> {
  readonly item: T;
  index: number;
}

/**
 * Things that come and go many times a second, such as requests in flight, in no order. A Set would do, but the tables that it
 * outgrows keep their old members from being collected young, which costs a busy server a tenth of its time.
 */
export class Roster<T> implements Iterable<T> {
  readonly #seats: Seat<T>[] = [];

  get size(): number {
    return this.#seats.length;
  }

  /** Returns a function that removes it, and says whether it was still there. */
  add(item: T): () => boolean {
    const seats = this.#seats;
    const seat = { item, index: seats.length };
    seats.push(seat);
    return () => {
      if (seats[seat.index] !== seat) return false;
      const last = seats.pop()!;
      if (last === seat) return true;
      last.index = seat.index;
      seats[last.index] = last;
      return true;
    };
  }

  clear(): void {
    this.#seats.length = 0;
  }

  /** Over those that are there now. */
  [Symbol.iterator](): Iterator<T> {
    return this.#seats.map(({ item }) => item).values();
  }
}
