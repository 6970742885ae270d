import { join } from "node:path";
import type { Home, ServiceReference } from "../api/index.ts";
import { writeState, type BundleRecord, type ContainerRecord, type StoredState } from "../home/state.ts";
import type { Load } from "../loader/load.ts";
import type { Bundle } from "./bundle.ts";
import type { Installation, Staged } from "./installation.ts";

/** The installed bundles, and the rest of what `data/state.json` holds. */
export class BundleTable {
  record: ContainerRecord;
  nextId: number;
  /** Which bundles may run. */
  admits: "none" | "shipped" | "all" = "none";
  /** Something has arrived since pending updates were last tried. */
  updatesDue = true;
  readonly #home: Home;
  readonly #byId = new Map<number, Bundle>();
  #generation: number;
  #written: string;

  constructor(home: Home, { generation, nextId, bundles, ...record }: StoredState) {
    this.#home = home;
    this.#generation = generation;
    this.nextId = nextId;
    this.record = record;
    this.#written = JSON.stringify({ ...record, bundles });
  }

  /** Counts the writes of the state. */
  get generation(): number {
    return this.#generation;
  }

  all(): Bundle[] {
    return [...this.#byId.values()];
  }

  inStartOrder(): Bundle[] {
    return this.all().sort((left, right) => left.record.level - right.record.level || left.id - right.id);
  }

  get(id: number): Bundle | undefined {
    return this.#byId.get(id);
  }

  at(location: string): Bundle | undefined {
    return this.all().find(({ record }) => record.location === location);
  }

  add(bundle: Bundle): void {
    this.#byId.set(bundle.id, bundle);
  }

  remove(bundle: Bundle): void {
    bundle.reset();
    this.#byId.delete(bundle.id);
  }

  /** As they will be once what is staged is in place. */
  installations(staged: Staged = new Map()): Installation[] {
    const kept = this.all().filter(({ id }) => !staged.has(id));
    const replacements = [...staged.values()].filter((installation) => installation !== undefined);
    return [...kept.map(({ installation }) => installation), ...replacements];
  }

  shouldRun(record: BundleRecord): boolean {
    const admitted = this.admits === "all" || (this.admits === "shipped" && record.shipped === true);
    const started = this.get(record.id)?.startedForNow ?? record.started;
    return admitted && started && record.level <= this.record.startLevel;
  }

  /** A bundle, service or configuration has arrived, so whatever waits gets another try. */
  wake(): void {
    this.updatesDue = true;
    for (const bundle of this.#byId.values()) bundle.wake();
  }

  /** Notes the content last acted on, by location; `undefined` forgets a location. */
  markSeen(contents: Readonly<Record<string, string | undefined>>): void {
    const seen = Object.entries({ ...this.record.seen, ...contents }).filter(([, id]) => id !== undefined);
    this.record = { ...this.record, seen: Object.fromEntries(seen) as Record<string, string> };
  }

  importersOf(load: Load): Bundle[] {
    return this.all().filter(
      ({ installation }) => installation.load.wiring.wires.get(load.revision.name)?.provider === load,
    );
  }

  usersOf(services: readonly ServiceReference[]): Bundle[] {
    if (services.length === 0) return [];
    return this.all().filter(({ activation }) => activation?.usedServices.some((used) => services.includes(used)));
  }

  /** Those of the bundles that run, and all that use their services. Each stands before what it uses. */
  withDependents(bundles: Iterable<Bundle>): Bundle[] {
    const targets = new Set([...bundles].filter(({ activation }) => activation));
    if (targets.size === 0) return [];
    const lastFirst = this.inStartOrder().reverse();
    const users = new Map(lastFirst.map(({ id }): [number, Bundle[]] => [id, []]));
    for (const user of lastFirst) {
      for (const { bundleId } of user.activation?.usedServices ?? []) users.get(bundleId)?.push(user);
    }
    const seen = new Set<Bundle>();
    const ordered: Bundle[] = [];
    const visit = (bundle: Bundle): void => {
      if (seen.has(bundle)) return;
      seen.add(bundle);
      for (const user of users.get(bundle.id) ?? []) visit(user);
      ordered.push(bundle);
    };
    for (const bundle of lastFirst) if (targets.has(bundle)) visit(bundle);
    return ordered;
  }

  dataFolderOf({ dataName }: Pick<BundleRecord, "dataName">): string {
    return join(this.#home.data, "bundles", dataName);
  }

  /** Writes the state if it differs from what is on disk, or if `always`. Call it only in a turn of the queue. */
  async persist(always = false): Promise<void> {
    const bundles = this.all().map(recordToStore);
    const content = JSON.stringify({ ...this.record, bundles });
    if (always || content !== this.#written) {
      await writeState(this.#home, { generation: this.#generation + 1, nextId: this.nextId, ...this.record, bundles });
      this.#generation++;
      this.#written = content;
    }
    for (const { id, good, features } of bundles) {
      const { installation } = this.get(id)!;
      installation.record = { ...installation.record, good, features };
    }
  }
}

function recordToStore({ running, record, installation }: Bundle): BundleRecord {
  // Until it is prepared, it has not said all that it needs.
  const earlier = installation.prepared ? [] : (record.features ?? []);
  const features = [...new Set([...earlier, ...installation.features])];
  return {
    ...record,
    good: running ? record.revision : record.good,
    features: features.length > 0 ? features : undefined,
  };
}
