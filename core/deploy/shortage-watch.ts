import { closeSync, openSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { devNull } from "node:os";
import { Backoff, clock, type Timer } from "../internal/index.ts";

const ENOUGH_BYTES = 1 << 20;
const ENOUGH_DESCRIPTORS = 16;
const LOOK_EVERY_MS = 1000;

/** Throws unless a few files can be opened. Node remembers a module that it could not read as broken, so none is loaded without. */
export function requireDescriptors(): void {
  const opened: number[] = [];
  try {
    while (opened.length < ENOUGH_DESCRIPTORS) opened.push(openSync(devNull, "r"));
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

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
