import { isNothing } from "caravanserai/values";
import { callFunction } from "../calls.ts";
import type { Run } from "../run.ts";
import {
  asBoolean,
  asEntries,
  asInteger,
  bounded,
  asSequence,
  asString,
  equality,
  incomparable,
  isHash,
  isText,
  order,
  printed,
  Range,
} from "../values.ts";
import { builtInsOf, type BuiltIn, type BuiltIns } from "./kinds.ts";

type Items = readonly unknown[];

const ofItems = builtInsOf(asSequence);
const ofEntries = builtInsOf(asEntries);

let collator: Intl.Collator | undefined;

/** Java's collator passes over spaces and hyphens. */
function sortingOrder(a: unknown, b: unknown): number {
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  if (!isText(a) || !isText(b)) return order(a, b) ?? incomparable(a, b);
  collator ??= new Intl.Collator("en");
  const first = asString(a);
  const second = asString(b);
  const letters = (text: string): string => text.replaceAll(/[\s-]/g, "");
  return collator.compare(letters(first), letters(second)) || first.length - second.length;
}

function sortedBy(items: Items, [path]: Items): Items {
  const names = isText(path) ? [asString(path)] : asSequence(path).map(asString);
  const keyOf = (item: unknown): unknown =>
    names.reduce((holder, name) => asEntries(holder).find(([key]) => key === name)?.[1], item);
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  return keyed.toSorted((a, b) => sortingOrder(a.key, b.key)).map(({ item }) => item);
}

function join(items: Items, [separator, ifEmpty = "", ending = ""]: Items, run: Run): string {
  const texts = items.filter((item) => !isNothing(item)).map((item) => printed(item, run.formats));
  return texts.length === 0 ? asString(ifEmpty) : texts.join(asString(separator)) + asString(ending);
}

function chunks(items: Items, [given, filling]: Items): Items {
  const size = asInteger(given);
  if (size < 1) throw new Error("a chunk holds at least one item");
  return Array.from({ length: Math.ceil(items.length / size) }, (_chunk, place) => {
    const chunk = items.slice(place * size, (place + 1) * size);
    return filling === undefined
      ? chunk
      : Array.from({ length: bounded(size, "a filled chunk") }, (_item, at) => chunk[at] ?? filling);
  });
}

function extreme(sign: 1 | -1): BuiltIn {
  return ofItems((items) => {
    let best: unknown;
    for (const item of items) {
      if (isNothing(item)) continue;
      if (best === undefined || sign * (order(item, best) ?? incomparable(item, best)) > 0) best = item;
    }
    return best;
  });
}

/** The argument is a lambda, or one of the template's functions. */
function withFunction(apply: (items: Items, call: (item: unknown) => unknown) => Items): BuiltIn {
  return ofItems((items, [given], run) => {
    const isLambda = typeof given === "function";
    return apply(items, isLambda ? (given as (item: unknown) => unknown) : (item) => callFunction(run, given, [item]));
  }, 1);
}

function leading(items: Items, test: (item: unknown) => unknown): number {
  const place = items.findIndex((item) => !asBoolean(test(item)));
  return place < 0 ? items.length : place;
}

function sizeOf(target: unknown): number {
  if (target instanceof Range) return target.size;
  return (isHash(target) ? asEntries(target) : asSequence(target)).length;
}

export const TAKE_LAMBDAS: BuiltIns = {
  filter: withFunction((items, test) => items.filter((item) => asBoolean(test(item)))),
  map: withFunction((items, change) => items.map((item) => change(item))),
  take_while: withFunction((items, test) => items.slice(0, leading(items, test))),
  drop_while: withFunction((items, test) => items.slice(leading(items, test))),
};

export const SEQUENCE_BUILT_INS: BuiltIns = {
  ...TAKE_LAMBDAS,
  size: { takes: [0, 0], apply: sizeOf },
  first: ofItems((items) => items[0]),
  last: ofItems((items) => items.at(-1)),
  reverse: ofItems((items) => items.toReversed()),
  sequence: ofItems((items) => items),
  sort: ofItems((items) => items.toSorted(sortingOrder)),
  sort_by: ofItems(sortedBy, 1),
  join: ofItems(join, 1, 3),
  chunk: ofItems(chunks, 1, 2),
  min: extreme(-1),
  max: extreme(1),
  seq_contains: ofItems((items, [sought]) => items.some((item) => equality(item, sought)), 1),
  seq_index_of: ofItems(
    (items, [sought, from = 0]) => items.findIndex((item, at) => at >= asInteger(from) && equality(item, sought)),
    1,
    2,
  ),
  seq_last_index_of: ofItems(
    (items, [sought, from = items.length]) =>
      items.findLastIndex((item, at) => at <= asInteger(from) && equality(item, sought)),
    1,
    2,
  ),
  keys: ofEntries((entries) => entries.map(([key]) => key)),
  values: ofEntries((entries) => entries.map(([, value]) => value)),
};
