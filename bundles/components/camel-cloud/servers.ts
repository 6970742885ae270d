// Which servers a service has: those that are listed, less those that are filtered out.
import { list, Problem } from "caravanserai";
import { noEffect, partOf, type Site, type StepPart } from "caravanserai/camel-core";
import type { Step } from "caravanserai/routes";

export interface Server {
  /** Without one, it serves every service. */
  readonly service: string | undefined;
  readonly host: string;
  readonly port: number;
}

const SERVER = /^(?:([^@/]+)(?:\/([^@]+))?@)?(\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i;
const LISTED = { options: { servers: list({ doc: "Each is `host:port`, or `service@host:port`." }) } };
const PLAIN_FILTERS = ["blacklistServiceFilter", "healthyServiceFilter", "passThroughServiceFilter"];

const DISCOVERIES = {
  staticServiceDiscovery: LISTED,
  cachingServiceDiscovery: {
    options: {},
    omitted: [noEffect("A fixed list needs no cache.", "timeout units")],
    holds: ["staticServiceDiscovery"],
  },
  combinedServiceDiscovery: { options: {}, aliases: ["chainedServiceDiscovery"], holds: ["staticServiceDiscovery"] },
};
// A listed server always counts as healthy, as in Camel.
const FILTERS = {
  blacklistServiceFilter: LISTED,
  healthyServiceFilter: { options: {} },
  passThroughServiceFilter: { options: {} },
  combinedServiceFilter: { options: {}, aliases: ["chainedServiceFilter"], holds: PLAIN_FILTERS },
};
const BALANCERS = { defaultLoadBalancer: { options: {} }, ribbonLoadBalancer: { options: {} } };

export const PARTS: Readonly<Record<string, StepPart>> = { ...DISCOVERIES, ...FILTERS, ...BALANCERS };

/** Camel 3 may write an id before the service's name. */
function readServer(written: string): Server {
  const [, first, second, host, port] = SERVER.exec(written) ?? [];
  if (host === undefined)
    throw new Problem("OPTION_INVALID", {
      message: `"${written}" is no server.`,
      hint: "Write host:port, or service@host:port.",
    });
  return { service: second ?? first, host, port: Number(port) };
}

/** `layers` are the step and its configurations. Of each aspect, the first that speaks of it decides. */
export function serversOf(service: string, layers: readonly Step[], site: Site): Server[] {
  const listed = (aspect: Readonly<Record<string, StepPart>>, name: string): Server[] => {
    const layer = layers.find((step) => Object.entries(aspect).some(([own, part]) => partOf(site, step, own, part)));
    const servers = (layer && partOf(site, layer, name, LISTED))?.servers ?? [];
    return servers.map(readServer).filter((server) => (server.service ?? service) === service);
  };
  for (const layer of layers) for (const [name, part] of Object.entries(PARTS)) partOf(site, layer, name, part);
  const barred = listed(FILTERS, "blacklistServiceFilter");
  return listed(DISCOVERIES, "staticServiceDiscovery").filter(
    (server) => !barred.some(({ host, port }) => host === server.host && port === server.port),
  );
}
