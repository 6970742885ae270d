// FreeMarker's arithmetic, which is BigDecimal's. Whole numbers take a short cut.
import { createRequire } from "node:module";
import type * as Decimals from "bigdecimal.js";
import { ExactNumber } from "caravanserai/json";
import type { Double } from "caravanserai/values";

/** A plain number with a fraction counts as Java's Double, and an ExactNumber as its BigDecimal. */
export type Numeric = number | bigint | Double | ExactNumber;

const QUOTIENT_SCALE = 12;
const MAX_EXPONENT = 1000;

let loaded: typeof Decimals | undefined;

function decimals(): typeof Decimals {
  loaded ??= createRequire(import.meta.url)("bigdecimal.js") as typeof Decimals;
  return loaded;
}

function decimalOf(value: Numeric): Decimals.BigDecimal {
  const decimal = decimals().Big(String(value));
  if (Math.abs(decimal.scale()) > MAX_EXPONENT) throw new Error("the number has too many digits");
  return decimal;
}

export function fromDigits(digits: string): Numeric {
  const value = Number(digits);
  return Number.isSafeInteger(value) && /^-?\d+(?:\.0*)?$/.test(digits) ? value + 0 : new ExactNumber(digits);
}

/** All its digits, with no exponent and no zeros at the end of a fraction. */
export function digitsOf(value: Numeric): string {
  const text = String(value);
  const plain = /e/i.test(text) ? decimalOf(value).toPlainString() : text;
  return plain.endsWith("0") && plain.includes(".") ? plain.replace(/\.?0+$/, "") : plain;
}

function exactly(operator: string, a: Decimals.BigDecimal, b: Decimals.BigDecimal): Decimals.BigDecimal {
  if (operator === "+") return a.add(b);
  if (operator === "-") return a.subtract(b);
  if (operator === "*") return a.multiply(b);
  if (operator === "%") return decimals().Big(a.toBigInt() % b.toBigInt());
  return a.divide(b, Math.max(QUOTIENT_SCALE, a.scale(), b.scale()), decimals().RoundingMode.HALF_UP);
}

function roughly(operator: string, a: number, b: number): number {
  if (operator === "+") return a + b;
  if (operator === "-") return a - b;
  if (operator === "*") return a * b;
  return operator === "/" ? a / b : a % b;
}

export function calculate(operator: string, a: Numeric, b: Numeric): Numeric {
  if (Number.isSafeInteger(a) && Number.isSafeInteger(b) && (operator !== "/" || (a as number) % (b as number) === 0)) {
    const result = roughly(operator, a as number, b as number);
    if (Number.isSafeInteger(result)) return result + 0;
  }
  return fromDigits(exactly(operator, decimalOf(a), decimalOf(b)).toPlainString());
}

export function compareNumbers(a: Numeric, b: Numeric): number {
  const difference = Number(a) - Number(b);
  if (difference !== 0 || (typeof a === "number" && typeof b === "number")) return difference;
  return decimalOf(a).compareTo(decimalOf(b));
}

export function isRoundingMode(name: string): name is keyof typeof Decimals.RoundingMode {
  return Object.hasOwn(decimals().RoundingMode, name);
}

/** Plain digits with exactly so many decimals. */
export function rounded(value: Numeric, scale: number, mode: keyof typeof Decimals.RoundingMode): string {
  return decimalOf(value).setScale(scale, decimals().RoundingMode[mode]).toPlainString();
}
