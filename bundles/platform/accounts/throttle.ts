import { setTimeout as sleep } from "node:timers/promises";

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;
const FORGET_AFTER_MS = 15 * 60_000;
const MOST_WAITING = 16;
const MOST_REMEMBERED = 10_000;

interface History {
  failures: number;
  failedAt: number;
  waiting: number;
  turn: Promise<unknown>;
}

/** Runs the attempts under one key in turn, and doubles the pause after each failure, so guessing in parallel gains nothing. */
export class Throttle {
  readonly #histories = new Map<string, History>();

  async attempt(key: string, check: () => boolean | Promise<boolean>): Promise<boolean> {
    const history = this.#historyOf(key);
    if (history.failures > 0 && history.waiting >= MOST_WAITING) return false;
    history.waiting++;
    const outcome = history.turn.then(() => this.#run(history, check));
    history.turn = outcome.catch(() => undefined);
    try {
      return await outcome;
    } finally {
      if (--history.waiting === 0 && history.failures === 0) this.#histories.delete(key);
    }
  }

  async #run(history: History, check: () => boolean | Promise<boolean>): Promise<boolean> {
    if (history.failures > 0 && history.waiting > MOST_WAITING) return false;
    if (Date.now() - history.failedAt > FORGET_AFTER_MS) history.failures = 0;
    const pause = history.failures === 0 ? 0 : Math.min(FIRST_DELAY_MS * 2 ** (history.failures - 1), LONGEST_DELAY_MS);
    const left = Math.min(pause, history.failedAt + pause - Date.now());
    if (left > 0) await sleep(left, undefined, { ref: false });
    const passed = await check();
    history.failures = passed ? 0 : history.failures + 1;
    if (!passed) history.failedAt = Date.now();
    return passed;
  }

  #historyOf(key: string): History {
    const history = this.#histories.get(key) ?? { failures: 0, failedAt: 0, waiting: 0, turn: Promise.resolve() };
    this.#histories.delete(key);
    this.#histories.set(key, history);
    if (this.#histories.size > MOST_REMEMBERED) this.#histories.delete(this.#histories.keys().next().value!);
    return history;
  }
}
