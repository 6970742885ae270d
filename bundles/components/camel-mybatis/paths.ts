// Reads and sets `order.lines[0].sku` in maps, plain objects and the user's own.
import { isBytes, isList, isNothing, isNumeric, javaError } from "caravanserai/values";

type Fields = Record<string, unknown>;

export function stepsOf(path: string): string[] {
  return path.split(/[.[\]]+/).filter((step) => step !== "");
}

export function hasFields(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  return !(isList(value) || isBytes(value) || isNumeric(value) || value instanceof Date);
}

export function fieldOf(owner: unknown, name: string): unknown {
  if (isNothing(owner)) return null;
  if (owner instanceof Map) return owner.get(name) ?? null;
  if (typeof owner !== "object" || name in Object.prototype) return null;
  if (name in owner) return (owner as Fields)[name] ?? null;
  const capitalized = name.charAt(0).toUpperCase() + name.slice(1);
  const getter = (owner as Fields)[`get${capitalized}`] ?? (owner as Fields)[`is${capitalized}`];
  return typeof getter === "function" ? (getter.call(owner) ?? null) : null;
}

export function setField(owner: object, name: string, value: unknown): void {
  if (owner instanceof Map) owner.set(name, value);
  // A column may be named __proto__.
  else if (name === "__proto__") Object.defineProperty(owner, name, { value, enumerable: true, writable: true });
  else (owner as Fields)[name] = value;
}

/** What is missing on the way is made. */
export function setPath(owner: unknown, steps: readonly string[], value: unknown): void {
  const [first, ...rest] = steps;
  if (!hasFields(owner))
    throw javaError(
      "org.apache.ibatis.executor.ExecutorException",
      `"${first}" can be set only in an object or a map.`,
    );
  if (rest.length === 0) return setField(owner, first!, value);
  if (fieldOf(owner, first!) === null) setField(owner, first!, {});
  setPath(fieldOf(owner, first!), rest, value);
}
