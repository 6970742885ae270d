import { command, flag, integer, Problem, text, type Command } from "caravanserai";
import { formatDestination } from "caravanserai/messages";
import { DEAD_LETTER_QUEUE } from "../api/origins.ts";
import type { Core } from "../core/core.ts";
import { accounted, CHOICE, heldNote, messages } from "./choice.ts";
import { queueArgument, queueName, readDestination } from "./names.ts";

const SOME = {
  ...CHOICE,
  limit: integer({ short: "n", min: 1, doc: "At most this many, the oldest first." }),
} as const;

function report(verb: string, count: number, { left, note }: { left: number; note?: string | undefined }): string {
  return `${verb} ${messages(count)}; ${left} left. ${note ?? ""}`.trimEnd();
}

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
        const name = queueName(core, values.queue);
        admin.setPaused(name, verb === "pause");
        await store.flushed();
        const held = admin.destination({ kind: "queue", name })?.inFlight ?? 0;
        return verb === "pause" && held > 0 ? heldNote(held) : undefined;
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
      async run({ queue: written, ...some }) {
        const name = queueName(core, written);
        const { count, note } = await accounted(some, (choice) => admin.purge(name, choice));
        return { purged: count, left: left(name), note };
      },
      render: (result) => report("Purged", result.purged, result),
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
      async run({ queue: written, to, ...some }) {
        const name = queueName(core, written);
        const { count, note } = await accounted(some, (choice) => admin.move(name, readDestination(core, to), choice));
        return { moved: count, left: left(name), note };
      },
      render: (result) => report("Moved", result.moved, result),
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
      async run({ queue: written, ...some }) {
        const name = queueName(core, written);
        if (name === DEAD_LETTER_QUEUE.name && !core.queues.byName.has(name)) return { retried: 0, left: 0 };
        const { count, note } = await accounted(some, (choice) => admin.retry(name, choice));
        return { retried: count, left: left(name), note };
      },
      render: (result) => report("Retried", result.retried, result),
    }),
    command({
      name: "activemq:create",
      role: "operator",
      summary: "Makes a queue, so that a virtual topic fills it before its first consumer comes.",
      arguments: { queue: text({ required: true, doc: "The queue's name." }) },
      async run(values) {
        const name = queueName(core, values.queue);
        if (core.queues.byName.has(name)) return `The queue ${name} exists already.`;
        core.router.newQueue({ kind: "queue", name });
        await store.flushed();
        return undefined;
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
