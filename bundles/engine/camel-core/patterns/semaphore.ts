import { Fifo } from "caravanserai/internal";
import type { Wait } from "../runtime/flow.ts";
import type { Unit } from "../runtime/unit.ts";

interface Waiter {
  /** Cleared when it gives up, so that the queue keeps nothing of its exchange. */
  admit: (() => void) | undefined;
}

/** Lets a limited number of exchanges in at once, and the rest in the order of their coming. */
export class Semaphore {
  inside = 0;
  readonly #waiting = new Fifo<Waiter>();

  /** Rejects if the unit of work is aborted first. */
  enter(limit: number, unit: Unit): Wait {
    if (this.inside >= limit) return this.#wait(unit);
    this.inside++;
    return undefined;
  }

  leave(): void {
    while (!this.#waiting.isEmpty()) {
      const { admit } = this.#waiting.shift()!;
      if (admit) return admit();
    }
    this.inside--;
  }

  #wait(unit: Unit): Promise<void> {
    return new Promise((resolve, reject) => {
      const waiter: Waiter = { admit: undefined };
      const dequeue = unit.queue();
      const stopListening = unit.onAbort((reason) => {
        waiter.admit = undefined;
        reject(reason);
      });
      if (unit.aborted) return;
      waiter.admit = () => {
        dequeue();
        stopListening();
        resolve();
      };
      this.#waiting.push(waiter);
    });
  }
}
