import type { WorkerAdmin, WorkerInfo } from "../api/index.ts";
import type { Features } from "../features/features.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { PlacedPreparation, Runtime } from "../lifecycle/runtime.ts";
import { MainCrossing } from "./crossing.ts";
import type { WorkerPool } from "./pool.ts";
import { matchesBundle, type GroupSettings } from "./settings.ts";

/** The container's way to its workers. Until a bundle is placed in one, none of their code is loaded. */
export class Workers implements WorkerAdmin {
  readonly crossing: MainCrossing;
  readonly #runtime: Runtime;
  readonly #changes: Changes;
  readonly #features: Features;
  #pool: WorkerPool | undefined;

  constructor(runtime: Runtime, changes: Changes, features: Features) {
    this.#runtime = runtime;
    this.#changes = changes;
    this.#features = features;
    this.crossing = new MainCrossing(runtime.placement);
  }

  list(): WorkerInfo[] {
    return this.#pool?.list() ?? [];
  }

  unmatched(): string[] {
    const names = this.#runtime.bundles.installations().map(({ revision }) => revision.name);
    const patterns = this.#runtime.placement.groups.flatMap(({ bundles }) => bundles);
    return patterns.filter((pattern) => !names.some((name) => matchesBundle(pattern, name)));
  }

  async restart(name?: string, { force = false } = {}): Promise<void> {
    await (await this.#load()).restart(name, force);
  }

  async prepare(installation: Installation, group: GroupSettings): Promise<PlacedPreparation> {
    return (await this.#load()).prepare(installation, group);
  }

  async align(): Promise<void> {
    await this.#pool?.align();
  }

  async stop(): Promise<void> {
    await this.#pool?.stop();
  }

  async #load(): Promise<WorkerPool> {
    const { WorkerPool } = await import("./pool.ts");
    this.#pool ??= new WorkerPool(this.#runtime, this.#changes, this.crossing, this.#features.onDemandLocations());
    return this.#pool;
  }
}
