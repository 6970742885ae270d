import {
  compare,
  equals,
  converterFor,
  double,
  isNumeric,
  isPlainObject,
  typesOf,
  javaError,
  simpleName,
  entriesOf,
  sharedRegExp,
  toBytes,
  toText,
} from "caravanserai/values";

type Methods<T> = Readonly<Record<string, (target: T, ...values: unknown[]) => unknown>>;

/** A regular expression that matches only itself. */
const PLAIN_TEXT = /^[\w ,;:/=@#~-]+$/;

const toInteger = converterFor("Integer")!;
const whole = (value: unknown): number => toInteger(value) as number;

function within(index: number, limit: number, className: string): number {
  if (index >= 0 && index <= limit) return index;
  throw javaError(className, `Index ${index} is out of bounds: the last is ${limit}.`);
}

export function split(text: string, pattern: unknown, most: unknown = 0): string[] {
  const limit = whole(most);
  const written = toText(pattern);
  const items = limit <= 0 && PLAIN_TEXT.test(written) ? text.split(written) : splitByPattern(text, written, limit);
  while (limit === 0 && text !== "" && items.at(-1) === "") items.pop();
  return items;
}

function splitByPattern(text: string, pattern: string, limit: number): string[] {
  const items: string[] = [];
  let start = 0;
  for (const match of text.matchAll(sharedRegExp.every(pattern))) {
    if (items.length + 1 === limit) break;
    if (match.index + match[0].length > 0) items.push(text.slice(start, match.index));
    start = match.index + match[0].length;
  }
  items.push(text.slice(start));
  return items;
}

/** Java writes `\$`, `$0` and `${name}` where JavaScript writes `$$`, `$&` and `$<name>`. */
function replacement(written: unknown): string {
  return toText(written).replaceAll(
    /\\([^])|\$(?:\{(\w+)\}|0(?!\d)|(?!\d))/g,
    (match, escaped?: string, name?: string) => {
      if (match === "$")
        throw javaError(
          "IllegalArgumentException",
          "In a replacement, $ starts a group such as $1. Write \\$ for the sign itself.",
        );
      return escaped?.replace("$", "$$$$") ?? (name === undefined ? "$&" : `$<${name}>`);
    },
  );
}

/** Java's `trim` takes off control characters and spaces, and leaves a no-break space. */
function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && text[start]! <= " ") start++;
  while (start < end && text[end - 1]! <= " ") end--;
  return text.slice(start, end);
}

/** What Java counts as white space. A no-break space is not. */
const WHITE_SPACE = /(?![\u00a0\u2007\u202f\ufeff])\s/;

function stripLeading(text: string): string {
  let start = 0;
  while (WHITE_SPACE.test(text.charAt(start))) start++;
  return text.slice(start);
}

function stripTrailing(text: string): string {
  let end = text.length;
  while (WHITE_SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

function substring(text: string, from: unknown, to: unknown = text.length): string {
  const end = within(whole(to), text.length, "StringIndexOutOfBoundsException");
  return text.slice(within(whole(from), end, "StringIndexOutOfBoundsException"), end);
}

/** The difference of the first characters that differ, else of the lengths. */
function compareText(text: string, other: string): number {
  let index = 0;
  while (index < text.length && text[index] === other[index]) index++;
  return index < Math.min(text.length, other.length)
    ? text.charCodeAt(index) - other.charCodeAt(index)
    : text.length - other.length;
}

const STRING: Methods<string> = {
  equals: (text, other) => text === other,
  contentEquals: (text, other) => text === toText(other),
  toCharArray: (text) => text.split(""),
  compareTo: (text, other) => compareText(text, toText(other)),
  compareToIgnoreCase: (text, other) => compareText(text.toLowerCase(), toText(other).toLowerCase()),
  length: (text) => text.length,
  isEmpty: (text) => text === "",
  isBlank: (text) => stripLeading(text) === "",
  trim,
  strip: (text) => stripLeading(stripTrailing(text)),
  stripLeading,
  stripTrailing,
  toUpperCase: (text) => text.toUpperCase(),
  toLowerCase: (text) => text.toLowerCase(),
  getBytes: toBytes,
  split,
  charAt: (text, index) => text[within(whole(index), text.length - 1, "StringIndexOutOfBoundsException")],
  codePointAt: (text, index) =>
    text.codePointAt(within(whole(index), text.length - 1, "StringIndexOutOfBoundsException")),
  substring,
  subSequence: (text, from, to) => substring(text, from, to),
  indexOf: (text, part, from = 0) => text.indexOf(toText(part), whole(from)),
  lastIndexOf: (text, part, from = text.length) => (whole(from) < 0 ? -1 : text.lastIndexOf(toText(part), whole(from))),
  contains: (text, part) => text.includes(toText(part)),
  concat: (text, more) => text + toText(more),
  repeat: (text, times) => text.repeat(whole(times)),
  startsWith: (text, part, from = 0) => whole(from) >= 0 && text.startsWith(toText(part), whole(from)),
  endsWith: (text, part) => text.endsWith(toText(part)),
  equalsIgnoreCase: (text, other) => text.toLowerCase() === toText(other).toLowerCase(),
  matches: (text, pattern) => sharedRegExp.whole(toText(pattern)).test(text),
  replace: (text, part, by) => text.replaceAll(toText(part), () => toText(by)),
  replaceAll: (text, pattern, by) => text.replaceAll(sharedRegExp.every(toText(pattern)), replacement(by)),
  replaceFirst: (text, pattern, by) => text.replace(sharedRegExp.first(toText(pattern)), replacement(by)),
  hashCode: (text) =>
    text.split("").reduce((hash, character) => (Math.imul(hash, 31) + character.charCodeAt(0)) | 0, 0),
};

const LIST: Methods<unknown[]> = {
  size: (list) => list.length,
  length: (list) => list.length,
  isEmpty: (list) => list.length === 0,
  get: (list, index) => list[within(whole(index), list.length - 1, "IndexOutOfBoundsException")],
  getFirst: (list) => list[0],
  getLast: (list) => list.at(-1),
  subList: (list, from, to) => list.slice(whole(from), whole(to)),
  contains: (list, value) => list.some((item) => equals(item, value)),
  indexOf: (list, value) => list.findIndex((item) => equals(item, value)),
  lastIndexOf: (list, value) => list.findLastIndex((item) => equals(item, value)),
  toArray: (list) => list,
  add: (list, value) => list.push(value) > 0,
};

export function lookUp(map: object, key: unknown): unknown {
  if (map instanceof Map) return map.get(key) ?? map.get(toText(key));
  return Object.hasOwn(map, toText(key)) ? (map as Record<string, unknown>)[toText(key)] : undefined;
}

const keysOf = (map: object): unknown[] => entriesOf(map).map(({ key }) => key);
const MAP: Methods<object> = {
  size: (map) => keysOf(map).length,
  isEmpty: (map) => keysOf(map).length === 0,
  get: lookUp,
  getOrDefault: (map, key, other) => lookUp(map, key) ?? other,
  containsKey: (map, key) => keysOf(map).includes(toText(key)),
  containsValue: (map, sought) => entriesOf(map).some(({ value }) => equals(value, sought)),
  keySet: keysOf,
  values: (map) => entriesOf(map).map(({ value }) => value),
  entrySet: entriesOf,
};

const toLong = converterFor("Long")!;
const fraction = (value: unknown): unknown => double(Number(value));
const NUMBER: Methods<unknown> = {
  intValue: (value) => toInteger(value),
  longValue: (value) => toLong(value),
  doubleValue: fraction,
  floatValue: fraction,
};
const BOOLEAN: Methods<boolean> = { booleanValue: (value) => value };
const ERROR: Methods<Error> = { getLocalizedMessage: (error) => error.message, getCause: (error) => error.cause };
const ANY: Methods<unknown> = {
  toString: (value: unknown) => toText(value),
  equals,
  compareTo: compare,
  getClass: (value) => ({
    name: typesOf(value)[0],
    canonicalName: typesOf(value)[0],
    simpleName: simpleName(typesOf(value)[0]!),
  }),
};

function methodsOf(target: unknown): Methods<never> {
  if (typeof target === "string") return STRING;
  if (Array.isArray(target)) return LIST;
  if (isNumeric(target)) return NUMBER;
  if (typeof target === "boolean") return BOOLEAN;
  if (target instanceof Error) return ERROR;
  return target instanceof Map || isPlainObject(target) ? MAP : {};
}

/** The methods that have a second form, with one more argument than their function's `length` shows. */
const OVERLOADED = new Set(["split", "substring", "indexOf", "lastIndexOf", "startsWith", "getBytes"]);

/** The method that Java's String, List, Map or Number has under one of these names, for this many arguments. */
export function javaMethod(
  target: unknown,
  names: readonly string[],
  count: number,
): ((target: unknown, ...values: unknown[]) => unknown) | undefined {
  for (const methods of [methodsOf(target), ANY]) {
    const name = names.find((candidate) => Object.hasOwn(methods, candidate));
    const surplus = name === undefined ? -1 : count + 1 - methods[name]!.length;
    if (surplus === 0 || (surplus === 1 && OVERLOADED.has(name!)))
      return methods[name!] as (target: unknown, ...values: unknown[]) => unknown;
  }
  return undefined;
}
