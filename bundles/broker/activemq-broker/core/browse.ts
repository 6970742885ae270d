import { Problem } from "caravanserai";
import { formatDestination, isQueue, type Destination, type Message, type Selector } from "caravanserai/messages";
import { failuresOf, type Entry } from "./entry.ts";
import type { Core } from "./core.ts";
import type { Queue } from "./queue.ts";

const PASSED_OVER_PER_TURN = 1000;

function queuesOf(core: Core, destination: Destination): Queue[] {
  if (destination.members) return destination.members.flatMap((member) => queuesOf(core, member));
  if (!isQueue(destination))
    throw new Problem("DESTINATION_INVALID", {
      message: `Only a queue can be browsed, not ${formatDestination(destination)}.`,
    });
  if (destination.kind === "temp-queue") return [core.temporaries.existing(destination).queue!];
  const queue = core.queues.byName.get(destination.name);
  return queue ? [queue] : core.queues.matching(destination.name);
}

/** The entries that the queue holds now, or nothing for each that is passed over, so that the reader can take breaks. It does not read the first `skip`. */
export function* inspect(
  core: Core,
  queue: Queue,
  selector: Selector | undefined,
  skip = 0,
): Generator<[Entry, Message] | undefined, void> {
  const newest = core.sequence;
  let unread = skip;
  for (const entry of queue.entries()) {
    const present = entry.sequence <= newest && !(entry.expiration !== undefined && entry.expiration <= Date.now());
    const message = present && unread-- <= 0 ? queue.load(entry) : undefined;
    yield message && selector?.matches(message, failuresOf(entry)) !== false ? [entry, message] : undefined;
  }
}

/** Yields nothing only with `goOn`, which it then calls in the next turn. */
export function browse(
  core: Core,
  destination: Destination,
  selector: Selector | undefined,
  goOn?: () => void,
): IterableIterator<Message | undefined> {
  const queues = queuesOf(core, destination);
  return (function* () {
    let passedOver = 0;
    for (const queue of queues) {
      for (const found of inspect(core, queue, selector)) {
        if (found) yield found[1];
        else if (goOn && ++passedOver % PASSED_OVER_PER_TURN === 0) {
          setImmediate(() => core.guard(goOn));
          yield undefined;
        }
      }
    }
  })();
}
