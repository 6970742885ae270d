// An endpoint's settings come from its URI, then its beans, then the jms.* options of the broker URL, then etc/jms.cfg.
import { Problem, type Place, type Values } from "caravanserai";
import { backoffDelay, didYouMean, readOptions, runsSingletons } from "caravanserai/internal";
import {
  composite,
  isQueue,
  parseDestination,
  type Destination,
  type DestinationKind,
} from "caravanserai/activemq-broker";
import { findOmitted, type Endpoint } from "caravanserai/camel-core";
import {
  parseBrokerUrl,
  type BrokerAddress,
  type ReceiveOptions,
  type RedeliveryPolicy,
} from "caravanserai/jms-client";
import { JMS_OMITTED } from "./omitted.ts";
import { OPTIONS, type DEFAULT_BROKER, type Settings } from "./options.ts";

export type JmsEndpoint = Endpoint<typeof OPTIONS>;
export type DefaultBroker = Values<typeof DEFAULT_BROKER.options>;
export type Written = readonly (readonly [name: string, value: string])[];

export const ASYNC_CONCURRENCY = 100;
const USED_BY_ACTIVEMQ = /^(jms\.|wireFormat\.maxInactivityDuration$)/;
const USED_IN_URL = {
  embedded: USED_BY_ACTIVEMQ,
  activemq: USED_BY_ACTIVEMQ,
  rabbitmq: /^(jms\.|heartbeat$|frameMax$|channelMax$|locale$)/,
  amqp1: /^(jms\.|amqp\.idleTimeout$|amqp\.vhost$)/,
};

/** To Qpid and to `amqp:`, amqp:// means AMQP 1.0. */
export function asAmqp1(url: string): string {
  return url.replaceAll(/(?<=^|[(,:]|^failover:\/\/)(\s*)amqp(s?):(?=\/\/)/gi, "$1amqp1$2:");
}

function withoutEffect(names: readonly string[], subject: string, at: Place | undefined): Problem {
  return new Problem("OPTION_IGNORED", {
    at,
    severity: "warning",
    message: `${subject} sets what has no effect here: ${names.join(", ")}.`,
  });
}

/** Refuses unknown names, and tells `warn` of those that have no effect here. */
export function checkUndescribed(
  names: readonly string[],
  subject: string,
  at: Place | undefined,
  warn: (problem: Problem) => void,
): void {
  const unknown = names.find((name) => findOmitted(JMS_OMITTED, name)?.verdict !== "no effect");
  if (unknown)
    throw new Problem("OPTION_UNKNOWN", {
      at,
      message: `${subject} has no option "${unknown}".`,
      hint: didYouMean(unknown, Object.keys(OPTIONS)),
    });
  if (names.length > 0) warn(withoutEffect(names, subject, at));
}

function optionsInUrl(url: string): Written {
  const { kind, options } = parseBrokerUrl(url);
  // Qpid's requestTimeout is not the wait for a reply.
  return options
    .filter(([name]) => name.startsWith("jms.") && !(kind === "amqp1" && name === "jms.requestTimeout"))
    .map(([name, value]) => [name.slice("jms.".length), value]);
}

export function checkUrl(url: string, at: Place | undefined, warn: (problem: Problem) => void): void {
  const subject = "The broker URL";
  const undescribed: string[] = [];
  readOptions(OPTIONS, optionsInUrl(url), { subject, at, onUnknown: (name) => undescribed.push(name) });
  checkUndescribed(undescribed, subject, at, warn);
  const { kind, options } = parseBrokerUrl(url);
  const used = USED_IN_URL[kind];
  const unused = options.map(([name]) => name).filter((name) => !used.test(name));
  if (unused.length > 0) warn(withoutEffect(unused, subject, at));
}

export function asWritten(broker: DefaultBroker): Written {
  return Object.entries(broker).filter(([, value]) => value !== undefined) as Written;
}

export function ownUrlOf({ scheme, options: { brokerURL } }: JmsEndpoint): string | undefined {
  return brokerURL !== undefined && scheme === "amqp" ? asAmqp1(brokerURL) : brokerURL;
}

export function mergeSettings(endpoint: JmsEndpoint, beans: Written, fallback: DefaultBroker): Settings {
  const how = { subject: `${endpoint.scheme}:`, onUnknown: () => undefined };
  const own = Object.fromEntries([...endpoint.written].map((name) => [name, endpoint.options[name as keyof Settings]]));
  const ownUrl = ownUrlOf(endpoint);
  if (ownUrl !== undefined) own.brokerURL = ownUrl;
  const namedUrl = ownUrl ?? readOptions(OPTIONS, beans, how).brokerURL;
  // The default broker's login is for that broker alone.
  const defaults = namedUrl === undefined ? asWritten(fallback) : [];
  return {
    ...readOptions(OPTIONS, [...defaults, ...optionsInUrl(namedUrl ?? fallback.brokerURL), ...beans], how),
    ...own,
  };
}

/** Reads `name`, `queue:name`, `topic:name` and `topic://name`, or a comma list of them. */
export function destinationOf(path: string, kind: DestinationKind = "queue"): Destination {
  if (path.startsWith("temp:")) {
    throw new Problem("DESTINATION_INVALID", {
      message: `"${path}": a temporary destination cannot be named.`,
      hint: "A request gets its temporary reply queue by itself.",
    });
  }
  const [, prefix, name] = /^(?:(queue|topic):\/*)?(.*)$/s.exec(path)!;
  const parsed = parseDestination(name!, (prefix as DestinationKind | undefined) ?? kind);
  return parsed.members ? composite(parsed.members.map((member) => destinationOf(member.name, member.kind))) : parsed;
}

export function addressOf(settings: Settings, options?: ReceiveOptions): BrokerAddress {
  const ownName = options?.subscription && !options.subscription.shared ? options.subscription.name : undefined;
  // An outside broker gives a client id to one connection at a time, so the first worker of a group has it.
  const needsClientId = runsSingletons || options?.subscription !== undefined;
  return {
    url: settings.brokerURL!,
    user: settings.username,
    password: settings.password,
    queuePrefix: settings.queuePrefix,
    topicPrefix: settings.topicPrefix,
    clientId: needsClientId ? (settings.clientId ?? ownName) : undefined,
  };
}

function redeliveryOf(settings: Settings): RedeliveryPolicy | undefined {
  const maximum = settings["redeliveryPolicy.maximumRedeliveries"];
  const first = settings["redeliveryPolicy.initialRedeliveryDelay"];
  const later = settings["redeliveryPolicy.redeliveryDelay"];
  const growing = settings["redeliveryPolicy.useExponentialBackOff"];
  if (maximum === undefined && first === undefined && later === undefined && !growing) return undefined;
  const cap = settings["redeliveryPolicy.maximumRedeliveryDelay"];
  const delay = (failures: number): number => {
    if (failures === 1) return first ?? later ?? 1000;
    if (!growing) return later ?? 1000;
    const multiplier = settings["redeliveryPolicy.backOffMultiplier"];
    const longestMs = cap < 0 ? Number.MAX_SAFE_INTEGER : cap;
    return backoffDelay({ firstMs: first || later || 1000, multiplier, longestMs }, failures);
  };
  return { maximum: maximum ?? 6, delay };
}

export function receiveOptionsOf(path: string, settings: Settings): ReceiveOptions {
  const destination = destinationOf(path);
  const durable = settings.durableSubscriptionName !== undefined || settings.subscriptionDurable;
  const name = settings.durableSubscriptionName ?? settings.subscriptionName;
  const named = durable || settings.subscriptionShared;
  if (named && name === undefined)
    throw new Problem("OPTION_MISSING", { message: 'A durable or shared subscription needs "subscriptionName".' });
  if (settings.durableSubscriptionName !== undefined && isQueue(destination)) {
    throw new Problem("OPTION_INVALID", {
      message: `"durableSubscriptionName" is for topics, and ${destination.name} is a queue.`,
      hint: `Write topic:${destination.name}.`,
    });
  }
  return {
    destination,
    selector: settings.selector || undefined,
    subscription:
      named && !isQueue(destination) ? { name: name!, durable, shared: settings.subscriptionShared } : undefined,
    concurrency: Math.max(
      settings.concurrentConsumers,
      settings.maxConcurrentConsumers ?? 0,
      settings.asyncConsumer ? ASYNC_CONCURRENCY : 0,
    ),
    prefetch: settings.prefetch,
    exclusive: settings.exclusiveConsumer,
    priority: settings.consumerPriority,
    retroactive: settings.useRetroactiveConsumer,
    noLocal: settings.pubSubNoLocal,
    redelivery: redeliveryOf(settings),
  };
}
