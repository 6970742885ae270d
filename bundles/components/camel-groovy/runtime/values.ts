// What Groovy does with any value: its text, its truth, its items, and how it compares.
import { javaMethod } from "caravanserai/camel-core";
import { isNothing, javaError, toText } from "caravanserai/values";
import { Byte, Char, describe, Entry, held, JavaObject, kindOf, notReproduced } from "./kinds.ts";
import { checkLength } from "./limits.ts";
import { entriesOf, hasKey, sizeOfMap, valueAt } from "./maps.ts";
import { compareNumbers, floatingText, isNumber, numberOf } from "./numbers.ts";

/** Bytes that a script has made print as a list. A message's bytes print as their text. */
export const madeBytes = new WeakSet<Uint8Array>();

const compareText = javaMethod("", ["compareTo"], 1) as (a: string, b: string) => number;

/** `style` "java" is what Java's own classes print, with `{a=1}` for a map. */
export function textOf(value: unknown, style: "groovy" | "java" = "groovy"): string {
  if (typeof value === "string") return value;
  const inner = (item: unknown): string => textOf(item, style);
  switch (kindOf(value)) {
    case "Null":
      return "null";
    case "Integer":
    case "BigDecimal":
    case "Boolean":
      return String(value);
    case "Double":
    case "Float":
      return floatingText(value);
    case "List":
    case "Range":
    case "Set":
      return `[${itemsOf(value).map(inner).join(", ")}]`;
    case "Map": {
      const entries = entriesOf(value as object);
      if (style === "java") return `{${entries.map(inner).join(", ")}}`;
      return `[${entries.map(({ key, value: item }) => `${inner(key)}:${inner(item)}`).join(", ") || ":"}]`;
    }
    case "Entry":
      return `${textOf((value as Entry).key, "java")}=${textOf((value as Entry).value, "java")}`;
    case "byte[]":
      return madeBytes.has(value as Uint8Array) ? inner([...new Int8Array(value as Uint8Array)]) : toText(value);
    case "Throwable":
      return toText(value).replace(/: $/, "");
    default:
      return value instanceof JavaObject ? String(value) : toText(value);
  }
}

/** For the target of a string's method. A message's bytes are text too, but those that a script has made are not. */
export function asText(target: unknown): string {
  if (typeof target === "string") return target;
  if (madeBytes.has(target as Uint8Array)) throw notReproduced("Bytes have no such method here. Use toList() first.");
  return textOf(target);
}

export function isTrue(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  if (value === null || value === undefined) return false;
  if (typeof value === "string" || Array.isArray(value)) return value.length > 0;
  if (value instanceof JavaObject) return value.isTrue?.() ?? true;
  if (isNumber(value)) return Number(value) !== 0;
  if (value instanceof Set) return value.size > 0;
  if (value instanceof Uint8Array) return value.length > 0;
  const kind = kindOf(value);
  if (kind === "byte[]") return (value as { size?: number }).size !== 0;
  return kind !== "Map" || sizeOfMap(value) > 0;
}

/** A list is given as it is, not as a copy. */
export function itemsOf(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value === null || value === undefined) return [];
  if (typeof value === "string") return value.split("");
  if (value instanceof JavaObject) return value.items?.() ?? [value];
  const kind = kindOf(value);
  if (kind === "Map") return entriesOf(value).map(held);
  if (value instanceof Uint8Array) return Array.from(new Int8Array(value), (byte) => new Byte(byte));
  if (typeof value !== "object") return [value];
  if (kind === "byte[]" || Symbol.asyncIterator in value)
    throw javaError("UnsupportedOperationException", "A script cannot go through a stream. Convert or split it first.");
  return Symbol.iterator in value ? [...(value as Iterable<unknown>)] : [value];
}

export function isCollection(value: unknown): boolean {
  return Array.isArray(value) || value instanceof Set || kindOf(value) === "Range";
}

type Equality = (a: unknown, b: unknown) => boolean;

function haveEqualContent(a: unknown, b: unknown, same: Equality): boolean {
  if (a instanceof Entry && b instanceof Entry) return same(a.key, b.key) && same(a.value, b.value);
  if (isCollection(a) && isCollection(b)) {
    const left = itemsOf(a);
    const right = itemsOf(b);
    if (left.length !== right.length || a instanceof Set !== b instanceof Set) return false;
    if (a instanceof Set) return left.every((item) => right.some((other) => same(item, other)));
    return left.every((item, index) => same(item, right[index]));
  }
  if (kindOf(a) === "Map" && kindOf(b) === "Map") {
    const other = b as object;
    const isShared = ({ key, value }: Entry): boolean => hasKey(other, key) && same(value, valueAt(other, key));
    return sizeOfMap(a as object) === sizeOfMap(other) && entriesOf(a as object).every(isShared);
  }
  if (a instanceof Date && b instanceof Date) return a.getTime() === b.getTime();
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b) === 0;
  if (a instanceof JavaObject) return a.equals?.(b) ?? false;
  const { equals } = a as { equals?: unknown };
  return kindOf(a) === "Own" && typeof equals === "function" && Boolean(equals.call(a, b));
}

/** Java's `equals`, by which `1` is neither `1L` nor `1.0`. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  const kind = kindOf(a);
  if (kind === "Null" || kind === "String" || kind === "Boolean") return kind === "Null" && kindOf(b) === kind;
  if (isNumber(a) || a instanceof Char) return kindOf(b) === kind && String(a) === String(b);
  return haveEqualContent(a, b, isSame);
}

const isText = (value: unknown): boolean => typeof value === "string" || value instanceof Char;

/** Beside a number, a string of one character counts as its code. */
function codeOf(value: unknown): unknown {
  return typeof value === "string" && value.length === 1 ? value.charCodeAt(0) : numberOf(value);
}

/** Groovy's `==`. */
export function areEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a === typeof b && typeof a !== "object") return Number.isNaN(a) && Number.isNaN(b);
  if (isNothing(a) || isNothing(b)) return isNothing(a) && isNothing(b);
  if (isText(a) && isText(b)) return String(a) === String(b);
  if (isNumber(codeOf(a)) && isNumber(codeOf(b))) return compareNumbers(codeOf(a), codeOf(b)) === 0;
  // A message's content is text to a script, however it was received.
  if (kindOf(a) === "byte[]" && typeof b === "string") return textOf(a) === b;
  if (kindOf(b) === "byte[]" && typeof a === "string") return textOf(b) === a;
  return haveEqualContent(a, b, areEqual);
}

/** Groovy's `<=>`, by which null is the least. */
export function compare(a: unknown, b: unknown): number {
  if (a === b) return 0;
  if (typeof a === "number" && typeof b === "number" && !Number.isNaN(a - b)) return a < b ? -1 : 1;
  if (isNothing(a) || isNothing(b)) return Number(!isNothing(a)) - Number(!isNothing(b));
  if (isText(a) && isText(b)) return Math.sign(compareText(String(a), String(b)));
  if (isNumber(codeOf(a)) && isNumber(codeOf(b))) return compareNumbers(codeOf(a), codeOf(b));
  const kind = kindOf(a);
  if (kind === kindOf(b)) {
    if (kind === "Date" || kind === "Boolean") return Math.sign(Number(a) - Number(b));
    const { compareTo } = a as { compareTo?: unknown };
    if (kind !== "Map" && typeof compareTo === "function") return Number(compareTo.call(a, b));
  }
  throw javaError("IllegalArgumentException", `Cannot compare ${describe(a)} and ${describe(b)}.`);
}

export function hasMember(set: ReadonlySet<unknown>, value: unknown): boolean {
  if (set.has(value)) return true;
  return typeof value === "object" && [...set].some((member) => isSame(value, member));
}

/** False if it was there. */
export function addMember(set: Set<unknown>, value: unknown): boolean {
  if (hasMember(set, value)) return false;
  checkLength(set.size + 1);
  set.add(value);
  return true;
}

export function setOf(items: readonly unknown[]): Set<unknown> {
  const set = new Set<unknown>();
  for (const item of items) addMember(set, item);
  return set;
}
