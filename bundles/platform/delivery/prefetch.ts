import { budget, clock } from "caravanserai/internal";

/** A source sends ahead about as much as the route does in this time. */
const HORIZON_MS = 200;
/** A slow route's pace is judged this often at least. */
const LONGEST_PERIOD_MS = 1000;
const LARGEST_WINDOW = 500;
/** The most by which it grows in one step, since the first messages may be quicker than the rest. */
const GROWTH = 24;
const SHARE_OF_BUDGET = 1 / 4;

/**
 * How many unsettled messages a broker may send ahead. It follows the route's pace, since a broker counts and times
 * them.
 */
export class PrefetchWindow {
  size: number;
  readonly #concurrency: number;
  readonly #resize: (size: number) => void;
  #held = 0;
  #mostHeld = 0;
  #since = clock.monotonic();
  #settled = 0;
  #averageBytes = 0;

  constructor(concurrency: number, resize: (size: number) => void) {
    this.size = concurrency;
    this.#concurrency = concurrency;
    this.#resize = resize;
  }

  /** A message stays unsettled while the route takes the next. */
  held(): void {
    this.#held++;
    this.#mostHeld = Math.max(this.#mostHeld, this.#held);
    const needed = this.#held + this.#concurrency;
    if (needed <= this.size) return;
    // Any route may hold a message or two while the disk is flushed. One that holds more is likely to hold many.
    const wanted = needed * (this.#held < 4 ? 2 : GROWTH);
    this.#set(Math.max(this.size, Math.min(wanted, LARGEST_WINDOW)));
  }

  /** A message that was held is about to be settled. */
  released(): void {
    this.#held--;
  }

  settled(bytes: number): void {
    this.#settled++;
    this.#averageBytes += (bytes - this.#averageBytes) / Math.min(this.#settled, 16);
    const elapsed = clock.monotonic() - this.#since;
    if (this.#settled < this.size && elapsed < LONGEST_PERIOD_MS) return;
    const byPace = Math.ceil((this.#settled * HORIZON_MS) / elapsed);
    const byBytes = Math.floor((budget.limit * SHARE_OF_BUDGET) / (this.#averageBytes + 1));
    const ahead = Math.min(byPace, byBytes, LARGEST_WINDOW, GROWTH * this.size);
    const wanted = Math.max(ahead, this.#concurrency, Math.min(this.#mostHeld + this.#concurrency, LARGEST_WINDOW));
    this.#mostHeld = this.#held;
    this.#since += elapsed;
    this.#settled = 0;
    // A change costs the broker a round trip, so small ones are not made.
    const grows = wanted >= 2 * this.size || (wanted === LARGEST_WINDOW && this.size < wanted);
    const shrinks = wanted < this.size / 4 || (this.size > byBytes && wanted < this.size);
    if (grows || shrinks) this.#set(wanted);
  }

  #set(size: number): void {
    if (size === this.size) return;
    this.size = size;
    this.#resize(size);
  }
}
