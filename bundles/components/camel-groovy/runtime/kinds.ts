// How Java's values are held. Most are the values of a message as they are, so that nothing is copied on the way in or out.
import type { BigDecimal } from "bigdecimal.js";
import { memoize } from "caravanserai/internal";
import { ExactNumber } from "caravanserai/json";
import { Double, isLazyBody, javaError, simpleName, typesOf } from "caravanserai/values";

/** Counts the values that only scripts understand. A run that makes none need not look for them in what it leaves. */
export const scriptOnly = { made: 0 };

/** The lists that are arrays in Java, such as what `split` gives. */
const arrays = new WeakSet<object>();

export function asArray<Item>(items: Item[]): Item[] {
  arrays.add(items);
  return items;
}

export const isArray = (value: unknown): value is unknown[] => arrays.has(value as object);

/** A value whose methods the library lists under `kind`. */
export abstract class JavaObject {
  abstract readonly kind: string;

  /** `isPassing` is for what nearly every run makes and hardly any keeps, such as a closure. */
  constructor(isPassing = false) {
    if (!isPassing) scriptOnly.made++;
  }

  /** What the message gets in its place. */
  outward?(): unknown;
  /** What a loop goes over. */
  items?(): readonly unknown[];
  /** Groovy's truth, where that is not simply true. */
  isTrue?(): boolean;
  equals?(other: unknown): boolean;
  /** Only with another of its kind. */
  compareTo?(other: this): number;
  /** For a value whose properties are its content. */
  property?(name: string): unknown;
}

/** Takes a method of any name. */
export abstract class Builder extends JavaObject {
  abstract build(name: string, values: readonly unknown[]): unknown;
}

export class Char extends JavaObject {
  readonly kind = "Character";
  readonly text: string;

  constructor(text: string) {
    super();
    this.text = text;
  }

  override outward(): string {
    return this.text;
  }

  override toString(): string {
    return this.text;
  }
}

/** One of an array's bytes. It counts as an Integer, but prints in hexadecimal with two digits. */
export class Byte extends JavaObject {
  readonly kind = "Byte";
  readonly #value: number;

  constructor(value: number) {
    super();
    this.#value = value;
  }

  override valueOf(): number {
    return this.#value;
  }

  override isTrue(): boolean {
    return this.#value !== 0;
  }

  override outward(): number {
    return this.#value;
  }

  override toString(): string {
    return String(this.#value);
  }
}

export class Decimal extends ExactNumber {
  readonly big: BigDecimal;

  constructor(big: BigDecimal) {
    // Most are steps of a sum, whose digits nobody asks for.
    super("");
    this.big = big;
  }

  override valueOf(): number {
    return Number(this.big.toString());
  }

  override toString(): string {
    return this.big.toString();
  }

  override toJSON(): string {
    return this.toString();
  }
}

export class BigInteger extends ExactNumber {
  readonly value: bigint;

  constructor(value: bigint) {
    super(String(value));
    this.value = value;
  }
}

/** It holds the nearest double, and prints with the fewest digits that tell it from other floats. */
export class Float extends Double {
  get shortest(): number {
    const value = this.valueOf();
    for (let digits = 1; digits < 9; digits++) {
      const candidate = Number(value.toPrecision(digits));
      if (Math.fround(candidate) === value) return candidate;
    }
    return Number(value.toPrecision(9));
  }

  override toString(): string {
    return new Double(this.shortest).toString();
  }
}

export class Entry extends JavaObject {
  readonly kind = "Entry";
  readonly map: object;
  readonly key: unknown;
  value: unknown;

  constructor(map: object, key: unknown, value: unknown) {
    super(true);
    this.map = map;
    this.key = key;
    this.value = value;
  }
}

export class Closure extends JavaObject {
  readonly kind = "Closure";
  /** How many parameters it declares; 1 for `it`. */
  readonly count: number;
  /** `delegate` answers for the names that the closure does not know. */
  readonly run: (values: readonly unknown[], delegate?: unknown) => unknown;
  /** Calls it with one item. One with two parameters gets a map's entry as key and value. */
  readonly apply: (item: unknown) => unknown;

  constructor(count: number, run: Closure["run"], apply?: Closure["apply"]) {
    super(true);
    this.count = count;
    this.run = run;
    this.apply = apply ?? ((item) => run(item instanceof Entry && count === 2 ? [item.key, item.value] : [item]));
  }

  call(...values: unknown[]): unknown {
    return this.run(values);
  }
}

/** A class as a value. Its static methods are listed under `static NAME`. */
export class JavaClass extends JavaObject {
  readonly kind: string;
  readonly name: string;

  constructor(name: string) {
    super();
    this.name = name;
    this.kind = `static ${simpleName(name)}`;
  }

  override equals(other: unknown): boolean {
    return other instanceof JavaClass && other.kind === this.kind;
  }

  override toString(): string {
    return `class ${this.name}`;
  }
}

/** A constant of an enum, or an object that only stands for a name, such as a charset. */
export class Named extends JavaObject {
  readonly kind: string;
  readonly name: string;

  constructor(kind: string, name: string) {
    super();
    this.kind = kind;
    this.name = name;
  }

  override equals(other: unknown): boolean {
    return other instanceof Named && other.kind === this.kind && other.name === this.name;
  }

  override outward(): string {
    return this.name;
  }

  override toString(): string {
    return this.name;
  }
}

interface Store {
  get(name: string): unknown;
  has(name: string): boolean;
  set(name: string, value: unknown): unknown;
  delete(name: string): boolean;
  keys(): Iterable<string>;
}

/** The headers, the properties or the variables, as a map that reads and writes them. */
export class Table extends Map<string, unknown> {
  readonly #store: Store;

  constructor(store: Store) {
    super();
    this.#store = store;
  }

  override get size(): number {
    return [...this.#store.keys()].length;
  }

  override get(name: string): unknown {
    return this.#store.get(String(name));
  }

  override has(name: string): boolean {
    return this.#store.has(String(name));
  }

  override set(name: string, value: unknown): this {
    this.#store.set(String(name), value);
    return this;
  }

  override delete(name: string): boolean {
    return this.#store.delete(String(name));
  }

  override [Symbol.iterator](): MapIterator<[string, unknown]> {
    return new Map(Array.from(this.#store.keys(), (name) => [name, this.#store.get(name)])).entries();
  }
}

/** For a value that goes into a list or map. Tables and entries are too common to be counted when they are made. */
export function held(value: unknown): unknown {
  if (value instanceof Table || value instanceof Entry) scriptOnly.made++;
  return value;
}

function numberKind(value: number): string {
  if ((value | 0) === value) return "Integer";
  return Number.isSafeInteger(value) ? "Long" : "Double";
}

function objectKind(value: object): string {
  if (Array.isArray(value)) return "List";
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return isLazyBody(value) ? "byte[]" : "Map";
  if (value instanceof JavaObject) return value.kind;
  if (value instanceof ExactNumber) return value instanceof BigInteger ? "BigInteger" : "BigDecimal";
  if (value instanceof Double) return value instanceof Float ? "Float" : "Double";
  if (value instanceof Map) return "Map";
  if (value instanceof Set) return "Set";
  if (value instanceof Date) return "Date";
  if (value instanceof Error) return "Throwable";
  if (value instanceof Uint8Array || isLazyBody(value)) return "byte[]";
  // The items of an aggregated group are exchanges.
  return "flushed" in value && "sendScope" in value ? "Exchange" : "Own";
}

/** The simple name of a Java class, "Null", or "Own" for an object of the user's. */
export function kindOf(value: unknown): string {
  switch (typeof value) {
    case "string":
      return "String";
    case "number":
      return numberKind(value);
    case "object":
      return value === null ? "Null" : objectKind(value);
    case "boolean":
      return "Boolean";
    case "bigint":
      return BigInt.asIntN(64, value) === value ? "Long" : "BigInteger";
    case "undefined":
      return "Null";
    default:
      return "Own";
  }
}

const PARENTS: Readonly<Record<string, string>> = {
  Byte: "Integer",
  Integer: "Number",
  Long: "Number",
  BigInteger: "Number",
  BigDecimal: "Number",
  Double: "Number",
  Float: "Double",
  Range: "List",
  List: "Collection",
  Set: "Collection",
  Collection: "Iterable",
  Map: "Iterable",
  Matcher: "Iterable",
  GPathResult: "Iterable",
  String: "Iterable",
  StringBuilder: "String",
  "byte[]": "String",
  LocalDate: "Temporal",
  LocalDateTime: "Temporal",
  ZonedDateTime: "Temporal",
  OffsetDateTime: "Temporal",
  Instant: "Temporal",
};

/** A kind, and those whose methods it also has. */
export const lineageOf: (kind: string) => readonly string[] = memoize((kind) => {
  if (kind === "Object") return [kind];
  if (kind.startsWith("static ")) return [kind, "Class", "Object"];
  return [kind, ...lineageOf(Object.hasOwn(PARENTS, kind) ? PARENTS[kind]! : "Object")];
});

export function describe(value: unknown): string {
  const kind = kindOf(value);
  if (kind === "Null") return "null";
  return kind === "Own" ? simpleName(typesOf(value)[0]!) : kind;
}

export function missingMethod(target: unknown, name: string, values: readonly unknown[]): Error {
  if (target === null) return javaError("NullPointerException", `Cannot invoke method ${name}() on null object`);
  const message = `${describe(target)} has no method ${name}(${values.map(describe).join(", ")}).`;
  const error = javaError("groovy.lang.MissingMethodException", message);
  // Groovy may have the method. But with null for an argument it would have failed too.
  return values.includes(null) ? error : uncatchable(error);
}

export function missingProperty(name: string, target?: unknown): Error {
  const holder = target === undefined ? "the script" : describe(target);
  const advice = /^(?:String|byte\[\])$/.test(holder) ? " If it is JSON, XML or CSV, unmarshal it first." : "";
  return javaError("groovy.lang.MissingPropertyException", `No such property: ${name} for ${holder}.${advice}`);
}

export function cannotCast(value: unknown, type: string): Error {
  const className = "org.codehaus.groovy.runtime.typehandling.GroovyCastException";
  return javaError(className, `Cannot cast ${describe(value)} to ${type}.`);
}

const uncatchables = new WeakSet<object>();

/** For a failure that Groovy would not have had. A script that caught it would give another value, in silence. */
export function uncatchable(error: Error): Error {
  uncatchables.add(error);
  return error;
}

export function mayBeCaught(error: unknown): boolean {
  // Java's StackOverflowError is no Exception.
  const isTooDeep = error instanceof RangeError && error.message.includes("call stack");
  return !isTooDeep && !uncatchables.has(error as object);
}

/** For a value on which Groovy would go on, in a way that is not reproduced. */
export function notReproduced(message: string): Error {
  return uncatchable(javaError("UnsupportedOperationException", message));
}
