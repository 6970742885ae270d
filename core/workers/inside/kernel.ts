// The small kernel of a worker. It has no lock, state, deploy folder or shell: those stay in the main process.
import { MetricSource, Scope, Workload, type Container, type Logger, type Metric } from "../../api/index.ts";
import { ConfigUse } from "../../config/watchers.ts";
import { Crossing, thisWorker, type Connection } from "../../internal/index.ts";
import { Bundle } from "../../lifecycle/bundle.ts";
import { Changes } from "../../lifecycle/changes.ts";
import type { Installation } from "../../lifecycle/installation.ts";
import type { RuntimeHost } from "../../lifecycle/runtime.ts";
import type { Load } from "../../loader/load.ts";
import { asProblem } from "../../loader/stacks.ts";
import { servicesFor } from "../../services/registry.ts";
import { containerConfig } from "../../settings.ts";
import type { Channel } from "../channel.ts";
import { copyProblem } from "../mirrors.ts";
import { KERNEL_TOPIC, type Key, type MainMethods, type Report, type WorkerMethods } from "../protocol.ts";
import type { GroupSettings } from "../settings.ts";
import { WorkerBundles } from "./bundles.ts";
import { WorkerCommands } from "./commands.ts";
import { workerContainer } from "./container.ts";
import { WorkerRuntime } from "./runtime.ts";

export class WorkerKernel implements RuntimeHost {
  readonly container: Container;
  readonly log: Logger;
  readonly #main: Connection<MainMethods>;
  readonly #group: GroupSettings;
  readonly #runtime: WorkerRuntime;
  readonly #changes: Changes;
  readonly #bundles: WorkerBundles;
  readonly #commands: WorkerCommands;
  readonly #owner = { bundleId: 0, scope: new Scope(), onError: (error: unknown): void => this.log.error(error) };
  /** The main process's change, while this worker takes part in it. */
  #change: { readonly end: () => void; readonly ended: Promise<void> } | undefined;
  #followsSettings = false;
  #servicesChanged = false;

  constructor(channel: Channel) {
    const main = channel.connect<MainMethods>(KERNEL_TOPIC, this.#methods());
    const setup = main.callSync("setup");
    const runtime = new WorkerRuntime(setup, this);
    const services = servicesFor(runtime.registry, this.#owner);
    this.#main = main;
    this.#group = setup.group;
    this.#runtime = runtime;
    this.#changes = new Changes(runtime, async () => undefined);
    this.#bundles = new WorkerBundles(runtime, this.#changes.stopper);
    this.#commands = new WorkerCommands(runtime.registry, main);
    this.container = workerContainer(runtime, services);
    this.log = runtime.log;
    // At once, so that the last lines before a crash are not lost.
    runtime.logs.divert((entry) => {
      main.notify("log", entry);
      main.flush();
    });
    // The main process shows what a worker has parked or queued, and never reads that bundle's own secrets.
    runtime.logs.masker.onSecret = (secret) => main.notify("hide", secret);
    services.register(Crossing, this.#crossing(channel));
    runtime.registry.listen(undefined, () => this.#noticeServiceChange());
    runtime.logUncaughtErrors();
    runtime.watchdog.start();
  }

  provide(installation: Installation, capabilities: Iterable<string>): Promise<string[]> {
    const [key] = [...this.#runtime.installations].find(([, known]) => known === installation)!;
    return this.#main.call("provide", key, [...capabilities]);
  }

  /** The main process reconciles. */
  inBackground(): void {
    this.#noticeServiceChange();
  }

  crash(load: Load, error: unknown): void {
    const bundle = this.#runtime.bundles.get(load.host.bundleId);
    const isActive = bundle?.installation.load === load && bundle.running;
    if (!isActive || load.shipped) return this.#changes.starter.crash(load, error);
    const activity = `${bundle.installation.title} failed with an uncaught error`;
    this.#main.notify("crashed", bundle.id, copyProblem(asProblem(error, "BUNDLE_CRASHED", activity)));
  }

  #methods(): WorkerMethods {
    return {
      surround: (surroundings) => {
        this.#runtime.surround(surroundings);
        this.#followSettings();
      },
      setLevels: (levels) => this.#runtime.logs.setLevels(levels),
      applyConfig: () => this.#runtime.applyConfig(),
      beginChange: () => this.#beginChange(),
      endChange: (installations) => this.#endChange(installations),
      prepare: (installation, anew) => this.#bundles.prepare(installation, anew),
      start: (installation, provisional) => this.#bundles.start(installation, provisional),
      commit: (id) => this.#bundles.commit(id),
      runHooks: (id, kind, deadline) => this.#bundles.runHooks(id, kind, deadline),
      passDeadline: (deadline) => this.#bundles.passDeadline(deadline),
      close: (id) => this.#bundles.close(id),
      report: (withMetrics) => this.#report(withMetrics),
      runCommand: (call) => this.#commands.run(call),
      nextOutput: (call) => this.#commands.next(call),
      endCommand: (call) => this.#commands.end(call),
    };
  }

  #crossing(channel: Channel): Crossing {
    const { group, count } = thisWorker!;
    return {
      connect: (topic, methods) => channel.connect(topic, methods),
      // A bundle that is here and in no group of the file is isolated, or a copy without routes.
      placementOf: (name) =>
        this.#runtime.placement.summaryOf(name) ?? (group.endsWith(`:${name}`) ? { group, count } : undefined),
      serve() {
        throw new Error("Only the main process serves.");
      },
    };
  }

  #followSettings(): void {
    const runtime = this.#runtime;
    if (this.#followsSettings) return;
    this.#followsSettings = true;
    runtime.configWatchers
      .configFor({ ...this.#owner, log: this.log, use: new ConfigUse() })
      .watch(containerConfig, (settings) =>
        runtime.useSettings({ ...settings, blockTimeout: this.#group.blockTimeout ?? settings.blockTimeout }),
      )
      // The main process has refused that file, and says so.
      .catch(() => undefined);
  }

  #beginChange(): void {
    let end!: () => void;
    const over = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#change = { end, ended: this.#runtime.queue.run(() => over) };
  }

  async #endChange(installations: readonly Key[]): Promise<void> {
    const runtime = this.#runtime;
    const change = this.#change;
    this.#change = undefined;
    for (const gone of runtime.sweep(installations)) runtime.announce("uninstalled", new Bundle(gone));
    // A change that went back before its swap has told no watcher.
    await runtime.applyConfig().catch((error: unknown) => this.log.debug(error));
    change?.end();
    await change?.ended;
    this.#tellOfStaleBundles(false);
  }

  /** The end of a start or a stop is followed up anyway. */
  #noticeServiceChange(): void {
    if (this.#change || this.#servicesChanged) return;
    this.#servicesChanged = true;
    setImmediate(() => {
      this.#servicesChanged = false;
      this.#tellOfStaleBundles(true);
    });
  }

  #tellOfStaleBundles(evenIfNone: boolean): void {
    const unwanted = this.#change ? [] : this.#changes.reconciler.unwanted();
    const stale = unwanted.filter(({ record }) => !record.shipped).map(({ id }) => id);
    if (evenIfNone || stale.length > 0) this.#main.notify("servicesChanged", stale);
  }

  #report(withMetrics: boolean): Report {
    const workloads = this.#runtime.registry.references(Workload).map(({ service }) => service);
    const sum = (read: (workload: Workload) => number): number =>
      workloads.reduce((total, one) => total + read(one), 0);
    return {
      bundles: this.#bundles.describe(),
      workload: {
        busy: workloads.some((workload) => workload.busy()),
        failed: sum((workload) => workload.failed()),
        undelivered: sum((workload) => workload.undelivered()),
      },
      metrics: withMetrics ? this.#metrics() : undefined,
      residentBytes: process.memoryUsage.rss(),
    };
  }

  /** A faulty source is left out, and the others still count. */
  #metrics(): Metric[] {
    return this.#runtime.registry.references(MetricSource).flatMap(({ service, bundleId }) => {
      const conditions = this.#runtime.bundles.get(bundleId)?.activation?.conditions;
      try {
        conditions?.delete("metrics");
        return structuredClone(service.collect());
      } catch (error) {
        conditions?.set("metrics", { kind: "note", reason: `Its metrics are left out: ${String(error)}` });
        return [];
      }
    });
  }
}
