// Calls a method and reads or writes a property: the library's, a map's entry, or that of the user's own object.
import { memoize } from "caravanserai/internal";
import { declaredClass, javaError } from "caravanserai/values";
import { fits, invoke, overloadsOf, type Overload } from "../library/signatures.ts";
import { Builder, Closure, JavaObject, kindOf, missingMethod, missingProperty, notReproduced } from "./kinds.ts";
import { hasKey, put, valueAt } from "./maps.ts";
import { outwardThroughout } from "./outward.ts";
import { isCollection, itemsOf } from "./values.ts";

/** What the `attempt` functions give for a member that is not there. */
export const ABSENT: unique symbol = Symbol("absent");

/** What JavaScript gives every object is no part of a message. */
const HIDDEN = /^(?:constructor|prototype|caller|arguments|stack|__.*)$/;
const BUILT_IN_PROTOTYPES = new Set<unknown>([null, Object.prototype, Function.prototype, Error.prototype]);

export const capitalised = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
const isOwn = (kind: string): boolean => kind === "Own" || kind === "Throwable";

function declares(target: unknown, name: string): boolean {
  if (HIDDEN.test(name)) return false;
  for (let holder = target; !BUILT_IN_PROTOTYPES.has(holder); holder = Object.getPrototypeOf(holder))
    if (Object.hasOwn(holder as object, name)) return true;
  return false;
}

function ownMember(target: unknown, name: string): unknown {
  return declares(target, name) ? ((target as Record<string, unknown>)[name] ?? null) : ABSENT;
}

export function callOwn(method: unknown, target: unknown, name: string, values: readonly unknown[]): unknown {
  const given = values.map((value) => outwardThroughout(value));
  const result = Reflect.apply(method as () => unknown, target, given) as unknown;
  if (!(result instanceof Promise)) return result ?? null;
  // The script fails here, so a later failure of the method has nobody to go to.
  result.catch(() => undefined);
  throw notReproduced(`${name}() is asynchronous, and a script cannot wait. Call it in a <bean> step.`);
}

export function gettersOf(name: string, kind: string | undefined): Overload[] {
  const fields = overloadsOf(name, kind).filter(({ isField }) => isField);
  const getters = ["get", "is"].flatMap((prefix) => overloadsOf(prefix + capitalised(name), kind));
  return [...fields, ...getters.filter(({ least }) => least === 0)];
}

class Method {
  readonly #name: string;
  readonly #forms: (kind: string) => Overload[];
  /** The field that `getName` or `setName` stands for. */
  readonly #field: string | undefined;
  #last: { readonly kind: string; readonly kinds: readonly string[]; readonly form: Overload | undefined } | undefined;

  constructor(name: string) {
    this.#name = name;
    this.#forms = memoize((kind) => overloadsOf(name, kind).filter(({ isField }) => !isField));
    const [, rest] = /^(?:get|set|is)([A-Z].*)/.exec(name) ?? [];
    this.#field = rest && rest.charAt(0).toLowerCase() + rest.slice(1);
  }

  attempt(target: unknown, values: readonly unknown[]): unknown {
    const kind = kindOf(target);
    const own = isOwn(kind) ? ownMember(target, this.#name) : ABSENT;
    if (typeof own === "function") return callOwn(own, target, this.#name, values);
    const form = this.#formFor(kind, values);
    if (form) return invoke(form, target, values);
    if (target instanceof Builder) return target.build(this.#name, values);
    if (kind === "Map") return this.#onMap(target as object, values);
    return isOwn(kind) ? this.#onField(target, values) : ABSENT;
  }

  call(target: unknown, values: readonly unknown[]): unknown {
    const result = this.attempt(target, values);
    if (result === ABSENT) throw missingMethod(target, this.#name, values);
    return result;
  }

  /** A method mostly gets the kinds that it got the last time. */
  #formFor(kind: string, values: readonly unknown[]): Overload | undefined {
    const last = this.#last;
    const isAsLast = last?.kind === kind && last.kinds.length === values.length;
    if (isAsLast && values.every((value, index) => kindOf(value) === last.kinds[index])) return last.form;
    const kinds = values.map(kindOf);
    const form = this.#forms(kind).find((candidate) => fits(candidate, kinds));
    this.#last = { kind, kinds, form };
    return form;
  }

  /** A plain object may stand for an object of a Java class, or be a bean with functions. */
  #onMap(map: object, values: readonly unknown[]): unknown {
    const entry = hasKey(map, this.#name) ? valueAt(map, this.#name) : null;
    if (entry instanceof Closure) return entry.run(values);
    if (typeof entry === "function") return callOwn(entry, map, this.#name, values);
    const isField = this.#field !== undefined && (hasKey(map, this.#field) || declaredClass(map) !== undefined);
    return isField ? this.#onField(map, values) : ABSENT;
  }

  #onField(target: unknown, values: readonly unknown[]): unknown {
    const field = this.#field;
    const isSetter = this.#name.startsWith("set");
    if (field === undefined || values.length !== Number(isSetter)) return ABSENT;
    if (!isSetter) return propertyNamed(field).attempt(target);
    propertyNamed(field).write(target, values[0]);
    return null;
  }
}

class Property {
  readonly #name: string;
  readonly #getters: (kind: string) => Overload[];
  readonly #ownGetters: readonly string[];
  readonly #setter: string;

  constructor(name: string) {
    this.#name = name;
    this.#getters = memoize((kind) => gettersOf(name, kind));
    this.#ownGetters = [`get${capitalised(name)}`, `is${capitalised(name)}`];
    this.#setter = `set${capitalised(name)}`;
  }

  attempt(target: unknown): unknown {
    const name = this.#name;
    const kind = kindOf(target);
    if (kind === "Map") return valueAt(target as object, name);
    if (kind === "Null") throw javaError("NullPointerException", `Cannot get property '${name}' on null object`);
    if (target instanceof JavaObject && target.property) return target.property(name);
    const own = isOwn(kind) ? this.#readOwn(target) : ABSENT;
    if (own !== ABSENT) return own;
    const [getter] = this.#getters(kind);
    const items = isCollection(target) ? itemsOf(target) : undefined;
    // Of a list of maps, `length` is that of each.
    if (getter && !(getter.isField && kindOf(items?.find((item) => item !== null)) === "Map"))
      return invoke(getter, target, []);
    if (items) return items.filter((item) => (item ?? null) !== null).map((item) => this.read(item));
    return ABSENT;
  }

  read(target: unknown): unknown {
    const value = this.attempt(target);
    if (value === ABSENT) throw missingProperty(this.#name, target);
    return value;
  }

  /** False if the target has no such property. */
  attemptToWrite(target: unknown, value: unknown): boolean {
    const name = this.#name;
    const kind = kindOf(target);
    if (kind === "Null") throw javaError("NullPointerException", `Cannot set property '${name}' on null object`);
    if (target instanceof Builder) return false;
    if (kind === "Map") put(target as object, name, value);
    else if (!isOwn(kind) || declares(target, this.#setter))
      return methodNamed(this.#setter).attempt(target, [value]) !== ABSENT;
    else if (!declares(target, name) || typeof ownMember(target, name) === "function") return false;
    else (target as Record<string, unknown>)[name] = outwardThroughout(value);
    return true;
  }

  write(target: unknown, value: unknown): void {
    if (!this.attemptToWrite(target, value)) throw missingProperty(this.#name, target);
  }

  #readOwn(target: unknown): unknown {
    for (const name of this.#ownGetters) {
      const getter = ownMember(target, name);
      if (typeof getter === "function") return callOwn(getter, target, name, []);
    }
    const value = ownMember(target, this.#name);
    return typeof value === "function" ? ABSENT : value;
  }
}

export const methodNamed: (name: string) => Method = memoize((name) => new Method(name));
export const propertyNamed: (name: string) => Property = memoize((name) => new Property(name));
