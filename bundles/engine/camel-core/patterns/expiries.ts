import { Fifo, flowClock } from "caravanserai/internal";

/** Equal actions that fall due within so short a time run together, with the last of them. */
const GRAIN_MS = 1;

interface Expiry {
  readonly action: () => void;
  readonly firstDue: number;
  due: number;
  count: number;
}

/** Runs each action a fixed time after it was given. They fall due in order, so one timer serves them all. */
export class Expiries {
  readonly #afterMs: number;
  readonly #waiting = new Fifo<Expiry>();
  #timed = false;

  constructor(afterMs: number) {
    this.#afterMs = afterMs;
  }

  add(action: () => void): void {
    const due = flowClock.monotonic() + this.#afterMs;
    const last = this.#waiting.peekBack();
    if (last?.action === action && due - last.firstDue < GRAIN_MS) {
      last.due = due;
      last.count++;
      return;
    }
    this.#waiting.push({ action, firstDue: due, due, count: 1 });
    this.#setTimer();
  }

  #setTimer(): void {
    const first = this.#waiting.peekFront();
    if (this.#timed || first === undefined) return;
    this.#timed = true;
    flowClock.after(first.due - flowClock.monotonic(), () => this.#runDue(), { background: true });
  }

  #runDue(): void {
    const now = flowClock.monotonic();
    this.#timed = false;
    while ((this.#waiting.peekFront()?.due ?? Infinity) <= now) {
      const { action, count } = this.#waiting.shift()!;
      for (let done = 0; done < count; done++) action();
    }
    this.#setTimer();
  }
}
