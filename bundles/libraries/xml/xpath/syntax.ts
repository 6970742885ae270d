import { AXES, type Axis } from "./axes.ts";

export interface Name {
  readonly prefix: string;
  readonly local: string;
}

export type NodeTest =
  | ({ readonly type: "name" } & Name)
  | { readonly type: "node" | "text" | "comment" | "instruction"; readonly target?: string };

export interface Step {
  readonly axis: Axis;
  readonly test: NodeTest;
  readonly predicates: readonly Syntax[];
}

export type Syntax =
  | { readonly type: "literal"; readonly value: string | number }
  | { readonly type: "variable"; readonly name: Name }
  | { readonly type: "call"; readonly name: Name; readonly args: readonly Syntax[] }
  | { readonly type: "binary"; readonly operator: string; readonly left: Syntax; readonly right: Syntax }
  | { readonly type: "filter"; readonly of: Syntax; readonly predicates: readonly Syntax[] }
  | { readonly type: "path"; readonly from: Syntax | "root" | "context"; readonly steps: readonly Step[] };

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const TOKEN = new RegExp(
  String.raw`"[^"]*"|'[^']*'|\d+(?:\.\d*)?|\.\d+|\$?${NAME}(?::(?:${NAME}|\*))?|::|//|\.\.|[!<>]=|\S`,
  "gu",
);
const STARTS_NAME = /^[\p{L}_*]/u;
/** Loosest first. */
const OPERATORS = [["or"], ["and"], ["=", "!="], ["<", "<=", ">", ">="], ["+", "-"], ["*", "div", "mod"]];
const MAX_DEPTH = 100;
/** Each operator of a chain costs a frame of the stack. */
const MAX_OPERATORS = 1000;
const NODE_TYPES = new Map<string, "node" | "text" | "comment" | "instruction">([
  ["node", "node"],
  ["text", "text"],
  ["comment", "comment"],
  ["processing-instruction", "instruction"],
]);
const anyNode = (axis: Axis): Step => ({ axis, test: { type: "node" }, predicates: [] });
const isQuoted = (token: string): boolean => token.length > 1 && /^["']/.test(token);

function splitName(token: string): Name {
  const colon = token.indexOf(":");
  return { prefix: token.slice(0, Math.max(colon, 0)), local: token.slice(colon + 1) };
}

/** Reads XPath 1.0. Whether `*` or `div` is a name or an operator follows from where it stands. */
class Reader {
  readonly #tokens: RegExpExecArray[];
  #next = 0;
  #depth = 0;
  #operators = 0;

  constructor(text: string) {
    this.#tokens = [...text.matchAll(TOKEN)];
  }

  whole(): Syntax {
    const syntax = this.#binary(0);
    if (this.#peek() !== "") this.#refuse("an operator");
    return syntax;
  }

  #peek(ahead = 0): string {
    return this.#tokens[this.#next + ahead]?.[0] ?? "";
  }

  #take(): string {
    return this.#tokens[this.#next++]![0];
  }

  #accept(token: string): boolean {
    return this.#peek() === token && Boolean(this.#take());
  }

  #expect(token: string): void {
    if (!this.#accept(token)) this.#refuse(`"${token}"`);
  }

  #refuse(wanted: string): never {
    const found = this.#tokens[this.#next];
    throw new Error(
      found
        ? `${wanted} is expected at character ${found.index + 1}, not "${found[0]}"`
        : `it ends where ${wanted} is expected`,
    );
  }

  #inner(): Syntax {
    if (++this.#depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
    const inner = this.#binary(0);
    this.#depth--;
    return inner;
  }

  #operator(among: readonly string[]): string | undefined {
    if (!among.includes(this.#peek())) return undefined;
    if (++this.#operators > MAX_OPERATORS) throw new Error(`it has more than ${MAX_OPERATORS} operators`);
    return this.#take();
  }

  #binary(level: number): Syntax {
    const operators = OPERATORS[level];
    if (!operators) return this.#unary();
    let left = this.#binary(level + 1);
    for (let operator = this.#operator(operators); operator; operator = this.#operator(operators))
      left = { type: "binary", operator, left, right: this.#binary(level + 1) };
    return left;
  }

  #unary(): Syntax {
    if (this.#operator(["-"]))
      return { type: "binary", operator: "*", left: { type: "literal", value: -1 }, right: this.#unary() };
    let left = this.#path();
    while (this.#operator(["|"])) left = { type: "binary", operator: "|", left, right: this.#path() };
    return left;
  }

  #path(): Syntax {
    const primary = this.#primary();
    if (primary) {
      const predicates = this.#predicates();
      const from: Syntax = predicates.length > 0 ? { type: "filter", of: primary, predicates } : primary;
      const steps = this.#furtherSteps();
      return steps.length > 0 ? { type: "path", from, steps } : from;
    }
    if (this.#peek() === "/" && !/^[\p{L}_*@.]/u.test(this.#peek(1)) && this.#accept("/"))
      return { type: "path", from: "root", steps: [] };
    if (this.#peek().startsWith("/")) return { type: "path", from: "root", steps: this.#furtherSteps() };
    return { type: "path", from: "context", steps: [this.#step(), ...this.#furtherSteps()] };
  }

  #primary(): Syntax | undefined {
    const token = this.#peek();
    if (isQuoted(token)) return { type: "literal", value: this.#take().slice(1, -1) };
    if (/^\.?\d/.test(token)) return { type: "literal", value: Number(this.#take()) };
    if (/^\$./.test(token)) return { type: "variable", name: splitName(this.#take().slice(1)) };
    if (this.#accept("(")) {
      const inner = this.#inner();
      this.#expect(")");
      return inner;
    }
    if (!STARTS_NAME.test(token) || this.#peek(1) !== "(" || NODE_TYPES.has(token)) return undefined;
    this.#next += 2;
    const args: Syntax[] = [];
    if (this.#peek() !== ")") {
      do args.push(this.#inner());
      while (this.#accept(","));
    }
    this.#expect(")");
    return { type: "call", name: splitName(token), args };
  }

  #furtherSteps(): Step[] {
    const steps: Step[] = [];
    while (this.#peek().startsWith("/")) {
      if (this.#take() === "//") steps.push(anyNode("descendant-or-self"));
      steps.push(this.#step());
    }
    return steps;
  }

  #step(): Step {
    if (this.#accept(".")) return { ...anyNode("self"), predicates: this.#predicates() };
    if (this.#accept("..")) return { ...anyNode("parent"), predicates: this.#predicates() };
    let axis: Axis = this.#accept("@") ? "attribute" : "child";
    if (this.#peek(1) === "::") {
      if (!Object.hasOwn(AXES, this.#peek())) this.#refuse("an axis");
      axis = this.#take() as Axis;
      this.#next++;
    }
    return { axis, test: this.#nodeTest(), predicates: this.#predicates() };
  }

  #nodeTest(): NodeTest {
    if (!STARTS_NAME.test(this.#peek())) this.#refuse("a name");
    const token = this.#take();
    const type = NODE_TYPES.get(token);
    if (!type || !this.#accept("(")) return { type: "name", ...splitName(token) };
    const target = type === "instruction" && isQuoted(this.#peek()) ? this.#take().slice(1, -1) : undefined;
    this.#expect(")");
    return { type, target };
  }

  #predicates(): Syntax[] {
    const predicates: Syntax[] = [];
    while (this.#accept("[")) {
      predicates.push(this.#inner());
      this.#expect("]");
    }
    return predicates;
  }
}

export function parseXPath(text: string): Syntax {
  return new Reader(text).whole();
}
