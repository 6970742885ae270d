import { isDeepStrictEqual } from "node:util";
import { isProblem, Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import {
  compileSelector,
  formatDestination,
  isQueue,
  matchesName,
  weighMessage,
  type Destination,
  type Message,
  type Selector,
  type SubscriptionName,
} from "caravanserai/messages";
import type { Filter } from "../api/session.ts";
import type { Context } from "./context.ts";
import { RETAINED, type Entry } from "./entry.ts";
import type { History } from "./history.ts";
import type { Queue, QueueSubscription } from "./queue.ts";

/**
 * What one subscriber may have waiting in memory before the rest goes to disk; less when all together have too much.
 */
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

/** A connection, as far as `noLocal` cares. */
export interface Sender {
  readonly clientId: string | undefined;
}

/** What a subscription needs of the collection that it is in. */
export interface SubscriptionHost {
  readonly history: History;
  addFilter(filter: ActiveFilter, save: boolean): void;
  removeFilter(filter: ActiveFilter): void;
  filtersFor(destination: Destination): ActiveFilter[];
  delete(subscription: Subscription): void;
}

type Needs = Pick<Context, "storage" | "settings" | "reporter">;

export function subscriptionKey(clientId: string | undefined, name: string): string {
  return JSON.stringify([clientId ?? null, name]);
}

export function admits({ written, destination, selector }: ActiveFilter, message: Message): boolean {
  if (written.hideDollar && message.destination.name.startsWith("$") && /^[*>](?:\.|$)/.test(destination.name))
    return false;
  return selector === undefined || selector.matches(message);
}

/** A set of topic patterns, and the queue that collects what they match. */
export class Subscription implements QueueSubscription {
  readonly #context: Needs;
  readonly #host: SubscriptionHost;
  readonly #filters = new Map<string, ActiveFilter>();
  readonly queue: Queue;
  readonly name: SubscriptionName | undefined;
  /** Absent for a shared one. */
  readonly clientId: string | undefined;
  /** Absent for one that has no name. */
  readonly key: string | undefined;
  connection: Sender | undefined;
  /** The last send that it matched, so that overlapping filters give one copy. */
  lastRouted = 0;

  constructor(
    context: Needs,
    host: SubscriptionHost,
    queue: Queue,
    clientId: string | undefined,
    name: SubscriptionName | undefined,
  ) {
    this.#context = context;
    this.#host = host;
    this.name = name;
    this.clientId = name?.shared ? undefined : clientId;
    this.key = name && subscriptionKey(this.clientId, name.name);
    this.queue = queue;
    this.queue.subscription = this;
  }

  get filters(): ActiveFilter[] {
    return [...this.#filters.values()];
  }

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
    this.#host.addFilter(filter, save);
    this.#filters.set(formatDestination(destination), filter);
    if (this.#filters.size === 1) this.queue.configure();
    return replaced;
  }

  removeFilter(destination: Destination): boolean {
    const filter = this.#filters.get(formatDestination(destination));
    if (filter) this.#host.removeFilter(filter);
    return this.#filters.delete(formatDestination(destination));
  }

  matching(message: Message): Filter[] {
    const { destination } = message;
    const candidates =
      this.#filters.size > FEW_FILTERS
        ? this.#host.filtersFor(destination).filter(({ subscription }) => subscription === this)
        : this.filters.filter((filter) => matchesName(filter.destination.name, destination.name));
    return candidates.filter((filter) => admits(filter, message)).map(({ written }) => written);
  }

  isLocal(sender: Sender | undefined): boolean {
    return (
      sender !== undefined &&
      (sender === this.connection || (this.clientId !== undefined && sender.clientId === this.clientId))
    );
  }

  /** Queues the retained messages that one of its filters matches, and with `history` what the recovery policy kept. */
  catchUp(destination: Destination, history: boolean): void {
    const { storage } = this.#context;
    const { queue } = this;
    const filter = this.#filters.get(formatDestination(destination))!;
    if (destination.kind !== "topic") return;
    const recent = history ? this.#host.history.recent(destination.name) : [];
    const recentIds = new Set(recent.map(({ id }) => id));
    const add = (message: Message, flags: number): void => {
      if (!admits(filter, message) || (message.expiration > 0 && message.expiration <= clock.now())) return;
      const durable = queue.tag !== 0 && message.persistent;
      const entry = durable
        ? storage.stored(queue.tag, message, storage.encoder.encode(message), flags)
        : storage.inMemory(message, weighMessage(message));
      storage.encoder.reset();
      entry.mark |= flags;
      queue.append(entry);
    };
    for (const message of this.#host.history.retained(destination.name))
      if (!recentIds.has(message.id)) add(message, RETAINED);
    for (const message of recent) add(message, 0);
  }

  /**
   * A subscriber that falls behind holds up nobody: its messages go to disk, and past the limits its oldest are
   * dropped.
   */
  makeRoom(entry: Entry): void {
    const { storage, settings } = this.#context;
    const { queue } = this;
    const pendingLimit = this.name?.durable ? Infinity : queue.policy.pendingLimit;
    while (queue.depth - queue.inFlight >= pendingLimit) if (!this.#dropOldest()) break;
    const share = storage.subscriberBytes > settings.limits.memory / 2 ? SMALL_MEMORY_SHARE : MEMORY_SHARE;
    while (queue.memoryBytes > share) {
      const fits = storage.temporaryBytes + entry.size <= settings.limits.temporary;
      if (fits && storage.store.hasRoom(entry.size)) return this.#spill(entry);
      if (!this.#dropOldest()) return;
    }
  }

  /** One of its consumers has closed. */
  leave(): void {
    if (this.queue.feed.attachments.length > 0) return;
    this.connection = undefined;
    if (!this.name?.durable) this.#host.delete(this);
  }

  #spill(entry: Entry): void {
    try {
      this.#context.storage.spill(entry);
    } catch (error) {
      // An in-process body that cannot be serialised stays in memory.
      if (!isProblem(error)) throw error;
    }
  }

  #dropOldest(): boolean {
    const oldest = this.queue.oldestWaiting();
    if (!oldest) return false;
    this.queue.discard(oldest);
    const warning = `A subscriber to ${this.subject?.name} is too slow, so its oldest messages are dropped; activemq:subscriptions counts them.`;
    this.#context.reporter.warnRarely("slow subscriber", warning);
    return true;
  }
}
