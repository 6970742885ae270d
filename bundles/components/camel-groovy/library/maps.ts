// The methods of maps and their entries.
import { held, type Closure, type Entry } from "../runtime/kinds.ts";
import { defaults, entriesOf, hasKey, mapOf, put, removeKey, sizeOfMap, valueAt } from "../runtime/maps.ts";
import { areEqual, compare, isSame, isTrue, itemsOf } from "../runtime/values.ts";
import { entriesBehind, groupBy, lengthWhile, passes, sorted } from "./collections.ts";
import { methods, type Methods } from "./signatures.ts";

function replace(map: object, key: unknown, value: unknown): unknown {
  const earlier = hasKey(map, key) ? valueAt(map, key) : null;
  put(map, key, value);
  return earlier;
}

function putAll(map: object, more: unknown): object {
  for (const { key, value } of itemsOf(more) as Entry[]) put(map, key, value);
  return map;
}

function removeWhere(map: object, test: (entry: Entry) => boolean): boolean {
  const doomed = entriesOf(map).filter(test);
  for (const { key } of doomed) removeKey(map, key);
  return doomed.length > 0;
}

function subMap(map: object, ...keys: unknown[]): object {
  const wanted = keys.length === 1 && typeof keys[0] === "object" ? itemsOf(keys[0]) : keys;
  return mapOf(wanted.filter((key) => hasKey(map, key)).map((key) => ({ key, value: valueAt(map, key) })));
}

function sortMap(map: object, closure?: Closure): object {
  const entries = entriesOf(map);
  return mapOf(closure ? (sorted(entries, closure) as Entry[]) : entries.sort((a, b) => compare(a.key, b.key)));
}

function viewOf(map: object, pick: (entry: Entry) => unknown, as: "List" | "Set"): object {
  const entries = entriesOf(map);
  const view = as === "Set" ? new Set(entries.map(pick)) : entries.map(pick);
  entriesBehind.set(view, entries);
  return view;
}

const MAP: Methods<object> = {
  "size() Integer": sizeOfMap,
  "isEmpty() Boolean": (map) => sizeOfMap(map) === 0,
  "equals(any) Boolean": areEqual,
  "get|getAt(any)": valueAt,
  "get(any, any)"(map, key: unknown, other: unknown) {
    if (!hasKey(map, key)) put(map, key, other);
    return valueAt(map, key);
  },
  "getOrDefault(any, any)": (map, key: unknown, other: unknown) => (hasKey(map, key) ? valueAt(map, key) : other),
  "containsKey(any) Boolean": hasKey,
  "containsValue(any) Boolean": (map, sought: unknown) => entriesOf(map).some(({ value }) => isSame(value, sought)),
  "isCase(any) Boolean": (map, key: unknown) => isTrue(valueAt(map, key)),
  "keySet() Set": (map) => viewOf(map, ({ key }) => key, "Set"),
  "values() List": (map) => viewOf(map, ({ value }) => value, "List"),
  "entrySet() Set": (map) => viewOf(map, held, "Set"),
  "put(any, any)": replace,
  "putAt(any, any)": put,
  "putIfAbsent(any, any)": (map, key: unknown, value: unknown) => valueAt(map, key) ?? replace(map, key, value),
  "computeIfAbsent(any, Closure)"(map, key: unknown, closure: Closure) {
    const value = valueAt(map, key) ?? closure.call(key);
    if (value !== null) put(map, key, value);
    return value;
  },
  "merge(any, any, Closure)"(map, key: unknown, value: unknown, closure: Closure) {
    const earlier = valueAt(map, key);
    const merged = earlier === null ? value : closure.call(earlier, value);
    if (merged === null) removeKey(map, key);
    else put(map, key, merged);
    return merged;
  },
  "replace(any, any)": (map, key: unknown, value: unknown) => (hasKey(map, key) ? replace(map, key, value) : null),
  "withDefault(Closure) Map"(map, closure: Closure) {
    const copy = mapOf(entriesOf(map));
    defaults.set(copy, (key) => closure.call(key));
    return copy;
  },
  "takeWhile(Closure) Map": (map, test: Closure) => mapOf(entriesOf(map).slice(0, lengthWhile(entriesOf(map), test))),
  "dropWhile(Closure) Map": (map, test: Closure) => mapOf(entriesOf(map).slice(lengthWhile(entriesOf(map), test))),
  "putAll(Map)"(map, more: object) {
    putAll(map, more);
  },
  "leftShift(Map|Entry) Map": putAll,
  "remove(any)": removeKey,
  "removeAll(Closure) Boolean": (map, closure: Closure) => removeWhere(map, passes(closure)),
  "retainAll(Closure) Boolean": (map, closure: Closure) => removeWhere(map, (entry) => !passes(closure)(entry)),
  "clear()"(map) {
    removeWhere(map, () => true);
  },
  "plus(Map) Map": (map, more: object) => mapOf([...entriesOf(map), ...entriesOf(more)]),
  "minus(Map) Map": (map, less: object) =>
    mapOf(entriesOf(map).filter(({ key, value }) => !hasKey(less, key) || !areEqual(valueAt(less, key), value))),
  "clone() Map": (map) => mapOf(entriesOf(map)),
  "subMap(any...) Map": subMap,
  "findAll(Closure) Map": (map, closure: Closure) => mapOf(entriesOf(map).filter(passes(closure))),
  "groupBy(Closure) Map": (map, closure: Closure) =>
    mapOf(
      entriesOf(groupBy(entriesOf(map), closure)).map(({ key, value }) => ({ key, value: mapOf(value as Entry[]) })),
    ),
  "sort(Closure?) Map": sortMap,
  "toSorted(Closure?) Map": (map, closure?: Closure) =>
    closure ? sortMap(map, closure) : mapOf(entriesOf(map).sort((a, b) => compare(a.value, b.value))),
  "take(int) Map": (map, size: number) => mapOf(entriesOf(map).slice(0, Math.max(size, 0))),
  "drop(int) Map": (map, size: number) => mapOf(entriesOf(map).slice(Math.max(size, 0))),
  "forEach(Closure)"(map, closure: Closure) {
    for (const { key, value } of entriesOf(map)) closure.call(key, value);
  },
};

function fromPairs(_: unknown, ...values: unknown[]): object {
  return mapOf(values.flatMap((key, index) => (index % 2 === 0 ? [{ key, value: values[index + 1] }] : [])));
}

export const MAP_TABLES = [
  methods("Map", MAP),
  methods<Entry>("Entry", {
    "getKey()": ({ key }) => key,
    "getValue()": ({ value }) => value,
    "setValue(any)"(entry, value: unknown) {
      entry.value = value;
      return replace(entry.map, entry.key, value);
    },
  }),
  ...["HashMap", "LinkedHashMap"].map((name) =>
    methods(`static ${name}`, {
      "new(Map) Map": (_, map: object) => mapOf(entriesOf(map)),
      "new(int?) Map": () => ({}),
    }),
  ),
  methods("static Map", { "of(any...) Map": fromPairs }),
];
