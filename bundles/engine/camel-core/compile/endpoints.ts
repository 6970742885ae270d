import { Unmet } from "caravanserai";
import { didYouMean, readOptions, MASK } from "caravanserai/internal";
import { Component, type Endpoint } from "../spi/component.ts";
import { exchangePattern, NO_THREADS, noEffect, type Omitted } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { decodeOption, OPTION } from "../uri-values.ts";
import { addressOf } from "./addresses.ts";
import type { CompilerSite } from "./frame.ts";
import { reportOmittedHeaders } from "./omitted-headers.ts";
import { olderOptionsOf } from "./older-options.ts";
import { reportOmitted } from "./settings.ts";

export type Role = "consume" | "produce" | "poll";

export interface Resolved {
  readonly component: Component;
  readonly endpoint: Endpoint;
  /** The option `exchangePattern`, which every endpoint has. */
  readonly pattern: "InOnly" | "InOut" | undefined;
}

/** Camel gives these to every endpoint. */
export const ENDPOINT_OMITTED: readonly Omitted[] = [
  noEffect(NO_THREADS, "synchronous"),
  noEffect("A producer connects when it first sends.", "lazyStartProducer"),
  noEffect("A source's own failure pauses it, and shows in bundle:diag.", "bridgeErrorHandler", "exceptionHandler"),
  noEffect("There is no browsing of endpoints.", "browseLimit"),
  noEffect("Options are read by their description.", "basicPropertyBinding"),
];
const PATTERN = { exchangePattern: exchangePattern({ doc: "Whether a reply is asked for." }) };
const VERBS = { consume: "be a route's source", produce: "be sent to", poll: "be polled" };

export function schemeOf(uri: string): string | undefined {
  return /^([\w+.-]+):/.exec(uri)?.[1];
}

const decode = (text: string): string => decodeOption(text.trim());

/** Follows `ref:id`, or a bare id, to the context's endpoint of that id. */
export function dereference(site: CompilerSite, written: string): string {
  const endpoints = site.context.endpoints ?? {};
  const seen = new Set<string>();
  let uri = written.trim();
  while (schemeOf(uri) === undefined || schemeOf(uri) === "ref") {
    const id = uri.replace(/^ref:(?:\/\/)?/, "");
    if (seen.has(id)) throw routeInvalid(`The endpoint "${id}" refers to itself.`);
    // In Camel 2, a bean's bare name is an endpoint too.
    if (!Object.hasOwn(endpoints, id) && id === uri && site.hasBean(id)) return `bean:${id}`;
    if (!Object.hasOwn(endpoints, id)) {
      const hint =
        didYouMean(id, Object.keys(endpoints)) ?? "An endpoint is written as scheme:name, or defined with <endpoint>.";
      throw new Unmet("REFERENCE_MISSING", {
        message: `No endpoint "${site.mask(id)}" is defined.`,
        hint,
      });
    }
    if (site.build.unfilled.has(endpoints[id]!.at))
      throw new Unmet("REFERENCE_MISSING", { message: `The endpoint "${id}" has a placeholder with no value.` });
    seen.add(id);
    uri = endpoints[id]!.uri.trim();
  }
  return uri;
}

/** The component behind a scheme or behind a bean that is a configured component. */
export async function findComponent(site: CompilerSite, scheme: string): Promise<Component | undefined> {
  const served = site.build.environment.beans?.get(scheme)?.scheme ?? scheme;
  return site.extension(Component, "scheme", served);
}

const CHANGE_CAPTURE = "pgcdc: captures PostgreSQL's changes, with other bodies and headers. See docs/postgresql.md.";
/** Camel's components whose work another does here. */
const COUNTERPARTS = new Map([
  ["debezium-postgres", CHANGE_CAPTURE],
  ["pg-replication-slot", CHANGE_CAPTURE],
  ["file-watch", "file: with noop=true reads each new file and leaves it in place. It reports no deletions."],
]);

export function unknownScheme(site: CompilerSite, scheme: string): Unmet {
  const known = COUNTERPARTS.get(scheme) ?? didYouMean(scheme, site.offered(Component, "scheme"));
  const hint =
    known ??
    (site.running
      ? "Install its feature with feature:install."
      : "A URI starts with a scheme from docs/reference/components.md, such as http: or smtp:. For any other, deploy a bundle that registers its component.");
  return site.missingExtension(Component, "scheme", scheme, { message: `No component serves "${scheme}:".`, hint });
}

function describe(
  site: CompilerSite,
  component: Component,
  uri: string,
  how: { dynamic: boolean; data: unknown },
): Resolved {
  const scheme = schemeOf(uri)!;
  const start = component.optionsStart?.(uri) ?? uri.indexOf("?");
  const spellings =
    start < 0
      ? []
      : Object.entries(component.options).flatMap(([key, { aliases = [] }]) =>
          [key, ...aliases].map((name) => [name, key] as const),
        );
  const names = new Map(spellings.map(([name, key]) => [name.toLowerCase(), key]));
  const subject = `${scheme}:`;
  const omitted = [...(component.omitted ?? []), ...ENDPOINT_OMITTED, ...olderOptionsOf(scheme)];
  const pairs: [string, string][] = [];
  const extra: [string, string][] = [];
  let pattern: Resolved["pattern"];
  let label = uri;
  for (const [whole, written = "", raw, braced, plain = ""] of start < 0 ? [] : uri.slice(start + 1).matchAll(OPTION)) {
    // A name that starts with an escape has come from a message.
    const bare = written.startsWith("%") ? written : decode(written).replace(/^consumer\./, "");
    const key = names.get(bare.toLowerCase());
    const value = raw ?? braced ?? decode(plain);
    if (key !== undefined && component.options[key]!.secret) label = label.replace(whole, () => `${written}=${MASK}`);
    if (key !== undefined) pairs.push([key, value]);
    else if (bare === "exchangePattern")
      pattern = readOptions(PATTERN, [[bare, value]], { subject, at: site.at }).exchangePattern;
    else if (bare !== "" && !reportOmitted(site.build, omitted, bare, subject, site.at))
      (component.lenient ? extra : pairs).push([decode(written), value]);
  }
  const configured = site.build.environment.beans?.get(scheme)?.scheme !== undefined;
  const endpoint: Endpoint = {
    uri,
    scheme,
    extra,
    configured,
    ...how,
    label: site.mask(label),
    written: new Set(pairs.map(([key]) => key)),
    path: uri
      .slice(scheme.length + 1, start < 0 ? undefined : start)
      .replace(/^\/\//, "")
      .trim(),
    options: readOptions(component.options, pairs, { subject, at: site.at }),
    configuration: configured ? site.build.running?.beans?.get(scheme) : undefined,
  };
  return { component, endpoint, pattern };
}

export async function resolveEndpoint(
  site: CompilerSite,
  written: string,
  role: Role,
  how: { dynamic?: boolean; data?: unknown } = {},
): Promise<Resolved> {
  const uri = dereference(site, written);
  const scheme = schemeOf(uri)!;
  const component = await findComponent(site, scheme);
  if (!component) throw unknownScheme(site, scheme);
  if (!component[role]) throw routeInvalid(`A ${scheme}: endpoint cannot ${VERBS[role]}.`);
  const resolved = describe(site, component, uri, { dynamic: how.dynamic === true, data: how.data });
  const reason = component.staysInMain?.(resolved.endpoint, role);
  if (reason !== undefined) site.requireMainProcess(resolved.endpoint.label, reason);
  if (!site.running) {
    const omitted = [...(component.omittedHeaders ?? []), ...(component.omittedHeadersOf?.(resolved.endpoint) ?? [])];
    if (omitted.length > 0) reportOmittedHeaders(site, omitted, scheme);
  }
  // The engine's own components also use this hook, at start, to make themselves known before any route runs.
  const isBuiltIn = site.build.builtIns.has(`scheme:${scheme}`);
  // The bundle's own component was not there yet when the routes were checked.
  if (!site.running || isBuiltIn || (!how.dynamic && site.build.registeredItself(Component, component)))
    await component.prepare?.(resolved.endpoint, site, role);
  if (!how.dynamic) site.frame.context.endpoints.add(resolved.endpoint.label);
  if (!site.running)
    site.deployment[role === "consume" ? "serves" : "calls"].add(addressOf(component, resolved.endpoint));
  return resolved;
}
