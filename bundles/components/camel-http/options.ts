import { isIPv6 } from "node:net";
import { choice, duration, flag, integer, list, Problem, size, text, type Values } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { Endpoint, Site } from "caravanserai/camel-core";
import { loadTls, tlsOptions, type TlsMaterial, type TlsSettings } from "caravanserai/http-server";
import { basicAuthorization, originOf } from "./call.ts";
import { oauth2Options } from "./oauth2/options.ts";
import type { TransportSettings } from "./transport.ts";

export const secureOptions = {
  ...tlsOptions,
  sslContextParameters: text({
    doc: "A bean or service with the TLS options as its properties.",
    aliases: ["sslContextParametersRef"],
  }),
};

export const clientOptions = {
  httpMethod: text({
    doc: "The method. Otherwise the header CamelHttpMethod, else POST if there is a body, else GET.",
  }),
  bridgeEndpoint: flag({
    doc: "Acts as a proxy: passes on the caller's method, remaining path, query, headers and credentials.",
  }),
  throwExceptionOnFailure: flag({ doc: "Fails the exchange when the status is not an OK one.", default: true }),
  okStatusCodeRange: text({ doc: "The OK statuses, such as 200-299,304.", default: "200-299" }),
  followRedirects: flag({
    doc: "Follows up to 5 redirects. Another origin gets no credentials and no custom headers.",
  }),
  connectTimeout: duration({
    doc: "How long to try to connect.",
    default: "10s",
    aliases: ["httpClient.connectTimeout", "connectionTimeout"],
  }),
  responseTimeout: duration({
    doc: "How long to wait for the whole reply; 0 for ever.",
    default: "60s",
    aliases: [
      "socketTimeout",
      "soTimeout",
      "requestTimeout",
      "httpClient.socketTimeout",
      "httpClient.soTimeout",
      "httpClient.responseTimeout",
      "httpClient.timeout",
    ],
  }),
  maxResponseSize: size({ doc: "A larger reply fails the exchange.", default: "256mb" }),
  streamResponse: flag({
    doc: "Goes on when the reply's head has come. Its body, of any size, can be read once: by a file, a streaming split or the HTTP caller.",
  }),
  proxyHost: text({ doc: "The forward proxy to call through.", aliases: ["proxyAuthHost"] }),
  proxyPort: integer({
    doc: "Its port; that of its scheme by default.",
    min: 1,
    max: 65_535,
    aliases: ["proxyAuthPort"],
  }),
  proxyAuthScheme: choice(["http", "https"], { doc: "How the proxy itself is spoken to.", default: "http" }),
  proxyAuthUsername: text({ doc: "The user for HTTP Basic at the proxy." }),
  proxyAuthPassword: text({ doc: "The password of proxyAuthUsername.", secret: true }),
  proxyAuthMethod: choice(["Basic"], { doc: "The one kind of login at a proxy." }),
  useSystemProperties: flag({ doc: "Takes the proxy from http_proxy, https_proxy and no_proxy in the environment." }),
  authHost: list({ doc: "Hosts in CamelHttpUri that get the endpoint's credentials too; * for any." }),
  authUsername: text({ doc: "The user for HTTP Basic." }),
  authPassword: text({ doc: "The password of authUsername.", secret: true }),
  authBearerToken: text({ doc: "A token to send as Authorization: Bearer.", secret: true, aliases: ["bearerToken"] }),
  authMethod: text({
    doc: "Basic or Bearer. It follows from the credentials, which always go with the first request.",
  }),
  ...oauth2Options,
  rateLimit: text({ doc: "Each request waits for its turn under the limit that ratelimit-NAME.cfg sets." }),
  connectionClose: flag({ doc: "Closes the connection after each call." }),
  skipRequestHeaders: flag({ doc: "Sends none of the message's headers but Content-Type." }),
  skipResponseHeaders: flag({ doc: "Takes none of the reply's headers but Content-Type." }),
  copyHeaders: flag({ doc: "Keeps the message's headers beside those of the reply.", default: true }),
  preserveHostHeader: flag({ doc: "Sends the message's Host header in place of the back end's name." }),
  getWithBody: flag({ doc: "Sends the body with a GET too." }),
  deleteWithBody: flag({ doc: "Sends the body with a DELETE too." }),
  ignoreResponseBody: flag({ doc: "Leaves the body empty." }),
  ...secureOptions,
};

export type ClientEndpoint = Endpoint<typeof clientOptions>;

/**
 * Families of Camel's options, with names of their own. Left alone they would be sent to the back end as parameters.
 */
const UNSUPPORTED = /^(httpClient|httpConnection|httpBinding|oauth2|urlRewrite)/;
const MIN_TELLING_NAME = 10;

/** Any other name is a query parameter, unless it is plainly meant as an option. */
export function checkClientOptions({ extra, options, scheme }: ClientEndpoint): void {
  for (const [name] of extra) {
    const hint =
      name.length >= MIN_TELLING_NAME
        ? didYouMean(
            name,
            Object.keys(clientOptions).filter((known) => Math.abs(known.length - name.length) < 2),
          )
        : undefined;
    if (!hint && !UNSUPPORTED.test(name)) continue;
    const remedy = "If it is a query parameter, put it in the header CamelHttpQuery.";
    throw new Problem("OPTION_UNKNOWN", {
      message: `${scheme}: has no option "${name}".`,
      hint: hint ? `${hint} ${remedy}` : remedy,
    });
  }
  if (!/^(basic|bearer)$/i.test(options.authMethod ?? "basic")) {
    throw new Problem("OPTION_INVALID", {
      message: `"authMethod" of ${scheme}: must be Basic or Bearer, not "${options.authMethod}".`,
    });
  }
}

export function proxyOf(options: ClientEndpoint["options"]): TransportSettings["proxy"] {
  const { proxyHost, proxyPort, proxyAuthScheme, proxyAuthUsername, proxyAuthPassword } = options;
  if (proxyHost === undefined) {
    if ((proxyPort ?? proxyAuthUsername ?? proxyAuthPassword) !== undefined)
      throw new Problem("OPTION_MISSING", { message: 'A proxy\'s port or login needs "proxyHost".' });
    return options.useSystemProperties ? "environment" : undefined;
  }
  const host = isIPv6(proxyHost) ? `[${proxyHost}]` : proxyHost;
  const address = `${proxyAuthScheme}://${host}:${proxyPort ?? ""}`;
  if (/[/@]/.test(proxyHost) || !URL.canParse(address))
    throw new Problem("OPTION_INVALID", {
      message: '"proxyHost" must be a bare name or address.',
      hint: 'Give its port in "proxyPort".',
    });
  return {
    origin: originOf(new URL(address)),
    authorization: proxyAuthUsername && basicAuthorization(proxyAuthUsername, proxyAuthPassword ?? ""),
  };
}

type SecureValues = Values<typeof secureOptions>;

/** Checks the TLS options at `prepare`, as far as that can be done before beans exist. */
export async function checkTls(options: SecureValues, site: Site): Promise<void> {
  if (options.sslContextParameters) await site.bean(options.sslContextParameters);
  await loadTls(options, site.home.base, site.at);
}

export async function tlsOf(options: SecureValues, site: Site): Promise<TlsMaterial | undefined> {
  const bean = options.sslContextParameters && (await site.bean<TlsSettings>(options.sslContextParameters))();
  if (!bean) return loadTls(options, site.home.base, site.at);
  // Camel's stores are resources, which may be in the bundle.
  const [keyStore, trust] = [bean.keyStore, bean.trust].map((name) => name && site.resource(name));
  return loadTls({ ...bean, keyStore, trust }, site.home.base, site.at);
}
