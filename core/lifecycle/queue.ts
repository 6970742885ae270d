/** Runs changes one at a time, in the order asked. */
export class ChangeQueue {
  #tail: Promise<unknown> = Promise.resolve();
  #afterwards: (() => Promise<void>)[] | undefined;

  get running(): boolean {
    return this.#afterwards !== undefined;
  }

  run<T>(change: () => Promise<T>): Promise<T> {
    const result = this.#tail.then(async () => {
      const afterwards: (() => Promise<void>)[] = (this.#afterwards = []);
      try {
        return await change();
      } finally {
        for (const action of afterwards) await action();
        this.#afterwards = undefined;
      }
    });
    this.#tail = result.catch(() => undefined);
    return result;
  }

  /** `action` must not reject. */
  afterChange(action: () => Promise<void>): void {
    if (this.#afterwards) this.#afterwards.push(action);
    else
      queueMicrotask(() => {
        void action();
      });
  }
}
