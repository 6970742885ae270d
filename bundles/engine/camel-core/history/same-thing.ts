// Tells whether a parked thing is the message of a journey, where only its name is known.
import type { ParkedItem } from "caravanserai/delivery";
import type { Leg } from "./search.ts";

/** Their names come again, as `orders.csv` does each day and from each partner. */
const KINDS_WITH_COMMON_NAMES = new Set(["file", "object"]);
/** Its last tries may have failed before they reached the key, and so be missing from the journey. */
const LONGEST_UNTIL_PARKED_MS = 10 * 60_000;

/** `legs` are oldest first, and one that failed has the name of `item`. */
export function endedAs(legs: readonly Leg[], kind: string, item: ParkedItem): boolean {
  if (!KINDS_WITH_COMMON_NAMES.has(kind)) return true;
  const lastBefore = legs.findLast(
    ({ name, route, time }) => name === item.name && route === (item.route ?? route) && time <= item.parkedAt,
  );
  if (!lastBefore || lastBefore.outcome === "done") return false;
  return item.parkedAt - (lastBefore.time + lastBefore.durationMs) <= LONGEST_UNTIL_PARKED_MS;
}
