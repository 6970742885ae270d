import { CamelAdmin, builtInClass, javaError, simpleName, type LibraryBean } from "caravanserai/camel-core";
import type { BeanDefinition, Binding } from "./model.ts";
import { THREAD_POOLS } from "./thread-pools.ts";
import { bindingWithoutEffect } from "./without-effect.ts";

type Create = Extract<Binding, { kind: "library" }>["create"];

const first = ({ arguments: [value] }: LibraryBean): unknown => value;
const asNumber: Create = (bean) => Number(first(bean));
const asList: Create = (bean) =>
  Array.isArray(first(bean)) || first(bean) instanceof Set ? [...(first(bean) as Iterable<unknown>)] : [];
const asSet: Create = (bean, ...rest) => new Set(asList(bean, ...rest) as unknown[]);
const asTable: Create = (bean) => (typeof first(bean) === "object" ? { ...(first(bean) as object) } : {});
const settings: Create = ({ properties }) => ({ ...properties });

/** Lets a bean send to endpoints, as Camel's `ProducerTemplate` does. Each method returns a promise. */
const producerTemplate: Create = ({ properties }, ctx) => {
  const sender =
    (pattern: "InOnly" | "InOut") =>
    async (uri: string, body: unknown, headers?: Record<string, unknown>): Promise<unknown> => {
      return (await ctx.services.get(CamelAdmin)!.send(uri, { body, headers }, { pattern })).body;
    };
  const family = (verb: string, send: ReturnType<typeof sender>): object => ({
    [`${verb}Body`]: (...given: unknown[]) =>
      given.length === 1 ? send(String(properties.defaultEndpoint), given[0]) : send(String(given[0]), given[1]),
    [`${verb}BodyAndHeader`]: (uri: string, body: unknown, name: string, value: unknown) =>
      send(uri, body, { [name]: value }),
    [`${verb}BodyAndHeaders`]: send,
  });
  return { ...family("send", sender("InOnly")), ...family("request", sender("InOut")) };
};

/** Any method sends its argument, or a list of several, to the endpoint, and gives a promise of the reply's body. */
const endpointProxy: Create = ({ properties }, ctx) => {
  const call = async (...given: unknown[]): Promise<unknown> => {
    const body = given.length > 1 ? given : (given[0] ?? null);
    const admin = ctx.services.get(CamelAdmin)!;
    return (await admin.send(String(properties.serviceUrl), { body }, { pattern: "InOut" })).body;
  };
  // With "then" it would be taken for a promise.
  const isOwn = (name: string | symbol): boolean =>
    typeof name === "symbol" || name in {} || ["then", "toJSON"].includes(name);
  return new Proxy({}, { get: (target, name) => (isOwn(name) ? Reflect.get(target, name) : call) });
};

const CLASSES = new Map<string, Create>(
  Object.entries({
    "java.lang.Object": () => ({}),
    "java.lang.String": (bean) => String(first(bean) ?? ""),
    "java.lang.Integer": asNumber,
    "java.lang.Short": asNumber,
    "java.lang.Float": asNumber,
    "java.lang.Long": asNumber,
    "java.lang.Double": asNumber,
    "java.lang.Boolean": (bean) => String(first(bean)).toLowerCase() === "true",
    "java.util.ArrayList": asList,
    "java.util.LinkedList": asList,
    "java.util.Vector": asList,
    "java.util.concurrent.CopyOnWriteArrayList": asList,
    "java.util.HashSet": asSet,
    "java.util.LinkedHashSet": asSet,
    "java.util.Hashtable": asTable,
    "java.util.HashMap": asTable,
    "java.util.LinkedHashMap": asTable,
    "java.util.Properties": asTable,
    "java.util.concurrent.ConcurrentHashMap": asTable,
    "org.springframework.beans.factory.config.ListFactoryBean": ({ properties }) => properties.sourceList,
    "org.springframework.beans.factory.config.MapFactoryBean": ({ properties }) => properties.sourceMap,
    "org.springframework.beans.factory.config.SetFactoryBean": ({ properties }) =>
      new Set(properties.sourceSet as Iterable<unknown>),
    "org.slf4j.LoggerFactory": (bean, ctx) => ctx.logger(String(first(bean) ?? bean.id)),
    "org.apache.camel.management.LoggingEventNotifier": settings,
    "org.apache.camel.support.LoggingEventNotifier": settings,
    "org.apache.camel.ProducerTemplate": producerTemplate,
    "org.apache.camel.spring.remoting.CamelProxyFactoryBean": endpointProxy,
    "org.apache.camel.spring.spi.SpringTransactionPolicy": settings,
  } satisfies Record<string, Create>),
);

const RESTLET_COMPONENT = "org.apache.camel.component.restlet.RestletComponent";

/** The settings of a component's bean that mean nothing here, by its class. */
const TUNING = new Map([
  [
    RESTLET_COMPONENT,
    `controllerDaemon controllerSleepTimeMs inboundBufferSize outboundBufferSize lowThreads minThreads maxThreads maxQueued
    threadMaxIdleTimeMs maxConnectionsPerHost maxTotalConnections reuseAddress synchronous`.split(/\s+/),
  ],
]);
export const NMR_COMPONENT = "org.apache.servicemix.camel.nmr.ServiceMixComponent";
const SERVLET_COMPONENT = "org.apache.camel.component.servlet.ServletComponent";

export function onlyTunes(className: string, property: string): boolean {
  return TUNING.get(className)?.includes(property) ?? false;
}

/** Whether the bean has settings that only a class of its own could follow. */
export function isConfigured({ className = "", properties, arguments: given }: BeanDefinition): boolean {
  // The servlet's name is read where the endpoint's path is worked out.
  const isRead = (name: string): boolean => className === SERVLET_COMPONENT && name === "servletName";
  const hasSettings = [...properties.keys()].some((name) => !onlyTunes(className, name) && !isRead(name));
  // Restlet's one argument is its server, which is always this container.
  return hasSettings || (given.length > 0 && className !== RESTLET_COMPONENT);
}

/** The classes of Java and Camel that need no other bundle. */
export function libraryBinding(className: string, configured: boolean): Binding | undefined {
  // Its one setting is the router, which is always this container.
  if (className === NMR_COMPONENT) return { kind: "library", scheme: "nmr", create: () => ({}) };
  const infrastructure = bindingWithoutEffect(className) ?? THREAD_POOLS.get(className);
  if (infrastructure) return infrastructure;
  if (!/^(javax?|jakarta|org\.(apache\.camel|springframework|slf4j|xml))\./.test(className)) return undefined;
  const builtIn = builtInClass(className);
  if (builtIn) return { kind: "library", create: ({ properties }, ctx) => builtIn(properties, ctx) };
  if (CLASSES.has(className)) return { kind: "library", create: CLASSES.get(className)! };
  if (/(Exception|Error|Throwable)$/.test(className))
    return { kind: "library", create: (bean) => javaError(className, String(first(bean) ?? simpleName(className))) };
  // The container coordinates every saga itself, so there is nothing to make, and nothing to set.
  if (simpleName(className) === "InMemorySagaService" && !configured) return { kind: "library", create: settings };
  // With no settings, a component's bean is only a second name for its scheme.
  const scheme = /^org\.apache\.camel\.component\.([a-z]+)\d*\.\w+Component\d*$/.exec(className)?.[1];
  return scheme === undefined || configured ? undefined : { kind: "library", scheme, create: settings };
}
