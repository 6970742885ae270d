// Groovy's arithmetic. An Integer is a number, and so is a Long that no Integer could hold; any other Long is a bigint.
import { createRequire } from "node:module";
import type * as Library from "bigdecimal.js";
import { double, javaError } from "caravanserai/values";
import { BigInteger, Char, Decimal, Float, kindOf, notReproduced, scriptOnly, uncatchable } from "./kinds.ts";

export type BigDecimal = Library.BigDecimal;

export const ROUNDING_MODES = ["UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY"];
export const HALF_UP = 4;

const RANKS = new Map(
  Object.entries({ Byte: 0, Integer: 0, Long: 1, BigInteger: 2, BigDecimal: 3, Float: 4, Double: 4 }),
);
const INTEGER = 0;
const LONG = 1;
const BIG_INTEGER = 2;
const DECIMAL = 3;
const FLOATING = 4;
const DECIMAL_TEXT = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?(\d+))?$/i;
/** A message could otherwise bring a number whose digits fill the memory. */
const MAX_EXPONENT = 10_000;
const DIVISION_DIGITS = 10;

let loaded: typeof Library | undefined;

export function decimals(): typeof Library {
  loaded ??= createRequire(import.meta.url)("bigdecimal.js") as typeof Library;
  return loaded;
}

/** Undefined for what is no number. */
export function rankOf(value: unknown): number | undefined {
  return RANKS.get(kindOf(value));
}

export const isNumber = (value: unknown): boolean => rankOf(value) !== undefined;
export const isWhole = (value: unknown): boolean => rankOf(value)! <= BIG_INTEGER;
export const isFloating = (value: unknown): boolean => rankOf(value) === FLOATING;

export function long(value: bigint): number | bigint {
  const wrapped = BigInt.asIntN(64, value);
  const near = Number(wrapped);
  if (!Number.isSafeInteger(near)) return wrapped;
  if ((near | 0) !== near) return near;
  scriptOnly.made++;
  return wrapped;
}

export const float = (value: number): Float => new Float(Math.fround(value));

export function badNumber(text: string): Error {
  return javaError("NumberFormatException", `For input string: "${text.slice(0, 80)}"`);
}

export function parseDecimal(text: string): Decimal {
  const found = DECIMAL_TEXT.exec(text);
  if (!found || Number(found[1]) > MAX_EXPONENT) throw badNumber(text);
  return new Decimal(decimals().Big(text));
}

export function parseWhole(text: string, bits?: number, radix = 10): bigint {
  const [, sign, digits = ""] = /^([+-]?)([\da-z]+)$/i.exec(text) ?? [];
  const values = Array.from(digits, (digit) => Number.parseInt(digit, radix));
  if (digits === "" || values.some(Number.isNaN)) throw badNumber(text);
  const size = radix === 10 ? BigInt(digits) : values.reduce((sum, each) => sum * BigInt(radix) + BigInt(each), 0n);
  const value = sign === "-" ? -size : size;
  if (bits !== undefined && BigInt.asIntN(bits, value) !== value) throw badNumber(text);
  return value;
}

export function parseDouble(text: string): number {
  const digits = text.trim().replace(/(?<=[\d.])[df]$/i, "");
  if (!DECIMAL_TEXT.test(digits) && !/^(?:NaN|[+-]?Infinity)$/.test(digits)) throw badNumber(text);
  return Number(digits);
}

/** As Java prints a double: with an exponent from ten million on, and below a thousandth. */
export function floatingText(number: unknown): string {
  const value = number instanceof Float ? number.shortest : Number(number);
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const size = Math.abs(value);
  if (size >= 1e-3 && size < 1e7) return Number.isInteger(value) ? `${value}.0` : String(value);
  const [digits, exponent] = value.toExponential().split("e") as [string, string];
  return `${digits.includes(".") ? digits : `${digits}.0`}E${Number(exponent)}`;
}

export function bigOf(value: unknown): BigDecimal {
  if (value instanceof Decimal) return value.big;
  if (isFloating(value)) return parseDecimal(floatingText(value)).big;
  return typeof value === "number" ? decimals().Big(value) : parseDecimal(String(value)).big;
}

/** With every digit of a double's binary fraction, as in Java's `new BigDecimal(0.1d)`. */
export function exactValue(value: unknown): BigDecimal {
  if (!isFloating(value) || !Number.isFinite(Number(value))) return bigOf(value);
  let doubled = Number(value);
  let scale = 0;
  for (; !Number.isInteger(doubled); scale++) doubled *= 2;
  return decimals().Big(`${BigInt(doubled) * 5n ** BigInt(scale)}E-${scale}`);
}

/** Cuts off the fraction. */
export function wholeOf(value: unknown): bigint {
  if (typeof value === "bigint") return value;
  if (value instanceof BigInteger) return value.value;
  return rankOf(value) === DECIMAL ? bigOf(value).toBigInt() : BigInt(Math.trunc(Number(value)));
}

/** Java's narrowing: a double stops at the limit, and any other number loses its upper bits. */
export function narrowed(value: unknown, bits: 32 | 64): bigint {
  if (!isFloating(value)) return BigInt.asIntN(bits, wholeOf(value));
  const limit = 2n ** BigInt(bits - 1);
  const near = Number(value) || 0;
  if (Math.abs(near) < Number(limit)) return wholeOf(near);
  return near < 0 ? -limit : limit - 1n;
}

export function intOf(value: unknown): number {
  return typeof value === "number" && (value | 0) === value ? value : Number(narrowed(value, 32));
}

/** The library throws a RangeError where Java throws an ArithmeticException. */
export function exactly(calculate: () => BigDecimal): Decimal {
  try {
    return new Decimal(calculate());
  } catch (error) {
    throw error instanceof RangeError ? javaError("ArithmeticException", error.message) : error;
  }
}

/** A quotient without an end gets ten digits more than its operands have, and at least ten decimals. */
function quotient(a: BigDecimal, b: BigDecimal): BigDecimal {
  if (b.signum() === 0) throw new RangeError(a.signum() === 0 ? "Division undefined" : "Division by zero");
  const { MC } = decimals();
  const precision = Math.max(a.precision(), b.precision()) + DIVISION_DIGITS;
  const near = a.divideWithMathContext(b, MC(a.precision() + Math.ceil((10 * b.precision()) / 3), HALF_UP));
  if (near.multiply(b).compareTo(a) === 0) return a.divide(b);
  const rounded = a.divideWithMathContext(b, MC(precision, HALF_UP));
  const scale = Math.max(a.scale(), b.scale(), DIVISION_DIGITS);
  return rounded.scale() > scale ? rounded.setScale(scale, HALF_UP) : rounded;
}

interface Operation {
  readonly whole?: (a: bigint, b: bigint) => bigint;
  readonly decimal?: (a: BigDecimal, b: BigDecimal) => BigDecimal;
  readonly floating?: (a: number, b: number) => number;
}

function divisor(value: bigint): bigint {
  if (value === 0n) throw javaError("ArithmeticException", "/ by zero");
  return value;
}

const OPERATIONS = {
  plus: { whole: (a, b) => a + b, decimal: (a, b) => a.add(b), floating: (a, b) => a + b },
  minus: { whole: (a, b) => a - b, decimal: (a, b) => a.subtract(b), floating: (a, b) => a - b },
  multiply: { whole: (a, b) => a * b, decimal: (a, b) => a.multiply(b), floating: (a, b) => a * b },
  div: { decimal: quotient, floating: (a, b) => a / b },
  mod: { whole: (a, b) => a % divisor(b), decimal: (a, b) => a.remainder(b), floating: (a, b) => a % b },
  intdiv: { whole: (a, b) => a / divisor(b) },
  and: { whole: (a, b) => a & b },
  or: { whole: (a, b) => a | b },
  xor: { whole: (a, b) => a ^ b },
} satisfies Record<string, Operation>;

export type OperationName = keyof typeof OPERATIONS;
export const OPERATION_NAMES = Object.keys(OPERATIONS) as OperationName[];

/**
 * Java lets an Integer wrap around. A message's small number may have been a Long there, such as a file's length, and
 * would not have wrapped, so neither result can be given safely.
 */
function ofRank(value: bigint, rank: number): unknown {
  if (rank === BIG_INTEGER) return new BigInteger(value);
  if (rank === LONG) return long(value);
  if (BigInt.asIntN(32, value) === value) return Number(value);
  const message = `${value} is too large for an Integer. Make one operand a Long, as in 1000L.`;
  throw uncatchable(javaError("ArithmeticException", message));
}

/** A character counts as its code. */
export const numberOf = (value: unknown): unknown => (value instanceof Char ? value.text.charCodeAt(0) : value);

export function calculate(name: OperationName, a: unknown, b: unknown): unknown {
  const { whole, decimal, floating }: Operation = OPERATIONS[name];
  const rank = Math.max(rankOf(a)!, rankOf(b)!);
  if (rank <= BIG_INTEGER && whole) return ofRank(whole(wholeOf(a), wholeOf(b)), rank);
  if (!decimal || !floating) throw notReproduced(`${name}() needs whole numbers.`);
  return rank === FLOATING ? double(floating(Number(a), Number(b))) : exactly(() => decimal(bigOf(a), bigOf(b)));
}

export function shift(direction: "left" | "right" | "unsigned", value: unknown, distance: number): unknown {
  if (!isWhole(value)) throw notReproduced("Only a whole number can be shifted.");
  const rank = rankOf(value)!;
  const bits = rank === INTEGER ? 32 : 64;
  const by = BigInt(rank === BIG_INTEGER ? distance : distance & (bits - 1));
  const whole = direction === "unsigned" ? BigInt.asUintN(bits, wholeOf(value)) : wholeOf(value);
  const shifted = direction === "left" ? whole << by : whole >> by;
  return ofRank(rank === BIG_INTEGER ? shifted : BigInt.asIntN(bits, shifted), rank);
}

export function negate(value: unknown): unknown {
  if (value instanceof Float) return float(-Number(value));
  if (isFloating(value)) return double(-Number(value));
  return isWhole(value) ? ofRank(-wholeOf(value), rankOf(value)!) : new Decimal(bigOf(value).negate());
}

export function power(base: unknown, exponent: unknown): unknown {
  const rank = rankOf(base)!;
  if (kindOf(exponent) === "Integer" && Number(exponent) >= 0 && rank !== FLOATING) {
    if (Number(exponent) > MAX_EXPONENT) throw javaError("ArithmeticException", "The exponent is too large.");
    if (rank === DECIMAL) return exactly(() => bigOf(base).pow(Number(exponent)));
    const value = wholeOf(base) ** wholeOf(exponent);
    const fits = BigInt.asIntN(rank === INTEGER ? 32 : 64, value) === value;
    return ofRank(value, fits ? rank : BIG_INTEGER);
  }
  const near = Number(base) ** Number(exponent);
  return Number.isSafeInteger(near) ? near : double(near);
}

export function compareNumbers(a: unknown, b: unknown): number {
  const rank = Math.max(rankOf(a)!, rankOf(b)!);
  if (rank !== FLOATING && rank !== INTEGER) return bigOf(a).compareTo(bigOf(b));
  const left = Number(a);
  const right = Number(b);
  // As in Double.compare, NaN is the greatest.
  if (Number.isNaN(left) || Number.isNaN(right)) return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  return Number(left > right) - Number(left < right);
}

/** The value of a number in a script's text. */
export function literalNumber(written: string): unknown {
  const digits = written.replaceAll("_", "").toLowerCase();
  const [, whole, suffix] = /^(0x[\da-f]+|0b[01]+|\d+)([lig]?)$/.exec(digits) ?? [];
  if (whole === undefined) {
    if (digits.endsWith("f")) return float(parseDouble(digits));
    return digits.endsWith("d") ? double(parseDouble(digits)) : parseDecimal(digits.replace("g", ""));
  }
  const value = BigInt(whole.replace(/^0(?=\d)/, "0o"));
  if (suffix === "g" || value >= 2n ** 63n) return new BigInteger(value);
  return suffix === "l" || value >= 2n ** 31n ? long(value) : Number(value);
}
