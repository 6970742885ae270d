// Turns a wish for other repositories or requests into a change to the bundles.
import type { ChangeOptions, PlanStep } from "../api/index.ts";
import { standsFor, type Revision } from "../bundles/revision.ts";
import { satisfies } from "../bundles/versions.ts";
import { portablePath } from "../home/layout.ts";
import { DEFAULT_START_LEVEL, type BundleRecord, type Wish } from "../home/state.ts";
import { withRevision, type Change, type NewRecord } from "../lifecycle/change.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { FeatureContent } from "./descriptor.ts";
import { filesOf } from "./feature-files.ts";
import { locationIn, placed, readBytes, shippedRepositories } from "./repositories.ts";
import { offersOf, solve, titleOf, type Offer, type Selected } from "./solver.ts";

export type PlannerRuntime = Pick<Runtime, "home" | "config" | "revisions" | "bundles">;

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

let offersOfProduct: Offer[] | undefined;

/** Made once, since each bundle asks for them whenever it is prepared. */
export function shippedOffers(): Offer[] {
  offersOfProduct ??= offersOf(shippedRepositories());
  return offersOfProduct;
}

/** The features that are asked for, by the wish or by bundles, and all that those need. */
export function selectFeatures(
  runtime: PlannerRuntime,
  { repositories, requests }: Wish,
  alsoImplied: Iterable<string> = [],
): Selected[] {
  const shipped = shippedOffers();
  const implied = new Set(
    runtime.bundles.installations().flatMap(({ record, features }) => [...(record.features ?? []), ...features]),
  );
  for (const name of alsoImplied) implied.add(name);
  const configured = new Set(runtime.config.pids().map((pid) => `config:${pid.split("-")[0]}`));
  const wanted = shipped.filter(
    ({ name, capabilities }) => implied.has(name) || capabilities.some((capability) => configured.has(capability)),
  );
  const forBundles = wanted.map(({ name, version }) => ({ name, range: version }));
  return solve([...shipped, ...offersOf(repositories)], [...requests, ...forBundles]);
}

/** The locations of the bundles of these shipped features, and of those that they need. */
export function shippedLocationsOf(names: Iterable<string>): Set<string> {
  const selected = solve(
    shippedOffers(),
    [...names].map((name) => ({ name, range: "*" })),
  );
  return new Set(selected.flatMap(({ feature }) => feature.bundles.map(({ location }) => location)));
}

export function holds({ record }: Installation, location: string): boolean {
  return record.location === location || (record.listedAs?.includes(location) ?? false);
}

/** Remembers what it fetched, so that a plan made before the queue can be made again inside it at no cost. */
export class Planner {
  readonly #fetched = new Map<string, Promise<unknown>>();

  constructor(
    readonly runtime: PlannerRuntime,
    readonly options: ChangeOptions & { readonly start?: boolean } = {},
  ) {}

  /** `before` is what counts as installed already. `alsoImplied` are the features of a bundle that is only staged. */
  async plan(wish: Wish, before: readonly Selected[], alsoImplied?: Iterable<string>): Promise<Plan> {
    const selected = selectFeatures(this.runtime, wish, alsoImplied);
    const titlesBefore = before.map(({ feature }) => titleOf(feature));
    const titles = selected.map(({ feature }) => titleOf(feature));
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
      change: {
        ...(await this.#bundleChanges(wanted)),
        record: { repositories: wish.repositories, requests: wish.requests },
        files,
        reasons,
        addedMust: "start",
      },
    };
  }

  /** Takes over what another has fetched. */
  reuse(other: Planner): void {
    for (const [key, fetched] of other.#fetched) this.#fetched.set(key, fetched);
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
    const installations = this.runtime.bundles.installations();
    const isWanted = (installation: Installation): boolean =>
      [...wanted.keys()].some((location) => holds(installation, location));
    const spare = new Set(
      installations.filter((installation) => installation.record.origin === "feature" && !isWanted(installation)),
    );
    const put = new Map<number, BundleRecord>();
    const add = new Map<string, NewRecord>();
    for (const { record } of installations.filter(
      (installation) => installation.record.overridden?.origin === "feature" && !isWanted(installation),
    ))
      put.set(record.id, { ...record, overridden: undefined, listedAs: undefined });
    for (const bundle of wanted.values()) {
      const { location, level, shipped, fresh } = bundle;
      const holder = installations.find((installation) => holds(installation, location));
      // A file may have been rebuilt under its old name for the feature's new version.
      if (
        holder &&
        !(
          fresh &&
          (holder.record.overridden ?? holder.record).origin === "feature" &&
          location.startsWith("file:") &&
          !shipped
        )
      )
        continue;
      // Only an install fetches: a bundle that was supplied some other way and has gone is waited for.
      if (!holder && !fresh && !shipped) continue;
      const revision = await this.#revisionOf(bundle);
      const namesakes = installations.filter((installation) => installation.revision.name === revision.name);
      const replaced = holder ?? namesakes.find((installation) => spare.has(installation));
      const standIn = namesakes.find(
        (installation) =>
          !spare.has(installation) &&
          installation !== holder &&
          satisfies(installation.revision.version, bundle.dependency ? `^${revision.version}` : revision.version),
      );
      const key = `${revision.name}/${revision.version}`;
      const over = shipped
        ? undefined
        : namesakes.find(
            (installation) => installation.record.origin === "deploy" && standsFor(installation.revision, revision),
          );
      if (over) {
        put.set(over.record.id, {
          ...over.record,
          listedAs: [location],
          overridden: { location, origin: "feature", revision: revision.id },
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
