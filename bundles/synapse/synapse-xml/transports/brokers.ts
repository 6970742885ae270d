// WSO2's rabbitmq and mqtt transports, as endpoints of rabbitmq: and paho:.
import type { XmlElement } from "caravanserai/internal";
import type { FromDefinition, Step } from "caravanserai/routes";
import { charsetOfType, withCharset } from "caravanserai/values";
import { step, type Work } from "../flow/steps.ts";
import { forQueue } from "../jms/sender.ts";
import { invalid, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { filledIn, setting } from "../read/settings.ts";
import { Parameters, withOptions, type UriOptions } from "./uris.ts";

export interface BrokerSource {
  readonly from: FromDefinition;
  readonly before: Step;
  readonly after: Step[];
}

/** Each changes what becomes of a message, so none may be passed over. */
const NOT_BUILT = new Map([
  [
    "rabbitmq.message.max.dead.lettered.count",
    "A message that keeps failing goes to the queue's dead letter exchange, or to ActiveMQ.DLQ.",
  ],
  ["rabbitmq.message.error.exchange.name", "Set rabbitmq.queue.optional.x-dead-letter-exchange."],
  ["rabbitmq.connection.ssl.keystore.location", "Log in with a username and a password."],
  ["rabbitmq.replyto.name", "A reply comes to a temporary queue."],
]);

function rabbitLogin(parameters: Parameters, element: XmlElement): UriOptions {
  const factory = parameters.get("rabbitmq.connection.factory");
  const hosts = parameters.get("rabbitmq.server.host.name")?.split(",");
  // WSO2 keeps a factory in the server's own configuration.
  if (!hosts) return { uri: setting(factory ?? "AMQPConnectionFactory", element) };
  const ports = (parameters.get("rabbitmq.server.port") ?? "").split(",");
  return {
    addresses: hosts
      .map((host, at) => [host.trim(), (ports[at] ?? ports[0])?.trim()].filter(Boolean).join(":"))
      .join(","),
    username: parameters.get("rabbitmq.server.user.name"),
    password: parameters.get("rabbitmq.server.password"),
    vhost: parameters.get("rabbitmq.server.virtual.host"),
    sslProtocol: parameters.isSet("rabbitmq.connection.ssl.enabled") ? "TLS" : undefined,
  };
}

function argumentsOf(parameters: Parameters, kind: "queue" | "exchange"): UriOptions {
  const prefix = `rabbitmq.${kind}.optional.`;
  const names = Object.keys(parameters.rest).filter((name) => name.startsWith(prefix));
  return {
    [`arg.${kind}.durable`]: parameters.get(`rabbitmq.${kind}.durable`)?.toLowerCase() ?? true,
    [`arg.${kind}.autoDelete`]: parameters.isSet(`rabbitmq.${kind}.auto.delete`),
    ...Object.fromEntries(names.map((name) => [`arg.${kind}.${name.slice(prefix.length)}`, parameters.get(name)])),
  };
}

/** Without a key, the queue's name is the key. Without either, `name` is. */
function rabbitUri(name: string, parameters: Parameters, element: XmlElement, more: UriOptions): string {
  for (const [parameter, hint] of NOT_BUILT)
    if (parameters.get(parameter) !== undefined) throw unsupported(element, hint, parameter);
  const queue = parameters.get("rabbitmq.queue.name") ?? more.queue;
  const isOff = (kind: string): boolean => parameters.get(`rabbitmq.${kind}.autodeclare`)?.toLowerCase() === "false";
  return withOptions(`rabbitmq:///${parameters.get("rabbitmq.exchange.name") ?? ""}`, {
    ...more,
    ...rabbitLogin(parameters, element),
    queue,
    routingKey: parameters.get("rabbitmq.queue.routing.key") ?? queue ?? name,
    exchangeType: parameters.get("rabbitmq.exchange.type"),
    skipQueueDeclare: isOff("queue"),
    skipExchangeDeclare: isOff("exchange"),
    ...argumentsOf(parameters, "queue"),
    ...argumentsOf(parameters, "exchange"),
  });
}

/** `marker` is a header that only this transport's messages have, since a proxy may have several. */
function typeStep(element: XmlElement, marker: string, fixed: string | undefined, fallback: string | undefined): Step {
  return step(element, "content type", (x) => {
    if (!x.headers.has(marker)) return;
    const type = fixed ?? (x.headers.get("Content-Type") as string | undefined) ?? fallback;
    if (type !== undefined) x.headers.set("Content-Type", type);
    if (Buffer.isBuffer(x.body)) x.body = withCharset(x.body, charsetOfType(type));
  });
}

export function rabbitSource(element: XmlElement, name: string, parameters: Parameters): BrokerSource {
  // A message is acknowledged when its flow is done, and messages are pushed.
  for (const unused of ["rabbitmq.queue.auto.ack", "interval"]) parameters.get(unused);
  const uri = rabbitUri(name, parameters, element, {
    queue: name,
    concurrentConsumers: parameters.get("rabbitmq.concurrent.consumer.count"),
    prefetchCount: parameters.get("rabbitmq.channel.consumer.qos"),
  });
  const before = typeStep(
    element,
    "CamelRabbitmqRoutingKey",
    parameters.get("rabbitmq.message.content.type"),
    "text/plain",
  );
  return { from: { uri, at: element.at }, before, after: [] };
}

function mqttUri(parameters: Parameters, element: XmlElement, more: UriOptions): string {
  const topic = parameters.get("mqtt.topic.name");
  if (topic === undefined) throw invalid(element, "MQTT needs the parameter mqtt.topic.name.");
  const factory = parameters.get("mqtt.connection.factory");
  const host = parameters.get("mqtt.server.host.name");
  const scheme = parameters.isSet("mqtt.ssl.enable") ? "ssl" : "tcp";
  const port = parameters.get("mqtt.server.port") ?? (scheme === "ssl" ? 8883 : 1883);
  return withOptions(`paho:${topic}`, {
    brokerUrl: host === undefined ? setting(factory ?? "mqttConFactory", element) : `${scheme}://${host}:${port}`,
    userName: parameters.get("mqtt.subscription.username"),
    password: parameters.get("mqtt.subscription.password"),
    qos: parameters.get("mqtt.subscription.qos"),
    ...more,
  });
}

export function mqttSource(element: XmlElement, _name: string, parameters: Parameters): BrokerSource {
  // Messages are pushed.
  parameters.get("interval");
  const session = { clientId: parameters.get("mqtt.client.id"), cleanSession: parameters.get("mqtt.session.clean") };
  const type = parameters.get("mqtt.content.type") ?? parameters.get("content.type");
  const uri = mqttUri(parameters, element, session);
  return { from: { uri, at: element.at }, before: typeStep(element, "CamelMqttTopic", type, undefined), after: [] };
}

export const BROKER_SOURCES = new Map([
  ["rabbitmq", rabbitSource],
  ["mqtt", mqttSource],
]);

/** Reads `SCHEME:/NAME?key=value&…`, whose parameters are not percent-encoded. */
function readAddress(address: string, element: XmlElement): [name: string, parameters: Parameters] {
  const [, name = "", query = ""] = /^\w+:\/*([^?]*)\??(.*)$/s.exec(address)!;
  const pairs = query.split("&").map((pair) => pair.split(/=(.*)/s, 2));
  return [
    name,
    new Parameters(Object.fromEntries(pairs.map(([key, value = ""]) => [key!.trim(), filledIn(value, element)]))),
  ];
}

/** The endpoint for an address of the rabbitmq transport. */
export function rabbitTarget(address: string, timeout: number, element: XmlElement, reading: Reading): string {
  const [name, parameters] = readAddress(address, element);
  // A send always waits for the broker's confirm.
  parameters.get("rabbitmq.publisher.confirms.enabled");
  const requestTimeout = parameters.get("rabbitmq.wait.reply.timeout") ?? timeout;
  const uri = rabbitUri(name, parameters, element, { bridgeEndpoint: true, allowNullBody: true, requestTimeout });
  reading.unusedParameters(element, Object.keys(parameters.rest));
  return uri;
}

export function mqttSender(address: string, element: XmlElement, reading: Reading): Work {
  const [, parameters] = readAddress(address, element);
  // WSO2 connects anew for each message. Here one connection stays, and a send always waits for the broker.
  for (const unused of ["mqtt.client.id", "mqtt.session.clean", "mqtt.blocking.sender"]) parameters.get(unused);
  const uri = mqttUri(parameters, element, { retained: parameters.get("mqtt.message.retained") });
  reading.unusedParameters(element, Object.keys(parameters.rest));
  return {
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const publish = await site.producer(uri);
      return (x) => publish(forQueue(x));
    },
  };
}
