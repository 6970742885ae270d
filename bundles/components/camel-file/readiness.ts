import type { FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { versionOf, type FileInfo } from "./store.ts";

const LONGEST_RETRY_DELAY = 3_600_000;

/** What is known of one content of a file. */
export interface Sighting {
  readonly version: string;
  touched: number | undefined;
  /** When it was first seen as it is now. */
  since: number;
  attempts: number;
  retryAt: number;
}

export const isUnchanged = (before: FileInfo, now: FileInfo | undefined): boolean =>
  now !== undefined && versionOf(now) === versionOf(before) && now.touched === before.touched;

/** Remembers files from scan to scan, to tell when each has stopped changing and when one that failed is due again. */
export class Readiness {
  readonly #options: FileOptions;
  readonly #sightings = new Map<string, Sighting>();

  constructor(options: FileOptions) {
    this.#options = options;
  }

  /** `began` is when the scan began: only a look taken after the interval proves that a file lay still for it. */
  waitFor(file: FoundFile, began: number): number {
    const sighting = this.of(file);
    if (sighting.touched !== file.touched) [sighting.touched, sighting.since] = [file.touched, performance.now()];
    const { readLock, readLockCheckInterval, readLockMinAge } = this.#options;
    const still = readLock === "none" ? 0 : sighting.since + readLockCheckInterval - began;
    return Math.max(
      still,
      sighting.retryAt - began,
      readLockMinAge > 0 ? file.modified + readLockMinAge - Date.now() : 0,
      0,
    );
  }

  of(file: FoundFile): Sighting {
    let sighting = this.#sightings.get(file.path);
    if (sighting?.version === versionOf(file)) return sighting;
    sighting = { version: versionOf(file), touched: file.touched, since: performance.now(), attempts: 0, retryAt: 0 };
    this.#sightings.set(file.path, sighting);
    return sighting;
  }

  /** Gives the wait. */
  backOff(sighting: Sighting): number {
    const wait = Math.min(this.#options.retryDelay * 2 ** (sighting.attempts - 1), LONGEST_RETRY_DELAY);
    sighting.retryAt = performance.now() + wait;
    return wait;
  }

  forget(path: string): void {
    this.#sightings.delete(path);
  }

  keepOnly(isPresent: (path: string) => boolean): void {
    for (const path of this.#sightings.keys()) if (!isPresent(path)) this.forget(path);
  }
}
