import { Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import { topic as topicNamed, type Destination, type SubscriptionName } from "caravanserai/messages";
import type { Filter } from "../api/session.ts";
import type { Context } from "./context.ts";
import { History } from "./history.ts";
import { PatternTree } from "./pattern-tree.ts";
import type { NewQueue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import { bestMatch, type Recovery } from "./settings.ts";
import { Subscription, type ActiveFilter, type SubscriptionHost } from "./subscription.ts";
import type { VirtualQueue } from "./virtual-queues.ts";

/** Topics are not objects that must exist, so only the most recent are remembered. */
const MAX_KNOWN_TOPICS = 20_000;

interface StoredSubscription {
  readonly tag: number;
  readonly clientId: string | undefined;
  readonly name: SubscriptionName;
}

/**
 * A topic's count, and what a send to it needs, worked out again whenever subscriptions, queues or settings have
 * changed.
 */
export interface Topic {
  readonly createdAt: number;
  updatedAt: number;
  enqueued: number;
  version: number;
  filters: readonly ActiveFilter[];
  virtualVersion: number;
  virtualQueues: readonly VirtualQueue[];
  recovery: Recovery | undefined;
}

type Needs = Pick<Context, "storage" | "settings" | "reporter">;

export class Topics implements SubscriptionHost {
  readonly #context: Needs;
  readonly #newQueue: NewQueue;
  readonly #queues: Queues;
  readonly #stored: DurableMap<StoredSubscription>;
  /** Each under a key of its own, since a device may have thousands. */
  readonly #storedFilters: DurableMap<[subscription: string, filter: Filter]>;
  readonly #trees = { topic: new PatternTree<ActiveFilter>(), temporary: new PatternTree<ActiveFilter>() };
  readonly #named = new Map<string, Subscription>();
  #version = 0;
  readonly history: History;
  readonly subscriptions = new Set<Subscription>();
  readonly known = new Map<string, Topic>();

  constructor(context: Needs, newQueue: NewQueue, queues: Queues) {
    this.#context = context;
    this.#newQueue = newQueue;
    this.#queues = queues;
    this.#stored = context.storage.store.map("subscriptions");
    this.#storedFilters = context.storage.store.map("filters");
    this.history = new History(context);
  }

  restore(): void {
    for (const [, { tag, clientId, name }] of this.#stored.entries()) this.#add(clientId, name, tag);
    for (const [key, [owner, filter]] of this.#storedFilters.entries()) {
      if (this.#named.has(owner)) this.#named.get(owner)!.addFilter(filter, false);
      else this.#storedFilters.delete(key);
    }
  }

  named(key: string): Subscription | undefined {
    return this.#named.get(key);
  }

  create(clientId: string | undefined, name: SubscriptionName | undefined): Subscription {
    const subscription = this.#add(clientId, name, name?.durable ? this.#context.storage.nextTag++ : 0);
    if (name?.durable)
      this.#stored.set(subscription.key!, { tag: subscription.queue.tag, clientId: subscription.clientId, name });
    return subscription;
  }

  delete(subscription: Subscription): void {
    if (!this.subscriptions.delete(subscription)) return;
    for (const { destination } of subscription.filters) subscription.removeFilter(destination);
    if (subscription.key !== undefined) {
      this.#named.delete(subscription.key);
      this.#stored.delete(subscription.key);
    }
    subscription.queue.destroy(() => new Problem("DESTINATION_UNKNOWN", { message: "The subscription was deleted." }));
  }

  addFilter(filter: ActiveFilter, save: boolean): void {
    const { subscription, destination, written } = filter;
    if (save && subscription.name?.durable)
      this.#storedFilters.set(subscription.key! + destination.name, [subscription.key!, written]);
    this.#tree(filter.destination).add(filter.destination.name, filter);
    this.#version++;
  }

  removeFilter(filter: ActiveFilter): void {
    if (filter.subscription.name?.durable)
      this.#storedFilters.delete(filter.subscription.key! + filter.destination.name);
    this.#tree(filter.destination).delete(filter.destination.name, filter);
    this.#version++;
  }

  filtersFor(destination: Destination): ActiveFilter[] {
    return this.#tree(destination).match(destination.name);
  }

  lookUp(destination: Destination): Topic {
    const queues = this.#queues;
    let topic = this.known.get(destination.name);
    if (!topic) {
      if (this.known.size >= MAX_KNOWN_TOPICS)
        for (const name of [...this.known.keys()].slice(0, MAX_KNOWN_TOPICS / 10)) this.known.delete(name);
      topic = {
        createdAt: clock.now(),
        updatedAt: 0,
        enqueued: 0,
        version: -1,
        filters: [],
        virtualVersion: -1,
        virtualQueues: [],
        recovery: undefined,
      };
      this.known.set(destination.name, topic);
    }
    if (topic.version !== this.#version) {
      topic.version = this.#version;
      topic.filters = this.filtersFor(destination);
    }
    if (topic.virtualVersion !== queues.version) {
      topic.virtualVersion = queues.version;
      topic.virtualQueues = queues.virtual.fedBy(destination.name);
      topic.recovery = bestMatch(this.#context.settings.policies, destination)?.recovery;
    }
    return topic;
  }

  #add(clientId: string | undefined, name: SubscriptionName | undefined, tag: number): Subscription {
    const queue = this.#newQueue(topicNamed(name?.name ?? ""), tag);
    const subscription = new Subscription(this.#context, this, queue, clientId, name);
    this.subscriptions.add(subscription);
    if (subscription.key !== undefined) this.#named.set(subscription.key, subscription);
    return subscription;
  }

  #tree({ kind }: Destination): PatternTree<ActiveFilter> {
    return kind === "topic" ? this.#trees.topic : this.#trees.temporary;
  }
}
