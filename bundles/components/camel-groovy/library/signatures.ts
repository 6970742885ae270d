// How the library describes a method, once, for `check` and for the call: "name|alias(int, text?, any...) Result".
// Without parentheses it is a field, and "new" is a constructor. The result's kind is given where it is certain.
import { isArray, lineageOf } from "../runtime/kinds.ts";
import { textOf } from "../runtime/values.ts";

export interface ParameterType {
  /** The kinds that it takes. Absent for any. */
  readonly kinds?: readonly string[];
  /** `check` runs this on a literal, and so finds a pattern that cannot be used. */
  readonly convert?: (value: never) => unknown;
}

export interface Overload {
  readonly parameters: readonly ParameterType[];
  readonly least: number;
  readonly hasRest: boolean;
  readonly isField: boolean;
  readonly result: string | undefined;
  readonly run: (target: unknown, ...values: unknown[]) => unknown;
}

export type Methods<Target> = Readonly<Record<string, (target: Target, ...values: never[]) => unknown>>;

export interface MethodTable {
  readonly kind: string;
  readonly overloads: readonly (readonly [name: string, overload: Overload])[];
}

export const TEXTS = ["String", "Character"];

const COMMON_TYPES: Readonly<Record<string, ParameterType>> = {
  any: {},
  int: { kinds: ["Integer"], convert: Number },
  text: { kinds: TEXTS, convert: textOf },
};

interface TableSettings<Target> {
  /** Parameter types of the table's own. Any other name is a kind. */
  readonly types?: Readonly<Record<string, ParameterType>>;
  /** Makes a target of this kind from one of a kind that inherits the methods. */
  readonly adapt?: (target: unknown) => Target;
}

export function methods<Target>(
  kind: string,
  table: Methods<Target>,
  { types = {}, adapt }: TableSettings<Target> = {},
): MethodTable {
  const overloads = Object.entries(table).flatMap(([signature, method]) => {
    const [, names = "", list, result] = /^([\w|]+)(?:\((.*)\))?(?: (.+))?$/.exec(signature)!;
    const written = list ? list.split(", ") : [];
    const direct = method as Overload["run"];
    const overload: Overload = {
      parameters: written
        .map((type) => type.replace(/\?$|\.{3}$/, ""))
        .map((type) => types[type] ?? COMMON_TYPES[type] ?? { kinds: type.split("|") }),
      least: written.filter((type) => !/\?$|\.{3}$/.test(type)).length,
      hasRest: written.at(-1)?.endsWith("...") ?? false,
      isField: list === undefined,
      result,
      run: adapt ? (target, ...values) => direct(adapt(target), ...values) : direct,
    };
    return names.split("|").map((name) => [name, overload] as const);
  });
  return { kind, overloads };
}

/** By name, and then by the kind that declares it. */
const library = new Map<string, Map<string, Overload[]>>();

/** Of two forms that fit, the one that was defined first is taken. */
export function define(tables: readonly MethodTable[]): void {
  for (const { kind, overloads } of tables) {
    for (const [name, overload] of overloads) {
      const byKind = library.get(name) ?? new Map<string, Overload[]>();
      library.set(name, byKind.set(kind, [...(byKind.get(kind) ?? []), overload]));
    }
  }
}

/** The nearest kind's come first. Without a kind, those of every kind of object. */
export function overloadsOf(name: string, kind: string | undefined): Overload[] {
  const byKind = library.get(name);
  if (!byKind) return [];
  const kinds = kind === undefined ? [...byKind.keys()].filter((each) => !each.startsWith("static ")) : lineageOf(kind);
  return kinds.flatMap((each) => byKind.get(each) ?? []);
}

export function parameterAt({ parameters }: Overload, index: number): ParameterType {
  return parameters[index] ?? parameters.at(-1)!;
}

/** An argument of unknown kind fits anything. */
export function fits(overload: Overload, kinds: readonly (string | undefined)[]): boolean {
  if (kinds.length < overload.least || (!overload.hasRest && kinds.length > overload.parameters.length)) return false;
  return kinds.every((kind, index) => {
    const taken = parameterAt(overload, index).kinds;
    return !taken || kind === undefined || lineageOf(kind).some((parent) => taken.includes(parent));
  });
}

/** An array by itself stands for all the arguments of a method that takes any number. */
export function variadic(values: readonly unknown[]): readonly unknown[] {
  return values.length === 1 && isArray(values[0]) ? values[0] : values;
}

export function invoke(overload: Overload, target: unknown, values: readonly unknown[]): unknown {
  if (values.length === 0) return overload.run(target) ?? null;
  if (values.length === 1) {
    const { convert } = overload.parameters[0]!;
    return overload.run(target, convert ? convert(values[0] as never) : values[0]) ?? null;
  }
  const converted = values.map((value, index) => {
    const { convert } = parameterAt(overload, index);
    return convert ? convert(value as never) : value;
  });
  return overload.run(target, ...converted) ?? null;
}
