// Brings the container in line with what the files hold. Only a change of content counts.
import { Problem } from "../api/index.ts";
import { DEFAULT_START_LEVEL } from "../bundles/admin.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Revision } from "../bundles/revision.ts";
import { pidOf } from "../config/store.ts";
import { withoutRepository } from "../features/admin.ts";
import type { Features } from "../features/features.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { applyChange } from "../lifecycle/transaction.ts";
import { hold, updateBundle } from "../lifecycle/updates.ts";
import { asProblem } from "../loader/stacks.ts";
import { locationOfPath, type Found, type Scan } from "./scanner.ts";

/** What another file's arrival or removal may cure. */
const CURABLE = new Set(["BUNDLE_DUPLICATE", "FEATURE_UNKNOWN", "LOCATION_UNREADABLE", "MODULE_NOT_FOUND", "PLACEHOLDER_INVALID", "CONFIG_DUPLICATE"]);

export class Reconciler {
  /** Files that became nothing, by location. They are tried again at each start. */
  readonly failures = new Map<string, { readonly id: string; readonly problem: Problem }>();
  readonly #configSeen = new Map<string, string>();
  #changes = 0;

  constructor(readonly runtime: Runtime, readonly features: Features) {}

  bundleAt(location: string): Bundle | undefined {
    return [...this.runtime.bundles.values()].find(({ record }) => record.location === location);
  }

  /** `isGone` says whether a file that is not there has been away long enough to count as deleted. */
  async reconcile({ ready, present }: Scan, isGone: (location: string) => boolean): Promise<void> {
    const gone = (location: string): boolean => !present.has(location) && isGone(location);
    for (const location of this.failures.keys()) if (!present.has(location)) this.failures.delete(location);
    const attempt = async (found: Found): Promise<void> => {
      try {
        await (found.kind === "config" ? this.#configure(found, present) : found.kind === "descriptor" ? this.#describe(found) : this.#deploy(found, present));
        this.failures.delete(found.location);
        this.#changes++;
      } catch (error) {
        const problem = asProblem(error, "CHANGE_FAILED", "It could not be deployed");
        const told = [this.failures.get(found.location)?.problem, this.bundleAt(found.location)?.record.held?.problems[0]];
        if (!told.some((old) => old?.message === problem.message)) this.runtime.log.warn(problem, `${displayLocation(found.location)} is not in force`);
        this.failures.set(found.location, { id: found.id, problem });
      }
    };
    const order = ["config", "bundle", "descriptor"];
    const sorted = [...ready].sort((left, right) => order.indexOf(left.kind) - order.indexOf(right.kind));
    let changes = this.#changes;
    for (const found of sorted) if (this.#isNew(found)) await attempt(found);
    await this.#removeGone(gone);
    while (changes !== this.#changes) {
      changes = this.#changes;
      for (const found of sorted) if (CURABLE.has(this.failures.get(found.location)?.problem.code ?? "")) await attempt(found);
    }
  }

  #isNew({ location, id, kind }: Found): boolean {
    const seen = kind === "config" ? this.#configSeen.get(location) : this.runtime.ledger.seen[location];
    return this.failures.has(location) ? this.failures.get(location)!.id !== id : seen !== id;
  }

  #seenWith(location: string, id: string | undefined): Record<string, string> {
    const { [location]: _, ...others } = this.runtime.ledger.seen;
    return id === undefined ? others : { ...others, [location]: id };
  }

  #markSeen(location: string, id: string | undefined): void {
    this.runtime.ledger = { ...this.runtime.ledger, seen: this.#seenWith(location, id) };
  }

  #configure({ path, location, id }: Found, present: ReadonlySet<string>): Promise<void> {
    const { runtime } = this;
    const { config } = runtime;
    const pid = pidOf(path);
    return runtime.host.transact(async () => {
      const other = config.pathOf(pid);
      if (other !== path && present.has(locationOfPath(runtime, other)) && (config.files.has(pid) || config.refused.has(pid))) {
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

  async #describe({ location, id }: Found): Promise<void> {
    await this.features.addRepository(location, "deploy", { requestAs: location });
    await this.runtime.host.transact(async () => this.#markSeen(location, id));
  }

  #deploy({ location, id, artifact, problem }: Found, present: ReadonlySet<string>): Promise<void> {
    const { runtime } = this;
    const progress = (step: string): void => runtime.log.info(step);
    return runtime.revisions.hold(async () => {
      const stored = problem ?? (await runtime.revisions.store(artifact!, id, location, progress).catch((error: unknown) => asProblem(error, "CHANGE_FAILED", "It could not be stored")));
      await runtime.host.transact(async () => {
        if (!(stored instanceof Error)) return this.#install(location, stored, present);
        const bundle = this.bundleAt(location);
        if (!bundle) throw stored;
        hold(bundle, undefined, stored);
        // Not marked as seen under its content: what kept it from being stored may be gone at the next start.
        this.#markSeen(location, "");
        throw stored;
      });
    });
  }

  async #install(location: string, revision: Revision, present: ReadonlySet<string>): Promise<void> {
    const { runtime } = this;
    // app-1.1.tgz in place of app-1.0.tgz is an update, so nothing is lost in between.
    const renamed = (): Bundle | undefined => [...runtime.bundles.values()].find(({ record, slot }) =>
      record.origin === "deploy" && slot.revision.name === revision.name && !present.has(record.location));
    const bundle = this.bundleAt(location) ?? renamed();
    const ledger = { seen: this.#seenWith(location, revision.id) };
    if (!bundle) {
      await applyChange(runtime, { add: [{ location, revision: revision.id, origin: "deploy", level: DEFAULT_START_LEVEL, started: true }], ledger });
      return;
    }
    const changed = revision.id !== bundle.record.revision;
    if (changed) bundle.startedForNow = undefined;
    const record = { ...bundle.record, location, started: bundle.record.started || (changed && bundle.record.origin === "deploy") };
    await updateBundle(runtime, bundle, record, revision.id, { ledger }).catch((error: Problem) => {
      bundle.slot.record = { ...bundle.record, location };
      this.#markSeen(location, error.code === "CHANGE_FAILED" ? "" : revision.id);
      if (error.code === "CHANGE_FAILED") throw error;
    });
  }

  async #removeGone(gone: (location: string) => boolean): Promise<void> {
    const { runtime, features } = this;
    const report = (error: unknown): void => runtime.log.error(error, "A deleted file could not be undeployed");
    const descriptors = runtime.options.safe ? [] : runtime.ledger.repositories.filter(({ origin, location }) => origin === "deploy" && gone(location));
    for (const { location } of descriptors) await features.change((now) => withoutRepository(features, now, location), { force: true }).catch(report);
    const bundles = (): Bundle[] => (runtime.options.safe ? [] : [...runtime.bundles.values()].filter(({ record }) => record.origin === "deploy" && gone(record.location)));
    const configs = [...runtime.config.files.values(), ...runtime.config.refused.values()].filter(({ path }) => gone(locationOfPath(runtime, path)));
    const forgotten = runtime.options.safe ? [] : Object.keys(runtime.ledger.seen).filter(gone);
    if (descriptors.length + bundles().length + configs.length + forgotten.length === 0) return;
    this.#changes++;
    await runtime.host.transact(async () => {
      for (const { path } of configs) this.#configSeen.delete(locationOfPath(runtime, path));
      const seen = Object.fromEntries(Object.entries(runtime.ledger.seen).filter(([location]) => !forgotten.includes(location)));
      await applyChange(runtime, { remove: bundles().map(({ id }) => id), configFiles: configs.map(({ path }) => path), ledger: { seen }, force: true });
    }).catch(report);
  }
}
