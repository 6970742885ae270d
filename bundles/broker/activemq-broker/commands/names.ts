import { Problem, text } from "caravanserai";
import { parseDestination, queue, type Destination } from "caravanserai/messages";
import type { Core } from "../core/core.ts";

/** As routes and STOMP clients write the kind. Taken for part of a name, it would make a queue that nobody reads. */
const KIND =
  /(^|,)\s*(?:(?:(?:jms|activemq|amq):)?(queue|topic):(?:\/\/)?|\/(queue|topic)\/|(?:jms|activemq|amq):(?:\/\/)?)/gi;

export function queueArgument(core: Core): ReturnType<typeof text<{ required: true; doc: string }>> {
  return text({ required: true, doc: "The queue's name.", complete: () => core.queues.byName.keys() });
}

/** A queue that has this very name comes first, so that a client's oddly named one can be managed. */
export function readDestination({ queues }: Core, written: string): Destination {
  if (queues.byName.has(written)) return queue(written);
  return parseDestination(
    written.replaceAll(
      KIND,
      (_, comma: string, route?: string, stomp?: string) => `${comma}${(route ?? stomp ?? "queue").toLowerCase()}://`,
    ),
  );
}

export function queueName(core: Core, written: string): string {
  const { kind, name, members } = readDestination(core, written);
  if (kind === "queue" && !members) return name;
  throw new Problem("DESTINATION_INVALID", {
    message: `This command takes one queue, not ${written}.`,
    hint: "activemq:queues lists them, and activemq:subscriptions what waits on topics.",
  });
}
