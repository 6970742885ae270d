// Reads references, and the expressions within directives and calls.
import { Problem, type Place } from "caravanserai";
import { double, wholeNumber } from "caravanserai/values";
import type { Access, Part, Reference, Value } from "./syntax.ts";

const MAX_DEPTH = 100;
const REFERENCE_START = /\$(!?)(\{?)([\p{L}_][\p{L}\p{N}_]*)/uy;
const MEMBER = /\.([\p{L}_][\p{L}\p{N}_]*)/uy;
/** In running text, a bracket or a parenthesis belongs to the reference only if a value or its end follows. */
const INDEX_START = /\[(?=\s*(?:[$'"]|-?\d))/y;
export const ARGUMENTS_START: RegExp = /\((?=\s*(?:[)$'"[{(!]|-?\.?\d|(?:true|false|null|not)\b))/y;
const SPACE = /(?:\s|##.*|#\*[^]*?\*#)*/y;
const NUMBER = /\d+(?:\.(?!\.)\d*)?(?:e[+-]?\d+)?|\.\d+/iy;
const QUOTED = /'(?:[^']|'')*'|"(?:[^"]|"")*"/y;
/** Loosest first. */
const OPERATORS = [/\|\||or\b/y, /&&|and\b/y, /[=!]=|(?:eq|ne)\b/y, /[<>]=?|[lg][te]\b/y, /[+-]/y, /[*/%]/y];
const SYMBOLS: Readonly<Record<string, string>> = {
  or: "||",
  and: "&&",
  eq: "==",
  ne: "!=",
  lt: "<",
  le: "<=",
  gt: ">",
  ge: ">=",
};

export abstract class ValueReader {
  protected readonly text: string;
  protected position = 0;
  readonly #start: Place;
  #depth = 0;
  #counted = { position: 0, lines: 0 };

  constructor(text: string, start: Place) {
    this.text = text;
    this.#start = start;
  }

  /** The template within double quotes. */
  protected abstract interpolate(text: string): Part[];

  protected place(position = this.position): Place {
    if (position < this.#counted.position) this.#counted = { position: 0, lines: 0 };
    const lines = this.#counted.lines + this.text.slice(this.#counted.position, position).split("\n").length - 1;
    this.#counted = { position, lines };
    const column = position - this.text.lastIndexOf("\n", position - 1);
    return { file: this.#start.file, line: (this.#start.line ?? 1) + lines, column };
  }

  protected refuse(message: string, position = this.position, hint?: string): never {
    throw new Problem("TEMPLATE_INVALID", { at: this.place(position), message, hint });
  }

  protected take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.text);
    if (match) this.position += match[0].length;
    return match;
  }

  /** Passes space, and then the mark if it is there. */
  protected accept(mark: string): boolean {
    this.take(SPACE);
    const isThere = this.text.startsWith(mark, this.position);
    if (isThere) this.position += mark.length;
    return isThere;
  }

  protected expect(mark: string): void {
    if (!this.accept(mark)) this.#unexpected(`"${mark}"`);
  }

  #unexpected(wanted: string): never {
    const found = /^\w+|^[^]/u.exec(this.text.slice(this.position))?.[0];
    this.refuse(`${wanted} is expected here, not ${found === undefined ? "the end" : `"${found}"`}.`);
  }

  protected nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) this.refuse(`The template is nested more than ${MAX_DEPTH} deep.`);
    const inner = read();
    this.#depth--;
    return inner;
  }

  /** Undefined, with nothing taken, where a `$` starts none. */
  protected reference(): Reference | undefined {
    const start = this.position;
    const [, quiet, brace, name] = this.take(REFERENCE_START) ?? [];
    if (name === undefined) return undefined;
    const at = this.place(start);
    const path: Access[] = [];
    for (let access = this.#access(); access; access = this.#access()) path.push(access);
    const alternative = brace && this.accept("|") ? this.value() : undefined;
    if (brace) this.expect("}");
    const written = this.text.slice(start, this.position);
    return { type: "reference", name, path, isQuiet: quiet === "!", alternative, written, at };
  }

  protected variable(): Reference {
    this.take(SPACE);
    return this.reference() ?? this.#unexpected("A $variable");
  }

  #access(): Access | undefined {
    if (this.take(INDEX_START)) {
      const index = this.value();
      this.expect("]");
      return { type: "index", index };
    }
    const name = this.take(MEMBER)?.[1];
    if (name === undefined) return undefined;
    return { type: "member", name, args: this.take(ARGUMENTS_START) ? this.#listUpTo(")") : undefined };
  }

  #listUpTo(end: string): Value[] {
    const items: Value[] = [];
    while (!this.accept(end)) {
      if (items.length > 0) this.expect(",");
      items.push(this.value());
    }
    return items;
  }

  protected value(level = 0): Value {
    const operators = OPERATORS[level];
    if (!operators) return this.nested(() => this.operand());
    let left = this.value(level + 1);
    while (this.take(SPACE)) {
      const written = this.take(operators)?.[0];
      if (written === undefined) break;
      left = { type: "binary", operator: SYMBOLS[written] ?? written, left, right: this.value(level + 1) };
    }
    return left;
  }

  protected operand(): Value {
    this.take(SPACE);
    if (this.take(/!|not\b/y)) return { type: "not", of: this.nested(() => this.operand()) };
    if (this.accept("-")) {
      const right = this.nested(() => this.operand());
      return { type: "binary", operator: "*", left: { type: "constant", value: -1 }, right };
    }
    if (this.accept("(")) {
      const inner = this.value();
      this.expect(")");
      return inner;
    }
    if (this.accept("[")) return this.#listOrRange();
    if (this.accept("{")) return this.#map();
    return this.reference() ?? this.#literal();
  }

  #literal(): Value {
    const word = this.take(/(?:true|false|null)\b/y)?.[0];
    if (word) return { type: "constant", value: JSON.parse(word) };
    const digits = this.take(NUMBER)?.[0];
    if (digits) return { type: "constant", value: /^\d+$/.test(digits) ? wholeNumber(digits) : double(Number(digits)) };
    const quoted = this.take(QUOTED)?.[0] ?? this.#unexpected("A value");
    const quote = quoted[0]!;
    const content = quoted
      .slice(1, -1)
      .replaceAll(quote + quote, quote)
      .replaceAll(/\\u([\da-f]{4})/gi, (_escape, code: string) => String.fromCharCode(parseInt(code, 16)));
    if (quote === "'" || !/[$#]/.test(content)) return { type: "constant", value: content };
    return { type: "interpolated", parts: this.interpolate(content) };
  }

  #listOrRange(): Value {
    if (this.accept("]")) return { type: "list", items: [] };
    const first = this.value();
    if (!this.accept("..")) {
      this.accept(",");
      return { type: "list", items: [first, ...this.#listUpTo("]")] };
    }
    const to = this.value();
    this.expect("]");
    return { type: "range", from: first, to };
  }

  #map(): Value {
    const entries: [Value, Value][] = [];
    while (!this.accept("}")) {
      if (entries.length > 0) this.expect(",");
      const key = this.value();
      this.expect(":");
      entries.push([key, this.value()]);
    }
    return { type: "map", entries };
  }
}
