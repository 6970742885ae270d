// The methods of the classes exchange and queue.
import { randomUUID } from "node:crypto";
import { compileSelector, isWildcard, queue, valueText, type DestinationInfo } from "caravanserai/activemq-broker";
import { refusal, type Fields } from "caravanserai/amqp-codec";
import { guardOf, type Client } from "./client.ts";
import { EXCHANGE_TYPES, selectorIn, type Binding } from "./exchange.ts";
import {
  demandSame,
  hasArguments,
  readDeclaration,
  settingsFor,
  unknownArguments,
  type Declared,
} from "./queue-arguments.ts";
import { declaredOf } from "./queues.ts";

function checkUnreserved(kind: string, name: string): void {
  if (name === "" || name.startsWith("amq."))
    throw refusal("ACCESS_REFUSED", `The ${kind} name '${name}' is reserved: it is empty or begins with 'amq.'.`);
}

export function declareExchange(client: Client, fields: Fields<"exchange.declare">): void {
  const { exchange: name, type, durable, autoDelete, internal } = fields;
  if (fields.passive) {
    if (name !== "") client.topology.exchange(name);
    return;
  }
  if (!EXCHANGE_TYPES.includes(type))
    throw refusal("COMMAND_INVALID", `An exchange's type is one of ${EXCHANGE_TYPES.join(", ")}, not '${type}'.`);
  const alternate = valueText(fields.arguments.get("alternate-exchange") ?? "") || undefined;
  const settings = { type, durable, autoDelete, internal, alternate };
  const existing = client.topology.find(name);
  if (existing) return demandSame(`exchange '${name}'`, settings, existing.settings);
  checkUnreserved("exchange", name);
  client.demand("create", guardOf(name));
  if (alternate) {
    client.demand("read", guardOf(name));
    client.demand("write", guardOf(alternate));
  }
  client.topology.addExchange(name, settings);
}

export function deleteExchange(client: Client, { exchange: name, ifUnused }: Fields<"exchange.delete">): void {
  checkUnreserved("exchange", name);
  client.demand("admin", guardOf(name));
  const exchange = client.topology.find(name);
  if (ifUnused && exchange?.unused === false) throw refusal("PRECONDITION_FAILED", `The exchange '${name}' is in use.`);
  if (exchange) client.topology.deleteExchange(exchange);
}

export function changeBinding(
  client: Client,
  to: "queue" | "exchange",
  add: boolean,
  fields: Fields<"queue.unbind">,
): void {
  const { topology } = client;
  const { exchange, destination: name, key, arguments: table } = fields;
  if (
    !add &&
    exchange !== "" &&
    !(topology.find(exchange) && (to === "queue" ? topology.queues.find(name, client.connection) : topology.find(name)))
  )
    return;
  const source = topology.exchange(exchange);
  const info = to === "queue" ? topology.queues.existing(name, client.connection) : undefined;
  const { durable } = info ? info.settings : topology.exchange(name).settings;
  client.demand("read", guardOf(exchange, key));
  client.demand("write", info ?? guardOf(name));
  if (source.settings.type === "headers" && !/^(all|any)(-with-x)?$/.test(valueText(table.get("x-match") ?? "all"))) {
    throw refusal("PRECONDITION_FAILED", "x-match must be all, any, all-with-x or any-with-x.");
  }
  // A selector that does not compile must not get as far as a send.
  if (add) compileSelector(selectorIn(table));
  const binding: Binding = {
    exchange,
    kind: (info?.kind ?? "exchange") as Binding["kind"],
    name,
    key,
    arguments: table,
  };
  if (add) topology.bind(binding, durable !== false && binding.kind !== "temp-queue");
  else topology.unbind(binding);
}

function mayDeadLetter(client: Client, name: string, declared: Declared): void {
  const { "x-dead-letter-exchange": exchange, "x-dead-letter-routing-key": key } = declared;
  if (exchange === undefined) return;
  client.demand("read", queue(name));
  client.demand("write", exchange === "" ? queue(key ?? ">") : guardOf(exchange, key));
}

/** A queue that another protocol made stays durable, and takes the arguments of its first declaration that has any. */
function redeclare(client: Client, info: DestinationInfo, declared: Declared, exclusive: boolean): void {
  const { queues, broker } = client.topology;
  const current = declaredOf(info);
  const subject = `queue '${info.name}'`;
  if (exclusive !== queues.isExclusive(info.name))
    throw refusal("RESOURCE_LOCKED", `The ${subject} exists, and is ${exclusive ? "not " : ""}exclusive.`);
  if (current) return demandSame(subject, declared, current);
  if (info.kind !== "queue") return;
  demandSame(subject, { autoDelete: declared.autoDelete }, { autoDelete: false });
  if (!hasArguments(declared)) return;
  client.demand("read", info);
  mayDeadLetter(client, info.name, declared);
  const adopted = { ...info.settings, ...settingsFor(declared) };
  broker.admin.declareQueue(info.name, {
    ...adopted,
    durable: info.settings.durable,
    attributes: { ...info.settings.attributes, ...adopted.attributes },
  });
  queues.adopt(info.name, declared);
}

export function checkQueueName({ topology }: Client, name: string): void {
  checkUnreserved("queue", name);
  if (!isWildcard(name) && topology.destination(name).name === name) return;
  throw refusal(
    "PRECONDITION_FAILED",
    `'${name}' cannot be a queue's name: other protocols would read it as a pattern or as another destination.`,
  );
}

/** Returns the queue's name. */
export function declareQueue(client: Client, fields: Fields<"queue.declare">): string {
  const {
    topology,
    topology: { queues },
    connection,
  } = client;
  const name = fields.queue || `amq.gen-${randomUUID()}`;
  const existing = fields.passive ? queues.existing(fields.queue, connection) : queues.find(name, connection);
  if (existing) client.demand("create", existing);
  if (fields.passive) return name;
  const declared = readDeclaration(fields);
  for (const unknown of unknownArguments(fields.arguments))
    topology.warnOnce(`argument ${unknown}`, `The argument ${unknown} of the queue ${name} has no effect.`);
  if (existing) {
    redeclare(client, existing, declared, fields.exclusive);
    return name;
  }
  if (fields.queue !== "") checkQueueName(client, name);
  if (fields.exclusive && !hasArguments(declared)) connection.createTemporary("temp-queue", name);
  else {
    client.demand("create", queue(name));
    mayDeadLetter(client, name, declared);
    topology.broker.admin.declareQueue(name, settingsFor(declared));
  }
  queues.forget(name);
  queues.adopt(name, declared, fields.exclusive ? connection : undefined);
  return name;
}

export async function purgeQueue(client: Client, name: string): Promise<number> {
  const info = client.topology.queues.existing(name, client.connection);
  client.demand("read", info);
  if (info.kind === "queue") return client.topology.broker.admin.purge(name, { filter: client.mayReceive });
  const consumer = client.connection.consume({ destination: { kind: info.kind, name }, autoAck: true });
  let count = 0;
  while (consumer.pull()) count++;
  consumer.close();
  return count;
}

export async function deleteQueue(
  client: Client,
  { queue: name, ifUnused, ifEmpty }: Fields<"queue.delete">,
): Promise<number> {
  const { queues } = client.topology;
  const info = queues.find(name, client.connection);
  if (!info) return 0;
  if (info.kind === "temp-queue" && !queues.isExclusive(name))
    throw refusal("RESOURCE_LOCKED", `The queue '${name}' is exclusive to another connection.`);
  if (!queues.isExclusive(name)) client.demand("admin", info);
  if (ifUnused && queues.consumersOf(info) > 0) throw refusal("PRECONDITION_FAILED", `The queue '${name}' is in use.`);
  if (ifEmpty && info.depth > 0) throw refusal("PRECONDITION_FAILED", `The queue '${name}' is not empty.`);
  await queues.delete(info);
  return info.depth - info.inFlight;
}
