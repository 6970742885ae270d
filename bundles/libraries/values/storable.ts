// Values on their way into the journal or a queue, where only what V8 can clone survives.

import { types } from "node:util";
import { ExactNumber, hasOwnOrder, keepOrder, keysInOrder } from "caravanserai/json";
import { isLazyBody } from "./body.ts";
import { Double, isPlainObject } from "./convert.ts";
import { charsetOfBody, materialize, withCharset } from "./decoding.ts";
import { unsuitable } from "./text.ts";

/** The key under which a stored row lists its keys, where JavaScript would change their order. */
const STORED_ORDER = "\0order";
/** The key under which stored bytes name the charset that was stated for them. */
const STORED_CHARSET = "\0charset";

const CLONED_WHOLE = [
  types.isArrayBufferView,
  types.isDate,
  types.isBoxedPrimitive,
  types.isAnyArrayBuffer,
  types.isNativeError,
  types.isRegExp,
];

const isClonedWhole = (value: object): boolean => CLONED_WHOLE.some((isOfKind) => isOfKind(value));

type Items = Record<string | number, unknown>;

interface Copying {
  /** Whether it is copied field by field. */
  hasFields(value: object): boolean;
  /** Sees every other object that is not a list, a Map or a Set. */
  leaf(value: object): unknown;
  row(copy: Items, original: object): unknown;
}

function copyOf(value: unknown, how: Copying, copies = new Map<object, unknown>()): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Map) {
    const copy = new Map<unknown, unknown>();
    copies.set(value, copy);
    for (const [key, item] of value) copy.set(key, copyOf(item, how, copies));
    return copy;
  }
  if (value instanceof Set) {
    const copy = new Set<unknown>();
    copies.set(value, copy);
    for (const item of value) copy.add(copyOf(item, how, copies));
    return copy;
  }
  const isList = Array.isArray(value);
  if (!isList && !how.hasFields(value)) return how.leaf(value);
  const copy = (isList ? [...(value as unknown[])] : { ...value }) as Items;
  copies.set(value, copy);
  for (const key of isList ? value.keys() : Object.keys(copy)) {
    if (typeof copy[key] === "object") copy[key] = copyOf(copy[key], how, copies);
  }
  return isList ? copy : how.row(copy, value);
}

/**
 * V8 stores an instance as its public fields. So an exact number is stored as a boxed String, a Double is a boxed Number
 * already, and what has only a text to show, such as a list of XML nodes, is stored as that.
 */
const STORING: Copying = {
  hasFields: (value) =>
    isPlainObject(value) ||
    (!isLazyBody(value) && !isClonedWhole(value) && !(value instanceof ExactNumber) && Object.keys(value).length > 0),
  leaf(value) {
    if (value instanceof ExactNumber) return Object(value.toString()) as unknown;
    if (isLazyBody(value)) return toStorable(materialize(value));
    const charset = charsetOfBody(value);
    if (charset !== undefined) return { [STORED_CHARSET]: charset, bytes: value };
    if (isClonedWhole(value)) return value;
    if (value.toString !== Object.prototype.toString) return String(value);
    throw unsuitable(`A ${value.constructor.name} cannot be stored.`, "Turn it into text, bytes or plain data first.");
  },
  row(copy, original) {
    if (hasOwnOrder(original)) copy[STORED_ORDER] = keysInOrder(original);
    return copy;
  },
};

const RESTORING: Copying = {
  hasFields: isPlainObject,
  leaf(value) {
    // A structured clone makes a plain Uint8Array of a Buffer.
    if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    if (value instanceof String) return new ExactNumber(value.valueOf());
    return value instanceof Number ? new Double(value.valueOf()) : value;
  },
  row(copy) {
    const { [STORED_ORDER]: order, [STORED_CHARSET]: charset, bytes } = copy;
    if (typeof charset === "string" && Buffer.isBuffer(bytes)) return withCharset(bytes, charset);
    if (!Array.isArray(order)) return copy;
    delete copy[STORED_ORDER];
    return keepOrder(copy, order as string[]);
  },
};

export function toStorable(value: unknown): unknown {
  return copyOf(value, STORING);
}

export function fromStorable(value: unknown): unknown {
  return copyOf(value, RESTORING);
}
