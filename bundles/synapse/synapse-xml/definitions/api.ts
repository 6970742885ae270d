import { choice, integer, list } from "caravanserai";
import { escapeRegExp, type XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import { decodeField, unescaped } from "caravanserai/camel-http";
import { replyText, type HttpCall } from "caravanserai/http-server";
import type { Exchange, RouteDefinition, Step } from "caravanserai/routes";
import { directory } from "../directory.ts";
import { callerOf } from "../flow/calls.ts";
import { DEFAULT_BINDING } from "../flow/dispatch.ts";
import { flowStep } from "../flow/entry.ts";
import { BINDING, type HttpSource } from "../flow/http-source.ts";
import { compile, step } from "../flow/steps.ts";
import { readingMessage } from "../message/envelope.ts";
import { protocolOf, queryOf } from "../message/properties.ts";
import { CALL } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { readSequences, SEQUENCE_ELEMENTS, sequenceAttributes } from "./proxy.ts";

/** The sequence that gets a request which no resource takes. */
const MISMATCH_HANDLER = "_resource_mismatch_handler_";
/** Behind any template. Of two wildcards, the longer goes first. */
const WILDCARD_RANK = 2000;

type Variables = readonly (readonly [name: string, value: string])[];

interface Resource {
  /** All when empty. */
  readonly methods: readonly string[];
  readonly protocols: readonly string[];
  readonly bindings: readonly string[];
  /** Lower goes first: literal paths, then templates, then wildcards. */
  readonly rank: number;
  match(x: Exchange): Variables | undefined;
  readonly flow: Step;
}

function decode(name: string, text: string): string {
  return readingMessage(() => decodeField(unescaped(text), undefined, `The path's ${name}`));
}

/** Reads `/orders/{id}`, `/files/{+path}`, `/a/*`, `*.json`, `/find?q={term}` and `/find{?a,b}`. */
export function matcherOf(written: string): Resource["match"] {
  const [, path = "", query = "", optional = ""] = /^(.*?)(?:\?([^{].*?)|\{\?(.*)\})?$/s.exec(written)!;
  const names: string[] = [];
  const pattern = path
    .replace(/^(?![/*])/, "/")
    .replace(/\/$/, "")
    .split(/(\{[^}]+\}|\/?\*)/)
    .map((piece, index) => {
      if (index % 2 === 0) return escapeRegExp(encodeURI(piece));
      if (piece.endsWith("*")) return piece === "*" ? ".*" : "(?:/.*)?";
      names.push(piece.replaceAll(/^\{\+?|\}$/g, ""));
      return piece.startsWith("{+") ? "(.+)" : "([^/]+)";
    });
  const shape = new RegExp(`^${pattern.join("")}/?$`);
  const demanded = [...new URLSearchParams(query)];
  return (x) => {
    const values = shape.exec(CALL.get(x)!.rest);
    if (!values) return undefined;
    const variables = names.map((name, index) => [name, decode(name, values[index + 1]!)] as const);
    if (query === "" && optional === "") return variables;
    const parameters = queryOf(x);
    if (
      !demanded.every(([key, value]) => (value.startsWith("{") ? parameters.has(key) : parameters.get(key) === value))
    )
      return undefined;
    const wanted = [
      ...demanded.filter(([, value]) => value.startsWith("{")).map(([key, value]) => [key, value.slice(1, -1)]),
      ...optional.split(",").map((key) => [key, key]),
    ];
    return [
      ...variables,
      ...wanted.filter(([key]) => parameters.has(key!)).map(([key, name]) => [name!, parameters.get(key!)!] as const),
    ];
  };
}

function words(text: string | undefined): string[] {
  return text?.split(/[\s,]+/).filter(Boolean) ?? [];
}

function protocolsOf(element: XmlElement, written: string | undefined): string[] {
  const protocols = words(written?.toLowerCase());
  if (protocols.every((protocol) => /^https?$/.test(protocol))) return protocols;
  throw invalid(element, `An API is served over http and https, not "${written}".`);
}

export function rankOf(path: string): number {
  if (path.includes("*")) return WILDCARD_RANK - path.length;
  if (path.includes("?")) return -1;
  return path.split("{").length - 1;
}

function readResource(element: XmlElement, apiBindings: readonly string[], reading: Reading): Resource {
  const written = attributesOf(element, {
    ...sequenceAttributes,
    methods: optionalText,
    protocol: optionalText,
    "uri-template": optionalText,
    "url-mapping": { ...optionalText, aliases: ["url-pattern"] },
    "binds-to": list({ doc: "" }),
  });
  const bindings = written["binds-to"].length > 0 ? written["binds-to"] : apiBindings;
  const stray = bindings.find((binding) => !apiBindings.includes(binding));
  if (stray !== undefined)
    throw invalid(
      element,
      `The resource binds to "${stray}", and its API does not.`,
      `Add it to the API's "binds-to".`,
    );
  if (written["uri-template"]) reading.ignore(element, "url-mapping", "there is a uri-template");
  const path = written["uri-template"] ?? written["url-mapping"] ?? "/*";
  const flow = flowStep(
    element,
    `${written.methods ?? ""} ${path}`.trim(),
    readSequences(element, written, childrenOf(element, ...SEQUENCE_ELEMENTS), reading),
  );
  return {
    methods: words(written.methods?.toUpperCase()),
    protocols: protocolsOf(element, written.protocol),
    bindings,
    rank: rankOf(path),
    match: matcherOf(path),
    flow,
  };
}

function dispatcher(
  resources: readonly (Resource & { readonly run: Processor })[],
  name: string,
  context: string,
  onMismatch: Processor,
): Processor {
  return (x) => {
    const call = CALL.get(x)!;
    const protocol = protocolOf(call.request);
    const allowed = new Set<string>();
    const binding = BINDING.get(x) ?? DEFAULT_BINDING;
    for (const { methods, protocols, bindings, match, run } of resources) {
      if (!bindings.includes(binding)) continue;
      const variables = (protocols.length === 0 || protocols.includes(protocol)) && match(x);
      if (!variables) continue;
      for (const method of methods) allowed.add(method);
      if (methods.length > 0 && !methods.includes(call.request.method!)) continue;
      x.properties
        .set("SYNAPSE_REST_API", name)
        .set("REST_API_CONTEXT", context)
        .set("REST_SUB_REQUEST_PATH", call.rest);
      for (const [variable, value] of variables)
        x.properties.set(variable.startsWith("uri.var.") ? variable : `uri.var.${variable}`, value);
      return run(x);
    }
    const headers = { Allow: [...allowed].join(", ") };
    if (allowed.size > 0 && call.request.method === "OPTIONS") return replyText(call.response, 200, "", headers);
    if (directory.isRunning("sequence", MISMATCH_HANDLER)) return onMismatch(x);
    return allowed.size === 0
      ? replyText(call.response, 404, "Not Found")
      : replyText(call.response, 405, "Method Not Allowed", headers);
  };
}

function isFor(
  { request }: HttpCall,
  { hostname, port = -1 }: { hostname: string | undefined; port: number | undefined },
): boolean {
  if (hostname === undefined && port < 0) return true;
  const [, askedHost = "", askedPort = request.socket.localPort] =
    /^(.*?)(?::(\d+))?$/.exec(request.headers.host ?? "") ?? [];
  return (hostname ?? askedHost).toLowerCase() === askedHost.toLowerCase() && (port < 0 || port === Number(askedPort));
}

export function readApi(element: XmlElement, reading: Reading, id: string): RouteDefinition {
  const written = attributesOf(element, {
    name: requiredText("The API's name."),
    context: requiredText("The path that it answers under."),
    version: optionalText,
    "version-type": choice(["url", "context", "none"], { doc: "", default: "url" }),
    transports: { ...optionalText, aliases: ["transport"] },
    hostname: optionalText,
    port: integer({ doc: "" }),
    "binds-to": list({ doc: "" }),
  });
  const { name, version } = written;
  const children = childrenOf(element, "resource", "handlers");
  const handler = children.handlers.flatMap(significantChildren)[0];
  if (handler) throw unsupported(handler, "Do its work in the resources' sequences, with a class mediator.");
  if (!written.context.startsWith("/"))
    throw invalid(element, `The context "${written.context}" must start with a slash.`);
  const bindings = written["binds-to"].length > 0 ? [...new Set(written["binds-to"])] : [DEFAULT_BINDING];
  const isOnDefaultPorts = bindings.includes(DEFAULT_BINDING);
  // Without its inbound endpoints it would run, and be served nowhere.
  if (!isOnDefaultPorts) for (const binding of bindings) reading.want("inboundEndpoint", binding, element);
  const versioned =
    written["version-type"] === "url"
      ? `${written.context}/${version}`
      : written.context.replace("{version}", version ?? "");
  const context = version === undefined ? written.context : versioned;
  const resources = children.resource
    .flatMap((child) => reading.guard(child, () => readResource(child, bindings, reading)) ?? [])
    .sort((a, b) => a.rank - b.rank);
  const callHandler = step(element, MISMATCH_HANDLER, {
    create(site) {
      const call = callerOf(site, "sequence");
      return (x) => call(x, MISMATCH_HANDLER);
    },
  });
  const mismatch = flowStep(element, "mismatch", { request: [callHandler] });
  const dispatch = step(element, name, {
    steps: [...resources.map(({ flow }) => flow), mismatch],
    async create(site) {
      const compiled: (Resource & { run: Processor })[] = [];
      for (const resource of resources) compiled.push({ ...resource, run: await compile(site, resource.flow) });
      const dispatchCall = dispatcher(compiled, name, context, await compile(site, mismatch));
      return (x) =>
        isFor(CALL.get(x)!, written) ? dispatchCall(x) : replyText(CALL.get(x)!.response, 404, "Not Found");
    },
  });
  const transports = protocolsOf(element, written.transports);
  const data: HttpSource = { paths: [context], transports: transports.length > 0 ? transports : undefined, bindings };
  const uri = `synapse:${encodeURI(isOnDefaultPorts ? context : `/bound/${id}`)}`;
  return {
    id,
    at: element.at,
    from: [{ uri, at: element.at, data }],
    steps: [dispatch],
  };
}
