import { clock, type Timer } from "caravanserai/internal";

/** A timer cannot wait for a useful share of a quicker flush. */
const SLOW_MS = 1.5;
const SHARE_OF_A_FLUSH = 0.75;
const LONGEST_MS = 5;
/** Flushes that grow with their frames must not pass for a slow disk, so the estimate falls at once and rises slowly. */
const RISE = 1.05;
/** A wait that ends with less of those expected was in vain, and so many flushes then go without one. */
const WORTHWHILE_SHARE = 0.75;
const FLUSHES_AFTER_A_MISS = 32;

/**
 * Writers who send again as soon as they are confirmed just miss the next flush. They end up as two groups that take
 * turns, and each waits for two flushes. So on a slow disk the next flush waits a moment for them.
 */
export class Gathering {
  readonly #goOn: () => void;
  #flushMs = Infinity;
  #expected = 0;
  #waiting = 0;
  #deadline = 0;
  #flushesToSkip = 0;
  #timer: Timer | undefined;

  constructor(goOn: () => void) {
    this.#goOn = goOn;
  }

  /** The disk is slow, and the writers take too long to come back, so it should never stand idle for them. */
  get isInVain(): boolean {
    return this.#flushMs >= SLOW_MS && this.#flushesToSkip > 0;
  }

  /** `writers` are those that the flush was for, and those who came meanwhile. */
  flushed(ms: number, writers: number): void {
    this.#flushMs = Math.min(ms, Math.max(this.#flushMs * RISE, SLOW_MS / 2));
    const isWorthTrying = this.#flushMs >= SLOW_MS && this.#flushesToSkip === 0;
    this.#flushesToSkip = Math.max(0, this.#flushesToSkip - 1);
    this.#expected = isWorthTrying ? writers : 0;
    if (isWorthTrying) this.#deadline = clock.monotonic() + Math.min(this.#flushMs * SHARE_OF_A_FLUSH, LONGEST_MS);
  }

  /** Whether the flush for so many writers should wait. If so, `goOn` is called in a later turn. */
  holds(waiting: number): boolean {
    if (waiting === 0 || waiting >= this.#expected) return false;
    const ms = this.#deadline - clock.monotonic();
    this.#waiting = waiting;
    if (ms > 0) this.#timer = clock.after(Math.ceil(ms), () => this.#end());
    else this.#judge();
    return ms > 0;
  }

  joined(): void {
    if (this.#timer && ++this.#waiting >= this.#expected) this.#end();
  }

  #judge(): void {
    if (this.#waiting < this.#expected * WORTHWHILE_SHARE) this.#flushesToSkip = FLUSHES_AFTER_A_MISS;
    this.#expected = 0;
  }

  #end(): void {
    this.#judge();
    this.#timer!.cancel();
    this.#timer = undefined;
    setImmediate(this.#goOn);
  }
}
