import { Problem, text } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { component, type Component, type Endpoint, type Site } from "caravanserai/camel-core";
import { clientOptions, prepareCall, produceCall } from "caravanserai/camel-http";
import { serverOptions, type HttpDefaults } from "./options.ts";
import { prepareService, serve, type HttpService } from "./service.ts";
import { SERVER_OMITTED, SERVER_OMITTED_HEADERS } from "./omitted.ts";
import { servletPath } from "./servlets.ts";

const ownOptions = {
  ...serverOptions,
  servletName: text({ doc: "For servlet:, the registered servlet below whose path it serves, if there are several." }),
};
const options = { ...clientOptions, ...ownOptions };
const ADDRESS = /^(https?):\/\/(\[[\da-f:.]+\]|[^\s:/@]+)(?::(\d{1,5}))?(\/.*)?$/i;
const WITHOUT_ADDRESS = new Set(["servlet", "platform-http"]);
/** Camel's users write these on both ends of a proxy. */
const HARMLESS = new Set([
  "bridgeEndpoint",
  "disableStreamCache",
  "chunked",
  "matchOnUriPrefix",
  "throwExceptionOnFailure",
  "httpMethodRestrict",
]);

function serviceOf(endpoint: Endpoint<typeof options>, defaults: HttpDefaults, site: Site): HttpService {
  const { scheme, path, label } = endpoint;
  const common = { options: endpoint.options, defaults };
  if (WITHOUT_ADDRESS.has(scheme) || (scheme === "restlet" && path.startsWith("/"))) {
    const secure = Boolean(defaults.certificate ?? defaults.keyStore);
    const prefix = scheme === "servlet" ? servletPath(site, "camel", endpoint.options.servletName) : undefined;
    const whole = (prefix ?? "") + path.replace(/^\/*/, "/");
    return { ...common, secure, host: defaults.host, port: defaults.port, path: whole };
  }
  const [, protocol, host, port, pathname = "/"] = ADDRESS.exec(path.includes("://") ? path : `http://${path}`) ?? [];
  if (!host || Number(port) > 65_535)
    throw new Problem("OPTION_INVALID", {
      message: `${label} is not an address to listen on.`,
      hint: `Write it as ${scheme}:http://localhost:8080/path.`,
    });
  const secure = protocol!.toLowerCase() === "https";
  return { ...common, secure, host, port: Number(port ?? (secure ? 443 : 80)), path: pathname };
}

function refuseMisplacedOptions(
  { scheme, extra, written }: Endpoint<typeof options>,
  role: "consume" | "produce",
): void {
  const own = role === "consume" ? ownOptions : clientOptions;
  const misplaced = [...written].find((name) => !(name in own) && !HARMLESS.has(name));
  if (misplaced)
    throw new Problem("OPTION_UNKNOWN", {
      message: `"${misplaced}" of ${scheme}: applies only in ${role === "consume" ? "a to" : "a from"}.`,
    });
  const unknown = role === "consume" ? extra[0]?.[0] : undefined;
  if (unknown !== undefined)
    throw new Problem("OPTION_UNKNOWN", {
      message: `${scheme}: has no option "${unknown}".`,
      hint: didYouMean(unknown, Object.keys(own)),
    });
}

export function jettyComponent(defaults: HttpDefaults): Component {
  return component({
    schemes: ["jetty", "netty-http", "netty4-http", "undertow", "servlet", "platform-http", "restlet"],
    summary: "Serves HTTP requests. In a to, it calls a back end as http: does.",
    syntax: "jetty:http://host:port/path",
    pathParameters: { jetty: "httpUri", undertow: "httpUri", "platform-http": "path" },
    options,
    omitted: SERVER_OMITTED,
    omittedHeaders: SERVER_OMITTED_HEADERS,
    lenient: true,
    prepare(endpoint, site, role) {
      refuseMisplacedOptions(endpoint, role === "consume" ? role : "produce");
      return role === "consume"
        ? prepareService(serviceOf(endpoint, defaults, site), site)
        : prepareCall(endpoint, site);
    },
    sharedOut: () => true,
    consume: (endpoint, inlet) => serve(serviceOf(endpoint, defaults, inlet), inlet),
    produce(endpoint, site) {
      const method = endpoint.options.httpMethodRestrict[0];
      return produceCall(
        method ? { ...endpoint, options: { ...endpoint.options, httpMethod: method } } : endpoint,
        site,
      );
    },
  });
}
