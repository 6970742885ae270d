import { command, text, type Command } from "caravanserai";
import type { DestinationInfo } from "../api/admin.ts";
import { formatDestination, isQueue, matchesName } from "../api/destination.ts";
import type { Core } from "../core/core.ts";

const pattern = text({ default: ">", doc: "Which names to list, such as orders.>" });

export function listingCommands(core: Core): Command[] {
  const { admin } = core;
  const listed = (wanted: string, queues: boolean): DestinationInfo[] =>
    admin.destinations().filter((info) => isQueue(info) === queues && matchesName(wanted, info.name)).sort((a, b) => (a.name < b.name ? -1 : 1));
  const nameOf = (info: DestinationInfo): string => (info.kind.startsWith("temp") ? formatDestination(info) : info.name);
  return [
    command({
      name: "activemq:queues", aliases: ["activemq:list", "activemq:dstat", "jms:queues"], role: "viewer",
      summary: "Lists the queues, with their depth in messages and bytes.",
      arguments: { pattern },
      run: (values) => listed(values.pattern, true).map((info) => {
        const { depth, bytes, inFlight, scheduled, consumers, enqueued, dequeued, expired, deadLettered: dead, discarded, paused } = info;
        return { name: nameOf(info), depth, bytes, inFlight, scheduled, consumers, enqueued, dequeued, expired, dead, discarded, state: paused ? "paused" : "active" };
      }),
    }),
    command({
      name: "activemq:topics", aliases: ["jms:topics"], role: "viewer",
      summary: "Lists the topics in use, with what waits for their subscribers.",
      arguments: { pattern },
      run: (values) => listed(values.pattern, false).map((info) => {
        const { consumers, enqueued, depth, bytes, scheduled } = info;
        return { name: nameOf(info), consumers, enqueued, depth, bytes, scheduled };
      }),
    }),
    command({
      name: "activemq:subscriptions", role: "viewer", summary: "Lists the subscriptions to topics, with what waits in each and what was dropped.",
      run: () => admin.subscriptions().map(({ clientId = "", name = "", durable, filters, consumers, depth, bytes, discarded }) => {
        const topics = filters.map(({ destination, selector }) => (selector ? `${destination.name} (${selector})` : destination.name)).join(", ");
        return { clientId, name, durable, topics, consumers, depth, bytes, discarded };
      }),
    }),
    command({
      name: "activemq:scheduled", role: "viewer", summary: "Lists the scheduled messages, the soonest first; at most 1000.",
      run() {
        const jobs = [];
        for (const { job, due, repeats, message } of admin.scheduled()) {
          if (jobs.push({ job, due: new Date(due).toISOString(), repeats, destination: formatDestination(message.destination), id: message.id }) === 1000) break;
        }
        return jobs;
      },
    }),
    command({
      name: "activemq:info", aliases: ["activemq:bstat", "jms:info"], role: "viewer", summary: "Shows the broker's totals and limits.",
      run() {
        const { brokerName, limits } = core.settings;
        const { memoryBytes, storeBytes, temporaryBytes, diskBytes } = admin.usage();
        const connections = admin.connections();
        return {
          name: brokerName, queues: core.queues.byName.size, subscriptions: core.topics.subscriptions.size, connections: connections.length,
          messages: core.workload.undelivered(), memoryBytes, memoryLimit: limits.memory, storeBytes, storeLimit: limits.store,
          temporaryBytes, temporaryLimit: limits.temporary, diskBytes, blocked: connections.find(({ blocked }) => blocked)?.blocked ?? "no",
        };
      },
    }),
    command({
      name: "activemq:count", aliases: ["jms:count"], role: "viewer", summary: "Prints how many messages a queue holds.",
      arguments: { queue: queueArgument(core) },
      run: ({ queue }) => core.queues.existing(queueName(queue)).depth,
    }),
  ];
}

export function queueArgument(core: Core): ReturnType<typeof text<{ required: true; doc: string }>> {
  return text({ required: true, doc: "The queue's name.", complete: () => core.queues.byName.keys() });
}

export function queueName(written: string): string {
  return written.replace(/^queue:\/\//, "");
}
