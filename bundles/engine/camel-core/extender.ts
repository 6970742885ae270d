import { Problem, type BundleSource, type Extender, type Needs } from "caravanserai";
import type { Place, PrepareContext, PreparedPart } from "caravanserai";
import { mergeShares, type ContextShare } from "caravanserai/routes";
import { NeededServices } from "./needed-services.ts";
import { bundleProperties, configuredValue, fillPlaceholders, placeholderValue } from "./placeholders.ts";
import { prepareContexts } from "./prepare.ts";

type RoutesFunction = (ctx: PrepareContext, services: NeededServices["bound"]) => unknown;

function isShare(item: unknown): item is ContextShare {
  return typeof (item as Partial<ContextShare> | undefined)?.toContext === "function";
}

function placeOf(source: BundleSource): Place {
  return { file: source.display(source.files.find((file) => /\.[cm]?[jt]s$/.test(file)) ?? "") };
}

function prepareRoutes(ctx: PrepareContext, routes: unknown, at: Place): Promise<PreparedPart> {
  const items = [routes].flat(Infinity);
  if (!items.every(isShare)) {
    throw new Problem("ROUTE_INVALID", {
      at,
      message: 'The export "routes" holds something that is no route.',
      hint: 'Write: export const routes = [from("direct:a").log("…")]; or a function that returns such a list.',
    });
  }
  const properties = bundleProperties(ctx);
  const lookup = (key: string): string | undefined => configuredValue(properties, key);
  return prepareContexts(ctx, [{ at, ...mergeShares(items.map((item) => item.toContext())) }], {
    fill: (text, place, isUri) => fillPlaceholders(text, lookup, ctx, place, { isUri }),
    property: (key) => placeholderValue(key, lookup, ctx),
  });
}

/**
 * The function runs at `prepare`, so that its routes are checked while the old revision serves, and again for other
 * services.
 */
async function prepareFunction(
  ctx: PrepareContext,
  routes: RoutesFunction,
  needs: Needs | undefined,
  at: Place,
): Promise<PreparedPart> {
  const services = new NeededServices(ctx.services, needs);
  if (!services.complete) {
    const message = 'The function "routes" cannot be checked without the services that it needs.';
    if (ctx.checking) ctx.report(new Problem("REFERENCE_MISSING", { at, message, severity: "warning" }));
    return { start: () => undefined, outdated: () => services.changed() };
  }
  const part = await prepareRoutes(ctx, await routes(ctx, services.bound), at);
  return {
    ...part,
    outdated: () => services.changed() || part.outdated?.() === true,
    start(running, bound) {
      services.keepCurrent(running.services);
      return part.start(running, bound);
    },
  };
}

/** Runs a module's `routes` export as one context. Its placeholders come from `etc/BUNDLE.cfg`. */
export const routesExtender: Extender = {
  exportName: "routes",
  read: (value, source, needs) => ({
    prepare: (ctx) =>
      typeof value === "function"
        ? prepareFunction(ctx, value as RoutesFunction, needs, placeOf(source))
        : prepareRoutes(ctx, value, placeOf(source)),
  }),
};
