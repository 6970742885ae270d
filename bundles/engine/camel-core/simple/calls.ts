import { createHash, randomUUID } from "node:crypto";
import { converterFor, isNothing, isPlainObject, itemsOf, toBytes, toText } from "caravanserai/values";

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
