// Which bundles of the main process a worker runs copies of, for the sake of its own bundles.
import { Problem, type ServiceReference } from "../api/index.ts";
import { shippedLocationsOf } from "../features/planner.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { isPlacedService } from "../services/needs.ts";
import type { Lookup, Preparation } from "./protocol.ts";

export class CopyRules {
  readonly #runtime: Runtime;
  /** The shipped bundles that open no port of their own. */
  readonly #portable: ReadonlySet<string>;

  constructor(runtime: Runtime, portable: ReadonlySet<string>) {
    this.#runtime = runtime;
    this.#portable = portable;
  }

  /** Those that act on all that runs beside them, such as tracing. */
  everywhere(): Bundle[] {
    return this.#running().filter(({ installation: { revision } }) => revision.shipped && revision.manifest.inWorkers);
  }

  ofFeatures({ features }: Installation): Bundle[] {
    const locations = shippedLocationsOf(features);
    return this.#running().filter(({ record }) => locations.has(record.location));
  }

  ofServices({ needs, lookups }: Pick<Preparation, "needs" | "lookups">): Bundle[] {
    const needed = needs.flatMap((need) => this.providersOf(need));
    const found = lookups.flatMap((lookup) => {
      const providers = this.providersOf(lookup);
      // A look through all services of a kind, such as the components, is no reason to load every shipped one.
      return providers.length === 1 ? providers : providers.filter(({ record }) => !record.shipped);
    });
    return [...new Set([...needed, ...found])].filter((bundle) => this.#obstacleTo(bundle) === undefined);
  }

  providersOf(lookup: Lookup): Bundle[] {
    const providers = this.#services(lookup).flatMap(({ bundleId }) => this.#runtime.bundles.get(bundleId) ?? []);
    return [...new Set(providers)].filter(({ running }) => running);
  }

  /** Why a bundle waits in vain: what it lacks in the worker is in the main process, and stays there. */
  cannotCross({ title }: Installation, group: string, { needs, lookups }: Preparation): Problem | undefined {
    const isOfRoutes = (lookup: Lookup): boolean =>
      lookup.filter !== undefined && this.providersOf(lookup).some(hasRoutes);
    const [lacking] = [...needs.filter(({ unmet }) => unmet), ...lookups.filter(isOfRoutes)].filter(
      (lookup) => this.#services(lookup).length > 0,
    );
    if (!lacking) return undefined;
    const [provider] = this.providersOf(lacking);
    const owner = provider?.installation.revision.name ?? "the container";
    const obstacle = (provider && this.#obstacleTo(provider)) ?? "that serves it only in the main process";
    return new Problem("WORKER_CANNOT_CROSS", {
      message: `${title} cannot run in the worker group ${group}: it needs the service ${lacking.name ?? lacking.filter} of ${owner}, and ${obstacle}.`,
      hint:
        provider && !provider.record.shipped
          ? `Add ${owner} to ${group}.bundles in etc/workers.cfg, or move the service into a bundle without routes.`
          : "Keep it in the main process.",
    });
  }

  #services({ name, filter }: Lookup): ServiceReference[] {
    return this.#runtime.registry.references(name, filter).filter((service) => !isPlacedService(service));
  }

  #running(): Bundle[] {
    const bundles = this.#runtime.bundles.inStartOrder();
    return bundles.filter(({ running, activation }) => running && activation!.prepared.parts.length > 0);
  }

  #obstacleTo(bundle: Bundle): string | undefined {
    const { record, installation } = bundle;
    // One that opens a port says so itself if its copy leaves the port to the main process.
    const isPortable = this.#portable.has(record.location) || installation.revision.manifest.portable === true;
    if (record.shipped) return isPortable ? undefined : "that runs only in the main process";
    if (installation.placement !== undefined) return "that runs in another worker";
    return hasRoutes(bundle) ? "a copy of that bundle would run its routes twice" : undefined;
  }
}

function hasRoutes({ activation }: Bundle): boolean {
  return activation!.prepared.parts.some(({ serves = [] }) => serves.length > 0);
}
