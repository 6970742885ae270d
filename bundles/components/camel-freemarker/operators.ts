// Operators, indexes, members and calls.
import { memberReader, NO_MEMBER } from "caravanserai/camel-core";
import { isNothing, isNumeric, isPlainObject } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { joined } from "./markup.ts";
import { NodeList, type Query } from "./nodes.ts";
import { calculate } from "./numbers.ts";
import type { Run } from "./run.ts";
import {
  asEntries,
  asInteger,
  asNumber,
  asSequence,
  bounded,
  EMPTY,
  equality,
  incomparable,
  isHash,
  isSequence,
  isText,
  order,
  printable,
  printed,
  Range,
  unexpected,
} from "./values.ts";

export type Operator = (a: unknown, b: unknown, run: Run) => unknown;

export function add(a: unknown, b: unknown, run: Run): unknown {
  if (typeof a === "string" && typeof b === "string") return a + b;
  if (isNumeric(a) && isNumeric(b)) return calculate("+", a, b);
  if (isSequence(a) && isSequence(b) && !(isText(a) && isText(b))) {
    const first = asSequence(a);
    const second = asSequence(b);
    bounded(first.length + second.length, "a sum of sequences");
    return first.concat(second);
  }
  if (isHash(a) || isHash(b)) return new Map([...asEntries(a), ...asEntries(b)]);
  return joined(printable(a, run.formats), printable(b, run.formats));
}

export const isEqual = (a: unknown, b: unknown): boolean => equality(a, b) ?? incomparable(a, b);
const difference = (a: unknown, b: unknown): number => order(a, b) ?? incomparable(a, b);
const arithmetic =
  (sign: string): Operator =>
  (a, b) =>
    calculate(sign, asNumber(a), asNumber(b));

function range(isInclusive: boolean): Operator {
  return (a, b) => {
    const first = asInteger(a);
    const last = asInteger(b);
    return new Range(first, Math.abs(last - first) + Number(isInclusive), last < first ? -1 : 1, false);
  };
}

export const OPERATORS: Readonly<Record<string, Operator>> = {
  "+": add,
  "-": arithmetic("-"),
  "*": arithmetic("*"),
  "/": arithmetic("/"),
  "%": arithmetic("%"),
  "==": isEqual,
  "!=": (a, b) => !isEqual(a, b),
  "<": (a, b) => difference(a, b) < 0,
  "<=": (a, b) => difference(a, b) <= 0,
  ">": (a, b) => difference(a, b) > 0,
  ">=": (a, b) => difference(a, b) >= 0,
  "..": range(true),
  "..<": range(false),
  "..*": (a, b) => new Range(asInteger(a), Math.abs(asInteger(b)), asInteger(b) < 0 ? -1 : 1, true),
};

function slice<T extends string | readonly unknown[]>(whole: T, { first, size, step, isAdaptive }: Range): unknown {
  if (size === 0) return whole.slice(0, 0);
  const available = step === 1 ? whole.length - first : first + 1;
  const fits =
    first >= 0 && first < whole.length + Number(isAdaptive && step === 1) && (isAdaptive || size <= available);
  if (!fits) throw new Error(`the range reaches outside the length of ${whole.length}`);
  const length = Math.min(size, available);
  if (step === 1 || length === 1) return whole.slice(first, first + length);
  if (typeof whole !== "string") return whole.slice(first + 1 - length, first + 1).toReversed();
  // FreeMarker keeps this for text[0..at - 1] where at is 0.
  if (length === 2 && !isAdaptive) return "";
  throw new Error("a string cannot be sliced backwards");
}

export function readMember(holder: unknown, key: string, queryFor: (key: string) => Query, run: Run): unknown {
  const target = typeof holder === "string" ? (run.documentFor?.(holder) ?? holder) : holder;
  if (isPlainObject(target)) return Object.hasOwn(target, key) ? target[key] : undefined;
  if (target instanceof XmlNode || target instanceof NodeList) return queryFor(key)(target);
  if (target instanceof Map) return target.get(key);
  if (target === EMPTY) return undefined;
  const isObject = typeof target === "object" && !isSequence(target) && !isNumeric(target);
  const member = isObject ? memberReader(key)(target) : unexpected("a hash", target);
  return member === NO_MEMBER ? undefined : member;
}

export function readIndex(target: unknown, index: unknown, run: Run): unknown {
  const whole = isSequence(target) ? asSequence(target) : printed(target, run.formats);
  if (index instanceof Range) return slice(whole, index);
  const item = whole[asInteger(index)];
  if (isNothing(item) && typeof whole === "string") throw new Error(`the string has only ${whole.length} characters`);
  return item;
}
