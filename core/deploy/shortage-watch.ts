import { statfs } from "node:fs/promises";
import { Backoff, clock, requireDescriptors, type Timer } from "../internal/index.ts";

const ENOUGH_BYTES = 1 << 20;
const LOOK_EVERY_MS = 1000;

/** Says when a change that met a shortage of disk, memory or descriptors is worth another try. */
export class ShortageWatch {
  readonly #folder: string;
  readonly #onRelief: () => void;
  /** Each try in vain doubles the wait, since a file that is too large fills the disk anew for everyone. */
  readonly #backoff = new Backoff({ firstMs: LOOK_EVERY_MS, longestMs: 300_000 });
  #timer: Timer | undefined;

  constructor(folder: string, onRelief: () => void) {
    this.#folder = folder;
    this.#onRelief = onRelief;
  }

  expect(): void {
    if (!this.#timer) this.#lookIn(this.#backoff.next());
  }

  cancel(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#backoff.reset();
  }

  #lookIn(ms: number): void {
    const look = async (): Promise<void> => {
      const relieved = await this.#isOver();
      if (this.#timer !== timer) return;
      if (!relieved) return this.#lookIn(LOOK_EVERY_MS);
      this.#timer = undefined;
      this.#onRelief();
    };
    const timer = clock.after(ms, look, { background: true });
    this.#timer = timer;
  }

  async #isOver(): Promise<boolean> {
    try {
      requireDescriptors();
      const { bavail, bsize } = await statfs(this.#folder);
      return bavail * bsize >= ENOUGH_BYTES;
    } catch {
      return false;
    }
  }
}
