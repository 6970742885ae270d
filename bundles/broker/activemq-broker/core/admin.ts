import { setImmediate as nextTurn } from "node:timers/promises";
import { Problem } from "caravanserai";
import {
  compileSelector,
  createMessage,
  formatDestination,
  isQueue,
  isTemporary,
  topic,
  type Destination,
  type Message,
} from "caravanserai/messages";
import type {
  BrokerAdmin,
  BrokerUsage,
  Choice,
  ConnectionInfo,
  DeadLetter,
  DestinationInfo,
  QueueSettings,
  ScheduledInfo,
  Staying,
  SubscriptionInfo,
} from "../api/admin.ts";
import { isDeadLetter } from "../api/origins.ts";
import { inspect, type Found } from "./browse.ts";
import type { BrokerConnection } from "./connection.ts";
import type { Context } from "./context.ts";
import { describeDeadLetter, originalIdOf, type DeadLetters } from "./dead-letters.ts";
import { describeDestination, topicNames, type DescribeNeeds } from "./describe.ts";
import { IN_FLIGHT, type Entry } from "./entry.ts";
import type { Plan } from "./plan.ts";
import type { Queue } from "./queue.ts";
import { refusalFor } from "./refusals.ts";
import { checkName, type Router } from "./router.ts";
import { subscriptionKey } from "./subscription.ts";

/** Handled between two flushes, so that an operation on a long queue holds up nobody. */
const BATCH_MESSAGES = 1000;
const BATCH_BYTES = 1 << 20;

interface Needs extends DescribeNeeds {
  readonly context: Pick<Context, "storage" | "settings">;
  readonly router: Router;
  readonly deadLetters: DeadLetters;
  readonly connections: ReadonlySet<BrokerConnection>;
  readonly closed: boolean;
}

/** The id of a message also finds the dead letters of its copies. Without an id, any message will do. */
export function hasId(message: Message, id: string | undefined): boolean {
  return id === undefined || message.id === id || originalIdOf(message) === id;
}

function claimOn(queue: Queue, { entry, message }: Found, { isBusy }: Choice): Staying | undefined {
  if (entry.status === IN_FLIGHT) return "held";
  return isDeadLetter(message) && isBusy?.(queue.destination.name, queue.keyOf(entry)) ? "busy" : undefined;
}

export class Admin implements BrokerAdmin {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  destinations(): DestinationInfo[] {
    const temporary = [...this.#needs.temporaries.all.values()]
      .map(({ destination }) => destination)
      .filter((destination) => !isQueue(destination));
    return [
      ...this.queues(),
      ...[...[...topicNames(this.#needs)].map(topic), ...temporary].map((destination) =>
        describeDestination(this.#needs, destination),
      ),
    ];
  }

  queues(): DestinationInfo[] {
    const { queues, temporaries } = this.#needs;
    return [...queues.byName.values(), ...temporaries.all.values()]
      .map(({ destination }) => destination)
      .filter(isQueue)
      .map((destination) => describeDestination(this.#needs, destination));
  }

  destination(destination: Destination): DestinationInfo | undefined {
    const { queues, temporaries } = this.#needs;
    if (isTemporary(destination))
      return temporaries.all.has(formatDestination(destination))
        ? describeDestination(this.#needs, destination)
        : undefined;
    return (destination.kind === "queue" ? queues.byName : topicNames(this.#needs)).has(destination.name)
      ? describeDestination(this.#needs, destination)
      : undefined;
  }

  reaches(destination: Destination): boolean {
    const { router, temporaries } = this.#needs;
    return isTemporary(destination)
      ? temporaries.all.has(formatDestination(destination))
      : !router.wouldCreate(destination);
  }

  subscriptions(): SubscriptionInfo[] {
    return [...this.#needs.topics.subscriptions].map(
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
    return [...this.#needs.connections].map(
      ({ id, options: { protocol, clientId, user, remoteAddress }, consumers, sends }) => ({
        id,
        protocol,
        clientId,
        user,
        remoteAddress,
        consumers: consumers.size,
        blocked: sends.blocked,
      }),
    );
  }

  scheduled(): IterableIterator<ScheduledInfo> {
    return this.#needs.scheduler.list();
  }

  usage(): BrokerUsage {
    const { storage } = this.#needs.context;
    return {
      memoryBytes: storage.queueBytes + storage.subscriberBytes + storage.transactionBytes,
      storeBytes: storage.storedBytes,
      diskBytes: storage.store.diskBytes,
      temporaryBytes: storage.temporaryBytes,
    };
  }

  *deadLetters(): IterableIterator<DeadLetter> {
    for (const queue of [...this.#needs.queues.byName.values()].filter((each) => each.holdsDeadLetters)) {
      for (const found of inspect(queue, { filter: isDeadLetter })) {
        if (found) yield describeDeadLetter(queue, found.entry, found.message);
      }
    }
  }

  deadLetter(name: string, key: number): DeadLetter | undefined {
    const queue = this.#needs.queues.byName.get(name);
    if (!queue) return undefined;
    for (const found of inspect(queue, { filter: isDeadLetter, keys: [key] })) {
      if (found) return describeDeadLetter(queue, found.entry, found.message);
    }
    return undefined;
  }

  declareQueue(name: string, settings?: QueueSettings): DestinationInfo {
    const { queues } = this.#needs;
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
    return describeDestination(this.#needs, queue.destination);
  }

  async deleteDestination(destination: Destination): Promise<number> {
    const { queues, topics, temporaries, scheduler, context } = this.#needs;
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
    await context.storage.store.flushed();
    return count;
  }

  deleteSubscription(clientId: string | undefined, name: string): boolean {
    const subscription = this.#needs.topics.named(subscriptionKey(clientId, name));
    if (subscription) this.#needs.topics.delete(subscription);
    return subscription !== undefined;
  }

  unschedule(job: string): boolean {
    return this.#needs.scheduler.cancel(job);
  }

  setPaused(name: string, paused: boolean): void {
    const queue = this.#needs.queues.existing(name);
    queue.paused = paused;
    this.#needs.queues.save(queue);
    queue.feed.wake();
  }

  purge(name: string, choice: Choice = {}): Promise<number> {
    return this.take(name, choice, () => true);
  }

  move(name: string, to: Destination, choice: Choice = {}): Promise<number> {
    return this.#transfer(name, choice, (plan, message) => {
      this.#needs.router.route(plan, createMessage(to, message.body, message), undefined);
      if (plan.routed > 0) return true;
      throw new Problem("DESTINATION_INVALID", {
        message: `Nothing would receive the message ${message.id} at ${formatDestination(to)}, so it stays in ${name}.`,
      });
    });
  }

  retry(name: string, choice: Choice = {}, mend?: (message: Message) => Message): Promise<number> {
    return this.#transfer(name, choice, (plan, letter) => {
      const original = this.#needs.deadLetters.original(letter);
      if (original) plan.place(original.queue, mend?.(original.message) ?? original.message);
      return original !== undefined;
    });
  }

  /** Removes each chosen message that `accept` agrees to. */
  async take(name: string, choice: Choice, accept: (message: Message, entry: Entry) => boolean): Promise<number> {
    const { selector, id, keys, filter, limit = Infinity, onLeft } = choice;
    const { store } = this.#needs.context.storage;
    const queue = this.#needs.queues.existing(name);
    let taken = 0;
    let seen = 0;
    for (const found of inspect(queue, { selector: compileSelector(selector), keys, filter })) {
      if (found && taken < limit && hasId(found.message, id)) {
        const claim = claimOn(queue, found, choice);
        if (!claim && accept(found.message, found.entry)) {
          queue.remove(found.entry);
          queue.dequeued++;
          taken++;
        } else {
          onLeft?.(claim ?? "refused");
        }
      }
      if (++seen % BATCH_MESSAGES === 0 || store.unflushedBytes > BATCH_BYTES) {
        await store.flushed();
        await nextTurn();
      }
      if (taken >= limit || this.#needs.closed) break;
    }
    await store.flushed();
    return taken;
  }

  #transfer(name: string, choice: Choice, place: (plan: Plan, message: Message) => boolean): Promise<number> {
    return this.take(name, choice, (message, entry) => {
      const plan = this.#needs.router.plan();
      if (!place(plan, message)) return false;
      // The old copy's disk comes back only later, so a move needs room for the new one.
      const { store } = this.#needs.context.storage;
      if (entry.record !== 0 && !store.hasRoom(entry.size)) {
        plan.abandon();
        throw refusalFor({ reason: store.shortage, kind: "full" });
      }
      plan.commit();
      return true;
    });
  }
}
