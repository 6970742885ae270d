import { entriesInOrder } from "caravanserai/json";
import { readable } from "./compare.ts";
import { isNothing, isPlainObject } from "./convert.ts";
import { declaredClass } from "./declared-class.ts";
import { toText, unsuitable } from "./text.ts";

class Entry {
  readonly key: unknown;
  readonly value: unknown;

  constructor([key, value]: readonly [unknown, unknown]) {
    this.key = key;
    this.value = value;
  }

  toString(): string {
    return `${toText(this.key)}=${toText(this.value)}`;
  }
}

export function entriesOf(map: object): Entry[] {
  return entriesInOrder(map).map((entry) => new Entry(entry));
}

/** A comma inside parentheses belongs to its item, as in `bean:a?method=b(1,2)`. */
function splitOnCommas(text: string): string[] {
  if (!text.includes("(")) return text.split(",");
  const items: string[] = [];
  let start = 0;
  for (const match of text.matchAll(/\([^()]*\)|,/g)) {
    if (match[0] !== ",") continue;
    items.push(text.slice(start, match.index));
    start = match.index + 1;
  }
  return [...items, text.slice(start)];
}

/** An object that stands for one of the user's classes is one item, as it is in Java. */
function isRecord(value: object): boolean {
  return declaredClass(value)?.startsWith("java.") === false;
}

/** What Camel iterates over: a list's items, a map's entries, or text cut at a delimiter. */
export function itemsOf(source: unknown, delimiter: string | undefined): readonly unknown[] {
  const value = readable(source);
  if (isNothing(value)) return [];
  if (Array.isArray(value)) return value;
  if (typeof value === "string") {
    if (delimiter === undefined || !value.includes(delimiter)) return value.trim() === "" ? [] : [value];
    const items = delimiter === "," ? splitOnCommas(value) : value.split(delimiter);
    return items.slice(items[0] === "" ? 1 : 0, items.at(-1) === "" ? -1 : undefined);
  }
  if (isPlainObject(value) && isRecord(value)) return [value];
  if (value instanceof Map || isPlainObject(value)) return entriesOf(value);
  return typeof value === "object" && Symbol.iterator in value ? Array.from(value as Iterable<unknown>) : [value];
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}

/** For a loop that cannot wait for items, and would otherwise find none. */
export function refuseStream(value: unknown): void {
  if (isAsyncIterable(value))
    throw unsuitable("A template cannot loop over a stream of items.", "Split it, or read it as a list, first.");
}
