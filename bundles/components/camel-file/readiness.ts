import { clock } from "caravanserai/internal";
import type { FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { versionOf, type FileInfo } from "./store.ts";

/** What is known of one content of a file. */
interface Sighting {
  readonly version: string;
  readonly touched: number | undefined;
  /** When it was first seen as it is now. */
  readonly since: number;
}

export interface ScanTimes {
  readonly began: number;
  readonly ended: number;
}

export const isUnchanged = (before: FileInfo, now: FileInfo | undefined): boolean =>
  now !== undefined && versionOf(now) === versionOf(before) && now.touched === before.touched;

/** Remembers files from scan to scan, to tell when each has stopped changing. */
export class Readiness {
  readonly #options: FileOptions;
  readonly #sightings = new Map<string, Sighting>();

  constructor(options: FileOptions) {
    this.#options = options;
  }

  /**
   * Only a look that began after the interval proves that a file lay still for it. All that one scan finds count from its
   * end, so that files which came together are ready together, and keep their order.
   */
  waitFor(file: FoundFile, { began, ended }: ScanTimes): number {
    const { readLock, readLockCheckInterval, readLockMinAge } = this.#options;
    const still = readLock === "none" ? 0 : this.#stillSince(file, ended) + readLockCheckInterval - began;
    const oldEnough = readLockMinAge > 0 ? file.modified + readLockMinAge - clock.now() : 0;
    return Math.max(still, oldEnough, 0);
  }

  #stillSince(file: FoundFile, since: number): number {
    const known = this.#sightings.get(file.path);
    if (known?.version === versionOf(file) && known.touched === file.touched) return known.since;
    this.#sightings.set(file.path, { version: versionOf(file), touched: file.touched, since });
    return since;
  }

  forget(path: string): void {
    this.#sightings.delete(path);
  }

  keepOnly(isPresent: (path: string) => boolean): void {
    for (const path of this.#sightings.keys()) if (!isPresent(path)) this.forget(path);
  }
}
