import pLimit from "p-limit";

/** Runs tasks one at a time, in the order in which they were given. A task that fails does not hold up the next. */
export class Mutex {
  readonly #limit = pLimit(1);

  /** Whether a task is running or waiting. */
  get busy(): boolean {
    return this.#limit.activeCount + this.#limit.pendingCount > 0;
  }

  run<T>(task: () => T | PromiseLike<T>): Promise<T> {
    return this.#limit(task);
  }

  /** Resolves when the tasks given so far have ended, whatever their outcome. */
  idle(): Promise<void> {
    return this.run(() => undefined);
  }
}

/** A `Mutex` for each key. It costs nothing for a key that is not in use. */
export class KeyedMutex {
  readonly #latest = new Map<string, Promise<unknown>>();

  async run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const running = this.#latest.get(key)?.then(task, task) ?? task();
    this.#latest.set(key, running);
    try {
      return await running;
    } finally {
      if (this.#latest.get(key) === running) this.#latest.delete(key);
    }
  }
}
