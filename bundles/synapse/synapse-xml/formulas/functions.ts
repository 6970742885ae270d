// The functions of WSO2's `${…}` expressions that need nothing but their arguments.
import { clock, memoize } from "caravanserai/internal";
import {
  ANY_NUMBER,
  dateFormatter,
  dateReader,
  double,
  isNumeric,
  javaRegExp,
  validationError,
  wholeNumber,
} from "caravanserai/values";
import { literalValue, readJson } from "../message/fragment.ts";
import { base64Decode, encode } from "../message/functions.ts";
import { decimal, isStructure, isWhole, misfit, numberOf, textOfValue as text } from "./values.ts";

type Implementation = (...values: unknown[]) => unknown;

const CENTURY = 2000;

function position(value: unknown, limit: number, user: string): number {
  if (!isWhole(value) || Number(value) < 0 || Number(value) > limit)
    throw misfit(value, `a position up to ${limit}`, user);
  return Number(value);
}

function subString(value: unknown, start: unknown, end?: unknown): string {
  const whole = text(value);
  const last = end === undefined ? whole.length : position(end, whole.length, "subString()");
  return whole.slice(position(start, last, "subString()"), last);
}

/** As Java's, which drops the empty texts at the end. */
function split(value: unknown, pattern: unknown): string[] {
  const parts = text(value).split(javaRegExp(text(pattern)));
  return parts.slice(0, Math.max(parts.findLastIndex(Boolean) + 1, text(value) === "" ? 1 : 0));
}

function round(value: unknown, places?: unknown): unknown {
  if (isWhole(value)) return value;
  const number = numberOf(value, "round()");
  if (places === undefined) return Math.round(number) + 0;
  const maximumFractionDigits = position(places, 20, "round()");
  return double(
    Number(
      new Intl.NumberFormat("en", { maximumFractionDigits, useGrouping: false }).format(text(value) as `${number}`),
    ),
  );
}

/** A whole number stays as it is. */
function ofDecimals(name: string, compute: (value: number) => number): Implementation {
  return (value) => (isWhole(value) ? value : decimal(compute(numberOf(value, name)), name));
}

function ofNumbers(name: string, compute: (...values: number[]) => number): Implementation {
  return (...values) => decimal(compute(...values.map((value) => numberOf(value, name))), name);
}

/** JSON itself, or the JSON in a text. */
function structureIn(value: unknown): unknown {
  return typeof value === "string" && literalValue(value) !== value ? readJson(value) : value;
}

const isList = (value: unknown): boolean => Array.isArray(structureIn(value));
const isMap = (value: unknown): boolean => isStructure(structureIn(value)) && !isList(value);

function checked(
  name: string,
  wanted: string,
  fits: (value: unknown) => boolean,
  convert: (value: unknown) => unknown,
): Implementation {
  return (value) => {
    if (!fits(value)) throw misfit(value, wanted, name);
    return convert(value);
  };
}

function urlEncode(value: unknown, charset: unknown = "UTF-8"): string {
  const escape = (byte: string): string => `%${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`;
  return encode(text(value), text(charset))
    .toString("latin1")
    .replaceAll(/[^\w.-]/g, escape);
}

function urlDecode(value: unknown): string {
  try {
    return decodeURIComponent(text(value).replaceAll("+", " "));
  } catch {
    throw misfit(value, "escapes of UTF-8", "urlDecode()");
  }
}

const localFormatter = memoize((pattern) => dateFormatter(pattern));
const wallFormatter = memoize((pattern) => dateFormatter(pattern, "UTC"));
const wallReader = memoize((pattern) => dateReader(pattern, CENTURY));

function formatDateTime(value: unknown, pattern: unknown, newPattern?: unknown): string {
  if (newPattern === undefined) return localFormatter(text(pattern))(new Date(numberOf(value, "formatDateTime()")));
  const time = wallReader(text(pattern))(text(value));
  if (!time) throw validationError(`"${text(value).slice(0, 80)}" is no date of the form ${text(pattern)}.`);
  return wallFormatter(text(newPattern))(new Date(time.wall));
}

/** Each with the least and the most arguments that it takes. */
export const FUNCTIONS = new Map<string, readonly [least: number, most: number, Implementation]>(
  Object.entries({
    length: [1, 1, (value) => (Array.isArray(value) ? value.length : text(value).length)],
    toUpper: [1, 1, (value) => text(value).toUpperCase()],
    toLower: [1, 1, (value) => text(value).toLowerCase()],
    trim: [1, 1, (value) => text(value).trim()],
    subString: [2, 3, subString],
    charAt: [2, 2, (value, index) => text(value)[position(index, text(value).length - 1, "charAt()")]],
    startsWith: [2, 2, (value, start) => text(value).startsWith(text(start))],
    endsWith: [2, 2, (value, end) => text(value).endsWith(text(end))],
    contains: [2, 2, (value, part) => text(value).includes(text(part))],
    indexOf: [2, 3, (value, part, from = 0) => text(value).indexOf(text(part), numberOf(from, "indexOf()"))],
    replace: [3, 3, (value, part, by) => text(value).replaceAll(text(part), () => text(by))],
    split: [2, 2, split],
    abs: [
      1,
      1,
      (value) => (isWhole(value) ? wholeNumber(text(value).replace("-", "")) : ofNumbers("abs()", Math.abs)(value)),
    ],
    ceil: [1, 1, ofDecimals("ceil()", Math.ceil)],
    floor: [1, 1, ofDecimals("floor()", Math.floor)],
    round: [1, 2, round],
    sqrt: [1, 1, ofNumbers("sqrt()", Math.sqrt)],
    pow: [2, 2, ofNumbers("pow()", Math.pow)],
    log: [1, 2, ofNumbers("log()", (value, base = 10) => Math.log(value) / Math.log(base))],
    base64encode: [1, 2, (value, charset = "UTF-8") => encode(text(value), text(charset)).toString("base64")],
    base64decode: [1, 1, (value) => base64Decode(text(value))],
    urlEncode: [1, 2, urlEncode],
    urlDecode: [1, 1, urlDecode],
    isString: [1, 1, (value) => typeof value === "string"],
    isNumber: [1, 1, isNumeric],
    isArray: [1, 1, isList],
    isObject: [1, 1, isMap],
    string: [1, 1, text],
    integer: [
      1,
      1,
      checked(
        "integer()",
        "a whole number",
        (value) => /^[+-]?\d+$/.test(text(value)),
        (value) => wholeNumber(text(value)),
      ),
    ],
    float: [
      1,
      1,
      checked(
        "float()",
        "a number",
        (value) => ANY_NUMBER.test(text(value)),
        (value) => double(Number(text(value))),
      ),
    ],
    boolean: [1, 1, (value) => text(value).toLowerCase() === "true"],
    not: [
      1,
      1,
      checked(
        "not()",
        "true or false",
        (value) => typeof value === "boolean",
        (value) => !value,
      ),
    ],
    object: [1, 1, checked("object()", "a JSON object", isMap, structureIn)],
    array: [1, 1, checked("array()", "a JSON list", isList, structureIn)],
    now: [0, 0, () => clock.now()],
    formatDateTime: [2, 3, formatDateTime],
  } satisfies Record<string, readonly [number, number, Implementation]>),
);
