import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import { ExactNumber, plainDigits } from "./numbers.ts";
import { hasOwnOrder, keysInOrder, orderedObject } from "./order.ts";
import { checkNesting } from "./parse.ts";

/** A rate such as 0.0000005, which JavaScript would write with an exponent. */
function isSmallDecimal(value: number): boolean {
  const size = Math.abs(value);
  return size < 1e-6 && size > 1e-21;
}

/** Whether `JSON.stringify` alone writes it faithfully. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !isSmallDecimal(value);
  if (typeof value !== "object") return typeof value !== "bigint";
  if (value === null) return true;
  checkNesting(depth);
  if (Array.isArray(value)) return value.every((item) => isPlain(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return value instanceof Date && !Number.isNaN(value.getTime());
  if (hasOwnOrder(value)) return false;
  for (const key in value) if (!isPlain((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

function refuse(what: string, key: string): never {
  const where = key === "" ? "" : ` under "${key}"`;
  const hint = "Turn it into text, bytes, a list or a plain object first.";
  throw permanent(new Problem("BODY_UNSUITABLE", { message: `JSON cannot hold the ${what}${where}.`, hint }));
}

/** `JSON.stringify` asks a proxy for its keys, and keeps their order. */
function inOrder(row: object): object {
  return hasOwnOrder(row) ? new Proxy(row, { ownKeys: keysInOrder }) : row;
}

/** JSON's keys are text, so two keys of a Map may become one. */
function objectOfMap(map: Map<unknown, unknown>, key: string): object {
  const entries = [...map].map(([name, value]): [string, unknown] => [String(name), value]);
  const names = new Set(entries.map(([name]) => name));
  if (names.size < map.size || names.has("[object Object]")) refuse("keys of the Map", key);
  return inOrder(orderedObject(entries));
}

function objectForm(item: object, key: string): unknown {
  if (item instanceof ArrayBuffer) return Buffer.from(item).toString("base64");
  if (item instanceof Set) return [...(item as Set<unknown>)];
  if (item instanceof Map) return objectOfMap(item, key);
  const prototype: unknown = Object.getPrototypeOf(item);
  if (prototype === Object.prototype || prototype === null) return inOrder(item);
  const isBoxed = item instanceof Number || item instanceof String || item instanceof Boolean;
  if (Array.isArray(item) || isBoxed) return item;
  // What keeps its content to itself would be written as {}.
  const showsFields = Object.prototype.toString.call(item) === "[object Object]" && Object.keys(item).length > 0;
  if (showsFields) return item;
  if (item.toString !== Object.prototype.toString) return String(item);
  return refuse(item.constructor.name, key);
}

/**
 * Also writes bigints and exact numbers as numbers, a Map as an object, a Set as a list and bytes as base64.
 * `isDigits` finds further exact numbers. What JSON has no form for, such as NaN or a Blob, is refused.
 */
export function stringifyJson(value: unknown, indent?: number, isDigits?: (item: unknown) => boolean): string {
  if (isPlain(value, 0)) return JSON.stringify(value ?? null, null, indent);
  // Digits travel through JSON.stringify as text behind a mark that no data can foresee.
  const mark = `n${crypto.randomUUID()}`;
  function replace(this: Record<string, unknown>, key: string, converted: unknown): unknown {
    const item = this[key];
    if (typeof item === "bigint" || item instanceof ExactNumber || isDigits?.(item)) return mark + String(item);
    if (item instanceof Uint8Array) return Buffer.from(item).toString("base64");
    if (item instanceof Date && converted === null) return refuse("invalid date", key);
    if (typeof converted === "number") {
      if (!Number.isFinite(converted)) return refuse(`number ${converted}`, key);
      return isSmallDecimal(converted) ? mark + plainDigits(converted) : converted;
    }
    return typeof converted === "object" && converted !== null ? objectForm(converted, key) : converted;
  }
  const [first, ...rest] = JSON.stringify(value, replace, indent).split(`"${mark}`);
  return first + rest.map((part) => part.replace('"', "")).join("");
}
