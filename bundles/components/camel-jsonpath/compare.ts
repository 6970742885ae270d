import { ExactNumber } from "caravanserai/json";

/** A path that leads nowhere gives `undefined`. */
export type Operator = (left: unknown, right: unknown) => boolean;

const isNumber = (value: unknown): boolean =>
  typeof value === "number" || typeof value === "bigint" || value instanceof ExactNumber;
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
const sizeOf = (value: unknown): number | undefined => {
  if (Array.isArray(value) || typeof value === "string") return value.length;
  return isObject(value) ? Object.keys(value).length : undefined;
};

/** As in Jayway, text that spells a number equals that number. */
function numeric(value: unknown): number | bigint | undefined {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "string" && /^-?\d{1,1000}$/.test(value)) return BigInt(value);
  return value instanceof ExactNumber || (typeof value === "string" && /^-?\d+\.\d+$/.test(value))
    ? Number(value)
    : undefined;
}

/** NaN when they cannot be ordered. */
function order(left: unknown, right: unknown): number {
  const [a, b] =
    typeof left === "string" && typeof right === "string" ? [left, right] : [numeric(left), numeric(right)];
  if (a === undefined || b === undefined) return NaN;
  return a < b ? -1 : Number(a > b);
}

const equal: Operator = (left, right) => {
  if (isNumber(left) || isNumber(right)) return order(left, right) === 0;
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((item, index) => equal(item, right[index]));
  if (isObject(left) && isObject(right))
    return sizeOf(left) === sizeOf(right) && Object.keys(left).every((key) => equal(left[key], right[key]));
  return left !== undefined && left === right;
};

const identical: Operator = (left, right) => isNumber(left) === isNumber(right) && equal(left, right);
const among: Operator = (item, list) => Array.isArray(list) && list.some((other) => equal(item, other));
const onLists =
  (holds: (left: unknown[], right: unknown[]) => boolean): Operator =>
  (left, right) =>
    Array.isArray(left) && Array.isArray(right) && holds(left, right);

export const OPERATORS: Readonly<Record<string, Operator>> = {
  "==": equal,
  "!=": (left, right) => !equal(left, right),
  "===": identical,
  "!==": (left, right) => !identical(left, right),
  "<": (left, right) => order(left, right) < 0,
  "<=": (left, right) => order(left, right) <= 0,
  ">": (left, right) => order(left, right) > 0,
  ">=": (left, right) => order(left, right) >= 0,
  "=~": (left, pattern) =>
    pattern instanceof RegExp &&
    [left].flat().some((item) => (typeof item === "string" || isNumber(item)) && pattern.test(String(item))),
  in: among,
  nin: (left, right) => !among(left, right),
  contains: (left, right) =>
    typeof left === "string" ? typeof right === "string" && left.includes(right) : among(right, left),
  subsetof: onLists((left, right) => left.every((item) => among(item, right))),
  anyof: onLists((left, right) => left.some((item) => among(item, right))),
  noneof: onLists((left, right) => !left.some((item) => among(item, right))),
  all: onLists((left, right) => right.every((item) => among(item, left))),
  size: (left, right) => sizeOf(left) === right,
  empty: (left, right) => sizeOf(left) !== undefined && (sizeOf(left) === 0) === right,
  exists: (left, right) => (left !== undefined) === right,
};

function onNumbers(calculate: (numbers: number[]) => number): (value: unknown) => unknown {
  return (value) => {
    const numbers = Array.isArray(value) ? value.filter(isNumber).map(Number) : [];
    return numbers.length > 0 ? calculate(numbers) : undefined;
  };
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const mean = (numbers: number[]): number => sum(numbers) / numbers.length;

/** What may end a path. */
export const FUNCTIONS: Readonly<Record<string, (value: unknown, argument: number) => unknown>> = {
  length: sizeOf,
  size: sizeOf,
  min: onNumbers((numbers) => numbers.reduce((a, b) => Math.min(a, b))),
  max: onNumbers((numbers) => numbers.reduce((a, b) => Math.max(a, b))),
  sum: onNumbers(sum),
  avg: onNumbers(mean),
  stddev: onNumbers((numbers) => {
    const middle = mean(numbers);
    return Math.sqrt(mean(numbers.map((number) => (number - middle) ** 2)));
  }),
  keys: (value) => (isObject(value) ? Object.keys(value) : undefined),
  first: (value) => (Array.isArray(value) ? value[0] : undefined),
  last: (value) => (Array.isArray(value) ? value.at(-1) : undefined),
  index: (value, position) => (Array.isArray(value) ? value.at(position) : undefined),
};
