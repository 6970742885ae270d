import { isWildcard, type Destination } from "caravanserai/messages";
import type { DestinationInfo } from "../api/admin.ts";
import type { Context } from "./context.ts";
import type { Queue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Temporaries } from "./temporaries.ts";
import type { Topics } from "./topics.ts";

export interface DescribeNeeds {
  readonly context: Pick<Context, "settings">;
  readonly queues: Queues;
  readonly topics: Topics;
  readonly temporaries: Temporaries;
  readonly scheduler: Scheduler;
}

export function topicNames({ topics, context }: DescribeNeeds): Set<string> {
  const subscribed = [...topics.subscriptions].flatMap(({ filters }) => filters.map(({ destination }) => destination));
  const literal = [...context.settings.destinations, ...subscribed]
    .filter(({ kind, name }) => kind === "topic" && !isWildcard(name))
    .map(({ name }) => name);
  return new Set([...topics.known.keys(), ...topics.history.retainedTopics(), ...literal]);
}

function sumsOf(parts: readonly Queue[], destination: Destination, scheduler: Scheduler): DestinationInfo {
  const sum = (figure: (queue: Queue) => number): number => parts.reduce((total, queue) => total + figure(queue), 0);
  return {
    kind: destination.kind,
    name: destination.name,
    depth: sum((queue) => queue.depth),
    bytes: sum((queue) => queue.bodyBytes),
    inFlight: sum((queue) => queue.inFlight),
    scheduled: scheduler.countFor(destination),
    consumers: sum((queue) => queue.feed.attachments.length),
    enqueued: sum((queue) => queue.enqueued),
    dequeued: sum((queue) => queue.dequeued),
    expired: sum((queue) => queue.expired),
    deadLettered: sum((queue) => queue.deadLettered),
    discarded: sum((queue) => queue.discarded),
    paused: false,
    createdAt: undefined,
    updatedAt: parts.reduce((latest, queue) => Math.max(latest, queue.updatedAt), 0) || undefined,
    settings: {},
  };
}

/** A topic's figures are the sums over the subscriptions that match it. */
function describeTopic({ topics, scheduler }: DescribeNeeds, destination: Destination): DestinationInfo {
  const filters = topics.filtersFor(destination);
  const sums = sumsOf([...new Set(filters.map(({ subscription }) => subscription.queue))], destination, scheduler);
  const published = destination.kind === "topic" ? topics.known.get(destination.name) : undefined;
  // A wildcard's subscriber may be older than the topic.
  const firstUse = filters
    .filter((filter) => filter.destination.name === destination.name)
    .reduce(
      (first, { subscription }) => Math.min(first, subscription.queue.createdAt),
      published?.createdAt ?? Infinity,
    );
  const createdAt = firstUse < Infinity ? firstUse : undefined;
  if (destination.kind !== "topic") return { ...sums, createdAt };
  return { ...sums, createdAt, enqueued: published?.enqueued ?? 0, updatedAt: published?.updatedAt || undefined };
}

export function describeDestination(needs: DescribeNeeds, destination: Destination): DestinationInfo {
  const { kind, name } = destination;
  if (kind === "topic" || kind === "temp-topic") return describeTopic(needs, destination);
  const queue = kind === "queue" ? needs.queues.existing(name) : needs.temporaries.existing(destination).queue!;
  const { paused, createdAt, settings } = queue;
  return { ...sumsOf([queue], destination, needs.scheduler), paused, createdAt, settings };
}
