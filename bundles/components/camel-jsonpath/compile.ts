// Jayway's JSONPath, which Camel routes are written in. RFC 9535 libraries read the same text differently (a filter on
// an object tests its children there) and lack its operators and functions.
import { Problem, isProblem } from "caravanserai";
import { didYouMean, messageOf } from "caravanserai/internal";
import { parseNumber } from "caravanserai/json";
import { FUNCTIONS, OPERATORS } from "./compare.ts";
import {
  deepScan,
  filter,
  follow,
  member,
  pick,
  slice,
  union,
  wildcard,
  type Evaluate,
  type Selector,
} from "./selectors.ts";

export interface JsonPath<C> {
  /** It names one value. Any other path gives a list. */
  readonly definite: boolean;
  /** Undefined when a definite path leads nowhere. */
  read(value: unknown, context: C): unknown;
}

/** Compiles a text that holds `${…}`. Its value is data, and never becomes part of the path. */
export type Templates<C> = (text: string) => (context: C) => unknown;

const MAX_DEPTH = 100;
// A "$" starts a template or else is a character, never both, so a quote that is not closed is found without
// backtracking.
const QUOTED =
  /\s*(?:'((?:\$\{[^{}]*\}|\$(?!\{[^{}]*\})|[^'\\$]|\\.)*)'|"((?:\$\{[^{}]*\}|\$(?!\{[^{}]*\})|[^"\\$]|\\.)*)")/y;
const TEMPLATE = /\s*(\$(?:simple)?\{[^}]*\})/y;
const OPERATOR = /\s*(===|!==|==|!=|<=|>=|=~|<|>|[a-z]+\b)/iy;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

class Reader<C> {
  readonly #text: string;
  readonly #templates: Templates<C> | undefined;
  #at = 0;
  #depth = 0;

  constructor(text: string, templates: Templates<C> | undefined) {
    this.#text = text;
    this.#templates = templates;
  }

  whole(): { definite: boolean; evaluate: Evaluate<C> } {
    const path = this.#path();
    this.#expect(/\s*$/y, "the end");
    return path;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #expect(pattern: RegExp, wanted: string): RegExpExecArray {
    return this.#match(pattern) ?? this.#refuse(wanted);
  }

  #refuse(wanted: string): never {
    throw new Error(`${wanted} is expected at character ${this.#at + 1}`);
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
    const inner = read();
    this.#depth--;
    return inner;
  }

  #path(): { definite: boolean; evaluate: Evaluate<C> } {
    const fromRoot = this.#expect(/\s*([$@])/y, '"$"')[1] === "$";
    const selectors: Selector<C>[] = [];
    for (;;) {
      const call = this.#match(/\.(\w+)\(\s*(-?\d*)\s*\)/y);
      const selector = call ? undefined : this.#selector();
      if (selector) {
        selectors.push(selector);
        continue;
      }
      const definite = selectors.every((each) => each.definite);
      const read: Evaluate<C> = (current, around) => {
        const values = follow(selectors, fromRoot ? around.root : current, around);
        return definite ? values[0] : values;
      };
      if (!call) return { definite, evaluate: read };
      const name = call[1]!;
      if (!Object.hasOwn(FUNCTIONS, name))
        throw new Error(`there is no function ${name}()`, { cause: didYouMean(name, Object.keys(FUNCTIONS)) });
      // "$..book.length()" means the length of that list, and "$..price.sum()" the sum of all that were found.
      const subject = (value: unknown): unknown =>
        !definite && (value as unknown[]).every(Array.isArray) ? (value as unknown[]).flat() : value;
      return {
        definite: true,
        evaluate: (current, around) => FUNCTIONS[name]!(subject(read(current, around)), Number(call[2])),
      };
    }
  }

  #selector(): Selector<C> | undefined {
    const dots = this.#match(/\.\.?/y)?.[0];
    const deep = dots === "..";
    if (!dots && this.#text[this.#at] !== "[") return undefined;
    const selector = this.#match(/\[/y) ? this.#brackets(deep) : this.#dotted();
    return deep ? deepScan(selector) : selector;
  }

  #dotted(): Selector<C> {
    return this.#match(/\*/y) ? wildcard<C>() : member(this.#name());
  }

  #name(): Evaluate<C> {
    return this.#textValue(this.#expect(/(?:\$\{[^{}]*\}|[^\s.[\]()=!<>&|,])+/y, "a name")[0]);
  }

  #brackets(deep: boolean): Selector<C> {
    const close = (selector: Selector<C>): Selector<C> => this.#expect(/\s*\]/y, '"]"') && selector;
    if (this.#match(/\s*\*/y)) return close(wildcard());
    if (this.#match(/\s*\?/y))
      return close(
        filter(
          this.#nested(() => this.#or()),
          deep,
        ),
      );
    const range = this.#match(/\s*(?:(-?\d+)\s*)?:\s*(-?\d+)?/y);
    if (range) return close(slice(range[1] ? Number(range[1]) : undefined, range[2] ? Number(range[2]) : undefined));
    const named = /^\s*["']/.test(this.#text.slice(this.#at));
    const keys: Evaluate<C>[] = [];
    do keys.push(this.#scalar() ?? this.#refuse("a position or a quoted name"));
    while (this.#match(/\s*,/y));
    const selector = close(keys.length === 1 ? member(keys[0]!) : union(keys.map(member)));
    return named && keys.length > 1 && !deep && !/^[.[]/.test(this.#text.slice(this.#at)) ? pick(keys) : selector;
  }

  #or(): Evaluate<C, boolean> {
    const tests = [this.#and()];
    while (this.#match(/\s*\|\|/y)) tests.push(this.#and());
    return tests.length === 1 ? tests[0]! : (current, around) => tests.some((test) => test(current, around));
  }

  #and(): Evaluate<C, boolean> {
    const tests = [this.#test()];
    while (this.#match(/\s*&&/y)) tests.push(this.#test());
    return tests.length === 1 ? tests[0]! : (current, around) => tests.every((test) => test(current, around));
  }

  #test(): Evaluate<C, boolean> {
    if (this.#match(/\s*!/y)) {
      const test = this.#nested(() => this.#test());
      return (current, around) => !test(current, around);
    }
    if (this.#match(/\s*\(/y)) {
      const inner = this.#nested(() => this.#or());
      this.#expect(/\s*\)/y, '")"');
      return inner;
    }
    const left = this.#operand();
    const name = this.#match(OPERATOR)?.[1]!.toLowerCase();
    if (name === undefined) {
      return (current, around) => {
        const value = left.evaluate(current, around);
        return left.definite ? value !== undefined : (value as unknown[]).length > 0;
      };
    }
    if (!Object.hasOwn(OPERATORS, name))
      throw new Error(`there is no operator "${name}"`, { cause: didYouMean(name, Object.keys(OPERATORS)) });
    const holds = OPERATORS[name]!;
    const right = this.#operand();
    return (current, around) => holds(left.evaluate(current, around), right.evaluate(current, around));
  }

  #operand(): { definite: boolean; evaluate: Evaluate<C> } {
    const scalar = this.#scalar();
    if (scalar) return { definite: true, evaluate: scalar };
    const pattern = this.#match(/\s*\/((?:[^/\\]|\\.)*)\/([ims]*)/y);
    if (pattern) {
      const whole = new RegExp(`^(?:${pattern[1]})$`, pattern[2]);
      return { definite: true, evaluate: () => whole };
    }
    if (!this.#match(/\s*\[/y))
      return /^\s*[$@]/.test(this.#text.slice(this.#at)) ? this.#path() : this.#refuse("a path or a value");
    const items: Evaluate<C>[] = [];
    while (!this.#match(/\s*\]/y)) {
      if (items.length > 0) this.#expect(/\s*,/y, '"," or "]"');
      items.push(this.#nested(() => this.#operand()).evaluate);
    }
    return { definite: true, evaluate: (current, around) => items.map((item) => item(current, around)) };
  }

  #scalar(): Evaluate<C> | undefined {
    const quoted = this.#match(QUOTED);
    if (quoted) {
      const unescape = (_all: string, code: string | undefined, mark: string): string =>
        code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[mark] ?? mark);
      return this.#textValue((quoted[1] ?? quoted[2]!).replaceAll(/\\(?:u([\da-fA-F]{4})|(.))/g, unescape));
    }
    const template = this.#templates && this.#match(TEMPLATE);
    if (template) {
      const evaluate = this.#templates!(template[1]!);
      return (_current, { context }) => bareValue(evaluate(context));
    }
    const word = this.#match(/\s*(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true\b|false\b|null\b)/y);
    const value = word && bareValue(word[1]);
    return word ? () => value : undefined;
  }

  #textValue(text: string): Evaluate<C> {
    if (!this.#templates || !/\$(?:simple)?\{/.test(text)) return () => text;
    const evaluate = this.#templates(text);
    return (_current, { context }) => {
      const value = evaluate(context);
      return value === null || value === undefined ? "" : String(value);
    };
  }
}

/** Outside quotes, text stands for the number or keyword that it spells. */
function bareValue(value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value)) return parseNumber(value);
  return /^(true|false|null)$/.test(value) ? JSON.parse(value) : value;
}

/** A mistake throws `JSONPATH_INVALID`. The leading `$.` may be left out. */
export function compileJsonPath<C = void>(text: string, templates?: Templates<C>): JsonPath<C> {
  try {
    const { definite, evaluate } = new Reader(/^\s*[$@](?!\{)/.test(text) ? text : `$.${text}`, templates).whole();
    return { definite, read: (root, context) => evaluate(root, { root, context }) };
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("JSONPATH_INVALID", {
      message: `The JSONPath "${text}" is wrong: ${messageOf(error)}.`,
      hint: (error as Error).cause as string | undefined,
    });
  }
}
