import type { CamelAdmin, RouteSelector, Snapshot } from "caravanserai/camel-core";

/** `skipped` snapshots before this one were dropped, because the reader was too slow. */
export type Traced = Snapshot & { readonly skipped?: number };

const BACKLOG = 1000;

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
    if (!wanted(snapshot)) return;
    const full = waiting.length >= BACKLOG;
    if (!full) waiting.push(skipped > 0 ? { ...snapshot, skipped } : snapshot);
    skipped = full ? skipped + 1 : 0;
    wake();
  };
  const endings = selectors.map((selector) => admin.trace(selector, take));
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
