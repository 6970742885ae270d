// Collections that must not grow without end.

/** Makes each key's value once, for what is costly to make and is asked for with every message. At `limit` keys it starts afresh. */
export function remembering<T>(make: (key: string) => T, limit = 1000): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      if (known.size >= limit) known.clear();
      known.set(key, (value = make(key)));
    }
    return value;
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
