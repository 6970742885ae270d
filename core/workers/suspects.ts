// The revisions that have blocked or crashed the container, in data/suspects.json.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Home, Logger } from "../api/index.ts";
import { clock, writeFileAtomic } from "../internal/index.ts";
import { describeSighting, sightingFileOf, takeSighting } from "../loader/sightings.ts";

interface Suspect {
  readonly revision: string;
  readonly strikes: number;
  readonly reason: string;
}

/** One crash may be chance: the operator may have ended the process just then. */
const STRIKES_TO_ISOLATE = 2;
const MOST_KEPT = 100;

export class Suspects {
  readonly #home: Home;
  readonly #file: string;
  #all: Suspect[] = [];

  constructor(home: Home) {
    this.#home = home;
    this.#file = join(home.data, "suspects.json");
  }

  /** Why this revision may no longer run in the main process. */
  reasonToIsolate(revision: string): string | undefined {
    return this.#all.find((suspect) => suspect.revision === revision && suspect.strikes >= STRIKES_TO_ISOLATE)?.reason;
  }

  /** Reads what earlier processes have left. Neither a damaged file nor a full disk may keep the container from starting. */
  load(log: Logger): void {
    try {
      if (existsSync(this.#file)) this.#all = [...(JSON.parse(readFileSync(this.#file, "utf8")) as Suspect[])];
    } catch (error) {
      log.warn(error, "data/suspects.json cannot be read, so no bundle is isolated for an earlier fault");
    }
    try {
      this.#addLastEnd(log);
    } catch (error) {
      log.warn(error, "data/suspects.json cannot be written");
    }
  }

  #addLastEnd(log: Logger): void {
    const sighting = takeSighting(sightingFileOf(this.#home));
    if (!sighting?.culprit) return;
    const { revision } = sighting.culprit;
    const earlier = this.#all.find((suspect) => suspect.revision === revision)?.strikes ?? 0;
    const strikes = sighting.kind === "blocked" ? STRIKES_TO_ISOLATE : earlier + 1;
    const reason = `The container ended before ${new Date(clock.now()).toISOString()}: ${describeSighting(sighting)}.`;
    const others = this.#all.filter((suspect) => suspect.revision !== revision);
    this.#all = [...others, { revision, strikes, reason }].slice(-MOST_KEPT);
    log.error(strikes < STRIKES_TO_ISOLATE ? reason : `${reason} It runs in a worker of its own until it is changed.`);
    writeFileAtomic(this.#file, JSON.stringify(this.#all, undefined, 1));
  }
}
