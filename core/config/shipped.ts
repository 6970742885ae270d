// The configurations of shipped bundles that do not run yet. Each bundle's package.json names those that it describes.
import type { ConfigDescription } from "../api/index.ts";
import { shippedLocations } from "../bundles/revision.ts";
import { shippedRepositories } from "../features/repositories.ts";
import { DEFAULT_START_LEVEL } from "../home/state.ts";
import type { Staged } from "../lifecycle/installation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";

export type ShippedRuntime = Pick<Runtime, "revisions" | "bundles" | "newInstallation">;

export interface ShippedConfig {
  readonly pid: string;
  readonly factory: boolean;
  readonly location: string;
  readonly feature: string;
  /** Whether such a file installs the feature by itself. */
  readonly installsFeature: boolean;
}

export function covers({ pid, factory }: { pid: string; factory: boolean }, wanted: string): boolean {
  return factory ? wanted.startsWith(`${pid}-`) : wanted === pid;
}

export class ShippedConfigs {
  readonly #runtime: ShippedRuntime;
  readonly #descriptions = new Map<string, Promise<ReadonlyMap<string, ConfigDescription>>>();
  #all: ShippedConfig[] | undefined;

  constructor(runtime: ShippedRuntime) {
    this.#runtime = runtime;
  }

  list(): ShippedConfig[] {
    if (this.#all) return this.#all;
    const features = shippedRepositories().flatMap((repository) => repository.features);
    this.#all = shippedLocations().flatMap((location) => {
      const { configurations = [] } = this.#runtime.revisions.get(location, location).manifest;
      const feature = features.find(({ bundles }) => bundles.some((bundle) => bundle.location === location))!;
      return (configurations as string[]).map((written) => {
        const pid = written.replace(/-\*$/, "");
        const installsFeature = feature.capabilities.includes(`config:${pid}`);
        return { pid, factory: pid !== written, location, feature: feature.name, installsFeature };
      });
    });
    return this.#all;
  }

  async describe({ pid, location }: ShippedConfig): Promise<ConfigDescription> {
    if (!this.#descriptions.has(location)) this.#descriptions.set(location, this.#evaluate(location));
    return (await this.#descriptions.get(location)!).get(pid)!;
  }

  /** Evaluates copies that no installed bundle can see, and starts none. */
  async #evaluate(wanted: string): Promise<ReadonlyMap<string, ConfigDescription>> {
    const runtime = this.#runtime;
    const staged: Staged = new Map(runtime.bundles.all().map(({ id }) => [id, undefined]));
    const copies = shippedLocations().map((location, index) => {
      const id = -1 - index;
      const placed = { id, location, revision: location, dataName: location, level: DEFAULT_START_LEVEL };
      const copy = runtime.newInstallation({ ...placed, origin: "manual", started: false }, staged);
      staged.set(id, copy);
      return copy;
    });
    try {
      const { load } = copies.find(({ record }) => record.location === wanted)!;
      await load.module("index.ts");
      return load.configurations;
    } finally {
      for (const { load } of copies) load.dispose();
    }
  }
}
