import type { BundleContext } from "caravanserai";
import { component, registerComponent } from "caravanserai/camel-core";
import { CLIENT_OMITTED, prepareCall } from "caravanserai/camel-http";
import { checkPaging, options } from "./options.ts";
import { pathsOf } from "./pages.ts";
import { consumeItems } from "./source.ts";
import { produceItems } from "./stream.ts";

const paged = component({
  schemes: ["paged"],
  summary:
    "Reads the items of a paged JSON API: in a to as a stream for split, in a from by polling from where it left off. Options that are not listed become the query.",
  syntax: "paged:https://host/path",
  pathParameters: "httpUri",
  options,
  omitted: CLIENT_OMITTED,
  lenient: true,
  prepare(endpoint, site, role) {
    checkPaging(endpoint, role === "consume");
    pathsOf(endpoint);
    return prepareCall(endpoint, site);
  },
  oneAtATime: () => true,
  consume: consumeItems,
  produce: produceItems,
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, paged);
}
