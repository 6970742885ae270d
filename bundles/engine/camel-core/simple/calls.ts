import { createHash, randomUUID } from "node:crypto";
import { stringifyJson } from "caravanserai/json";
import {
  naturalOrder,
  isNumeric,
  javaError,
  converterFor,
  isNothing,
  isPlainObject,
  itemsOf,
  toBytes,
  toText,
} from "caravanserai/values";
import { split } from "./java-methods.ts";

interface Call {
  /** The least and the most arguments. */
  readonly takes: readonly [number, number];
  /** Functions whose subject is left out work on the body. */
  run(values: readonly unknown[], body: unknown): unknown;
}

const toInteger = converterFor("Integer")!;
const whole = (value: unknown): number => toInteger(toText(value).trim()) as number;
const onText = (change: (text: string) => unknown): Call => ({
  takes: [0, 1],
  run: (values, body) => {
    const subject = values.length > 0 ? values[0] : body;
    return isNothing(subject) ? null : change(toText(subject));
  },
});
const onNumbers = (fold: (numbers: number[]) => number): Call => ({
  takes: [1, Infinity],
  run: (values) =>
    fold(values.flatMap((value) => itemsOf(value, ",")).map((item) => Number(converterFor("Number")!(item)))),
});
/** The last arguments are the function's own. One more before them is its subject, which otherwise is the body. */
const onSubject = (count: number, run: (subject: unknown, ...values: string[]) => unknown): Call => ({
  takes: [count, count + 1],
  run: (values, body) =>
    values.length > count
      ? run(values[0], ...values.slice(1).map((value) => toText(value)))
      : run(body, ...values.map((value) => toText(value))),
});
const matching = (pattern: RegExp): Call =>
  onSubject(0, (subject) => !isNothing(subject) && pattern.test(toText(subject)));
const onItems = (change: (items: unknown[]) => unknown[]): Call => ({
  takes: [0, Infinity],
  run: (values, body) => change((values.length > 0 ? values : [body]).flatMap((value) => itemsOf(value, ","))),
});

function textBetween(subject: unknown, start: string | undefined, end: string | undefined): string | null {
  if (isNothing(subject)) return null;
  const text = toText(subject);
  const found = text.indexOf(start ?? "");
  if (found < 0) return null;
  const rest = text.slice(found + (start?.length ?? 0));
  if (end === undefined) return rest;
  return rest.includes(end) ? rest.slice(0, rest.indexOf(end)) : null;
}

function kindOf(value: unknown): string {
  if (isNothing(value)) return "null";
  if (isNumeric(value)) return "number";
  if (Array.isArray(value)) return "array";
  return typeof value === "string" || typeof value === "boolean" ? typeof value : "object";
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isPlainObject(value) ? Object.keys(value).length === 0 : toText(value).trim() === "";
}

const unquoted = (text: string): string => text.replace(/^(['"])([^]*)\1$/, "$2");

/** Text is taken to be JSON already. */
export function toJson(value: unknown): string | null {
  if (isNothing(value)) return null;
  return Array.isArray(value) || isPlainObject(value) || value instanceof Map ? stringifyJson(value) : toText(value);
}

/** A message may give the bounds. */
const LONGEST_MADE = 1_000_000;

function bounded(length: number): number {
  if (length <= LONGEST_MADE) return length;
  throw javaError("IllegalArgumentException", `Simple makes no list or padding longer than ${LONGEST_MADE}.`);
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const EMPTY: Readonly<Record<string, () => unknown>> = {
  string: () => "",
  list: () => [],
  map: () => ({}),
  set: () => new Set(),
};
const empty: Call = {
  takes: [1, 1],
  run: ([type]) => {
    const create = Object.entries(EMPTY).find(([name]) => name === toText(type).toLowerCase())?.[1];
    if (!create) throw new Error(`empty() takes String, List, Map or Set, not ${toText(type)}.`);
    return create();
  },
};

/** Simple's functions of the form `name(arguments)`. */
export const CALLS = new Map<string, Call>(
  Object.entries<Call>({
    random: {
      takes: [1, 2],
      run: (values) => {
        const [min = 0, max = 0] = values.length === 1 ? [0, whole(values[0])] : values.map(whole);
        if (max <= min) throw new Error("random() needs a maximum above its minimum.");
        return min + Math.floor(Math.random() * (max - min));
      },
    },
    uuid: { takes: [0, 1], run: () => randomUUID() },
    skip: { takes: [1, 1], run: ([count], body) => itemsOf(body, ",").slice(whole(count)) },
    collate: {
      takes: [1, 1],
      run: ([count], body) => {
        const items = itemsOf(body, ",");
        const size = whole(count);
        return Array.from({ length: Math.ceil(items.length / size) }, (_group, index) =>
          items.slice(index * size, (index + 1) * size),
        );
      },
    },
    join: {
      takes: [0, 3],
      run: ([separator = ",", prefix = "", subject], body) =>
        itemsOf(subject ?? body, ",")
          .map((item) => toText(prefix) + toText(item))
          .join(toText(separator)),
    },
    replace: {
      takes: [2, 3],
      run: ([from, to, subject], body) => {
        const unescape = (value: unknown): string =>
          toText(value).replaceAll("&quot;", '"').replaceAll("&apos;", "'").replaceAll("&empty;", "");
        return toText(subject ?? body).replaceAll(unescape(from), () => unescape(to));
      },
    },
    substring: {
      takes: [1, 3],
      run: ([head, tail = 0, subject], body) => {
        const text = toText(subject ?? body);
        const [start, end] = whole(head) < 0 ? [0, -whole(head)] : [whole(head), Math.abs(whole(tail))];
        return text.slice(start, Math.max(0, text.length - end));
      },
    },
    hash: {
      takes: [1, 2],
      run: ([subject, algorithm = "SHA-256"]) =>
        createHash(toText(algorithm).replace(/^SHA-/i, "sha")).update(toBytes(subject)).digest("hex"),
    },
    concat: {
      takes: [1, 3],
      run: (values, body) =>
        values.length === 1
          ? toText(body) + toText(values[0])
          : toText(values[0]) + toText(values[2]) + toText(values[1]),
    },
    size: {
      takes: [0, 1],
      run: (values, body) => {
        const subject = values.length > 0 ? values[0] : body;
        return isPlainObject(subject) ? Object.keys(subject).length : itemsOf(subject, undefined).length;
      },
    },
    list: { takes: [0, Infinity], run: (values) => values },
    map: {
      takes: [0, Infinity],
      run: (values) =>
        Object.fromEntries(values.flatMap((key, index) => (index % 2 === 0 ? [[toText(key), values[index + 1]]] : []))),
    },
    range: {
      takes: [1, 2],
      run: (values) => {
        const [from = 1, to = 1] = values.length === 1 ? [1, whole(values[0])] : values.map(whole);
        return Array.from({ length: bounded(to - from) }, (_item, index) => from + index);
      },
    },
    pad: {
      takes: [2, 3],
      run: ([subject, width, filler = " "]) => {
        const length = bounded(Math.abs(whole(width)));
        return toText(subject)[whole(width) < 0 ? "padStart" : "padEnd"](length, toText(filler));
      },
    },
    split: {
      takes: [0, 2],
      run: (values, body) => {
        const subject = values.length === 2 ? values[0] : body;
        return isNothing(subject) ? null : split(toText(subject), values.at(-1) ?? ",");
      },
    },
    sort: {
      takes: [0, 2],
      run: (values, body) => {
        const reverse = typeof values.at(-1) === "boolean" ? values.at(-1) : false;
        const subject = values.length === 0 || typeof values[0] === "boolean" ? body : values[0];
        return itemsOf(subject, ",").toSorted((first, second) => (reverse ? -1 : 1) * naturalOrder(first, second));
      },
    },
    throwException: {
      takes: [1, 2],
      run: ([message, type = "java.lang.IllegalArgumentException"]) => {
        throw javaError(toText(type), toText(message));
      },
    },
    distinct: onItems((items) => [...new Map(items.map((item) => [toText(item), item])).values()]),
    reverse: onItems((items) => items.toReversed()),
    substringBefore: onSubject(1, (subject, end) => textBetween(subject, undefined, end)),
    substringAfter: onSubject(1, (subject, start) => textBetween(subject, start, undefined)),
    substringBetween: onSubject(2, (subject, start, end) => textBetween(subject, start, end)),
    contains: onSubject(1, (subject, part) => toText(subject).toLowerCase().includes(part!.toLowerCase())),
    isEmpty: onSubject(0, isEmpty),
    isAlpha: matching(/^\p{L}+$/u),
    isNumeric: matching(/^\p{Nd}+$/u),
    isAlphaNumeric: matching(/^[\p{L}\p{Nd}]+$/u),
    kindOfType: onSubject(0, kindOf),
    toJson: onSubject(0, toJson),
    val: onSubject(0, (subject) => subject),
    quote: onText((text) => `"${unquoted(text)}"`),
    unquote: onText(unquoted),
    safeQuote: onSubject(0, (subject) =>
      ["null", "number", "boolean"].includes(kindOf(subject)) ? subject : `"${unquoted(toText(subject))}"`,
    ),
    empty,
    newEmpty: empty,
    trim: onText((text) => text.trim()),
    length: onText((text) => text.length),
    uppercase: onText((text) => text.toUpperCase()),
    lowercase: onText((text) => text.toLowerCase()),
    capitalize: onText((text) => text.replaceAll(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase())),
    normalizeWhitespace: onText((text) => text.trim().replaceAll(/\s+/g, " ")),
    base64Encode: onText((text) => Buffer.from(text).toString("base64")),
    base64Decode: onText((text) => Buffer.from(text, "base64")),
    abs: onText((text) => Math.abs(Number(text))),
    floor: onText((text) => Math.floor(Number(text))),
    ceil: onText((text) => Math.ceil(Number(text))),
    sum: onNumbers(sum),
    average: onNumbers((numbers) => sum(numbers) / numbers.length),
    min: onNumbers((numbers) => Math.min(...numbers)),
    max: onNumbers((numbers) => Math.max(...numbers)),
  }),
);
