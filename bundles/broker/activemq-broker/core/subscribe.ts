import { Problem } from "caravanserai";
import { compileSelector, formatDestination, isQueue, type Destination } from "caravanserai/messages";
import type { ConsumerOptions, Filter } from "../api/session.ts";
import type { Client } from "./client.ts";
import { QueueConsumer, type ConsumerNeeds } from "./consumer.ts";
import type { Context } from "./context.ts";
import { bestMatch, DEFAULT_POLICY } from "./settings.ts";
import { subscriptionKey, type Subscription } from "./subscription.ts";
import type { Temporaries } from "./temporaries.ts";
import type { Topics } from "./topics.ts";

export interface SubscribeNeeds extends ConsumerNeeds {
  readonly context: ConsumerNeeds["context"] & Pick<Context, "settings">;
  readonly topics: Topics;
  readonly temporaries: Temporaries;
}

function signature(filters: readonly Filter[]): string {
  const parts = filters.map(({ destination, selector, noLocal }) => [
    formatDestination(destination),
    selector?.trim() ?? "",
    noLocal === true,
  ]);
  return parts
    .map((part) => JSON.stringify(part))
    .sort()
    .join();
}

function topicsOf(filters: readonly Pick<Filter, "destination">[]): string {
  return signature(filters.map(({ destination }) => ({ destination })));
}

/** Makes a consumer. Everything is checked before anything is changed. */
export function subscribe(needs: SubscribeNeeds, connection: Client, options: ConsumerOptions): QueueConsumer {
  const { destination, selector, convertStrings, noLocal, hideDollar, data } = options;
  const members = destination ? (destination.members ?? [destination]) : [];
  const queues = members.filter(isQueue);
  const filters = members
    .filter((member) => !isQueue(member))
    .map((member) => ({ destination: member, selector, convertStrings, noLocal, hideDollar, data }));
  const compiled = compileSelector(selector, convertStrings);
  for (const member of members) {
    connection.demandRead(member);
    if (member.kind === "queue" && needs.queues.isLiteral(member.name) && !needs.queues.byName.has(member.name))
      connection.demand("create", member);
  }
  const joined = options.joins as QueueConsumer | undefined;
  const existing =
    joined && !joined.closed ? joined.subscription : findSubscription(needs, connection, options, members, filters);
  const policy = (members[0] && bestMatch(needs.context.settings.policies, members[0])) ?? DEFAULT_POLICY;
  const consumer = new QueueConsumer(needs, connection, options, compiled, options.prefetch ?? policy.prefetch);
  for (const member of queues) {
    if (member.kind === "queue") needs.queues.consumeFrom(member.name, consumer);
    else consumer.attach(needs.temporaries.existing(member).queue!);
  }
  if (destination && filters.length === 0) return consumer;
  const subscription = existing ?? needs.topics.create(connection.clientId, options.subscription);
  subscription.connection = connection;
  consumer.subscription = subscription;
  consumer.resumed = existing !== undefined;
  consumer.attach(subscription.queue);
  for (const filter of filters) {
    if (!subscription.addFilter(filter) && (options.retroactive || policy.alwaysRetroactive))
      subscription.catchUp(filter.destination, true);
  }
  return consumer;
}

/** The named subscription to resume. One that is asked for with other topics or another selector is deleted. */
function findSubscription(
  needs: SubscribeNeeds,
  connection: Client,
  options: ConsumerOptions,
  members: readonly Destination[],
  filters: readonly Filter[],
): Subscription | undefined {
  const name = options.subscription;
  if (!name) return undefined;
  if (!name.shared && connection.clientId === undefined) {
    throw new Problem("DESTINATION_INVALID", {
      message: `The subscription "${name.name}" needs a connection with a client id.`,
    });
  }
  const unfit = members.find(({ kind }) => kind !== "topic");
  if (unfit)
    throw new Problem("DESTINATION_INVALID", {
      message: `A named subscription is to topics, not to ${formatDestination(unfit)}.`,
    });
  const existing = needs.topics.named(subscriptionKey(name.shared ? undefined : connection.clientId, name.name));
  if (!existing) return undefined;
  const changed =
    existing.name!.durable !== name.durable ||
    (members.length > 0 && signature(filters) !== signature(existing.filters.map(({ written }) => written)));
  if (existing.queue.feed.attachments.length > 0 && (changed || !name.shared)) {
    throw new Problem("DESTINATION_IN_USE", { message: `The subscription "${name.name}" already has a consumer.` });
  }
  // Whoever takes over a client id must not read, or discard, what only its earlier user may.
  for (const { destination } of existing.filters) connection.demand("read", destination);
  const sameTopics = topicsOf(filters) === topicsOf(existing.filters) && existing.name!.durable === name.durable;
  if (!changed || (options.keepsMessages && sameTopics)) return existing;
  const { depth } = existing.queue;
  if (depth > 0)
    needs.context.reporter.warnRarely(
      `emptied ${existing.key}`,
      `The subscription "${name.name}" has another topic or selector now, so its ${depth} messages were dropped.`,
    );
  needs.topics.delete(existing);
  return undefined;
}
