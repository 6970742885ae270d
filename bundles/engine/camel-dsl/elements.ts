import { BREAKER_DIALECTS, BUILT_IN_STEPS } from "caravanserai/camel-core";

// The elements of route files that are no steps, for XML and YAML alike. What a step may hold is in its description.

/** Every language that Camel has an element for, shipped or not. Any other is written `<language language="NAME">`. */
export const LANGUAGES: readonly string[] = [
  "simple",
  "constant",
  "header",
  "exchangeProperty",
  "property",
  "variable",
  "method",
  "tokenize",
  "ref",
  "xpath",
  "jsonpath",
  "language",
  "xtokenize",
  "xquery",
  "csimple",
  "groovy",
  "mvel",
  "ognl",
  "spel",
  "el",
  "javaScript",
  "js",
  "jq",
  "joor",
  "java",
  "python",
  "ruby",
  "php",
  "jxpath",
  "sql",
  "terser",
  "hl7terser",
  "datasonnet",
  "wasm",
  "vtdxml",
];

/** The clauses that a context may hold for all its routes, such as `onException`. */
export const HANDLERS: readonly string[] = BUILT_IN_STEPS.filter(({ shape }) => shape?.parent === "route").flatMap(
  ({ names }) => names,
);

export const REST_VERBS: readonly string[] = ["get", "post", "put", "delete", "patch", "head", "options", "verb"];

export const REST_PROPERTIES: readonly string[] = [
  "componentProperty",
  "endpointProperty",
  "consumerProperty",
  "dataFormatProperty",
  "apiProperty",
  "corsHeaders",
];

/** By element in Camel 3 and 4, and by `type` in Camel 2. */
export const ERROR_HANDLER_TYPES: ReadonlyMap<string, "default" | "deadLetter" | "none"> = new Map([
  ["defaultErrorHandler", "default"],
  ["deadLetterChannel", "deadLetter"],
  ["noErrorHandler", "none"],
  ["loggingErrorHandler", "default"],
  ["transactionErrorHandler", "default"],
  ["springTransactionErrorHandler", "default"],
  ["jtaTransactionErrorHandler", "default"],
]);

/** Elements that only gather others. */
export const GROUPS: readonly string[] = [
  "routes",
  "rests",
  "routeTemplates",
  "templatedRoutes",
  "routeConfigurations",
];

/** Elements that stand aside until a context names them, by the element that does. */
export const FRAGMENTS: ReadonlyMap<string, string> = new Map([
  ["routeContextRef", "routeContext"],
  ["restContextRef", "restContext"],
  ["routeTemplateContextRef", "routeTemplateContext"],
  ["routeConfigurationContextRef", "routeConfigurationContext"],
]);

/** What runs or shapes routes. Outside a `camelContext` these form the bundle's own context. */
export const ROUTING: readonly string[] = [
  "route",
  "rest",
  "restConfiguration",
  "routeTemplate",
  "templatedRoute",
  "routeConfiguration",
  ...HANDLERS,
];

/** The elements that configure circuit breakers, and the kind of each. One that starts with `default` has no id. */
export const BREAKER_CONFIGURATIONS: ReadonlyMap<string, string> = new Map(
  Object.keys(BREAKER_DIALECTS).flatMap((kind) => [
    [kind, kind],
    [`default${kind[0]!.toUpperCase()}${kind.slice(1)}`, kind],
  ]),
);

export const SERVICE_CALL_CONFIGURATIONS: readonly string[] = [
  "serviceCallConfiguration",
  "defaultServiceCallConfiguration",
];

/** Definitions that routes name by id. Outside a `camelContext` every context sees them. */
export const NAMED: readonly string[] = [
  "endpoint",
  "errorHandler",
  "redeliveryPolicyProfile",
  "dataFormats",
  "transformers",
  "validators",
  ...SERVICE_CALL_CONFIGURATIONS,
  ...BREAKER_CONFIGURATIONS.keys(),
];

/** Camel's elements that define a bean. */
export const CAMEL_BEANS: readonly string[] = [
  "threadPool",
  "threadPoolProfile",
  "template",
  "fluentTemplate",
  "proxy",
  "sslContextParameters",
  "keyStoreParameters",
];

const ARIES_ANNOTATIONS = "nothing is found by annotations, so give each bean its jpa:context and tx:transaction";
export const NO_SCANNING = "nothing is found by annotations, so declare each bean";

/** Elements that are accepted with a warning, and why they do nothing. */
export const WITHOUT_EFFECT: ReadonlyMap<string, string> = new Map([
  ["jmxAgent", "there is no JMX; the camel:* commands show the statistics"],
  ["streamCaching", "a body can always be read again"],
  ["properties", "these options tune Java's engine"],
  ["routeController", "a source that cannot be reached is always paused and tried again"],
  ["globalOptions", "these options tune Java's engine"],
  ["contextScan", "name each route builder with routeBuilder or package"],
  ["beanPostProcessor", NO_SCANNING],
  ["consumerTemplate", "use pollEnrich in a route"],
  ["annotation-config", NO_SCANNING],
  ["component-scan", NO_SCANNING],
  ["annotation-driven", NO_SCANNING],
  ["enable", ARIES_ANNOTATIONS],
  ["enable-annotations", ARIES_ANNOTATIONS],
  ["mbean-export", "there is no JMX"],
  ["mbean-server", "there is no JMX"],
  ["type-converters", "property values are converted by the type of the field"],
  ["broker", "the container's one broker is configured in etc/activemq-broker.xml"],
]);

/** Camel's own elements that are refused, and what to do instead. */
export const UNSUPPORTED: ReadonlyMap<string, string> = new Map([
  ["export", "Write a route from that endpoint to the bean."],
  ...["consul", "dns", "etcd", "kubernetes", "zookeeper"].map(
    (kind) =>
      [`${kind}ServiceDiscovery`, "List the servers, or their name in DNS, in staticServiceDiscovery."] as const,
  ),
]);

export const CONTEXT_ELEMENTS: readonly string[] = [
  ...ROUTING,
  ...NAMED,
  ...GROUPS,
  ...CAMEL_BEANS,
  ...FRAGMENTS.keys(),
  "propertyPlaceholder",
  "package",
  "packageScan",
  "routeBuilder",
  "bean",
];
