import { choice, command, flag, integer, text, type Command } from "caravanserai";
import { compileSelector, formatDestination, isQueue, matchesName, type Message } from "caravanserai/messages";
import type { DestinationInfo } from "../api/admin.ts";
import type { Core } from "../core/core.ts";
import { DEAD_LETTER_QUEUE } from "../api/origins.ts";
import { inspect } from "../core/browse.ts";
import { readInTurns } from "../turns.ts";
import { CHOICE, readChoice } from "./choice.ts";
import { describe } from "./messages.ts";
import { queueArgument, queueName } from "./names.ts";

const SCHEDULED_BODY_LENGTH = 200;
const pattern = text({ default: ">", doc: "Which names to list, such as orders.>" });

const timeOf = (milliseconds: number | undefined): Date | undefined =>
  milliseconds === undefined ? undefined : new Date(milliseconds);

function contentOf(message: Message): object {
  const { properties, body } = describe(message, 0, SCHEDULED_BODY_LENGTH);
  return { properties, body };
}

function deadLetterQueues({ queues, topics }: Core): Set<string> {
  const sources = [...queues.byName.values(), ...[...topics.subscriptions].map(({ queue }) => queue)];
  const targets = sources.flatMap(
    ({ settings, policy, subscription, destination }) =>
      settings.deadLetter ?? policy.deadLetters.target(subscription?.subject ?? destination) ?? [],
  );
  // One whose source has been deleted is the target of nothing.
  const holders = sources.filter((queue) => queue.holdsDeadLetters).map((queue) => queue.destination);
  return new Set([DEAD_LETTER_QUEUE, ...targets, ...holders].filter(isQueue).map(({ name }) => name));
}

export function listingCommands(core: Core): Command[] {
  const { admin } = core;
  const listed = (wanted: string, queues: boolean): DestinationInfo[] =>
    (queues ? admin.queues() : admin.destinations())
      .filter((info) => isQueue(info) === queues && matchesName(wanted, info.name))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  const nameOf = (info: DestinationInfo): string =>
    info.kind.startsWith("temp") ? formatDestination(info) : info.name;
  return [
    command({
      name: "activemq:queues",
      aliases: ["activemq:list", "jms:queues"],
      role: "viewer",
      summary: "Lists the queues, with their depth in messages and bytes.",
      arguments: { pattern },
      options: {
        long: flag({
          short: "l",
          doc: "Adds when each was created and last took or gave a message, and whether dead letters go to it.",
        }),
      },
      run(values) {
        const dead = values.long ? deadLetterQueues(core) : undefined;
        return listed(values.pattern, true).map((info) => {
          const {
            depth,
            bytes,
            inFlight,
            scheduled,
            consumers,
            enqueued,
            dequeued,
            expired,
            deadLettered,
            discarded,
            paused,
          } = info;
          const more = dead && {
            created: timeOf(info.createdAt),
            updated: timeOf(info.updatedAt),
            takesDeadLetters: dead.has(info.name),
          };
          const counts = { enqueued, dequeued, expired, dead: deadLettered, discarded };
          return {
            name: nameOf(info),
            depth,
            bytes,
            inFlight,
            scheduled,
            consumers,
            ...counts,
            state: paused ? "paused" : "active",
            ...more,
          };
        });
      },
    }),
    command({
      name: "activemq:dstat",
      role: "viewer",
      summary: "Lists queues and topics with their main counts, as ActiveMQ's command does.",
      arguments: { kind: choice(["all", "queues", "topics"], { default: "all", doc: "Which to list." }) },
      run: ({ kind }) =>
        [...(kind === "topics" ? [] : listed(">", true)), ...(kind === "queues" ? [] : listed(">", false))].map(
          ({ name, depth, consumers, enqueued, dequeued, kind: own }) => ({
            name,
            depth,
            consumers,
            enqueued,
            dequeued,
            kind: own,
          }),
        ),
    }),
    command({
      name: "activemq:consumers",
      role: "viewer",
      summary: "Lists the consumers of a queue.",
      arguments: { queue: queueArgument(core) },
      run(values) {
        const attached = new Set(
          core.queues.existing(queueName(core, values.queue)).feed.attachments.map(({ consumer }) => consumer),
        );
        return [...core.connections].flatMap(({ options: { protocol, clientId, user, remoteAddress }, consumers }) =>
          [...consumers]
            .filter((consumer) => attached.has(consumer))
            .map(({ selector, delivered }) => ({
              protocol,
              clientId,
              user,
              remoteAddress,
              selector: selector?.text,
              delivered,
            })),
        );
      },
    }),
    command({
      name: "activemq:topics",
      aliases: ["jms:topics"],
      role: "viewer",
      summary: "Lists the topics in use, with what waits for their subscribers.",
      arguments: { pattern },
      options: {
        long: flag({
          short: "l",
          doc: "Adds when each was first used since the broker started, and when it last took a message.",
        }),
      },
      run: (values) =>
        listed(values.pattern, false).map((info) => {
          const { consumers, enqueued, depth, bytes, scheduled } = info;
          const times = values.long && { created: timeOf(info.createdAt), updated: timeOf(info.updatedAt) };
          return { name: nameOf(info), consumers, enqueued, depth, bytes, scheduled, ...times };
        }),
    }),
    command({
      name: "activemq:subscriptions",
      role: "viewer",
      summary: "Lists the subscriptions to topics, with what waits in each and what was dropped.",
      run: () =>
        admin
          .subscriptions()
          .map(({ clientId = "", name = "", durable, filters, consumers, depth, bytes, discarded }) => {
            const topics = filters
              .map(({ destination, selector }) => (selector ? `${destination.name} (${selector})` : destination.name))
              .join(", ");
            return { clientId, name, durable, topics, consumers, depth, bytes, discarded };
          }),
    }),
    command({
      name: "activemq:scheduled",
      role: "viewer",
      summary: "Lists the scheduled messages, the soonest first.",
      options: {
        to: text({ doc: "Only those whose destination holds this text." }),
        limit: integer({ short: "n", default: 1000, min: 1, max: 100_000, doc: "The most to list." }),
        long: flag({ short: "l", doc: "Adds each one's properties and the start of its body; for operators." }),
      },
      async run({ to = "", limit, long }, call) {
        if (long) call.requireRole("operator", "Reading messages");
        const jobs: object[] = [];
        await readInTurns(admin.scheduled(), call.signal, ({ job, due, repeats, cron, message }) => {
          const destination = formatDestination(message.destination);
          if (destination.includes(to)) {
            const content = long && contentOf(message);
            jobs.push({
              job,
              due: new Date(due).toISOString(),
              repeats,
              cron,
              destination,
              id: message.id,
              ...content,
            });
          }
          return jobs.length === limit ? "enough" : "more";
        });
        return jobs;
      },
    }),
    command({
      name: "activemq:info",
      aliases: ["activemq:bstat", "jms:info"],
      role: "viewer",
      summary: "Shows the broker's totals and limits.",
      run() {
        const { brokerName, limits } = core.configuration;
        const { memoryBytes, storeBytes, temporaryBytes, diskBytes } = admin.usage();
        const connections = admin.connections();
        return {
          name: brokerName,
          queues: core.queues.byName.size,
          subscriptions: core.topics.subscriptions.size,
          connections: connections.length,
          messages: core.workload.undelivered(),
          scheduled: core.scheduler.size,
          memoryBytes,
          memoryLimit: limits.memory,
          storeBytes,
          storeLimit: limits.store,
          temporaryBytes,
          temporaryLimit: limits.temporary,
          diskBytes,
          blocked: connections.find(({ blocked }) => blocked)?.blocked ?? "no",
        };
      },
    }),
    command({
      name: "activemq:count",
      aliases: ["jms:count"],
      role: "viewer",
      summary: "Prints how many messages a queue holds.",
      arguments: { queue: queueArgument(core) },
      options: { selector: CHOICE.selector },
      async run({ queue: name, ...written }, call) {
        const queue = core.queues.existing(queueName(core, name));
        const selector = compileSelector(readChoice(written).selector);
        if (!selector) return queue.depth;
        call.requireRole("operator", "Counting by a selector");
        let matches = 0;
        await readInTurns(inspect(queue, { selector }), call.signal, (found) => {
          if (found) matches++;
          return "more";
        });
        return matches;
      },
    }),
  ];
}
