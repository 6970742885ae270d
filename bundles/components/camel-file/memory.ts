import { stepState, type RunningSite, type StepState } from "caravanserai/camel-core";
import { describe, type FoundFile } from "./names.ts";
import type { ReadingPlan } from "./plan.ts";
import { versionOf } from "./store.ts";

const REMEMBERED_KEYS = 100_000;

/** Knows which files an endpoint has read already. */
export interface Memory {
  knows(file: FoundFile): boolean | Promise<boolean>;
  note(file: FoundFile): unknown;
  endScan?(): void;
}

/**
 * Format 1: a map from each key to the size and time of the file that was read. While the route runs the key alone
 * counts, as in Camel. Camel would read every file again at the next start; this reads those that have changed.
 */
class StoredMemory implements Memory {
  readonly #stored: StepState<string>;
  readonly #keyOf: (file: FoundFile) => string;
  /** The scan in which each key was last met. */
  readonly #lastSeen = new Map<string, number>();
  #scan = 0;

  constructor(stored: StepState<string>, keyOf: (file: FoundFile) => string) {
    this.#stored = stored;
    this.#keyOf = keyOf;
  }

  knows(file: FoundFile): boolean {
    const key = this.#keyOf(file);
    const known = this.#lastSeen.has(key) || this.#stored.map.get(key) === versionOf(file);
    if (known) this.#lastSeen.set(key, this.#scan);
    return known;
  }

  note(file: FoundFile): Promise<void> {
    const key = this.#keyOf(file);
    this.#lastSeen.set(key, this.#scan);
    this.#stored.map.set(key, versionOf(file));
    return this.#stored.flushed();
  }

  /** Forgets only the keys of files that are gone, so a folder of any size is never read round and round. */
  endScan(): void {
    const { map } = this.#stored;
    for (const key of map.keys()) {
      if (map.size <= REMEMBERED_KEYS) break;
      if (this.#lastSeen.get(key) === this.#scan) continue;
      map.delete(key);
      this.#lastSeen.delete(key);
    }
    this.#scan++;
  }
}

export type Keep = <T>(format: string) => StepState<T>;

/**
 * A source remembers in the journal. A step that polls, as for a lookup table at each start, remembers only while it
 * runs.
 */
export function keeping(role: "consume" | "poll", site: RunningSite, folder: string): Keep {
  return role === "consume"
    ? (format) => stepState(site, `${format} ${folder}`)
    : () => ({ map: new Map(), flushed: () => Promise.resolve() });
}

export function memoryFor({ idempotent, key, repository }: ReadingPlan, site: RunningSite, keep: Keep): Memory {
  const keyOf = (file: FoundFile): string => (key ? key(describe(file, site)) : file.path);
  if (!idempotent) return { knows: () => false, note: () => undefined };
  if (!repository) return new StoredMemory(keep("files-read/1"), keyOf);
  return {
    knows: (file) => repository().contains(keyOf(file)),
    async note(file) {
      await repository().add(keyOf(file));
      await repository().confirm?.(keyOf(file));
    },
  };
}
