import { IdleTimer, messageOf } from "caravanserai/internal";
import {
  queue,
  type Broker,
  type Connection,
  type Consumer,
  type Destination,
  type DestinationInfo,
} from "caravanserai/activemq-broker";
import { refusal } from "caravanserai/amqp-codec";
import type { Declared } from "./queue-arguments.ts";

/** It outlives its cancel, or its `basic.get`, for as long as the channel holds messages of it. */
export interface Subscriber {
  readonly queue: string;
  readonly consumer: Consumer;
  /** Empty for a get. */
  readonly tag: string;
  readonly noAck: boolean;
  readonly exclusive: boolean;
  active: boolean;
  holding: number;
}

/** What the queues need of the exchanges and bindings. */
interface Topology {
  readonly broker: Broker;
  destination(name: string): Destination;
  unbindAll(kind: "queue", name: string): void;
  warnOnce(subject: string, text: string): void;
}

export function declaredOf(info: DestinationInfo | undefined): Declared | undefined {
  return info?.settings.attributes?.amqp as Declared | undefined;
}

/** What 0-9-1 adds to the broker's queues: owners, and ends of their own. */
export class Queues {
  readonly #topology: Topology;
  readonly #owners = new Map<string, { connection: Connection; autoDelete: boolean }>();
  readonly #subscribers = new Map<string, Set<Subscriber>>();
  readonly #expiries = new Map<string, IdleTimer>();
  /** Each one's `x-max-priority`. In these a message without a priority ranks lowest, rather than as JMS's 4. */
  readonly prioritized = new Map<string, number>();

  constructor(topology: Topology) {
    this.#topology = topology;
    for (const info of topology.broker.admin.destinations())
      if (info.kind === "queue") this.adopt(info.name, declaredOf(info));
  }

  close(): void {
    for (const timer of this.#expiries.values()) timer.cancel();
  }

  /** Asking counts as a use for `x-expires`. */
  find(name: string, connection: Connection): DestinationInfo | undefined {
    const destination = this.#topology.destination(name);
    const info = destination.name === name ? this.#topology.broker.admin.destination(destination) : undefined;
    const owner = info && this.#owners.get(name)?.connection;
    if (owner && owner !== connection)
      throw refusal("RESOURCE_LOCKED", `The queue '${name}' is exclusive to another connection.`);
    this.#expiries.get(name)?.touch();
    return info;
  }

  existing(name: string, connection: Connection): DestinationInfo {
    const info = this.find(name, connection);
    if (!info) throw refusal("NOT_FOUND", `There is no queue '${name}'.`);
    return info;
  }

  isExclusive(name: string): boolean {
    return this.#owners.has(name);
  }

  subscribersOf(name: string): Subscriber[] {
    return [...(this.#subscribers.get(name) ?? [])];
  }

  /** Without those that only hold unsettled messages, after a cancel or a get. */
  consumersOf({ name, consumers }: DestinationInfo): number {
    return consumers - this.subscribersOf(name).filter(({ active }) => !active).length;
  }

  adopt(name: string, declared: Declared | undefined, owner?: Connection): void {
    if (owner) this.#owners.set(name, { connection: owner, autoDelete: declared!.autoDelete });
    if (declared?.["x-max-priority"]) this.prioritized.set(name, declared["x-max-priority"]);
    const expires = declared?.["x-expires"];
    if (expires) this.#expiries.set(name, new IdleTimer(expires, () => this.#expire(name)));
  }

  /** Drops what was known of an earlier queue of this name. */
  forget(name: string): void {
    this.#expiries.get(name)?.cancel();
    for (const known of [this.#expiries, this.#owners, this.prioritized]) known.delete(name);
    this.#topology.unbindAll("queue", name);
  }

  delete({ kind, name }: Destination): Promise<number> {
    this.forget(name);
    return this.#topology.broker.admin.deleteDestination({ kind, name });
  }

  join(subscriber: Subscriber): void {
    this.#subscribers.set(
      subscriber.queue,
      (this.#subscribers.get(subscriber.queue) ?? new Set<Subscriber>()).add(subscriber),
    );
  }

  /** With `mayEnd`, an auto-delete queue goes with its last consumer. */
  leave(subscriber: Subscriber, mayEnd: boolean): void {
    const { queue: name } = subscriber;
    const others = this.#subscribers.get(name);
    if (others?.delete(subscriber) && others.size === 0) this.#subscribers.delete(name);
    this.#expiries.get(name)?.touch();
    const info = mayEnd ? this.#topology.broker.admin.destination(this.#topology.destination(name)) : undefined;
    if (info && (this.#owners.get(name) ?? declaredOf(info))?.autoDelete && this.consumersOf(info) === 0)
      this.#discard(info);
  }

  disown(connection: Connection): void {
    for (const [name, owner] of this.#owners) {
      if (owner.connection !== connection) continue;
      const info = this.#topology.broker.admin.destination(this.#topology.destination(name));
      if (info && (info.kind === "temp-queue" || declaredOf(info))) this.#discard(info);
      else this.forget(name);
    }
  }

  #expire(name: string): void {
    const info = this.#topology.broker.admin.destination(queue(name));
    if (!declaredOf(info)?.["x-expires"]) this.#expiries.delete(name);
    else if (info!.consumers > 0) this.#expiries.get(name)!.touch();
    else this.#discard(info!);
  }

  #discard(destination: Destination): void {
    const { name } = destination;
    this.delete(destination).catch((error: unknown) =>
      this.#topology.warnOnce(`delete ${name}`, `The queue ${name} was not deleted: ${messageOf(error)}`),
    );
  }
}
