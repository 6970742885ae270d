// The clocks. Every timer goes through one, so that long waits work and a test can replace time.

/** Node fires a timer that is set for longer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

export interface TimerOptions {
  /** The timer alone does not keep the process running. */
  readonly background?: boolean;
  /** The action runs early, after this much of the machine's time, so that its owner notices a time of day that was set. */
  readonly recheckMs?: number;
}

/** Where the clock gets its time. Without `recheckMs`, `schedule` is never asked for more than Node's timers can wait. */
export interface TimeSource {
  now(): number;
  monotonic(): number;
  schedule(ms: number, action: () => void, options: TimerOptions): Timer;
}

export const SYSTEM_TIME: TimeSource = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  schedule(ms, action, { background, recheckMs = ms }) {
    const timeout = setTimeout(action, Math.min(ms, recheckMs));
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
    if (!(ms > LONGEST_TIMER_MS) || options.recheckMs !== undefined)
      return this.#source.schedule(Math.max(0, ms), action, options);
    const due = this.monotonic() + ms;
    const waitForTheRest = (): void => {
      // A part may have ended late.
      part = this.after(due - this.monotonic(), action, options);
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

/** For the container's own deadlines, connections and measurements. The test kit moves only its time of day. */
export const clock = new Clock();

/** For the waits that a flow asks for: delays, timeouts, retries and schedules. The test kit advances it, so never mix its `monotonic` with the other's. */
export const flowClock = new Clock();

/** Whether the work ended in time. It rejects if the work does. */
export async function finishesWithin(milliseconds: number, work: unknown): Promise<boolean> {
  let timer: Timer | undefined;
  const timedOut = new Promise<boolean>((resolve) => {
    timer = clock.after(milliseconds, () => resolve(false));
  });
  try {
    return await Promise.race([Promise.resolve(work).then(() => true), timedOut]);
  } finally {
    timer?.cancel();
  }
}
