import { setImmediate as nextTurn } from "node:timers/promises";

const ITEMS_PER_TURN = 500;

/**
 * Reads a long list without holding up the container, until `visit` says that it has had enough. The first break comes
 * after the first item, so that many short lists in a row take breaks too.
 */
export async function readInTurns<T>(
  items: Iterable<T>,
  signal: AbortSignal | undefined,
  visit: (item: T) => "more" | "enough",
): Promise<void> {
  let seen = 0;
  for (const item of items) {
    if (visit(item) === "enough") return;
    if (seen++ % ITEMS_PER_TURN === 0) await nextTurn(undefined, { signal });
  }
}
