// FreeMarker's arithmetic, which is BigDecimal's. Whole numbers take a short cut.
import { createRequire } from "node:module";
import type * as Decimals from "bigdecimal.js";
import { ExactNumber } from "caravanserai/json";
import type { Double } from "caravanserai/values";

/** A plain number with a fraction counts as Java's Double, and an ExactNumber as its BigDecimal. */
export type Numeric = number | bigint | Double | ExactNumber;

const QUOTIENT_SCALE = 12;
const MAX_EXPONENT = 1000;
const MAX_SHORT_SCALE = 12;
const SHORT_FRACTION = /^-?\d+\.\d+$/;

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

/** An exact number of few digits, which plain arithmetic can work on: `units` divided by ten to the power of `scale`. */
class ShortDecimal extends ExactNumber {
  readonly units: number;
  readonly scale: number;

  constructor(units: number, scale: number) {
    const digits = String(Math.abs(units)).padStart(scale + 1, "0");
    super(`${units < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
    this.units = units;
    this.scale = scale;
  }
}

function fromUnits(units: number, scale: number): Numeric {
  return scale > 0 && units % 10 === 0 ? fromUnits(units / 10, scale - 1) : shortest(units, scale);
}

const shortest = (units: number, scale: number): Numeric => (scale === 0 ? units + 0 : new ShortDecimal(units, scale));

/** Undefined for a number of more than 15 digits. */
function unitsOf(value: Numeric): { readonly units: number; readonly scale: number } | undefined {
  if (value instanceof ShortDecimal) return value;
  if (Number.isSafeInteger(value)) return { units: value as number, scale: 0 };
  const text = String(value);
  if (text.length > 16 || !SHORT_FRACTION.test(text)) return undefined;
  return { units: Number(text.replace(".", "")), scale: text.length - text.indexOf(".") - 1 };
}

/** Sums and products of amounts, for which BigDecimal takes five times as long. */
function quickly(operator: string, left: Numeric, right: Numeric): Numeric | undefined {
  const a = unitsOf(left);
  const b = unitsOf(right);
  if (!a || !b || operator === "/" || operator === "%") return undefined;
  const isProduct = operator === "*";
  const scale = isProduct ? a.scale + b.scale : Math.max(a.scale, b.scale);
  const first = isProduct ? a.units : a.units * 10 ** (scale - a.scale);
  const second = isProduct ? b.units : b.units * 10 ** (scale - b.scale);
  const units = roughly(operator, first, second);
  const isExact =
    scale <= MAX_SHORT_SCALE && Math.abs(first) + Math.abs(second) + Math.abs(units) < Number.MAX_SAFE_INTEGER;
  return isExact ? fromUnits(units, scale) : undefined;
}

export function fromDigits(digits: string): Numeric {
  const value = Number(digits);
  if (Number.isSafeInteger(value) && /^-?\d+(?:\.0*)?$/.test(digits)) return value + 0;
  const exact = new ExactNumber(digits);
  const short = unitsOf(exact);
  return short ? new ShortDecimal(short.units, short.scale) : exact;
}

/** All its digits, with no exponent and no zeros at the end of a fraction. */
export function digitsOf(value: Numeric): string {
  const text = String(value);
  if (Number.isSafeInteger(value)) return text;
  const plain = text.includes("e") || text.includes("E") ? decimalOf(value).toPlainString() : text;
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
  return quickly(operator, a, b) ?? fromDigits(exactly(operator, decimalOf(a), decimalOf(b)).toPlainString());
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
