// JSON that keeps every digit: an integer past 2^53 is a bigint, and a decimal that a double cannot hold is an ExactNumber.
import { createRequire } from "node:module";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type * as Lossless from "lossless-json";

/** Spelt out, since V8 then skips ahead in the text, which is six times faster than with `{15}`. */
const MAY_LOSE_DIGITS = new RegExp(String.raw`\d${String.raw`[\d.]`.repeat(15)}|\d[eE][+-]?\d\d\d`);
const EACH_LONG_NUMBER = new RegExp(String.raw`(?:${MAY_LOSE_DIGITS.source})[\d.eE+-]*`, "g");
const IN_NUMBER = /[\d.-]/;
const BEFORE_VALUE = /[\s:,[]/;
const MAX_INTEGER_DIGITS = 1000;
const MAX_DEPTH = 1000;

/** A decimal with its digits as they were written. */
export class ExactNumber {
  readonly #digits: string;

  constructor(digits: string) {
    this.#digits = digits;
  }

  valueOf(): number {
    return Number(this.#digits);
  }

  toString(): string {
    return this.#digits;
  }

  /** For `JSON.stringify`, which cannot write bare digits. `stringifyJson` does. */
  toJSON(): string {
    return this.#digits;
  }
}

let loaded: typeof Lossless | undefined;
const lossless = (): typeof Lossless => {
  loaded ??= createRequire(import.meta.url)("lossless-json") as typeof Lossless;
  return loaded;
};

/** The value of a number's JSON text. */
export function parseNumber(digits: string): number | bigint | ExactNumber {
  const value = Number(digits);
  if (!MAY_LOSE_DIGITS.test(digits)) return value;
  if (/^-?\d+$/.test(digits) && digits.length <= MAX_INTEGER_DIGITS)
    return Number.isSafeInteger(value) ? value : BigInt(digits);
  return lossless().isSafeNumber(digits) ? value : new ExactNumber(digits);
}

function parseExactly(text: string, file: string): unknown {
  try {
    return lossless().parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch (error) {
    const [, cause = "it is nested too deeply", position] = /^([^]*) at position (\d+)$/.exec(messageOf(error)) ?? [];
    const lines = text.slice(0, Number(position ?? 0)).split(/\r\n?|\n/);
    const at = { file, line: lines.length, column: lines.at(-1)!.length + 1 };
    throw new Problem("JSON_MALFORMED", { at, message: `The JSON is not well-formed: ${cause}.` });
  }
}

/** Most long runs of digits are ids in quotes, or doubles that a program has printed. */
function losesDigits(text: string): boolean {
  EACH_LONG_NUMBER.lastIndex = 0;
  for (let match; (match = EACH_LONG_NUMBER.exec(text));) {
    let start = match.index;
    while (start > 0 && IN_NUMBER.test(text[start - 1]!)) start--;
    if (start > 0 && !BEFORE_VALUE.test(text[start - 1]!)) continue;
    const digits = text.slice(start, EACH_LONG_NUMBER.lastIndex);
    if (Number.isNaN(Number(digits)) || typeof parseNumber(digits) !== "number") return true;
  }
  return false;
}

/** Malformed text throws `JSON_MALFORMED` with its line and column in `file`. */
export function parseJson(written: string, file = "body"): unknown {
  const text = written.charCodeAt(0) === 0xfeff ? written.slice(1) : written;
  if (losesDigits(text)) return parseExactly(text, file);
  try {
    return JSON.parse(text);
  } catch {
    // Node's own message does not always say where.
    return parseExactly(text, file);
  }
}

/** For code that walks a value by recursion: `JSON.parse` itself takes any depth. */
export function checkNesting(depth: number): void {
  if (depth > MAX_DEPTH)
    throw new Problem("JSON_MALFORMED", {
      message: `The value is nested more than ${MAX_DEPTH} deep, or holds itself.`,
    });
}

function isPlain(value: unknown, depth: number): boolean {
  if (typeof value !== "object") return typeof value !== "bigint";
  if (value === null) return true;
  checkNesting(depth);
  if (Array.isArray(value)) return value.every((item) => isPlain(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return value instanceof Date;
  for (const key in value) if (!isPlain((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

/** Also writes bigints and exact numbers as numbers, a Map as an object, a Set as a list and bytes as base64. `isDigits` finds further exact numbers. */
export function stringifyJson(value: unknown, indent?: number, isDigits?: (item: unknown) => boolean): string {
  if (isPlain(value, 0)) return JSON.stringify(value ?? null, null, indent);
  // Digits travel through JSON.stringify as text behind a mark that no data can foresee.
  const mark = `n${crypto.randomUUID()}`;
  function replace(this: Record<string, unknown>, key: string, converted: unknown): unknown {
    const item = this[key];
    if (typeof item === "bigint" || item instanceof ExactNumber || isDigits?.(item)) return mark + String(item);
    if (item instanceof Uint8Array) return Buffer.from(item).toString("base64");
    if (item instanceof Map) return Object.fromEntries(item as Map<string, unknown>);
    return item instanceof Set ? [...(item as Set<unknown>)] : converted;
  }
  const [first, ...rest] = JSON.stringify(value, replace, indent).split(`"${mark}`);
  return first + rest.map((part) => part.replace('"', "")).join("");
}
