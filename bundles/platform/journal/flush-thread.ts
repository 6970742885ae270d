import { clock } from "caravanserai/internal";

/** A flush this quick costs less on the main thread than the trip to the thread pool does. */
const QUICK_MS = 1;
/**
 * Each flush this slow on the main thread keeps later ones on the pool for `CAUTION` times its length, however quick
 * they are.
 */
const SLOW_MS = 10;
const CAUTION = 100;
/** So much of that is let off after a quiet time, since a busy machine makes any call slow now and then. */
const GRACE_MS = 5000;
/** When so many writers come during a flush, working for them meanwhile is worth the trip too. */
const CROWD = 16;
/** Flushing so much takes long enough on any disk that the loop has better things to do. */
const LARGE_BYTES = 256 << 10;
const CROWDS_BETWEEN_TRIALS = 32;
const FLUSHES_AFTER_CROWD = 8;

/** Chooses where a flush runs. The main thread gets one only after the pool has shown that the disk is quick. */
export class FlushThread {
  #averageMs = 2 * QUICK_MS;
  #cautiousUntil = -Infinity;
  #crowds = 0;
  #crowdedFlushesLeft = 0;

  useMain(waiting: number, bytes: number): boolean {
    if (bytes > LARGE_BYTES || this.#averageMs > QUICK_MS || this.#crowdedFlushesLeft > 0) return false;
    // Only a flush on the pool can show how many come meanwhile.
    if (waiting >= CROWD && ++this.#crowds % CROWDS_BETWEEN_TRIALS === 0) return false;
    return clock.monotonic() >= this.#cautiousUntil;
  }

  record(ms: number, onMain: boolean, cameMeanwhile: number): void {
    // A flush on the pool also measures how busy the loop is, so one quick one outweighs the others.
    this.#averageMs = ms < QUICK_MS ? 0 : this.#averageMs + (ms - this.#averageMs) / 8;
    if (onMain && ms > SLOW_MS) {
      this.#cautiousUntil = Math.max(this.#cautiousUntil, clock.monotonic() - GRACE_MS) + ms * CAUTION;
    }
    this.#crowdedFlushesLeft = cameMeanwhile >= CROWD ? FLUSHES_AFTER_CROWD : Math.max(0, this.#crowdedFlushesLeft - 1);
  }
}
