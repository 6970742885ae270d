// A script's map is a plain object, as a message's is. Only its own properties are ever read or written, so no key,
// wherever it comes from, reaches a prototype.
import { entriesInOrder, hasOwnOrder, keepOrder, keysInOrder } from "caravanserai/json";
import { ANY_NUMBER, columnsOf, declareColumns, toText } from "caravanserai/values";
import { Entry, held, kindOf, notReproduced } from "./kinds.ts";
import { parseDecimal } from "./numbers.ts";

export type Row = Record<string, unknown>;

/** A property's name is text. These are the keys that were something else, such as numbers, by that name. */
const typedKeys = new WeakMap<object, Map<string, unknown>>();
/** The names in their order, for the maps whose order JavaScript would change. */
const orders = new WeakMap<object, string[]>();

/** What `withDefault` gives for a key that a map lacks. */
export const defaults = new WeakMap<object, (key: unknown) => unknown>();

/** A key that can be read and written as an ordinary property: no other key has its text, and no prototype has it. */
export function isOrdinaryKey(key: unknown): key is string {
  return typeof key === "string" && /^(?!true$|false$|null$)[a-z_]\w*$/i.test(key) && !(key in Object.prototype);
}

/** An XML node finds the entry that its text does, and a database's row has its columns in any letter case. */
function keyFor(map: object, key: unknown): unknown {
  if (typeof key !== "string") return kindOf(key) === "GPathResult" ? String(key) : key;
  const names = columnsOf(map)?.names;
  return !names || Object.hasOwn(map, key) ? key : (names.get(key.toLowerCase()) ?? key);
}

/** What a script sees of a value that a map holds. A row's decimal is text in the message, and a BigDecimal in Java. */
export function shown(map: object, name: string, value: unknown): unknown {
  const isDecimal = typeof value === "string" && columnsOf(map)?.decimals.has(name) && ANY_NUMBER.test(value);
  return isDecimal ? parseDecimal(value) : (value ?? null);
}

/** What a script writes into a column has its own type. */
function forgetDecimal(map: object, name: string): void {
  const columns = columnsOf(map);
  if (!columns?.decimals.has(name)) return;
  declareColumns(map, { ...columns, decimals: new Set([...columns.decimals].filter((other) => other !== name)) });
}

function nameOf(key: unknown): string {
  if (typeof key === "string") return key;
  if (key instanceof Entry || kindOf(key) === "Own") throw notReproduced("An object cannot be the key of a map.");
  if (key instanceof Date) return key.toISOString();
  return key === null ? "null" : toText(key);
}

function keyAt(row: object, name: string): unknown {
  const typed = typedKeys.get(row);
  return typed?.has(name) ? typed.get(name) : name;
}

/** For two keys that have one text. Two lists may still differ, as ["a, b"] and ["a", "b"] do. */
function areAlike(a: unknown, b: unknown): boolean {
  if (!Array.isArray(a) || !Array.isArray(b)) return kindOf(a) === kindOf(b);
  const isAlike = (item: unknown, index: number): boolean =>
    areAlike(item, b[index]) && toText(item) === toText(b[index]);
  return a.length === b.length && a.every(isAlike);
}

export function hasKey(map: object, given: unknown): boolean {
  const key = keyFor(map, given);
  if (map instanceof Map) return map.has(key);
  const name = nameOf(key);
  return Object.hasOwn(map, name) && areAlike(keyAt(map, name), key);
}

export function valueAt(map: object, given: unknown): unknown {
  const key = keyFor(map, given);
  if (map instanceof Map) return map.get(key) ?? null;
  if (hasKey(map, key)) return shown(map, nameOf(key), (map as Row)[nameOf(key)]);
  if (!defaults.has(map)) return null;
  const made = defaults.get(map)!(key);
  put(map, key, made);
  return made;
}

function noteOrder(row: object, name: string): void {
  const first = name.charCodeAt(0);
  const isDigit = first >= 0x30 && first <= 0x39;
  if (!isDigit && !hasOwnOrder(row)) return;
  if (!orders.has(row)) {
    orders.set(row, keysInOrder(row));
    keepOrder(row, orders.get(row)!);
  }
  orders.get(row)!.push(name);
}

export function put(map: object, given: unknown, value: unknown): void {
  const key = keyFor(map, given);
  held(value);
  if (map instanceof Map) {
    map.set(key, value);
    return;
  }
  const name = nameOf(key);
  if (Object.hasOwn(map, name)) {
    if (!hasKey(map, key)) throw notReproduced(`A map cannot hold two different keys that both read "${name}".`);
    forgetDecimal(map, name);
  } else {
    noteOrder(map, name);
    if (name !== key) typedKeys.set(map, (typedKeys.get(map) ?? new Map<string, unknown>()).set(name, key));
  }
  if (name === "__proto__")
    Object.defineProperty(map, name, { value, enumerable: true, writable: true, configurable: true });
  else (map as Row)[name] = value;
}

/** Gives what was there. */
export function removeKey(map: object, given: unknown): unknown {
  const key = keyFor(map, given);
  const earlier = hasKey(map, key) ? valueAt(map, key) : null;
  if (map instanceof Map) map.delete(key);
  else if (hasKey(map, key)) {
    const name = nameOf(key);
    Reflect.deleteProperty(map, name);
    typedKeys.get(map)?.delete(name);
    orders.get(map)?.splice(orders.get(map)!.indexOf(name), 1);
  }
  return earlier;
}

export function entriesOf(map: object): Entry[] {
  const hasTypedKeys = typedKeys.has(map);
  return entriesInOrder(map).map(
    ([key, value]) => new Entry(map, hasTypedKeys ? keyAt(map, key as string) : key, shown(map, key as string, value)),
  );
}

export function sizeOfMap(map: object): number {
  return map instanceof Map ? map.size : Object.keys(map).length;
}

export function mapOf(entries: Iterable<{ readonly key: unknown; readonly value: unknown }>): object {
  const map = {};
  for (const { key, value } of entries) put(map, key, value);
  return map;
}
