import { flowClock, isOutage, type Timer } from "caravanserai/internal";

/** The time of day can jump, and a timer would not notice. */
const LONGEST_SLEEP_MS = 5000;
const ALARMS_PER_TURN = 1000;
export const OUTAGE_RETRY_MS = 100;

export class Alarm {
  due: number;
  readonly order: number;
  action: (() => void) | undefined;

  constructor(due: number, order: number, action: () => void) {
    this.due = due;
    this.order = order;
    this.action = action;
  }

  cancel(): void {
    this.action = undefined;
  }

  isBefore(other: Alarm): boolean {
    return this.due < other.due || (this.due === other.due && this.order < other.order);
  }
}

/**
 * Any number of alarms on one timer. Those due at the same time ring in the order that they were set. One that meets an outage of
 * the journal rings again.
 */
export class Alarms {
  readonly #heap: Alarm[] = [];
  readonly #now: () => number;
  readonly #fault: (error: unknown) => void;
  #timer: Timer | undefined;
  #order = 0;
  #stopped = false;

  constructor(now: () => number, fault: (error: unknown) => void) {
    this.#now = now;
    this.#fault = fault;
  }

  at(due: number, action: () => void): Alarm {
    const alarm = new Alarm(due, this.#order++, action);
    this.#push(alarm);
    if (this.#heap[0] === alarm) this.#arm();
    return alarm;
  }

  after(ms: number, action: () => void): Alarm {
    return this.at(this.#now() + ms, action);
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
  }

  #arm(): void {
    this.#timer?.cancel();
    const [first] = this.#heap;
    if (!first || this.#stopped) return;
    this.#timer = flowClock.after(Math.ceil(first.due - this.#now()), this.#tick, { recheckMs: LONGEST_SLEEP_MS });
  }

  readonly #tick = (): void => {
    const now = this.#now();
    for (let rung = 0; rung < ALARMS_PER_TURN && this.#heap.length > 0 && this.#heap[0]!.due <= now; rung++) {
      this.#ring(this.#pop());
    }
    this.#arm();
  };

  #ring(alarm: Alarm): void {
    try {
      alarm.action?.();
    } catch (error) {
      if (!isOutage(error)) return this.#fault(error);
      alarm.due = this.#now() + OUTAGE_RETRY_MS;
      this.#push(alarm);
    }
  }

  #push(alarm: Alarm): void {
    const heap = this.#heap;
    let index = heap.length;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (!alarm.isBefore(heap[parent]!)) break;
      heap[index] = heap[parent]!;
      index = parent;
    }
    heap[index] = alarm;
  }

  #pop(): Alarm {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && heap[child + 1]!.isBefore(heap[child]!)) child++;
      if (!heap[child]!.isBefore(last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
