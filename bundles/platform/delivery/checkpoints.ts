import { Fifo } from "caravanserai/internal";

/** For a source that acknowledges by position: tells how far every message is done, though they finish in any order. */
export class Checkpoints<Position> {
  readonly #open = new Fifo<{ readonly position: Position; done: boolean }>();
  readonly #reached: (position: Position) => void;

  /** `reached` is called for each position, in the order of `track`, once it and all before it are done. */
  constructor(reached: (position: Position) => void) {
    this.#reached = reached;
  }

  /** The positions that have not been reached. */
  get size(): number {
    return this.#open.length;
  }

  /** Returns the function that says this position is done. */
  track(position: Position): () => void {
    const entry = { position, done: false };
    this.#open.push(entry);
    return () => {
      entry.done = true;
      while (this.#open.peekFront()?.done) this.#reached(this.#open.shift()!.position);
    };
  }
}
