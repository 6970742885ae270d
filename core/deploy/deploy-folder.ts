import { rmSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, join, resolve } from "node:path";
import type {
  Authored,
  ChangeRecord,
  DeployAdmin,
  DeployContent,
  DeployedFile,
  Problem,
  ReleaseOptions,
  ReleasePreview,
} from "../api/index.ts";
import { clock, isInside, Mutex, requireDescriptors } from "../internal/index.ts";
import { layersBelow } from "../config/profiles.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { summarise } from "../lifecycle/change.ts";
import { asProblem } from "../loader/stacks.ts";
import { rollBack } from "../releases/rollback.ts";
import { describeFile, notInForce, type FileSources } from "./describe.ts";
import { FolderSync, type Collaborators, type PassOptions, type SyncRuntime } from "./folder-sync.ts";
import {
  pathWithin,
  place,
  placementOfContent,
  placementOfFile,
  sourcesByTarget,
  type Placement,
} from "./placement.ts";
import { locationOfPath, Scanner, type Found, type Scan, type ScannerRuntime } from "./scanner.ts";
import { ShortageWatch } from "./shortage-watch.ts";
import { Watcher } from "./watcher.ts";
import { withoutOpenFiles } from "./writers.ts";

type FolderRuntime = SyncRuntime & ScannerRuntime;

/** Editors and scripts delete a file and write it anew, and that must not count as an uninstall. */
const DELETION_GRACE_MS = 200;

/** The file system does not say who wrote a file, so its owner stands for the author. */
function ownerOf(files: readonly Found[]): string {
  const uid = [...(files[0]?.artifact?.files.values() ?? [])][0]?.stats.uid;
  if (uid === undefined) return "files";
  try {
    if (uid === process.getuid?.()) return `files of ${userInfo().username}`;
  } catch {
    // A user of an image may have no name.
  }
  return `files of uid ${uid}`;
}

/** Keeps the container in line with `deploy/` and `etc/`. */
export class DeployFolder implements DeployAdmin {
  readonly #runtime: FolderRuntime;
  readonly #collaborators: Collaborators;
  readonly #scanner: Scanner;
  readonly #sync: FolderSync;
  readonly #shortage: ShortageWatch;
  readonly #scans = new Mutex();
  #watcher: Watcher | undefined;
  #missingSince = new Map<string, number>();
  /** Why the last scan failed. */
  #unreadable: Problem | undefined;
  #closed = false;

  constructor(runtime: FolderRuntime, collaborators: Collaborators) {
    this.#runtime = runtime;
    this.#collaborators = collaborators;
    this.#scanner = new Scanner(runtime);
    this.#sync = new FolderSync(runtime, collaborators, (options) => this.#passAgain(options));
    this.#shortage = new ShortageWatch(runtime.home.data, () => {
      void this.#afterShortage();
    });
  }

  files(): DeployedFile[] {
    try {
      const files = this.#scanner.deployPaths().map((path) => this.#describe(path));
      return this.#unreadable ? [{ name: "deploy/", state: "waiting", problems: [this.#unreadable] }, ...files] : files;
    } catch (error) {
      return [
        { name: "deploy/", state: "waiting", problems: [asProblem(error, "LOCATION_UNREADABLE", "It cannot be read")] },
      ];
    }
  }

  /** Why files that no bundle speaks for are not in force. */
  problems(kind?: Found["kind"]): Problem[] {
    return this.#sync.states.problems(kind);
  }

  /** For the boot: the container's own settings come before anything else. */
  readConfiguration(): Promise<void> {
    return this.#pass(() => this.#scanner.scan(0, this.#scanner.configPaths()), { partial: true });
  }

  /** Takes the files as they are now, finished or not. Those that need the network go on in the background. */
  readAll(): Promise<void> {
    return this.#pass(() => this.#scanner.scan(0), {});
  }

  fetchesEnded(): Promise<void> {
    return this.#sync.fetches.ended();
  }

  async sync(): Promise<void> {
    await this.readAll();
    await Promise.allSettled(this.#sync.underWay());
    await this.fetchesEnded();
    await this.#collaborators.changes.reconciler.startsEnded(() => true);
  }

  async put(name: string, content: DeployContent, { author }: Authored = {}): Promise<DeployedFile> {
    const placement = placementOfContent(this.#runtime.home, name, content);
    const [file] = await this.#change([this.#topOf(name)], () => place([placement]), { author });
    return file!;
  }

  async remove(name: string, { author }: Authored = {}): Promise<void> {
    const path = pathWithin(this.#runtime.home.deploy, name);
    await this.#change([this.#topOf(name)], () => rmSync(path, { recursive: true }), { author });
  }

  async release(paths: readonly string[], options: ReleaseOptions = {}): Promise<DeployedFile[]> {
    const sources = this.#sourcesOf(paths);
    const placements = [...sources].flatMap(([target, source]): Placement[] =>
      [placementOfFile(target, source) ?? []].flat(),
    );
    return this.#change([...sources.keys()], () => place(placements), options);
  }

  preview(paths: readonly string[], { force }: ReleaseOptions = {}): Promise<ReleasePreview> {
    const { home, revisions, bundles } = this.#runtime;
    const { changes, releases } = this.#collaborators;
    return revisions.hold(async () => {
      const sources = this.#sourcesOf(paths);
      const covered = [...sources.values()].flatMap((source) => layersBelow(source, this.#runtime.config.profiles));
      const uncovered = [...sources].filter(([, source]) => !covered.includes(source));
      const targets = new Map(uncovered.map(([target, source]) => [source, target]));
      const { ready, unfinished } = new Scanner(this.#runtime).scan(0, [...targets.keys()]);
      const files = ready.map((found) => ({ ...found, location: locationOfPath(home, targets.get(found.path)!) }));
      const unchanged = files.filter(
        ({ location, id }) => !force && bundles.record.seen[location] === id && !bundles.at(location)?.record.held,
      );
      const empty = [...targets.keys()].filter((path) => !ready.some((found) => found.path === path));
      const present = new Set(this.#scanner.deployPaths().map((path) => locationOfPath(home, path)));
      const changed = files.filter((found) => !unchanged.includes(found));
      const planned = await this.#sync.preview(changed, { ready, unfinished, present, rotated: new Map() });
      const steps = [...planned.steps];
      const problems: Problem[] = [];
      for (const members of planned.changes) {
        const preview = await changes.inTurn(() => releases.preview(members));
        steps.push(...preview.steps);
        problems.push(...preview.problems);
      }
      for (const { path } of unchanged) {
        const file = this.#describe(targets.get(path)!);
        problems.push(...file.problems.map((problem) => summarise([problem], [`the file is ${file.name}`])));
      }
      for (const path of empty) problems.push(...notInForce("waiting", `${basename(path)} is empty.`).problems);
      return { steps, problems };
    });
  }

  history(): ChangeRecord[] {
    return this.#collaborators.releases.history.list();
  }

  rollback({ author = "program", id }: Authored & { readonly id?: number } = {}): Promise<ChangeRecord> {
    const { changes, releases } = this.#collaborators;
    return changes.inTurn(() => rollBack(this.#runtime, changes, releases, author, id));
  }

  /** Starts watching, or takes in the paths that have been added since. */
  watch(): Promise<void> {
    if (this.#closed) return Promise.resolve();
    const { home, options, log } = this.#runtime;
    this.#watcher ??= new Watcher({
      log,
      paths: () => [
        home.etc,
        home.deploy,
        ...(options.artifacts ?? []).map((path) => resolve(path)),
        ...this.#scanner.followedPaths().filter((path) => !isInside(home.etc, path)),
      ],
      quietMs: () => this.#runtime.settings.quietPeriod,
      scan: () => this.#rescan(),
    });
    return this.#watcher.follow();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#sync.fetches.abandon(() => true);
    this.#shortage.cancel();
    await this.#watcher?.close();
  }

  #topOf(name: string): string {
    return join(this.#runtime.home.deploy, name.split("/")[0]!);
  }

  #sourcesOf(paths: readonly string[]): Map<string, string> {
    const { home } = this.#runtime;
    return sourcesByTarget(
      home,
      paths.map((path) => resolve(home.base, path)),
      this.#scanner.followedPaths(),
      this.#runtime.config.profiles,
    );
  }

  #describe(path: string): DeployedFile {
    const sources: FileSources = {
      runtime: this.#runtime,
      scanner: this.#scanner,
      sync: this.#sync,
      history: this.#collaborators.releases.history,
    };
    return describeFile(sources, path);
  }

  /** Changes files between two scans and waits for them. It waits for other files' slow starts only if these may need them. */
  async #change(
    paths: readonly string[],
    write: () => void,
    { author = "program", force = false }: ReleaseOptions,
  ): Promise<DeployedFile[]> {
    const { home, bundles } = this.#runtime;
    const locations = paths.map((path) => locationOfPath(home, path));
    const earlierStarts = new Set(bundles.all().map(({ pendingStart }) => pendingStart));
    // What was refused gets another try. A rollback, a stop and an uninstall hold, unless they are overruled.
    const wasRefused = (location: string): boolean =>
      bundles.at(location)?.record.held !== undefined || this.#sync.states.failureAt(location) !== undefined;
    const again = force ? locations : locations.filter(wasRefused);
    const scan = (): Scan => {
      write();
      return this.#scanner.scan(0);
    };
    await this.#pass(scan, { author, again, start: force });
    for (const location of locations) {
      await Promise.allSettled(this.#sync.underWay(location));
      await this.#sync.fetches.of(location)?.ended;
    }
    const waits = (): boolean => locations.some((location) => bundles.at(location)?.state === "Waiting");
    const matters = ({ record, pendingStart }: Bundle): boolean =>
      locations.includes(record.location) || !earlierStarts.has(pendingStart) || waits();
    await this.#collaborators.changes.reconciler.startsEnded(matters);
    return paths.map((written) => {
      // A profile's file speaks for those below it.
      const { profiles } = this.#runtime.config;
      const path = this.#scanner.configPaths().find((top) => layersBelow(top, profiles).includes(written)) ?? written;
      const scanned = this.#scanner.known(path) !== undefined;
      return scanned
        ? this.#describe(path)
        : {
            name: basename(path),
            ...notInForce("ignored", "Files with such a name, and all files in safe mode, are not deployed."),
          };
    });
  }

  /** One scan, and the release of what it finds. The next scan need not wait for that release. */
  async #pass(scan: () => Scan | Promise<Scan | undefined>, options: PassOptions): Promise<void> {
    const begun = await this.#scans.run(async () => {
      requireDescriptors();
      const found = await scan();
      this.#unreadable = undefined;
      return found && this.#sync.begin(found, options, ownerOf);
    });
    await begun?.ended;
    const isShort = this.#sync.states.keptOutByShortage().length > 0 || this.#collaborators.releases.awaitsRelief;
    if (isShort && !this.#closed) this.#shortage.expect();
    else this.#shortage.cancel();
  }

  async #afterShortage(): Promise<void> {
    await this.#passAgain({ again: this.#sync.states.keptOutByShortage() });
    // What is left is deletions and replaced secrets, which no file stands for.
    if (this.#collaborators.releases.awaitsRelief) this.#collaborators.releases.relieve();
  }

  async #passAgain(options: PassOptions = {}): Promise<void> {
    const scan = async (): Promise<Scan | undefined> =>
      this.#watcher ? this.#scanFinishedFiles() : this.#scanner.scan(0);
    if (!this.#closed) await this.#pass(scan, options).catch((error: unknown) => this.#noteUnreadable(error));
  }

  /** Resolves when the scan has ended, with how long it took. */
  #rescan(): Promise<number> {
    return new Promise((scanned) => {
      void this.#pass(() => this.#scanFinishedFiles(scanned), {})
        .catch((error: unknown) => this.#noteUnreadable(error))
        .finally(() => scanned(0));
    });
  }

  /** Returns nothing while a file that has just gone may yet come back. `onScanned` hears how long a scan that found nothing new took. */
  async #scanFinishedFiles(onScanned?: (ms: number) => void): Promise<Scan | undefined> {
    if (this.#closed) return undefined;
    const { quietPeriod } = this.#runtime.settings;
    const began = clock.monotonic();
    const scan = this.#scanner.scan(quietPeriod);
    const now = clock.monotonic();
    const fresh = scan.ready.filter((found) => this.#sync.awaitsRelease(found));
    // The first look at a file includes hashing it, which says nothing of the next look.
    onScanned?.(fresh.length > 0 ? 0 : now - began);
    this.#missingSince = new Map(
      this.#sync.missing(scan).map((location) => [location, this.#missingSince.get(location) ?? now]),
    );
    const inGrace = [...this.#missingSince.values()].some(
      (since) => now - since < Math.max(DELETION_GRACE_MS, quietPeriod),
    );
    if (inGrace || scan.unfinished.length > 0) this.#watcher?.scanSoon();
    const { deploy, etc } = this.#runtime.home;
    return inGrace ? undefined : withoutOpenFiles(scan, fresh, [deploy, etc]);
  }

  #noteUnreadable(error: unknown): void {
    if (this.#closed) return;
    const problem = asProblem(error, "LOCATION_UNREADABLE", "deploy/ and etc/ cannot be read");
    if (problem.message !== this.#unreadable?.message)
      this.#runtime.log.error(problem, "Nothing is deployed or undeployed until this is over");
    this.#unreadable = problem;
    if (!this.#watcher) this.#shortage.expect();
  }
}
