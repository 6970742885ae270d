import {
  isLazyBody,
  double,
  isNothing,
  isPlainObject,
  typesOf,
  WHOLE_NUMBER,
  wholeNumber,
  javaError,
  COLUMN_NAMES,
  toText,
} from "caravanserai/values";
import { RouteExchange } from "../runtime/exchange.ts";
import { readProperty } from "../runtime/variables.ts";
import { javaMethod, lookUp } from "./java-methods.ts";
import { invalid, splitArguments, unquote, type Nested, type Read } from "./syntax.ts";

type Hop = (target: unknown, x: RouteExchange, nullSafe: boolean) => unknown;

const SEGMENT =
  /(\?)?(?:\.?\[('[^']*'|"[^"]*"|[^\]]*)\]|\.([^.[\]()?\s]+)(?:\(((?:'[^']*'|"[^"]*"|\([^()]*\)|[^()'"]|'(?![^']*')|"(?![^"]*"))*)\))?)/y;
/** What JavaScript gives every object is no part of a message. */
const HIDDEN = /^(?:constructor|prototype|__.*)$/;

/** A number, a boolean or null. */
export function literalValue(written: string): unknown {
  if (WHOLE_NUMBER.test(written)) return wholeNumber(written);
  return written.includes(".") ? double(Number(written)) : JSON.parse(written);
}

/** An argument of a call: quoted text, a number, a boolean, null or a nested function. */
export function compileArgument(written: string, nested: Nested): Read {
  const inner = nested.value(written);
  if (inner) return inner;
  // After ~> the body is what the function before it gave.
  if (written === "$param") return (x) => x.body;
  if (!/^(?:-?\d+(?:\.\d+)?|true|false|null)$/.test(written)) return nested.text(unquote(written));
  const value = literalValue(written);
  return () => value;
}

/** An exchange under the names that Camel's has. One also stands for its message, as the items of a group do. */
export function exchangeView(x: RouteExchange): object {
  const message = {
    body: x.body,
    headers: x.headers.toObject(),
    messageId: x.id,
    getHeader: (name: string) => x.headers.get(name),
  };
  return {
    ...message,
    in: message,
    message,
    exchangeId: x.id,
    pattern: x.pattern,
    fromRouteId: x.fromRoute?.id,
    exception: x.exception,
    failed: x.exception !== undefined,
    properties: x.properties,
    getProperty: (name: string) => readProperty(x, name),
    context: { name: x.route?.contextId },
  };
}

/** A partner's `SKU` column is the route's `sku`. */
function fieldOf(record: object, key: string, x: RouteExchange): unknown {
  const value = lookUp(record, key);
  if (value !== undefined) return value;
  const columns = x.property(COLUMN_NAMES) as readonly string[] | undefined;
  const column = columns?.find(
    (name) => name.toLowerCase() === key.toLowerCase() && lookUp(record, name) !== undefined,
  );
  return column === undefined ? undefined : lookUp(record, column);
}

function indexHop(readKey: Read<string>): Hop {
  return (target, x, nullSafe) => {
    const key = readKey(x);
    if (typeof target !== "object")
      throw javaError(
        "IndexOutOfBoundsException",
        `[${key}] needs a list or a map, not a ${typesOf(target)[0]}.${typeof target === "string" ? " If it is JSON or CSV, unmarshal it first." : ""}`,
      );
    if (!Array.isArray(target)) return fieldOf(target!, key, x);
    const fromEnd = /^last(?:\s*-\s*(\d+))?$/.exec(key);
    const fromStart = WHOLE_NUMBER.test(key) ? Number(key) : -1;
    const index = fromEnd ? target.length - 1 - Number(fromEnd[1] ?? 0) : fromStart;
    if (nullSafe || (index >= 0 && index < target.length)) return target[index] as unknown;
    throw javaError("IndexOutOfBoundsException", `[${key}] is not in a list of ${target.length}.`);
  };
}

function spellingsOf(name: string): {
  readonly name: string;
  readonly names: readonly string[];
  readonly field: string;
} {
  const capital = name.charAt(0).toUpperCase() + name.slice(1);
  const field = name.replace(/^(?:get|is)([A-Z])/, (_prefix, initial: string) => initial.toLowerCase());
  return { name, names: [name, `get${capital}`, `is${capital}`], field };
}

type Spellings = ReturnType<typeof spellingsOf>;

/** What `memberReader` gives when a value has no such field or method. */
export const NO_MEMBER: unique symbol = Symbol("no member");

/** A method that Java has for such a value, else the value's own method, getter or field. */
function callMember(target: unknown, { names, field }: Spellings, values: readonly unknown[]): unknown {
  const method = javaMethod(target, names, values.length);
  if (method) return method(target, ...values);
  const isRecord = typeof target === "object" && !Array.isArray(target);
  const found = isRecord && [...names, field].find((candidate) => !HIDDEN.test(candidate) && candidate in target!);
  if (!found) return NO_MEMBER;
  const member = (target as Record<string, unknown>)[found];
  return typeof member === "function" ? (member.apply(target, values) as unknown) : member;
}

/** For templates. Without `values` it reads a property, which for a map is only ever an entry. */
export function memberReader(name: string): (target: unknown, values?: readonly unknown[]) => unknown {
  const spellings = spellingsOf(name);
  return (source, values) => {
    const target = isLazyBody(source) || source instanceof Uint8Array ? toText(source) : source;
    const entry =
      !values && (target instanceof Map || isPlainObject(target)) ? (lookUp(target, name) ?? NO_MEMBER) : undefined;
    return entry === undefined || typeof entry === "function" ? callMember(target, spellings, values ?? []) : entry;
  };
}

function memberHop(readSpellings: Read<Spellings>, parameters: readonly Read[] | undefined): Hop {
  return (source, x) => {
    const spellings = readSpellings(x);
    const { name } = spellings;
    const isContent = isLazyBody(source) || (source instanceof Uint8Array && name !== "length");
    const viewed = source instanceof RouteExchange ? exchangeView(source) : source;
    const target = isContent ? toText(source) : viewed;
    const values = parameters?.map((parameter) => parameter(x)) ?? [];
    const isRecord = typeof target === "object" && !Array.isArray(target);
    const own = isRecord && !parameters ? fieldOf(target!, name, x) : undefined;
    if (own !== undefined && typeof own !== "function") return own;
    const member = callMember(target, spellings, values);
    if (member !== NO_MEMBER) return member;
    // A field that JSON leaves out is null, as it would be in a Java object.
    if (isRecord && !parameters) return null;
    throw javaError(
      "MethodNotFoundException",
      `A ${typesOf(target)[0]} has no method "${name}" for ${values.length} arguments.`,
    );
  };
}

/** Follows a path such as `[tags][0]`, `.substring(0, 4)` or `?.town` from a value. A null start gives null. */
export function navigate(start: Read, path: string, nested: Nested): Read {
  if (path === "") return start;
  const hops: { readonly hop: Hop; readonly nullSafe: boolean; readonly written: string }[] = [];
  for (let position = 0; position < path.length; position += hops.at(-1)!.written.length) {
    SEGMENT.lastIndex = position;
    const [written, safe, key, name, parameters] = SEGMENT.exec(path) ?? [];
    if (written === undefined)
      throw invalid(
        `The path "${path}" cannot be read from "${path.slice(position)}" on.`,
        /^\s/.test(path.slice(position)) ? "An operator stands outside the braces: ${header.total} > 100." : undefined,
      );
    const values =
      parameters === undefined
        ? undefined
        : splitArguments(parameters).map((parameter) => compileArgument(parameter, nested));
    hops.push({
      hop:
        key === undefined ? memberHop(nested.derive(name!, spellingsOf), values) : indexHop(nested.text(unquote(key))),
      nullSafe: safe !== undefined,
      written,
    });
  }
  return (x) => {
    let value = start(x);
    if (isNothing(value)) return null;
    for (const { hop, nullSafe, written } of hops) {
      if (!isNothing(value)) value = hop(value, x, nullSafe);
      else if (nullSafe) return null;
      else
        throw javaError(
          "RuntimeCamelException",
          `The value before "${written}" in "${path}" is null. Write ?. before it to allow that.`,
        );
    }
    return value;
  };
}
