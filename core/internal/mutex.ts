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
