import { setImmediate as nextTurn } from "node:timers/promises";
import { Problem } from "caravanserai";
import {
  compileSelector,
  createMessage,
  formatDestination,
  isQueue,
  isTemporary,
  isWildcard,
  topic,
  type Destination,
  type Message,
} from "caravanserai/messages";
import type {
  BrokerAdmin,
  BrokerUsage,
  Choice,
  ConnectionInfo,
  DestinationInfo,
  QueueSettings,
  ScheduledInfo,
  SubscriptionInfo,
} from "../api/admin.ts";
import { IN_FLIGHT, type Entry } from "./entry.ts";
import { inspect } from "./browse.ts";
import type { Core } from "./core.ts";
import { brokerFull, type Plan } from "./plan.ts";
import type { Queue } from "./queue.ts";
import { checkName } from "./router.ts";
import { subscriptionKey } from "./subscription.ts";

/** Handled between two flushes, so that an operation on a long queue holds up nobody. */
const BATCH_MESSAGES = 1000;
const BATCH_BYTES = 1 << 20;

export class Admin implements BrokerAdmin {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  destinations(): DestinationInfo[] {
    const temporary = [...this.#core.temporaries.all.values()]
      .map(({ destination }) => destination)
      .filter((destination) => !isQueue(destination));
    return [
      ...this.queues(),
      ...[...[...this.#topicNames()].map(topic), ...temporary].map((destination) => this.#describe(destination)),
    ];
  }

  queues(): DestinationInfo[] {
    const { queues, temporaries } = this.#core;
    return [...queues.byName.values(), ...temporaries.all.values()]
      .map(({ destination }) => destination)
      .filter(isQueue)
      .map((destination) => this.#describe(destination));
  }

  destination(destination: Destination): DestinationInfo | undefined {
    const { queues, temporaries } = this.#core;
    if (isTemporary(destination))
      return temporaries.all.has(formatDestination(destination)) ? this.#describe(destination) : undefined;
    return (destination.kind === "queue" ? queues.byName : this.#topicNames()).has(destination.name)
      ? this.#describe(destination)
      : undefined;
  }

  reaches(destination: Destination): boolean {
    const { router, temporaries } = this.#core;
    return isTemporary(destination)
      ? temporaries.all.has(formatDestination(destination))
      : !router.wouldCreate(destination);
  }

  subscriptions(): SubscriptionInfo[] {
    return [...this.#core.topics.subscriptions].map(
      ({ clientId, name, filters, queue: { feed, depth, bodyBytes: bytes, discarded } }) => ({
        clientId,
        name: name?.name,
        durable: name?.durable ?? false,
        shared: name?.shared ?? false,
        filters: filters.map(({ written }) => written),
        consumers: feed.attachments.length,
        depth,
        bytes,
        discarded,
      }),
    );
  }

  connections(): ConnectionInfo[] {
    return [...this.#core.connections].map(
      ({ id, options: { protocol, clientId, user, remoteAddress }, consumers, outbox }) => ({
        id,
        protocol,
        clientId,
        user,
        remoteAddress,
        consumers: consumers.size,
        blocked: outbox.blocked,
      }),
    );
  }

  scheduled(): IterableIterator<ScheduledInfo> {
    return this.#core.scheduler.list();
  }

  usage(): BrokerUsage {
    const {
      memoryBytes,
      subscriberBytes,
      openTransactionBytes,
      storage: { store, temporaryBytes },
    } = this.#core;
    const storeBytes = Math.max(0, store.liveBytes - store.mapBytes - temporaryBytes);
    return {
      memoryBytes: memoryBytes + subscriberBytes + openTransactionBytes,
      storeBytes,
      diskBytes: store.diskBytes,
      temporaryBytes,
    };
  }

  declareQueue(name: string, settings?: QueueSettings): DestinationInfo {
    const { queues } = this.#core;
    checkName({ kind: "queue", name });
    const queue = queues.obtain(name, settings);
    if (settings && queue.settings !== settings) {
      if ((settings.durable === false) !== (queue.tag === 0)) {
        throw new Problem("DESTINATION_IN_USE", {
          message: `The queue "${name}" exists, and whether it is durable cannot change.`,
        });
      }
      queue.settings = settings;
      queue.configure();
      queues.save(queue);
    }
    return this.#describe(queue.destination);
  }

  async deleteDestination(destination: Destination): Promise<number> {
    const { queues, topics, temporaries, scheduler, storage } = this.#core;
    let count = 0;
    if (destination.kind === "queue") {
      const queue = queues.existing(destination.name);
      if (queue.depth > BATCH_MESSAGES) count = await this.purge(destination.name);
      count += queue.depth;
      queues.delete(queue);
    } else if (destination.kind === "topic") {
      topics.known.delete(destination.name);
      topics.history.forget(destination.name);
    } else temporaries.delete(temporaries.existing(destination));
    scheduler.cancelFor(destination);
    await storage.store.flushed();
    return count;
  }

  deleteSubscription(clientId: string | undefined, name: string): boolean {
    const subscription = this.#core.topics.named(subscriptionKey(clientId, name));
    if (subscription) this.#core.topics.delete(subscription);
    return subscription !== undefined;
  }

  unschedule(job: string): boolean {
    return this.#core.scheduler.cancel(job);
  }

  setPaused(name: string, paused: boolean): void {
    const queue = this.#core.queues.existing(name);
    queue.paused = paused;
    this.#core.queues.save(queue);
    queue.feed.wake();
  }

  purge(name: string, choice: Choice = {}): Promise<number> {
    return this.take(name, choice, () => true);
  }

  move(name: string, to: Destination, choice: Choice = {}): Promise<number> {
    return this.#transfer(name, choice, (plan, message) => {
      this.#core.router.route(plan, createMessage(to, message.body, message), undefined);
      if (plan.routed > 0) return true;
      throw new Problem("DESTINATION_INVALID", {
        message: `Nothing would receive the message ${message.id} at ${formatDestination(to)}, so it stays in ${name}.`,
      });
    });
  }

  retry(name: string, choice: Choice = {}): Promise<number> {
    return this.#transfer(name, choice, (plan, letter) => {
      const revived = this.#core.deadLetters.revive(letter);
      if (revived) plan.place(revived.queue, revived.message);
      return revived !== undefined;
    });
  }

  /** Removes each chosen message that `accept` agrees to. */
  async take(
    name: string,
    { selector, id, limit = Infinity }: Choice,
    accept: (message: Message, entry: Entry) => boolean,
  ): Promise<number> {
    const core = this.#core;
    const queue = core.queues.existing(name);
    let taken = 0;
    let seen = 0;
    for (const found of inspect(core, queue, compileSelector(selector))) {
      if (taken >= limit || core.closed) break;
      if (
        found &&
        found[0].status !== IN_FLIGHT &&
        (id === undefined || found[1].id === id) &&
        accept(found[1], found[0])
      ) {
        queue.remove(found[0]);
        queue.dequeued++;
        taken++;
      }
      if (++seen % BATCH_MESSAGES === 0 || core.storage.store.unflushedBytes > BATCH_BYTES)
        await core.storage.store.flushed().then(() => nextTurn());
    }
    await core.storage.store.flushed();
    return taken;
  }

  #transfer(name: string, choice: Choice, place: (plan: Plan, message: Message) => boolean): Promise<number> {
    return this.take(name, choice, (message, entry) => {
      const plan = this.#core.router.plan();
      if (!place(plan, message)) return false;
      // The old copy's disk comes back only later, so a move needs room for the new one.
      if (entry.record !== 0 && !this.#core.storage.store.hasRoom(entry.size)) throw brokerFull("the disk is full");
      plan.commit();
      return true;
    });
  }

  #topicNames(): Set<string> {
    const { topics, settings } = this.#core;
    const named = [
      ...settings.destinations,
      ...[...topics.subscriptions].flatMap(({ filters }) => filters.map(({ destination }) => destination)),
    ];
    const literal = named.filter(({ kind, name }) => kind === "topic" && !isWildcard(name)).map(({ name }) => name);
    return new Set([...topics.known.keys(), ...topics.history.retainedTopics(), ...literal]);
  }

  /** A topic's figures are the sums over the subscriptions that match it. */
  #describe(destination: Destination): DestinationInfo {
    const { queues, topics, temporaries, scheduler } = this.#core;
    const { kind, name } = destination;
    const own =
      kind === "queue"
        ? queues.byName.get(name)
        : kind === "temp-queue"
          ? temporaries.existing(destination).queue
          : undefined;
    const filters = own ? [] : topics.filtersFor(destination);
    const parts = own ? [own] : [...new Set(filters.map(({ subscription }) => subscription.queue))];
    const published = kind === "topic" ? topics.known.get(name) : undefined;
    // A wildcard's subscriber may be older than the topic.
    const subscribedAt = filters
      .filter((filter) => filter.destination.name === name)
      .map(({ subscription }) => subscription.queue.createdAt);
    const firstUse = subscribedAt.reduce((first, time) => Math.min(first, time), published?.createdAt ?? Infinity);
    const sum = (figure: (queue: Queue) => number): number => parts.reduce((total, queue) => total + figure(queue), 0);
    return {
      kind,
      name,
      depth: sum((queue) => queue.depth),
      bytes: sum((queue) => queue.bodyBytes),
      inFlight: sum((queue) => queue.inFlight),
      scheduled: scheduler.countFor(destination),
      consumers: sum((queue) => queue.feed.attachments.length),
      enqueued: own?.enqueued ?? (kind === "topic" ? (published?.enqueued ?? 0) : sum((queue) => queue.enqueued)),
      dequeued: sum((queue) => queue.dequeued),
      expired: sum((queue) => queue.expired),
      deadLettered: sum((queue) => queue.deadLettered),
      discarded: sum((queue) => queue.discarded),
      paused: own?.paused ?? false,
      createdAt: own?.createdAt ?? (firstUse < Infinity ? firstUse : undefined),
      updatedAt:
        (kind === "topic"
          ? published?.updatedAt
          : parts.reduce((latest, queue) => Math.max(latest, queue.updatedAt), 0)) || undefined,
      settings: own?.settings ?? {},
    };
  }
}
