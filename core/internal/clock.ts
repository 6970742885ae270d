// The one clock. Every timer goes through it, so that long waits work and a test can replace time.

/** Node fires a timer that is set for longer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

export interface TimerOptions {
  /** The timer alone does not keep the process running. */
  readonly background?: boolean;
}

/** Where the clock gets its time. `schedule` is never asked for more than Node's timers can wait. */
export interface TimeSource {
  now(): number;
  monotonic(): number;
  schedule(ms: number, action: () => void, options: TimerOptions): Timer;
}

const SYSTEM_TIME: TimeSource = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  schedule(ms, action, { background }) {
    const timeout = setTimeout(action, ms);
    if (background) timeout.unref();
    return { cancel: () => clearTimeout(timeout) };
  },
};

class Clock {
  #source = SYSTEM_TIME;

  /** The time of day, for what is stored or shown. It can jump, so never measure an interval with it. */
  now(): number {
    return this.#source.now();
  }

  /** Milliseconds since some moment, for intervals. Setting the machine's clock does not move it. */
  monotonic(): number {
    return this.#source.monotonic();
  }

  /** Runs `action` once, after a wait of any length. */
  after(ms: number, action: () => void, options: TimerOptions = {}): Timer {
    if (!(ms > LONGEST_TIMER_MS)) return this.#source.schedule(Math.max(0, ms), action, options);
    const waitForTheRest = (): void => {
      part = this.after(ms - LONGEST_TIMER_MS, action, options);
    };
    let part = this.#source.schedule(LONGEST_TIMER_MS, waitForTheRest, options);
    return { cancel: () => part.cancel() };
  }

  /** Runs `action` again and again, `ms` apart. */
  every(ms: number, action: () => void, options: TimerOptions = {}): Timer {
    const tick = (): void => {
      next = this.after(ms, tick, options);
      action();
    };
    let next = this.after(ms, tick, options);
    return { cancel: () => next.cancel() };
  }

  /** Rejects with the signal's reason when that aborts first. */
  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        timer.cancel();
        reject(signal!.reason);
      };
      const timer = this.after(ms, () => {
        signal?.removeEventListener("abort", abort);
        resolve();
      });
      signal?.addEventListener("abort", abort, { once: true });
    });
  }

  /** For tests. Timers that are already set keep their old source. Returns the undo. */
  use(source: TimeSource): () => void {
    const before = this.#source;
    this.#source = source;
    return () => {
      this.#source = before;
    };
  }
}

export const clock = new Clock();
