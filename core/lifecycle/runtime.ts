import { join } from "node:path";
import type { BundleEvent, Container, Home, Logger, PreparedPart, Problem } from "../api/index.ts";
import { RevisionStore } from "../bundles/revision-store.ts";
import { sourceOf } from "../bundles/revision.ts";
import { etcFoldersOf } from "../home/layout.ts";
import { profilesIn } from "../config/profiles.ts";
import { ConfigStore } from "../config/store.ts";
import { ConfigWatchers } from "../config/watchers.ts";
import type { BundleRecord, StoredState } from "../home/state.ts";
import { budget, connectionCap, readOptions } from "../internal/index.ts";
import type { ContainerOptions } from "../kernel-api.ts";
import { pathOfLocation } from "../bundles/locations.ts";
import { consoleFor } from "../loader/bundle-console.ts";
import { Load } from "../loader/load.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { sightingFileOf } from "../loader/sightings.ts";
import { Watchdog, type WatchdogSetup } from "../loader/watchdog.ts";
import { Log } from "../log/log.ts";
import { Registry } from "../services/registry.ts";
import { containerConfig, type Settings } from "../settings.ts";
import { Placement } from "../workers/placement.ts";
import type { GroupSettings } from "../workers/settings.ts";
import { Suspects } from "../workers/suspects.ts";
import { BundleTable } from "./bundle-table.ts";
import type { Bundle } from "./bundle.ts";
import { describeBundle } from "./describe.ts";
import { Installation, type Staged } from "./installation.ts";
import { ChangeQueue } from "./queue.ts";

/** What came of preparing a bundle in its workers. */
export interface PlacedPreparation {
  readonly parts: readonly PreparedPart[];
  readonly problems: readonly Problem[];
}

/** The parts above the life cycle, which it calls back. */
export interface RuntimeHost {
  readonly container: Container;
  /** Installs shipped features for a bundle, and returns the capabilities that none offers. */
  provide(installation: Installation, capabilities: Iterable<string>): Promise<string[]>;
  /** Runs a step in a turn of its own and then reconciles. Nobody waits for it. */
  inBackground(step?: () => unknown): void;
  crash(load: Load, error: unknown): void;
  /** Absent in a worker. */
  prepareInWorkers?(installation: Installation, group: GroupSettings): Promise<PlacedPreparation>;
}

/** What the container holds. Each part picks the few members that it uses. */
export class Runtime {
  readonly logs: Log;
  readonly log: Logger;
  readonly registry = new Registry();
  readonly queue = new ChangeQueue();
  readonly config: ConfigStore;
  readonly configWatchers: ConfigWatchers;
  readonly revisions: RevisionStore;
  readonly watchdog: Watchdog;
  readonly suspects: Suspects;
  readonly placement: Placement;
  readonly bundles: BundleTable;
  readonly listeners = new Set<(event: BundleEvent) => void>();
  settings: Settings = readOptions(containerConfig.options, [], { subject: "etc/serai.cfg" });

  constructor(
    readonly home: Home,
    readonly options: ContainerOptions,
    readonly host: RuntimeHost,
    state: StoredState,
    watchdog: Omit<WatchdogSetup, "logFile"> = { sightingFile: options.ownsProcess ? sightingFileOf(home) : undefined },
  ) {
    this.logs = new Log(home);
    this.log = this.logs.logger("caravanserai");
    this.config = new ConfigStore(
      home,
      this.logs.masker,
      options.config,
      profilesIn(options.profile),
      etcFoldersOf(home, options),
    );
    this.configWatchers = new ConfigWatchers(this.config, this.registry);
    this.revisions = new RevisionStore(home, () => this.settings);
    this.watchdog = new Watchdog(this.log, { ...watchdog, logFile: this.logs.file.path });
    this.suspects = new Suspects(home);
    this.placement = new Placement(this.config, this.suspects);
    this.bundles = new BundleTable(home, state);
    this.watchdog.setLimits({ warnMs: this.settings.blockedThreshold, endMs: this.settings.blockTimeout });
  }

  useSettings(settings: Settings): void {
    this.settings = settings;
    budget.setLimit(settings.memoryBudget);
    connectionCap.setLimit(settings.maxConnections);
    this.watchdog.setLimits({ warnMs: settings.blockedThreshold, endMs: settings.blockTimeout });
  }

  /** Keeps the process alive after an uncaught error that belongs to no bundle. */
  logUncaughtErrors(): void {
    const message = "An uncaught error that no bundle could be named for; traceErrors in etc/serai.cfg finds it";
    process.on("uncaughtException", (error) => this.log.error(error, message));
  }

  /** Its imports are looked for among `staged` first. The change empties that map when it has ended. */
  newInstallation(record: BundleRecord, staged?: Staged): Installation {
    const providersOf = (name: string): Load[] =>
      this.bundles
        .installations(staged)
        .filter((candidate) => candidate.revision.name === name)
        .map((provider) => provider.load);
    return this.installationWith(record, this.newLoad(record, providersOf));
  }

  protected installationWith(record: BundleRecord, load: Load): Installation {
    return new Installation(record, load, this.#loggerOf(record));
  }

  protected newLoad(record: BundleRecord, providersOf: (name: string) => Load[]): Load {
    const revision = this.revisions.get(record.revision, record.location);
    return new Load(revision, {
      record,
      bundleId: record.id,
      dynamicImport: record.dynamicImport === true || revision.dynamicImport === true,
      source: sourceOf(revision, record.location),
      origin: pathOfLocation(this.home, record.location),
      cacheFolder: this.revisions.cacheFolder,
      bytecodeFolder:
        this.options.ownsProcess && !this.options.scratch ? join(this.home.data, "cache", "bytecode") : undefined,
      console: consoleFor(this.#loggerOf(record, true)),
      providersOf,
      isRetired: (own) => this.#isRetired(own),
      crash: (crashed, error) => this.host.crash(crashed, error),
    });
  }

  #loggerOf({ id, revision, location }: BundleRecord, console?: true): Logger {
    const { name, version } = this.revisions.get(revision, location);
    return this.logs.logger(name.replace(SHIPPED_SCOPE, "caravanserai."), { id, name, version }, console);
  }

  /** Its modules are evaluated anew at the next start. */
  renewLoad(installation: Installation): void {
    installation.load.dispose();
    installation.load = this.newInstallation(installation.record).load;
    installation.prepared = undefined;
  }

  /** Returns the undo. */
  listen(listener: (event: BundleEvent) => void): () => void {
    const guarded = (event: BundleEvent): void => {
      try {
        listener(event);
      } catch (error) {
        this.log.error(error, "A bundle listener failed");
      }
    };
    this.listeners.add(guarded);
    return () => {
      this.listeners.delete(guarded);
    };
  }

  announce(type: BundleEvent["type"], bundle: Bundle): void {
    if (this.listeners.size === 0) return;
    const event = { type, bundle: describeBundle(this, bundle) };
    for (const listener of [...this.listeners]) listener(event);
  }

  /** Whether a user's code has no business running any more. During a change it may be releasing what it held. */
  #isRetired(load: Load): boolean {
    if (load.shipped || this.queue.running) return false;
    const bundle = this.bundles.get(load.host.bundleId);
    if (load.disposed) return true;
    if (bundle && (bundle.activation || (!bundle.failed && this.bundles.shouldRun(bundle.record)))) return false;
    return this.bundles.importersOf(load).length === 0;
  }
}
