import { backoffDelay, clock, LRUCache, Mutex } from "caravanserai/internal";

const PAUSES = { firstMs: 100, longestMs: 5000 };
const FORGET_AFTER_MS = 15 * 60_000;
const MOST_WAITING = 16;
const MOST_REMEMBERED = 10_000;

interface History {
  failures: number;
  failedAt: number;
  waiting: number;
  readonly mutex: Mutex;
}

/**
 * Runs the attempts under one key in turn, and doubles the pause after each failure, so guessing in parallel gains
 * nothing.
 */
export class Throttle {
  readonly #histories = new LRUCache<string, History>({ max: MOST_REMEMBERED });

  async attempt(key: string, check: () => boolean | Promise<boolean>): Promise<boolean> {
    const history = this.#histories.get(key) ?? { failures: 0, failedAt: 0, waiting: 0, mutex: new Mutex() };
    this.#histories.set(key, history);
    if (history.failures > 0 && history.waiting >= MOST_WAITING) return false;
    history.waiting++;
    try {
      return await history.mutex.run(() => this.#run(history, check));
    } finally {
      history.waiting--;
      if (history.waiting === 0 && history.failures === 0) this.#histories.delete(key);
    }
  }

  async #run(history: History, check: () => boolean | Promise<boolean>): Promise<boolean> {
    if (history.failures > 0 && history.waiting > MOST_WAITING) return false;
    const sinceFailure = clock.monotonic() - history.failedAt;
    if (sinceFailure > FORGET_AFTER_MS) history.failures = 0;
    const left = history.failures === 0 ? 0 : backoffDelay(PAUSES, history.failures) - sinceFailure;
    if (left > 0) await new Promise<void>((resolve) => clock.after(left, resolve, { background: true }));
    const passed = await check();
    history.failures = passed ? 0 : history.failures + 1;
    if (!passed) history.failedAt = clock.monotonic();
    return passed;
  }
}
