import { checkNesting } from "caravanserai/json";
import { isObject } from "./compare.ts";

/** What a query can see besides the value at hand. `C` is the caller's, for `${…}`. */
export interface Surroundings<C> {
  readonly root: unknown;
  readonly context: C;
}

export type Evaluate<C, T = unknown> = (current: unknown, around: Surroundings<C>) => T;

export interface Selector<C> {
  /** It gives at most one value. */
  readonly definite: boolean;
  select(value: unknown, found: unknown[], around: Surroundings<C>): void;
}

const childrenOf = (value: unknown): readonly unknown[] => {
  if (Array.isArray(value)) return value;
  return isObject(value) ? Object.values(value) : [];
};

function addAll(found: unknown[], values: readonly unknown[]): void {
  for (const value of values) found.push(value);
}

export function wildcard<C>(): Selector<C> {
  return { definite: false, select: (value, found) => addAll(found, childrenOf(value)) };
}

/** A name of an object, or a position in a list that counts from the end when negative. */
export function member<C>(key: Evaluate<C>): Selector<C> {
  return {
    definite: true,
    select(value, found, around) {
      const name = key(value, around);
      if (Array.isArray(value)) {
        if (/^-?\d+$/.test(String(name)) && value.at(Number(name)) !== undefined) found.push(value.at(Number(name)));
      } else if (isObject(value) && Object.hasOwn(value, String(name))) found.push(value[String(name)]);
    },
  };
}

/** Several names at a path's end give one object with those keys. */
export function pick<C>(keys: readonly Evaluate<C>[]): Selector<C> {
  return {
    definite: true,
    select(value, found, around) {
      if (!isObject(value)) return;
      const names = keys.map((key) => String(key(value, around))).filter((name) => Object.hasOwn(value, name));
      found.push(Object.fromEntries(names.map((name) => [name, value[name]])));
    },
  };
}

export function union<C>(selectors: readonly Selector<C>[]): Selector<C> {
  return {
    definite: false,
    select: (value, found, around) => selectors.forEach((selector) => selector.select(value, found, around)),
  };
}

export function slice<C>(start: number | undefined, end: number | undefined): Selector<C> {
  return { definite: false, select: (value, found) => Array.isArray(value) && addAll(found, value.slice(start, end)) };
}

/**
 * It tests a list's items, but an object itself. In a deep scan each object is reached by itself, so lists are passed
 * over.
 */
export function filter<C>(test: Evaluate<C, boolean>, deep: boolean): Selector<C> {
  return {
    definite: false,
    select(value, found, around) {
      if (isObject(value) && test(value, around)) found.push(value);
      if (!Array.isArray(value)) return;
      // A deep scan comes to the objects in a list by itself.
      const candidates = deep ? value.filter((item) => !isObject(item)) : value;
      for (const candidate of candidates) if (test(candidate, around)) found.push(candidate);
    },
  };
}

export function deepScan<C>(selector: Selector<C>): Selector<C> {
  const select = (value: unknown, found: unknown[], around: Surroundings<C>, depth = 0): void => {
    checkNesting(depth);
    selector.select(value, found, around);
    for (const child of childrenOf(value)) select(child, found, around, depth + 1);
  };
  return { definite: false, select };
}

export function follow<C>(selectors: readonly Selector<C>[], start: unknown, around: Surroundings<C>): unknown[] {
  let values = [start];
  for (const selector of selectors) {
    const found: unknown[] = [];
    for (const value of values) selector.select(value, found, around);
    values = found;
  }
  return values;
}
