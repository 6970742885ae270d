import { createRequire } from "node:module";
import type * as Lossless from "lossless-json";

/** Spelt out, since V8 then skips ahead in the text, which is six times faster than with `{15}`. */
export const MAY_LOSE_DIGITS = new RegExp(String.raw`\d${String.raw`[\d.]`.repeat(15)}|\d[eE][+-]?\d\d\d`);
const MAX_INTEGER_DIGITS = 1000;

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

  /** Scripts take it for a number, whatever its length. */
  toFixed(digits?: number): string {
    return this.valueOf().toFixed(digits);
  }

  toPrecision(digits?: number): string {
    return this.valueOf().toPrecision(digits);
  }

  /** For `JSON.stringify`, which cannot write bare digits. `stringifyJson` does. */
  toJSON(): string {
    return this.#digits;
  }
}

let loaded: typeof Lossless | undefined;

export function lossless(): typeof Lossless {
  loaded ??= createRequire(import.meta.url)("lossless-json") as typeof Lossless;
  return loaded;
}

/** The value of a number's JSON text. */
export function parseNumber(digits: string): number | bigint | ExactNumber {
  const value = Number(digits);
  if (!MAY_LOSE_DIGITS.test(digits)) return value;
  if (/^-?\d+$/.test(digits) && digits.length <= MAX_INTEGER_DIGITS)
    return Number.isSafeInteger(value) ? value : BigInt(digits);
  return lossless().isSafeNumber(digits) ? value : new ExactNumber(digits);
}

/** As `parseNumber`, but `12.50` and `1e3` also keep their spelling. */
export function numberAsWritten(digits: string): number | bigint | ExactNumber {
  const value = parseNumber(digits);
  const isSpeltOtherwise = typeof value === "number" && (String(value) !== digits || digits.includes("e"));
  return isSpeltOtherwise ? new ExactNumber(digits) : value;
}

/** A number with no exponent, which XPath, XML Schema's decimals and many a partner cannot read. */
export function plainDigits(value: number): string {
  const text = String(value);
  if (!text.includes("e")) return text;
  const [, sign, first, rest = "", exponent] = /^(-?)(\d)(?:\.(\d+))?e([+-]\d+)$/.exec(text)!;
  const shift = Number(exponent);
  if (shift > 0) return `${sign}${first}${rest.padEnd(shift, "0")}`;
  return `${sign}0.${"0".repeat(-shift - 1)}${first}${rest}`;
}
