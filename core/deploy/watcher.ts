import { realpathSync } from "node:fs";
import { basename } from "node:path";
import type { FSWatcher } from "chokidar";
import type { Logger } from "../api/index.ts";
import { clock, Mutex, type Timer } from "../internal/index.ts";

/** Events get lost: on network and overlay file systems, when a link is swapped, and when descriptors run short. */
const RESCAN_MS = 1000;
/** Rescans take at most one part in so many of the thread's time. */
const RESCAN_SHARE = 200;
const LONGEST_RESCAN_MS = 30_000;
/** Files that are written without a pause, such as a log, must not hold up the others for good. */
const LONGEST_BURST_MS = 2000;

export interface WatchTarget {
  readonly log: Logger;
  paths(): string[];
  quietMs(): number;
  /** Returns how long the scan held the thread. It must not reject. */
  scan(): Promise<number>;
}

function realPathOf(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return "";
  }
}

/** Asks for a scan when the files have been quiet after an event, and now and then without one. */
export class Watcher {
  readonly #target: WatchTarget;
  readonly #renewing = new Mutex();
  #watcher: FSWatcher | undefined;
  /** Where the watched paths led when the watch began. */
  #watched = "";
  #timer: Timer | undefined;
  #burstBegan: number | undefined;
  #failed = false;
  #closed = false;

  constructor(target: WatchTarget) {
    this.#target = target;
  }

  /** Begins the watch, and begins it anew if there are other paths or a link leads elsewhere. */
  follow(): Promise<void> {
    return this.#renewing.run(async () => {
      const { log } = this.#target;
      const paths = this.#target.paths();
      const watched = paths.map(realPathOf).join("\n");
      if (watched === this.#watched) return;
      const { watch } = await import("chokidar");
      await this.#watcher?.close();
      if (this.#closed) return;
      const ignored = (path: string): boolean => [".git", "node_modules"].includes(basename(path));
      this.#watcher = watch(paths, { ignoreInitial: true, atomic: false, ignored });
      this.#watched = watched;
      // Raw events too, since chokidar drops a change that follows another within 50 ms.
      for (const event of ["all", "raw", "ready"] as const) this.#watcher.on(event, () => this.scanSoon());
      this.#watcher.on("error", (error) => {
        if (!this.#failed) log.warn(error, "deploy/ and etc/ cannot be watched, so changes are found by rescans alone");
        this.#failed = true;
      });
      this.scanSoon();
    });
  }

  /** Each call puts the scan off, so that files which arrive one after another are found together. */
  scanSoon(): void {
    const now = clock.monotonic();
    this.#burstBegan ??= now;
    if (now - this.#burstBegan < LONGEST_BURST_MS) this.#scanIn(this.#target.quietMs() + 2);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#timer?.cancel();
    await this.#renewing.run(() => this.#watcher?.close());
  }

  #scanIn(ms: number): void {
    this.#timer?.cancel();
    if (!this.#closed) this.#timer = clock.after(ms, () => this.#scan(), { background: true });
  }

  async #scan(): Promise<void> {
    this.#burstBegan = undefined;
    const tookMs = await this.#target.scan();
    await this.follow().catch((error: unknown) => this.#target.log.debug(error));
    if (this.#burstBegan === undefined)
      this.#scanIn(Math.min(LONGEST_RESCAN_MS, Math.max(RESCAN_MS, tookMs * RESCAN_SHARE)));
  }
}
