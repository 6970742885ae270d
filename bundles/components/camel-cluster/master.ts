import { Problem } from "caravanserai";
import { component, type Endpoint } from "caravanserai/camel-core";
import { cluster } from "caravanserai/cluster";
import { oneAtATime } from "./one-at-a-time.ts";

function partsOf({ path }: Endpoint): { lock: string; uri: string } {
  const [, lock, uri] = /^([^:?]+):([\w+.-]+:[^]*)$/.exec(path) ?? [];
  if (!lock || !uri)
    throw new Problem("ROUTE_INVALID", {
      message: "master: needs a lock's name and an endpoint.",
      hint: "Write master:NAME:timer:tick, for example.",
    });
  if (/^(?:direct|direct-vm|nmr|seda|vm|master):/.test(uri)) {
    throw new Problem("ROUTE_INVALID", {
      message: `master: cannot stand before ${uri.split(":")[0]}:.`,
      hint: "Put it before the source that feeds this route from outside.",
    });
  }
  return { lock: lock.trim(), uri };
}

export const master = component({
  schemes: ["master"],
  summary: "Consumes from an endpoint on one container of the cluster at a time.",
  syntax: "master:lock:endpoint",
  pathParameters: "namespace:delegateUri",
  options: {},
  // The options are those of the inner endpoint.
  optionsStart: () => -1,
  async prepare(endpoint, site) {
    await site.checkSource(partsOf(endpoint).uri);
    site.need(cluster);
  },
  async consume(endpoint, inlet) {
    const { lock, uri } = partsOf(endpoint);
    return oneAtATime(lock, inlet, await inlet.source(uri));
  },
});
