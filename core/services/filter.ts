// LDAP filters over service properties, as OSGi defines them.
import { Problem, type ServiceProperties } from "../api/index.ts";

export type Filter = (properties: ServiceProperties) => boolean;
type Operator = "=" | "~=" | ">=" | "<=";

const MAX_DEPTH = 100;
const VALUE_CHARACTER = /\\[^]|[^()\\]/y;
const squeeze = (text: string): string => text.replaceAll(/\s/g, "").toLowerCase();

export function propertyOf(properties: ServiceProperties, key: string): unknown {
  if (Object.hasOwn(properties, key)) return properties[key];
  const wanted = key.toLowerCase();
  return Object.entries(properties).find(([name]) => name.toLowerCase() === wanted)?.[1];
}

/** `pieces` is the value split at its wildcards. */
function matchesWildcards(actual: string, [first = "", ...rest]: readonly string[]): boolean {
  const last = rest.pop() ?? "";
  if (!actual.startsWith(first)) return false;
  let position = first.length;
  for (const piece of rest) {
    const found = actual.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return actual.length - last.length >= position && actual.endsWith(last);
}

function compare(actual: unknown, operator: Operator, pieces: readonly string[]): boolean {
  if (Array.isArray(actual)) return actual.some((item) => compare(item, operator, pieces));
  if (operator === "=" && pieces.length > 1) return typeof actual === "string" && matchesWildcards(actual, pieces);
  const written = pieces.join("*");
  const ordered = <T>(left: T, right: T): boolean => {
    if (operator === ">=") return left >= right;
    return operator === "<=" ? left <= right : left === right;
  };
  switch (typeof actual) {
    case "string":
      return operator === "~=" ? squeeze(actual) === squeeze(written) : ordered(actual, written);
    case "number":
    case "bigint":
      return written.trim() !== "" && ordered(Number(actual), Number(written));
    case "boolean":
      return squeeze(written) === String(actual);
    default:
      return false;
  }
}

export function parseFilter(source: string): Filter {
  let position = 0;
  const refuse = (expected: string): never => {
    throw new Problem("FILTER_INVALID", {
      message: `The filter "${source.slice(0, 200)}" needs ${expected} at character ${position + 1}.`,
      hint: "A filter looks like (&(lang=en)(size>=2)). The operators are =, ~=, >= and <=.",
    });
  };
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = position;
    const match = pattern.exec(source)?.[0];
    position += match?.length ?? 0;
    return match;
  };
  const comparison = (): Filter => {
    const key = take(/[^=<>~()]+/y)?.trim() || refuse("a key");
    const operator = (take(/[~<>]?=/y) ?? refuse("an operator")) as Operator;
    const pieces = [""];
    for (let token = take(VALUE_CHARACTER); token; token = take(VALUE_CHARACTER)) {
      if (token === "*") pieces.push("");
      else pieces[pieces.length - 1] += token.at(-1)!;
    }
    if (operator === "=" && pieces.length === 2 && pieces.join("") === "")
      return (properties) => propertyOf(properties, key) != null;
    return (properties) => compare(propertyOf(properties, key), operator, pieces);
  };
  const combination = (kind: string, depth: number): Filter => {
    const parts = [filter(depth + 1)];
    while (kind !== "!" && source[position] === "(") parts.push(filter(depth + 1));
    if (kind === "&") return (properties) => parts.every((part) => part(properties));
    return (properties) => parts.some((part) => part(properties)) === (kind === "|");
  };
  const filter = (depth: number): Filter => {
    if (depth > MAX_DEPTH) refuse(`no more than ${MAX_DEPTH} levels`);
    if (!take(/\s*\(\s*/y)) refuse('"("');
    const kind = take(/[&|!]/y);
    const parsed = kind ? combination(kind, depth) : comparison();
    return take(/\)\s*/y) ? parsed : refuse('")"');
  };
  const parsed = filter(0);
  return position === source.length ? parsed : refuse("to end");
}
