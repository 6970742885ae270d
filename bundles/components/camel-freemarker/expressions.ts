// Reads expressions, and compiles them as it goes.
import { memberReader, NO_MEMBER } from "caravanserai/camel-core";
import { flowClock } from "caravanserai/internal";
import { isNothing, isNumeric } from "caravanserai/values";
import { compileBuiltIn } from "./built-ins/index.ts";
import { TAKE_FORMATS } from "./built-ins/scalars.ts";
import { TAKE_LAMBDAS } from "./built-ins/sequences.ts";
import { callFunction } from "./calls.ts";
import { Moment } from "./dates.ts";
import { joined, type Markup, type OutputFormat } from "./markup.ts";
import { optional, required } from "./missing.ts";
import type { Query } from "./nodes.ts";
import { calculate, fromDigits } from "./numbers.ts";
import { OPERATORS, readIndex, readMember } from "./operators.ts";
import { Defined, type Expression, type Run } from "./run.ts";
import { Scanner } from "./scanner.ts";
import { asBoolean, asInteger, asNumber, asString, EMPTY, printable, printed, Range } from "./values.ts";

type Read = (run: Run) => unknown;

/** What the directives around an expression have settled. */
export interface Context {
  readonly format: OutputFormat;
  readonly autoEscapes: boolean;
  readonly queryFor: (key: string) => Query;
  /** Gathers the strings that the template and its files spell out. */
  readonly literals: Set<string>;
  /** Within an `#escape`, its variable stands for the expression that is printed. */
  readonly alias?: readonly [name: string, expression: Expression];
}

const NAME = /(?:[\p{L}_$@]|\\[-.:#])(?:[\p{L}\p{N}_$@]|\\[-.:#])*/uy;
const KEYWORD = /(?:as|in|using|gte?|lte?)(?![\p{L}\p{N}_$@])/uy;
const STARTS_VALUE = new RegExp(String.raw`(?!${KEYWORD.source})(?:[\p{L}\p{N}_$@"'([{+-]|\.\p{L}|!(?!=))`, "uy");
/** In a tag, `a! b=1` is two arguments. */
const NEXT_ASSIGNMENT = new RegExp(String.raw`\s+${NAME.source}\s*=(?!=)`, "uy");
const LAMBDA = new RegExp(String.raw`(?:(${NAME.source})|\(\s*(${NAME.source})\s*\))\s*-(?:>|&gt;)`, "uy");
const STRING = /(r?)(?:"((?:[^"\\]|\\[^])*)"|'((?:[^'\\]|\\[^])*)')/y;
const RAW_STRING = /r(?:"([^"]*)"|'([^']*)')/y;
const ESCAPES: Readonly<Record<string, string>> = {
  n: "\n",
  r: "\r",
  t: "\t",
  f: "\f",
  b: "\b",
  l: "<",
  g: ">",
  a: "&",
};
const WORD_COMPARISON = String.raw`\\?(?:[lg]te?)(?![\p{L}\p{N}_])|&[lg]t;=?|<=?`;
const COMPARISONS = { inTag: new RegExp(WORD_COMPARISON, "uy"), elsewhere: new RegExp(`${WORD_COMPARISON}|>=?`, "uy") };

const SPECIAL = new Map<string, Read>([
  ["now", () => new Moment(new Date(flowClock.now()), "datetime")],
  ["error", (run) => run.error],
  ["main", (run) => run.main],
  ["namespace", (run) => run.frame.namespace],
  ["locale", () => "en_US"],
  ["lang", () => "en"],
]);

export const snakeCase = (name: string): string => name.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

function signOf(written: string): string {
  if (written === "=") return "==";
  if (written === "..!") return "..<";
  if (!/[lg]t/.test(written)) return written;
  return (written.includes("l") ? "<" : ">") + (/[e=]$/.test(written) ? "=" : "");
}

export class ExpressionReader {
  readonly #scanner: Scanner;
  readonly #context: Context;
  /** Outside brackets, ">" ends a tag. */
  #isInTag: boolean;

  constructor(scanner: Scanner, context: Context, isInTag: boolean) {
    this.#scanner = scanner;
    this.#context = context;
    this.#isInTag = isInTag;
  }

  /** A name as a directive declares it, which may be in quotes. */
  name(): string {
    const quoted = this.#scanner.take(STRING);
    return quoted ? (quoted[2] ?? quoted[3])! : this.#scanner.expect(NAME, "a name")[0].replaceAll("\\", "");
  }

  seesAssignment(): boolean {
    return this.#scanner.sees(new RegExp(String.raw`${NAME.source}\s*=(?!=)`, "uy"));
  }

  expression(): Expression {
    return this.#logical(/\|\|?/y, true, () =>
      this.#logical(/&&?(?![lg]t;|amp;)|\\and|&amp;&amp;/y, false, () => this.#equality()),
    );
  }

  /** What `<@` is followed by. White space ends it, so that `<@m -1/>` has an argument. */
  callee(): Expression {
    let callee = this.#primary();
    while (this.#scanner.takeHere(/\./y)) callee = this.#member(callee);
    return callee;
  }

  /** An expression from `start` to here, whose failures name that place. */
  #made(start: number, work: Read): Expression {
    const scanner = this.#scanner;
    const end = scanner.position;
    const read: Read = (run) => {
      try {
        return work(run);
      } catch (error) {
        throw scanner.failure(error, start, end);
      }
    };
    return { read, scanner, start, end };
  }

  #plain(start: number, read: Read, facts?: Partial<Expression>): Expression {
    return { read, scanner: this.#scanner, start, end: this.#scanner.position, ...facts };
  }

  #logical(sign: RegExp, decisive: boolean, operand: () => Expression): Expression {
    let left = operand();
    while (this.#scanner.take(sign)) {
      const a = required(left);
      const b = required(operand());
      left = this.#made(left.start, (run) => (asBoolean(a(run)) === decisive ? decisive : asBoolean(b(run))));
    }
    return left;
  }

  #binary(signs: RegExp, operand: () => Expression): Expression {
    let left = operand();
    for (let found = this.#scanner.take(signs); found; found = this.#scanner.take(signs)) {
      const apply = OPERATORS[signOf(found[0])]!;
      const a = required(left);
      const b = required(operand());
      left = this.#made(left.start, (run) => apply(a(run), b(run), run));
    }
    return left;
  }

  #equality(): Expression {
    const comparisons = this.#isInTag ? COMPARISONS.inTag : COMPARISONS.elsewhere;
    return this.#binary(/==?|!=/y, () => this.#binary(comparisons, () => this.#range()));
  }

  #range(): Expression {
    const scanner = this.#scanner;
    const sum = (): Expression =>
      this.#binary(/[+-](?![=>])/y, () => this.#binary(/[*%](?!=)|\/(?![>=])/y, () => this.#unary()));
    const first = sum();
    const [sign] = scanner.take(/\.\.(?!\.)[<!*]?/y) ?? [];
    if (sign === undefined) return first;
    const from = required(first);
    if (sign === ".." && !scanner.sees(STARTS_VALUE))
      return this.#made(first.start, (run) => new Range(asInteger(from(run)), Infinity, 1, true));
    const apply = OPERATORS[signOf(sign)]!;
    const to = required(sum());
    return this.#made(first.start, (run) => apply(from(run), to(run), run));
  }

  #unary(): Expression {
    const start = this.#scanner.skipSpace();
    const [sign] = this.#scanner.take(/[-+!]/y) ?? [];
    if (sign === undefined) return this.#postfix();
    const operand = required(this.#unary());
    if (sign === "!") return this.#made(start, (run) => !asBoolean(operand(run)));
    return this.#made(start, (run) => calculate(sign, 0, asNumber(operand(run))));
  }

  #postfix(): Expression {
    const scanner = this.#scanner;
    for (let target = this.#primary(); ;) {
      const [sign] = scanner.take(/\.(?!\.)|\[|\(|\?\??|!(?!=)/y) ?? [];
      if (sign === undefined) return target;
      if (sign === ".") target = this.#member(target);
      else if (sign === "[") target = this.#index(target);
      else if (sign === "(") target = this.#call(target);
      else if (sign === "?") target = this.#builtIn(target);
      else target = this.#ifMissing(target, sign);
    }
  }

  #ifMissing(target: Expression, sign: string): Expression {
    const scanner = this.#scanner;
    const read = optional(target);
    if (sign === "??") return this.#plain(target.start, (run) => !isNothing(read(run)));
    NEXT_ASSIGNMENT.lastIndex = scanner.position;
    const hasDefault = scanner.sees(STARTS_VALUE) && !(this.#isInTag && NEXT_ASSIGNMENT.test(scanner.text));
    const otherwise = hasDefault ? this.expression().read : (): unknown => EMPTY;
    return this.#plain(target.start, (run) => read(run) ?? otherwise(run));
  }

  #member(target: Expression): Expression {
    const scanner = this.#scanner;
    const key = scanner.take(/\*\*?|@\*/y)?.[0] ?? this.name();
    const { queryFor } = this.#context;
    const holder = required(target);
    if (key.startsWith("@@")) scanner.checking(target.start, () => queryFor(key));
    if (!scanner.takeHere(/\(/y)) return this.#made(target.start, (run) => readMember(holder(run), key, queryFor, run));
    const given = this.#list(/\)/y).map(({ read }) => read);
    const method = memberReader(key);
    return this.#made(target.start, (run) => {
      const object = holder(run);
      const values = given.map((read) => read(run));
      const own: unknown = object instanceof Map ? object.get(key) : undefined;
      const result = own instanceof Defined ? callFunction(run, own, values) : method(object, values);
      if (result === NO_MEMBER) throw new Error(`there is no method ${key} for ${values.length} arguments`);
      return result;
    });
  }

  #index(target: Expression): Expression {
    const holder = required(target);
    const index = required(this.#enclosed(/\]/y, '"]"'));
    const { queryFor } = this.#context;
    return this.#made(target.start, (run) => {
      const object = holder(run);
      const key = index(run);
      if (isNumeric(key) || key instanceof Range) return readIndex(object, key, run);
      return readMember(object, asString(key), queryFor, run);
    });
  }

  #call(target: Expression): Expression {
    const callee = required(target);
    const given = this.#list(/\)/y).map(({ read }) => read);
    return this.#made(target.start, (run) =>
      callFunction(
        run,
        callee(run),
        given.map((read) => read(run)),
      ),
    );
  }

  #builtIn(target: Expression): Expression {
    const scanner = this.#scanner;
    const at = scanner.skipSpace();
    const name = snakeCase(scanner.expect(NAME, "the name of a built-in")[0]);
    let values: Expression[] | undefined;
    if (scanner.take(/\(/y)) values = this.#list(/\)/y, Object.hasOwn(TAKE_LAMBDAS, name));
    else if (Object.hasOwn(TAKE_FORMATS, name)) {
      if (scanner.take(/\.(?!\.)/y)) values = [this.#constant(at, this.name())];
      else if (scanner.take(/\[(?=\s*["'])/y)) values = [this.#enclosed(/\]/y, '"]"')];
    }
    return this.#made(
      target.start,
      scanner.checking(at, () => compileBuiltIn({ ...this.#context, target, name, values })),
    );
  }

  #bracketed<T>(read: () => T): T {
    const wasInTag = this.#isInTag;
    this.#isInTag = false;
    const result = read();
    this.#isInTag = wasInTag;
    return result;
  }

  #enclosed(closing: RegExp, what: string): Expression {
    const inner = this.#bracketed(() => this.expression());
    this.#scanner.expect(closing, what);
    return inner;
  }

  /** Commas between the items may be left out. */
  #list(closing: RegExp, allowsLambdas = false): Expression[] {
    const items: Expression[] = [];
    while (!this.#scanner.take(closing)) {
      if (items.length > 0) this.#scanner.take(/,/y);
      items.push(this.#bracketed(() => (allowsLambdas ? this.#lambda() : undefined) ?? this.expression()));
    }
    return items;
  }

  #lambda(): Expression | undefined {
    const start = this.#scanner.skipSpace();
    const found = this.#scanner.take(LAMBDA);
    if (!found) return undefined;
    const names = [(found[1] ?? found[2])!];
    const body = required(this.expression());
    return this.#plain(start, (run) => (item: unknown): unknown => {
      run.step();
      const { frame } = run;
      return run.within({ ...frame, loop: { names, values: [item], index: 0, size: 1, outer: frame.loop } }, body);
    });
  }

  #constant(start: number, value: unknown): Expression {
    if (typeof value === "string") this.#context.literals.add(value);
    return this.#plain(start, () => value, typeof value === "string" ? { literal: value } : {});
  }

  #primary(): Expression {
    const scanner = this.#scanner;
    const start = scanner.skipSpace();
    const raw = scanner.takeHere(RAW_STRING);
    if (raw) return this.#constant(start, raw[1] ?? raw[2]);
    const quoted = scanner.takeHere(STRING);
    if (quoted) return this.#string(start, (quoted[2] ?? quoted[3])!);
    const [digits] = scanner.takeHere(/\d+(?:\.\d+)?/y) ?? [];
    if (digits !== undefined) return this.#constant(start, fromDigits(digits.replace(/^0+(?=\d)/, "")));
    if (scanner.takeHere(/\(/y)) return this.#plain(start, this.#enclosed(/\)/y, '")"').read, { isBracketed: true });
    if (scanner.takeHere(/\[/y)) {
      const items = this.#list(/\]/y).map(required);
      return this.#plain(start, (run) => items.map((read) => read(run)));
    }
    if (scanner.takeHere(/\{/y)) return this.#bracketed(() => this.#hash(start));
    if (scanner.takeHere(/\./y)) return this.#special(start);
    const name = scanner.expect(NAME, "a value")[0].replaceAll("\\", "");
    if (name === "true" || name === "false") return this.#constant(start, name === "true");
    const [alias, meaning] = this.#context.alias ?? [];
    return name === alias ? meaning! : this.#plain(start, (run) => run.variable(name), { name });
  }

  #special(start: number): Expression {
    const scanner = this.#scanner;
    const name = snakeCase(this.name());
    if (name === "output_format") return this.#constant(start, this.#context.format.name);
    if (name === "vars" || name === "data_model" || name === "globals") {
      const key = scanner.take(/\./y) ? this.#constant(start, this.name()) : undefined;
      if (!key) scanner.expect(/\[/y, `a variable's name after .${name}`);
      const readKey = required(key ?? this.#enclosed(/\]/y, '"]"'));
      return this.#made(start, (run) => {
        const sought = asString(readKey(run));
        if (name === "vars") return run.variable(sought);
        return (name === "globals" ? run.globals.get(sought) : undefined) ?? run.model(sought);
      });
    }
    const known = [...SPECIAL.keys(), "vars", "data_model", "globals", "output_format"];
    const read = SPECIAL.get(name) ?? scanner.refuse(`.${name} is not built. There are .${known.join(", .")}.`, start);
    return this.#plain(start, read);
  }

  #hash(start: number): Expression {
    const scanner = this.#scanner;
    const entries: (readonly [key: Read, value: Read])[] = [];
    while (!scanner.take(/\}/y)) {
      if (entries.length > 0) scanner.expect(/,/y, '"," or "}"');
      const key = required(this.expression());
      scanner.expect(/[:,]/y, '":"');
      entries.push([key, required(this.expression())]);
    }
    return this.#made(
      start,
      (run) => new Map(entries.map(([key, value]) => [printed(key(run), run.formats), value(run)])),
    );
  }

  /** Escapes are undone before interpolations are looked for. */
  #string(start: number, written: string): Expression {
    const outer = this.#scanner;
    const text = written.replaceAll(/\\(?:x([\da-f]{1,4})|([^]))/gi, (_escape, hex?: string, sign = "") => {
      if (hex !== undefined) return String.fromCharCode(parseInt(hex, 16));
      return ESCAPES[sign] ?? (`"'\\{=`.includes(sign) ? sign : outer.refuse(`A string cannot hold \\${sign}.`, start));
    });
    if (!written.includes("${")) return this.#constant(start, text);
    const scanner = new Scanner(text, (position) => outer.place(start + 1 + position));
    const pieces: Read[] = [];
    while (scanner.position < text.length) {
      if (scanner.takeHere(/\$\{/y)) {
        pieces.push(required(new ExpressionReader(scanner, this.#context, false).#enclosed(/\}/y, '"}"')));
      } else {
        const [piece] = scanner.takeHere(/[^]+?(?=\$\{|$)/y)!;
        pieces.push(() => piece);
      }
    }
    return this.#made(start, (run) =>
      pieces.reduce<string | Markup>((whole, read) => joined(whole, printable(read(run), run.formats)), ""),
    );
  }
}
