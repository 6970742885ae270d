import { after, type Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { separateCredentials } from "../message/credentials.ts";
import { CALLED, InternalProperty } from "../message/state.ts";
import { runBranch } from "./flow.ts";

export interface Part {
  readonly split: Split;
  readonly index: number;
  /** Lets the next part start while this one waits at an aggregate. */
  readonly release: () => void;
}

export const PART = new InternalProperty<Part>("Part");
/** The split whose parts this message is the aggregate of. */
export const JOINED = new InternalProperty<Split>("Joined");

/** One run of an `iterate` or a `clone`. */
export class Split {
  readonly id: string | undefined;
  readonly size: number;
  /** The part of another split that this one has begun in. */
  readonly outer: Part | undefined;
  /** The aggregate that has come through the mediators behind the split. */
  result: Exchange | undefined;
  readonly #branches: Promise<void>[] = [];
  /** Undefined once it has ended. */
  #endings: (() => void)[] | undefined = [];

  constructor(id: string | undefined, size: number, outer: Part | undefined) {
    this.id = id;
    this.size = size;
    this.outer = outer;
  }

  /** Resolves when the part has ended, or waits at an aggregate. */
  run(x: Exchange, index: number, work: Processor): Promise<void> {
    return new Promise((release) => {
      PART.set(x, { split: this, index, release });
      separateCredentials(x);
      CALLED.set(x, undefined);
      JOINED.set(x, undefined);
      x.properties.set(this.id ? `messageSequence.${this.id}` : "messageSequence", `${index}/${this.size}`);
      const running = after(runBranch(x, work), release);
      if (running) this.#branches.push(running);
    });
  }

  /** Runs when no further part can come to an aggregate. */
  onEnd(action: () => void): void {
    if (this.#endings) this.#endings.push(action);
    else action();
  }

  async end(): Promise<void> {
    const endings = this.#endings ?? [];
    this.#endings = undefined;
    for (const ending of endings) ending();
    await Promise.all(this.#branches);
  }
}
