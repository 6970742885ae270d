// The values of WSO2's `${…}` expressions, and their operators. They are JSON's, with XML beside them.
import { ExactNumber, numberAsWritten, stringifyJson } from "caravanserai/json";
import { double, isNumeric, toText, validationError, wholeNumber, WHOLE_NUMBER } from "caravanserai/values";
import { Fragment, readJson } from "../message/fragment.ts";
import { isObject } from "../message/json-xml.ts";

/** What a double holds for certain. Past it, 0.1 + 0.2 would show its binary error. */
const SIGNIFICANT_DIGITS = 15;

/** Thrown for a value that the message lacks. As in WSO2, the whole expression is then empty, and false. */
export const MISSING = new Error("The message lacks a value that the expression names.");

/** What `xpath()` gives. It has the text that XPath has anywhere else in a Synapse file. */
export class Selection {
  readonly selected: unknown;
  readonly #text: () => string | Fragment;

  constructor(selected: unknown, text: () => string | Fragment) {
    this.selected = selected;
    this.#text = text;
  }

  get value(): string | Fragment {
    return this.#text();
  }

  toString(): string {
    return String(this.value);
  }
}

export function present<T>(value: T | undefined): T {
  if (value === undefined) throw MISSING;
  return value;
}

export const isStructure = (value: unknown): boolean =>
  Array.isArray(value) || (isObject(value) && value.toString === Object.prototype.toString);

export function textOfValue(value: unknown): string {
  if (value === null) throw MISSING;
  return isStructure(value) ? stringifyJson(value) : toText(value);
}

/** A header or property that is a number's usual text counts as that number. `007` stays text. */
export function fromProperty(value: unknown): unknown {
  if (value instanceof Fragment) return value.kind === "json" ? readJson(value.text) : value;
  return typeof value === "string" && /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/.test(value) ? numberAsWritten(value) : value;
}

export function misfit(value: unknown, wanted: string, user: string): Error {
  if (value === null) return MISSING;
  return validationError(`${user} needs ${wanted}, and has ${JSON.stringify(textOfValue(value).slice(0, 80))}.`);
}

export function numberOf(value: unknown, user: string): number {
  if (!isNumeric(value)) throw misfit(value, "a number", user);
  return Number(value);
}

export function truthOf(value: unknown, user: string): boolean {
  if (typeof value !== "boolean") throw misfit(value, "true or false", user);
  return value;
}

export const isWhole = (value: unknown): boolean => isNumeric(value) && WHOLE_NUMBER.test(toText(value));

export function decimal(value: number, user: string): unknown {
  if (!Number.isFinite(value)) throw validationError(`${user} has no result for these numbers.`);
  return double(Number(value.toPrecision(SIGNIFICANT_DIGITS)));
}

type Operator = (left: unknown, right: unknown) => unknown;

/** `ofWhole` gives undefined where the result is no whole number. */
function arithmetic(
  mark: string,
  ofWhole: (left: bigint, right: bigint) => bigint | undefined,
  ofAny: (left: number, right: number) => number,
): Operator {
  return (left, right) => {
    const whole = isWhole(left) && isWhole(right) ? ofWhole(BigInt(toText(left)), BigInt(toText(right))) : undefined;
    if (whole !== undefined) return wholeNumber(String(whole));
    return decimal(ofAny(numberOf(left, `"${mark}"`), numberOf(right, `"${mark}"`)), `"${mark}"`);
  };
}

/** A difference keeps the decimals of its numbers, since its binary error may lie within the digits that are kept. */
function summing(mark: "+" | "-", sign: 1 | -1): Operator {
  const decimalsOf = (value: number): number => toText(value).split(".")[1]?.length ?? 0;
  return arithmetic(
    mark,
    (left, right) => left + BigInt(sign) * right,
    (left, right) =>
      Number((left + sign * right).toFixed(Math.min(Math.max(decimalsOf(left), decimalsOf(right)), 100))),
  );
}

const add = summing("+", 1);

function comparing(mark: string, holds: (left: number, right: number) => boolean): Operator {
  return (left, right) => holds(numberOf(left, `"${mark}"`), numberOf(right, `"${mark}"`));
}

/** By their text, as in WSO2, but that 12.50 is 12.5. */
function equal(left: unknown, right: unknown): boolean {
  if (left === null || right === null) return left === right;
  const hasDecimals = [left, right].some((value) => value instanceof ExactNumber || !isWhole(value));
  if (isNumeric(left) && isNumeric(right) && hasDecimals) return Number(left) === Number(right);
  return textOfValue(left) === textOfValue(right);
}

export const OPERATORS: Readonly<Record<string, Operator>> = {
  "+": (left, right) =>
    isNumeric(left) && isNumeric(right) ? add(left, right) : textOfValue(left) + textOfValue(right),
  "-": summing("-", -1),
  "*": arithmetic(
    "*",
    (left, right) => left * right,
    (left, right) => left * right,
  ),
  "/": arithmetic(
    "/",
    (left, right) => (right !== 0n && left % right === 0n ? left / right : undefined),
    (left, right) => left / right,
  ),
  "%": arithmetic(
    "%",
    (left, right) => (right === 0n ? undefined : left % right),
    (left, right) => left % right,
  ),
  "==": equal,
  "!=": (left, right) => !equal(left, right),
  "<": comparing("<", (left, right) => left < right),
  "<=": comparing("<=", (left, right) => left <= right),
  ">": comparing(">", (left, right) => left > right),
  ">=": comparing(">=", (left, right) => left >= right),
};
