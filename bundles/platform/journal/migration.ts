// Format 1 kept the routes' state in a store of its own. It moves into the shared store at the first start.
import type { Store } from "./api.ts";

export const EARLIER_ROUTE_STORE = "routes";

const BATCH_BYTES = 1 << 20;

/** A user's bundle that is named `routes` has its own maps in the same store, and those stay. */
export function isRouteState(map: string): boolean {
  return map === "aggregate-steps/1" || (map.includes(" ") && map.includes("/"));
}

/**
 * Each batch is on disk in its new place before it leaves the old one, and nobody uses either until all have moved. So
 * after a crash the next start only moves the last batch again.
 */
export async function moveMap(name: string, from: Store, to: Store): Promise<void> {
  const source = from.map(name);
  const target = to.map(name);
  while (source.size > 0) {
    const moved: string[] = [];
    for (const [key, value] of source.entries()) {
      target.set(key, value);
      moved.push(key);
      if (to.unflushedBytes >= BATCH_BYTES) break;
    }
    await to.flushed();
    for (const key of moved) source.delete(key);
    await from.flushed();
  }
}
