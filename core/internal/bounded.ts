// Collections that must not grow without end.

import { LRUCache } from "lru-cache";

/** A map that forgets what was used least recently. */
export { LRUCache };

/** Computes each key's value once, for what is costly to make and is asked for with every message. */
export function memoize<T>(compute: (key: string) => T, max = 1000): (key: string) => T {
  // Keeping the order of use would cost each hit more than an occasional second computation does.
  const cache = new Map<string, T>();
  return (key) => {
    const cached = cache.get(key);
    if (cached !== undefined) return cached;
    const value = compute(key);
    cache.set(key, value);
    forgetOldest(cache, max);
    return value;
  };
}

interface Keyed {
  readonly size: number;
  keys(): Iterable<string>;
  delete(key: string): unknown;
}

/**
 * To find the oldest key V8 steps over all that were deleted, so a large collection may run over by a thousandth and
 * then loses many at once.
 */
export function forgetOldest(keyed: Keyed, limit: number): void {
  if (keyed.size <= limit + Math.floor(limit / 1024)) return;
  for (const key of keyed.keys()) {
    if (keyed.size <= limit) return;
    keyed.delete(key);
  }
}
