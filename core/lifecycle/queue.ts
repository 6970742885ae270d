import { Mutex } from "../internal/index.ts";

type Action = () => Promise<void>;

interface Turn {
  readonly afterwards: Action[];
  end(): void;
}

/** Gives changes their turns, one at a time and in the order asked. */
export class ChangeQueue {
  readonly #mutex = new Mutex();
  #turn: Turn | undefined;
  #waiting = 0;

  get running(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether another change waits for its turn. */
  get contended(): boolean {
    return this.#waiting > 0;
  }

  async run<T>(change: () => Promise<T>): Promise<T> {
    const afterwards: Action[] = [];
    await this.#beginTurn(afterwards);
    try {
      return await change();
    } finally {
      for (const action of afterwards) await action();
      this.#endTurn();
    }
  }

  /**
   * Lets other changes run until `wait` has ended. The caller must leave nothing half done, and trust nothing that it
   * read before.
   */
  async stepAside(wait: Promise<void>): Promise<void> {
    const { afterwards } = this.#turn!;
    this.#endTurn();
    await Promise.allSettled([wait]);
    await this.#beginTurn(afterwards);
  }

  /** `action` must not reject. */
  afterChange(action: Action): void {
    if (this.#turn) this.#turn.afterwards.push(action);
    else void Promise.resolve().then(action);
  }

  #beginTurn(afterwards: Action[]): Promise<void> {
    this.#waiting++;
    return new Promise((begin) => {
      const hold = (): Promise<void> =>
        new Promise((end) => {
          this.#waiting--;
          this.#turn = { afterwards, end };
          begin();
        });
      void this.#mutex.run(hold);
    });
  }

  #endTurn(): void {
    this.#turn!.end();
    this.#turn = undefined;
  }
}
