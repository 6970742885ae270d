import { statfs } from "node:fs/promises";

const ENOUGH_BYTES = 1 << 20;
const LOOK_EVERY_MS = 1000;
const LONGEST_WAIT_MS = 300_000;

/** Says when a change that a full disk refused is worth another try. */
export class RoomWatch {
  #timer: NodeJS.Timeout | undefined;
  #waitMs = LOOK_EVERY_MS;

  constructor(readonly folder: string, readonly onRoom: () => void) {}

  /** Each try in vain doubles the wait, since a file that is too large fills the disk anew for everyone. */
  expect(): void {
    if (this.#timer) return;
    this.#lookIn(this.#waitMs);
    this.#waitMs = Math.min(2 * this.#waitMs, LONGEST_WAIT_MS);
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#waitMs = LOOK_EVERY_MS;
  }

  #lookIn(ms: number): void {
    const timer = setTimeout(() => {
this.#look(timer);
}, ms).unref();
    this.#timer = timer;
  }

  async #look(timer: NodeJS.Timeout): Promise<void> {
    const free = await statfs(this.folder).then(({ bavail, bsize }) => bavail * bsize, () => 0);
    if (this.#timer !== timer) return;
    if (free < ENOUGH_BYTES) return this.#lookIn(LOOK_EVERY_MS);
    this.#timer = undefined;
    this.onRoom();
  }
}
