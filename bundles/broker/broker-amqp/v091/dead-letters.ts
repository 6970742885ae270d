import { wholeOf, writer, type Table } from "caravanserai/amqp-codec";
import { clock } from "caravanserai/internal";
import {
  createMessage,
  isQueue,
  queue,
  type DeadLetterRouter,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import { ENCODED, EXCHANGE, originOf, propertiesOf, ROUTING_KEY, sentProperties } from "./messages.ts";
import { declaredOf } from "./queues.ts";
import type { Topology } from "./topology.ts";

const REASONS = {
  rejected: "rejected",
  redeliveries: "delivery_limit",
  expired: "expired",
  overflow: "maxlen",
} as const;

/** RabbitMQ's `x-death` list with this death first. */
function deathsOf(message: Message, source: string, reason: string): Table[] {
  const written = message.properties.get("x-death");
  const earlier = Array.isArray(written) ? written.filter((death): death is Table => death instanceof Map) : [];
  const same = earlier.find((death) => death.get("queue") === source && death.get("reason") === reason);
  const { exchange, key } = originOf(message);
  const expiration = sentProperties(message)?.expiration;
  const first: Table =
    same ??
    new Map<string, Value>([
      ["reason", reason],
      ["queue", source],
      ["time", BigInt(clock.now())],
      ["exchange", exchange],
      ["routing-keys", [key]],
      ...(expiration === undefined ? [] : [["original-expiration", expiration] as const]),
    ]);
  return [
    new Map(first).set("count", BigInt((wholeOf(first.get("count")) || 0) + 1)),
    ...earlier.filter((death) => death !== same),
  ];
}

/** Whether it would go round for ever with no client taking part. */
function circles(deaths: readonly Table[], target: string): boolean {
  const last = deaths.findIndex((death) => death.get("queue") === target);
  return (
    last >= 0 &&
    deaths.slice(0, last + 1).every((death) => death.get("reason") === "expired" || death.get("reason") === "maxlen")
  );
}

/** Serves `x-dead-letter-exchange`. What that exchange cannot route is left to the broker's own dead-letter queue. */
export function deadLetterRouter(topology: Topology): DeadLetterRouter {
  return (source, message, why) => {
    const declared = declaredOf(topology.broker.admin.destination(queue(source)));
    const exchange = declared?.["x-dead-letter-exchange"];
    if (exchange === undefined) return why === "expired" && declared?.["x-message-ttl"] !== undefined ? [] : undefined;
    const origin = originOf(message);
    const key = declared!["x-dead-letter-routing-key"] ?? origin.key;
    const deaths = deathsOf(message, source, REASONS[why]);
    const properties = new Map(message.properties).set("x-death", deaths);
    if (!properties.has("x-first-death-queue")) {
      properties
        .set("x-first-death-queue", source)
        .set("x-first-death-reason", REASONS[why])
        .set("x-first-death-exchange", origin.exchange);
    }
    const targets = topology
      .route(exchange, key, properties)
      .filter((target) => isQueue(target) && !circles(deaths, target.name));
    if (targets.length === 0) return undefined;
    const extras = new Map(message.extras).set(EXCHANGE, exchange).set(ROUTING_KEY, key);
    const letter = { ...message, properties, extras, expiration: 0, retain: false, originalDestination: queue(source) };
    extras.set(ENCODED, Buffer.from(writer.properties(propertiesOf(letter)).take()));
    return targets.map((target) => createMessage(target, message.body, letter));
  };
}
