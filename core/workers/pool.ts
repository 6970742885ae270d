// The groups of workers that run. It is loaded when the first bundle is placed in one.
import { MetricSource, metricsOf, Problem, type WorkerInfo } from "../api/index.ts";
import { didYouMean, finishesWithin } from "../internal/index.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Installation } from "../lifecycle/installation.ts";
import { SERVICE_CHANGE } from "../lifecycle/reconciler.ts";
import type { PlacedPreparation, Runtime } from "../lifecycle/runtime.ts";
import { CopyRules } from "./copies.ts";
import type { MainCrossing } from "./crossing.ts";
import { Group } from "./group.ts";
import { BYSTANDER_PATIENCE_MS } from "./link.ts";
import { PlacedPart } from "./placed-part.ts";
import { signatureOf, type GroupSettings } from "./settings.ts";
import type { Worker, WorkerEnvironment } from "./worker.ts";

export class WorkerPool {
  readonly #runtime: Runtime;
  readonly #changes: Changes;
  readonly #environment: WorkerEnvironment;
  /** During a change there may be two of one name: the new one prepares while the old one serves. */
  readonly #groups = new Set<Group>();
  /** Those that `worker:restart` is replacing. */
  readonly #retiring = new Set<Group>();
  readonly #groupOf = new WeakMap<Installation, Group>();

  constructor(runtime: Runtime, changes: Changes, crossing: MainCrossing, portable: ReadonlySet<string>) {
    this.#runtime = runtime;
    this.#changes = changes;
    this.#environment = {
      runtime,
      crossing,
      copies: new CopyRules(runtime, portable),
      restart: (bundle) => this.#restartBundle(bundle),
      noteLeak: (leak) => changes.stopper.leaks.add(leak),
    };
    runtime.configWatchers.all.add({
      bundleId: 0,
      description: undefined,
      factory: false,
      covers: () => true,
      check: () => undefined,
      servicesOf: () => [],
      apply: () => Promise.all(this.#workers().map((worker) => this.#applyConfig(worker))),
    });
    runtime.registry.register(0, [MetricSource.name], { collect: () => this.#metrics() }, {});
  }

  prepare(installation: Installation, settings: GroupSettings): Promise<PlacedPreparation> {
    const fits = (group: Group): boolean =>
      signatureOf(group.settings) === signatureOf(settings) && !this.#retiring.has(group);
    const group = [...this.#groups].find(fits) ?? new Group(this.#environment, settings);
    this.#groups.add(group);
    this.#groupOf.set(installation, group);
    return new PlacedPart(this.#environment, group, installation).prepare();
  }

  /** Ends each turn of the queue: stops the groups that no bundle belongs to any more. */
  async align(): Promise<void> {
    const { bundles, queue } = this.#runtime;
    const used = new Set(bundles.installations().map((installation) => this.#groupOf.get(installation)));
    for (const worker of this.#workers().filter(({ link }) => link.isUp)) await worker.copyCommon();
    for (const group of [...this.#groups].filter((candidate) => !used.has(candidate))) {
      this.#groups.delete(group);
      queue.afterChange(() => group.stop());
    }
  }

  list(): WorkerInfo[] {
    return [...this.#groups].flatMap((group) => group.describe());
  }

  /** `name` is a group or one of its workers. */
  async restart(name: string | undefined, force: boolean): Promise<void> {
    const named = this.list().filter((worker) => name === undefined || [worker.name, worker.group].includes(name));
    if (named.length === 0) throw noSuchWorker(name, this.list());
    if (force) {
      const doomed = this.#workers().filter(({ link }) => named.some((worker) => worker.name === link.name));
      for (const { link } of doomed) link.process.kill("worker:restart --force ended it");
      await Promise.all(doomed.map(({ link }) => link.process.ended));
      await this.#changes.inTurn(() => Promise.all([...this.#groups].map((group) => group.fill())));
      return;
    }
    await this.#changes.inTurn(() => this.#replaceGroups(new Set(named.map(({ group }) => group))));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#groups].map((group) => group.stop()));
  }

  async #replaceGroups(names: ReadonlySet<string>): Promise<void> {
    const groups = [...this.#groups].filter(({ settings }) => names.has(settings.name));
    const isMember = ({ installation }: Bundle): boolean => groups.includes(this.#groupOf.get(installation)!);
    for (const group of groups) this.#retiring.add(group);
    try {
      await this.#changes.apply(() => ({
        restart: this.#runtime.bundles
          .all()
          .filter(isMember)
          .map(({ id }) => id),
      }));
    } finally {
      for (const group of groups) this.#retiring.delete(group);
    }
  }

  #workers(): Worker[] {
    return [...this.#groups].flatMap(({ workers }) => workers);
  }

  async #applyConfig({ link, reports }: Worker): Promise<void> {
    link.catchUp();
    const applying = link.tell("applyConfig");
    while (!(await finishesWithin(BYSTANDER_PATIENCE_MS, applying))) if (reports.blockedMs > 0) return;
  }

  #restartBundle(bundle: Bundle): void {
    const { stopper } = this.#changes;
    const { activation } = bundle;
    this.#changes.inBackground(() =>
      stopper.withDrains(async (drain) => {
        if (bundle.activation !== activation) return;
        await drain([bundle], SERVICE_CHANGE);
        await stopper.stop([bundle], SERVICE_CHANGE);
      }),
    );
  }

  #metrics(): ReturnType<MetricSource["collect"]> {
    return metricsOf(this.list(), ({ name }) => ({ worker: name }), {
      serai_worker_up: ["1 while the worker runs and answers.", ({ state }) => Number(state === "Running")],
      serai_worker_restarts_total: ["How often the worker has had to be replaced.", ({ restarts }) => restarts],
      serai_worker_resident_bytes: ["The worker's resident memory.", ({ residentBytes = 0 }) => residentBytes],
    });
  }
}

function noSuchWorker(name: string | undefined, workers: readonly WorkerInfo[]): Problem {
  const names = workers.flatMap((worker) => [worker.group, worker.name]);
  return new Problem("WORKER_UNKNOWN", {
    message: name === undefined ? "No worker runs." : `There is no worker or group "${name}".`,
    hint: didYouMean(name ?? "", names) ?? "worker:list shows the workers; etc/workers.cfg makes them.",
  });
}
