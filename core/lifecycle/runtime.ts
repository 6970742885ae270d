import type { BundleEvent, Container, Home, Logger } from "../api/index.ts";
import { RevisionStore } from "../bundles/revision-store.ts";
import { sourceOf } from "../bundles/revision.ts";
import { etcFoldersOf } from "../home/layout.ts";
import { profilesIn } from "../config/profiles.ts";
import { ConfigStore } from "../config/store.ts";
import { ConfigWatchers } from "../config/watchers.ts";
import type { BundleRecord, StoredState } from "../home/state.ts";
import { readOptions } from "../internal/index.ts";
import type { ContainerOptions } from "../kernel-api.ts";
import { pathOfLocation } from "../bundles/locations.ts";
import { consoleFor } from "../loader/bundle-console.ts";
import { Load } from "../loader/load.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { Watchdog } from "../loader/watchdog.ts";
import { Log } from "../log/log.ts";
import { Registry } from "../services/registry.ts";
import { containerConfig, type Settings } from "../settings.ts";
import { BundleTable } from "./bundle-table.ts";
import type { Bundle } from "./bundle.ts";
import { describeBundle } from "./describe.ts";
import { Installation, type Staged } from "./installation.ts";
import { ChangeQueue } from "./queue.ts";

/** The parts above the life cycle, which it calls back. */
export interface RuntimeHost {
  readonly container: Container;
  /** Installs shipped features for a bundle, and returns the capabilities that none offers. */
  provide(installation: Installation, capabilities: Iterable<string>): Promise<string[]>;
  /** Runs a step in a turn of its own and then reconciles. Nobody waits for it. */
  inBackground(step?: () => unknown): void;
  crash(load: Load, error: unknown): void;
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
  readonly bundles: BundleTable;
  readonly listeners = new Set<(event: BundleEvent) => void>();
  settings: Settings = readOptions(containerConfig.options, [], { subject: "etc/serai.cfg" });

  constructor(
    readonly home: Home,
    readonly options: ContainerOptions,
    readonly host: RuntimeHost,
    state: StoredState,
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
    this.watchdog = new Watchdog(this.log, this.logs.file.path);
    this.bundles = new BundleTable(home, state);
  }

  /** Its imports are looked for among `staged` first. The change empties that map when it has ended. */
  newInstallation(record: BundleRecord, staged?: Staged): Installation {
    const revision = this.revisions.get(record.revision, record.location);
    const identity = { id: record.id, name: revision.name, version: revision.version };
    const loggerName = revision.name.replace(SHIPPED_SCOPE, "caravanserai.");
    const load = new Load(revision, {
      bundleId: record.id,
      dynamicImport: record.dynamicImport === true || revision.dynamicImport === true,
      source: sourceOf(revision, record.location),
      origin: pathOfLocation(this.home, record.location),
      cacheFolder: this.revisions.cacheFolder,
      console: consoleFor(this.logs.logger(loggerName, identity, true)),
      providersOf: (name) =>
        this.bundles
          .installations(staged)
          .filter((candidate) => candidate.revision.name === name)
          .map((provider) => provider.load),
      isRetired: (own) => this.#isRetired(own),
      crash: (crashed, error) => this.host.crash(crashed, error),
    });
    return new Installation(record, load, this.logs.logger(loggerName, identity));
  }

  /** Its modules are evaluated anew at the next start. */
  renewLoad(installation: Installation): void {
    installation.load.dispose();
    installation.load = this.newInstallation(installation.record).load;
    installation.prepared = undefined;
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
    if (load.disposed || !bundle) return true;
    if (bundle.activation || (!bundle.failed && this.bundles.shouldRun(bundle.record))) return false;
    return this.bundles.importersOf(load).length === 0;
  }
}
