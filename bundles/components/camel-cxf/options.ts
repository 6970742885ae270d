// What cxf: and cxfrs: both take.
import { flag, integer, list, text, type Values } from "caravanserai";
import { JAVA_CLASSES, NO_THREADS, noEffect, refused, type Omitted } from "caravanserai/camel-core";
import { clientOptions, oauth2Options, secureOptions } from "caravanserai/camel-http";
import { authOptions, serverOptions } from "caravanserai/camel-jetty";

const { maxRequestSize, continuationTimeout, maxWait, enableCORS, corsOrigins } = serverOptions;
const { connectTimeout, responseTimeout, maxResponseSize, followRedirects, authHost, authBearerToken } = clientOptions;
const { proxyHost, proxyPort, proxyAuthUsername, proxyAuthPassword, rateLimit } = clientOptions;

/** Those of jetty:, under the same names. */
export const LISTENING_OPTIONS = {
  maxRequestSize,
  continuationTimeout,
  maxWait,
  enableCORS,
  corsOrigins,
  ...authOptions,
  ...secureOptions,
};

/** Those of http:, under the same names. */
export const CALLING_OPTIONS = {
  connectTimeout,
  responseTimeout,
  maxResponseSize,
  followRedirects,
  authHost,
  authBearerToken,
  proxyHost,
  proxyPort,
  proxyAuthUsername,
  proxyAuthPassword,
  rateLimit,
  ...oauth2Options,
  ...secureOptions,
};

export const SHARED_OPTIONS = {
  address: text({ doc: "In place of the bean's. A relative one lies below /cxf, on the port of etc/http.cfg." }),
  bus: text({ doc: "The `cxf:bus` whose features, interceptors and properties apply.", default: "cxf" }),
  features: list({ doc: "Beans of CXF's features." }),
  properties: text({ doc: "A map of further settings. One is written as `properties.NAME`." }),
  headerFilterStrategy: text({ doc: "A bean that names further headers not to take in or send." }),
  loggingFeatureEnabled: flag({ doc: "Logs each request and reply." }),
  loggingSizeLimit: integer({ doc: "The most characters of a body to log; -1 for all.", default: 49_152, min: -1 }),
  muteException: flag({
    doc: "When false, the caller gets the message of a failure that is no fault of the contract.",
    default: true,
  }),
  schemaValidationEnabled: text({
    doc: "`true`, or `IN`, `OUT`, `REQUEST` or `RESPONSE`: which XML must fit the schemas.",
    aliases: ["schema-validation-enabled"],
  }),
  username: text({ doc: "A client's user for HTTP Basic." }),
  password: text({ doc: "The password of username.", secret: true }),
  ...LISTENING_OPTIONS,
  ...CALLING_OPTIONS,
};

export type SharedValues = Values<typeof SHARED_OPTIONS>;

export const SHARED_OMITTED: readonly Omitted[] = [
  noEffect(NO_THREADS, "executor"),
  noEffect("It tunes CXF's Java engine.", "defaultBus allowStreaming maxClientCacheSize loggingFeature threadSafe"),
  noEffect("A route's failure is logged once, by its error handler.", "skipFaultLogging"),
  noEffect("A caller is never sent a stack trace or a cause.", "faultStackTraceEnabled exceptionMessageCauseEnabled"),
  noEffect("A repeated header is always one value.", "mergeProtocolHeaders"),
  noEffect("A certificate must always name the host that is called.", "hostnameVerifier"),
  refused(
    JAVA_CLASSES,
    `cxfBinding cxfConfigurer cxfEndpointConfigurer cxfRsConfigurer cxfRsEndpointConfigurer
    invoker serviceFactory serviceFactories modelBeans resourceComparator conduitSelector`,
  ),
  refused("Keep the cookie in a property, and set the Cookie header in the route.", "cookieHandler"),
];
