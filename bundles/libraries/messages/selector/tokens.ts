import { Problem } from "caravanserai";
import type { Value } from "../message.ts";

export interface Token {
  readonly kind: "name" | "keyword" | "symbol" | "string" | "number" | "end";
  /** Keywords are in upper case, and strings without their quotes. */
  readonly text: string;
  readonly offset: number;
}

const KEYWORDS = new Set(["AND", "OR", "NOT", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "NULL", "TRUE", "FALSE"]);
const SPACE = /\s*/y;
/** SQL's way to write a name such as order-ref. Anywhere but before a comparison it is text in the wrong quotes. */
const QUOTED_NAME = /"[^"]+"(?=\s*(?:[=<>]|(?:LIKE|IN|IS|BETWEEN|NOT)\b))/iy;
const SHAPES = [
  ["name", QUOTED_NAME],
  ["name", /[\p{L}\p{Nl}\p{Sc}\p{Pc}][\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mn}\p{Mc}]*/uy],
  ["number", /(?:0x[\da-f]+l?|\d+l|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?[fd]?)(?![\d.])/iy],
  ["string", /'[^']*(?:''[^']*)*'/y],
  ["symbol", /<>|<=|>=|[=<>+\-*/(),]/y],
] as const;
const HINTS: Readonly<Record<string, string>> = {
  "'": "A quote is not closed.",
  '"': "Text goes in single quotes.",
  "!": "Write <> for not equal, and NOT for negation.",
  "&": "Write AND.",
  "|": "Write OR.",
};

export function selectorProblem(source: string, offset: number, cause: string, hint?: string): Problem {
  const shown = source.length > 200 ? `${source.slice(0, 200)}…` : source;
  return new Problem("SELECTOR_INVALID", {
    message: `The selector "${shown}" is wrong at character ${offset + 1}: ${cause}.`,
    hint,
  });
}

export function tokenise(source: string, start: number): Token[] {
  const tokens: Token[] = [];
  const match = (shape: RegExp, offset: number): string | undefined => {
    shape.lastIndex = offset;
    return shape.exec(source)?.[0];
  };
  for (let offset = start; ;) {
    offset += match(SPACE, offset)!.length;
    if (offset === source.length) return [...tokens, { kind: "end", text: "", offset }];
    const found = SHAPES.find(([, shape]) => match(shape, offset) !== undefined);
    if (!found) throw selectorProblem(source, offset, `${source[offset]} is not expected`, HINTS[source[offset]!]);
    const [kind, shape] = found;
    const text = match(shape, offset)!;
    if (kind === "string") tokens.push({ kind, text: text.slice(1, -1).replaceAll("''", "'"), offset });
    else if (shape === QUOTED_NAME) tokens.push({ kind, text: text.slice(1, -1), offset });
    else if (/^[a-z]+$/i.test(text) && KEYWORDS.has(text.toUpperCase()))
      tokens.push({ kind: "keyword", text: text.toUpperCase(), offset });
    else tokens.push({ kind, text, offset });
    offset += text.length;
  }
}

/** A Java numeric literal, or nothing if it is out of range or a bad octal one. */
export function numberLiteral(text: string, negative: boolean): Value | undefined {
  const whole = /^(0x[\da-f]+|\d+)l?$/i.exec(text)?.[1];
  if (whole === undefined) {
    const value = Number.parseFloat(text) * (negative ? -1 : 1);
    if (!Number.isFinite(value)) return undefined;
    return /f$/i.test(text) ? { type: "float", value: Math.fround(value) } : { type: "double", value };
  }
  const octal = /^0\d/.test(whole);
  if (octal && /[89]/.test(whole)) return undefined;
  const value = BigInt(octal ? `0o${whole}` : whole) * (negative ? -1n : 1n);
  if (BigInt.asIntN(64, value) !== value) return undefined;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
