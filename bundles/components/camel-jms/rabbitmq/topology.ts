// What an endpoint declares, from its options.
import { Problem } from "caravanserai";
import type { Arguments, Topology } from "caravanserai/jms-client";

export type Extra = readonly (readonly [name: string, value: string])[];

export interface Entity {
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly declares: boolean;
}

export interface Plan {
  readonly exchange: string;
  readonly exchangeType: string;
  readonly ofExchange: Entity;
  /** "" for a queue of the consumer's own. */
  readonly queues: readonly string[];
  readonly ofQueue: Entity;
  readonly binds: boolean;
  readonly key: string;
  readonly deadLetterExchange: string | undefined;
  readonly deadLetterExchangeType: string;
  readonly deadLetterQueue: string | undefined;
  readonly deadLetterRoutingKey: string | undefined;
  readonly extra: Extra;
}

const ARGUMENT = /^arg\.((?:dlq\.)?(?:exchange|queue|binding))\.(.+)$/;

export function checkExtra(scheme: string, extra: Extra): void {
  const [unknown] = extra.find(([name]) => !ARGUMENT.test(name)) ?? [];
  if (unknown === undefined) return;
  const hint = "Arguments are written as arg.queue.NAME, arg.exchange.NAME or arg.binding.NAME.";
  throw new Problem("OPTION_UNKNOWN", { message: `${scheme}: has no option "${unknown}".`, hint });
}

/** RabbitMQ refuses a limit that comes as text. A binding's values are matched with headers, and stay text. */
function typed(kind: string, name: string, value: string): Arguments[string] {
  if (kind.endsWith("binding") || name.startsWith("x-dead-letter-")) return value;
  if (/^-?\d+$/.test(value)) return Number(value);
  return value === "true" || value === "false" ? value === "true" : value;
}

/** Spring takes `durable` and `autoDelete` among the arguments. */
function settingsOf(
  extra: Extra,
  kind: string,
  { durable, autoDelete }: Entity,
): Omit<Topology["queues"][number], "name"> {
  const entries = extra.flatMap(([written, value]) => {
    const [, of, name] = ARGUMENT.exec(written)!;
    return of === kind ? [[name!, typed(kind, name!, value)] as const] : [];
  });
  const { durable: isDurable = durable, autoDelete: deletes = autoDelete, ...rest } = Object.fromEntries(entries);
  return { durable: isDurable === true, autoDelete: deletes === true, arguments: rest };
}

export function topologyOf(plan: Plan): Topology {
  const { exchange, ofExchange, ofQueue, extra, deadLetterExchange, deadLetterQueue, deadLetterRoutingKey } = plan;
  const exchanges: Topology["exchanges"][number][] = [];
  const queues: Topology["queues"][number][] = [];
  const bindings: Topology["bindings"][number][] = [];
  const bind = (queue: string, to: string, key: string, kind: string): number =>
    bindings.push({ queue, exchange: to, key, arguments: settingsOf(extra, kind, ofQueue).arguments });

  const own = settingsOf(extra, "queue", ofQueue);
  const queueArguments = { ...own.arguments };
  if (deadLetterExchange !== undefined) {
    queueArguments["x-dead-letter-exchange"] = deadLetterExchange;
    if (deadLetterRoutingKey !== undefined) queueArguments["x-dead-letter-routing-key"] = deadLetterRoutingKey;
    // Dead letters wait for a person, so these never delete themselves.
    const lasting = { durable: true, autoDelete: false, declares: true };
    if (ofExchange.declares || ofQueue.declares) {
      exchanges.push({
        name: deadLetterExchange,
        type: plan.deadLetterExchangeType,
        ...settingsOf(extra, "dlq.exchange", lasting),
      });
      if (deadLetterQueue !== undefined) {
        queues.push({ name: deadLetterQueue, ...settingsOf(extra, "dlq.queue", lasting) });
        bind(deadLetterQueue, deadLetterExchange, deadLetterRoutingKey ?? "", "dlq.binding");
      }
    }
  }
  if (ofExchange.declares && exchange !== "" && !exchange.startsWith("amq."))
    exchanges.push({ name: exchange, type: plan.exchangeType, ...settingsOf(extra, "exchange", ofExchange) });
  for (const name of plan.queues) {
    if (ofQueue.declares || name === "") queues.push({ ...own, name, arguments: queueArguments });
    if ((plan.binds || name === "") && exchange !== "") bind(name, exchange, plan.key, "binding");
  }
  const { "x-dead-letter-exchange": failed, "x-dead-letter-routing-key": key } = queueArguments;
  const deadLetters = failed === undefined ? undefined : { exchange: String(failed), key: key?.toString() };
  return { exchanges, queues, bindings, deadLetters };
}
