// Spring's, Camel's and ActiveMQ's well-known classes. Each bean is only a list of settings, which includes those of
// the beans that it wraps.
import { Problem, type BundleContext } from "caravanserai";
import { explain, readOptions } from "caravanserai/internal";
import { CamelAdmin, type LibraryBean, type LibraryClass } from "caravanserai/camel-core";
import { isTrue } from "caravanserai/values";
import { amqpComponent, connectionDetails, qpidFactory } from "./amqp-beans.ts";
import { OPTIONS } from "./options.ts";
import { checkUndescribed, checkUrl, type Written } from "./settings.ts";

const WRAPPED = new Set(["connectionFactory", "targetConnectionFactory", "configuration"]);
const POLICIES = new Set(["redeliveryPolicy", "prefetchPolicy"]);

export class JmsBean {
  readonly written: Written;

  constructor(written: Written) {
    this.written = written;
  }
}

/** The connection factories of each bundle that no other factory wraps. */
const outermost = new WeakMap<BundleContext, Set<JmsBean>>();

/** As in Camel, a component without a connection factory takes the only one that there is. */
export function loneFactory(ctx: BundleContext): JmsBean | undefined {
  const factories = [...(outermost.get(ctx) ?? [])];
  if (factories.length <= 1) return factories[0];
  throw new Problem("OPTION_MISSING", {
    message: "This bundle has several connection factories.",
    hint: "Name one with connectionFactory=#id, or in a component bean.",
  });
}

export function settingsOf(bean: unknown, what: string, at?: LibraryBean["at"]): Written {
  const { written } = Object(bean) as Partial<JmsBean>;
  if (Array.isArray(written)) return written as Written;
  throw new Problem("OPTION_INVALID", {
    at,
    message: `${what} must be one of ActiveMQ's, Qpid's or Spring's connection factories, or a JmsConfiguration.`,
  });
}

function flatten({ id, at, properties, arguments: given }: LibraryBean): Written {
  const texts = given.filter((value) => typeof value === "string");
  const positional = texts.length === 1 ? ["brokerURL"] : ["username", "password", "brokerURL"];
  const wrapped = given
    .filter((value) => typeof value !== "string")
    .flatMap((value) => settingsOf(value, `The argument of ${id}`, at));
  const own = texts.map((value, index): Written[number] => [positional[index] ?? `argument ${index + 1}`, value]);
  for (const [name, value] of Object.entries(properties)) {
    if (WRAPPED.has(name)) wrapped.push(...settingsOf(value, `"${name}" of ${id}`, at));
    else if (POLICIES.has(name))
      own.push(
        ...settingsOf(value, `"${name}" of ${id}`, at).map(([key, text]): Written[number] => [`${name}.${key}`, text]),
      );
    else if (name === "transactionManager") wrapped.push(["transacted", "true"]);
    else if (value !== null) own.push([name, String(value)]);
  }
  return [...wrapped, ...own];
}

function create(bean: LibraryBean, ctx: BundleContext): JmsBean {
  const how = { subject: `The bean ${bean.id}`, at: bean.at };
  const undescribed = new Set<string>();
  const written = flatten(bean);
  const { brokerURL } = readOptions(OPTIONS, written, { ...how, onUnknown: (name) => undescribed.add(name) });
  const warn = (warning: Problem): void => ctx.log.warn(explain(warning));
  const inherited = Object.keys(bean.properties).some((name) => WRAPPED.has(name));
  if (brokerURL !== undefined && !inherited) checkUrl(brokerURL, bean.at, warn);
  checkUndescribed([...undescribed], how.subject, bean.at, warn);
  return new JmsBean(written.filter(([name]) => !undescribed.has(name)));
}

function createFactory(bean: LibraryBean, ctx: BundleContext): JmsBean {
  const factory = create(bean, ctx);
  const factories = outermost.get(ctx) ?? new Set();
  for (const inner of [...Object.values(bean.properties), ...bean.arguments]) factories.delete(inner as JmsBean);
  outermost.set(ctx, factories.add(factory));
  return factory;
}

/** The sending of Spring's template, through a `jms:` endpoint with the bean's settings. It returns a promise. */
function createTemplate(bean: LibraryBean, ctx: BundleContext): object {
  const { defaultDestinationName, pubSubDomain, ...properties } = bean.properties;
  const { written } = create({ ...bean, properties }, ctx);
  const query = written.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const kind = isTrue(pubSubDomain) ? "topic" : "queue";
  return {
    async convertAndSend(...given: unknown[]): Promise<void> {
      const [destination, body] = given.length > 1 ? given : [defaultDestinationName, given[0]];
      // With a question mark, a name could set options.
      if (typeof destination !== "string" || destination.includes("?"))
        throw new Error(`The JmsTemplate ${bean.id} needs the plain name of a destination.`);
      await ctx.services.get(CamelAdmin)!.send(`jms:${kind}:${destination}?${query}`, { body }, { pattern: "InOnly" });
    },
  };
}

export const LIBRARY_CLASSES: readonly LibraryClass[] = [
  {
    names: [
      "org.apache.activemq.camel.component.ActiveMQComponent",
      "org.apache.camel.component.activemq.ActiveMQComponent",
      "org.apache.camel.component.activemq6.ActiveMQComponent",
      "org.apache.camel.component.jms.JmsComponent",
    ],
    summary: "A JMS component with settings of its own; its id is a scheme.",
    scheme: "jms",
    create,
  },
  {
    names: [
      "org.apache.camel.component.jms.JmsConfiguration",
      "org.apache.activemq.camel.component.ActiveMQConfiguration",
      "org.apache.camel.component.activemq.ActiveMQConfiguration",
      "org.apache.camel.component.amqp.AMQPConfiguration",
    ],
    summary: "Settings for a JMS component.",
    create,
  },
  {
    names: [
      "org.apache.activemq.ActiveMQConnectionFactory",
      "org.apache.activemq.spring.ActiveMQConnectionFactory",
      "org.apache.activemq.ActiveMQSslConnectionFactory",
      "org.apache.activemq.pool.PooledConnectionFactory",
      "org.apache.activemq.jms.pool.PooledConnectionFactory",
      "org.messaginghub.pooled.jms.JmsPoolConnectionFactory",
      "org.springframework.jms.connection.CachingConnectionFactory",
      "org.springframework.jms.connection.SingleConnectionFactory",
      "org.springframework.jms.connection.UserCredentialsConnectionFactoryAdapter",
    ],
    summary: "A broker's URL and login. Connections are always shared, so a pool only passes them on.",
    create: createFactory,
  },
  {
    names: [
      "org.apache.activemq.ActiveMQXAConnectionFactory",
      "org.apache.activemq.spring.ActiveMQXAConnectionFactory",
      "org.apache.activemq.pool.XaPooledConnectionFactory",
      "org.apache.activemq.pool.JcaPooledConnectionFactory",
    ],
    summary: "The same, with local transactions in place of XA.",
    create(bean, ctx) {
      ctx.log.warn(
        "The bean %s: there is no XA here. A database commits first and the broker second, so a crash between the two repeats the message.",
        bean.id,
      );
      return createFactory(
        {
          ...bean,
          properties: Object.fromEntries(Object.entries(bean.properties).filter(([name]) => name !== "name")),
        },
        ctx,
      );
    },
  },
  {
    names: ["org.apache.camel.component.amqp.AMQPComponent"],
    summary: "A JMS component for a broker of AMQP 1.0; its id is a scheme.",
    scheme: "jms",
    create: (bean, ctx) => create(amqpComponent(bean), ctx),
  },
  {
    names: ["org.apache.qpid.jms.JmsConnectionFactory"],
    summary: "The URL and login of a broker of AMQP 1.0.",
    create: (bean, ctx) => createFactory(qpidFactory(bean), ctx),
  },
  {
    names: ["org.apache.camel.component.amqp.AMQPConnectionDetails"],
    summary: "The same, with topic:// before the names of topics.",
    create: (bean, ctx) => createFactory(connectionDetails(bean), ctx),
  },
  {
    names: [
      "org.apache.activemq.RedeliveryPolicy",
      "org.apache.activemq.ActiveMQPrefetchPolicy",
      "org.apache.qpid.jms.policy.JmsDefaultRedeliveryPolicy",
      "org.apache.qpid.jms.policy.JmsDefaultPrefetchPolicy",
    ],
    summary: "The redeliveryPolicy or prefetchPolicy of a connection factory.",
    create: (bean) => new JmsBean(flatten(bean)),
  },
  {
    names: ["org.springframework.jms.core.JmsTemplate"],
    summary: "Lets a bean send with convertAndSend, outside any transaction.",
    create: createTemplate,
  },
  {
    names: ["org.springframework.jms.connection.JmsTransactionManager"],
    summary: "Makes the component that names it transacted.",
    create: () => new JmsBean([]),
  },
  {
    names: ["org.apache.activemq.jms.pool.GenericResourceManager"],
    summary: "Recovers XA transactions, of which there are none here.",
    create: () => new JmsBean([]),
  },
];
