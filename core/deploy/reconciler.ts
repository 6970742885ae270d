// Brings the container in line with what the files hold. Only a change of content counts.
import { Problem } from "../api/index.ts";
import { lacksRoom } from "../internal/index.ts";
import { DEFAULT_START_LEVEL } from "../bundles/admin.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { standsFor, type Revision } from "../bundles/revision.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import { withoutRepository } from "../features/admin.ts";
import type { Features } from "../features/features.ts";
import type { BundleRecord } from "../home/state.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { applyChange } from "../lifecycle/transaction.ts";
import { hold, updateBundle, withRevision } from "../lifecycle/updates.ts";
import { asProblem } from "../loader/stacks.ts";
import { Fetches } from "./fetches.ts";
import { RoomWatch } from "./room.ts";
import { locationOfPath, type Found, type Scan } from "./scanner.ts";

/** What another file's arrival or removal may cure. */
const CURABLE = new Set(["BUNDLE_DUPLICATE", "FEATURE_UNKNOWN", "LOCATION_UNREADABLE", "MODULE_NOT_FOUND", "PLACEHOLDER_INVALID", "CONFIG_DUPLICATE"]);

/** An update may want a port or a path that another file of the same release gives up a moment later. */
const COLLISION = /_CONFLICT|_IN_USE|EADDRINUSE/;
const SAME_RELEASE_MS = 5000;

interface Failure {
  readonly id: string;
  readonly signature: string | undefined;
  readonly problem: Problem;
}

export class Reconciler {
  /** Files that became nothing, by location. They are tried again at each start. */
  readonly failures = new Map<string, Failure>();
  readonly fetches: Fetches;
  readonly room: RoomWatch;
  readonly #configSeen = new Map<string, string>();
  /** When an update collided, by location. */
  readonly #collided = new Map<string, number>();
  #present: ReadonlySet<string> = new Set();
  /** Whether something has come or gone that may cure a failure. */
  #changed = false;
  /** When a bundle was last updated or removed. */
  #freedAt = 0;
  #roomReturned = false;

  /** `reconcileAgain` repeats the latest pass in its turn. */
  constructor(readonly runtime: Runtime, readonly features: Features, reconcileAgain: () => Promise<void>) {
    this.fetches = new Fetches((step) => runtime.log.info(step), reconcileAgain);
    this.room = new RoomWatch(runtime.home.data, () => {
      this.#roomReturned = true;
      void reconcileAgain();
    });
  }

  bundleAt(location: string): Bundle | undefined {
    return [...this.runtime.bundles.values()].find(({ record }) => record.location === location);
  }

  failureAt(location: string): Problem | undefined {
    const problem = this.failures.get(location)?.problem;
    const takenSince = isConfigFile(location) && problem?.code !== "CONFIG_DUPLICATE" && !this.runtime.config.refused.has(pidOf(location));
    return takenSince ? undefined : problem;
  }

  /** `isGone` says whether a file that is not there has been away long enough to count as deleted. */
  async reconcile({ ready, present }: Scan, isGone: (location: string) => boolean): Promise<void> {
    const gone = (location: string): boolean => !present.has(location) && isGone(location);
    this.#present = present;
    for (const location of this.failures.keys()) if (!present.has(location)) this.failures.delete(location);
    this.fetches.abandon((location, id) => !present.has(location) || ready.some((found) => found.location === location && found.id !== id));
    const retried = this.#roomReturned ? this.#keptOutByDisk() : [];
    this.#roomReturned = false;
    const order = ["config", "bundle", "descriptor"];
    const sorted = [...ready].sort((left, right) => order.indexOf(left.kind) - order.indexOf(right.kind));
    for (const found of sorted) if (this.#isNew(found) || retried.includes(found.location)) await this.#attempt(found);
    await this.#removeGone(gone);
    while (this.#changed) {
      this.#changed = false;
      for (const found of sorted) if (this.#mayBeCured(found.location)) await this.#attempt(found);
    }
    if (this.#keptOutByDisk().length > 0) this.room.expect();
    else this.room.cancel();
  }

  #keptOutByDisk(): string[] {
    return [...this.failures].filter(([, { problem }]) => lacksRoom(problem)).map(([location]) => location);
  }

  #mayBeCured(location: string): boolean {
    const collidedAt = this.#collided.get(location);
    if (collidedAt === undefined) return CURABLE.has(this.failures.get(location)?.problem.code ?? "");
    return this.#freedAt > collidedAt && this.#freedAt - collidedAt < SAME_RELEASE_MS;
  }

  async #attempt(found: Found): Promise<void> {
    const { location, id, kind, artifact } = found;
    if (this.fetches.of(location)) return;
    this.#collided.delete(location);
    await this.fetches.run(found, async (fetching) => {
      try {
        await (kind === "config" ? this.#configure(found) : kind === "descriptor" ? this.#describe(found, fetching) : this.#deploy(found, fetching));
        this.failures.delete(location);
        this.#changed = true;
      } catch (error) {
        if (fetching.signal.aborted) return;
        const problem = asProblem(error, "CHANGE_FAILED", "It could not be deployed");
        const told = [this.failures.get(location)?.problem, this.bundleAt(location)?.record.held?.problems[0]];
        if (!told.some((old) => old?.message === problem.message)) this.runtime.log.warn(problem, `${displayLocation(location)} is not in force`);
        this.failures.set(location, { id, signature: artifact?.signature, problem });
      }
    });
  }

  #isNew({ location, id, kind, artifact }: Found): boolean {
    const failure = this.failures.get(location);
    if (!failure) return (kind === "config" ? this.#configSeen.get(location) : this.runtime.ledger.seen[location]) !== id;
    // The cause lay outside the file, so a touch asks for another try.
    const { code } = failure.problem;
    return failure.id !== id || (failure.signature !== artifact?.signature && (CURABLE.has(code) || code === "NPM_FAILED"));
  }

  #seenWith(location: string, id: string | undefined): Record<string, string> {
    const { [location]: _, ...others } = this.runtime.ledger.seen;
    return id === undefined ? others : { ...others, [location]: id };
  }

  #markSeen(location: string, id: string | undefined): void {
    this.runtime.ledger = { ...this.runtime.ledger, seen: this.#seenWith(location, id) };
  }

  #configure({ path, location, id }: Found): Promise<void> {
    const { runtime } = this;
    const { config } = runtime;
    const pid = pidOf(path);
    return runtime.host.transact(async () => {
      const other = config.pathOf(pid);
      if (other !== path && this.#present.has(locationOfPath(runtime, other)) && (config.files.has(pid) || config.refused.has(pid))) {
        throw new Problem("CONFIG_DUPLICATE", { message: `${displayLocation(locationOfPath(runtime, other))} configures ${pid} already.`, hint: "Keep one of the two files." });
      }
      this.#configSeen.set(location, id);
      try {
        await applyChange(runtime, { configFiles: [path] });
      } catch (error) {
        const file = config.read(path);
        if (file) config.refused.set(pid, { ...file, problem: error as Problem });
        // With no earlier values to keep, its readers must not fall back on defaults.
        if (file?.problem && !config.files.has(pid)) config.put(pid, file);
        throw error;
      }
    });
  }

  async #describe({ location, id }: Found, fetching: Fetching): Promise<void> {
    await this.features.addRepository(location, "deploy", { ...fetching, requestAs: location });
    await this.runtime.host.transact(async () => {
      // Half written, it may have been taken for another kind of file.
      const mistaken = this.bundleAt(location);
      if (mistaken) await applyChange(this.runtime, { remove: [mistaken.id], force: true });
      this.#markSeen(location, id);
    });
  }

  #deploy({ location, id, artifact, problem }: Found, fetching: Fetching): Promise<void> {
    const { runtime } = this;
    return runtime.revisions.hold(async () => {
      const stored = problem ?? (await runtime.revisions.store(artifact!, id, location, fetching).catch((error: unknown) => asProblem(error, "CHANGE_FAILED", "It could not be stored")));
      await runtime.host.transact(async () => {
        fetching.signal?.throwIfAborted();
        if (!(stored instanceof Error)) return this.#install(location, stored);
        const bundle = this.bundleAt(location);
        if (!bundle) throw stored;
        hold(bundle, undefined, stored);
        // Not marked as seen under its content: what kept it from being stored may be gone at the next start.
        this.#markSeen(location, "");
        throw stored;
      });
      // A descriptor stays in force over a broken file of its name, but not over another kind that works.
      if (this.bundleAt(location)?.slot.problems.length === 0) await this.#dropDescriptors((other) => other === location);
    });
  }

  /** The bundle that a new file updates, so that nothing is lost in between. */
  #predecessorOf(revision: Revision): Bundle | undefined {
    const namesakes = [...this.runtime.bundles.values()].filter(({ record, slot }) => slot.revision.name === revision.name && !record.shipped);
    // app-1.1.tgz in place of app-1.0.tgz
    return namesakes.find(({ record }) => record.origin === "deploy" && !this.#present.has(record.location))
      ?? namesakes.find(({ record, slot }) => record.origin !== "deploy" && slot.revision.version === revision.version)
      ?? namesakes.find(({ record, slot }) => record.origin === "feature" && standsFor(slot.revision, revision));
  }

  async #install(location: string, revision: Revision): Promise<void> {
    const { runtime } = this;
    const bundle = this.bundleAt(location) ?? this.#predecessorOf(revision);
    const ledger = { seen: this.#seenWith(location, revision.id) };
    if (!bundle) {
      await applyChange(runtime, { add: [{ location, revision: revision.id, origin: "deploy", level: DEFAULT_START_LEVEL, started: true }], ledger });
      return;
    }
    const changed = revision.id !== bundle.record.revision;
    if (changed) bundle.startedForNow = undefined;
    const { location: oldLocation, origin, revision: oldRevision, started } = bundle.record;
    const takesOver = origin !== "deploy" && oldLocation !== location;
    const tie = takesOver ? { location, origin: "deploy" as const, beneath: { location: oldLocation, origin, revision: oldRevision } } : { location };
    const record = { ...bundle.record, ...tie, started: started || takesOver || (changed && origin === "deploy") };
    await updateBundle(runtime, bundle, record, revision.id, { ledger }).then(() => (this.#freedAt = performance.now()), (error: Problem) => {
      if (COLLISION.test(`${error.code} ${error.message}`)) this.#collided.set(location, performance.now());
      bundle.slot.record = { ...bundle.record, ...tie };
      const blameless = error.code === "CHANGE_FAILED" || lacksRoom(error);
      this.#markSeen(location, blameless ? "" : revision.id);
      if (blameless) throw error;
    });
  }

  /** Returns how many there were. */
  async #dropDescriptors(chosen: (location: string) => boolean): Promise<number> {
    const { runtime, features } = this;
    const descriptors = runtime.ledger.repositories.filter(({ origin, location }) => origin === "deploy" && chosen(location));
    for (const { location } of descriptors) {
      await features.change((now) => withoutRepository(features, now, location), { force: true }).catch((error: unknown) => this.#reportRemoval(error));
    }
    return descriptors.length;
  }

  #reportRemoval(error: unknown): void {
    this.runtime.log.error(error, "A deleted file could not be undeployed");
  }

  async #removeGone(gone: (location: string) => boolean): Promise<void> {
    const { runtime } = this;
    // Safe mode does not look at deploy/.
    const undeployed = (location: string): boolean => !runtime.options.safe && gone(location);
    const descriptors = await this.#dropDescriptors(undeployed);
    const records = (): BundleRecord[] => [...runtime.bundles.values()]
      .filter(({ record, slot }) => record.origin === "deploy" && undeployed(record.location) && !this.fetches.brings(slot.revision.name))
      .map(({ record }) => record);
    const configs = [...runtime.config.files.values(), ...runtime.config.refused.values()].filter(({ path }) => gone(locationOfPath(runtime, path)));
    const forgotten = Object.keys(runtime.ledger.seen).filter(undeployed);
    if (descriptors + records().length + configs.length + forgotten.length === 0) return;
    this.#changed = true;
    await runtime.host.transact(async () => {
      for (const { path } of configs) this.#configSeen.delete(locationOfPath(runtime, path));
      await applyChange(runtime, {
        remove: records().filter(({ beneath }) => !beneath).map(({ id }) => id),
        put: records().flatMap(({ beneath, ...record }) => (beneath ? [{ ...withRevision(record, beneath.revision), ...beneath, good: undefined }] : [])),
        configFiles: configs.map(({ path }) => path),
        ledger: { seen: Object.fromEntries(Object.entries(runtime.ledger.seen).filter(([location]) => !forgotten.includes(location))) },
        force: true,
      });
      this.#freedAt = performance.now();
    }).catch((error: unknown) => this.#reportRemoval(error));
  }
}
