// What Camel has and this bundle leaves out.
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";

export const CLIENT_OMITTED: readonly Omitted[] = [
  noEffect("Credentials always go with the first request.", "authenticationPreemptive"),
  noEffect(
    "Connections are pooled, and bodies are streamed when they are large.",
    `disableStreamCache chunked maxTotalConnections connectionsPerRoute connectionRequestTimeout
    httpClient.connectionRequestTimeout`,
  ),
  noEffect("Calls show in camel:trace.", "logHttpActivity httpActivityListener"),
  noEffect("No cookies are kept.", "clearExpiredCookies"),
  refused(
    "Set the header in the route: User-Agent, Cookie, Content-Type, or Host with preserveHostHeader.",
    "userAgent cookieHandler cookieStore contentTypeCharsetEnabled customHostHeader",
  ),
  refused(
    "Remove the headers with removeHeaders, or use skipRequestHeaders.",
    "headerFilterStrategy skipControlHeaders",
  ),
  refused("Make the body a FormData in a processor.", "multipartUpload multipartUploadName"),
  refused(
    "Use Basic or Bearer credentials.",
    "authDomain authMethodPriority proxyAuthDomain proxyAuthNtHost proxyAuthHost proxyAuthPort",
  ),
  refused("Use useSystemProperties and the no_proxy environment variable.", "nonProxyHosts"),
  refused(
    "A server's name is always checked. Trust its certificate with the TLS options.",
    "hostnameVerificationPolicy x509HostnameVerifier",
  ),
  refused(
    "Use the endpoint's own options for time limits, proxies and TLS.",
    `clientBuilder clientConnectionManager httpClient httpClientConfigurer httpClientOptions
    httpConnectionOptions httpContext`,
  ),
  refused("Reply with a status and a body in onException.", "transferException"),
];

export const CLIENT_OMITTED_HEADERS: readonly Omitted[] = [
  refused("Use CamelHttpUri and CamelHttpQuery.", "CamelRestHttpUri CamelRestHttpQuery CamelHttpRawQuery"),
  noEffect(
    "Calls use HTTP/1.1, and the charset is that of Content-Type.",
    "CamelHttpProtocolVersion CamelHttpCharacterEncoding",
  ),
];
