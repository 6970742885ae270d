// What leaves a script, for the message or for the user's own code, must be a value that they know.
import { isPlainObject } from "caravanserai/values";
import { Closure, Entry, JavaObject, scriptOnly, Table } from "./kinds.ts";

/** Looks at the value itself only. */
export function outward(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value instanceof Table) return Object.fromEntries(value);
  if (!(value instanceof JavaObject)) return value;
  if (value instanceof Closure) return (...values: unknown[]) => outward(value.run(values));
  if (value instanceof Entry) return { key: outward(value.key), value: outward(value.value) };
  return value.outward ? value.outward() : value;
}

/** For what a script puts into the message. It may still use or change the value, so most is left until its end. */
export function outwardLater(value: unknown): unknown {
  const isLeft = typeof value === "bigint" || value instanceof JavaObject;
  if (isLeft) scriptOnly.made++;
  return isLeft ? value : outward(value);
}

/** Also changes what lists and maps hold, in place. */
export function outwardThroughout(value: unknown, seen = new Set<unknown>()): unknown {
  const plain = outward(value);
  if (typeof plain !== "object" || plain === null || seen.has(plain)) return plain;
  seen.add(plain);
  if (plain instanceof Set) {
    const members = [...(plain as Set<unknown>)];
    plain.clear();
    for (const member of members) plain.add(outwardThroughout(member, seen));
  } else if (Array.isArray(plain) || isPlainObject(plain)) {
    for (const [key, item] of Object.entries(plain)) {
      const changed = outwardThroughout(item, seen);
      if (changed !== item) Object.defineProperty(plain, key, { value: changed });
    }
  }
  return plain;
}
