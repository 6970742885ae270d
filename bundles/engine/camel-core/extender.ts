import { Problem, type Extender } from "caravanserai";
import { mergeShares, type ContextShare } from "caravanserai/routes";
import { bundleProperties, configuredValue, fillPlaceholders, placeholderValue } from "./placeholders.ts";
import { prepareContexts } from "./prepare.ts";

function isShare(item: unknown): item is ContextShare {
  return typeof (item as Partial<ContextShare> | undefined)?.toContext === "function";
}

/** Runs a module's `routes` export as one context. Its placeholders come from `etc/BUNDLE.cfg`. */
export const routesExtender: Extender = {
  exportName: "routes",
  read: (value, source) => ({
    prepare(ctx) {
      const items = [value].flat(Infinity);
      const at = { file: source.display(source.files.find((file) => /\.[cm]?[jt]s$/.test(file)) ?? "") };
      if (!items.every(isShare)) {
        const hint = 'Write: export const routes = [from("direct:a").log("…")];';
        throw new Problem("ROUTE_INVALID", {
          at,
          message: 'The export "routes" holds something that is no route.',
          hint,
        });
      }
      const properties = bundleProperties(ctx);
      const lookup = (key: string): string | undefined => configuredValue(properties, key);
      return prepareContexts(ctx, [{ at, ...mergeShares(items.map((item) => item.toContext())) }], {
        fill: (text, place, isUri) => fillPlaceholders(text, lookup, ctx, place, { isUri }),
        property: (key) => placeholderValue(key, lookup, ctx),
      });
    },
  }),
};
