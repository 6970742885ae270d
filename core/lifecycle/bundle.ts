import { isUnmet } from "../api/index.ts";
import type {
  BundleIdentity,
  BundleInfo,
  BundleSource,
  BundleState,
  Logger,
  PreparedPart,
  Problem,
  ServiceReference,
} from "../api/index.ts";
import type { Revision } from "../bundles/revision.ts";
import type { ConfigReads } from "../config/watchers.ts";
import { reviveProblem, type BundleRecord } from "../home/state.ts";
import type { Load } from "../loader/load.ts";
import type { Exports } from "../loader/namespaces.ts";
import type { Activation } from "./activation.ts";

export interface Prepared {
  /** Empty for a library. */
  readonly parts: readonly PreparedPart[];
  /** The deployers and extenders that made the parts. */
  readonly makers: readonly ServiceReference[];
}

/** One attempt at running a revision. A change builds new slots beside the old ones, and can put the old ones back. */
export class Slot {
  prepared: Prepared | undefined;
  /** Why it does not run. Anything but unmet needs is a failure, which stays until something changes. */
  problems: readonly Problem[] = [];
  /** The world as it was at the last attempt; a waiting slot is tried again only in a newer one. */
  triedAt = -1;
  /** Its entry module's top-level `await`, which a `prepare` gave up waiting for and the next one takes up. */
  evaluation: Promise<Exports> | undefined;
  /** Set until that has ended. */
  loading: Promise<void> | undefined;
  readonly reads: ConfigReads = new Map();
  readonly watchedPids = new Set<string>();
  /** Shipped features that were installed for it. */
  readonly features = new Set<string>();

  constructor(
    public record: BundleRecord,
    public load: Load,
    readonly log: Logger,
  ) {}

  get revision(): Revision {
    return this.load.revision;
  }

  get source(): BundleSource {
    return this.load.host.source;
  }

  get identity(): BundleIdentity {
    const { name, version, root } = this.revision;
    return { id: this.record.id, name, version, root };
  }

  get title(): string {
    return `${this.revision.name} ${this.revision.version}`;
  }

  get failed(): boolean {
    return !this.problems.every(isUnmet);
  }
}

export class Bundle {
  activation: Activation | undefined;
  /** A start or stop that is not remembered. */
  startedForNow: boolean | undefined;
  watched = false;
  preparing = false;
  /** Its held update is tried again only once this configuration has been edited. */
  updateAwaitsPid: string | undefined;
  /** How many of its lifecycle hooks are running. */
  hooks = 0;
  readonly retry: { count: number; timer?: NodeJS.Timeout } = { count: 0 };

  constructor(
    readonly id: number,
    public slot: Slot,
  ) {}

  get record(): BundleRecord {
    return this.slot.record;
  }

  get active(): boolean {
    return this.activation?.phase === "Active";
  }

  /** A start that goes on in the background. */
  get pendingStart(): Promise<void> | undefined {
    return this.activation?.phase === "Starting" ? this.activation.settled : this.slot.loading;
  }

  get state(): BundleState {
    const { problems, failed, load, loading } = this.slot;
    if (this.activation) return this.activation.phase;
    if (loading) return "Starting";
    if (failed) return "Failure";
    if (problems.some(({ severity }) => severity === "error")) return "Waiting";
    return load.wiring.linked && problems.length === 0 ? "Resolved" : "Installed";
  }

  info(previousVersion: string | undefined, configRefusals: readonly Problem[]): BundleInfo {
    const { record, revision, load, problems, prepared } = this.slot;
    const held = [...(record.held?.problems.map(reviveProblem) ?? []), ...configRefusals];
    const wires = [...load.wiring.wires.values()].map(({ provider, ...wire }) => ({
      ...wire,
      provider: provider && { id: provider.host.bundleId, version: provider.version },
    }));
    return {
      id: this.id,
      name: revision.name,
      version: revision.version,
      description: revision.description,
      manifest: revision.manifest,
      location: record.location,
      revision: record.revision,
      previousVersion,
      level: record.level,
      started: this.startedForNow ?? record.started,
      state: this.state,
      problems,
      wires,
      refreshable: load.wiring.refreshable,
      library: prepared
        ? prepared.parts.length === 0
        : revision.activator === undefined && revision.loneFile === undefined,
      dynamicImport: load.host.dynamicImport,
      watched: this.watched,
      update:
        held.length > 0
          ? { state: record.held?.revision && held.every(isUnmet) ? "pending" : "refused", problems: held }
          : undefined,
      conditions: [...(this.activation?.conditions ?? [])].map(([topic, condition]) => ({ topic, ...condition })),
      usedServices: this.activation?.bindings.flatMap(({ reference }) => reference?.id ?? []) ?? [],
    };
  }
}
