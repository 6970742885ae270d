// JavaScript puts the keys that are whole numbers first and in rising order, so columns named 2026 and 2025 would
// change places. Such an object stays plain, and carries its order in a property that nothing lists.

const KEY_ORDER = Symbol.for("serai.keyOrder");
const WHOLE_NUMBER = /^(?:0|[1-9]\d*)$/;

type Ordered = { readonly [KEY_ORDER]?: readonly string[] };

/** Whether an object with these keys needs `keepOrder`. For many rows, ask once. */
export function losesOrder(keys: readonly string[]): boolean {
  return keys.length > 1 && keys.some((key) => WHOLE_NUMBER.test(key));
}

export function keepOrder<T extends object>(row: T, keys: readonly string[]): T {
  return Object.defineProperty(row, KEY_ORDER, { value: keys, configurable: true });
}

export function hasOwnOrder(row: object): boolean {
  return (row as Ordered)[KEY_ORDER] !== undefined;
}

/** An object's keys in the order in which they were read. Those that were added since come last. */
export function keysInOrder(row: object): string[] {
  const order = (row as Ordered)[KEY_ORDER];
  if (order === undefined) return Object.keys(row);
  const remaining = order.filter((key) => Object.hasOwn(row, key));
  return [...new Set([...remaining, ...Object.keys(row)])];
}

/** The same with the values, for a Map too. */
export function entriesInOrder(row: object): [key: unknown, value: unknown][] {
  if (row instanceof Map) return [...(row as Map<unknown, unknown>)];
  if (!hasOwnOrder(row)) return Object.entries(row);
  return keysInOrder(row).map((key) => [key, (row as Record<string, unknown>)[key]]);
}

/** As `Object.fromEntries`, with the order kept. */
export function orderedObject<T>(entries: readonly (readonly [string, T])[]): Record<string, T> {
  const row = Object.fromEntries(entries);
  const keys = entries.map(([key]) => key);
  return losesOrder(keys) ? keepOrder(row, keys) : row;
}
