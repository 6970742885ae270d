import { LRUCache } from "caravanserai/internal";
import type { CamelAdmin, RouteSelector, Snapshot } from "caravanserai/camel-core";

/** `skipped` snapshots before this one were dropped, because the reader was too slow. */
export type Traced = Snapshot & { readonly skipped?: number };

const BACKLOG = 1000;

/** Passes on every step of each message that has a wanted one, the earlier steps too. */
function wholeMessages(wanted: (step: Snapshot) => boolean, take: (step: Snapshot) => void): (step: Snapshot) => void {
  const chosen = new LRUCache<string, true>({ max: BACKLOG });
  const undecided = new LRUCache<string, Snapshot[]>({
    maxSize: 10 * BACKLOG,
    sizeCalculation: (steps) => steps.length,
  });
  return (step) => {
    const id = step.correlationId;
    const earlier = undecided.get(id) ?? [];
    undecided.delete(id);
    if (chosen.get(id) || wanted(step)) {
      chosen.set(id, true);
      for (const each of [...earlier, step]) take(each);
    } else if (earlier.length < BACKLOG || step.error !== undefined) {
      earlier.push(step);
    }
    if (!chosen.has(id)) undecided.set(id, earlier);
  };
}

/** Snapshots as they are taken. A slow reader never holds up the routes. */
export async function* follow(
  admin: CamelAdmin,
  selectors: readonly RouteSelector[],
  wanted: (snapshot: Snapshot) => boolean,
  signal: AbortSignal,
): AsyncGenerator<Traced> {
  const waiting: Traced[] = [];
  let skipped = 0;
  let wake = (): void => undefined;
  const onAbort = (): void => wake();
  const take = (snapshot: Snapshot): void => {
    const full = waiting.length >= BACKLOG;
    if (!full) waiting.push(skipped > 0 ? { ...snapshot, skipped } : snapshot);
    skipped = full ? skipped + 1 : 0;
    wake();
  };
  const endings = selectors.map((selector) => admin.trace(selector, wholeMessages(wanted, take)));
  signal.addEventListener("abort", onAbort);
  try {
    while (!signal.aborted) {
      if (waiting.length > 0) yield waiting.shift()!;
      else
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
    }
  } finally {
    signal.removeEventListener("abort", onAbort);
    for (const end of endings) end();
  }
}
