import { command, flag, integer, Problem, text, type Command } from "caravanserai";
import { formatDestination } from "caravanserai/messages";
import { DEAD_LETTER_QUEUE } from "../api/origins.ts";
import type { Core } from "../core/core.ts";
import { CHOICE } from "./messages.ts";
import { queueArgument, queueName, readDestination } from "./names.ts";

const SOME = {
  ...CHOICE,
  limit: integer({ short: "n", min: 1, doc: "At most this many, the oldest first." }),
} as const;
const messages = (count: number): string => `${count} ${count === 1 ? "message" : "messages"}`;

export function changeCommands(core: Core): Command[] {
  const { admin } = core;
  const { store } = core.context.storage;
  const queue = queueArgument(core);
  const left = (name: string): number => core.queues.byName.get(name)?.depth ?? 0;
  const pausing = (verb: "pause" | "resume", summary: string): Command =>
    command({
      name: `activemq:${verb}`,
      aliases: [`jms:${verb}`],
      role: "operator",
      summary,
      arguments: { queue },
      async run(values) {
        admin.setPaused(queueName(core, values.queue), verb === "pause");
        await store.flushed();
      },
    });
  return [
    pausing("pause", "Stops a queue's deliveries, across restarts too. It still takes messages."),
    pausing("resume", "Lets a paused queue deliver again."),
    command({
      name: "activemq:purge",
      aliases: ["jms:purge"],
      role: "operator",
      summary: "Deletes a queue's waiting messages.",
      arguments: { queue },
      options: SOME,
      run: async ({ queue: name, ...choice }) => ({
        purged: await admin.purge(queueName(core, name), choice),
        left: left(queueName(core, name)),
      }),
      render: ({ purged, left: rest }) => `Purged ${messages(purged)}; ${rest} left.`,
    }),
    command({
      name: "activemq:move",
      aliases: ["jms:move"],
      role: "operator",
      summary: "Moves a queue's waiting messages to another destination.",
      arguments: {
        queue,
        to: text({ required: true, doc: "A queue's name, or topic://NAME.", complete: queue.complete }),
      },
      options: SOME,
      run: async ({ queue: name, to, ...choice }) => ({
        moved: await admin.move(queueName(core, name), readDestination(core, to), choice),
        left: left(queueName(core, name)),
      }),
      render: ({ moved, left: rest }) => `Moved ${messages(moved)}; ${rest} left.`,
    }),
    command({
      name: "activemq:retry",
      aliases: ["jms:retry"],
      role: "operator",
      summary: "Sends dead letters back to where each came from: one, those that match, or all.",
      arguments: {
        queue: text({ default: DEAD_LETTER_QUEUE.name, doc: "The dead-letter queue.", complete: queue.complete }),
      },
      options: SOME,
      async run({ queue: written, ...choice }) {
        const name = queueName(core, written);
        if (name === DEAD_LETTER_QUEUE.name && !core.queues.byName.has(name)) return { retried: 0, left: 0 };
        return { retried: await admin.retry(name, choice), left: left(name) };
      },
      render: ({ retried, left: rest }, { id, selector, limit }) => {
        const why =
          " Those are in flight, new, or have no queue or subscription to return to; try parked:replay, or activemq:move.";
        const stuck = rest > 0 && (id ?? selector ?? limit) === undefined ? why : "";
        return `Retried ${messages(retried)}; ${rest} left.${stuck}`;
      },
    }),
    command({
      name: "activemq:create",
      role: "operator",
      summary: "Makes a queue, so that a virtual topic fills it before its first consumer comes.",
      arguments: { queue: text({ required: true, doc: "The queue's name." }) },
      async run(values) {
        core.router.newQueue({ kind: "queue", name: queueName(core, values.queue) });
        await store.flushed();
      },
    }),
    command({
      name: "activemq:delete",
      role: "operator",
      summary: "Deletes a queue, or a topic's retained and scheduled messages.",
      arguments: {
        destination: text({ required: true, doc: "A queue's name, or topic://NAME.", complete: queue.complete }),
      },
      options: { force: flag({ short: "f", doc: "Also when the queue has messages or consumers." }) },
      async run(values) {
        const destination = readDestination(core, values.destination);
        const info = destination.kind === "topic" ? undefined : admin.destination(destination);
        if (info && info.depth + info.scheduled + info.consumers > 0 && !values.force) {
          const message = `${formatDestination(destination)} has ${messages(info.depth + info.scheduled)} and ${info.consumers} consumers.`;
          throw new Problem("DESTINATION_IN_USE", { message, hint: "Add --force to delete it all the same." });
        }
        return { deleted: formatDestination(destination), messages: await admin.deleteDestination(destination) };
      },
      render: (result) => `Deleted ${result.deleted} with ${messages(result.messages)}.`,
    }),
    command({
      name: "activemq:unsubscribe",
      role: "operator",
      summary: "Deletes a durable subscription with its messages.",
      arguments: { name: text({ required: true, doc: "The subscription's name." }) },
      options: { clientId: text({ short: "c", doc: "Its client id; none for a shared one." }) },
      async run({ name, clientId }) {
        if (!admin.deleteSubscription(clientId, name)) {
          const owner = clientId === undefined ? "without a client id" : `of the client "${clientId}"`;
          throw new Problem("DESTINATION_UNKNOWN", {
            message: `There is no subscription "${name}" ${owner}.`,
            hint: "activemq:subscriptions lists them.",
          });
        }
        await store.flushed();
      },
    }),
    command({
      name: "activemq:unschedule",
      role: "operator",
      summary: "Deletes a scheduled message.",
      arguments: { job: text({ required: true, doc: "As activemq:scheduled shows it." }) },
      async run({ job }) {
        if (!admin.unschedule(job))
          throw new Problem("OPTION_INVALID", {
            message: `There is no job "${job}".`,
            hint: "activemq:scheduled lists them.",
          });
        await store.flushed();
      },
    }),
  ];
}
