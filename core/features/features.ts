import type { FeatureChangeOptions, PlanStep, Problem } from "../api/index.ts";
import { normalLocation } from "../bundles/locations.ts";
import { satisfies } from "../bundles/versions.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import type { FeatureRequest, Wish } from "../home/state.ts";
import { clock, Mutex } from "../internal/index.ts";
import { isBuiltInRepository } from "../karaf/repositories.ts";
import { Bundle } from "../lifecycle/bundle.ts";
import type { Change } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { checkAdded, describeStaging, stage } from "../lifecycle/staging.ts";
import { Report, type History } from "../releases/history.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { featuresConfig } from "../settings.ts";
import { bootReference, type Repository } from "./descriptor.ts";
import { isDriver, isSuppliedByUser } from "./drivers.ts";
import { Planner, selectFeatures, shippedOffers, type PlannerRuntime } from "./planner.ts";
import { fetchRepositories, mergeRepositories, shippedRepositories } from "./repositories.ts";
import { offersOf, solve, type Offer, type Selected } from "./solver.ts";

type FeaturesRuntime = PlannerRuntime & Pick<Runtime, "newInstallation" | "placement" | "log" | "logs">;

interface WishOptions extends FeatureChangeOptions {
  readonly start?: boolean;
  readonly force?: boolean;
  /** Takes what is needed to undo it, where it is part of a larger change. */
  readonly report?: Report;
}

export const sameRequest = (left: FeatureRequest, right: FeatureRequest): boolean =>
  left.name === right.name && left.range === right.range;

/** Keeps the bundles in line with the set of requested features. */
export class Features {
  /** What `etc/features.cfg` asks for and could not be installed, each with a test of whether it has come by another way since. */
  bootProblems = new Map<Problem, () => boolean>();
  /** `serai check` runs nothing, and so needs no driver and no network. */
  fetchesDrivers = true;
  #alignedFor = "";

  readonly #changes: Changes;
  /** The workers of a group prepare a bundle at the same time, and must not each fetch its driver. */
  readonly #providing = new Mutex();
  readonly #history: History;

  constructor(
    readonly runtime: FeaturesRuntime,
    changes: Changes,
    history: History,
  ) {
    this.#changes = changes;
    this.#history = history;
  }

  offers(repositories = this.runtime.bundles.record.repositories): Offer[] {
    return offersOf([...shippedRepositories(), ...repositories]);
  }

  installed(): Selected[] {
    // A later version of the product may ship a feature no more.
    const offered = new Set(this.offers().map(({ name }) => name));
    const { repositories, requests } = this.runtime.bundles.record;
    return selectFeatures(this.runtime, { repositories, requests: requests.filter(({ name }) => offered.has(name)) });
  }

  /** The shipped bundles that may be installed on demand, which open no port of their own. */
  onDemandLocations(): Set<string> {
    return new Set(onDemandFeatures().flatMap(({ bundles }) => bundles.map(({ location }) => location)));
  }

  /** Fetches, then makes the change in its turn. `wishOf` is asked both times, since the requests may change in between. */
  change(wishOf: (now: Wish) => Wish, options: WishOptions = {}): Promise<PlanStep[]> {
    const { runtime } = this;
    const planner = new Planner(runtime, options);
    return runtime.revisions.hold(async () => {
      await planner.plan(wishOf(runtime.bundles.record), this.installed());
      options.signal?.throwIfAborted();
      return this.#changes.inTurn(() =>
        options.dryRun ? this.#preview(planner, wishOf) : this.#apply(planner, wishOf, options),
      );
    });
  }

  /** Installs the shipped features that a bundle is found to need, in the midst of preparing it. */
  async provide(installation: Installation, capabilities: Iterable<string>): Promise<string[]> {
    const { runtime } = this;
    const needed = [...capabilities].map((capability) => [capability, featuresFor(capability)] as const);
    const isWanted = (feature: Offer): boolean =>
      !isDriver(feature) || (this.fetchesDrivers && !isSuppliedByUser(feature, runtime.bundles.installations()));
    const news = needed
      .flatMap(([, features]) => features)
      .filter((feature) => !installation.features.has(feature.name) && isWanted(feature))
      .map(({ name }) => name);
    if (news.length > 0) {
      try {
        await this.#providing.run(() => runtime.revisions.hold(() => this.#addFor(installation, news)));
      } finally {
        installation.fetchedAt = Math.min(installation.fetchedAt, clock.monotonic());
      }
      await this.#changes.reconciler.startShipped();
    }
    return needed.filter(([, features]) => features.length === 0).map(([capability]) => capability);
  }

  async #addFor(installation: Installation, news: readonly string[]): Promise<void> {
    const { runtime } = this;
    // A feature that a configuration file has just asked for is selected before its bundles are there.
    const present = new Set(runtime.bundles.all().map(({ record }) => record.location));
    const isWhole = ({ feature }: Selected): boolean =>
      feature.bundles.every(
        ({ location }) => present.has(location) || !(isDriver(feature) || location.startsWith("serai:")),
      );
    const before = this.installed().filter((selected) => !isDriver(selected.feature) || isWhole(selected));
    const known = new Set(before.filter(isWhole).map(({ feature }) => feature.name));
    if (!news.every((name) => known.has(name))) {
      const progress = (step: string): void => {
        installation.fetchedAt = Infinity;
        installation.log.info(step);
      };
      const planner = new Planner(runtime, { progress });
      const { change } = await planner.plan(runtime.bundles.record, before, [...installation.features, ...news]);
      const { added, staged } = stage(runtime, { add: change.add?.filter(({ shipped }) => shipped) }, []);
      staged.clear();
      runtime.bundles.nextId += added.length;
      for (const fresh of added) runtime.bundles.add(new Bundle(fresh));
      runtime.bundles.wake();
      installation.log.debug(`Installed for it: ${news.join(", ")}`);
    }
    // Only now, so that a driver that could not be fetched is asked for again at the next try.
    for (const name of news) installation.features.add(name);
  }

  /** Adds and removes the shipped bundles that were installed on demand. Call it only in a turn of the queue. */
  async align(): Promise<void> {
    const { runtime } = this;
    const installed = this.installed();
    const key = (): string =>
      `${installed.map(({ feature }) => feature.name).join()} ${runtime.bundles.all().filter(({ record }) => record.shipped).length}`;
    if (key() === this.#alignedFor) return;
    const plan = async (): Promise<Change> => {
      const { change } = await new Planner(runtime).plan(runtime.bundles.record, this.installed());
      return { add: change.add, remove: change.remove, force: true };
    };
    const { add = [], remove = [] } = await plan();
    if (add.length + remove.length > 0) await this.#changes.apply(plan);
    this.#alignedFor = key();
  }

  /** Follows `etc/features.cfg`. One bad entry does not keep the others from being installed. */
  async followBootConfig(): Promise<void> {
    const { runtime } = this;
    const problems: Features["bootProblems"] = new Map();
    const attempt = (step: () => Promise<unknown>, isPresent = (): boolean => false): Promise<unknown> =>
      step().catch((error: Problem) => {
        problems.set(error, isPresent);
        runtime.log.error(error, "etc/features.cfg asks for something that cannot be installed");
      });
    await attempt(async () => {
      const { featuresBoot, featuresRepositories } = runtime.config.typed(featuresConfig);
      const locations = featuresRepositories
        .filter((location) => !isBuiltInRepository(location))
        .map((location) => normalLocation(runtime.home, location));
      for (const location of locations) {
        await attempt(
          () => this.addRepository(location, "boot"),
          () => runtime.bundles.record.repositories.some((known) => known.location === location),
        );
      }
      const offered = new Set(this.offers().map(({ name }) => name));
      const requests = featuresBoot.map((written) => bootRequest(this.offers(), written));
      const kept = (now: Wish): FeatureRequest[] =>
        now.requests.filter(
          (old) =>
            offered.has(old.name) && (old.origin !== "boot" || requests.some((request) => sameRequest(request, old))),
        );
      for (const request of requests) {
        if (runtime.bundles.record.requests.some((old) => old.origin === "boot" && sameRequest(request, old))) continue;
        const isInstalled = (): boolean =>
          this.installed().some(
            ({ feature }) => feature.name === request.name && satisfies(feature.version, request.range),
          );
        await attempt(
          () => this.change((now) => ({ repositories: now.repositories, requests: [...kept(now), request] })),
          isInstalled,
        );
      }
      const dropped = runtime.bundles.record.repositories
        .filter(({ origin, location }) => origin === "boot" && !locations.includes(location))
        .map(({ location }) => location);
      if (dropped.length === 0 && kept(runtime.bundles.record).length === runtime.bundles.record.requests.length)
        return;
      await this.change(
        (now) => ({ repositories: mergeRepositories(now.repositories, [], dropped), requests: kept(now) }),
        { force: true },
      );
    });
    this.bootProblems = problems;
  }

  /** With `requestAs`, its features are requested too, in place of those that were requested under that origin. */
  async addRepository(
    location: string,
    origin: string,
    options: WishOptions & { readonly requestAs?: string } = {},
  ): Promise<Repository> {
    return this.runtime.revisions.hold(async () => {
      const fresh = await fetchRepositories(this.runtime, location, origin, options);
      await this.change((now) => withRepository(now, fresh, options.requestAs), options);
      return fresh[0]!;
    });
  }

  async #preview(planner: Planner, wishOf: (now: Wish) => Wish): Promise<PlanStep[]> {
    const { runtime } = this;
    const { change, steps } = await planner.plan(wishOf(runtime.bundles.record), this.installed());
    const staging = stage(runtime, change, [...change.files!.keys()].filter(isConfigFile).map(pidOf));
    const replaced = runtime.bundles.all().filter(({ id }) => staging.staged.has(id));
    const allSteps = [...steps, ...describeStaging(runtime.bundles, staging, runtime.bundles.withDependents(replaced))];
    const [obstacle] = await checkAdded(change, staging);
    if (obstacle) throw obstacle.problem;
    return allSteps;
  }

  async #apply(
    planner: Planner,
    wishOf: (now: Wish) => Wish,
    { force, progress, author, report }: WishOptions,
  ): Promise<PlanStep[]> {
    let steps: PlanStep[] = [];
    const features = (): PlanStep[] => steps.filter(({ kind }) => kind === "feature");
    const applied = await this.#changes.apply(async () => {
      const plan = await planner.plan(wishOf(this.runtime.bundles.record), this.installed());
      steps = plan.steps;
      for (const { action, subject } of features())
        progress?.(`${action === "install" ? "Installing" : "Uninstalling"} ${subject}`);
      return { ...plan.change, force };
    });
    report?.keep(applied.undo);
    if (author !== undefined) {
      const own = new Report(author);
      own.keep(applied.undo);
      for (const { action, subject } of features())
        own.add({ name: `feature ${subject}`, action: action === "install" ? action : "remove", outcome: "applied" });
      await this.#history.record(own);
    }
    return [...steps, ...applied.steps];
  }
}

/** `fresh` is a descriptor and those that it names. Its requests take the place of the ones that it made before. */
export function withRepository(now: Wish, fresh: readonly Repository[], requestAs: string | undefined): Wish {
  const { location, origin, features, replaces = [] } = fresh[0]!;
  const requested = requestAs === undefined ? [] : features.filter(({ automatic }) => automatic || origin === "user");
  return {
    repositories: mergeRepositories(now.repositories, fresh, replaces),
    requests: [
      ...now.requests.filter((request) => ![location, ...replaces].includes(request.origin)),
      ...requested.map(({ name, version }) => ({ name, range: version, origin: requestAs! })),
    ],
  };
}

/** Karaf's file names its own version, as in `ssh/4.4.10`, and a shipped feature stands in for any. */
function bootRequest(offers: readonly Offer[], written: string): FeatureRequest {
  const { name, range } = bootReference(written);
  const named = offers.filter((offer) => offer.name === name);
  const onlyShipped = named.length > 0 && named.every(({ repository }) => repository.origin === "shipped");
  return { name, range: onlyShipped ? "*" : range, origin: "boot" };
}

/** Those with capabilities, and what they need. Any other may open a port. */
function onDemandFeatures(): Offer[] {
  const shipped = shippedOffers();
  return solve(
    shipped,
    shipped.filter(({ capabilities }) => capabilities.length > 0).map(({ name }) => ({ name, range: "*" })),
  ).map(({ feature }) => feature);
}

/** The first that answers to it, and any driver that does. */
function featuresFor(capability: string): Offer[] {
  if (!capability.startsWith("bundle:")) {
    const answering = shippedOffers().filter(({ capabilities }) => capabilities.includes(capability));
    return [...answering.filter((offer) => !isDriver(offer)).slice(0, 1), ...answering.filter(isDriver)];
  }
  const location = capability.replace(`bundle:${SHIPPED_SCOPE}`, "serai:");
  const holdsIt = ({ bundles }: Offer): boolean => bundles.some((bundle) => bundle.location === location);
  return onDemandFeatures().filter(holdsIt).slice(0, 1);
}
