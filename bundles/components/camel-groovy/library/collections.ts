// What Groovy does with the items of anything, and the methods of lists, sets and ranges.
import { javaError } from "caravanserai/values";
import { refuseSumOfText } from "../runtime/doubts.ts";
import { operate } from "../runtime/operators.ts";
import { asArray, cannotCast, Entry, held, isArray, kindOf, type Closure } from "../runtime/kinds.ts";
import { checkLength } from "../runtime/limits.ts";
import { entriesOf, hasKey, put, removeKey, valueAt } from "../runtime/maps.ts";
import { intOf, isNumber } from "../runtime/numbers.ts";
import { Range } from "../runtime/range.ts";
import {
  addMember,
  areEqual,
  compare,
  hasMember,
  isCollection,
  isSame,
  isTrue,
  itemsOf,
  setOf,
  textOf,
} from "../runtime/values.ts";
import { methods, variadic, type Methods } from "./signatures.ts";

type Items = readonly unknown[];

/** Without a closure an item stands for itself. */
const through = (closure?: Closure): Closure["apply"] => closure?.apply ?? ((item) => item);

export function passes(closure?: Closure): (item: unknown) => boolean {
  const apply = through(closure);
  return (item) => isTrue(apply(item));
}

/** A set gives a set, and anything else a list. */
const like = (target: unknown, items: unknown[]): unknown => (target instanceof Set ? setOf(items) : items);
const countOf = (items: Items, test: (item: unknown) => boolean): number => items.filter(test).length;
const includes = (items: Items, value: unknown): boolean => items.some((item) => areEqual(item, value));
const several = (value: unknown): Items => (isCollection(value) ? itemsOf(value) : [value]);

/** A closure with two parameters compares, and one with one gives what is compared. */
function orderBy(closure?: Closure): (a: unknown, b: unknown) => number {
  if (!closure) return compare;
  if (closure.count !== 2) return (a, b) => compare(closure.apply(a), closure.apply(b));
  return (a, b) => {
    const order = closure.call(a, b);
    if (!isNumber(order)) throw cannotCast(order, "int");
    return intOf(order);
  };
}

export const sorted = (items: Items, closure?: Closure): unknown[] => items.toSorted(orderBy(closure));

/** As in Groovy, null is passed over unless a closure decides. */
function extreme(all: Items, direction: number, closure?: Closure): unknown {
  const order = orderBy(closure);
  const items = closure ? all : all.filter((item) => item !== null);
  return items.reduce((best, item) => (order(item, best) * direction > 0 ? item : best), items[0]);
}

function unique(items: Items, closure?: Closure): unknown[] {
  const order = closure?.count === 2 ? orderBy(closure) : undefined;
  const plainKeys = new Set<unknown>();
  const keys: unknown[] = [];
  const kept: unknown[] = [];
  for (const item of items) {
    const key = order ? item : through(closure)(item);
    // Strings equal only strings, so they need no search.
    const isPlain = typeof key === "string" && !order;
    const isNew = isPlain
      ? !plainKeys.has(key)
      : !keys.some((other) => (order ? order(other, key) === 0 : areEqual(other, key)));
    if (!isNew) continue;
    kept.push(item);
    if (isPlain) plainKeys.add(key);
    else keys.push(key);
  }
  return kept;
}

function refill<Target extends unknown[] | Set<unknown>>(target: Target, items: Items): Target {
  if (target instanceof Set) target.clear();
  else target.length = 0;
  for (const item of items) add(target, item);
  return target;
}

function add(target: unknown[] | Set<unknown>, item: unknown): boolean {
  if (target instanceof Set) return addMember(target, held(item));
  checkLength(target.length + 1);
  return target.push(held(item)) > 0;
}

/** For a map's keys, values or entries: what is removed from them is removed from the map. */
export const entriesBehind = new WeakMap<object, Entry[]>();

function keepOnly(target: unknown[] | Set<unknown>, test: (item: unknown, index: number) => boolean): boolean {
  const items = [...target];
  const verdicts = items.map(test);
  for (const [index, { map, key }] of entriesBehind.get(target)?.entries() ?? [])
    if (!verdicts[index]) removeKey(map, key);
  const entries = entriesBehind.get(target)?.filter((_, index) => verdicts[index]);
  if (entries) entriesBehind.set(target, entries);
  refill(
    target,
    items.filter((_, index) => verdicts[index]),
  );
  return verdicts.includes(false);
}

function removeItem(target: unknown[] | Set<unknown>, value: unknown): boolean {
  const place = [...target].findIndex((item) => isSame(item, value));
  return keepOnly(target, (_, index) => index !== place);
}

export function groupBy(items: Items, closure: Closure): object {
  const groups = {};
  for (const item of items) {
    const key = closure.apply(item);
    if (!hasKey(groups, key)) put(groups, key, []);
    (valueAt(groups, key) as unknown[]).push(item);
  }
  return groups;
}

function collectEntries(items: Items, map: object, closure?: Closure): object {
  for (const made of items.map(through(closure))) {
    if (Array.isArray(made)) put(map, made[0] ?? null, made[1] ?? null);
    else if (made instanceof Entry) put(map, made.key, made.value);
    else if (kindOf(made) === "Map") for (const { key, value } of entriesOf(made as object)) put(map, key, value);
    else if (made !== null) throw javaError("IllegalArgumentException", "collectEntries needs maps or pairs.");
  }
  return map;
}

function inject(items: Items, start: unknown, closure: Closure): unknown {
  const isSpread = closure.count === 3;
  return items.reduce(
    (sum, item) =>
      isSpread && item instanceof Entry ? closure.call(sum, item.key, item.value) : closure.call(sum, item),
    start,
  );
}

function sum(items: Items): unknown {
  if (items.length === 0) return null;
  return items.reduce((total, item) => {
    refuseSumOfText(total, item);
    return operate("plus", total, item);
  });
}

function flatten(value: unknown): unknown[] {
  return isCollection(value) ? itemsOf(value).flatMap(flatten) : [value];
}

function within(index: number, count: number): number {
  if (index >= 0 && index < count) return index;
  throw javaError("IndexOutOfBoundsException", `Index ${index} out of bounds for length ${count}`);
}

/** An index past the end is allowed, and a negative one counts from the back. */
const placeIn = (list: Items, index: number): number => (index < 0 ? within(index + list.length, list.length) : index);

/** Past the end a list has null, and an array fails. */
export function itemAt(list: Items, index: number): unknown {
  if (index >= list.length && isArray(list))
    throw javaError("ArrayIndexOutOfBoundsException", `Index ${index} out of bounds for length ${list.length}`);
  return list[placeIn(list, index)] ?? null;
}

function filled(items: Items): Items {
  if (items.length === 0) throw javaError("NoSuchElementException", "The list is empty.");
  return items;
}

export function lengthWhile(items: Items, closure: Closure): number {
  const end = items.findIndex((item) => !passes(closure)(item));
  return end < 0 ? items.length : end;
}

function slice(list: Items, range: Range): unknown[] {
  const { start, end, isReversed } = range.slice(list.length);
  return isReversed ? list.slice(start, end).reverse() : list.slice(start, end);
}

function collate(items: Items, size: number): unknown[] {
  if (size <= 0) return [[...items]];
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

function transpose(rows: Items): unknown[] {
  const lists = rows.map((row) => itemsOf(row));
  const length = lists.length === 0 ? 0 : Math.min(...lists.map((list) => list.length));
  return Array.from({ length }, (_, column) => lists.map((list) => list[column]));
}

function each(target: unknown, visit: (item: unknown, index: number) => unknown): unknown {
  const items = itemsOf(target);
  const { length } = items;
  for (let index = 0; index < length; index++) {
    visit(items[index] ?? null, index);
    if (items.length !== length) throw javaError("ConcurrentModificationException", "The list changed on the way.");
  }
  return target;
}

/** Groovy goes through any value: null has no items, and most others are their own only item. */
const OF_ANY: Methods<unknown> = {
  "each(Closure)": (target, closure: Closure) => each(target, (item) => closure.apply(item)),
  "eachWithIndex(Closure)": (target, closure: Closure) =>
    each(target, (item, index) =>
      item instanceof Entry && closure.count === 3
        ? closure.call(item.key, item.value, index)
        : closure.call(item, index),
    ),
  "findAll(Closure?)": (target, closure?: Closure) => like(target, itemsOf(target).filter(passes(closure))),
  "grep(any?)": (target, filter?: unknown) =>
    like(
      target,
      itemsOf(target).filter((item) => isTrue(filter === undefined ? item : operate("isCase", filter, item))),
    ),
};

const ITEMS_OF_ANY: Methods<Items> = {
  "collect(Closure?) List": (items, closure?: Closure) => items.map(through(closure)),
  "find(Closure?)": (items, closure?: Closure) => items.find(passes(closure)),
  "any(Closure?) Boolean": (items, closure?: Closure) => items.some(passes(closure)),
  "every(Closure?) Boolean": (items, closure?: Closure) => items.every(passes(closure)),
  "findIndexOf(Closure) Integer": (items, closure: Closure) => items.findIndex(passes(closure)),
  "findLastIndexOf(Closure) Integer": (items, closure: Closure) => items.findLastIndex(passes(closure)),
  "findResult(Closure)"(items, closure: Closure) {
    for (const item of items) {
      const result = closure.apply(item);
      if (result !== null) return result;
    }
    return null;
  },
  "inject(any, Closure)": inject,
  "inject(Closure)": (items, closure: Closure) => inject(filled(items).slice(1), items[0], closure),
  "split(Closure) List"(items, closure: Closure) {
    const verdicts = items.map(passes(closure));
    return [true, false].map((wanted) => items.filter((_, index) => verdicts[index] === wanted));
  },
};

const ITERABLE: Methods<Items> = {
  "toList|asList() List": (items) => [...items],
  "toSet() Set": setOf,
  "join(text?) String": (items, glue: string = "") => items.map((item) => textOf(item)).join(glue),
  "count(Closure) Integer": (items, closure: Closure) => countOf(items, passes(closure)),
  "count(any) Integer": (items, value: unknown) => countOf(items, (item) => areEqual(item, value)),
  "countBy(Closure) Map": (items, closure: Closure) =>
    collectEntries(
      entriesOf(groupBy(items, closure)).map(({ key, value }) => [key, (value as Items).length]),
      {},
    ),
  "groupBy(Closure) Map": groupBy,
  "collectEntries(Closure?) Map": (items, closure?: Closure) => collectEntries(items, {}, closure),
  "collectEntries(Map, Closure) Map": collectEntries,
  "collectMany(Closure) List": (items, closure: Closure) => items.flatMap((item) => itemsOf(closure.apply(item))),
  "findResults(Closure) List": (items, closure: Closure) => items.map(through(closure)).filter((item) => item !== null),
  "sum(Closure?)": (items, closure?: Closure) => sum(items.map(through(closure))),
  "sum(any, Closure?)": (items, start: unknown, closure?: Closure) => sum([start, ...items.map(through(closure))]),
  "average(Closure?)": (items, closure?: Closure) =>
    operate("div", sum(filled(items).map(through(closure))), items.length),
  "min(Closure?)": (items, closure?: Closure) => extreme(items, -1, closure),
  "max(Closure?)": (items, closure?: Closure) => extreme(items, 1, closure),
  "sort|toSorted(Closure?)": sorted,
  "first|head()": (items) => filled(items)[0],
  "last()": (items) => filled(items).at(-1),
  "tail()": (items) => filled(items).slice(1),
  "init()": (items) => filled(items).slice(0, -1),
  "take(int)": (items, size: number) => items.slice(0, Math.max(size, 0)),
  "drop(int)": (items, size: number) => items.slice(Math.max(size, 0)),
  "takeRight(int)": (items, size: number) => items.slice(Math.max(items.length - size, 0)),
  "dropRight(int)": (items, size: number) => items.slice(0, Math.max(items.length - size, 0)),
  "takeWhile(Closure)": (items, closure: Closure) => items.slice(0, lengthWhile(items, closure)),
  "dropWhile(Closure)": (items, closure: Closure) => items.slice(lengthWhile(items, closure)),
  "collate(int) List": collate,
  "withIndex(int?) List": (items, from: number = 0) => items.map((item, index) => [item, index + from]),
  "indexed(int?) Map": (items, from: number = 0) =>
    collectEntries(
      items.map((item, index) => [index + from, item]),
      {},
    ),
  "toUnique(Closure?)": unique,
};

const COLLECTION: Methods<unknown> = {
  "size() Integer": (target) => (target instanceof Set ? target.size : itemsOf(target).length),
  "equals(any) Boolean": areEqual,
  "isEmpty() Boolean": (target) => !isTrue(target),
  "contains|isCase(any) Boolean": (target, value: unknown) =>
    target instanceof Set ? hasMember(target, value) : itemsOf(target).some((item) => isSame(value, item)),
  "containsAll(Collection) Boolean": (target, other: unknown) =>
    itemsOf(other).every((value) => itemsOf(target).some((item) => isSame(item, value))),
  "plus(any)"(target, more: unknown) {
    const first = itemsOf(target);
    const second = several(held(more));
    checkLength(first.length + second.length);
    return like(target, [...first, ...second]);
  },
  "minus(any)": (target, less: unknown) =>
    like(
      target,
      itemsOf(target).filter((item) => !includes(several(less), item)),
    ),
  "multiply(int) List"(target, times: number) {
    checkLength(times * Math.max(itemsOf(target).length, 1));
    return Array.from({ length: times }, () => itemsOf(target)).flat();
  },
  "intersect(Collection)": (target, other: unknown) =>
    like(
      target,
      itemsOf(target).filter((item) => includes(itemsOf(other), item)),
    ),
  "disjoint(Collection) Boolean": (target, other: unknown) =>
    !itemsOf(target).some((item) => includes(itemsOf(other), item)),
  "flatten()": (target) => like(target, flatten(target)),
  "clone()": (target) => like(target, [...itemsOf(target)]),
  "toArray() List": (target) => asArray([...itemsOf(target)]),
  "forEach(Closure)"(target, closure: Closure) {
    each(target, (item) => closure.call(item));
  },
  "getAt(int)": (target, index: number) => itemAt(itemsOf(target), index),
};

const CHANGES: Methods<unknown[] | Set<unknown>> = {
  "add(any) Boolean": add,
  "leftShift(any)"(target, item: unknown) {
    add(target, item);
    return target;
  },
  "addAll(Collection) Boolean": (target, more: unknown) =>
    [...itemsOf(more)].map((item) => add(target, item)).includes(true),
  "remove|removeElement(any)": removeItem,
  "removeAll|removeIf(Closure) Boolean": (target, closure: Closure) =>
    keepOnly(target, (item) => !passes(closure)(item)),
  "removeAll(Collection) Boolean": (target, less: unknown) =>
    keepOnly(target, (item) => !itemsOf(less).some((other) => isSame(item, other))),
  "retainAll(Closure) Boolean": (target, closure: Closure) => keepOnly(target, passes(closure)),
  "retainAll(Collection) Boolean": (target, kept: unknown) =>
    keepOnly(target, (item) => itemsOf(kept).some((other) => isSame(item, other))),
  "unique(Closure?)": (target, closure?: Closure) => refill(target, unique([...target], closure)),
  "unique(Boolean, Closure?)": (target, inPlace: boolean, closure?: Closure) =>
    refill(inPlace ? target : [], unique([...target], closure)),
  "clear()"(target) {
    keepOnly(target, () => false);
  },
};

const LIST: Methods<unknown[]> = {
  // Arrays are lists too, and on Java 8 Groovy could read a list's private field `size`.
  "length|size Integer": (list) => list.length,
  "get(int)": (list, index: number) => list[within(index, list.length)],
  "asList() List": (list) => (isArray(list) ? [...list] : list),
  "getAt(Range) List": slice,
  "getAt(List) List": (list, places: unknown) => flatten(places).map((at) => itemAt(list, intOf(at))),
  "putAt(int, any)"(list, index: number, value: unknown) {
    checkLength(index);
    while (list.length < index) list.push(null);
    list[placeIn(list, index)] = value;
  },
  "set(int, any)": (list, index: number, value: unknown) => list.splice(within(index, list.length), 1, value)[0],
  "add(int, any)"(list, index: number, value: unknown) {
    list.splice(within(index, list.length + 1), 0, value);
  },
  "remove|removeAt(int)": (list, index: number) => list.splice(within(index, list.length), 1)[0],
  "removeLast()": (list) => list.splice(filled(list).length - 1)[0],
  "indexOf(any) Integer": (list, value: unknown) => list.findIndex((item) => isSame(value, item)),
  "lastIndexOf(any) Integer": (list, value: unknown) => list.findLastIndex((item) => isSame(value, item)),
  "subList(int, int) List": (list, from: number, to: number) =>
    list.slice(within(from, to + 1), within(to, list.length + 1)),
  "sort(Closure?) List": (list, closure?: Closure) =>
    (entriesBehind.has(list) ? [...list] : list).sort(orderBy(closure)),
  "sort(Boolean, Closure?) List": (list, inPlace: boolean, closure?: Closure) =>
    (inPlace ? list : [...list]).sort(orderBy(closure)),
  "reverse(Boolean?) List": (list, inPlace?: boolean) => (inPlace ? list.reverse() : list.toReversed()),
  "reverseEach(Closure)"(list, closure: Closure) {
    for (const item of list.toReversed()) closure.call(item);
    return list;
  },
  "transpose() List": transpose,
  "getIndices() Range": (list) => new Range(0, list.length, true),
};

const RANGE: Methods<Range> = {
  "contains|isCase(any) Boolean": (range, value: unknown) => range.contains(value),
  "containsWithinBounds(any) Boolean": (range, value: unknown) => range.spans(value),
  "toString() String": (range: Range) => range.toString(),
  "getFrom()": (range) => extreme(range.items(), -1),
  "getTo()": (range) => extreme(range.items(), 1),
  "step(int, Closure?)"(range, by: number, closure?: Closure) {
    const items = by < 0 ? range.items().reverse() : range.items();
    const chosen = items.filter((_, index) => index % by === 0);
    if (!closure) return chosen;
    for (const item of chosen) closure.call(item);
    return null;
  },
};

const listOf = (_: unknown, items?: unknown): unknown[] => (isCollection(items) ? [...itemsOf(items)] : []);

export const COLLECTION_TABLES = [
  methods("Object", OF_ANY),
  methods("Object", ITEMS_OF_ANY, { adapt: itemsOf }),
  methods("Iterable", ITERABLE, { adapt: itemsOf }),
  methods("Collection", COLLECTION),
  methods("Collection", CHANGES),
  methods("List", LIST, { adapt: (target) => itemsOf(target) as unknown[] }),
  methods("Range", RANGE),
  ...["ArrayList", "LinkedList"].map((name) => methods(`static ${name}`, { "new(Collection|Integer?) List": listOf })),
  ...["HashSet", "LinkedHashSet"].map((name) =>
    methods(`static ${name}`, { "new(Collection|Integer?) Set": (_, items?: unknown) => setOf(listOf(_, items)) }),
  ),
  methods("static List", { "of(any...) List": (_, ...items: unknown[]) => [...variadic(items)] }),
  methods("static Set", { "of(any...) Set": (_, ...items: unknown[]) => setOf(variadic(items)) }),
  methods("static Arrays", {
    "asList(any...) List": (_, ...items: unknown[]) => [...variadic(items)],
  }),
  methods("static Collections", {
    "emptyList() List": () => [],
    "emptyMap() Map": () => ({}),
    "singletonList(any) List": (_, item: unknown) => [item],
    "singletonMap(any, any) Map": (_, key: unknown, value: unknown) => collectEntries([[key, value]], {}),
  }),
];
