import type { ChangeOptions, FeatureChangeOptions, PlanStep, Problem } from "../api/index.ts";
import { normalLocation } from "../bundles/locations.ts";
import { satisfies } from "../bundles/versions.ts";
import type { FeatureRequest } from "../home/state.ts";
import { Bundle, type Slot } from "../lifecycle/bundle.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { describeStaging, stage } from "../lifecycle/staging.ts";
import { settle } from "../lifecycle/starting.ts";
import { applyChange, checkAdded } from "../lifecycle/transaction.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { featuresConfig } from "../settings.ts";
import { bootReference, type Repository } from "./descriptor.ts";
import { Planner, selectFeatures, type Wish } from "./planner.ts";
import { fetchRepositories, mergeRepositories, shippedRepositories } from "./repositories.ts";
import { offersOf, solve, type Offer, type Selected } from "./solver.ts";

export const sameRequest = (left: FeatureRequest, right: FeatureRequest): boolean =>
  left.name === right.name && left.range === right.range;

/** Keeps the bundles in line with the set of requested features. */
export class Features {
  /** What `etc/features.cfg` asks for and could not be installed, each with a test of whether it has come by another way since. */
  bootProblems = new Map<Problem, () => boolean>();
  #alignedFor = "";

  constructor(readonly runtime: Runtime) {}

  offers(repositories = this.runtime.ledger.repositories): Offer[] {
    return offersOf([...shippedRepositories(), ...repositories]);
  }

  installed(): Selected[] {
    // A later version of the product may ship a feature no more.
    const offered = new Set(this.offers().map(({ name }) => name));
    const { repositories, requests } = this.runtime.ledger;
    return selectFeatures(this.runtime, { repositories, requests: requests.filter(({ name }) => offered.has(name)) });
  }

  /** The shipped bundles that may be installed on demand, which open no port of their own. */
  onDemandLocations(): Set<string> {
    return new Set(onDemandFeatures().flatMap(({ bundles }) => bundles.map(({ location }) => location)));
  }

  /** Fetches, then makes the change in its turn. `wishOf` is asked both times, since the ledger may change in between. */
  change(
    wishOf: (now: Wish) => Wish,
    options: FeatureChangeOptions & { readonly start?: boolean; readonly force?: boolean } = {},
  ): Promise<PlanStep[]> {
    const { runtime } = this;
    const planner = new Planner(runtime, options);
    return runtime.revisions.hold(async () => {
      await planner.plan(wishOf(runtime.ledger), this.installed());
      options.signal?.throwIfAborted();
      return runtime.host.transact(() => this.#apply(planner, wishOf(runtime.ledger), options));
    });
  }

  /** Installs the shipped features that a bundle is found to need, in the midst of preparing it. */
  async provide(slot: Slot, capabilities: Iterable<string>): Promise<string[]> {
    const { runtime } = this;
    const needed = [...capabilities].map((capability) => [capability, featureFor(capability)] as const);
    const news = needed.flatMap(([, feature]) => (feature && !slot.features.has(feature.name) ? [feature.name] : []));
    if (news.length > 0) {
      const before = this.installed();
      // A feature that a configuration file has just asked for is selected before its bundles are there.
      const present = new Set([...runtime.bundles.values()].map(({ record }) => record.location));
      const known = new Set(
        before
          .filter(({ feature }) =>
            feature.bundles.every(({ location }) => !location.startsWith("serai:") || present.has(location)),
          )
          .map(({ feature }) => feature.name),
      );
      for (const name of news) slot.features.add(name);
      if (!news.every((name) => known.has(name))) {
        const { change } = await new Planner(runtime).plan(runtime.ledger, before);
        const { added } = stage(runtime, { add: change.add?.filter(({ shipped }) => shipped) }, []);
        runtime.nextId += added.length;
        runtime.epoch++;
        for (const fresh of added) runtime.bundles.set(fresh.record.id, new Bundle(fresh.record.id, fresh));
        slot.log.debug(`Installed for it: ${news.join(", ")}`);
      }
      await settle(runtime, { onlyShipped: true });
    }
    return needed.filter(([, feature]) => !feature).map(([capability]) => capability);
  }

  /** Adds and removes the shipped bundles that were installed on demand. Call it only inside `transact`. */
  async align(): Promise<void> {
    const { runtime } = this;
    const installed = this.installed();
    const key = (): string =>
      `${installed.map(({ feature }) => feature.name).join()} ${[...runtime.bundles.values()].filter(({ record }) => record.shipped).length}`;
    if (key() === this.#alignedFor) return;
    const { change } = await new Planner(runtime).plan(runtime.ledger, installed);
    if (change.add?.length || change.remove?.length)
      await applyChange(runtime, { add: change.add, remove: change.remove, force: true });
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
      const locations = featuresRepositories.map((location) => normalLocation(runtime.home, location));
      for (const location of locations) {
        await attempt(
          () => this.addRepository(location, "boot"),
          () => runtime.ledger.repositories.some((known) => known.location === location),
        );
      }
      const requests = featuresBoot.map((written) => ({ ...bootReference(written), origin: "boot" }));
      const offered = new Set(this.offers().map(({ name }) => name));
      const kept = (now: Wish): FeatureRequest[] =>
        now.requests.filter(
          (old) =>
            offered.has(old.name) && (old.origin !== "boot" || requests.some((request) => sameRequest(request, old))),
        );
      for (const request of requests) {
        if (runtime.ledger.requests.some((old) => old.origin === "boot" && sameRequest(request, old))) continue;
        const isInstalled = (): boolean =>
          this.installed().some(
            ({ feature }) => feature.name === request.name && satisfies(feature.version, request.range),
          );
        await attempt(
          () => this.change((now) => ({ repositories: now.repositories, requests: [...kept(now), request] })),
          isInstalled,
        );
      }
      const dropped = runtime.ledger.repositories
        .filter(({ origin, location }) => origin === "boot" && !locations.includes(location))
        .map(({ location }) => location);
      if (dropped.length === 0 && kept(runtime.ledger).length === runtime.ledger.requests.length) return;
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
    options: ChangeOptions & { readonly requestAs?: string } = {},
  ): Promise<Repository> {
    const { requestAs } = options;
    const fresh = await fetchRepositories(this.runtime, location, origin, options);
    const requested =
      requestAs === undefined ? [] : fresh[0]!.features.filter(({ automatic }) => automatic || origin !== "deploy");
    await this.change(
      (now) => ({
        repositories: mergeRepositories(now.repositories, fresh),
        requests: [
          ...now.requests.filter((request) => request.origin !== location),
          ...requested.map(({ name, version }) => ({ name, range: version, origin: requestAs! })),
        ],
      }),
      options,
    );
    return fresh[0]!;
  }

  async #apply(
    planner: Planner,
    wish: Wish,
    { dryRun, force, progress }: FeatureChangeOptions & { readonly force?: boolean },
  ): Promise<PlanStep[]> {
    const { runtime } = this;
    const { change, steps } = await planner.plan(
      { repositories: wish.repositories, requests: wish.requests },
      this.installed(),
    );
    const staging = stage(
      runtime,
      change,
      [...change.files!.keys()].map((path) => path.replace(/.*\/|\.cfg$/g, "")),
    );
    const allSteps = [...steps, ...describeStaging(runtime, staging)];
    if (dryRun) {
      await checkAdded(runtime, change, staging);
    } else {
      for (const { action, subject } of steps.filter(({ kind }) => kind === "feature"))
        progress?.(`${action === "install" ? "Installing" : "Uninstalling"} ${subject}`);
      await applyChange(runtime, { ...change, force });
    }
    return allSteps;
  }
}

/** Those with capabilities, and what they need. Any other may open a port. */
function onDemandFeatures(): Offer[] {
  const shipped = offersOf(shippedRepositories());
  return solve(
    shipped,
    shipped.filter(({ capabilities }) => capabilities.length > 0).map(({ name }) => ({ name, range: "*" })),
  ).map(({ feature }) => feature);
}

function featureFor(capability: string): Offer | undefined {
  if (!capability.startsWith("bundle:"))
    return offersOf(shippedRepositories()).find(({ capabilities }) => capabilities.includes(capability));
  const location = capability.replace(`bundle:${SHIPPED_SCOPE}`, "serai:");
  return onDemandFeatures().find(({ bundles }) => bundles.some((bundle) => bundle.location === location));
}
