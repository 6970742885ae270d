import type { Socket } from "node:net";
import { Problem, Scope } from "./api/index.ts";
import type {
  BundleAdmin,
  BundleEvent,
  ConfigAdmin,
  FeatureAdmin,
  Home,
  LogAdmin,
  ServiceEvent,
  Services,
} from "./api/index.ts";
import { boot, type BootParts } from "./boot.ts";
import { repairRecord } from "./bundles/repair.ts";
import { ConfigUse } from "./config/watchers.ts";
import { readState, type StoredState } from "./home/state.ts";
import { bundleAdmin, checkLevel } from "./bundles/admin.ts";
import { checkProfiles, profilesIn } from "./config/profiles.ts";
import { configAdmin } from "./config/admin.ts";
import { DeployFolder } from "./deploy/deploy-folder.ts";
import { featureAdmin } from "./features/admin.ts";
import { Features } from "./features/features.ts";
import { finishFileChanges } from "./home/file-changes.ts";
import { completeHome, etcFoldersOf, makeHome } from "./home/layout.ts";
import { claimHome, type HomeLock } from "./home/lock.ts";
import type { CheckedFile, ContainerOptions, Kernel } from "./kernel-api.ts";
import { Crossing } from "./internal/index.ts";
import { Bundle } from "./lifecycle/bundle.ts";
import { Changes } from "./lifecycle/changes.ts";
import { Runtime, type RuntimeHost } from "./lifecycle/runtime.ts";
import { Releases } from "./releases/releases.ts";
import { guardProcess } from "./loader/process-guard.ts";
import { keepTicksFast } from "./next-tick.ts";
import { Workers } from "./workers/admin.ts";
import { workersConfig } from "./workers/settings.ts";
import { logAdmin } from "./log/admin.ts";
import { logConfig } from "./log/log.ts";
import { product } from "./product.ts";
import { servicesFor } from "./services/registry.ts";
import { containerConfig, featuresConfig } from "./settings.ts";

class ContainerKernel implements Kernel {
  readonly version = product.version;
  readonly services: Services;
  readonly bundles: BundleAdmin;
  readonly features: FeatureAdmin;
  readonly config: ConfigAdmin;
  readonly deploy: DeployFolder;
  readonly log: LogAdmin;
  readonly workers: Workers;
  readonly stopped: Promise<void>;
  readonly #runtime: Runtime;
  readonly #changes: Changes;
  readonly #releases: Releases;
  readonly #features: Features;
  readonly #scope = new Scope();
  readonly #lock: HomeLock;
  #stopping: Promise<void> | undefined;
  #markStopped!: () => void;
  constructor(
    readonly home: Home,
    options: ContainerOptions,
    lock: HomeLock,
    state: StoredState,
  ) {
    this.#lock = lock;
    this.stopped = new Promise((resolve) => {
      this.#markStopped = resolve;
    });
    const host: RuntimeHost = {
      container: this,
      provide: (installation, capabilities) => this.#features.provide(installation, capabilities),
      inBackground: (step) => this.#changes.inBackground(step),
      crash: (load, error) => this.#changes.starter.crash(load, error),
      prepareInWorkers: (installation, group) => this.workers.prepare(installation, group),
    };
    const runtime = new Runtime(home, options, host, state);
    const changes = new Changes(runtime, () => this.#followUp());
    const releases = new Releases(runtime, changes);
    const features = new Features(runtime, changes, releases.history);
    this.#runtime = runtime;
    this.#changes = changes;
    this.#releases = releases;
    this.#features = features;
    this.services = servicesFor(runtime.registry, {
      bundleId: 0,
      scope: this.#scope,
      onError: (error) => runtime.log.error(error),
    });
    this.deploy = new DeployFolder(runtime, { changes, releases, features });
    this.bundles = bundleAdmin(runtime, changes, releases, () => {
      this.deploy.watch().catch((error: unknown) => runtime.log.error(error));
    });
    this.features = featureAdmin(features);
    this.config = configAdmin(runtime, changes, releases);
    this.log = logAdmin(runtime.logs, this.config, runtime.config);
    this.workers = new Workers(runtime, changes, features);
    this.services.register(Crossing, this.workers.crossing);
    runtime.registry.listen(undefined, (event) => this.#noticeServiceChange(event));
    if (options.ownsProcess) runtime.logUncaughtErrors();
  }

  /** Takes up the stored bundles, rebuilding damaged copies. */
  async load({ bundles: records }: StoredState): Promise<void> {
    const runtime = this.#runtime;
    runtime.suspects.load(runtime.log);
    for (const stored of records) {
      const record = await repairRecord(runtime.revisions, stored, runtime.log);
      if (record) runtime.bundles.add(new Bundle(runtime.newInstallation(record)));
      // Its file is then taken as new.
      if (record !== stored && (!record || record.held)) runtime.bundles.markSeen({ [stored.location]: "" });
    }
  }

  async boot(): Promise<void> {
    const runtime = this.#runtime;
    await boot(this.#bootParts());
    if (this.#stopping) return;
    if (runtime.options.watch !== false) await this.deploy.watch();
    if (runtime.config.profiles.length > 0) runtime.log.info(`Profile: ${runtime.config.profiles.join(", ")}`);
    runtime.log.info(
      `Caravanserai ${this.version} is ready${runtime.options.safe ? " in safe mode, without users' bundles" : ""}`,
    );
  }

  acceptControl(handler: (socket: Socket) => void): void {
    this.#lock.accept(handler);
  }

  async check(paths: readonly string[]): Promise<CheckedFile[]> {
    return (await import("./check.ts")).checkFiles(this.#runtime, this.#features, paths);
  }

  async build(): Promise<readonly Problem[]> {
    return (await import("./build-home.ts")).buildHome(this.#bootParts());
  }

  leaks(): string[] {
    return [...this.#changes.stopper.leaks];
  }

  startLevel(): number {
    return this.#runtime.bundles.record.startLevel;
  }

  async setStartLevel(level: number): Promise<void> {
    await this.#changes.inTurn(() => this.#changes.apply(() => ({ record: { startLevel: checkLevel(level) } })));
  }

  onBundleEvent(listener: (event: BundleEvent) => void): () => void {
    return this.#runtime.listen(listener);
  }

  quiesce<T>(action: () => Promise<T>): Promise<T> {
    return this.#changes.quiesce(action);
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#shutDown();
    return this.#stopping;
  }

  async #shutDown(): Promise<void> {
    const runtime = this.#runtime;
    this.#changes.close();
    await this.deploy.close();
    runtime.revisions.abandonFetches();
    await this.#changes.stopAll();
    await this.workers.stop();
    await this.#releases.history.written();
    await this.#scope.close().catch((error: unknown) => runtime.log.error(error));
    await runtime.watchdog.stop();
    runtime.log.info("Caravanserai has stopped");
    runtime.logs.file.close();
    this.#lock.release();
    this.#markStopped();
  }

  #bootParts(): BootParts {
    return {
      runtime: this.#runtime,
      changes: this.#changes,
      releases: this.#releases,
      features: this.#features,
      folder: this.deploy,
      followOwnConfig: () => this.#followOwnConfig(),
    };
  }

  async #followOwnConfig(): Promise<void> {
    const runtime = this.#runtime;
    const onError = (error: unknown): void => runtime.log.error(error);
    const config = runtime.configWatchers.configFor({
      bundleId: 0,
      scope: this.#scope,
      onError,
      log: runtime.log,
      use: new ConfigUse(),
    });
    // A mistake in one of these leaves its defaults in force, so that the shell is there to mend it.
    const refuse =
      (pid: string) =>
      (problem: Problem): void => {
        runtime.config.refused.set(pid, { ...runtime.config.files.get(pid)!, problem });
        onError(problem);
      };
    await config.watch(logConfig, (values) => runtime.logs.configure(values)).catch(refuse("log"));
    await config.watch(containerConfig, (settings) => runtime.useSettings(settings)).catch(refuse("serai"));
    // The change that brings an edit moves the bundles. Watching has the file checked.
    await config.watch(workersConfig, () => undefined).catch(refuse("workers"));
    await config
      .watch(featuresConfig, () => {
        if (runtime.bundles.admits !== "none") void this.#features.followBootConfig();
      })
      .catch(refuse("features"));
  }

  /** A service may come or go at any time, not only while its bundle starts or stops. */
  #noticeServiceChange({ reference }: ServiceEvent): void {
    const { bundles } = this.#runtime;
    // The end of a start or a stop is followed up anyway.
    if (bundles.get(reference.bundleId)?.running === false) return;
    bundles.wake();
    this.#changes.inBackground();
  }

  /** Ends each turn of the queue. */
  async #followUp(): Promise<void> {
    await this.#releases.retry();
    await this.#runtime.bundles.persist();
    await this.#features.align();
    await this.workers.align();
    setImmediate(() => this.#sweepRevisions());
  }

  #sweepRevisions(): void {
    const { bundles, revisions, queue, log } = this.#runtime;
    if (this.#stopping || queue.running) return;
    const ofBundles = bundles
      .all()
      .flatMap(({ record }) => [
        record.revision,
        record.previous,
        record.good,
        record.held?.revision,
        record.overridden?.revision,
      ]);
    const ofKars = bundles.record.repositories.map(({ kar }) => kar?.unpacked);
    try {
      revisions.sweep(new Set([...ofBundles, ...ofKars, ...this.#releases.revisions()]));
    } catch (error) {
      log.warn(error, "Old revisions could not be removed");
    }
  }
}

/** Claims the home. Nothing runs until `boot`. */
export async function openKernel(options: ContainerOptions = {}): Promise<Kernel> {
  const home = makeHome(options.home ?? process.cwd(), options.base, options.scratch);
  const lock = await claimHome(options.scratch ?? home.root);
  if (!lock)
    throw new Problem("HOME_IN_USE", {
      message: `A container is already running in ${home.root}.`,
      hint: "Run serai to attach to it, or serai stop.",
    });
  try {
    checkProfiles(profilesIn(options.profile), etcFoldersOf(home, options));
    completeHome(home);
    guardProcess();
    keepTicksFast();
    const state = readState(home);
    finishFileChanges(home, state.generation);
    const kernel = new ContainerKernel(home, options, lock, state);
    await kernel.load(state);
    return kernel;
  } catch (error) {
    lock.release();
    throw error;
  }
}
