import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { FSWatcher } from "chokidar";
import { isUnmet, Problem, Unmet, type DeployAdmin, type DeployedFile } from "../api/index.ts";
import { isInside, writeFileAtomic } from "../internal/index.ts";
import type { Features } from "../features/features.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { startsEnded } from "../lifecycle/starting.ts";
import { Reconciler } from "./reconciler.ts";
import { locationOfPath, Scanner, type Scan } from "./scanner.ts";

/** Editors and scripts delete a file and write it anew, and that must not count as an uninstall. */
const DELETION_GRACE_MS = 200;

/** Watches the files, and reconciles one scan at a time. */
export class DeployFolder implements DeployAdmin {
  readonly scanner: Scanner;
  readonly reconciler: Reconciler;
  #passes: Promise<unknown> = Promise.resolve();
  #latestPass = async (): Promise<void> => undefined;
  #missingSince = new Map<string, number>();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(readonly runtime: Runtime, features: Features) {
    this.scanner = new Scanner(runtime);
    this.reconciler = new Reconciler(runtime, features, () => this.#inTurn(() => this.#latestPass()).catch((error: unknown) => runtime.log.error(error)));
  }

  files(): DeployedFile[] {
    return this.scanner.deployPaths().map((path) => this.#describe(path));
  }

  /** Takes the files as they are now, finished or not. Those that need the network go on in the background. */
  reconcileNow(paths?: string[]): Promise<void> {
    return this.#inTurn(() => this.#reconcile(this.scanner.scan(0, paths), () => paths === undefined));
  }

  async sync(): Promise<void> {
    await this.reconcileNow();
    await this.reconciler.fetches.ended();
    await startsEnded(this.runtime, () => true);
  }

  async put(name: string, content: Parameters<DeployAdmin["put"]>[1]): Promise<DeployedFile> {
    const path = this.#pathOf(name);
    await this.#inTurn(async () => {
      if (typeof content === "string" || content instanceof Uint8Array) return writeFileAtomic(path, content);
      const scratch = mkdtempSync(join(dirname(path), ".put-"));
      try {
        for (const [file, text] of Object.entries(content)) writeFileAtomic(this.#pathOf(file, scratch), text);
        rmSync(path, { recursive: true, force: true });
        renameSync(scratch, path);
      } finally {
        rmSync(scratch, { recursive: true, force: true });
      }
    });
    return this.#syncFile(name);
  }

  async remove(name: string): Promise<void> {
    rmSync(this.#pathOf(name), { recursive: true });
    await this.#syncFile(name);
  }

  /** Starts watching, or takes in the paths that have been added since. */
  async watch(): Promise<void> {
    const { home, options, log } = this.runtime;
    const paths = [home.etc, home.deploy, ...(options.artifacts ?? []).map((path) => resolve(path)), ...this.scanner.followedPaths().filter((path) => !isInside(home.etc, path))];
    const { watch } = await import("chokidar");
    if (this.#closed) return;
    if (this.#watcher) {
this.#watcher.add(paths);
return;
}
    const ignored = (path: string): boolean => [".git", "node_modules"].includes(basename(path));
    this.#watcher = watch(paths, { ignoreInitial: true, atomic: false, ignored });
    // Raw events too, since chokidar drops a change that follows another within 50 ms.
    for (const event of ["all", "raw", "ready"] as const) this.#watcher.on(event, () => this.#scanSoon());
    this.#watcher.on("error", (error) => log.error(error, "deploy/ and etc/ cannot be watched"));
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.reconciler.fetches.abandon(() => true);
    this.reconciler.room.cancel();
    await this.#watcher?.close();
  }

  /** Does not wait for other files' slow starts and fetches, unless this one may be waiting for them. */
  async #syncFile(name: string): Promise<DeployedFile> {
    const { runtime, reconciler } = this;
    const path = join(runtime.home.deploy, name.split("/")[0]!);
    const location = locationOfPath(runtime, path);
    let earlier = new Set<unknown>();
    await this.#inTurn(() => {
      earlier = new Set([...runtime.bundles.values()].map(({ pendingStart }) => pendingStart));
      return this.#reconcile(this.scanner.scan(0), () => true);
    });
    await reconciler.fetches.of(location)?.ended;
    const waits = (): boolean => reconciler.bundleAt(location)?.state === "Waiting";
    await startsEnded(runtime, ({ record, pendingStart }) => pendingStart !== undefined && (record.location === location || !earlier.has(pendingStart) || waits()));
    return this.#describe(path);
  }

  #reconcile(scan: Scan, isGone: (location: string) => boolean): Promise<void> {
    this.#latestPass = async () => (this.#closed ? undefined : this.reconciler.reconcile(scan, isGone));
    return this.#latestPass();
  }

  #inTurn(pass: () => Promise<void>): Promise<void> {
    const result = this.#passes.then(pass);
    this.#passes = result.catch(() => undefined);
    return result;
  }

  #scanSoon(): void {
    if (this.#timer || this.#closed) return;
    const { quietPeriod } = this.runtime.settings;
    this.#timer = setTimeout(() => {
      this.#inTurn(() => this.#scanQuietFiles(quietPeriod)).catch((error: unknown) => this.runtime.log.error(error, "deploy/ cannot be read"));
    }, quietPeriod + 2);
  }

  async #scanQuietFiles(quietPeriod: number): Promise<void> {
    this.#timer = undefined;
    if (this.#closed) return;
    // Somebody may have removed the folder itself.
    mkdirSync(this.runtime.home.deploy, { recursive: true });
    const scan = this.scanner.scan(quietPeriod);
    const earlier = this.#missingSince;
const now = performance.now();
    this.#missingSince = new Map();
    await this.#reconcile(scan, (location) => {
      const since = earlier.get(location) ?? now;
      const gone = now - since >= Math.max(DELETION_GRACE_MS, quietPeriod);
      if (!gone) this.#missingSince.set(location, since);
      return gone;
    });
    if (scan.unsettled || this.#missingSince.size > 0) this.#scanSoon();
  }

  #pathOf(name: string, folder = this.runtime.home.deploy): string {
    const path = join(folder, name);
    if (path !== folder && isInside(folder, path) && !name.startsWith("/")) return path;
    throw new Problem("LOCATION_UNSUPPORTED", { message: `"${name}" is not a name within deploy/.` });
  }

  #describe(path: string): DeployedFile {
    const location = locationOfPath(this.runtime, path);
    const bundle = this.reconciler.bundleAt(location);
    const info = bundle && this.runtime.describe(bundle);
    const step = this.reconciler.fetches.of(location)?.step ?? (this.scanner.isEmpty(path) ? "It is empty, and is read once it has content" : undefined);
    const failure = step ? new Unmet("FILE_PENDING", { message: `${step}.`, severity: "warning" }) : this.reconciler.failureAt(location);
    const problems = failure ? [failure] : bundle?.record.held ? info!.update!.problems : (info?.problems ?? []);
    return { name: basename(path), bundleId: bundle?.id, problems, state: problems.length === 0 ? "deployed" : problems.every(isUnmet) ? "waiting" : "failed" };
  }
}
