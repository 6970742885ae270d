// Synapse's JMS parameters as endpoints of the jms: component.
import { isProblem, isUnmet } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { invalid } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import type { NamedDestination } from "./entries.ts";
import { lookUpDestination, type NamingEnvironment, type Parameters } from "./naming.ts";

const UNDERSTOOD = new RegExp(
  `^(java\\.naming\\.|queue\\.|topic\\.|transport\\.jms\\.(${[
    "ConnectionFactory(JNDIName|Type)?",
    "(Reply)?Destination(Type)?",
    "ContentType(Property)?",
    "UserName",
    "Password",
    "MessageSelector",
    "(Max)?ConcurrentConsumers",
    "SubscriptionDurable",
    "DurableSubscriber(Name|ClientID)",
  ].join("|")})$)`,
);

export type UriOptions = Readonly<Record<string, string | number | undefined>>;

export interface JmsAddress extends NamingEnvironment {
  readonly destination: NamedDestination;
}

/** Under `serai check` the naming file may be among those that are read later. */
function environmentOf(own: Parameters, { at }: XmlElement, reading: Reading): NamingEnvironment {
  try {
    return reading.naming.environment(own);
  } catch (error) {
    if (!reading.ctx.checking || !isUnmet(error))
      throw isProblem(error) && !error.at ? Object.assign(error, { at }) : error;
  }
  reading.lateChecks.push(() => {
    try {
      reading.naming.environment(own);
      return;
    } catch (error) {
      return isProblem(error) ? Object.assign(error, { at }) : undefined;
    }
  });
  return { parameters: own, login: {} };
}

/** Looks `name` up, unless the parameters name another destination. */
export function resolveAddress(name: string, own: Parameters, element: XmlElement, reading: Reading): JmsAddress {
  reading.unusedParameters(
    element,
    Object.keys(own).filter((key) => !UNDERSTOOD.test(key)),
  );
  const environment = environmentOf(own, element, reading);
  const { "transport.jms.DestinationType": type, "transport.jms.ConnectionFactoryType": factoryType } =
    environment.parameters;
  const kind = (type ?? factoryType ?? "queue").toLowerCase();
  if (kind !== "queue" && kind !== "topic")
    throw invalid(element, `transport.jms.DestinationType must be queue or topic, not "${kind}".`);
  const written = own["transport.jms.Destination"] ?? name;
  return {
    ...environment,
    destination: lookUpDestination(environment.parameters, written, kind) ?? { kind, name: written },
  };
}

export function replyQueueOf({ parameters }: JmsAddress): string | undefined {
  const written = parameters["transport.jms.ReplyDestination"];
  return written && (lookUpDestination(parameters, written, "queue")?.name ?? written);
}

export function jmsUri(
  { destination, login }: Pick<JmsAddress, "destination" | "login">,
  options: UriOptions = {},
): string {
  const written = Object.entries({ ...login, ...options }).filter(([, value]) => value !== undefined);
  const query = written.map(([key, value]) => `${key}=${encodeURIComponent(value!)}`).join("&");
  return `jms:${destination.kind}:${destination.name}${query && "?"}${query}`;
}

/** The source of a proxy. */
export function consumerUri(address: JmsAddress, proxyName: string): string {
  const setting = (name: string): string | undefined => address.parameters[`transport.jms.${name}`];
  const durable = address.destination.kind === "topic" && setting("SubscriptionDurable") === "true";
  return jmsUri(address, {
    concurrentConsumers: setting("MaxConcurrentConsumers") ?? setting("ConcurrentConsumers"),
    selector: setting("MessageSelector"),
    replyTo: replyQueueOf(address),
    durableSubscriptionName: durable ? (setting("DurableSubscriberName") ?? proxyName) : undefined,
    clientId: durable ? setting("DurableSubscriberClientID") : undefined,
  });
}
