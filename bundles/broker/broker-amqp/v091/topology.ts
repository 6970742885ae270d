import type { Logger } from "caravanserai";
import { parseDestination, queue, type Broker, type Destination, type Message } from "caravanserai/activemq-broker";
import { refusal, type Table } from "caravanserai/amqp-codec";
import { bindingId, Exchange, selects, type Binding, type ExchangeSettings } from "./exchange.ts";
import { TOPIC_EXCHANGE } from "./messages.ts";
import { Queues } from "./queues.ts";

const STANDARD = {
  "amq.direct": "direct",
  "amq.fanout": "fanout",
  [TOPIC_EXCHANGE]: "topic",
  "amq.headers": "headers",
  "amq.match": "headers",
};
const MOST_ENTRIES = 100_000;
const MOST_WARNINGS = 1000;
const NOWHERE: readonly Destination[] = [];

/** The broker's exchanges and bindings. The names of the stored maps carry their format's version. */
export class Topology {
  readonly broker: Broker;
  readonly queues: Queues;
  readonly #log: Logger;
  readonly #exchanges = new Map<string, Exchange>();
  /** By what they lead to, then by id. */
  readonly #incoming = new Map<string, Map<string, Binding>>();
  readonly #storedExchanges;
  readonly #storedBindings;
  readonly #temporaryQueues = new Set<string>();
  readonly #warned = new Set<string>();
  readonly #unwatch: () => void;
  #bindings = 0;

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.#log = log;
    this.#storedExchanges = broker.state<ExchangeSettings>("amqp.exchanges.1");
    this.#storedBindings = broker.state<Binding>("amqp.bindings.1");
    this.queues = new Queues(this);
    for (const [name, type] of Object.entries(STANDARD)) {
      this.#exchanges.set(
        name,
        new Exchange(name, { type, durable: true, autoDelete: false, internal: false, alternate: undefined }),
      );
    }
    for (const [name, settings] of this.#storedExchanges.entries())
      this.#exchanges.set(name, new Exchange(name, settings));
    for (const [id, binding] of this.#storedBindings.entries()) this.#link(id, binding);
    this.#unwatch = broker.watchTemporaries(({ kind, name }, exists) => {
      if (kind !== "temp-queue") return;
      if (exists) {
        this.#temporaryQueues.add(name);
        return;
      }
      this.#temporaryQueues.delete(name);
      this.unbindAll(kind, name);
    });
  }

  close(): void {
    this.#unwatch();
    this.queues.close();
  }

  /** A bare name is a queue's, temporary or not; `topic://NAME` and the like reach the other kinds. */
  destination(name: string): Destination {
    if (this.#temporaryQueues.has(name)) return { kind: "temp-queue", name };
    return /^(temp-)?(queue|topic):\/\/[^,]+$/.test(name) ? parseDestination(name) : queue(name);
  }

  find(name: string): Exchange | undefined {
    return this.#exchanges.get(name);
  }

  exchange(name: string): Exchange {
    const exchange = this.#exchanges.get(name);
    if (exchange) return exchange;
    throw name === ""
      ? refusal("ACCESS_REFUSED", "The default exchange cannot be changed or bound.")
      : refusal("NOT_FOUND", `There is no exchange '${name}'.`);
  }

  addExchange(name: string, settings: ExchangeSettings): void {
    if (this.#exchanges.size >= MOST_ENTRIES)
      throw refusal("PRECONDITION_FAILED", `The broker may have ${MOST_ENTRIES} exchanges.`);
    this.#exchanges.set(name, new Exchange(name, settings));
    if (settings.durable) this.#storedExchanges.set(name, settings);
  }

  deleteExchange(exchange: Exchange): void {
    this.#exchanges.delete(exchange.name);
    this.#storedExchanges.delete(exchange.name);
    for (const binding of exchange.bindings) this.unbind(binding);
    this.unbindAll("exchange", exchange.name);
  }

  bind(binding: Binding, durableTarget: boolean): void {
    const id = bindingId(binding);
    if (this.#incoming.get(`${binding.kind} ${binding.name}`)?.has(id)) return;
    if (this.#bindings >= MOST_ENTRIES)
      throw refusal("PRECONDITION_FAILED", `The broker may have ${MOST_ENTRIES} bindings.`);
    this.#link(id, binding);
    if (durableTarget && this.exchange(binding.exchange).settings.durable) this.#storedBindings.set(id, binding);
  }

  unbind(binding: Binding): void {
    const id = bindingId(binding);
    const target = `${binding.kind} ${binding.name}`;
    const incoming = this.#incoming.get(target);
    if (!incoming?.delete(id)) return;
    if (incoming.size === 0) this.#incoming.delete(target);
    this.#bindings--;
    this.#storedBindings.delete(id);
    const source = this.#exchanges.get(binding.exchange);
    if (source?.remove(id, binding.key) && source.unused && source.settings.autoDelete) this.deleteExchange(source);
  }

  unbindAll(kind: Binding["kind"], name: string): void {
    for (const binding of [...(this.#incoming.get(`${kind} ${name}`)?.values() ?? [])]) this.unbind(binding);
  }

  /** The queues that a message reaches, each once. Without `message`, the selectors of bindings are not asked. */
  route(name: string, key: string, headers: Table, message?: () => Message): readonly Destination[] {
    if (name === "") {
      const destination = this.destination(key);
      return this.broker.admin.reaches(destination) ? [destination] : NOWHERE;
    }
    const found = new Map<string, Destination>();
    const passed = new Set([name]);
    for (const current of passed) {
      const exchange = this.#exchanges.get(current);
      let matched = false;
      for (const binding of exchange?.match(key, headers) ?? []) {
        if (message && !selects(binding, message)) continue;
        const destination = binding.kind === "exchange" ? undefined : { kind: binding.kind, name: binding.name };
        // An operator or another protocol may have deleted the queue.
        if (destination && !this.broker.admin.reaches(destination)) continue;
        if (destination) found.set(destination.name, destination);
        else passed.add(binding.name);
        matched = true;
      }
      if (!matched && exchange?.settings.alternate) passed.add(exchange.settings.alternate);
    }
    return [...found.values()];
  }

  boundToTopic(message: Message): readonly Destination[] {
    return this.#exchanges.get(TOPIC_EXCHANGE)!.unused
      ? NOWHERE
      : this.route(TOPIC_EXCHANGE, message.destination.name, message.properties, () => message);
  }

  warnOnce(subject: string, text: string): void {
    if (this.#warned.has(subject) || this.#warned.size >= MOST_WARNINGS) return;
    this.#warned.add(subject);
    this.#log.warn("%s", text.replaceAll(/\p{Cc}+/gu, " "));
  }

  #link(id: string, binding: Binding): void {
    const target = `${binding.kind} ${binding.name}`;
    this.#exchanges.get(binding.exchange)?.add(id, binding);
    this.#incoming.set(target, (this.#incoming.get(target) ?? new Map<string, Binding>()).set(id, binding));
    this.#bindings++;
  }
}
