// How long a file has lain unchanged. Its own time says so only while the disk's clock and ours agree, and a clock
// that has been set, or a file server's, would make half of a release look finished.

import type { Artifact } from "../bundles/artifact.ts";
import { clock } from "../internal/clock.ts";

/** Some file systems keep their times in whole seconds. */
const COARSEST_MS = 1000;

interface Sighting {
  readonly signature: string;
  /** By the monotonic clock. */
  readonly changedAt: number;
}

export class FileAges {
  #earlier = new Map<string, Sighting>();
  #current = new Map<string, Sighting>();
  #lastScanAt = -Infinity;

  of(path: string, { signature, changedAt }: Pick<Artifact, "signature" | "changedAt">): number {
    const now = clock.monotonic();
    let sighting = this.#earlier.get(path);
    if (sighting?.signature !== signature) {
      // It was not like this at the last scan, so its time must lie since then.
      const stated = clock.now() - changedAt;
      const isCredible = stated >= 0 && stated <= now - this.#lastScanAt + COARSEST_MS;
      sighting = { signature, changedAt: isCredible ? now - stated : now };
    }
    this.#current.set(path, sighting);
    return now - sighting.changedAt;
  }

  endScan(): void {
    this.#earlier = this.#current;
    this.#current = new Map();
    this.#lastScanAt = clock.monotonic();
  }
}
