// Qpid's client declares queues and bindings for what JMS calls queues and subscriptions. They get JMS's meaning here.
import { queue, valueText, type Destination } from "caravanserai/activemq-broker";
import type { Fields, Table } from "caravanserai/amqp-codec";
import { guardOf, type Client } from "../client.ts";
import { checkQueueName } from "../declarations.ts";
import { SELECTOR } from "../exchange.ts";
import { DIRECT_EXCHANGE } from "./messages.ts";

/** Those of `exchange.bound-ok`. */
const BOUND = 0;
const NO_EXCHANGE = 1;
const NO_QUEUE = 2;
const NO_BINDING = 3;
const LIFETIME = "qpid.lifetime_policy";
/** The consumer says the first again, and an exclusive queue has the others' meaning already. */
const IMPLIED = new Set(["no-local", LIFETIME, "qpid.exclusivity_policy"]);
const TEMPORARY_NAME = /^(TempQueue|tmp_)/;

/** Such a declaration stands for a durable subscription. */
export function isSubscription({ durable, exclusive, autoDelete }: Fields<"queue.declare">): boolean {
  return durable && exclusive && !autoDelete;
}

export function adaptDeclaration(client: Client, asked: Fields<"queue.declare">): Fields<"queue.declare"> {
  const { queues, broker } = client.topology;
  if (asked.passive || asked.queue === "") return asked;
  // Qpid's brokers do not compare a declaration with the queue that is there.
  if (queues.find(asked.queue, client.connection)) return { ...asked, passive: true };
  const table = new Map([...asked.arguments].filter(([name]) => !IMPLIED.has(name)));
  const autoDelete = asked.autoDelete && !asked.arguments.has(LIFETIME);
  if (asked.autoDelete || (asked.exclusive && !isSubscription(asked)))
    return { ...asked, autoDelete, arguments: table };
  // `{create: always}` does not say durable, and would lose persistent messages at a restart.
  if (table.size > 0) return { ...asked, durable: true, exclusive: false, arguments: table };
  checkQueueName(client, asked.queue);
  client.demand("create", queue(asked.queue));
  broker.admin.declareQueue(asked.queue);
  queues.forget(asked.queue);
  return { ...asked, passive: true };
}

/** Every queue counts as bound to amq.direct by its name. */
export function isImplied(exchange: string, key: string, queueName: string): boolean {
  return (exchange === "" || exchange === DIRECT_EXCHANGE) && key === queueName;
}

/** The queues that a message for the default exchange or amq.direct goes to. As in JMS, a send makes its queue. */
export function queuesFor(client: Client, exchange: string, key: string, headers: Table): readonly Destination[] {
  const { topology } = client;
  const bound = exchange === "" ? [] : topology.route(exchange, key, headers);
  if (bound.length > 0) client.demand("write", guardOf(exchange, key));
  const named = topology.destination(key);
  const isThere = topology.broker.admin.reaches(named);
  if (!isThere && (bound.length > 0 || key === "" || TEMPORARY_NAME.test(key))) return bound;
  client.demand("write", named);
  return [named, ...bound.filter(({ name }) => name !== named.name)];
}

/** Takes away the binding that this one replaces. True if that had another selector, so that its messages must go. */
export function unbindReplaced({ topology }: Client, asked: Fields<"queue.bind">): boolean {
  const selectorOf = (table: Table): string => valueText(table.get(SELECTOR) ?? "");
  const replaced = topology.exchange(asked.exchange).bindings.filter(({ name, key, arguments: table }) => {
    return name === asked.destination && key === asked.key && selectorOf(table) !== selectorOf(asked.arguments);
  });
  for (const binding of replaced) topology.unbind(binding);
  return replaced.length > 0;
}

/** Answers `exchange.bound`. What is left empty is not asked about. */
export function boundCode({ topology }: Client, { exchange, key, queue: name }: Fields<"exchange.bound">): number {
  if (exchange !== "" && !topology.find(exchange)) return NO_EXCHANGE;
  if (name !== "" && !topology.broker.admin.destination(topology.destination(name))) return NO_QUEUE;
  if (exchange === "" || (name !== "" && isImplied(exchange, key || name, name))) return BOUND;
  const { bindings } = topology.exchange(exchange);
  const isBound = bindings.some((one) => (name === "" || one.name === name) && (key === "" || one.key === key));
  return isBound ? BOUND : NO_BINDING;
}
