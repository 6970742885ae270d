// Asks a worker how it is, so that diagnosis, health and metrics show one container. No answer means that it hangs.
import { MetricSource, Workload, type Metric } from "../api/index.ts";
import { clock, type Timer } from "../internal/index.ts";
import type { Activation } from "../lifecycle/activation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { isBeingDebugged } from "../loader/debugging.ts";
import type { WorkerLink } from "./link.ts";
import type { BundleReport, Report } from "./protocol.ts";
import type { GroupSettings } from "./settings.ts";

const EVERY_MS = 250;
/** The worker's own watchdog goes first, since it can name the line. */
const GRACE_MS = 5000;

export class Reports {
  latest: Report | undefined;
  readonly #runtime: Runtime;
  readonly #link: WorkerLink;
  readonly #group: GroupSettings;
  readonly #running: ReadonlyMap<number, Activation>;
  readonly #timer: Timer;
  readonly #unregister: (() => void)[];
  /** The topics of the conditions that were last copied to each bundle. */
  readonly #shown = new Map<Activation, string[]>();
  #metrics: readonly Metric[] = [];
  #metricsWanted = true;
  #unansweredMs: number | undefined;

  constructor(runtime: Runtime, link: WorkerLink, group: GroupSettings, running: ReadonlyMap<number, Activation>) {
    const metrics: MetricSource = {
      collect: () => {
        this.#metricsWanted = true;
        return this.#metrics;
      },
    };
    const workload: Workload = {
      busy: () => this.#isBusy(),
      failed: () => this.latest?.workload.failed ?? 0,
      undelivered: () => this.latest?.workload.undelivered ?? 0,
    };
    this.#runtime = runtime;
    this.#link = link;
    this.#group = group;
    this.#running = running;
    this.#timer = clock.every(EVERY_MS, () => this.#tick(), { background: true });
    this.#unregister = [
      runtime.registry.register(0, [MetricSource.name], metrics, { worker: link.name }).unregister,
      runtime.registry.register(0, [Workload.name], workload, { worker: link.name }).unregister,
    ];
  }

  /** How long its thread has not answered, once that is more than a moment. */
  get blockedMs(): number {
    return (this.#unansweredMs ?? 0) >= 1000 ? this.#unansweredMs! : 0;
  }

  waitsFor(bundleId: number): string | undefined {
    if (this.blockedMs > 0) return `the worker ${this.#link.name}, which is blocked`;
    return this.latest?.bundles.find(({ id }) => id === bundleId)?.waitsFor;
  }

  forget(activation: Activation): void {
    for (const topic of this.#shown.get(activation) ?? []) activation.conditions.delete(topic);
    this.#shown.delete(activation);
  }

  close(): void {
    this.#timer.cancel();
    for (const unregister of this.#unregister) unregister();
  }

  /** A bundle that started after the last report may have work that the report cannot know of. */
  #isBusy(): boolean {
    const { latest } = this;
    return !latest || latest.workload.busy || [...this.#running.values()].some((run) => !this.#shown.has(run));
  }

  #tick(): void {
    if (!this.#link.isUp) return;
    if (this.#unansweredMs === undefined) {
      this.#ask().catch((error: unknown) => this.#runtime.log.debug(error, "A worker's report failed"));
      return;
    }
    this.#unansweredMs += EVERY_MS;
    const limit = this.#group.blockTimeout ?? this.#runtime.settings.blockTimeout;
    if (limit > 0 && this.#unansweredMs > limit + GRACE_MS && !isBeingDebugged())
      this.#link.process.kill(`it did not answer for more than ${limit} ms`);
  }

  async #ask(): Promise<void> {
    const withMetrics = this.#metricsWanted && this.#running.size > 0;
    this.#unansweredMs = 0;
    this.#metricsWanted &&= !withMetrics;
    this.#link.sendLevels();
    try {
      this.latest = (await this.#link.tell("report", withMetrics)) ?? this.latest;
    } finally {
      this.#unansweredMs = undefined;
    }
    this.#metrics = this.latest?.metrics ?? this.#metrics;
    for (const report of this.latest?.bundles ?? []) {
      const activation = this.#running.get(report.id);
      if (activation) this.#show(activation, report);
    }
  }

  #show(activation: Activation, { conditions, dynamicImports }: BundleReport): void {
    const { installation } = activation;
    const isAlone = this.#group.count === 1 && installation.placement !== undefined;
    const named = [...conditions].map(
      ([topic, condition]) => [isAlone ? topic : `${topic}, in ${this.#link.name}`, condition] as const,
    );
    this.forget(activation);
    for (const [topic, condition] of named) activation.conditions.set(topic, condition);
    this.#shown.set(
      activation,
      named.map(([topic]) => topic),
    );
    // Wired here too, so that an update of the library restarts the bundle.
    for (const name of dynamicImports) installation.load.wiring.providerOf(name);
  }
}
