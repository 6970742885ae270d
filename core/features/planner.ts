// Turns a wish for other repositories or requests into a change to the bundles.
import type { ChangeOptions, PlanStep } from "../api/index.ts";
import { DEFAULT_START_LEVEL } from "../bundles/admin.ts";
import { standsFor, type Revision } from "../bundles/revision.ts";
import { satisfies } from "../bundles/versions.ts";
import { portablePath } from "../home/layout.ts";
import type { BundleRecord, Ledger } from "../home/state.ts";
import type { Slot } from "../lifecycle/bundle.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Change, NewRecord } from "../lifecycle/staging.ts";
import { withRevision } from "../lifecycle/updates.ts";
import type { FeatureContent } from "./descriptor.ts";
import { filesOf } from "./feature-files.ts";
import { locationIn, placed, readBytes, shippedRepositories } from "./repositories.ts";
import { offersOf, solve, titleOf, type Selected } from "./solver.ts";

export type Wish = Pick<Ledger, "repositories" | "requests">;

export interface Plan {
  readonly change: Change;
  /** For features and files; the bundles' steps follow from the change. */
  readonly steps: PlanStep[];
}

interface Wanted extends Omit<FeatureContent["bundles"][number], "level"> {
  readonly level: number;
  readonly shipped: boolean;
  readonly reasons: readonly string[];
  /** Listed by a feature that is being installed. */
  readonly fresh: boolean;
}

const SHIPPED_START_LEVEL = 30;

/** The features that are asked for, by the wish or by bundles, and all that those need. */
export function selectFeatures(runtime: Runtime, { repositories, requests }: Wish): Selected[] {
  const shipped = offersOf(shippedRepositories());
  const implied = new Set(runtime.slots().flatMap(({ record, features }) => [...(record.features ?? []), ...features]));
  const configured = new Set(runtime.config.pids().map((pid) => `config:${pid.split("-")[0]}`));
  const wanted = shipped.filter(
    ({ name, capabilities }) => implied.has(name) || capabilities.some((capability) => configured.has(capability)),
  );
  const forBundles = wanted.map(({ name, version }) => ({ name, range: version }));
  return solve([...shipped, ...offersOf(repositories)], [...requests, ...forBundles]);
}

export function holds({ record }: Slot, location: string): boolean {
  return record.location === location || (record.listedAs?.includes(location) ?? false);
}

/** Remembers what it fetched, so that a plan made before the queue can be made again inside it at no cost. */
export class Planner {
  readonly #fetched = new Map<string, Promise<unknown>>();

  constructor(
    readonly runtime: Runtime,
    readonly options: ChangeOptions & { readonly start?: boolean } = {},
  ) {}

  /** `before` is what counts as installed already. */
  async plan(wish: Wish, before: readonly Selected[]): Promise<Plan> {
    const selected = selectFeatures(this.runtime, wish);
    const [titlesBefore, titles] = [before, selected].map((all) => all.map(({ feature }) => titleOf(feature))) as [
      string[],
      string[],
    ];
    const contentsBefore = new Set(
      before.flatMap(({ contents }) =>
        contents.map((content) => JSON.stringify([content.bundles, content.configs, content.configFiles])),
      ),
    );
    const wanted = new Map<string, Wanted>();
    const files = new Map<string, string | Buffer>();
    for (const { feature, contents, reasons } of selected) {
      const shipped = feature.repository.origin === "shipped";
      for (const content of contents) {
        const fresh =
          !titlesBefore.includes(titleOf(feature)) ||
          !contentsBefore.has(JSON.stringify([content.bundles, content.configs, content.configFiles]));
        const read = (location: string): Promise<Buffer> =>
          this.#once(`bytes ${location}`, () => readBytes(this.runtime, location, this.options));
        for (const [path, text] of fresh ? await filesOf(this.runtime, feature, content, read) : [])
          if (!files.has(path)) files.set(path, text);
        for (const bundle of content.bundles) {
          const location = locationIn(this.runtime, feature.repository, bundle.location, bundle.at);
          const level = bundle.level ?? feature.level ?? (shipped ? SHIPPED_START_LEVEL : DEFAULT_START_LEVEL);
          if (!wanted.has(location))
            wanted.set(location, {
              ...bundle,
              location,
              level,
              shipped,
              fresh,
              reasons: [`the bundle is part of the feature ${titleOf(feature)}`, ...reasons],
            });
        }
      }
    }
    const step =
      (action: PlanStep["action"], kind: PlanStep["kind"]) =>
      (subject: string): PlanStep => ({ action, kind, subject });
    const steps = [
      ...titlesBefore.filter((title) => !titles.includes(title)).map(step("uninstall", "feature")),
      ...titles.filter((title) => !titlesBefore.includes(title)).map(step("install", "feature")),
      ...[...files.keys()].map((path) => portablePath(this.runtime.home, path)).map(step("write", "file")),
    ];
    const reasons = new Map([...wanted].map(([location, bundle]) => [location, bundle.reasons]));
    return {
      steps,
      change: { ...(await this.#bundleChanges(wanted)), ledger: wish, files, reasons, addedMust: "start" },
    };
  }

  #once<T>(key: string, fetch: () => Promise<T>): Promise<T> {
    if (!this.#fetched.has(key)) this.#fetched.set(key, fetch());
    return this.#fetched.get(key) as Promise<T>;
  }

  #revisionOf({ location, at, reasons }: Wanted): Promise<Revision> {
    return this.#once(location, () => this.runtime.revisions.fetch(location, this.options)).catch((error: unknown) =>
      Promise.reject(placed(error, at, reasons)),
    );
  }

  async #bundleChanges(wanted: ReadonlyMap<string, Wanted>): Promise<Change> {
    const slots = this.runtime.slots();
    const isWanted = (slot: Slot): boolean => [...wanted.keys()].some((location) => holds(slot, location));
    const spare = new Set(slots.filter((slot) => slot.record.origin === "feature" && !isWanted(slot)));
    const put = new Map<number, BundleRecord>();
    const add = new Map<string, NewRecord>();
    for (const { record } of slots.filter((slot) => slot.record.beneath?.origin === "feature" && !isWanted(slot)))
      put.set(record.id, { ...record, beneath: undefined, listedAs: undefined });
    for (const bundle of wanted.values()) {
      const { location, level, shipped, fresh } = bundle;
      const holder = slots.find((slot) => holds(slot, location));
      // A file may have been rebuilt under its old name for the feature's new version.
      if (
        holder &&
        !(
          fresh &&
          (holder.record.beneath ?? holder.record).origin === "feature" &&
          location.startsWith("file:") &&
          !shipped
        )
      )
        continue;
      // Only an install fetches: a bundle that was supplied some other way and has gone is waited for.
      if (!holder && !fresh && !shipped) continue;
      const revision = await this.#revisionOf(bundle);
      const namesakes = slots.filter((slot) => slot.revision.name === revision.name);
      const replaced = holder ?? namesakes.find((slot) => spare.has(slot));
      const standIn = namesakes.find(
        (slot) =>
          !spare.has(slot) &&
          slot !== holder &&
          satisfies(slot.revision.version, bundle.dependency ? `^${revision.version}` : revision.version),
      );
      const key = `${revision.name}/${revision.version}`;
      const over = shipped
        ? undefined
        : namesakes.find((slot) => slot.record.origin === "deploy" && standsFor(slot.revision, revision));
      if (over) {
        put.set(over.record.id, {
          ...over.record,
          listedAs: [location],
          beneath: { location, origin: "feature", revision: revision.id },
        });
      } else if (standIn) {
        const record = put.get(standIn.record.id) ?? standIn.record;
        put.set(record.id, { ...record, listedAs: [...(record.listedAs ?? []), location] });
      } else if (replaced) {
        spare.delete(replaced);
        put.set(replaced.record.id, {
          ...withRevision(replaced.record, revision.id),
          location,
          level,
          listedAs: [location],
        });
      } else {
        const twin = add.get(key);
        const started = bundle.start && this.options.start !== false;
        add.set(
          key,
          twin
            ? { ...twin, listedAs: [...twin.listedAs!, location] }
            : {
                location,
                revision: revision.id,
                origin: "feature",
                shipped: shipped || undefined,
                level,
                started,
                listedAs: [location],
              },
        );
      }
    }
    return { add: [...add.values()], put: [...put.values()], remove: [...spare].map(({ record }) => record.id) };
  }
}
