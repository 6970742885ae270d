import { isLazyBody } from "./body.ts";
import { ANY_NUMBER, Double, isNothing, isNumeric, WHOLE_NUMBER, wholeNumber } from "./convert.ts";
import { toText } from "./text.ts";

/** Content that is not yet text compares as its text. */
export function readable(value: unknown): unknown {
  return value instanceof Uint8Array || isLazyBody(value) ? toText(value) : value;
}

function numberOf(value: unknown): number | bigint | undefined {
  if (isNumeric(value)) return value.valueOf();
  if (value instanceof Date) return value.getTime();
  if (typeof value !== "string") return undefined;
  if (WHOLE_NUMBER.test(value)) return wholeNumber(value);
  return ANY_NUMBER.test(value) ? Number(value) : undefined;
}

function order<T>(left: T, right: T): number {
  if (left < right) return -1;
  return left > right ? 1 : 0;
}

/** Text equals a whole number only if it is written as one: `007` does, `7.0` does not. */
function textEquals(text: string, other: unknown): boolean {
  if (typeof other === "string")
    return (
      text === other ||
      (WHOLE_NUMBER.test(text) && WHOLE_NUMBER.test(other) && wholeNumber(text) === wholeNumber(other))
    );
  if (typeof other === "boolean") return text.toLowerCase() === String(other);
  if (!isNumeric(other)) return text === toText(other);
  const fractional = other instanceof Double || (typeof other === "number" && !Number.isInteger(other));
  return (fractional ? ANY_NUMBER : WHOLE_NUMBER).test(text) && order(numberOf(text), other.valueOf()) === 0;
}

/** Simple's `==`. */
export function equals(leftValue: unknown, rightValue: unknown): boolean {
  if (isNothing(leftValue) || isNothing(rightValue)) return isNothing(leftValue) && isNothing(rightValue);
  const left = readable(leftValue);
  const right = readable(rightValue);
  if (typeof left === "string") return textEquals(left, right);
  if (typeof right === "string") return textEquals(right, left);
  const leftNumber = numberOf(left);
  const rightNumber = numberOf(right);
  if (leftNumber !== undefined && rightNumber !== undefined)
    return !Number.isNaN(Number(leftNumber) - Number(rightNumber)) && order(leftNumber, rightNumber) === 0;
  return left === right || (typeof left === "object" && typeof right === "object" && toText(left) === toText(right));
}

/** As numbers when both are numbers or read as numbers, otherwise as text. Neither may be null. */
export function compare(leftValue: unknown, rightValue: unknown): number {
  if (typeof leftValue === "number" && typeof rightValue === "number") return leftValue - rightValue;
  const left = readable(leftValue);
  const right = readable(rightValue);
  const leftNumber = numberOf(left);
  const rightNumber = numberOf(right);
  return leftNumber !== undefined && rightNumber !== undefined
    ? order(leftNumber, rightNumber)
    : order(toText(left), toText(right));
}

/** As in Java, texts sort as text even when they hold numbers. */
export function naturalOrder(first: unknown, second: unknown): number {
  return typeof first === "string" && typeof second === "string"
    ? Number(first > second) - Number(first < second)
    : compare(first, second);
}
