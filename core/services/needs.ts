import { Problem, Unmet, type NeedDetails, type Needs, type Scope, type ServiceReference } from "../api/index.ts";
import { nameOf, type Registry } from "./registry.ts";

/** One need of a running bundle. `reference` is the service that a single need got. */
export interface Binding {
  readonly need: NeedDetails;
  readonly reference: ServiceReference | undefined;
}

/** The main process registers this for each bundle that runs in workers, with the names of its `services` there. */
export const PLACED_SERVICE = "serai.InWorker";

export function isPlacedService({ names }: ServiceReference): boolean {
  return names[0] === PLACED_SERVICE;
}

/** Says so if a service that is missing here is registered in a worker. */
export function hintForPlaced(registry: Registry, name: string): string | undefined {
  const holder = registry
    .references(PLACED_SERVICE)
    .find(({ properties }) => (properties.services as string[]).includes(name));
  if (!holder) return undefined;
  const { group } = holder.properties;
  return `Bundle ${holder.bundleId} registers it in the worker group ${group}, and services do not cross between processes. Put both bundles in one group in etc/workers.cfg.`;
}

export function detailsOf(needs: Needs | undefined): [string, NeedDetails][] {
  return Object.entries(needs ?? {}).map(([key, need]) => {
    const details = typeof need === "object" && need !== null && "service" in need ? need : { service: need };
    if (!details.service || typeof nameOf(details.service) !== "string") {
      throw new Problem("SERVICE_INVALID", {
        message: `needs.${key} names no service.`,
        hint: "Give a name, a service key, or { service, filter, optional, many }.",
      });
    }
    return [key, details];
  });
}

/** What can be told without starting anything. At a deploy, the worker itself finds what it lacks. */
export function refusedInWorkers(title: string, needs: Needs | undefined): Problem[] {
  return detailsOf(needs).flatMap(([, { service, optional }]) => {
    if (optional || typeof service === "string" || service.insteadInWorkers === undefined) return [];
    return new Problem("WORKER_CANNOT_CROSS", {
      message: `${title} cannot run in a worker: it needs the service ${service.name}, which only the main process has.`,
      hint: `Keep it out of etc/workers.cfg, or use ${service.insteadInWorkers}.`,
    });
  });
}

export function candidatesFor(registry: Registry, { service, filter }: NeedDetails): ServiceReference[] {
  return registry.references(service, filter);
}

/** The services that the needs would be bound to now. */
export function providersOf(registry: Registry, needs: Needs | undefined): ServiceReference[] {
  try {
    return detailsOf(needs).flatMap(([, need]) => candidatesFor(registry, need).slice(0, need.many ? undefined : 1));
  } catch {
    // Needs that cannot be read are reported when their bundle is started.
    return [];
  }
}

export function unmetNeeds(registry: Registry, needs: Needs | undefined): Unmet[] {
  const missing = detailsOf(needs).filter(([, need]) => candidatesFor(registry, need).length === 0 && !need.optional);
  return missing.map(
    ([, { service, filter, hint }]) =>
      new Unmet("SERVICE_MISSING", {
        message: `Waiting for the service ${nameOf(service)}${filter ? ` ${filter}` : ""}.`,
        hint:
          hintForPlaced(registry, nameOf(service)) ??
          hint ??
          "It starts by itself once a bundle registers that service.",
      }),
  );
}

export function bindNeeds(
  registry: Registry,
  needs: Needs | undefined,
  scope: Scope,
  bindings: Binding[],
): Record<string, unknown> {
  return Object.fromEntries(
    detailsOf(needs).map(([key, need]) => {
      const reference = need.many ? undefined : candidatesFor(registry, need)[0];
      bindings.push({ need, reference });
      if (!need.many) return [key, reference?.service];
      const current: unknown[] = [];
      const refill = (): unknown =>
        current.splice(0, Infinity, ...candidatesFor(registry, need).map(({ service }) => service));
      refill();
      scope.own(`the list needs.${key}`, registry.listen(need.service, refill));
      return [key, current];
    }),
  );
}

/** Whether what the bundle started with has gone. */
export function isBroken(registry: Registry, { need, reference }: Binding): boolean {
  if (reference)
    return need.filter === undefined ? !registry.has(reference) : !candidatesFor(registry, need).includes(reference);
  return !need.optional && candidatesFor(registry, need).length === 0;
}
