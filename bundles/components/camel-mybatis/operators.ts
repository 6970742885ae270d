// What OGNL's operators and Java's common methods make of values.
import { javaMethod } from "caravanserai/camel-core";
import { keysInOrder } from "caravanserai/json";
import {
  ANY_NUMBER,
  isList,
  isNothing,
  isNumeric,
  javaError,
  readable,
  toText,
  wholeNumber,
} from "caravanserai/values";
import { fieldOf, hasFields } from "./paths.ts";

export function failure(message: string): Error {
  return javaError("org.apache.ibatis.builder.BuilderException", message);
}

function isNumberLike(value: unknown): boolean {
  return isNumeric(value) || typeof value === "boolean";
}

/** Beside a number, empty text is 0. So `count != ''` is false for 0, as in MyBatis. */
function asNumber(value: unknown): number | bigint {
  if (isNumeric(value)) return value.valueOf();
  if (isNothing(value) || isNumberLike(value)) return Number(value ?? 0);
  const text = toText(value).trim();
  if (/^-?\d+$/.test(text)) return wholeNumber(text);
  if (text === "" || ANY_NUMBER.test(text)) return Number(text);
  throw failure(`"${text.slice(0, 40)}" is compared with a number, and is none.`);
}

function comparable(value: unknown): string | number {
  return value instanceof Date ? value.getTime() : toText(value);
}

function order(left: unknown, right: unknown): number {
  const read = [left, right].some((value) => isNothing(value) || isNumberLike(value)) ? asNumber : comparable;
  const one = read(left);
  const other = read(right);
  return Number(one > other) - Number(one < other);
}

function same(left: unknown, right: unknown): boolean {
  if (isNothing(left) || isNothing(right)) return isNothing(left) && isNothing(right);
  if ([left, right].some((value) => isList(value) || hasFields(value))) return left === right;
  return order(left, right) === 0;
}

/** Inside `and`, `or` and `!`, text is true only if it says so. */
export function isTruthy(value: unknown): boolean {
  if (typeof value === "string") return value.toLowerCase() === "true";
  return passes(value);
}

/** As the whole of a `test`, any text is true. */
export function passes(value: unknown): boolean {
  return isNumberLike(value) ? Number(value) !== 0 : !isNothing(value);
}

/** Whole numbers keep all their digits, as Java's longs do. */
function arithmetic(work: (left: number, right: number) => number): Operator {
  return (left, right) => {
    const operands = [asNumber(left), asNumber(right)];
    const rounded = work(Number(operands[0]), Number(operands[1]));
    const areWhole = [...operands, rounded].every((value) => typeof value === "bigint" || Number.isInteger(value));
    if (!areWhole) return rounded;
    // JavaScript's operators serve bigints as they do numbers.
    const [one, other] = operands.map(BigInt) as unknown as [number, number];
    return wholeNumber(String(work(one, other)));
  };
}

const sum = arithmetic((left, right) => left + right);

function add(left: unknown, right: unknown): unknown {
  if (isNumeric(left) && isNumeric(right)) return sum(left, right);
  const written = (value: unknown): string => (isNothing(value) ? "null" : toText(value));
  return written(left) + written(right);
}

function isIn(value: unknown, items: unknown): boolean {
  return isList(items) && [...items].some((item) => same(value, item));
}

export type Operator = (left: unknown, right: unknown) => unknown;

/** From the loosest binding to the tightest. */
const LEVELS: readonly Readonly<Record<string, Operator>>[] = [
  { "==": same, "!=": (left, right) => !same(left, right) },
  {
    "<": (left, right) => order(left, right) < 0,
    "<=": (left, right) => order(left, right) <= 0,
    ">": (left, right) => order(left, right) > 0,
    ">=": (left, right) => order(left, right) >= 0,
    in: isIn,
    "not in": (value, items) => !isIn(value, items),
  },
  { "+": add, "-": arithmetic((left, right) => left - right) },
  { "*": arithmetic((left, right) => left * right), "%": arithmetic((left, right) => left % right) },
];

export const OPERATORS: readonly ReadonlyMap<string, Operator>[] = LEVELS.map(
  (level) => new Map(Object.entries(level)),
);

function sizeOf(value: unknown): number {
  if (isList(value)) return [...value].length;
  return hasFields(value) ? keysOf(value).length : toText(value).length;
}

function keysOf(value: unknown): unknown[] {
  return value instanceof Map ? [...value.keys()] : keysInOrder(value as object);
}

function isEqual(left: unknown, right: unknown): boolean {
  return typeof left === typeof right && same(left, right);
}

type Method = (target: unknown, argument: unknown) => unknown;

/** One of Java's methods of strings, which takes `count` arguments. */
function ofText(name: string, count: number): Method {
  const method = javaMethod("", [name], count)!;
  return (target, argument) => method(toText(target), argument);
}

export const METHODS: ReadonlyMap<string, Method> = new Map(
  Object.entries<Method>({
    size: sizeOf,
    length: sizeOf,
    isEmpty: (target) => sizeOf(target) === 0,
    isBlank: ofText("isBlank", 0),
    trim: ofText("trim", 0),
    toString: (target: unknown) => toText(target),
    name: (target) => toText(target),
    toUpperCase: ofText("toUpperCase", 0),
    toLowerCase: ofText("toLowerCase", 0),
    equals: isEqual,
    equalsIgnoreCase: (target, other) =>
      typeof other === "string" && toText(target).toLowerCase() === other.toLowerCase(),
    startsWith: ofText("startsWith", 1),
    endsWith: ofText("endsWith", 1),
    indexOf: ofText("indexOf", 1),
    split: ofText("split", 1),
    contains: (target, part) =>
      isList(target) ? [...target].some((item) => isEqual(item, part)) : toText(target).includes(toText(part)),
    containsKey: (target, key) => keysOf(target).includes(key),
    keySet: keysOf,
    values: (target) => keysOf(target).map((key) => fieldOf(target, String(key))),
    get: (target, key) => fieldOf(target, toText(key)),
  }),
);

/** OGNL lets `size`, `length` and `isEmpty` of a list or a map be written as properties. */
export function propertyOf(owner: unknown, name: string): unknown {
  if (isNothing(owner)) return null;
  const value = hasFields(owner) || Array.isArray(owner) ? fieldOf(owner, name) : null;
  const isMeasure =
    value === null && ["size", "length", "isEmpty"].includes(name) && (isList(owner) || name !== "length");
  return isMeasure ? METHODS.get(name)!(owner, undefined) : readable(value);
}
