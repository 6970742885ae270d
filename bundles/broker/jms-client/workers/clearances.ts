import { clock, forgetOldest } from "caravanserai/internal";
import { isTemporary, type Destination, type Message } from "caravanserai/messages";

/** The main process is asked for room for this much at a time, and its answer holds for this long. */
const CLEARED_BYTES = 512 << 10;
const CLEARED_MS = 250;
const MOST_DESTINATIONS = 1000;

interface Clearance {
  /** Negative if there was no room. */
  bytes: number;
  readonly until: number;
}

/** The broker may refuse such a message for its own sake, however much room there is. */
function needsAnswer({ destination, properties }: Message): boolean {
  if ((destination.members ?? [destination]).some(isTemporary)) return true;
  if (properties.size > 0) for (const name of properties.keys()) if (name.startsWith("AMQ_SCHEDULED_")) return true;
  return false;
}

/** Knows which sends the broker is sure to take, so that a worker need not wait for an answer to each. */
export class Clearances {
  readonly #hasRoom: (destination: Destination, persistent: boolean, bytes: number) => boolean;
  readonly #known = new Map<string, Clearance>();

  constructor(hasRoom: (destination: Destination, persistent: boolean, bytes: number) => boolean) {
    this.#hasRoom = hasRoom;
  }

  /** Uses up room for a message, if there is any. */
  take(message: Message, bytes: number): boolean {
    if (needsAnswer(message)) return false;
    const { destination, persistent } = message;
    const key = `${Number(persistent)}${destination.kind}:${destination.name}`;
    const now = clock.monotonic();
    let clearance = this.#known.get(key);
    if (!clearance || now > clearance.until || (clearance.bytes >= 0 && clearance.bytes < bytes)) {
      const wanted = bytes + CLEARED_BYTES;
      clearance = { bytes: this.#hasRoom(destination, persistent, wanted) ? wanted : -1, until: now + CLEARED_MS };
      this.#known.set(key, clearance);
      forgetOldest(this.#known, MOST_DESTINATIONS);
    }
    if (clearance.bytes < 0) return false;
    clearance.bytes -= bytes;
    return true;
  }
}
