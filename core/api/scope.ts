export type Undo = () => unknown;

/** Owns what was acquired. Closing undoes it newest first, awaits each step and goes on past failures. */
export class Scope {
  readonly #holdings = new Set<{ readonly label: string; readonly undo: Undo }>();
  #closing: Promise<unknown[]> | undefined;
  #closed = false;

  get closed(): boolean {
    return this.#closed;
  }

  get labels(): string[] {
    return [...this.#holdings].map(({ label }) => label);
  }

  /** Returns a function that undoes it early. A closed scope undoes it at once and throws. */
  own(label: string, undo: Undo): () => Promise<void> {
    if (this.#closed) {
      void Promise.resolve(undo()).catch(() => undefined);
      throw new Error(`Cannot acquire ${label}: its owner has stopped.`);
    }
    const holding = { label, undo };
    this.#holdings.add(holding);
    return async () => {
      if (this.#holdings.delete(holding)) await undo();
    };
  }

  /** A scope that closes with this one, or earlier. */
  child(label: string): Scope {
    const child = new Scope();
    const holding = { label, undo: () => child.close() };
    child.own(label, () => this.#holdings.delete(holding));
    if (this.#closed) throw new Error(`Cannot acquire ${label}: its owner has stopped.`);
    this.#holdings.add(holding);
    return child;
  }

  /** Rejects with every failure, once all is undone. `limit` may bound each step. */
  async close(limit: (label: string, step: unknown) => unknown = (_label, step) => step): Promise<void> {
    this.#closing ??= this.#undoAll(limit);
    const failures = await this.#closing;
    if (failures.length > 0) throw failures.length === 1 ? failures[0] : new AggregateError(failures);
  }

  async #undoAll(limit: (label: string, step: unknown) => unknown): Promise<unknown[]> {
    this.#closed = true;
    const failures: unknown[] = [];
    for (const holding of [...this.#holdings].reverse()) {
      try {
        if (this.#holdings.delete(holding)) await limit(holding.label, holding.undo());
      } catch (error) {
        failures.push(error);
      }
    }
    return failures;
  }
}
