import { Problem } from "caravanserai";
import type { RouteExchange } from "../runtime/exchange.ts";
import { toText } from "caravanserai/values";

export type Read<T = unknown> = (x: RouteExchange) => T;

/** What Simple needs from its surroundings. */
export interface SimpleHost {
  readonly contextId: string;
  /** For a predicate inside a function, that function's nested ones. */
  readonly outer?: Nested;
  property(key: string): string | undefined;
  /** Compiles a predicate that stands inside a function. */
  predicate(source: string, outer: Nested): Read<boolean>;
  /** Makes exchanges keep their message as it arrived. */
  keepOriginals(): void;
  /** The function is ready once the route is compiled. */
  laterBean(reference: string): () => unknown;
  laterCall(bean: string, method: string | undefined): Read;
  laterConversion(className: string): (value: unknown, x: RouteExchange) => unknown;
  laterExpression(language: string, text: string, resultType: string | undefined): Read;
}

export function invalid(message: string, hint?: string): Problem {
  return new Problem("EXPRESSION_INVALID", { message, hint });
}

/** Evaluates something with another value in the place of the body. */
export function withBody<T>(x: RouteExchange, body: unknown, read: Read<T>): T {
  const copy = x.copy();
  copy.body = body;
  return read(copy);
}

export function unquote(text: string): string {
  return /^(['"])[^]*\1$/.test(text) ? text.slice(1, -1) : text;
}

/** Cuts at commas outside quotes and brackets. */
export function splitArguments(text: string): string[] {
  const items = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/'[^']*'|"[^"]*"|[^]/g)) {
    if (/^[({[]$/.test(token)) depth++;
    if (/^[)}\]]$/.test(token)) depth--;
    if (token === "," && depth === 0) items.push("");
    else items[items.length - 1] += token;
  }
  return text.trim() === "" ? [] : items.map((item) => item.trim());
}

export const MARKS = /\uE000\d+\uE001/g;
const MARK = /\uE000(\d+)\uE001/;

/**
 * The functions nested in a function, such as the inner one of `${header.${header.pick}}`. Each is replaced by a mark
 * before the outer one is parsed, so that what a message holds can be a name or an argument but never more syntax.
 */
export class Nested {
  readonly #reads: Read[] = [];

  mark(read: Read): string {
    return `\uE000${this.#reads.push(read) - 1}\uE001`;
  }

  isFixed(text: string): boolean {
    return !MARK.test(text);
  }

  text(text: string): Read<string> {
    if (this.isFixed(text)) return () => text;
    const pieces = text.split(MARK);
    return (x) =>
      pieces.map((piece, index) => (index % 2 === 0 ? piece : toText(this.#reads[Number(piece)]!(x)))).join("");
  }

  /** A lone nested function keeps its value. */
  value(text: string): Read | undefined {
    const match = MARK.exec(text);
    return match?.[0] === text ? this.#reads[Number(match[1])] : undefined;
  }

  /** Builds something from text once, or for each message if the text holds a function. */
  derive<T>(text: string, build: (text: string) => T): Read<T> {
    if (!this.isFixed(text)) {
      const read = this.text(text);
      return (x) => build(read(x));
    }
    const built = build(text);
    return () => built;
  }
}
