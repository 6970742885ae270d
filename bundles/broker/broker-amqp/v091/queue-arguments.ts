import { valueText, type QueueSettings } from "caravanserai/activemq-broker";
import { refusal, wholeOf, type Fields, type Table } from "caravanserai/amqp-codec";
import { AT_ONCE_MS } from "./messages.ts";

/** How a queue was declared. It is stored among the queue's attributes, and a later declaration must agree with it. */
export interface Declared {
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly "x-message-ttl"?: number;
  readonly "x-expires"?: number;
  readonly "x-max-length"?: number;
  readonly "x-max-length-bytes"?: number;
  readonly "x-max-priority"?: number;
  readonly "x-delivery-limit"?: number;
  readonly "x-overflow"?: string;
  readonly "x-dead-letter-exchange"?: string;
  readonly "x-dead-letter-routing-key"?: string;
  readonly "x-single-active-consumer"?: string;
}

/** A number is the least value of a whole number; a list holds the allowed texts, or is empty for any. */
const RULES = new Map<string, number | readonly string[]>([
  ["x-message-ttl", 0],
  ["x-expires", 1],
  ["x-max-length", 0],
  ["x-max-length-bytes", 0],
  ["x-max-priority", 0],
  ["x-delivery-limit", -1],
  ["x-overflow", ["drop-head", "reject-publish"]],
  ["x-dead-letter-exchange", []],
  ["x-dead-letter-routing-key", []],
  ["x-single-active-consumer", ["true", "false"]],
]);
/** They choose among RabbitMQ's stores, and there is one store here. */
const STORE_CHOICES = new Set(["x-queue-type", "x-queue-mode", "x-queue-version"]);

export function unknownArguments(table: Table): string[] {
  return [...table.keys()].filter((name) => !RULES.has(name) && !STORE_CHOICES.has(name));
}

export function hasArguments(declared: Declared): boolean {
  return Object.keys(declared).some((name) => RULES.has(name));
}

export function readDeclaration({
  queue,
  durable,
  exclusive,
  autoDelete,
  arguments: table,
}: Fields<"queue.declare">): Declared {
  const invalid = (name: string, rule: string): Error =>
    refusal("PRECONDITION_FAILED", `The argument '${name}' of queue '${queue}' ${rule}.`);
  const declared: Record<string, unknown> = { durable: durable && !exclusive, autoDelete };
  if (table.get("x-queue-type") === "stream")
    throw invalid("x-queue-type", "may be classic or quorum; this broker has no streams");
  for (const [name, value] of table) {
    const rule = RULES.get(name);
    if (rule === undefined || value === null) continue;
    if (typeof rule === "number" && !(wholeOf(value) >= rule))
      throw invalid(name, `must be a whole number from ${rule}`);
    if (typeof rule !== "number" && rule.length > 0 && !rule.includes(valueText(value)))
      throw invalid(name, `must be ${rule.join(" or ")}`);
    declared[name] = typeof rule === "number" ? wholeOf(value) : valueText(value);
  }
  if ("x-dead-letter-routing-key" in declared && !("x-dead-letter-exchange" in declared))
    throw invalid("x-dead-letter-routing-key", "needs x-dead-letter-exchange");
  return declared as unknown as Declared;
}

export function demandSame<Settings extends object>(subject: string, received: Settings, current: Settings): void {
  const names = Object.keys({ ...received, ...current }) as (keyof Settings & string)[];
  const name = names.find((one) => received[one] !== current[one]);
  if (name === undefined) return;
  throw refusal(
    "PRECONDITION_FAILED",
    `inequivalent arg '${name}' for ${subject}: received '${received[name] ?? "none"}' but current is '${current[name] ?? "none"}'`,
  );
}

export function settingsFor(declared: Declared): QueueSettings {
  const maxLength = declared["x-max-length"];
  const maxBytes = declared["x-max-length-bytes"];
  const overflow = declared["x-overflow"] === "reject-publish" ? "refuse" : "drop-oldest";
  const settings: QueueSettings = {
    durable: declared.durable,
    ttl: declared["x-message-ttl"] === 0 ? AT_ONCE_MS : declared["x-message-ttl"],
    maxLength,
    maxBytes,
    overflow: (maxLength ?? maxBytes) === undefined ? undefined : overflow,
    // As in RabbitMQ, a message that was given back holds up no other.
    orderedRetry: false,
    maxRedeliveries: declared["x-delivery-limit"],
    prioritized: declared["x-max-priority"] ? true : undefined,
    attributes: { amqp: declared },
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}
