import { Problem } from "caravanserai";
import { isQueue, isWildcard } from "caravanserai/messages";
import type { Ability, ReceiveOptions } from "./api.ts";

export interface BrokerUrl {
  readonly kind: "embedded" | "activemq" | "rabbitmq" | "amqp1";
  /** Tried in order. */
  readonly servers: readonly URL[];
  /** Without login or options. */
  readonly label: string;
  readonly options: readonly (readonly [name: string, value: string])[];
}

const KINDS: Readonly<Record<string, BrokerUrl["kind"]>> = {
  "vm:": "embedded",
  "tcp:": "activemq",
  "nio:": "activemq",
  "ssl:": "activemq",
  "nio+ssl:": "activemq",
  "amqp:": "rabbitmq",
  "amqps:": "rabbitmq",
  "amqp1:": "amqp1",
  "amqp1s:": "amqp1",
};

const LACKS: Readonly<Record<BrokerUrl["kind"], Partial<Record<Ability, string>>>> = {
  embedded: {},
  activemq: { sharedSubscription: "ActiveMQ has no shared subscriptions. Use a virtual topic's queue." },
  rabbitmq: {
    selector:
      "RabbitMQ has no selectors. Use a queue or topic for each kind of message, and replyToType=Exclusive for a named reply queue.",
    retroactive: "RabbitMQ keeps no past messages of a topic. Use durableSubscriptionName.",
    noLocal: "RabbitMQ cannot leave out a connection's own messages.",
    delay: "RabbitMQ cannot delay or schedule a message.",
    wildcardQueue: "RabbitMQ has wildcards for topics only.",
    compositeConsumer: "RabbitMQ gives a consumer one destination. Write a route for each.",
  },
  amqp1: {
    retroactive: "AMQP 1.0 has no retroactive consumers. Use durableSubscriptionName.",
    exclusiveConsumer: "AMQP 1.0 has no exclusive consumers. Make the queue exclusive on the broker.",
    compositeConsumer: "AMQP 1.0 gives a consumer one destination. Write a route for each.",
  },
};

export function parseBrokerUrl(written: string): BrokerUrl {
  const failover = /^failover:(?:\/\/)?(?:\((.*)\)\/?(?:\?(.*))?|(.*))$/is.exec(written.trim());
  const members = failover ? (failover[1] ?? failover[3]!).split(",") : [written];
  const servers = members
    .map((member) => URL.parse(member.trim().replace(/^vm:(?!\/\/)/i, "vm://")))
    .filter((url) => url !== null);
  const kinds = new Set(
    servers.map((server) => (server.hostname || server.protocol === "vm:" ? KINDS[server.protocol] : undefined)),
  );
  const [kind] = kinds;
  if (!kind || kinds.size > 1 || servers.length < members.length) {
    throw new Problem("OPTION_INVALID", {
      message: `"${written.replaceAll(/\/\/[^,]*@/g, "//").split("?")[0]}" is not a broker URL.`,
      hint: "Write vm://localhost, tcp://host:61616, ssl://host:61617, amqp://host:5672, amqp1://host:5672 or failover:(URL,URL).",
    });
  }
  const labels = servers.map(
    ({ protocol, host, pathname }) =>
      `${protocol}//${kind === "embedded" ? "localhost" : host}${kind === "rabbitmq" ? pathname : ""}`,
  );
  const options = [...servers.flatMap((server) => [...server.searchParams]), ...new URLSearchParams(failover?.[2])];
  return { kind, servers, options, label: labels.length > 1 ? `failover:(${labels.join(",")})` : labels[0]! };
}

export function requireAbility({ kind, label }: BrokerUrl, ability: Ability): void {
  const lack = LACKS[kind][ability];
  if (lack !== undefined)
    throw new Problem("BROKER_UNSUPPORTED", { message: `The broker at ${label} cannot do this.`, hint: lack });
}

export function abilitiesToReceive({
  destination,
  selector,
  subscription,
  retroactive,
  noLocal,
  exclusive,
}: ReceiveOptions): Ability[] {
  const wanted: Partial<Record<Ability, unknown>> = {
    selector,
    noLocal,
    exclusiveConsumer: exclusive,
    sharedSubscription: subscription?.shared,
    retroactive: retroactive && !isQueue(destination),
    wildcardQueue: isQueue(destination) && isWildcard(destination.name),
    compositeConsumer: destination.members,
  };
  return (Object.keys(wanted) as Ability[]).filter((ability) => wanted[ability]);
}
