// A script runs on the container's one thread, so one that never ends would stop every route, or use up the memory.
import { getHeapStatistics } from "node:v8";
import { clock, permanent } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import { uncatchable } from "./kinds.ts";

export const MAX_ITEMS = 10_000_000;
const MAX_SECONDS = 30;
const MAX_HEAP_SHARE = 0.8;
/** Unless the heap has grown by this share during the run, what fills it may be garbage, or the work of others. */
const LEAST_GROWTH = 0.1;
const ROUNDS_A_LOOK = 256;
/** Asking for the heap's size is slow, and a short script is not to blame for it. */
const HEAP_LOOK_MS = 20;

function stopped(reason: string): Error {
  return uncatchable(permanent(javaError("IllegalStateException", `The script was stopped, because ${reason}.`)));
}

export function checkLength(length: number): void {
  if (length > MAX_ITEMS) throw stopped(`a list, set or range would have more than ${MAX_ITEMS} items`);
}

/** Counts the rounds of one run's loops, and the calls of its closures and methods. */
export class Watch {
  #roundsLeft = ROUNDS_A_LOOK;
  #startedAt: number | undefined;
  #heapSeenAt = 0;
  #leastHeap = Infinity;

  round(): void {
    if (--this.#roundsLeft === 0) this.#look();
  }

  #look(): void {
    this.#roundsLeft = ROUNDS_A_LOOK;
    const now = clock.monotonic();
    this.#startedAt ??= now;
    const spent = now - this.#startedAt;
    if (spent > MAX_SECONDS * 1000) throw stopped(`it has run for ${MAX_SECONDS} seconds`);
    if (spent < this.#heapSeenAt + HEAP_LOOK_MS) return;
    this.#heapSeenAt = spent;
    const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
    this.#leastHeap = Math.min(this.#leastHeap, used);
    const hasGrown = used - this.#leastHeap > limit * LEAST_GROWTH;
    if (hasGrown && used > limit * MAX_HEAP_SHARE) throw stopped("the container's memory is nearly used up");
  }
}
