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
import { boot } from "./boot.ts";
import { bundleAdmin, checkLevel } from "./bundles/admin.ts";
import { configAdmin } from "./config/admin.ts";
import { DeployFolder } from "./deploy/deploy-folder.ts";
import { featureAdmin } from "./features/admin.ts";
import { Features } from "./features/features.ts";
import { finishFileChanges } from "./home/file-changes.ts";
import { completeHome, makeHome } from "./home/layout.ts";
import { claimHome, type HomeLock } from "./home/lock.ts";
import type { CheckedFile, ContainerOptions, Kernel } from "./kernel-api.ts";
import { budget, connectionCap } from "./internal/index.ts";
import { handleCrash } from "./lifecycle/crashes.ts";
import { Runtime } from "./lifecycle/runtime.ts";
import { settle } from "./lifecycle/starting.ts";
import { pauseAndDrain, stopBundles, withDependents } from "./lifecycle/stopping.ts";
import { applyChange } from "./lifecycle/transaction.ts";
import { retryPendingUpdates } from "./lifecycle/updates.ts";
import { guardProcess } from "./loader/process-guard.ts";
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
  readonly stopped: Promise<void>;
  readonly #runtime: Runtime;
  readonly #features: Features;
  readonly #scope = new Scope();
  readonly #lock: HomeLock;
  #stopping: Promise<void> | undefined;
  #markStopped!: () => void;
  #pendingTriedAt = -1;
  #settleRequested = false;

  constructor(
    readonly home: Home,
    options: ContainerOptions,
    lock: HomeLock,
  ) {
    this.#lock = lock;
    this.stopped = new Promise((resolve) => {
      this.#markStopped = resolve;
    });
    const runtime: Runtime = (this.#runtime = new Runtime(home, options, {
      container: this,
      provide: (slot, capabilities) => this.#features.provide(slot, capabilities),
      transact: (change) => this.#transact(change),
      crash: (load, error) => handleCrash(runtime, load, error),
    }));
    finishFileChanges(home, runtime.generation);
    this.#features = new Features(runtime);
    this.services = servicesFor(runtime.registry, {
      bundleId: 0,
      scope: this.#scope,
      onError: (error) => runtime.log.error(error),
    });
    this.deploy = new DeployFolder(runtime, this.#features);
    this.bundles = bundleAdmin(runtime, () => {
      void this.deploy.watch();
    });
    this.features = featureAdmin(this.#features);
    this.config = configAdmin(runtime);
    this.log = logAdmin(runtime.logs, this.config, home);
    runtime.registry.listen(undefined, (event) => this.#noticeServiceChange(event));
    if (options.ownsProcess)
      process.on("uncaughtException", (error) =>
        runtime.log.error(
          error,
          "An uncaught error that no bundle could be named for; traceErrors in etc/serai.cfg finds it",
        ),
      );
  }

  async boot(): Promise<void> {
    const runtime = this.#runtime;
    await boot(runtime, this.#features, this.deploy, () => this.#followOwnConfig());
    if (this.#stopping) return;
    if (runtime.options.watch !== false) await this.deploy.watch();
    runtime.log.info(
      `Caravanserai ${this.version} is ready${runtime.options.safe ? " in safe mode, without users' bundles" : ""}`,
    );
  }

  acceptControl(handler: (socket: Socket) => void): void {
    this.#lock.accept(handler);
  }

  async check(paths: readonly string[]): Promise<CheckedFile[]> {
    return (await import("./check.ts")).checkFiles(this.#features, paths);
  }

  async build(): Promise<readonly Problem[]> {
    return (await import("./build-home.ts")).buildHome(this.#features, this.deploy, () => this.#followOwnConfig());
  }

  leaks(): string[] {
    return [...this.#runtime.leaks];
  }

  startLevel(): number {
    return this.#runtime.ledger.startLevel;
  }

  setStartLevel(level: number): Promise<void> {
    return this.#transact(() => applyChange(this.#runtime, { ledger: { startLevel: checkLevel(level) } }));
  }

  onBundleEvent(listener: (event: BundleEvent) => void): () => void {
    const { listeners, log } = this.#runtime;
    const guarded = (event: BundleEvent): void => {
      try {
        listener(event);
      } catch (error) {
        log.error(error, "A bundle listener failed");
      }
    };
    listeners.add(guarded);
    return () => {
      listeners.delete(guarded);
    };
  }

  quiesce<T>(action: () => Promise<T>): Promise<T> {
    const runtime = this.#runtime;
    return this.#transact(async () => {
      const ordered = withDependents(runtime, runtime.bundles.values()).filter(({ active }) => active);
      await pauseAndDrain(runtime, ordered);
      try {
        return await action();
      } finally {
        for (const { activation } of ordered.reverse()) await activation?.run("resume");
      }
    });
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#shutDown();
    return this.#stopping;
  }

  async #shutDown(): Promise<void> {
    const runtime = this.#runtime;
    await this.deploy.close();
    // Users' bundles go first, so that what they release after the change still finds the shipped ones running.
    for (const shipped of [false, true]) {
      await runtime.queue.run(async () => {
        runtime.admits = "none";
        await stopBundles(
          runtime,
          [...runtime.bundles.values()].filter(({ record }) => shipped || !record.shipped),
        );
      });
    }
    for (const { slot, retry } of runtime.bundles.values()) {
      clearTimeout(retry.timer);
      slot.load.dispose();
    }
    await this.#scope.close().catch((error: unknown) => runtime.log.error(error));
    await runtime.watchdog.stop();
    runtime.log.info("Caravanserai has stopped");
    runtime.logs.file.close();
    this.#lock.release();
    this.#markStopped();
  }

  async #followOwnConfig(): Promise<void> {
    const runtime = this.#runtime;
    const onError = (error: unknown): void => runtime.log.error(error);
    const config = runtime.configWatchers.configFor({
      bundleId: 0,
      scope: this.#scope,
      onError,
      log: runtime.log,
      reads: new Map(),
      watched: new Set(),
    });
    // A mistake in one of these leaves its defaults in force, so that the shell is there to mend it.
    const refuse =
      (pid: string) =>
      (problem: Problem): void => {
        runtime.config.refused.set(pid, { ...runtime.config.files.get(pid)!, problem });
        onError(problem);
      };
    await config.watch(logConfig, (values) => runtime.logs.configure(values)).catch(refuse("log"));
    await config
      .watch(containerConfig, (settings) => {
        runtime.settings = settings;
        budget.setLimit(settings.memoryBudget);
        connectionCap.setLimit(settings.maxConnections);
      })
      .catch(refuse("serai"));
    await config
      .watch(featuresConfig, () => {
        if (runtime.admits !== "none") void this.#features.followBootConfig();
      })
      .catch(refuse("features"));
  }

  /** A service may come or go at any time, not only while its bundle starts or stops. */
  #noticeServiceChange({ reference }: ServiceEvent): void {
    const runtime = this.#runtime;
    // The end of a start or a stop is followed up anyway.
    if (runtime.bundles.get(reference.bundleId)?.active === false) return;
    runtime.epoch++;
    if (this.#settleRequested) return;
    this.#settleRequested = true;
    this.#transact(async () => {
      this.#settleRequested = false;
    }).catch((error: unknown) => runtime.log.debug(error));
  }

  #transact<T>(change: () => Promise<T>): Promise<T> {
    const runtime = this.#runtime;
    return runtime.queue.run(async () => {
      if (this.#stopping) throw new Problem("CHANGE_FAILED", { message: "The container is stopping." });
      try {
        return await change();
      } finally {
        if (runtime.admits !== "none")
          await this.#tidy().catch((error: unknown) =>
            runtime.log.error(error, "The state could not be brought up to date"),
          );
      }
    });
  }

  async #tidy(): Promise<void> {
    const runtime = this.#runtime;
    await settle(runtime);
    if (this.#pendingTriedAt !== runtime.epoch) await retryPendingUpdates(runtime);
    runtime.persist();
    await this.#features.align();
    this.#pendingTriedAt = runtime.epoch;
    setImmediate(() => !this.#stopping && !runtime.queue.running && runtime.sweepRevisions());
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
    completeHome(home);
    guardProcess();
    return new ContainerKernel(home, options, lock);
  } catch (error) {
    lock.release();
    throw error;
  }
}
