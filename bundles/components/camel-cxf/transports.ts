// `http:conduit` and `httpj:engine-factory`, as options of our own HTTP client and server.
import { Problem, type Place } from "caravanserai";
import { escapeRegExp } from "caravanserai/internal";
import { isDeclaredBean, type DeclaredBean, type Site } from "caravanserai/camel-core";
import { isPlainObject, javaRegExp } from "caravanserai/values";
import { CLASS } from "./classes.ts";
import { declaredBeans, nested } from "./settings.ts";

type Written = Record<string, unknown>;

const CLIENT_SETTINGS = new Map([
  ["ConnectionTimeout", "connectTimeout"],
  ["ReceiveTimeout", "responseTimeout"],
  ["AutoRedirect", "followRedirects"],
  ["ProxyServer", "proxyHost"],
  ["ProxyServerPort", "proxyPort"],
]);
const CLIENT_HEADERS = new Map([
  ["ContentType", "Content-Type"],
  ["Accept", "Accept"],
  ["AcceptLanguage", "Accept-Language"],
  ["CacheControl", "Cache-Control"],
  ["Cookie", "Cookie"],
  ["BrowserType", "User-Agent"],
  ["Referer", "Referer"],
]);
/** A body's length is always stated, and connections are kept as the server allows. */
const CLIENT_TUNING = /Chunk|^(Connection|ConnectionRequestTimeout|MaxRetransmits|AcceptEncoding|Version|Async.*)$/;
const TLS_SETTINGS = /^((key|trust)Managers|clientAuthentication|disableCNCheck)$/;

function unsupported(at: Place | undefined, subject: string, hint: string): Problem {
  return new Problem("OPTION_UNSUPPORTED", { at, message: `${subject} is not supported.`, hint });
}

function storeFile(store: unknown, site: Site): string | undefined {
  const [file, resource, url] = ["file", "resource", "url"].map((name) => nested(store, name) as string | undefined);
  const written = file === undefined ? (resource ?? url) : `file:${file}`;
  return written === undefined ? undefined : site.resource(site.fill(written));
}

function tlsIn(parameters: unknown, trusts: boolean, at: Place | undefined, site: Site): Written {
  if (String(nested(parameters, "disableCNCheck")) === "true") {
    const message = '"disableCNCheck" has no effect here: a certificate must always name the host that is called.';
    site.report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  }
  if (nested(parameters, "certConstraints") !== undefined)
    throw unsupported(at, '"certConstraints"', "Trust only the certificates that are to be admitted.");
  for (const name of isPlainObject(parameters) ? Object.keys(parameters) : []) {
    if (TLS_SETTINGS.test(name)) continue;
    const message = `"${name}" has no effect here: TLS is 1.2 or 1.3, with Node's ciphers and the store's first key.`;
    site.report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  }
  const keys = nested(parameters, "keyManagers", "keyStore");
  const trusted = nested(parameters, "trustManagers", "keyStore") ?? nested(parameters, "trustManagers", "certStore");
  return {
    keyStore: storeFile(keys, site),
    keyPassword: nested(keys, "password") ?? nested(parameters, "keyManagers", "keyPassword"),
    trust: trusts ? storeFile(trusted, site) : undefined,
  };
}

function wildcard(written: string): RegExp {
  return new RegExp(`^${written.split("*").map(escapeRegExp).join(".*")}$`);
}

/** CXF names a conduit `{namespace}Port.http-conduit`, with `*` for any part, or by a pattern for its address. */
function applies({ id, properties }: DeclaredBean, address: string, port: string | undefined, site: Site): boolean {
  const names = site
    .fill(String(properties.name ?? id))
    .trim()
    .split(/\s+/);
  return names.some((name) => {
    const pattern = /^[{*]/.test(name) ? wildcard(name) : javaRegExp(`^(?:${name})$`);
    return pattern.test(address) || pattern.test(`${port ?? ""}.http-conduit`);
  });
}

function loginIn(login: unknown, at: Place | undefined): [user: unknown, password: unknown] {
  const type = nested(login, "AuthorizationType") ?? "Basic";
  if (type !== "Basic") throw unsupported(at, `The login type ${type}`, "Use Basic, or set the header in the route.");
  return [nested(login, "UserName"), nested(login, "Password")];
}

export interface Conduit {
  /** Options of http:. */
  readonly options: Written;
  readonly headers: Record<string, string>;
}

/** What the conduits that apply to a client say. `port` is the name of its WSDL's port, as `{namespace}name`. */
export function conduitFor(address: string, port: string | undefined, site: Site): Conduit {
  const options: Written = {};
  const headers: Record<string, string> = {};
  const { hostname } = new URL(address);
  let isDirect = false;
  for (const conduit of declaredBeans(site, [CLASS.conduit]).filter((bean) => applies(bean, address, port, site))) {
    const { at, properties } = conduit;
    const [custom] = [properties.authSupplier, properties.trustDecider].flat().filter(isDeclaredBean);
    if (custom) throw unsupported(at, `${custom.className} in a conduit`, "Set the Authorization header in the route.");
    for (const [name, value] of Object.entries(Object(properties.client) as Written)) {
      if (CLIENT_SETTINGS.has(name)) options[CLIENT_SETTINGS.get(name)!] = value;
      else if (CLIENT_HEADERS.has(name)) headers[CLIENT_HEADERS.get(name)!] = site.fill(String(value));
      else if (name === "NonProxyHosts")
        isDirect ||= String(value)
          .split("|")
          .some((host) => wildcard(host.trim()).test(hostname));
      else if (!CLIENT_TUNING.test(name) && !(name === "ProxyServerType" && value === "HTTP"))
        throw unsupported(at, `"${name}" of a conduit`, "docs/cxf.md lists the settings that are.");
    }
    const [authUsername, authPassword] = loginIn(properties.authorization, at);
    const [proxyAuthUsername, proxyAuthPassword] = loginIn(properties.proxyAuthorization, at);
    const logins = { authUsername, authPassword, proxyAuthUsername, proxyAuthPassword };
    const tls = address.startsWith("https") ? tlsIn(properties.tlsClientParameters, true, at, site) : {};
    for (const [name, value] of Object.entries({ ...logins, ...tls })) if (value !== undefined) options[name] = value;
  }
  const kept = Object.entries(options).filter(([name]) => !isDirect || !name.startsWith("proxy"));
  return { options: Object.fromEntries(kept), headers };
}

/** The interface and the TLS options that an engine gives this port. */
export function engineFor(port: number, site: Site): { host?: string; tls: Written } {
  for (const { at, properties } of declaredBeans(site, [CLASS.engines])) {
    const engine = [properties.engine].flat().find((one) => Number(site.fill(String(nested(one, "port")))) === port);
    if (!engine) continue;
    if (nested(engine, "handlers") !== undefined)
      throw unsupported(at, "A Jetty handler", "Guard the endpoint with its own options for logins, keys and tokens.");
    const identified = [properties.identifiedTLSServerParameters].flat();
    const shared = identified.find((one) => nested(one, "id") === nested(engine, "tlsServerParametersRef", "id"));
    const parameters = nested(engine, "tlsServerParameters") ?? nested(shared, "tlsServerParameters");
    const demands = String(nested(parameters, "clientAuthentication", "required")) === "true";
    const tls = tlsIn(parameters, demands, at, site);
    if (demands && tls.trust === undefined)
      throw unsupported(at, '"clientAuthentication" without "trustManagers"', "Name the certificates to trust.");
    const host = nested(engine, "host") as string | undefined;
    return { host: host && site.fill(host), tls };
  }
  return { tls: {} };
}
