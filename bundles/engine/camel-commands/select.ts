import { Problem, text, type Option } from "caravanserai";
import { didYouMean, wildcardSource } from "caravanserai/internal";
import type { CamelAdmin, ContextInfo, RouteInfo, RouteSelector } from "caravanserai/camel-core";

export const ACTIONS = [
  ["start", "Starts"],
  ["stop", "Lets work in flight finish, then stops"],
  ["suspend", "Takes no new messages for"],
  ["resume", "Takes messages again for"],
] as const;

export function routeArgument(admin: CamelAdmin): Option<string | undefined> {
  return text({ doc: "The route's id; * stands for any text.", complete: () => admin.routes().map(({ id }) => id) });
}

export function contextArgument(admin: CamelAdmin): Option<string | undefined> {
  return text({
    doc: "The context's id; * stands for any text. By default, every context.",
    complete: () => admin.contexts().map(({ id }) => id),
  });
}

function matching<Item extends { readonly id: string }>(items: readonly Item[], pattern: string | undefined): Item[] {
  const shape = new RegExp(wildcardSource(pattern ?? "*"));
  const exact = items.filter(({ id }) => id === pattern);
  // An id may hold a * itself.
  return exact.length > 0 ? exact : items.filter(({ id }) => shape.test(id));
}

function found<Item extends { readonly id: string }>(
  items: readonly Item[],
  pattern: string | undefined,
  noun: "route" | "context",
): Item[] {
  const matches = matching(items, pattern);
  if (matches.length > 0 || pattern === undefined) return matches;
  const hint =
    didYouMean(
      pattern,
      items.map(({ id }) => id),
    ) ?? `camel:${noun}-list shows them all.`;
  throw new Problem("ROUTE_UNKNOWN", { message: `There is no ${noun} "${pattern}".`, hint });
}

export function selectContexts(admin: CamelAdmin, context: string | undefined): ContextInfo[] {
  return found(admin.contexts(), context, "context");
}

/** Camel has had the route and its context in either order. */
export function selectRoutes(
  admin: CamelAdmin,
  { route, context }: { readonly route?: string; readonly context?: string },
): RouteInfo[] {
  const swapped =
    context !== undefined &&
    matching(admin.contexts(), context).length === 0 &&
    route !== undefined &&
    matching(admin.contexts(), route).length > 0;
  const contexts = selectContexts(admin, swapped ? route : context);
  const routes = admin.routes().filter(({ contextId }) => contexts.some(({ id }) => id === contextId));
  return found(routes, swapped ? context : route, "route");
}

/** Two contexts may use one id. A command that changes a route must know which is meant. */
export function selectNamed(
  admin: CamelAdmin,
  names: { readonly route: string; readonly context?: string },
): RouteInfo[] {
  const routes = selectRoutes(admin, names);
  if (routes.length === 1 || `${names.route}${names.context}`.includes("*")) return routes;
  const hint = `Add the context: ${routes.map(({ contextId }) => contextId).join(", ")}.`;
  throw new Problem("ROUTE_UNKNOWN", { message: `${routes.length} routes have the id "${names.route}".`, hint });
}

export function selectorOf({ id, contextId }: RouteInfo): RouteSelector {
  return { routeId: id, contextId };
}
