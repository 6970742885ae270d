// The classes whose beans only tune or watch Java, so that no message differs without them.
import { Problem } from "caravanserai";
import { simpleName } from "caravanserai/camel-core";
import { NO_SCANNING } from "../elements.ts";
import type { BeanDefinition, Binding } from "./model.ts";

const NO_JMX = "there is no JMX";
const NO_THREADS = "sockets need no threads of their own";
const OWN_TRACE = "camel:trace shows each step in a form of its own";
const NETTY_POOL_BUILDER = /^org\.apache\.camel\.component\.netty4?\.Netty(Worker|ServerBoss|ClientBoss)PoolBuilder$/;
const CAMEL_2_TRACER = "org.apache.camel.processor.interceptor.Tracer";

/** With any other setting, Camel 2's tracer may send messages to an endpoint or call the user's code. */
const LOG_SETTINGS = `enabled formatter logName logLevel logStackTrace traceFilter traceInterceptors traceExceptions
  traceOutExchanges traceBodySize jmxTraceNotifications useJpa`.split(/\s+/);

const REASONS: readonly (readonly [RegExp, string])[] = [
  [
    /^org\.apache\.camel\.component\.(metrics|micrometer)\.routepolicy\.\w+RoutePolicy(Factory)?$/,
    "every route is counted and timed, for /metrics",
  ],
  [/^org\.apache\.camel\.impl\.(engine\.)?DefaultShutdownStrategy$/, "a stop waits for drainTimeout of etc/serai.cfg"],
  [/^org\.apache\.camel\.impl\.(engine\.)?DefaultStreamCachingStrategy$/, "a body can always be read again"],
  [/^org\.apache\.camel\.processor\.interceptor\.(DefaultTraceFormatter|Tracer|BacklogTracer)$/, OWN_TRACE],
  [/^org\.apache\.camel\.impl\.(engine\.DefaultTracer|debugger\.(Default)?BacklogTracer)$/, OWN_TRACE],
  [/^org\.springframework\.[\w.]+\.(Autowired|Common|Required)AnnotationBeanPostProcessor$/, NO_SCANNING],
  [
    /^org\.springframework\.dao\.annotation\.PersistenceExceptionTranslationPostProcessor$/,
    "it only wraps Java classes that are annotated with @Repository",
  ],
  [/^org\.springframework\.jmx\./, NO_JMX],
  [/^org\.apache\.camel\.management\.DefaultManagement(NamingStrategy|ObjectNameStrategy|Agent)$/, NO_JMX],
  [NETTY_POOL_BUILDER, NO_THREADS],
  [/^org\.jboss\.netty\.channel\.socket\.nio\.(WorkerPool|BossPool|NioWorkerPool|NioServerBossPool)$/, NO_THREADS],
  [/^io\.netty\.channel\.(nio\.Nio|epoll\.Epoll)?EventLoopGroup$/, NO_THREADS],
  [
    /^org\.restlet\.Component$/,
    "restlet:/PATH is served on the port of etc/http.cfg, without the prefix that web.xml gives it",
  ],
];

/** The builder is the `factory-bean` of a pool, which names its `destroy-method`. */
const POOL_BUILDER = { build: (): object => ({ shutdown(): void {}, shutdownGracefully(): void {} }) };

function checkTracer({ className = "", properties, at }: BeanDefinition): Problem | undefined {
  const acting = [...properties.keys()].find((name) => !LOG_SETTINGS.includes(name));
  if (acting === undefined) return undefined;
  return new Problem("CLASS_UNSUPPORTED", {
    at,
    message: `A ${simpleName(className)} with "${acting}" does more than log, and nothing here stands for it.`,
    hint: "Send copies with a wireTap inside <intercept>, or watch a route with camel:trace.",
  });
}

export function bindingWithoutEffect(className: string): Binding | undefined {
  const withoutEffect = REASONS.find(([pattern]) => pattern.test(className))?.[1];
  if (withoutEffect === undefined) return undefined;
  return {
    kind: "library",
    withoutEffect,
    check: className === CAMEL_2_TRACER ? checkTracer : undefined,
    create: ({ properties }) => (NETTY_POOL_BUILDER.test(className) ? POOL_BUILDER : { ...properties }),
  };
}
