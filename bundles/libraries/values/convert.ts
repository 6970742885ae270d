import { ExactNumber } from "caravanserai/json";
import { isLazyBody } from "./body.ts";
import { declaredClass } from "./declared-class.ts";
import { charsetOfBody, withCharset } from "./decoding.ts";
import { javaError, simpleName } from "./exceptions.ts";
import { doubleText, toBytes, toText } from "./text.ts";

export const WHOLE_NUMBER = /^-?\d+$/;
export const ANY_NUMBER = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)/;
const MONTH_NAME = /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i;

/** A whole number that Java holds as a Double: it prints as `3.0`, and equals the text `3.0`. */
export class Double extends Number {
  override toString(): string {
    return doubleText(this.valueOf());
  }
}

export function double(value: number): number | Double {
  return Number.isInteger(value) ? new Double(value) : value;
}

/** A bigint only where a number would lose digits. */
export function wholeNumber(digits: string): number | bigint {
  const value = Number(digits);
  return Number.isSafeInteger(value) ? value : BigInt(digits);
}

export function isNumeric(value: unknown): value is number | bigint | Double | ExactNumber {
  return (
    typeof value === "number" || typeof value === "bigint" || value instanceof Double || value instanceof ExactNumber
  );
}

export function isNothing(value: unknown): value is null | undefined {
  return value === null || value === undefined;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null || isLazyBody(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

function refuse(value: unknown, type: string, causeClass = "NumberFormatException"): never {
  const cause = javaError(causeClass, `For input string: "${toText(value).slice(0, 80)}"`);
  throw javaError("TypeConversionException", `"${toText(value).slice(0, 80)}" cannot be converted to ${type}.`, cause);
}

function whole(type: string, bits: number): Converter {
  const limit = 2n ** BigInt(bits - 1);
  const safeLimit = Math.min(Number(limit), Number.MAX_SAFE_INTEGER);
  return (value) => {
    if (Number.isInteger(value) && Math.abs(value as number) < safeLimit) return (value as number) + 0;
    if (value instanceof Date) return value.getTime();
    if (typeof value === "boolean") return Number(value);
    const digits =
      isNumeric(value) && typeof value !== "bigint"
        ? toText(value instanceof Double ? Number(value) : value).replace(/^(-?\d+)\.\d+$/, "$1")
        : toText(value).replace(/^\+/, "");
    const result = WHOLE_NUMBER.test(digits) ? wholeNumber(digits) : refuse(value, type);
    return result >= -limit && result < limit ? result : refuse(value, type);
  };
}

function toDouble(value: unknown): number | Double {
  return double(
    isNumeric(value) || ANY_NUMBER.test(toText(value).trim()) ? Number(toText(value)) : refuse(value, "Double"),
  );
}

function toBoolean(value: unknown): boolean {
  const word = toText(value).toLowerCase();
  return word === "true" || word === "false" ? word === "true" : refuse(value, "Boolean", "IllegalArgumentException");
}

/** JavaScript reads nearly any text as a date: `04.03.2026` as 3 April, `order 7` as July 2001, and 30 February as 2 March. */
function hasOneReading(text: string): boolean {
  const [, year, month, day] = (YEAR_FIRST.exec(text) ?? []).map(Number);
  if (day === undefined) return MONTH_NAME.test(text) && /\b\d{4}\b/.test(text);
  return new Date(Date.UTC(year!, month! - 1, day)).getUTCDate() === day;
}

function dateOf(value: unknown): Date {
  if (value instanceof Date) return value;
  if (isNumeric(value)) return new Date(Number(value));
  const text = toText(value).trim();
  return new Date(hasOneReading(text) ? text : NaN);
}

function toDate(value: unknown): Date {
  const date = dateOf(value);
  return Number.isNaN(date.getTime()) ? refuse(value, "Date", "IllegalArgumentException") : date;
}

function toCharacter(value: unknown): string {
  return toText(value).length === 1 ? toText(value) : refuse(value, "Character", "IllegalArgumentException");
}

function toList(value: unknown): unknown[] {
  return typeof value === "object" && !(value instanceof Uint8Array) && Symbol.iterator in value!
    ? Array.from(value as Iterable<unknown>)
    : [value];
}

type Converter = (value: unknown, charset?: string) => unknown;
const same: Converter = (value) => value;
const int = whole("Integer", 32);
const exact: Converter = (value) => (ANY_NUMBER.test(toText(value)) ? toText(value) : refuse(value, "BigDecimal"));
/** Where the route states another charset, bytes that are made from text must say that they are not in it. */
const bytes: Converter = (value, stated) =>
  withCharset(toBytes(value), typeof value === "string" && stated !== undefined ? "UTF-8" : charsetOfBody(value));
const stream: Converter = (value, stated) => (isLazyBody(value) ? value : bytes(value, stated));
const map: Converter = (value) =>
  isPlainObject(value) || value instanceof Map ? value : refuse(value, "Map", "IllegalArgumentException");

// XML stays text, which XPath parses once. A BigDecimal stays text too, so that it keeps every digit.
const CONVERTERS = new Map<string, Converter>(
  Object.entries({
    character: toCharacter,
    char: toCharacter,
    string: toText,
    charsequence: toText,
    stringbuilder: toText,
    stringbuffer: toText,
    document: toText,
    domsource: toText,
    node: toText,
    integer: int,
    int,
    long: whole("Long", 64),
    short: whole("Short", 16),
    byte: whole("Byte", 8),
    biginteger: whole("BigInteger", 4096),
    double: toDouble,
    float: toDouble,
    bigdecimal: exact,
    boolean: toBoolean,
    date: toDate,
    number: (value: unknown) => (WHOLE_NUMBER.test(toText(value)) ? wholeNumber(toText(value)) : toDouble(value)),
    "byte[]": bytes,
    "[b": bytes,
    buffer: bytes,
    bytebuffer: bytes,
    inputstream: stream,
    reader: stream,
    streamsource: stream,
    list: toList,
    arraylist: toList,
    collection: toList,
    "object[]": toList,
    map,
    hashmap: map,
    linkedhashmap: map,
    object: same,
    file: same,
    nodelist: same,
    serializable: same,
  }),
);

/** Converts to a Java type, named with or without its package. Null stays null. Undefined for a type that is not known. */
export function converterFor(type: string): Converter | undefined {
  const convert = CONVERTERS.get(simpleName(type.trim()).toLowerCase());
  return convert && ((value, charset) => (isNothing(value) ? null : convert(value, charset)));
}

const SCALAR = ["Comparable", "Serializable"];

/** The Java class that would hold a value, then its supertypes. */
export function typesOf(value: unknown): string[] {
  if (typeof value === "string") return ["java.lang.String", "CharSequence", ...SCALAR];
  if (typeof value === "boolean") return ["java.lang.Boolean", ...SCALAR];
  if (typeof value === "bigint" || Number.isInteger(value))
    return [Math.abs(Number(value)) < 2 ** 31 ? "java.lang.Integer" : "java.lang.Long", "Number", ...SCALAR];
  if (isNumeric(value)) return ["java.lang.Double", "Number", ...SCALAR];
  if (Array.isArray(value)) return ["java.util.ArrayList", "List", "Collection", "Iterable"];
  if (value instanceof Uint8Array) return ["byte[]"];
  if (value instanceof Date) return ["java.util.Date"];
  if (isLazyBody(value)) return ["java.io.File", "InputStream"];
  if (isPlainObject(value) && declaredClass(value)) return [declaredClass(value)!];
  if (isPlainObject(value) || value instanceof Map) return ["java.util.LinkedHashMap", "HashMap", "Map"];
  return [(value as { javaClass?: string }).javaClass ?? (value as object).constructor.name];
}
