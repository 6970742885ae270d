import { candidatesFor, isBroken } from "../services/needs.ts";
import type { Bundle } from "./bundle.ts";
import type { Runtime } from "./runtime.ts";
import type { Starter } from "./starter.ts";
import type { Stopper } from "./stopper.ts";

/** Bundles that each take the other's optional service could otherwise restart each other without end. */
const MAX_RESTARTS_PER_PASS = 3;

export const SERVICE_CHANGE = "a change in what it needs";

export interface ReconcileOptions {
  /** Tried before the others, in this order. */
  readonly first?: readonly Bundle[];
  /** Starts that are awaited to their end. */
  readonly awaited?: (bundle: Bundle) => boolean;
  /** What starts takes no work until `commit`. */
  readonly provisional?: boolean;
}

/** Brings what runs in line with what should. */
export class Reconciler {
  readonly #runtime: Pick<Runtime, "bundles" | "registry" | "queue">;
  readonly #starter: Starter;
  readonly #stopper: Stopper;

  constructor(runtime: Pick<Runtime, "bundles" | "registry" | "queue">, starter: Starter, stopper: Stopper) {
    this.#runtime = runtime;
    this.#starter = starter;
    this.#stopper = stopper;
  }

  /** Stops what no longer should or can run, and starts what should and can, until nothing more changes. */
  async reconcile(options: ReconcileOptions = {}): Promise<void> {
    const { bundles } = this.#runtime;
    const restarts = new Map<Bundle, number>();
    for (let changed = true; changed;) {
      const unwanted = this.unwanted().filter((bundle) => (restarts.get(bundle) ?? 0) < MAX_RESTARTS_PER_PASS);
      for (const bundle of unwanted) restarts.set(bundle, (restarts.get(bundle) ?? 0) + 1);
      const stopped = await this.#stopper.stop(unwanted, SERVICE_CHANGE);
      const tried = await this.#startIdle([...(options.first ?? []), ...stopped, ...bundles.inStartOrder()], options);
      changed = tried || stopped.length > 0;
    }
  }

  /** Starts shipped bundles and stops nothing, so it is safe in the middle of a change. */
  async startShipped(): Promise<void> {
    const shipped = (): Bundle[] => this.#runtime.bundles.inStartOrder().filter(({ record }) => record.shipped);
    for (let tried = true; tried;) tried = await this.#startIdle(shipped(), {});
  }

  /** Lets the bundles that were started provisionally take work, those that are called before their callers. */
  async commit(): Promise<void> {
    const { bundles } = this.#runtime;
    for (const { activation } of bundles.withDependents(bundles.all()).reverse()) await activation?.commit();
  }

  /** Those that must stop. One that drains is left to the change that it drains for. */
  unwanted(): Bundle[] {
    const { bundles } = this.#runtime;
    return bundles.inStartOrder().filter((bundle) => {
      const { state } = bundle.status;
      if (state !== "active" && state !== "starting") return false;
      return !bundles.shouldRun(bundle.record) || (state === "active" && this.#isStale(bundle));
    });
  }

  /** Resolves once none of the chosen bundles is on its way to active. Await it outside the queue. */
  async startsEnded(chosen: (bundle: Bundle) => boolean): Promise<void> {
    const { bundles, queue } = this.#runtime;
    const starts = (): Promise<void>[] =>
      bundles.all().flatMap((bundle) => (bundle.pendingStart && chosen(bundle) ? [bundle.pendingStart] : []));
    while (starts().length > 0) {
      await Promise.race(starts());
      // What waited for that start is tried in the turn that its end asked for.
      await queue.run(async () => undefined);
    }
  }

  /** Returns whether any was tried. */
  async #startIdle(
    candidates: readonly Bundle[],
    { awaited, provisional = false }: ReconcileOptions,
  ): Promise<boolean> {
    const { bundles } = this.#runtime;
    let tried = false;
    for (const bundle of new Set(candidates)) {
      if (bundles.get(bundle.id) !== bundle) continue;
      const { state } = bundle.status;
      if (!bundles.shouldRun(bundle.record)) {
        if (state === "idle" || state === "waiting") bundle.reset();
      } else if (state === "idle") {
        await this.#starter.start(bundle, { awaited: awaited?.(bundle) ?? false, provisional });
        tried = true;
      }
    }
    return tried;
  }

  /**
   * Whether it must restart: a service that it got has gone, or an optional one has come from a bundle that can do
   * without it.
   */
  #isStale(bundle: Bundle): boolean {
    const { registry, bundles } = this.#runtime;
    const { bindings, prepared } = bundle.activation!;
    if (bindings.some((binding) => isBroken(registry, binding))) return true;
    if (!prepared.makers.every((maker) => registry.has(maker))) return true;
    const arrivals = bindings
      .filter(({ need, reference }) => !reference && !need.many)
      .flatMap(({ need }) => candidatesFor(registry, need).slice(0, 1));
    return arrivals.some(({ bundleId }) => !bundles.withDependents([bundle]).some(({ id }) => id === bundleId));
  }
}
