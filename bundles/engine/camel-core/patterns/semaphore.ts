import { Fifo } from "caravanserai/internal";
import type { Wait } from "../runtime/flow.ts";

/** Lets a limited number of exchanges in at once, and the rest in the order of their coming. */
export class Semaphore {
  inside = 0;
  readonly #waiting = new Fifo<() => void>();

  enter(limit: number): Wait {
    if (this.inside >= limit) return new Promise((resolve) => this.#waiting.push(resolve));
    this.inside++;
    return undefined;
  }

  leave(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.inside--;
  }
}
