// The latest calls of a circuit breaker: so many of them, or those of so many seconds.
import { Fifo, flowClock } from "caravanserai/internal";

export interface WindowSize {
  readonly size: number;
  readonly unit: "calls" | "seconds";
}

interface Tally {
  calls: number;
  failed: number;
  slow: number;
}

export class CallWindow {
  readonly total: Tally = { calls: 0, failed: 0, slow: 0 };
  readonly #size: WindowSize;
  /** One for each call, or for each second that had any. */
  readonly #slots = new Fifo<Tally & { readonly place: number }>();
  #recorded = 0;

  constructor(size: WindowSize) {
    this.#size = size;
  }

  record(failed: boolean, slow: boolean): void {
    const { size, unit } = this.#size;
    const place = unit === "calls" ? this.#recorded++ : Math.floor(flowClock.monotonic() / 1000);
    this.#forgetUpTo(place - size);
    if (this.#slots.peekBack()?.place !== place) this.#slots.push({ place, calls: 0, failed: 0, slow: 0 });
    count(this.#slots.peekBack()!, failed, slow);
    count(this.total, failed, slow);
  }

  #forgetUpTo(place: number): void {
    while (!this.#slots.isEmpty() && this.#slots.peekFront()!.place <= place) {
      const { calls, failed, slow } = this.#slots.shift()!;
      this.total.calls -= calls;
      this.total.failed -= failed;
      this.total.slow -= slow;
    }
  }
}

function count(tally: Tally, failed: boolean, slow: boolean): void {
  tally.calls++;
  if (failed) tally.failed++;
  if (slow) tally.slow++;
}
