const LEAST_CAPACITY = 64;

export interface Due {
  readonly due: number;
  readonly record: number;
}

/**
 * Records by the time when they are due, and then by age: a binary heap of 16 bytes a record, outside JavaScript's own.
 */
export class Timetable {
  /** Pairs of a time and a record. */
  #numbers = new Float64Array(2 * LEAST_CAPACITY);
  #size = 0;

  /** Infinity when there is none. */
  get firstDue(): number {
    return this.#size === 0 ? Infinity : this.#numbers[0]!;
  }

  get firstRecord(): number {
    return this.#numbers[1]!;
  }

  add(due: number, record: number): void {
    if (2 * this.#size === this.#numbers.length) this.#resize();
    let index = this.#size++;
    while (index > 0 && !this.#isBefore((index - 1) >> 1, due, record)) {
      this.#move((index - 1) >> 1, index);
      index = (index - 1) >> 1;
    }
    this.#put(index, due, record);
  }

  takeFirst(): Due {
    const numbers = this.#numbers;
    const first = { due: numbers[0]!, record: numbers[1]! };
    const last = --this.#size;
    const due = numbers[2 * last]!;
    const record = numbers[2 * last + 1]!;
    let index = 0;
    for (let child = 1; child < last; child = 2 * index + 1) {
      if (child + 1 < last && this.#isBefore(child + 1, numbers[2 * child]!, numbers[2 * child + 1]!)) child++;
      if (!this.#isBefore(child, due, record)) break;
      this.#move(child, index);
      index = child;
    }
    this.#put(index, due, record);
    if (numbers.length > 16 * (last + LEAST_CAPACITY)) this.#resize();
    return first;
  }

  /** Those that it holds now, the first first. */
  *inOrder(): Generator<Due, void> {
    const copy = new Timetable();
    copy.#numbers = this.#numbers.slice();
    copy.#size = this.#size;
    while (copy.#size > 0) yield copy.takeFirst();
  }

  #isBefore(index: number, due: number, record: number): boolean {
    const own = this.#numbers[2 * index]!;
    return own < due || (own === due && this.#numbers[2 * index + 1]! < record);
  }

  #move(from: number, to: number): void {
    this.#put(to, this.#numbers[2 * from]!, this.#numbers[2 * from + 1]!);
  }

  #put(index: number, due: number, record: number): void {
    this.#numbers[2 * index] = due;
    this.#numbers[2 * index + 1] = record;
  }

  #resize(): void {
    const numbers = new Float64Array(4 * (this.#size + LEAST_CAPACITY));
    numbers.set(this.#numbers.subarray(0, 2 * this.#size));
    this.#numbers = numbers;
  }
}
