// How clients call. The calling itself is http:'s, with its rules for outages, redirects and credentials.
import { Problem, type Options } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Endpoint, PreparingSite, RunningSite, Site } from "caravanserai/camel-core";
import { clientOptions, prepareCall, produceCall, Source, type ClientEndpoint } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { given } from "./listeners.ts";
import { CALLING_OPTIONS } from "./options.ts";
import type { Settings } from "./settings.ts";
import { conduitFor } from "./transports.ts";

/** They steer the call or describe the message, and are no HTTP headers. */
const NEVER_SENT = [
  "operationName",
  "operationNamespace",
  "CamelHttpUri",
  "CamelHttpPath",
  "CamelHttpQuery",
  "CamelHttpMethod",
];

export interface Target {
  readonly address: string;
  /** The WSDL's port, for conduits. */
  readonly port?: string;
  /** Options of http: that the kind of endpoint decides. */
  readonly options: Partial<ClientEndpoint["options"]>;
}

export interface Caller {
  /** A copy to shape into the request. The message itself stays as it is if the call fails. */
  request(x: Exchange): Exchange;
  /** Makes the reply the copy's message. */
  send(request: Exchange): unknown;
}

function endpointOf(
  endpoint: Endpoint<Options>,
  { values, extra }: Settings<Options>,
  target: Target,
  site: Site,
): { client: ClientEndpoint; headers: Record<string, string> } {
  const { address } = target;
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Problem("OPTION_INVALID", {
      message: `"${site.mask(address)}" is not an address to call.`,
      hint: "Write it as http://host:port/path. Only HTTP is spoken.",
    });
  const conduit = conduitFor(address, target.port, site);
  const pairs = Object.entries(conduit.options).map(([name, value]) => [name, site.fill(String(value))] as const);
  const how = { subject: "The conduit", at: site.at };
  const defaults: Record<string, unknown> = readOptions(clientOptions, [], how);
  const changed = Object.keys(CALLING_OPTIONS).filter((name) => String(values[name]) !== String(defaults[name]));
  const options = {
    ...readOptions(clientOptions, pairs, how),
    ...Object.fromEntries(changed.map((name) => [name, values[name]])),
    ...given({ authUsername: values.username, authPassword: values.password }),
    ...target.options,
  };
  const query = [...new URL(address).searchParams, ...extra];
  return { client: { ...endpoint, path: address, extra: query, options }, headers: conduit.headers };
}

export async function checkCall(
  endpoint: Endpoint<Options>,
  settings: Settings<Options>,
  target: Target,
  site: PreparingSite,
): Promise<void> {
  // The query is the address's own, so none of its names is a mistyped option.
  await prepareCall({ ...endpointOf(endpoint, settings, target, site).client, extra: settings.extra }, site);
}

export async function callerOf(
  endpoint: Endpoint<Options>,
  settings: Settings<Options>,
  target: Target,
  site: RunningSite,
): Promise<Caller> {
  const { client, headers } = endpointOf(endpoint, settings, target, site);
  return {
    request(x) {
      const request = x.copy();
      for (const name of NEVER_SENT) request.headers.delete(name);
      for (const [name, value] of Object.entries(headers))
        if (!x.headers.has(name) || x.headers.sourceOf(name) !== undefined) request.headers.set(name, value);
      const override = x.headers.get("CamelDestinationOverrideUrl");
      if (override) request.headers.set("CamelHttpUri", override);
      return request;
    },
    send: await produceCall(client, site),
  };
}

/** Gives the message the headers that the back end answered with. */
export function takeReplyHeaders(reply: Exchange, x: Exchange): void {
  x.headers.delete("Content-Type");
  for (const [name, value] of reply.headers) {
    const source = reply.headers.sourceOf(name);
    if (source === Source.backEnd) x.headers.setFrom(source, name, value);
    // Such as Set-Cookie, which a route may read and which is sent nowhere.
    else if (source === Source.private && name.toLowerCase() === "set-cookie") x.headers.setFrom(source, name, value);
  }
}

/** The operation that the route, or a CXF endpoint before it, has named. An HTTP caller's header names none. */
export function operationHeader({ headers }: Exchange, part: "Name" | "Namespace"): string | undefined {
  const names =
    part === "Name" ? ["operationName", "CamelCxfOperationName"] : ["operationNamespace", "CamelCxfOperationNamespace"];
  const present = names.filter((name) => headers.get(name) !== undefined && headers.get(name) !== null);
  const name = [undefined, Source.path]
    .map((source) => present.find((one) => headers.sourceOf(one) === source))
    .find(Boolean);
  return name === undefined ? undefined : String(headers.get(name));
}

/** Camel renamed these headers in 4.21, so both names are set. Neither is sent on over HTTP. */
export function nameOperation({ headers }: Exchange, name: string, namespace?: string): void {
  headers.setFrom(Source.path, "operationName", name);
  headers.setFrom(Source.path, "CamelCxfOperationName", name);
  if (namespace === undefined) return;
  headers.setFrom(Source.path, "operationNamespace", namespace);
  headers.setFrom(Source.path, "CamelCxfOperationNamespace", namespace);
}
