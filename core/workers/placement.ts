import { Problem } from "../api/index.ts";
import type { Revision } from "../bundles/revision.ts";
import type { ConfigFile, ConfigStore } from "../config/store.ts";
import type { Suspects } from "./suspects.ts";
import { matchesBundle, readGroups, workersConfig, type ConfiguredGroup, type GroupSettings } from "./settings.ts";

/** Says in which process each bundle runs, by the configuration in force. */
export class Placement {
  readonly #config: ConfigStore;
  readonly #suspects: Suspects;
  #groups: readonly ConfiguredGroup[] = [];
  #readFrom: ConfigFile | undefined | null = null;

  constructor(config: ConfigStore, suspects: Suspects) {
    this.#config = config;
    this.#suspects = suspects;
  }

  get groups(): readonly ConfiguredGroup[] {
    const file = this.#config.files.get(workersConfig.pid);
    if (file === this.#readFrom) return this.#groups;
    this.#readFrom = file;
    try {
      this.#groups = readGroups(this.#config.typed(workersConfig));
    } catch {
      // The change that brought the mistake refuses it. Until then the earlier groups stand.
    }
    return this.#groups;
  }

  /** Nothing for the main process. */
  groupOf({ name, id }: Pick<Revision, "name" | "id">): GroupSettings | undefined {
    const [configured] = this.#claimants(name);
    if (configured || !this.#suspects.reasonToIsolate(id)) return configured;
    return { name: `isolated:${name}`, count: 1, maxMemory: undefined, blockTimeout: undefined };
  }

  /** By the file alone: to its parts, a bundle that is isolated is in a group of one, which they learn in the worker. */
  summaryOf(bundleName: string): { readonly group: string; readonly count: number } | undefined {
    const [configured] = this.#claimants(bundleName);
    return configured && { group: configured.name, count: configured.count };
  }

  /** Throws for a bundle that two groups name. */
  requireOneGroup(bundleName: string): void {
    const [first, second] = this.#claimants(bundleName);
    if (!second) return;
    throw new Problem("CONFIG_INVALID", {
      at: this.#config.files.get(workersConfig.pid)?.written.get(`${second.name}.bundles`)?.at,
      message: `The groups ${first!.name} and ${second.name} both name the bundle ${bundleName}.`,
      hint: "A bundle runs in one group. Narrow one of the patterns.",
    });
  }

  #claimants(bundleName: string): ConfiguredGroup[] {
    return this.groups.filter(({ bundles }) => bundles.some((pattern) => matchesBundle(pattern, bundleName)));
  }
}
