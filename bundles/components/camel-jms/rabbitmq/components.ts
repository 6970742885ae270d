// Camel's rabbitmq: and spring-rabbitmq:, which name exchanges and bindings where jms: names queues and topics.
import { choice, duration, flag, integer, Problem, text, type Values } from "caravanserai";
import { queue, topic } from "caravanserai/activemq-broker";
import {
  component,
  JAVA_CLASSES,
  noEffect,
  refused,
  type Component,
  type Consumer,
  type Endpoint,
  type Inlet,
  type Processor,
  type RunningSite,
  type Site,
} from "caravanserai/camel-core";
import { readOptions, splitList } from "caravanserai/internal";
import { exchangeAddress, type JmsClient, type Link } from "caravanserai/jms-client";
import { consume } from "../consumer.ts";
import { OPTIONS, type Settings } from "../options.ts";
import { produce } from "../producer.ts";
import { refuseProperties } from "../properties.ts";
import { ASYNC_CONCURRENCY } from "../settings.ts";
import { RabbitBinding } from "./binding.ts";
import { addressOf, LOGIN, loginFor, loginIn, loginInProperties, type Login } from "./factories.ts";
import { checkExtra, topologyOf, type Extra, type Plan } from "./topology.ts";

const EXCHANGE_TYPES = ["direct", "fanout", "topic", "headers"] as const;

const SHARED = {
  connectionFactory: text({ doc: "A connection factory bean, as #id. By default the bundle's only one." }),
  exchangeType: choice(EXCHANGE_TYPES, { default: "direct", doc: "The kind of exchange to declare." }),
  routingKey: text({ default: "", doc: "The key that binds a consumer's queue, or that a producer sends with." }),
  deadLetterExchange: text({
    doc: "Where messages go that keep failing. By default they go to the queue ActiveMQ.DLQ.",
  }),
  deadLetterExchangeType: choice(EXCHANGE_TYPES, { default: "direct", doc: "Its kind." }),
  deadLetterQueue: text({ doc: "A queue to declare and bind to it." }),
  deadLetterRoutingKey: text({ doc: "The key of dead letters. By default they keep their own." }),
  concurrentConsumers: OPTIONS.concurrentConsumers,
  prefetchCount: integer({ min: 0, doc: "How many messages the broker sends ahead." }),
  disableReplyTo: OPTIONS.disableReplyTo,
  allowNullBody: flag({ doc: "A message may have no body." }),
};

const CLASSIC = {
  ...SHARED,
  ...LOGIN,
  queue: text({ doc: "The queue to declare, bind and read. Without one, a consumer has a queue of its own." }),
  durable: flag({ default: true, doc: "The exchange and the queue outlast a restart of the broker." }),
  autoDelete: flag({
    default: true,
    doc: "They are deleted when their last user has gone. A redeploy does not count. A named queue is only if this is written.",
  }),
  declare: flag({ default: true, doc: "Declares the exchange and the queue, and binds them." }),
  skipExchangeDeclare: flag({ doc: "Declares no exchange." }),
  skipQueueDeclare: flag({ doc: "Declares and binds no queue." }),
  skipQueueBind: flag({ doc: "Binds no queue." }),
  bridgeEndpoint: flag({ doc: "No header changes the exchange or the key." }),
  mandatory: flag({ aliases: ["guaranteedDeliveries"], doc: "A send fails if no queue takes the message." }),
  requestTimeout: duration({ default: "20s", doc: "How long a producer waits for a reply." }),
};

const SPRING = {
  ...SHARED,
  queues: text({ doc: "The queue to declare, bind and read. Without one, a consumer has a queue of its own." }),
  autoDeclare: flag({ default: true, doc: "A consumer declares the exchange and the queue, and binds them." }),
  autoDeclareProducer: flag({ doc: "A producer does so too." }),
  skipDeclareExchange: flag({ doc: "Declares no exchange." }),
  skipDeclareQueue: flag({ doc: "Declares no queue." }),
  skipBindQueue: flag({ doc: "Binds no queue." }),
  maxConcurrentConsumers: OPTIONS.maxConcurrentConsumers,
  asyncConsumer: OPTIONS.asyncConsumer,
  maximumRetryAttempts: integer({
    default: 5,
    min: 1,
    doc: "How often a message is tried before it becomes a dead letter.",
  }),
  retryDelay: duration({ default: "1s", doc: "The wait between tries." }),
  rejectAndDontRequeue: flag({ default: true, doc: "`false` tries a message for ever." }),
  replyTimeout: duration({ default: "30s", doc: "How long a producer waits for a reply." }),
  testConnectionOnStartup: OPTIONS.testConnectionOnStartup,
};

const OMITTED = [
  noEffect(
    "A message is acknowledged after its route, and a send waits for the broker's confirm, over a connection that is shared and restored.",
    `autoAck acknowledgeMode publisherAcknowledgements publisherAcknowledgementsTimeout confirm confirmTimeout
    automaticRecoveryEnabled topologyRecoveryEnabled networkRecoveryInterval connectionTimeout requestedChannelMax
    requestedFrameMax threadPoolSize channelPoolMaxSize channelPoolMaxWait prefetchEnabled prefetchGlobal prefetchSize
    requestTimeoutCheckerInterval usePublisherConnection messageListenerContainerType synchronous consumerTag noLocal`,
  ),
  refused("Set autoStartup on the route.", "autoStartup"),
  refused(
    "Declare the queue with arg.queue.x-single-active-consumer=true.",
    "exclusive exclusiveConsumer arg.queue.exclusive",
  ),
  refused(
    "Write each as arg.queue.NAME, arg.exchange.NAME or arg.binding.NAME.",
    "args queueArgsConfigurer exchangeArgsConfigurer",
  ),
  refused(
    JAVA_CLASSES,
    "messageConverter messagePropertiesConverter retry trustManager clientProperties transferException",
  ),
];
const OMITTED_HEADERS = [
  noEffect(
    "Messages here have no such field.",
    `CamelSpringRabbitmqDeliveryTag CamelSpringRabbitmqContentLength CamelSpringRabbitmqContentEncoding
    CamelSpringRabbitmqAppId CamelSpringRabbitmqClusterId`,
  ),
];
const OMITTED_CLASSIC_HEADERS = [
  noEffect(
    "Messages here have no such field.",
    `rabbitmq.DELIVERY_TAG rabbitmq.CONTENT_ENCODING rabbitmq.APP_ID rabbitmq.CLUSTERID rabbitmq.IMMEDIATE
    CamelRabbitmqDeliveryTag CamelRabbitmqContentEncoding CamelRabbitmqAppId CamelRabbitmqClusterId CamelRabbitmqImmediate`,
  ),
  noEffect("A message that fails is tried again, and then is a dead letter.", "rabbitmq.REQUEUE CamelRabbitmqRequeue"),
  refused("Set requestTimeout on the endpoint.", "rabbitmq.REQUEST_TIMEOUT CamelRabbitmqRequestTimeout"),
];

/** An endpoint of either component, in one set of terms. */
interface Reading {
  readonly isSpring: boolean;
  readonly options: Values<typeof SHARED>;
  readonly login: Login;
  /** Whether its queue may be one that deletes itself, as another Camel would have declared it. */
  readonly mayFindAutoDelete?: boolean;
  readonly plan: Plan;
  readonly settings: Partial<Settings>;
  readonly retries?: { readonly maximum: number; readonly delayMs: number };
  readonly mandatory?: boolean;
  readonly ignoresHeaders?: boolean;
}

function sharedPlan(
  options: Values<typeof SHARED>,
  extra: Extra,
  names: string | undefined,
  isConsumer: boolean,
): Omit<Plan, "exchange" | "ofExchange" | "ofQueue" | "binds"> {
  const queues = splitList(names ?? "");
  if (isConsumer && queues.length > 1)
    throw new Problem("OPTION_UNSUPPORTED", {
      message: "A consumer reads one queue.",
      hint: "Write a route for each.",
    });
  return { ...options, key: options.routingKey, queues: isConsumer && queues.length === 0 ? [""] : queues, extra };
}

/** Camel 2 writes `rabbitmq://host:port/exchange`, and later versions `rabbitmq:exchange`. */
function readClassic({ path, options, extra, written }: Endpoint<typeof CLASSIC>, isConsumer: boolean): Reading {
  const [, server, exchange = ""] = /^(?:\/\/)?(?:([^/]*)\/)?(.*)$/s.exec(path)!;
  const { durable, autoDelete, declare } = options;
  const addresses = options.addresses ?? (server || undefined);
  const declaresQueue = declare && !options.skipQueueDeclare;
  return {
    isSpring: false,
    options,
    login: { ...options, addresses },
    mayFindAutoDelete: autoDelete && declaresQueue && !extra.some(([name]) => name === "arg.queue.autoDelete"),
    plan: {
      ...sharedPlan(options, extra, options.queue, isConsumer),
      exchange,
      ofExchange: { durable, autoDelete, declares: declare && !options.skipExchangeDeclare },
      // With Camel's default, a crash or a lost connection would delete the queue with all its messages.
      ofQueue: { durable, autoDelete: autoDelete && written.has("autoDelete"), declares: declaresQueue },
      binds: declaresQueue && !options.skipQueueBind,
    },
    settings: { requestTimeout: options.requestTimeout },
    mandatory: options.mandatory,
    ignoresHeaders: options.bridgeEndpoint,
  };
}

function readSpring({ path, options, extra }: Endpoint<typeof SPRING>, isConsumer: boolean): Reading {
  const declares = isConsumer ? options.autoDeclare : options.autoDeclareProducer;
  const { maxConcurrentConsumers, asyncConsumer, testConnectionOnStartup } = options;
  return {
    isSpring: true,
    options,
    login: {},
    plan: {
      ...sharedPlan(options, extra, options.queues, isConsumer),
      exchange: path === "default" ? "" : path,
      ofExchange: { durable: true, autoDelete: false, declares: declares && !options.skipDeclareExchange },
      ofQueue: { durable: true, autoDelete: false, declares: declares && !options.skipDeclareQueue },
      binds: declares && !options.skipBindQueue,
    },
    settings: { requestTimeout: options.replyTimeout, maxConcurrentConsumers, asyncConsumer, testConnectionOnStartup },
    retries: {
      maximum: options.rejectAndDontRequeue ? options.maximumRetryAttempts - 1 : -1,
      delayMs: options.retryDelay,
    },
  };
}

function settingsOf({ options: { disableReplyTo, allowNullBody, concurrentConsumers }, settings }: Reading): Settings {
  const defaults = readOptions(OPTIONS, [], { subject: "rabbitmq:" });
  // A request has no time to live of its own, and no priority unless a header gives one.
  const manner = { jmsKeyFormatStrategy: "passthrough", disableTimeToLive: true, priority: 0 } as const;
  return { ...defaults, ...manner, disableReplyTo, allowNullBody, concurrentConsumers, ...settings };
}

export function rabbitComponents(client: JmsClient): Component[] {
  async function open({ options, login, settings }: Reading, site: RunningSite): Promise<Link> {
    const named = options.connectionFactory && loginIn((await site.bean(options.connectionFactory))());
    const link = client.open(addressOf(named || loginFor(login, site)), site);
    if (settings.testConnectionOnStartup) await link.ready();
    return link;
  }

  async function check({ options, plan }: Reading, scheme: string, site: Site): Promise<void> {
    checkExtra(scheme, plan.extra);
    loginInProperties(site);
    const others = Object.keys(scheme === "rabbitmq" ? CLASSIC : SPRING).filter((name) => !(name in LOGIN));
    refuseProperties(site, `camel.component.${scheme}`, others);
    if (options.connectionFactory !== undefined) await site.bean(options.connectionFactory);
  }

  async function consumeFrom(reading: Reading, inlet: Inlet): Promise<Consumer> {
    const { plan, retries, options } = reading;
    const settings = settingsOf(reading);
    const topology = topologyOf(plan);
    const name = plan.queues[0]!;
    // A suspended route lets go of a queue, which would delete this one. It keeps a topic's subscription.
    const goesWithConsumer =
      name === "" || reading.mayFindAutoDelete || topology.queues.some((one) => one.name === name && one.autoDelete);
    const receiving = {
      destination: goesWithConsumer ? topic(name) : queue(name),
      topology,
      concurrency: Math.max(
        settings.concurrentConsumers,
        settings.maxConcurrentConsumers ?? 0,
        settings.asyncConsumer ? ASYNC_CONCURRENCY : 0,
      ),
      prefetch: options.prefetchCount || undefined,
      redelivery: retries && { maximum: retries.maximum, delay: (): number => retries.delayMs },
    };
    return consume(
      await open(reading, inlet),
      receiving,
      settings,
      inlet,
      new RabbitBinding(settings, reading.isSpring),
    );
  }

  async function produceTo(reading: Reading, site: RunningSite): Promise<Processor> {
    const { plan, mandatory = false, ignoresHeaders = false } = reading;
    const settings = settingsOf(reading);
    const destination = exchangeAddress(plan.exchange, plan.key);
    const target = { destination, topology: topologyOf(plan), mandatory, ignoresHeaders };
    return produce(
      await open(reading, site),
      destination,
      settings,
      site,
      new RabbitBinding(settings, reading.isSpring, target),
    );
  }

  const common = {
    keepsBody: true,
    lenient: true,
    staysInside: true,
    omitted: OMITTED,
    pathParameters: "exchangeName",
  };
  return [
    component({
      ...common,
      schemes: ["rabbitmq"],
      summary: "Consumes from and sends to the exchanges of RabbitMQ, as Camel 2 and 3 write it.",
      syntax: "rabbitmq:[//host:port/]exchange",
      options: CLASSIC,
      omittedHeaders: OMITTED_CLASSIC_HEADERS,
      prepare: (endpoint, site, role) => check(readClassic(endpoint, role !== "produce"), endpoint.scheme, site),
      sharedOut: ({ options }) => options.queue !== undefined,
      consume: (endpoint, inlet) => consumeFrom(readClassic(endpoint, true), inlet),
      produce: (endpoint, site) => produceTo(readClassic(endpoint, false), site),
    }),
    component({
      ...common,
      schemes: ["spring-rabbitmq"],
      summary: "The same, as Camel 4 writes it.",
      syntax: "spring-rabbitmq:exchange",
      options: SPRING,
      omittedHeaders: OMITTED_HEADERS,
      prepare: (endpoint, site, role) => check(readSpring(endpoint, role !== "produce"), endpoint.scheme, site),
      sharedOut: ({ options }) => options.queues !== undefined,
      consume: (endpoint, inlet) => consumeFrom(readSpring(endpoint, true), inlet),
      produce: (endpoint, site) => produceTo(readSpring(endpoint, false), site),
    }),
  ];
}
