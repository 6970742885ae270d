// Properties, methods and indexes of the values in a template.
import { memberReader, NO_MEMBER } from "caravanserai/camel-core";
import { entriesOf, isNothing, toText } from "caravanserai/values";
import { areEqual, isMap } from "./operators.ts";

type Reader = (target: unknown, values?: readonly unknown[]) => unknown;

const callGet = memberReader("get");

function listIndex(list: readonly unknown[], index: unknown): number {
  const place = Number(index) < 0 ? list.length + Number(index) : Number(index);
  if (Number.isInteger(place) && place >= 0 && place < list.length) return place;
  throw new Error(`a list of ${list.length} has no index ${toText(index)}`);
}

export function readIndex(target: unknown, index: unknown): unknown {
  const value = Array.isArray(target) ? (target[listIndex(target, index)] as unknown) : callGet(target, [index]);
  return value === NO_MEMBER ? null : value;
}

/** Gives what was there before. */
export function writeIndex(target: unknown, index: unknown, value: unknown): unknown {
  if (typeof target !== "object" || target === null) return null;
  const earlier = readIndex(target, index);
  if (Array.isArray(target)) target[listIndex(target, index)] = value;
  else if (target instanceof Map) target.set(index, value);
  // Defined and not assigned, since the name may come from a message and be "__proto__".
  else Object.defineProperty(target, toText(index), { value, enumerable: true, writable: true, configurable: true });
  return earlier;
}

export function writeProperty(target: unknown, name: string, value: unknown): void {
  const setter = `set${name.charAt(0).toUpperCase()}${name.slice(1)}`;
  const hasSetter = typeof target === "object" && target !== null && setter in target;
  if (hasSetter) memberReader(setter)(target, [value]);
  else writeIndex(target, name, value);
}

function removeFromList(list: unknown[], which: unknown): unknown {
  if (typeof which === "number") return list.splice(listIndex(list, which), 1)[0];
  const place = list.findIndex((item) => areEqual(item, which));
  if (place >= 0) list.splice(place, 1);
  return place >= 0;
}

function removeFromMap(map: object, key: unknown): unknown {
  const earlier = readIndex(map, key);
  if (map instanceof Map) map.delete(key);
  else Reflect.deleteProperty(map, toText(key));
  return earlier;
}

/** The methods by which templates fill their own lists and maps. */
function change(target: unknown, name: string, [first, second]: readonly unknown[]): unknown {
  if (Array.isArray(target)) {
    if (name === "set") return writeIndex(target, first, second);
    if (name === "remove") return removeFromList(target, first);
    if (name === "addAll" && Array.isArray(first)) return target.push(...(first as unknown[])) > 0;
  }
  if (!isMap(target)) return NO_MEMBER;
  if (name === "put") return writeIndex(target, first, second);
  if (name === "remove") return removeFromMap(target, first);
  if (name !== "putAll" || !isMap(first)) return NO_MEMBER;
  for (const { key, value } of entriesOf(first)) writeIndex(target, key, value);
  return "";
}

const readers = new Map<string, Reader>();

/** Null for what is not there. */
export function readMember(target: unknown, name: string, values: readonly unknown[] | undefined): unknown {
  if (!readers.has(name)) readers.set(name, memberReader(name));
  const member = readers.get(name)!(target, values);
  // A method that returns nothing prints nothing, where null prints the reference.
  if (member === undefined && values && name.startsWith("set")) return "";
  const value = member === NO_MEMBER && values ? change(target, name, values) : member;
  return value === NO_MEMBER || isNothing(value) ? null : value;
}
