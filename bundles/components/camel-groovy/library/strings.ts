// Java's own methods of strings come from the engine, which Simple and the templates share. Groovy's are added here.
import { javaMethod } from "caravanserai/camel-core";
import { escapeRegExp } from "caravanserai/internal";
import { double, javaError } from "caravanserai/values";
import { asArray, BigInteger, Char, JavaObject, type Closure } from "../runtime/kinds.ts";
import { entriesOf } from "../runtime/maps.ts";
import { calculate, float, intOf, long, numberOf, parseDecimal, parseDouble, parseWhole } from "../runtime/numbers.ts";
import type { Range } from "../runtime/range.ts";
import { asText, itemsOf, textOf } from "../runtime/values.ts";
import { lengthWhile } from "./collections.ts";
import { methods, type Methods } from "./signatures.ts";

const SHARED = `length() Integer; isEmpty() Boolean; isBlank() Boolean; trim() String; strip() String;
  stripLeading() String; stripTrailing() String; toUpperCase() String; toLowerCase() String; hashCode() Integer;
  substring(int, int?) String; subSequence(int, int) String; codePointAt(int) Integer; contains(text) Boolean;
  indexOf(text, int?) Integer; lastIndexOf(text, int?) Integer; concat(text) String; repeat(int) String;
  startsWith(text, int?) Boolean; endsWith(text) Boolean; replace(text, text) String; contentEquals(text) Boolean;
  compareTo(text) Integer; compareToIgnoreCase(text) Integer`.split(/;\s+/);

function shared(signature: string): (text: string, ...values: unknown[]) => unknown {
  const [, name = "", list = ""] = /^(\w+)\((.*)\)/.exec(signature)!;
  return javaMethod("", [name], list === "" ? 0 : list.split(",").length)!;
}

export const trim = shared("trim()") as (text: string) => string;
const charAt = shared("charAt(int)") as (text: string, index: number) => string;
const substring = shared("substring(int, int)") as (text: string, from: number, to?: number) => string;
const equalsIgnoreCase = shared("equalsIgnoreCase(text)");

/** Each reads text that has been trimmed. */
export const NUMBER_READERS = {
  Integer: (text: string): unknown => Number(parseWhole(text, 32)),
  Long: (text: string): unknown => long(parseWhole(text, 64)),
  BigInteger: (text: string): unknown => new BigInteger(parseWhole(text)),
  BigDecimal: (text: string): unknown => parseDecimal(text),
  Double: (text: string): unknown => double(parseDouble(text)),
  Float: (text: string): unknown => float(parseDouble(text)),
};

function canRead(read: (text: string) => unknown, text: string): boolean {
  try {
    read(trim(text));
    return true;
  } catch {
    return false;
  }
}

/** For strings, and for XML's elements. */
export const TEXT_CONVERSIONS: Methods<string> = {
  ...Object.fromEntries(
    Object.entries(NUMBER_READERS).map(([kind, read]) => [`to${kind}()`, (text: string) => read(trim(text))]),
  ),
  "toBoolean() Boolean": (text) => /^(?:true|y|1)$/i.test(trim(text)),
};

const NUMBER_TESTS: Methods<string> = Object.fromEntries(
  Object.entries({ ...NUMBER_READERS, Number: NUMBER_READERS.BigDecimal }).map(([kind, read]) => [
    `is${kind}() Boolean`,
    (text: string) => canRead(read, text),
  ]),
);

function linesOf(text: string): string[] {
  const lines = text.split(/\r\n?|\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

function tokenize(text: string, delimiters = " \t\n\r\f"): string[] {
  const either = Array.from(delimiters, escapeRegExp).join("|");
  return (either === "" ? [text] : text.split(new RegExp(either))).filter((token) => token !== "");
}

/** One character stays one, so "ß" has no capital. */
const upperCase = (letter: string): string => (letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter);

const reverse = (text: string): string => Array.from(text).reverse().join("");

function slice(text: string, range: Range): string {
  const { start, end, isReversed } = range.slice(text.length);
  return isReversed ? reverse(text.slice(start, end)) : text.slice(start, end);
}

function center(text: string, width: unknown, filler = " "): string {
  const missing = Math.max(intOf(width) - text.length, 0);
  const left = Math.floor(missing / 2);
  return "".padEnd(left, filler) + text + "".padEnd(missing - left, filler);
}

function stripIndent(text: string): string {
  const lines = text.split(/\r\n?|\n/);
  // Java's rule, by which the last line counts even if it is blank.
  const counted = lines.filter((line, index) => line.trim() !== "" || index === lines.length - 1);
  const indent = counted.reduce((least, line) => Math.min(least, line.length - line.trimStart().length), Infinity);
  return lines.map((line) => line.slice(indent).trimEnd()).join("\n");
}

function stripMargin(text: string, margin = "|"): string {
  const start = new RegExp(`^[\\0- ]*${escapeRegExp(margin.charAt(0))}`);
  return text
    .split(/\r\n?|\n/)
    .map((line) => line.replace(start, ""))
    .join("\n");
}

function replaceByMap(text: string, replacements: object): string {
  const pairs = new Map(entriesOf(replacements).map(({ key, value }) => [textOf(key), textOf(value)]));
  if (pairs.size === 0) return text;
  return text.replaceAll(new RegExp([...pairs.keys()].map(escapeRegExp).join("|"), "g"), (key) => pairs.get(key)!);
}

function count(text: string, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0 && at < text.length; at = text.indexOf(part, at + 1)) found++;
  return found;
}

function takeAfter(text: string, mark: string): string {
  const at = text.indexOf(mark);
  return at < 0 || mark === "" ? "" : text.slice(at + mark.length);
}

const takeBefore = (text: string, mark: string): string => text.slice(0, Math.max(text.indexOf(mark), 0));

export class StringBuilder extends JavaObject {
  readonly kind = "StringBuilder";
  text: string;

  constructor(text: string) {
    super();
    this.text = text;
  }

  splice(from: number, to: number, inserted: string): this {
    this.text = substring(this.text, 0, from) + inserted + this.text.slice(to);
    return this;
  }

  append(text: string): this {
    this.text += text;
    return this;
  }

  override isTrue(): boolean {
    return this.text !== "";
  }

  override items(): readonly unknown[] {
    return itemsOf(this.text);
  }

  override outward(): string {
    return this.text;
  }

  override toString(): string {
    return this.text;
  }
}

const STRING: Methods<string> = {
  ...Object.fromEntries(SHARED.map((signature) => [signature, shared(signature)])),
  ...TEXT_CONVERSIONS,
  ...NUMBER_TESTS,
  "size() Integer": (text) => text.length,
  "toUpperCase(Locale) String": (text) => text.toUpperCase(),
  "toLowerCase(Locale) String": (text) => text.toLowerCase(),
  "equalsIgnoreCase(String|Null) Boolean": (text, other: unknown) => other !== null && equalsIgnoreCase(text, other),
  "containsIgnoreCase(text) Boolean": (text, part: string) => text.toLowerCase().includes(part.toLowerCase()),
  "startsWithIgnoreCase(text) Boolean": (text, part: string) => text.toLowerCase().startsWith(part.toLowerCase()),
  "endsWithIgnoreCase(text) Boolean": (text, part: string) => text.toLowerCase().endsWith(part.toLowerCase()),
  "startsWithAny(text...) Boolean": (text, ...parts: string[]) => parts.some((part) => text.startsWith(part)),
  "endsWithAny(text...) Boolean": (text, ...parts: string[]) => parts.some((part) => text.endsWith(part)),
  "isAllWhitespace() Boolean": shared("isBlank()"),
  "charAt(int) Character": (text, index: number) => new Char(charAt(text, index)),
  "toCharArray|getChars() List": (text) => text.split("").map((letter) => new Char(letter)),
  "getAt(int) String": (text, index: number) => charAt(text, index < 0 ? index + text.length : index),
  "getAt(Range) String": slice,
  "plus(any) String": (text, more: unknown) => text + textOf(more),
  "minus(any) String": (text, part: unknown) => text.replace(textOf(part), ""),
  "multiply(Number) String"(text, times: unknown) {
    if (intOf(times) < 0) throw javaError("IllegalArgumentException", "A string cannot be repeated less than never.");
    return text.repeat(intOf(times));
  },
  "leftShift(any) StringBuilder": (text, more: unknown) => new StringBuilder(text + textOf(more)),
  "capitalize() String": (text) => upperCase(text.charAt(0)) + text.slice(1),
  "uncapitalize() String": (text) => text.charAt(0).toLowerCase() + text.slice(1),
  "reverse() String": reverse,
  "padLeft(Number, text?) String": (text, width: unknown, filler?: string) => text.padStart(intOf(width), filler),
  "padRight(Number, text?) String": (text, width: unknown, filler?: string) => text.padEnd(intOf(width), filler),
  "center(Number, text?) String": center,
  "take(int) String": (text, size: number) => text.slice(0, Math.max(size, 0)),
  "drop(int) String": (text, size: number) => text.slice(Math.max(size, 0)),
  "takeRight(int) String": (text, size: number) => text.slice(Math.max(text.length - size, 0)),
  "dropRight(int) String": (text, size: number) => text.slice(0, Math.max(text.length - size, 0)),
  "takeWhile(Closure) String": (text, test: Closure) => text.slice(0, lengthWhile(itemsOf(text), test)),
  "dropWhile(Closure) String": (text, test: Closure) => text.slice(lengthWhile(itemsOf(text), test)),
  "takeAfter(text) String": takeAfter,
  "takeBefore(text) String": takeBefore,
  "takeBetween(text, text?) String": (text, from: string, to?: string) => takeBefore(takeAfter(text, from), to ?? from),
  "count(text) Integer": count,
  "split() List": (text) => asArray(tokenize(text)),
  "tokenize(text?) List": tokenize,
  "readLines() List": linesOf,
  "eachLine(Closure)": (text, closure: Closure) =>
    linesOf(text)
      .map((line, index) => closure.run(closure.count === 2 ? [line, index] : [line]))
      .at(-1),
  "stripIndent() String": stripIndent,
  "stripMargin(text?) String": stripMargin,
  "normalize() String": (text) => text.replaceAll(/\r\n?/g, "\n"),
  "replace(Map) String": replaceByMap,
  "isCase(any) Boolean": (text, value: unknown) => value !== null && text === textOf(value),
};

const builderOf = (_: unknown, start: unknown = ""): StringBuilder =>
  new StringBuilder(typeof start === "number" ? "" : textOf(start));

export const STRING_TABLES = [
  methods("String", STRING, { adapt: asText }),
  methods("static String", {
    "new(String?) String": (_, text: unknown = "") => textOf(text),
    "valueOf(any) String": (_, value: unknown) => textOf(value, "java"),
    "join(text, Collection) String": (_, glue: string, items: unknown) => itemsOf(items).map(String).join(glue),
    "join(text, text...) String": (_, glue: string, ...items: string[]) => items.join(glue),
  }),
  methods("static StringBuilder", { "new(String|Integer?) StringBuilder": builderOf }),
  methods("static StringBuffer", { "new(String|Integer?) StringBuilder": builderOf }),
  methods<StringBuilder>("StringBuilder", {
    "append(any) StringBuilder": (builder, more: unknown) => builder.append(textOf(more, "java")),
    "leftShift(any) StringBuilder": (builder, more: unknown) => builder.append(textOf(more, "java")),
    "insert(int, any) StringBuilder": (builder, at: number, more: unknown) => builder.splice(at, at, textOf(more)),
    "delete(int, int) StringBuilder": (builder, from: number, to: number) => builder.splice(from, to, ""),
    "deleteCharAt(int) StringBuilder": (builder, at: number) => builder.splice(at, at + 1, ""),
    "replace(int, int, text) StringBuilder": (builder, from: number, to: number, by: string) =>
      builder.splice(from, to, by),
    "reverse() StringBuilder": (builder) => builder.splice(0, Infinity, reverse(builder.text)),
    "setLength(int)"(builder, length: number) {
      builder.text = builder.text.slice(0, length).padEnd(length, "\0");
    },
  }),
  methods<Char>("Character", {
    "plus(Number|Character)": (a, b: unknown) => calculate("plus", numberOf(a), numberOf(b)),
    "plus(String) String": ({ text }, more: unknown) => text + textOf(more),
    "minus(Number|Character)": (a, b: unknown) => calculate("minus", numberOf(a), numberOf(b)),
    "isDigit() Boolean": ({ text }) => /\p{Nd}/u.test(text),
    "isLetter() Boolean": ({ text }) => /\p{L}/u.test(text),
    "isLetterOrDigit() Boolean": ({ text }) => /[\p{L}\p{Nd}]/u.test(text),
    "isUpperCase() Boolean": ({ text }) => /\p{Uppercase}/u.test(text),
    "isLowerCase() Boolean": ({ text }) => /\p{Lowercase}/u.test(text),
    "toUpperCase() Character": ({ text }) => new Char(upperCase(text)),
    "toLowerCase() Character": ({ text }) => new Char(text.toLowerCase().charAt(0)),
  }),
];
