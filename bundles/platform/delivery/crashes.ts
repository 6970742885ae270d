// Finds the message that keeps taking the process down. It costs nothing per message until a crash has happened.
import { Problem } from "caravanserai";
import { clock, hasSiblings, Mutex, permanent, runsSingletons, thisWorker } from "caravanserai/internal";

/** After a crash, so many messages are noted on disk before they start. Those that were under way come again first. */
const WATCHED_MESSAGES = 256;
/** The first crash comes before any note, so a message is parked after one more than this. */
const NOTED_CRASHES = 3;
/** A suspect that waits for another would otherwise hold it up for ever. */
const LONGEST_TURN_MS = 30_000;
/** Present while the source is open. No message has such a key. The workers of a group share the counts, and not this. */
const OPEN = runsSingletons ? "" : `\0${thisWorker!.index}`;

/** Suspects of all sources run one at a time, so that the next crash blames only the one that causes it. */
const suspects = new Mutex();

export interface CrashStore {
  /** By message, its starts that never ended. */
  readonly map: {
    readonly size: number;
    has(key: string): boolean;
    get(key: string): number | undefined;
    set(key: string, starts: number): unknown;
    delete(key: string): unknown;
    clear(): void;
  };
  flushed(): Promise<void>;
}

export class CrashCounts {
  readonly #store: CrashStore;
  /**
   * Noted in this run, so no crash has come since. Equal messages with no id share a key, and may be under way at once.
   */
  readonly #underWay = new Set<string>();
  #toWatch = 0;
  #crashed = false;

  constructor(store: CrashStore) {
    this.#store = store;
  }

  /** Whether messages must start through `guard`. */
  get watching(): boolean {
    return this.#toWatch > 0;
  }

  async open(): Promise<void> {
    this.#crashed = hasSiblings ? this.#store.map.has(OPEN) : this.#store.map.size > 0;
    if (this.#crashed) this.watch();
    this.#store.map.set(OPEN, 0);
    await this.#flush();
  }

  /** There has been a crash, here or in a process whose messages now come here. */
  watch(): void {
    this.#toWatch = WATCHED_MESSAGES;
  }

  /** Suspects that have not come again yet stay known, for the next revision. */
  close(): void {
    if (this.#crashed && !this.watching && !hasSiblings) this.#store.map.clear();
    else this.#store.map.delete(OPEN);
  }

  /** The permanent failure of a message that has crashed the process too often. */
  failureOf(key: string, name: string): Problem | undefined {
    const crashes = this.#crashesOf(key);
    if (crashes < NOTED_CRASHES) return undefined;
    return permanent(
      new Problem("MESSAGE_CRASHES", {
        message: `${thisWorker ? "A worker" : "The process"} ended ${crashes + 1} times in a row while ${name} was being routed.`,
        hint: thisWorker
          ? "bundle:diag says whether it blocked or ran out of memory, and where. Mend that, then replay it."
          : "It may need more memory than the heap has. Stream it or raise --max-old-space-size, then replay it.",
      }),
    );
  }

  /** Notes the message on disk, then starts it. Call `ended` once it is settled. */
  async guard(key: string, start: () => Promise<void> | undefined): Promise<void> {
    const crashes = this.#crashesOf(key);
    this.#toWatch--;
    const endTurn = crashes > 0 ? await takeTurn() : undefined;
    try {
      this.#store.map.set(key, crashes + 1);
      this.#underWay.add(key);
      await this.#flush();
      await start();
    } finally {
      endTurn?.();
    }
  }

  ended(key: string): void {
    this.#store.map.delete(key);
    this.#underWay.delete(key);
  }

  #crashesOf(key: string): number {
    return (this.#store.map.get(key) ?? 0) - Number(this.#underWay.has(key));
  }

  /** A full disk is reported by the journal, and must not stop a source that does not need it. */
  #flush(): Promise<void> {
    return this.#store.flushed().catch(() => undefined);
  }
}

/** Resolves with the function that ends the turn. */
function takeTurn(): Promise<() => void> {
  return new Promise((begin) => {
    void suspects.run(async () => {
      const ended = new AbortController();
      begin(() => ended.abort());
      await clock.sleep(LONGEST_TURN_MS, ended.signal).catch(() => undefined);
    });
  });
}
