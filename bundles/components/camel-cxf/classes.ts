// The classes of CXF and its neighbours that files name, and what each does to an endpoint that it is given to.
import { Problem } from "caravanserai";
import { isDeclaredBean, type DeclaredBean, type LibraryClass } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { SoapFault } from "caravanserai/soap";
import { clientProxy } from "./proxies.ts";

export const CLASS = {
  soapEndpoints: ["", "jaxws.", "spring.jaxws."].flatMap((part) => [
    `org.apache.camel.component.cxf.${part}CxfEndpoint`,
    `org.apache.camel.component.cxf.${part}CxfSpringEndpoint`,
  ]),
  restEndpoint: "org.apache.camel.component.cxf.jaxrs.CxfRsEndpoint",
  soapServer: "org.apache.cxf.jaxws.EndpointImpl",
  restServer: "org.apache.cxf.jaxrs.JAXRSServerFactoryBean",
  soapClient: "org.apache.cxf.jaxws.spring.JaxWsProxyFactoryBean",
  restClient: "org.apache.cxf.jaxrs.client.spring.JAXRSClientFactoryBean",
  headerFilters: [
    "org.apache.camel.component.cxf.common.header.CxfHeaderFilterStrategy",
    "org.apache.camel.component.cxf.jaxrs.CxfRsHeaderFilterStrategy",
    "org.apache.camel.impl.DefaultHeaderFilterStrategy",
    "org.apache.camel.support.DefaultHeaderFilterStrategy",
  ],
  buses: ["org.apache.cxf.Bus", "org.apache.cxf.bus.spring.SpringBus", "org.apache.cxf.bus.CXFBusImpl"],
  conduit: "org.apache.cxf.transport.http.HTTPConduit",
  engines: "org.apache.cxf.transport.http_jetty.JettyHTTPServerEngineFactory",
  accountValidators: ["org.apache.wss4j.dom", "org.apache.ws.security"].map(
    (root) => `${root}.validate.JAASUsernameTokenValidator`,
  ),
};

/** What an endpoint's features, interceptors and providers come to. */
export interface Abilities {
  logsIn?: boolean;
  logsOut?: boolean;
  logLimit?: number;
  addressing?: boolean;
  requiresAddressing?: boolean;
  soap12?: boolean;
  cors?: readonly string[];
  /** Callers log in with HTTP Basic, as one of the container's accounts. */
  usesAccounts?: boolean;
  /** JSON has the outer element's name as its one key, as Jettison writes it. */
  wrapsJson?: boolean;
  omitsNulls?: boolean;
  /** WSS4J's settings for what arrives, and for what leaves. */
  securityIn?: Readonly<Record<string, unknown>>;
  securityOut?: Readonly<Record<string, unknown>>;
  /** The names of the assertions in a policy. */
  assertions?: readonly string[];
  schemaLocations?: readonly string[];
}

type Effect = (bean: DeclaredBean) => Abilities;

const isOn = (value: unknown): boolean => String(value) === "true";
const listOf = (value: unknown): string[] => [value ?? []].flat().map(String);

function logging(sides: Abilities): Effect {
  return ({ properties, arguments: given }) => {
    const limit = properties.limit ?? given.find((value) => /^-?\d+$/.test(String(value)));
    return limit === undefined ? sides : { ...sides, logLimit: Number(limit) };
  };
}

export function wssSettings({ properties, arguments: [given] }: DeclaredBean): Record<string, unknown> {
  return { ...(given as object | undefined), ...(properties.properties as object | undefined) };
}

function jackson({ properties, arguments: given }: DeclaredBean): Abilities {
  const mapper = [properties.mapper, ...given].find(isDeclaredBean);
  if (mapper?.declaredBean === "user")
    throw new Problem("OPTION_UNSUPPORTED", {
      at: mapper.at,
      message: `The mapper ${mapper.className || mapper.id} cannot shape JSON here.`,
      hint: "Remove it, and give the objects a toJSON method or a provider with writeTo.",
    });
  return { omitsNulls: /NON_NULL/.test(JSON.stringify(mapper?.properties ?? {})) };
}

function keysBelow(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [key, ...keysBelow(item)]);
}

const NOTHING: Effect = () => ({});

const EFFECTS: readonly (readonly [summary: string, names: string, effect: Effect])[] = [
  [
    "Logs requests and replies.",
    "org.apache.cxf.feature.LoggingFeature org.apache.cxf.ext.logging.LoggingFeature",
    logging({ logsIn: true, logsOut: true }),
  ],
  [
    "Logs what arrives.",
    "org.apache.cxf.interceptor.LoggingInInterceptor org.apache.cxf.ext.logging.LoggingInInterceptor",
    logging({ logsIn: true }),
  ],
  [
    "Logs what leaves.",
    "org.apache.cxf.interceptor.LoggingOutInterceptor org.apache.cxf.ext.logging.LoggingOutInterceptor",
    logging({ logsOut: true }),
  ],
  [
    "Sends the headers of WS-Addressing.",
    `org.apache.cxf.ws.addressing.WSAddressingFeature org.apache.cxf.ws.addressing.MAPAggregator
    org.apache.cxf.ws.addressing.soap.MAPCodec`,
    ({ properties }) => ({
      addressing: true,
      ...(isOn(properties.addressingRequired) && { requiresAddressing: true }),
    }),
  ],
  [
    "Applies the policy that it holds.",
    "org.apache.cxf.ws.policy.WSPolicyFeature",
    ({ properties }) => ({ assertions: keysBelow(properties) }),
  ],
  [
    "Chooses the version of SOAP.",
    "org.apache.cxf.binding.soap.SoapBindingConfiguration",
    ({ properties }) => ({ soap12: String(properties.version) === "1.2" }),
  ],
  [
    "Checks a UsernameToken and a Timestamp.",
    "org.apache.cxf.ws.security.wss4j.WSS4JInInterceptor org.apache.cxf.ws.security.wss4j.WSS4JStaxInInterceptor",
    (bean) => ({ securityIn: wssSettings(bean) }),
  ],
  [
    "Checks a UsernameToken.",
    "org.apache.cxf.ws.security.wss4j.UsernameTokenInterceptor",
    () => ({ securityIn: { action: "UsernameToken" } }),
  ],
  [
    "Adds a UsernameToken and a Timestamp.",
    "org.apache.cxf.ws.security.wss4j.WSS4JOutInterceptor org.apache.cxf.ws.security.wss4j.WSS4JStaxOutInterceptor",
    (bean) => ({ securityOut: wssSettings(bean) }),
  ],
  [
    "Admits only the container's accounts.",
    `org.apache.cxf.interceptor.security.JAASLoginInterceptor org.apache.cxf.jaxrs.security.JAASAuthenticationFilter
    org.apache.cxf.interceptor.security.JAASAuthenticationFeature`,
    () => ({ usesAccounts: true }),
  ],
  [
    "Lets pages of other origins call.",
    "org.apache.cxf.rs.security.cors.CrossOriginResourceSharingFilter",
    ({ properties }) => ({ cors: listOf(properties.allowOrigins) }),
  ],
  [
    "JSON, which is always read and written.",
    `com.fasterxml.jackson.jaxrs.json.JacksonJsonProvider com.fasterxml.jackson.jaxrs.json.JacksonJaxbJsonProvider
    com.fasterxml.jackson.jakarta.rs.json.JacksonJsonProvider com.fasterxml.jackson.jakarta.rs.json.JacksonXmlBindJsonProvider
    org.codehaus.jackson.jaxrs.JacksonJsonProvider org.codehaus.jackson.jaxrs.JacksonJaxbJsonProvider
    org.apache.johnzon.jaxrs.JohnzonProvider`,
    jackson,
  ],
  [
    "JSON with the outer element's name as its one key.",
    "org.apache.cxf.jaxrs.provider.json.JSONProvider org.apache.cxf.jaxrs.provider.JSONProvider",
    ({ properties }) => ({ wrapsJson: !isOn(properties.dropRootElement), omitsNulls: true }),
  ],
  [
    "XML by layouts, which is always read and written.",
    "org.apache.cxf.jaxrs.provider.JAXBElementProvider",
    ({ properties }) => (properties.schemaLocations ? { schemaLocations: listOf(properties.schemaLocations) } : {}),
  ],
  [
    "Parts of CXF whose work is always done.",
    `org.apache.cxf.jaxb.JAXBDataBinding org.apache.cxf.binding.soap.saaj.SAAJInInterceptor
    org.apache.cxf.binding.soap.saaj.SAAJOutInterceptor org.apache.cxf.transport.common.gzip.GZIPInInterceptor
    org.apache.cxf.jaxrs.impl.WebApplicationExceptionMapper org.apache.cxf.jaxrs.provider.BinaryDataProvider
    org.apache.cxf.jaxrs.provider.FormEncodingProvider org.apache.cxf.jaxrs.provider.MultipartProvider`,
    NOTHING,
  ],
];

const WITHOUT_EFFECT: readonly (readonly [reason: string, names: string])[] = [
  [
    "what arrives compressed is always read, and what leaves is not compressed",
    "org.apache.cxf.transport.common.gzip.GZIPFeature org.apache.cxf.transport.common.gzip.GZIPOutInterceptor",
  ],
  [
    "no description of a JAX-RS service is published",
    `org.apache.cxf.jaxrs.swagger.SwaggerFeature org.apache.cxf.jaxrs.swagger.Swagger2Feature
    org.apache.cxf.jaxrs.openapi.OpenApiFeature org.apache.cxf.jaxrs.model.wadl.WadlGenerator`,
  ],
  [
    "camel:route-list and the health feature show each route's figures",
    "org.apache.cxf.metrics.MetricsFeature org.apache.cxf.management.jmx.InstrumentationManagerImpl org.apache.cxf.management.counters.CounterRepository",
  ],
];

const namesIn = (names: string): string[] => names.trim().split(/\s+/);

export function isWithoutEffect(className: string): boolean {
  return WITHOUT_EFFECT.some(([, names]) => namesIn(names).includes(className));
}

export function effectOf(className: string): Effect | undefined {
  if (isWithoutEffect(className)) return NOTHING;
  return EFFECTS.find(([, names]) => namesIn(names).includes(className))?.[2];
}

/** The call of its implementor that a `jaxws:endpoint` or a `jaxrs:server` has made ready for an exchange. */
export const invocations = new WeakMap<Exchange, () => unknown>();

const settingsOnly = (summary: string, ...names: string[]): LibraryClass => ({ names, summary, create: () => ({}) });

export const LIBRARY_CLASSES: readonly LibraryClass[] = [
  settingsOnly("The settings of cxf:bean:ID or cxfrs:bean:ID.", ...CLASS.soapEndpoints, CLASS.restEndpoint),
  settingsOnly("Features, interceptors and properties for all the bundle's CXF endpoints.", ...CLASS.buses),
  settingsOnly("Time-outs, logins, proxies and TLS for CXF's clients and servers.", CLASS.conduit, CLASS.engines),
  settingsOnly("Checks a UsernameToken against the container's accounts.", ...CLASS.accountValidators),
  settingsOnly(
    "Says whether a JAX-RS provider leaves nulls out of JSON.",
    "com.fasterxml.jackson.databind.ObjectMapper",
    "org.codehaus.jackson.map.ObjectMapper",
  ),
  {
    names: [CLASS.soapServer, CLASS.restServer],
    summary: "Serves SOAP or REST by calling the methods of a bean.",
    create: () => ({ process: (x: Exchange) => invocations.get(x)?.() }),
  },
  {
    names: [CLASS.soapClient, CLASS.restClient],
    summary: "An object whose methods call the operations of a service.",
    create: ({ properties }, ctx) => clientProxy(String(properties.entrance), ctx),
  },
  settingsOnly("Names headers that a CXF endpoint does not take in or send.", ...CLASS.headerFilters),
  {
    names: ["org.apache.cxf.binding.soap.SoapFault"],
    summary: "A fault to throw: its text, and its code as a QName.",
    create: ({ arguments: [reason, code] }) => new SoapFault(String(reason), { faultCode: code as string | undefined }),
  },
  ...EFFECTS.map(([summary, names]) => settingsOnly(summary, ...namesIn(names))),
  ...WITHOUT_EFFECT.map(([reason, names]) => ({
    ...settingsOnly(`Accepted with a warning: ${reason}.`, ...namesIn(names)),
    withoutEffect: reason,
  })),
];
