import { Problem, text, Unmet, type BundleContext, type Values } from "caravanserai";
import {
  exchangePattern,
  refused,
  registerNamed,
  StepKind,
  stepKind,
  templatedSender,
  withPattern,
} from "caravanserai/camel-core";
import type { Action, StepSite } from "caravanserai/camel-core";
import { didYouMean } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { PARTS, serversOf, type Server } from "./servers.ts";

const NAME = /^(?:([\w+.-]+):)?([\w.-]+)(?:\/([^]*)|(\?[^]*))?$/;
const HTTPS_PORT = 443;

const SHARED = {
  options: {
    uri: text({ doc: "The endpoint. In it `NAME` stands for `host:port`, and `NAME.host` and `NAME.port` for each." }),
    component: text({ doc: "The scheme, if there is no `uri`. By default it is `http`, and `https` for port 443." }),
    pattern: exchangePattern({ doc: "Whether to ask for a reply." }),
  },
  omitted: [
    refused(
      "List the servers in staticServiceDiscovery; they are called in turn. For another rule, use loadBalance or toD.",
      "serviceDiscovery serviceFilter serviceChooser loadBalancer expression",
    ),
  ],
};

/** The configuration that the step names, and then the context's default. */
function configurationsOf(reference: string | undefined, site: StepSite): Step[] {
  const all = site.context.serviceCallConfigurations ?? [];
  const named = all.filter(({ id }) => id !== undefined && id === reference);
  if (reference !== undefined && named.length === 0)
    throw new Unmet("REFERENCE_MISSING", {
      message: `There is no serviceCallConfiguration "${reference}".`,
      hint: didYouMean(
        reference,
        all.flatMap(({ id }) => id ?? []),
      ),
    });
  return [...named, ...all.filter(({ id }) => id === undefined)];
}

function filledUri(uri: string, service: string, { host, port }: Server): string {
  const inParts = uri.replace(`${service}.host`, "\0host").replace(`${service}.port`, "\0port");
  // The host goes in last, since it may hold the service's name.
  return inParts.replace(service, "\0host:\0port").replaceAll("\0host", host).replaceAll("\0port", String(port));
}

const serviceCall = stepKind({
  names: ["serviceCall"],
  summary: "Calls a service by its name, at each of its listed servers in turn.",
  shape: { shorthand: "name", parts: PARTS },
  options: {
    name: text({ doc: "The service, perhaps with a scheme and a path: `http:stock/items`.", required: true }),
    configurationRef: text({ doc: "The id of a `serviceCallConfiguration`." }),
    ...SHARED.options,
  },
  omitted: SHARED.omitted,
  async compile(step, own, site) {
    const [, scheme, service, path, query] = NAME.exec(own.name.trim()) ?? [];
    if (service === undefined)
      throw new Problem("OPTION_INVALID", {
        message: `"${own.name}" names no service.`,
        hint: "Only the path after the name may be computed.",
      });
    const configurations = configurationsOf(own.configurationRef, site);
    const layers: Values<typeof SHARED.options>[] = [
      own,
      ...configurations.map((layer) => site.settings(layer, SHARED, "<serviceCallConfiguration>")),
    ];
    const uri = layers.find((layer) => layer.uri)?.uri;
    const component = scheme ?? layers.find((layer) => layer.component)?.component;
    const servers = serversOf(service, [step, ...configurations], site);
    if (servers.length === 0)
      throw new Problem("ROUTE_INVALID", {
        message: `The service "${service}" has no server.`,
        hint: `List its servers in staticServiceDiscovery, as ${service}@host:port.`,
      });
    const headers = Object.entries({
      CamelServiceCallUri: uri,
      CamelServiceCallContextPath: path,
      CamelServiceCallScheme: component,
      CamelServiceCallServiceName: service,
    });
    const senders: Action[] = [];
    for (const server of servers) {
      const address = `${component ?? (server.port === HTTPS_PORT ? "https" : "http")}://${server.host}:${server.port}`;
      const target = uri ? filledUri(uri, service, server) : address + (query ?? path?.replace(/^\/?/, "/") ?? "");
      senders.push(await templatedSender(site, target));
    }
    // An outage of one server says nothing of the next message.
    site.node.computes = servers.length > 1;
    let next = 0;
    const call: Action = (x) => {
      const chosen = next;
      next = (next + 1) % servers.length;
      for (const [name, value] of headers) {
        if (value === undefined) x.headers.delete(name);
        else x.headers.set(name, value);
      }
      x.headers.set("CamelServiceCallServiceHost", servers[chosen]!.host);
      x.headers.set("CamelServiceCallServicePort", servers[chosen]!.port);
      return senders[chosen]!(x);
    };
    return withPattern(call, layers.find((layer) => layer.pattern)?.pattern);
  },
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, StepKind, serviceCall);
}
