// Collections that must not grow without end.
const MAX_REMEMBERED = 1000;

/** Makes each key's value once, for what is costly to make and is asked for with every message. */
export function remembering<T>(make: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (known.size >= MAX_REMEMBERED) known.clear();
    return known.get(key) ?? known.set(key, make(key)).get(key)!;
  };
}

interface Keyed {
  readonly size: number;
  keys(): Iterable<string>;
  delete(key: string): unknown;
}

/** To find the oldest key V8 steps over all that were deleted, so a large collection may run over by a thousandth and then loses many at once. */
export function forgetOldest(keyed: Keyed, limit: number): void {
  if (keyed.size <= limit + Math.floor(limit / 1024)) return;
  for (const key of keyed.keys()) {
    if (keyed.size <= limit) return;
    keyed.delete(key);
  }
}
