const LONGEST_SLEEP_MS = 60_000;
const ALARMS_PER_TURN = 1000;

export interface Alarm {
  readonly due: number;
  readonly order: number;
  /** Clearing it cancels the alarm. */
  ring: (() => void) | undefined;
}

const before = (a: Alarm, b: Alarm): boolean => a.due < b.due || (a.due === b.due && a.order < b.order);

/** Any number of alarms on one timer. Those due at the same time ring in the order that they were set. */
export class Clock {
  readonly #heap: Alarm[] = [];
  readonly #fault: (error: unknown) => void;
  #timer: NodeJS.Timeout | undefined;
  #order = 0;
  #stopped = false;

  constructor(fault: (error: unknown) => void) {
    this.#fault = fault;
  }

  at(due: number, ring: () => void): Alarm {
    const heap = this.#heap;
    const alarm = { due, order: this.#order++, ring };
    let index = heap.length;
    for (; index > 0 && before(alarm, heap[(index - 1) >> 1]!); index = (index - 1) >> 1)
      heap[index] = heap[(index - 1) >> 1]!;
    heap[index] = alarm;
    if (index === 0) this.#arm();
    return alarm;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #arm(): void {
    clearTimeout(this.#timer);
    const [first] = this.#heap;
    if (first && !this.#stopped)
      this.#timer = setTimeout(this.#tick, Math.max(0, Math.min(first.due - Date.now(), LONGEST_SLEEP_MS)));
  }

  readonly #tick = (): void => {
    const now = Date.now();
    for (let rung = 0; rung < ALARMS_PER_TURN && this.#heap.length > 0 && this.#heap[0]!.due <= now; rung++) {
      try {
        this.#pop().ring?.();
      } catch (error) {
        this.#fault(error);
      }
    }
    this.#arm();
  };

  #pop(): Alarm {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && before(heap[child + 1]!, heap[child]!)) child++;
      if (!before(heap[child]!, last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
