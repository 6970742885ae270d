// A writer that cannot be seen, on another machine or under another account, may only have paused. What it writes next
// lands in the file that has been moved away as done. So such files are looked at again for a while.

import type { Logger } from "caravanserai";
import { backoffDelay, clock, forgetOldest } from "caravanserai/internal";
import { moveKeepingBoth, type FoundFile } from "./names.ts";
import type { Store } from "./store.ts";

const MOST_FILES = 1000;
/** With the default check interval, the last look is after some twenty minutes. */
const LOOKS = 7;
const PAUSE_GROWTH = 3;
const LONGEST_PAUSE_MS = 900_000;

interface Watched {
  readonly file: FoundFile;
  looks: number;
  dueAt: number;
}

export class ArchiveWatch {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #firstMs: number;
  /** By where each file is now. */
  readonly #watched = new Map<string, Watched>();

  constructor(store: Store, log: Logger, firstMs: number) {
    this.#store = store;
    this.#log = log;
    this.#firstMs = firstMs;
  }

  add(file: FoundFile, place: string): void {
    this.#watched.delete(place);
    this.#watched.set(place, { file, looks: 0, dueAt: clock.monotonic() + this.#firstMs });
    forgetOldest(this.#watched, MOST_FILES);
  }

  /** Moves those that have grown back to where they were found. */
  async putBackGrown(): Promise<void> {
    const now = clock.monotonic();
    const due = [...this.#watched].filter(([, { dueAt }]) => dueAt <= now);
    await Promise.all(due.map(([place, watched]) => this.#look(place, watched)));
  }

  async #look(place: string, watched: Watched): Promise<void> {
    const { file } = watched;
    // An account may be allowed to move files into a folder, and not to look there.
    const info = await this.#store.stat(place).catch(() => undefined);
    const isSameFile = info !== undefined && info.inode === file.inode;
    const hasGrown = isSameFile && info.size > file.size;
    const policy = { firstMs: this.#firstMs, longestMs: LONGEST_PAUSE_MS, multiplier: PAUSE_GROWTH };
    watched.looks++;
    watched.dueAt = clock.monotonic() + backoffDelay(policy, watched.looks + 1);
    if (hasGrown) {
      await moveKeepingBoth(this.#store, place, file.path);
      const label = this.#store.prefix + file.path;
      this.#log.warn(
        "%s grew after it was read, and will be read again. Raise readLockCheckInterval, or use doneFileName.",
        label,
      );
    }
    if (hasGrown || !isSameFile || watched.looks === LOOKS) this.#watched.delete(place);
  }
}
