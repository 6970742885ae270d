import { compare, equals } from "../values/compare.ts";
import { converterFor, double, isNumeric, isPlainObject, typesOf } from "../values/convert.ts";
import { javaError, simpleName } from "../values/exceptions.ts";
import { entriesOf } from "../values/items.ts";
import { javaRegExp } from "../values/patterns.ts";
import { toBytes, toText } from "../values/text.ts";

type Methods<T> = Readonly<Record<string, (target: T, ...values: unknown[]) => unknown>>;

const toInteger = converterFor("Integer")!;
const whole = (value: unknown): number => toInteger(value) as number;

function within(index: number, limit: number, className: string): number {
  if (index >= 0 && index <= limit) return index;
  throw javaError(className, `Index ${index} is out of bounds: the last is ${limit}.`);
}

function split(text: string, pattern: unknown, limit: unknown = 0): string[] {
  const items: string[] = [];
  let start = 0;
  for (const match of text.matchAll(javaRegExp(toText(pattern), { flags: "g" }))) {
    if (items.length + 1 === whole(limit)) break;
    if (match.index + match[0].length > 0) items.push(text.slice(start, match.index));
    start = match.index + match[0].length;
  }
  items.push(text.slice(start));
  while (whole(limit) === 0 && items.length > 1 && items.at(-1) === "") items.pop();
  return items;
}

const STRING: Methods<string> = {
  length: (text) => text.length, isEmpty: (text) => text === "", isBlank: (text) => text.trim() === "",
  trim: (text) => text.trim(), strip: (text) => text.trim(), stripLeading: (text) => text.trimStart(), stripTrailing: (text) => text.trimEnd(),
  toUpperCase: (text) => text.toUpperCase(), toLowerCase: (text) => text.toLowerCase(), getBytes: toBytes, split,
  charAt: (text, index) => text[within(whole(index), text.length - 1, "StringIndexOutOfBoundsException")],
  substring: (text, from, to = text.length) => {
    const end = within(whole(to), text.length, "StringIndexOutOfBoundsException");
    return text.slice(within(whole(from), end, "StringIndexOutOfBoundsException"), end);
  },
  indexOf: (text, part, from = 0) => text.indexOf(toText(part), whole(from)), lastIndexOf: (text, part) => text.lastIndexOf(toText(part)),
  contains: (text, part) => text.includes(toText(part)), concat: (text, more) => text + toText(more), repeat: (text, times) => text.repeat(whole(times)),
  startsWith: (text, part) => text.startsWith(toText(part)), endsWith: (text, part) => text.endsWith(toText(part)),
  equalsIgnoreCase: (text, other) => text.toLowerCase() === toText(other).toLowerCase(),
  matches: (text, pattern) => javaRegExp(toText(pattern), { whole: true }).test(text),
  replace: (text, part, by) => text.replaceAll(toText(part), () => toText(by)),
  replaceAll: (text, pattern, by) => text.replaceAll(javaRegExp(toText(pattern), { flags: "g" }), toText(by).replaceAll("$0", "$$&")),
  replaceFirst: (text, pattern, by) => text.replace(javaRegExp(toText(pattern)), toText(by).replaceAll("$0", "$$&")),
  hashCode: (text) => text.split("").reduce((hash, character) => (Math.imul(hash, 31) + character.charCodeAt(0)) | 0, 0),
};

const LIST: Methods<unknown[]> = {
  size: (list) => list.length, length: (list) => list.length, isEmpty: (list) => list.length === 0,
  get: (list, index) => list[within(whole(index), list.length - 1, "IndexOutOfBoundsException")],
  getFirst: (list) => list[0], getLast: (list) => list.at(-1), subList: (list, from, to) => list.slice(whole(from), whole(to)),
  contains: (list, value) => list.some((item) => equals(item, value)), indexOf: (list, value) => list.findIndex((item) => equals(item, value)),
  add: (list, value) => list.push(value) > 0,
};

export function lookUp(map: object, key: unknown): unknown {
  if (map instanceof Map) return map.get(key) ?? map.get(toText(key));
  return Object.hasOwn(map, toText(key)) ? (map as Record<string, unknown>)[toText(key)] : undefined;
}

const keysOf = (map: object): unknown[] => entriesOf(map).map(({ key }) => key);
const MAP: Methods<object> = {
  size: (map) => keysOf(map).length, isEmpty: (map) => keysOf(map).length === 0, get: lookUp, getOrDefault: (map, key, other) => lookUp(map, key) ?? other,
  containsKey: (map, key) => keysOf(map).includes(toText(key)), containsValue: (map, sought) => entriesOf(map).some(({ value }) => equals(value, sought)),
  keySet: keysOf, values: (map) => entriesOf(map).map(({ value }) => value), entrySet: entriesOf,
};

const NUMBER: Methods<unknown> = { intValue: (value) => toInteger(value), longValue: (value) => Math.trunc(Number(value)), doubleValue: (value) => double(Number(value)) };
const ERROR: Methods<Error> = { getLocalizedMessage: (error) => error.message, getCause: (error) => error.cause };
const ANY: Methods<unknown> = {
  toString: (value: unknown) => toText(value), equals, compareTo: compare,
  getClass: (value) => ({ name: typesOf(value)[0], canonicalName: typesOf(value)[0], simpleName: simpleName(typesOf(value)[0]!) }),
};

function methodsOf(target: unknown): Methods<never> {
  if (typeof target === "string") return STRING;
  if (Array.isArray(target)) return LIST;
  if (isNumeric(target)) return NUMBER;
  if (target instanceof Error) return ERROR;
  return target instanceof Map || isPlainObject(target) ? MAP : {};
}

/** The method that Java's String, List, Map or Number has under one of these names. */
export function javaMethod(target: unknown, names: readonly string[]): ((target: unknown, ...values: unknown[]) => unknown) | undefined {
  for (const methods of [methodsOf(target), ANY]) {
    const name = names.find((candidate) => Object.hasOwn(methods, candidate));
    if (name) return methods[name] as (target: unknown, ...values: unknown[]) => unknown;
  }
  return undefined;
}
