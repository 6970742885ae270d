// The methods of numbers, and of Math.
import { double, javaError } from "caravanserai/values";
import { BigInteger, Decimal, Float, JavaObject, kindOf, Named, type Closure } from "../runtime/kinds.ts";
import {
  bigOf,
  calculate,
  compareNumbers,
  decimals,
  exactly,
  exactValue,
  float,
  HALF_UP,
  intOf,
  isWhole,
  long,
  narrowed,
  negate,
  OPERATION_NAMES,
  parseDecimal,
  parseWhole,
  power,
  ROUNDING_MODES,
  shift,
  wholeOf,
  type BigDecimal,
} from "../runtime/numbers.ts";
import { Range } from "../runtime/range.ts";
import { areEqual, textOf } from "../runtime/values.ts";
import { methods, type Methods, type ParameterType } from "./signatures.ts";
import { NUMBER_READERS } from "./strings.ts";

type NumberKind = keyof typeof NUMBER_READERS;

export const NUMBER_CONVERSIONS: Readonly<Record<NumberKind, (value: unknown) => unknown>> = {
  Integer: intOf,
  Long: (value) => long(narrowed(value, 64)),
  BigInteger: (value) => new BigInteger(wholeOf(value)),
  BigDecimal: (value) => new Decimal(bigOf(value)),
  Double: (value) => double(Number(value)),
  Float: (value) => float(Number(value)),
};

class MathContext extends JavaObject {
  readonly kind = "MathContext";
  readonly context: ReturnType<ReturnType<typeof decimals>["MC"]>;

  constructor(precision: number, mode = HALF_UP) {
    super();
    this.context = decimals().MC(precision, mode);
  }
}

const MODE: ParameterType = {
  kinds: ["RoundingMode", "Integer"],
  convert: (mode: unknown) => (mode instanceof Named ? ROUNDING_MODES.indexOf(mode.name) : mode),
};
const types = { mode: MODE };

const abs = (value: unknown): unknown => (compareNumbers(value, 0) < 0 ? negate(value) : value);
const rounded = (value: unknown): unknown => long(narrowed(double(Math.round(Number(value))), 64));
const likeTarget = (target: unknown, value: number): unknown =>
  target instanceof Float ? float(value) : double(value);

function through(from: unknown, to: unknown, direction: number, closure: Closure): void {
  if (compareNumbers(to, from) * direction < 0)
    throw javaError("groovy.lang.GroovyRuntimeException", `${textOf(to)} cannot be reached from ${textOf(from)}.`);
  for (const item of new Range(from, to, false).items()) closure.call(item);
}

function step(from: unknown, to: unknown, by: unknown, closure: Closure): void {
  const direction = compareNumbers(by, 0);
  if (direction !== compareNumbers(to, from) && compareNumbers(to, from) !== 0)
    throw javaError("groovy.lang.GroovyRuntimeException", "These steps would never end.");
  for (let item = from; compareNumbers(item, to) * direction < 0; item = calculate("plus", item, by))
    closure.call(item);
}

const NUMBER: Methods<unknown> = {
  ...Object.fromEntries(
    OPERATION_NAMES.map((name) => [`${name}(Number)`, (a: unknown, b: unknown) => calculate(name, a, b)]),
  ),
  ...Object.fromEntries(Object.entries(NUMBER_CONVERSIONS).map(([kind, convert]) => [`to${kind}()`, convert])),
  "intValue()": intOf,
  "longValue()": NUMBER_CONVERSIONS.Long,
  "doubleValue()": NUMBER_CONVERSIONS.Double,
  "floatValue()": NUMBER_CONVERSIONS.Float,
  "plus(String) String": (value, text: unknown) => textOf(value) + textOf(text),
  "power(Number)": power,
  "leftShift(int)": (value, by: number) => shift("left", value, by),
  "rightShift(int)": (value, by: number) => shift("right", value, by),
  "rightShiftUnsigned(int)": (value, by: number) => shift("unsigned", value, by),
  "bitwiseNegate()": (value) => calculate("xor", value, -1),
  "negative()": negate,
  "positive()": (value) => value,
  "next()": (value) => calculate("plus", value, 1),
  "previous()": (value) => calculate("minus", value, 1),
  "abs()": abs,
  "compareTo(Number) Integer": compareNumbers,
  "isCase(any) Boolean": (value, other: unknown) => typeof other !== "string" && areEqual(value, other),
  "times(Closure)"(count, closure: Closure) {
    for (let index = 0; index < intOf(count); index++) closure.call(index);
  },
  "upto(Number, Closure)": (from, to: unknown, closure: Closure) => through(from, to, 1, closure),
  "downto(Number, Closure)": (from, to: unknown, closure: Closure) => through(from, to, -1, closure),
  "step(Number, Number, Closure)": step,
};

// A message's whole number may have been a Double or a BigDecimal in Java, such as 12.0 in JSON. So every number has
// the methods of BigDecimal.
const DECIMAL: Methods<BigDecimal> = {
  "add(Number)": (a, b: unknown) => new Decimal(a.add(bigOf(b))),
  "subtract(Number)": (a, b: unknown) => new Decimal(a.subtract(bigOf(b))),
  "divide(Number)": (a, b: unknown) => exactly(() => a.divide(bigOf(b))),
  "divide(Number, MathContext)": (a, b: unknown, { context }: MathContext) =>
    exactly(() => a.divideWithMathContext(bigOf(b), context)),
  "divide(Number, mode)": (a, b: unknown, mode: number) => exactly(() => a.divide(bigOf(b), a.scale(), mode)),
  "divide(Number, int, mode)": (a, b: unknown, scale: number, mode: number) =>
    exactly(() => a.divide(bigOf(b), scale, mode)),
  "remainder(Number)": (a, b: unknown) => exactly(() => a.remainder(bigOf(b))),
  "pow(int)": (a, exponent: number) => power(new Decimal(a), exponent),
  "negate()": (a) => new Decimal(a.negate()),
  "min(Number)": (a, b: unknown) => new Decimal(a.min(bigOf(b))),
  "max(Number)": (a, b: unknown) => new Decimal(a.max(bigOf(b))),
  "setScale(int, mode?)": (a, scale: number, mode?: number) => exactly(() => a.setScale(scale, mode)),
  "round(MathContext)": (a, { context }: MathContext) => exactly(() => a.round(context)),
  "round(int?)": (a, scale: number = 0) => new Decimal(a.setScale(scale, HALF_UP)),
  "trunc(int?)": (a, scale: number = 0) => new Decimal(a.setScale(scale, ROUNDING_MODES.indexOf("DOWN"))),
  "movePointLeft(int)": (a, places: number) => new Decimal(a.movePointLeft(places)),
  "movePointRight(int)": (a, places: number) => new Decimal(a.movePointRight(places)),
  "stripTrailingZeros()": (a) => new Decimal(a.stripTrailingZeros()),
  "scale() Integer": (a) => a.scale(),
  "precision() Integer": (a) => a.precision(),
  "signum() Integer": (a) => a.signum(),
  "toPlainString() String": (a) => a.toPlainString(),
};

const BIG_INTEGER: Methods<BigInteger> = {
  "add(Number)": (a, b: unknown) => calculate("plus", a, b),
  "subtract(Number)": (a, b: unknown) => calculate("minus", a, b),
  "divide(Number)": (a, b: unknown) => calculate("intdiv", a, b),
  "remainder(Number)": (a, b: unknown) => new BigInteger(a.value % wholeOf(b)),
  "pow(int)": power,
  "negate()": negate,
  "min(Number)": (a, b: unknown) => (compareNumbers(a, b) < 0 ? a : b),
  "max(Number)": (a, b: unknown) => (compareNumbers(a, b) > 0 ? a : b),
  "toString(int) String": ({ value }, radix: number) => value.toString(radix),
};

const FLOATING: Methods<unknown> = {
  "round()": (value) => (value instanceof Float ? intOf(rounded(value)) : rounded(value)),
  "round(int)": (value, scale: number) =>
    likeTarget(value, Math.floor(Number(value) * 10 ** scale + 0.5) / 10 ** scale),
  "trunc(int?)": (value, scale: number = 0) => likeTarget(value, Math.trunc(Number(value) * 10 ** scale) / 10 ** scale),
  "isNaN() Boolean": (value) => Number.isNaN(Number(value)),
  "isInfinite() Boolean": (value) => Math.abs(Number(value)) === Infinity,
};

/** Math has a form for int, long, float and double, and Groovy takes the narrowest that holds all the arguments. */
function inMath(result: unknown, ...values: unknown[]): unknown {
  const kinds = new Set(values.map((value) => kindOf(value)));
  if (values.every(isWhole)) return kinds.has("Long") ? long(wholeOf(result)) : result;
  return kinds.has("Double") || kinds.has("BigDecimal") ? double(Number(result)) : float(Number(result));
}

const MATH: Methods<unknown> = {
  ...Object.fromEntries(
    (["floor", "ceil", "sqrt", "log", "log10", "exp", "sin", "cos", "tan"] as const).map((name) => [
      `${name}(Number)`,
      (_: unknown, value: unknown) => double(Math[name](Number(value))),
    ]),
  ),
  "abs(Number)": (_, value: unknown) => inMath(abs(value), value),
  "min(Number, Number)": (_, a: unknown, b: unknown) => inMath(compareNumbers(a, b) < 0 ? a : b, a, b),
  "max(Number, Number)": (_, a: unknown, b: unknown) => inMath(compareNumbers(a, b) > 0 ? a : b, a, b),
  "round(Number)": (_, value: unknown) =>
    isWhole(value) || value instanceof Float ? intOf(rounded(value)) : rounded(value),
  "pow(Number, Number)": (_, a: unknown, b: unknown) => double(Number(a) ** Number(b)),
  "random()": () => double(Math.random()),
  PI: () => Math.PI,
  E: () => Math.E,
};

function statics(kind: NumberKind, parseName: string, more: Methods<unknown> = {}): Methods<unknown> {
  const make = (_: unknown, value: unknown): unknown =>
    kindOf(value) === "String" ? NUMBER_READERS[kind](value as string) : NUMBER_CONVERSIONS[kind](value);
  return {
    [`new|valueOf|${parseName}(text)`]: make,
    [`new|valueOf|${parseName}(Null)`]: () => NUMBER_READERS[kind]("null"),
    "new|valueOf(Number)": make,
    "toString(Number) String": (_, value: unknown) => textOf(value),
    ...more,
  };
}

const constants = (kind: string, prefix: string, value: (name: string, index: number) => unknown): Methods<unknown> =>
  Object.fromEntries(ROUNDING_MODES.map((name, index) => [`${prefix}${name} ${kind}`, () => value(name, index)]));

export const NUMBER_TABLES = [
  methods("Number", NUMBER),
  methods("Number", DECIMAL, { types, adapt: bigOf }),
  methods("BigInteger", BIG_INTEGER, { adapt: (value) => new BigInteger(wholeOf(value)) }),
  methods("Double", FLOATING),
  methods("static Math", MATH),
  methods(
    "static Integer",
    statics("Integer", "parseInt", {
      "parseInt|valueOf(text, int)": (_, text: string, radix: number) => Number(parseWhole(text, 32, radix)),
      "toHexString(int) String": (_, value: number) => (value >>> 0).toString(16),
      "toBinaryString(int) String": (_, value: number) => (value >>> 0).toString(2),
      MAX_VALUE: () => 2 ** 31 - 1,
      MIN_VALUE: () => -(2 ** 31),
    }),
  ),
  methods(
    "static Long",
    statics("Long", "parseLong", {
      "parseLong|valueOf(text, int)": (_, text: string, radix: number) => long(parseWhole(text, 64, radix)),
      "toHexString(Number) String": (_, value: unknown) => BigInt.asUintN(64, wholeOf(value)).toString(16),
      MAX_VALUE: () => 2n ** 63n - 1n,
      MIN_VALUE: () => -(2n ** 63n),
    }),
  ),
  methods("static Double", statics("Double", "parseDouble", { MAX_VALUE: () => Number.MAX_VALUE })),
  methods("static Float", statics("Float", "parseFloat")),
  methods("static BigInteger", {
    "new(text, int?)": (_, text: string, radix?: number) => new BigInteger(parseWhole(text, undefined, radix)),
    "valueOf(Number)": (_, value: unknown) => new BigInteger(wholeOf(value)),
    ZERO: () => new BigInteger(0n),
    ONE: () => new BigInteger(1n),
  }),
  methods("static BigDecimal", {
    "new(text)": (_, text: string) => parseDecimal(text),
    // Java has no constructor that takes a BigDecimal, so Groovy makes it a double.
    "new(Number)": (_, value: unknown) => new Decimal(exactValue(isWhole(value) ? value : double(Number(value)))),
    "valueOf(Number)": (_, value: unknown) => new Decimal(bigOf(isWhole(value) ? value : double(Number(value)))),
    ZERO: () => parseDecimal("0"),
    ONE: () => parseDecimal("1"),
    TEN: () => parseDecimal("10"),
    ...constants("Integer", "ROUND_", (_name, index) => index),
  }),
  methods(
    "static RoundingMode",
    constants("RoundingMode", "", (name) => new Named("RoundingMode", name)),
  ),
  methods(
    "static MathContext",
    { "new(int, mode?) MathContext": (_, precision: number, mode?: number) => new MathContext(precision, mode) },
    { types },
  ),
];
