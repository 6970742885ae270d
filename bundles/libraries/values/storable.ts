import { ExactNumber } from "caravanserai/json";
import { Double, isPlainObject } from "./convert.ts";

/** A copy of plain data in which `change` has seen every other object. */
function copyOf(value: unknown, change: (leaf: object) => unknown, copies = new Map<object, unknown>()): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = Array.isArray(value) ? [...(value as unknown[])] : isPlainObject(value) ? { ...value } : undefined;
  if (!copy) return change(value);
  copies.set(value, copy);
  const items = copy as Record<string | number, unknown>;
  for (const key of Array.isArray(copy) ? copy.keys() : Object.keys(copy))
    if (typeof items[key] === "object") items[key] = copyOf(items[key], change, copies);
  return copy;
}

/**
 * V8 stores an instance as its public fields. So an exact number is stored as a boxed String, a Double is a boxed Number already,
 * and what has only a text to show, such as a list of XML nodes, is stored as that.
 */
export function toStorable(value: unknown): unknown {
  return copyOf(value, (leaf) => {
    if (leaf instanceof ExactNumber) return Object(leaf.toString()) as unknown;
    const isOpaque =
      Object.prototype.toString.call(leaf) === "[object Object]" &&
      Object.keys(leaf).length === 0 &&
      leaf.toString !== Object.prototype.toString;
    return isOpaque ? String(leaf) : leaf;
  });
}

export function fromStorable(value: unknown): unknown {
  return copyOf(value, (leaf) => {
    // A structured clone makes a plain Uint8Array of a Buffer.
    if (leaf instanceof Uint8Array) return Buffer.from(leaf.buffer, leaf.byteOffset, leaf.byteLength);
    if (leaf instanceof String) return new ExactNumber(leaf.valueOf());
    return leaf instanceof Number ? new Double(leaf.valueOf()) : leaf;
  });
}
