import { Problem } from "caravanserai";
import { budget, clock, type Timer } from "caravanserai/internal";
import type { Wire } from "./api.ts";

/** A connection may hold this much of an unfinished message without asking. */
const FREE_BYTES = 64 << 10;
/** What is reserved first for a message that does not announce its size. */
const FIRST_GUESS_BYTES = 1 << 20;
/** While others wait for room, a client that holds some must send `FREE_BYTES` in this time. */
const PROGRESS_MS = 10_000;

const account = budget.account("broker");

/**
 * One connection's share of the memory budget, for the large message that it is sending. It is not read from until it
 * has that.
 */
export class Reservation {
  readonly #wire: Pick<Wire, "pause" | "resume" | "close" | "maxFrameSize">;
  readonly #isPaused: () => boolean;
  #bytes = 0;
  #waiting: AbortController | undefined;
  #watch: Timer | undefined;
  /** Since the last look at its progress. */
  received = 0;

  constructor(wire: Pick<Wire, "pause" | "resume" | "close" | "maxFrameSize">, isPaused: () => boolean) {
    this.#wire = wire;
    this.#isPaused = isPaused;
  }

  /** Unless `exact`, the message has so many bytes so far, and may grow. */
  need(bytes: number, exact: boolean): void {
    if (bytes <= Math.max(FREE_BYTES, this.#bytes) || this.#waiting) return;
    const guess = bytes <= FIRST_GUESS_BYTES ? FIRST_GUESS_BYTES : Math.max(bytes, this.#wire.maxFrameSize);
    const wanted = exact ? bytes : guess;
    // Those who wait hold nothing, so they cannot wait for each other.
    this.release();
    if (account.tryAcquire(wanted)) this.#hold(wanted);
    else void this.#waitFor(wanted);
  }

  release(): void {
    this.#waiting?.abort();
    if (this.#bytes === 0) return;
    this.#watch?.cancel();
    account.release(this.#bytes);
    this.#bytes = 0;
  }

  async #waitFor(bytes: number): Promise<void> {
    const waiting = new AbortController();
    this.#waiting = waiting;
    this.#wire.pause();
    try {
      await account.acquire(bytes, waiting.signal);
      if (waiting.signal.aborted) account.release(bytes);
      else this.#hold(bytes);
    } catch {
      // It was released meanwhile.
    }
    this.#waiting = undefined;
    this.#wire.resume();
  }

  #hold(bytes: number): void {
    this.#bytes = bytes;
    this.received = 0;
    this.#watch = clock.every(PROGRESS_MS, () => this.#checkProgress(), { background: true });
  }

  #checkProgress(): void {
    const stuck = this.received < FREE_BYTES && !this.#isPaused();
    this.received = 0;
    if (!stuck || account.hasRoom()) return;
    const message =
      "The client stopped in the middle of a large message, while others wait for the memory that it holds.";
    this.#wire.close(new Problem("CLIENT_SILENT", { message }));
  }
}
