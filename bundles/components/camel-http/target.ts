import { Problem } from "caravanserai";
import { javaError, toText } from "caravanserai/camel-core";
import type { Headers } from "caravanserai/routes";
import { authorizationIn, originOf, type Origin } from "./call.ts";
import { Source } from "./headers.ts";
import type { ClientEndpoint } from "./options.ts";

export interface Target {
  readonly origin: Origin;
  readonly path: string;
  /** Without the `?`. */
  readonly query: string;
  /** From the credentials in an address that the message has named. */
  readonly authorization?: string | undefined;
}

const UNENCODED = /[^\w!$&'()*+,./:;=@~%[\]?-]+/g;
export const CLIMBS = /(^|\/|%2f|%5c)(\.|%2e){2}($|\/|%2f|%5c|;)/i;

export function targetOf(url: URL): Target {
  return { origin: originOf(url), path: url.pathname, query: url.search.slice(1) };
}

/** The address in `http://host/x`, `https4:host/x` or `jetty:http://host/x`. */
export function addressOf({ scheme, path, extra, label }: ClientEndpoint): URL {
  const address = /^https?:\/\//i.test(path) ? path : `${scheme.startsWith("https") ? "https" : "http"}://${path}`;
  if (!URL.canParse(address) || path.startsWith("/"))
    throw new Problem("OPTION_INVALID", {
      message: `${label} is not an HTTP address.`,
      hint: "Write it as http://host:port/path.",
    });
  const url = new URL(address);
  url.search = extra.map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`).join("&");
  return url;
}

/** Encodes what cannot stand in a request line, and leaves escapes alone. */
export function encodeLoosely(text: string): string {
  return text.replaceAll(UNENCODED, encodeURIComponent);
}

/** Appends a path that came from a message, which may not climb out of the base. */
export function joinPaths(base: string, rest: string): string {
  if (rest === "") return base;
  const encoded = encodeLoosely(rest).replaceAll("?", "%3F");
  if (CLIMBS.test(encoded))
    throw javaError("java.lang.IllegalArgumentException", `The path "${rest}" would leave ${base}.`);
  return `${base.endsWith("/") ? base.slice(0, -1) : base}${encoded.startsWith("/") ? "" : "/"}${encoded}`;
}

/**
 * A header that steers the call: one that the route has set, or when bridging also one that describes the caller's
 * request.
 */
export function steering(headers: Headers, name: string, bridging: boolean): string {
  const value = headers.get(name);
  return value === undefined || (!bridging && headers.sourceOf(name) === Source.caller) ? "" : toText(value);
}

/** Where this message goes. */
export function steer(fixed: Target, headers: Headers, bridging: boolean): Target {
  const uri = bridging ? "" : steering(headers, "CamelHttpUri", false);
  const rest = steering(headers, "CamelHttpPath", bridging);
  const query = steering(headers, "CamelHttpQuery", bridging);
  if (uri === "" && rest === "" && query === "") return fixed;
  if (uri !== "" && !(/^https?:\/\//i.test(uri) && URL.canParse(uri)))
    throw javaError("java.net.MalformedURLException", "The header CamelHttpUri is not an HTTP address.");
  const named = uri === "" ? undefined : new URL(uri);
  const base = named ? targetOf(named) : fixed;
  // A caller adds to the endpoint's own parameters; the route replaces them.
  const kept = query === "" || headers.sourceOf("CamelHttpQuery") === Source.caller ? base.query : "";
  return {
    origin: base.origin,
    path: joinPaths(base.path, rest),
    query: [kept, encodeLoosely(query)].filter(Boolean).join("&"),
    authorization: named && authorizationIn(named),
  };
}
