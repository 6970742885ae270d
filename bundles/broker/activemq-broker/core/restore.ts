import { Problem } from "caravanserai";
import type { Store } from "caravanserai/journal";
import { bodySizeOf } from "caravanserai/messages";
import { DEAD_LETTER_QUEUE, isDeadLetter } from "../api/origins.ts";
import type { Context } from "./context.ts";
import type { Entry } from "./entry.ts";
import type { Queue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import type { Scheduler } from "./scheduler.ts";
import { RETAINED_TAG, RUNNING_TAG, SCHEDULED_TAG, SHARED_BODY_TAG, SPILLED_TAG, type Storage } from "./storage.ts";
import type { Topics } from "./topics.ts";

/** Of the broker's records and maps. The first write of a later format must store its number under this key. */
const FORMAT = 1;
/** How much a start reads to learn the sizes of bodies, and the least that one read counts as. */
const MEASURED_BYTES = 8 << 20;
const LEAST_READ_BYTES = 4096;

interface Needs {
  readonly context: Pick<Context, "storage">;
  readonly queues: Queues;
  readonly topics: Topics;
  readonly scheduler: Scheduler;
}

export function checkFormat(store: Store): void {
  const format = store.map<number>("broker").get("format") ?? 1;
  if (format > FORMAT) {
    const message = `The broker's store has format ${format}, and this release reads up to ${FORMAT}.`;
    throw new Problem("JOURNAL_FAILED", { message, hint: "Run the release that wrote it, or a later one." });
  }
}

/**
 * Reading a whole backlog would hold up the start, so the rest of a long one is taken to have headers like the last
 * that was read.
 */
function bodyMeasurer(storage: Storage): (queue: Queue, entry: Entry) => Entry {
  const headerSizes = new Map<Queue, number>();
  let left = MEASURED_BYTES;
  return (queue, entry) => {
    const message = left > 0 || !headerSizes.has(queue) ? storage.load(entry) : undefined;
    left -= Math.max(entry.size, LEAST_READ_BYTES);
    if (message) headerSizes.set(queue, entry.size - bodySizeOf(message));
    // The first release set no mark on dead letters.
    if (message && isDeadLetter(message)) queue.holdsDeadLetters = true;
    entry.bodySize = Math.max(0, entry.size - (headerSizes.get(queue) ?? 0));
    return entry;
  };
}

/** Rebuilds the broker from its store. Bodies stay on disk. */
export function restore({ context: { storage }, queues, topics, scheduler }: Needs): void {
  const { store } = storage;
  queues.restore();
  topics.restore();
  const owners = new Map<number, Queue>();
  for (const queue of [
    ...queues.byName.values(),
    ...[...topics.subscriptions].map((subscription) => subscription.queue),
  ]) {
    owners.set(queue.tag, queue);
    storage.nextTag = Math.max(storage.nextTag, queue.tag + 1);
  }
  const measured = bodyMeasurer(storage);
  const bodies: number[] = [];
  const orphans: [record: number, mark: number, length: number][] = [];
  store.forEach((record, tag, mark, length) => {
    const owner = owners.get(tag);
    if (owner) owner.restore(measured(owner, storage.recovered(record, mark, length)));
    else if (tag === SHARED_BODY_TAG) bodies.push(record);
    else if (tag === SPILLED_TAG) store.remove(record);
    else if (tag === SCHEDULED_TAG) scheduler.restore(record);
    else if (tag === RETAINED_TAG) topics.history.restore(record);
    else if (tag !== RUNNING_TAG) {
      storage.nextTag = Math.max(storage.nextTag, tag + 1);
      orphans.push([record, mark, length]);
    }
  });
  // Only damage leaves messages without their queue. They still say where they were going.
  const adopters = new Set<Queue>();
  for (const orphan of orphans) {
    const entry = storage.recovered(...orphan);
    const destination = storage.load(entry)?.destination;
    const queue = queues.obtain(destination?.kind === "queue" ? destination.name : DEAD_LETTER_QUEUE.name);
    queue.restore(measured(queue, entry));
    adopters.add(queue);
  }
  for (const queue of adopters) queue.reorder((entry) => entry.record);
  for (const body of bodies) if (!storage.isReferredTo(body)) store.remove(body);
}
