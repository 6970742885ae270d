// Velocity's truth, comparisons and arithmetic. What cannot be worked out is null, and prints as it was written.
import { ExactNumber } from "caravanserai/json";
import {
  ANY_NUMBER,
  double,
  entriesOf,
  isList,
  isNothing,
  isNumeric,
  isPlainObject,
  toText,
  wholeNumber,
} from "caravanserai/values";
import { aligned, calculateExactly, decimalOf, type Decimal } from "./decimals.ts";

const ARITHMETIC: Readonly<Record<string, <T extends number | bigint>(a: T, b: T) => number>> = {
  "+": (a, b) => (a as number) + (b as number),
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};
const ORDERS: Readonly<Record<string, (a: number | bigint, b: number | bigint) => boolean>> = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

export const isMap = (value: unknown): value is object => value instanceof Map || isPlainObject(value);
const isWhole = (value: unknown): value is number | bigint => typeof value === "bigint" || Number.isSafeInteger(value);

/** Null, false, zero and what is empty are false. */
export function isTruthy(value: unknown): boolean {
  if (isNumeric(value)) return Number(value) !== 0;
  if (isList(value)) return [...value].length > 0;
  return isMap(value) ? entriesOf(value).length > 0 : Boolean(value);
}

function numberOf(value: unknown): number | bigint | undefined {
  if (typeof value === "bigint") return value;
  if (value instanceof Date) return value.getTime();
  return isNumeric(value) || (typeof value === "string" && ANY_NUMBER.test(value)) ? Number(value) : undefined;
}

const digitsOf = (value: unknown): string => toText(typeof value === "number" ? double(value) : value);

/** One BigDecimal makes the other number one too. Velocity goes by way of a double, so that 3 is 3.0. */
function asDecimals(left: unknown, right: unknown): [Decimal, Decimal] | undefined {
  if (!(left instanceof ExactNumber || right instanceof ExactNumber)) return undefined;
  const a = decimalOf(digitsOf(left));
  const b = decimalOf(digitsOf(right));
  return a && b && [a, b];
}

function isInOrder(operator: string, left: unknown, right: unknown): boolean {
  const decimals = asDecimals(left, right);
  const [a, b] = decimals ? aligned(...decimals) : [numberOf(left), numberOf(right)];
  return a !== undefined && b !== undefined && ORDERS[operator]!(a, b);
}

/** Values of different kinds are compared as text. */
export function areEqual(left: unknown, right: unknown): boolean {
  if (isNothing(left) || isNothing(right)) return isNothing(left) && isNothing(right);
  if (isNumeric(left) && isNumeric(right)) return isInOrder("<=", left, right) && isInOrder(">=", left, right);
  return left === right || toText(left) === toText(right);
}

export function operate(operator: string, left: unknown, right: unknown): unknown {
  if (operator === "==" || operator === "!=") return areEqual(left, right) === (operator === "==");
  if (operator in ORDERS) return isInOrder(operator, left, right);
  const a = numberOf(left);
  const b = numberOf(right);
  if (a === undefined || b === undefined || (Number(b) === 0 && "/%".includes(operator))) return null;
  const decimals = asDecimals(left, right);
  if (decimals) return calculateExactly(operator, ...decimals);
  const calculate = ARITHMETIC[operator]!;
  if (isWhole(left) && isWhole(right)) return wholeNumber(String(calculate(BigInt(left), BigInt(right))));
  return double(calculate(Number(a), Number(b)));
}
