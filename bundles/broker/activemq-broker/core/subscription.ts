import { isDeepStrictEqual } from "node:util";
import { isProblem, Problem } from "caravanserai";
import {
  compileSelector,
  formatDestination,
  isQueue,
  matchesName,
  topic,
  weigh,
  type Destination,
  type Message,
  type Selector,
  type SubscriptionName,
} from "caravanserai/messages";
import type { Filter } from "../api/session.ts";
import { RETAINED, type Entry } from "./entry.ts";
import type { BrokerConnection } from "./connection.ts";
import type { Core } from "./core.ts";
import { Queue } from "./queue.ts";

/** What one subscriber may have waiting in memory before the rest goes to disk; less when all together have too much. */
const MEMORY_SHARE = 4 << 20;
const SMALL_MEMORY_SHARE = 64 << 10;
/** Up to this many, trying each of its own filters is quicker than looking among everybody's. */
const FEW_FILTERS = 16;

export interface ActiveFilter {
  readonly subscription: Subscription;
  readonly written: Filter;
  readonly destination: Destination;
  readonly selector: Selector | undefined;
}

export function subscriptionKey(clientId: string | undefined, name: string): string {
  return JSON.stringify([clientId ?? null, name]);
}

export function admits({ written, destination, selector }: ActiveFilter, message: Message): boolean {
  if (written.hideDollar && message.destination.name.startsWith("$") && /^[*>](?:\.|$)/.test(destination.name))
    return false;
  return selector === undefined || selector.matches(message);
}

/** A set of topic patterns, and the queue that collects what they match. */
export class Subscription {
  readonly #core: Core;
  readonly #filters = new Map<string, ActiveFilter>();
  readonly queue: Queue;
  readonly name: SubscriptionName | undefined;
  /** Absent for a shared one. */
  readonly clientId: string | undefined;
  /** Absent for one that has no name. */
  readonly key: string | undefined;
  connection: BrokerConnection | undefined;
  /** The last send that it matched, so that overlapping filters give one copy. */
  lastRouted = 0;

  constructor(core: Core, clientId: string | undefined, name: SubscriptionName | undefined, tag: number) {
    this.#core = core;
    this.name = name;
    this.clientId = name?.shared ? undefined : clientId;
    this.key = name && subscriptionKey(this.clientId, name.name);
    this.queue = new Queue(core, topic(name?.name ?? ""), tag);
    this.queue.subscription = this;
  }

  get filters(): ActiveFilter[] {
    return [...this.#filters.values()];
  }

  /** The topic whose policy it follows. */
  get subject(): Destination | undefined {
    return this.#filters.values().next().value?.destination;
  }

  addFilter(written: Filter, save = true): boolean {
    const { destination } = written;
    if (isQueue(destination) || destination.members || (this.name && destination.kind !== "topic")) {
      throw new Problem("DESTINATION_INVALID", {
        message: `A subscription's filter names one topic, not ${formatDestination(destination)}.`,
      });
    }
    // Devices subscribe again at each reconnect, which should cost no write.
    if (isDeepStrictEqual(this.#filters.get(formatDestination(destination))?.written, written)) return true;
    const filter = {
      subscription: this,
      written,
      destination,
      selector: compileSelector(written.selector, written.convertStrings),
    };
    const replaced = this.removeFilter(destination);
    this.#core.topics.addFilter(filter, save);
    this.#filters.set(formatDestination(destination), filter);
    if (this.#filters.size === 1) this.queue.configure();
    return replaced;
  }

  removeFilter(destination: Destination): boolean {
    const filter = this.#filters.get(formatDestination(destination));
    if (filter) this.#core.topics.removeFilter(filter);
    return this.#filters.delete(formatDestination(destination));
  }

  matching(message: Message): Filter[] {
    const { destination } = message;
    const candidates =
      this.#filters.size > FEW_FILTERS
        ? this.#core.topics.filtersFor(destination).filter(({ subscription }) => subscription === this)
        : this.filters.filter((filter) => matchesName(filter.destination.name, destination.name));
    return candidates.filter((filter) => admits(filter, message)).map(({ written }) => written);
  }

  isLocal(sender: BrokerConnection | undefined): boolean {
    return (
      sender !== undefined &&
      (sender === this.connection || (this.clientId !== undefined && sender.clientId === this.clientId))
    );
  }

  /** Queues the retained messages that one of its filters matches, and with `history` what the recovery policy kept. */
  catchUp(destination: Destination, history: boolean): void {
    const { topics, storage } = this.#core;
    const { queue } = this;
    const filter = this.#filters.get(formatDestination(destination))!;
    if (destination.kind !== "topic") return;
    const recent = history ? topics.history.recent(destination.name) : [];
    const recentIds = new Set(recent.map(({ id }) => id));
    const add = (message: Message, flags: number): void => {
      if (!admits(filter, message) || (message.expiration > 0 && message.expiration <= Date.now())) return;
      const durable = queue.tag !== 0 && message.persistent;
      const entry = durable
        ? storage.stored(queue.tag, message, storage.encoder.encode(message), flags)
        : storage.inMemory(message, weigh(message));
      storage.encoder.reset();
      entry.mark |= flags;
      queue.append(entry);
    };
    for (const message of topics.history.retained(destination.name))
      if (!recentIds.has(message.id)) add(message, RETAINED);
    for (const message of recent) add(message, 0);
  }

  /** A subscriber that falls behind holds up nobody: its messages go to disk, and past the limits its oldest are dropped. */
  makeRoom(entry: Entry): void {
    const core = this.#core;
    const { queue } = this;
    if (!this.name?.durable) while (queue.depth - queue.inFlight >= queue.policy.pendingLimit && this.#dropOldest());
    while (
      queue.memoryBytes > (core.subscriberBytes > core.settings.limits.memory / 2 ? SMALL_MEMORY_SHARE : MEMORY_SHARE)
    ) {
      if (
        core.storage.temporaryBytes + entry.size <= core.settings.limits.temporary &&
        core.storage.store.hasRoom(entry.size)
      )
        return this.#spill(entry);
      if (!this.#dropOldest()) return;
    }
  }

  /** One of its consumers has closed. */
  leave(): void {
    if (this.queue.feed.attachments.length > 0) return;
    this.connection = undefined;
    if (!this.name?.durable) this.#core.topics.delete(this);
  }

  #spill(entry: Entry): void {
    try {
      this.#core.storage.spill(entry);
    } catch (error) {
      // An in-process body that cannot be serialised stays in memory.
      if (!isProblem(error)) throw error;
    }
  }

  #dropOldest(): boolean {
    const oldest = this.queue.oldestWaiting();
    if (!oldest) return false;
    this.queue.remove(oldest);
    this.queue.discarded++;
    const warning = `A subscriber to ${this.subject?.name} is too slow, so its oldest messages are dropped; activemq:subscriptions counts them.`;
    this.#core.warnRarely("slow subscriber", warning);
    return true;
  }
}
