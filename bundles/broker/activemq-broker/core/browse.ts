import { Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import { formatDestination, isQueue, type Destination, type Message, type Selector } from "caravanserai/messages";
import { failuresOf, type Block, type Entry } from "./entry.ts";
import type { Queue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import type { Temporaries } from "./temporaries.ts";

const PASSED_OVER_PER_TURN = 1000;

interface Needs {
  readonly queues: Queues;
  readonly temporaries: Temporaries;
}

export interface Search {
  readonly selector?: Selector;
  readonly filter?: (message: Message) => boolean;
  /** Only the messages with these keys are read. */
  readonly keys?: readonly number[];
  /** So many are passed over unread. */
  readonly skip?: number;
}

export interface Found {
  readonly entry: Entry;
  readonly message: Message;
}

function queuesOf(needs: Needs, destination: Destination): Queue[] {
  if (destination.members) return destination.members.flatMap((member) => queuesOf(needs, member));
  if (!isQueue(destination)) {
    throw new Problem("DESTINATION_INVALID", {
      message: `Only a queue can be browsed, not ${formatDestination(destination)}.`,
    });
  }
  if (destination.kind === "temp-queue") return [needs.temporaries.existing(destination).queue!];
  const queue = needs.queues.byName.get(destination.name);
  return queue ? [queue] : needs.queues.matching(destination.name);
}

function mayHoldAny(keys: readonly number[]): (block: Block) => boolean {
  const first = keys.reduce((least, key) => Math.min(least, key), Infinity);
  const last = keys.reduce((most, key) => Math.max(most, key), 0);
  return ({ firstRecord, lastRecord }) => firstRecord <= last && first <= lastRecord;
}

/**
 * The messages that the queue holds now, and nothing for each that is passed over, so that the reader can take breaks.
 */
export function* inspect(
  queue: Queue,
  { selector, filter, keys, skip = 0 }: Search,
): Generator<Found | undefined, void> {
  const { newestSequence } = queue;
  const missing = keys && new Set(keys);
  let unread = skip;
  for (const entry of queue.entries(keys && mayHoldAny(keys))) {
    const expired = entry.expiration !== undefined && entry.expiration <= clock.now();
    const chosen = !missing || missing.delete(queue.keyOf(entry));
    const message = chosen && !expired && entry.sequence <= newestSequence && unread-- <= 0 && queue.load(entry);
    const matches = message && selector?.matches(message, failuresOf(entry)) !== false && filter?.(message) !== false;
    yield matches ? { entry, message } : undefined;
    if (missing?.size === 0) return;
  }
}

function* messagesOf(queues: Queue[], search: Search, goOn?: () => void): Generator<Message | undefined, void> {
  let passedOver = 0;
  for (const queue of queues) {
    for (const found of inspect(queue, search)) {
      if (found) {
        yield found.message;
      } else if (goOn && ++passedOver % PASSED_OVER_PER_TURN === 0) {
        setImmediate(goOn);
        yield undefined;
      }
    }
  }
}

/** Yields nothing only with `goOn`, which it then calls in the next turn. */
export function browse(
  needs: Needs,
  destination: Destination,
  search: Search,
  goOn?: () => void,
): IterableIterator<Message | undefined> {
  return messagesOf(queuesOf(needs, destination), search, goOn);
}
