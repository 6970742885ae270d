import { converterFor, isNothing, javaError, toText } from "caravanserai/values";
import { compileFunction } from "./functions.ts";
import { literalValue } from "./navigation.ts";
import { invalid, Nested, withBody, type Read, type SimpleHost } from "./syntax.ts";

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", "}": "}" };
const FUNCTION_START = /\$(?:simple)?\{/y;
const INCREMENT = /(\+\+|--)(?=\s|$)/y;
const OPERATOR = / +(\?:|\??~>) +/y;
export const LITERAL = /(?:-?(?:\d*\.\d+|\d+)|true|false|null)(?=\s|$)/y;
const MAX_DEPTH = 100;
const toLong = converterFor("Long")!;

export type Part = string | Read;

export function matchAt(pattern: RegExp, source: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(source);
}

export function hasFunction(text: string): boolean {
  return /\$(?:simple)?\{/.test(text);
}

/** Reads text and functions up to `closer`, or to the end. Returns them and the position after. */
export function readParts(
  source: string,
  start: number,
  closer: string | undefined,
  host: SimpleHost,
  depth = 0,
): [Part[], number] {
  const parts: Part[] = [];
  let text = "";
  let position = start;
  while (position < source.length && source[position] !== closer) {
    const escaped = source[position] === "\\" ? ESCAPES[source[position + 1] ?? ""] : undefined;
    const found = source[position] === "$" ? readFunction(source, position, host, depth) : undefined;
    if (found) {
      const [read, end] = depth === 0 && closer === undefined ? readOperators(source, found, host) : found;
      parts.push(text, read);
      text = "";
      position = end;
    } else {
      text += escaped ?? source[position];
      position += escaped ? 2 : 1;
    }
  }
  if (closer !== undefined && position >= source.length)
    throw invalid(`A closing ${closer} is missing in the Simple text "${source}".`);
  return [[...parts, text].filter((part) => part !== ""), position + 1];
}

/** Reads `${…}`, with a `++` or `--` after it, if one starts here. */
export function readFunction(source: string, start: number, host: SimpleHost, depth = 0): [Read, number] | undefined {
  const opening = matchAt(FUNCTION_START, source, start);
  if (!opening) return undefined;
  if (depth >= MAX_DEPTH) throw invalid(`Simple functions are nested more than ${MAX_DEPTH} deep.`);
  const [parts, end] = readParts(source, start + opening[0].length, "}", host, depth + 1);
  const nested = new Nested();
  const read = compileFunction(
    parts.map((part) => (typeof part === "string" ? part : nested.mark(part))).join(""),
    nested,
    host,
  );
  const operator = matchAt(INCREMENT, source, end)?.[1];
  if (!operator) return [read, end];
  const increment: Read = (x) => {
    const value = read(x);
    if (isNothing(value))
      throw javaError("CamelExchangeException", `${operator} needs a number, but ${source.slice(start, end)} is null.`);
    const number = toLong(value) as number | bigint;
    const result =
      typeof number === "bigint" ? number + (operator === "++" ? 1n : -1n) : number + (operator === "++" ? 1 : -1);
    return typeof value === "string" ? String(result) : result;
  };
  return [increment, end + 2];
}

function isVacant(value: unknown): boolean {
  return isNothing(value) || value === false || value === 0 || (typeof value === "string" && value.trim() === "");
}

/** A function, or a quoted text, or a literal. */
function readOperand(source: string, start: number, host: SimpleHost): [Read, number] | undefined {
  const quote = source[start];
  if (quote === "'" || quote === '"') {
    const [parts, end] = readParts(source, start + 1, quote, host);
    return [joinParts(parts), end];
  }
  const literal = matchAt(LITERAL, source, start)?.[0];
  if (literal === undefined) return readFunction(source, start, host);
  const value = literalValue(literal);
  return [() => value, start + literal.length];
}

/** Reads the `?:`, `~>` and `?~>` that follow a function, with their right-hand sides. */
function readOperators(source: string, [left, start]: [Read, number], host: SimpleHost): [Read, number] {
  const [written, operator] = matchAt(OPERATOR, source, start) ?? [];
  if (written === undefined) return [left, start];
  const [right, end] = readOperand(source, start + written.length, host) ?? [];
  if (!right) throw invalid(`${operator} needs a function or a quoted text after it, in "${source}".`);
  const combined: Read = (x) => {
    const value = left(x);
    if (operator === "?:") return isVacant(value) ? right(x) : value;
    return operator === "?~>" && isNothing(value) ? null : withBody(x, value, right);
  };
  return readOperators(source, [combined, end!], host);
}

/** Always text, in which null prints as nothing. */
export function joinParts(parts: readonly Part[]): Read<string> {
  return (x) => {
    let text = "";
    for (const part of parts) {
      const value = typeof part === "string" ? part : part(x);
      if (typeof value === "string") text += value;
      else text += value === x.body ? x.text() : toText(value);
    }
    return text;
  };
}

export function compileTemplate(source: string, host: SimpleHost): Read {
  const [parts] = readParts(source, 0, undefined, host);
  const [only = ""] = parts;
  if (parts.length > 1) return joinParts(parts);
  return typeof only === "string" ? () => only : (x) => only(x) ?? null;
}

const BARE_FUNCTION =
  /^(?:(?:in\.)?body|(?:(?:in\.)?headers?|property|exchangeProperty)\.[\w.-]+|exception\.(?:message|stacktrace)|file:(?:only)?name[\w.]*|date:now:\S+)$/;

/** A path from the message, such as `body.trim().startsWith("A")` or `header[id]`. */
const BARE_PATH =
  /^(?:(?:in\.)?(?:body|headers?)|property|exchangeProperty|exception|bodyAs\([\w.]+\))(?:\??\.[\w-]+(?:\((?:"[^"]*"|'[^']*'|[^()"'])*\))?|\[[^[\]]+\])*$/;

/**
 * Camel 2 evaluated a text that is one bare function, such as `header.x`. Later versions take it for text, so outside a
 * predicate a path must have a call or an index: `body.txt` stays a file's name.
 */
export function withBareFunction(text: string, isPredicate = false): string {
  const isPath = BARE_PATH.test(text) && !/[{}]/.test(text) && (isPredicate || /[([]/.test(text));
  return isPath || BARE_FUNCTION.test(text) ? `\${${text}}` : text;
}
