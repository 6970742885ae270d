import { duration, flag, integer, size, text, type Home } from "caravanserai";
import { budget } from "caravanserai/internal";
import { compileSelector } from "caravanserai/messages";
import {
  DEFAULT_SETTINGS,
  type BrokerSettings,
  type CompositeDestination,
  type Limits,
  type VirtualTopic,
} from "../core/settings.ts";
import { readAuthentication, readAuthorization, readConnectors, readSslContext } from "./access.ts";
import { destinationsOf, membersOf, readPolicies, readRedeliveries, SCOPE } from "./policies.ts";
import type { Tag } from "./tag.ts";

const LOCAL_STORES =
  "kahaDB|mKahaDB|levelDB|amqPersistenceAdapter|kahaPersistenceAdapter|memoryPersistenceAdapter|journalPersistenceAdapterFactory";

const BROKER = {
  brokerName: text({ default: "localhost", doc: "The name that clients see." }),
  persistent: flag({ default: true, doc: "With false, queues hold their messages only in memory." }),
  useVirtualTopics: flag({
    default: true,
    doc: "Whether VirtualTopic.> is a virtual topic when no other is set.",
  }),
  populateJMSXUserID: flag({
    aliases: ["useAuthenticatedPrincipalForJMSXUserID"],
    doc: "Stamps each message with its sender's login.",
  }),
  schedulerSupport: flag({ default: true, doc: "Always on." }),
  advisorySupport: flag({ doc: "Always off, other than for temporary destinations." }),
  useJmx: flag({ doc: "Always off." }),
  deleteAllMessagesOnStartup: flag({ doc: "Always off." }),
} as const;

export function readBroker(broker: Tag, home: Home, schemes: readonly string[]): BrokerSettings {
  const values = broker.values(BROKER);
  for (const name of ["schedulerSupport", "advisorySupport", "useJmx", "deleteAllMessagesOnStartup"] as const) {
    if (values[name] !== BROKER[name].default)
      broker.warn(`${name}="${values[name]}" has no effect here. ${BROKER[name].doc}`);
  }
  if (!values.persistent)
    broker.warn('With persistent="false", messages are confirmed from memory and are lost at a restart.');
  broker.idle("managementContext", "there is no JMX; use the activemq:* commands");
  broker.idle(
    "shutdownHooks|ioExceptionHandler|taskRunnerFactory|persistenceTaskRunnerFactory|services",
    "the container runs the broker",
  );
  broker.idle("tempDataStore|jobSchedulerStore", "all is kept in data/journal");
  for (const adapter of broker.all("persistenceAdapter|persistenceFactory")) {
    adapter.idle(LOCAL_STORES, "messages are kept in data/journal, and that store is not read");
    refuseAny(adapter, "jdbcPersistenceAdapter|replicatedLevelDB", "this broker shares its store with no other");
  }
  for (const networks of broker.all("networkConnectors")) {
    refuseAny(
      networks,
      "networkConnector|multicastNetworkConnector|ldapNetworkConnector",
      "this broker joins no network",
    );
  }
  for (const plugins of broker.all("plugins")) {
    plugins.idle("virtualSelectorCacheBrokerPlugin", "selectors are always remembered");
    plugins.idle("runtimeConfigurationPlugin", "every edit applies at once");
    plugins.idle(
      "statisticsBrokerPlugin|loggingBrokerPlugin|connectionDotFilePlugin|destinationDotFilePlugin|traceBrokerPathPlugin",
      "use the activemq:* commands",
    );
  }
  const discarding = broker.one("plugins", "discardingDLQBrokerPlugin");
  const discardAll =
    discarding?.values({ dropAll: flag({ default: true, doc: "Discards every dead letter." }) }).dropAll ?? false;
  const virtual = broker.all("destinationInterceptors", "virtualDestinationInterceptor", "virtualDestinations");
  const virtualTopics = virtual.flatMap((tag) => tag.all("virtualTopic").flatMap(readVirtualTopic));
  return {
    brokerName: values.brokerName,
    persistent: values.persistent,
    stampUser: values.populateJMSXUserID,
    connectors: readConnectors(broker, schemes),
    sslContext: readSslContext(broker, home),
    ...readAuthentication(broker),
    authorization: readAuthorization(broker),
    limits: readLimits(broker.one("systemUsage", "systemUsage")),
    policies: readPolicies(broker, discardAll),
    redeliveries: readRedeliveries(broker.one("plugins", "redeliveryPlugin")),
    virtualTopics:
      virtualTopics.length === 0 && values.useVirtualTopics ? DEFAULT_SETTINGS.virtualTopics : virtualTopics,
    composites: virtual.flatMap((tag) => tag.all("compositeQueue|compositeTopic").map(readComposite)),
    destinations: broker.all("destinations", "queue|topic").flatMap(destinationsOf),
  };
}

function refuseAny(parent: Tag, names: string, reason: string): void {
  const [found] = parent.all(names);
  found?.refuse(
    `<${found.name}> is not supported: ${reason}.`,
    "Remove it. To span machines, run the routes on an outside ActiveMQ or RabbitMQ.",
  );
}

function readLimits(usage: Tag | undefined): Limits {
  const limits = { ...DEFAULT_SETTINGS.limits, memory: Math.min(DEFAULT_SETTINGS.limits.memory, budget.limit) };
  if (!usage) return limits;
  const { sendFailIfNoSpace, sendFailIfNoSpaceAfterTimeout } = usage.values({
    sendFailIfNoSpace: flag({ doc: "Refuses a send at a limit at once." }),
    sendFailIfNoSpaceAfterTimeout: duration({
      default: 0,
      doc: "How long a send waits at a limit before it is refused.",
    }),
  });
  const limit = size({ doc: "Such as 64 mb; 0 is no limit." });
  const limitOf = (name: string, fallback: number): number =>
    (usage.one(name, name)?.values({ limit }).limit ?? fallback) || Infinity;
  const memory = usage
    .one("memoryUsage", "memoryUsage")
    ?.values({ limit, percentOfJvmHeap: integer({ min: 1, max: 100, doc: "Of Node's heap limit." }) });
  const share =
    memory?.percentOfJvmHeap &&
    Math.floor(process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit / 100) * memory.percentOfJvmHeap;
  const usualTimeout = sendFailIfNoSpace ? 0 : limits.sendTimeout;
  usage.idle("jobSchedulerUsage", "scheduled messages count towards storeUsage");
  return {
    memory: (memory?.limit ?? share ?? limits.memory) || Infinity,
    store: limitOf("storeUsage", limits.store),
    temporary: limitOf("tempUsage", limits.temporary),
    sendTimeout: sendFailIfNoSpaceAfterTimeout > 0 ? sendFailIfNoSpaceAfterTimeout : usualTimeout,
  };
}

function readVirtualTopic(tag: Tag): VirtualTopic[] {
  const { name, transactedSend, ...rest } = tag.values(
    {
      name: text({ default: ">", doc: "The topics, as a pattern." }),
      prefix: text({ default: "Consumer.*.", doc: "What a consumer's queue has before the topic's name." }),
      postfix: text({ default: "", doc: "What it has after it." }),
      selectorAware: flag({ doc: "A queue gets only what its consumers' selectors match." }),
      transactedSend: flag({ default: true, doc: "Always on." }),
    },
    ["local", "concurrentSend", "dropOnResourceLimit", "setOriginalDestination"],
  );
  if (!transactedSend) tag.warn('transactedSend="false" has no effect here: the copies are always made together.');
  if (/(^|\.)[^.]*\*[^.]*$|>/.test(rest.prefix))
    tag.refuse(
      `The prefix "${rest.prefix}" must have a dot after each * and no >.`,
      'For example: prefix="Consumer.*."',
    );
  return membersOf(tag, name, "topic").map((topic) => ({ name: topic.name, ...rest }));
}

function readComposite(tag: Tag): CompositeDestination {
  const { name, forwardOnly, sendWhenNotMatched } = tag.values(
    {
      name: text({ required: true, doc: "The destination that producers send to." }),
      forwardOnly: flag({ default: true, doc: "With false, the destination keeps a copy too." }),
      sendWhenNotMatched: flag({ doc: "The destination keeps what no selector matches." }),
    },
    ["copyMessage", "concurrentSend"],
  );
  const targets = tag
    .all("forwardTo", "queue|topic|filteredDestination")
    .flatMap((target): CompositeDestination["targets"] => {
      if (target.name !== "filteredDestination")
        return destinationsOf(target).map((destination) => ({ destination, selector: undefined }));
      const values = target.values(
        { queue: SCOPE.queue, topic: SCOPE.topic, selector: text({ required: true, doc: "Which messages it gets." }) },
        [],
      );
      const selector = target.locate(() => compileSelector(values.selector));
      const destinations = [...membersOf(target, values.queue, "queue"), ...membersOf(target, values.topic, "topic")];
      if (destinations.length === 0) target.refuse("<filteredDestination> needs a queue or a topic.");
      return destinations.map((destination) => ({ destination, selector }));
    });
  if (targets.length === 0 && forwardOnly) {
    tag.refuse(
      `<${tag.name}> forwards to nothing, so its messages would be lost.`,
      'Add <forwardTo><queue physicalName="…"/></forwardTo>.',
    );
  }
  return {
    destination: { kind: tag.name === "compositeQueue" ? "queue" : "topic", name },
    forwardOnly,
    keepUnmatched: sendWhenNotMatched,
    targets,
  };
}
