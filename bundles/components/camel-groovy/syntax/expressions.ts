// Reads expressions. A closure holds statements, which the subclass reads.
import { Cursor } from "./cursor.ts";
import type { Token } from "./tokens.ts";
import {
  Refusal,
  unsupported,
  type Access,
  type Expression,
  type MapEntry,
  type Parameter,
  type Statement,
} from "./tree.ts";

/** From the loosest to the tightest. */
const LEVELS = [
  "||",
  "&&",
  "|",
  "^",
  "&",
  "=~ ==~",
  "== != <=> === !==",
  "< <= > >= in !in as instanceof !instanceof",
  "<< >> >>> .. ..<",
  "+ -",
  "* / %",
];
const LEVEL_OF = new Map(LEVELS.flatMap((signs, level) => signs.split(" ").map((sign) => [sign, level])));
const ASSIGNMENT = /^(?:[-+*/%&|^?]|\*\*|<<|>>>?)?=$/;
const LITERALS = new Map<string, boolean | null>([
  ["true", true],
  ["false", false],
  ["null", null],
]);
const PRIMITIVE = /^[a-z]+$/;

export abstract class ExpressionReader {
  protected cursor: Cursor;

  constructor(cursor: Cursor) {
    this.cursor = cursor;
  }

  /** Up to a closing brace or the end. */
  protected abstract statements(): Statement[];

  /** Also a call without parentheses, such as `log.info "x"`. */
  protected command(): Expression {
    const value = this.expression(true);
    if (!this.#isAtArgument()) return value;
    const { at } = value;
    if (value.kind === "name")
      return { kind: "call", at, target: undefined, access: ".", name: value.name, values: this.#arguments() };
    if (value.kind !== "property" || typeof value.name !== "string") return value;
    return { ...value, kind: "call", name: value.name, values: this.#arguments() };
  }

  protected expression(isCommand = false): Expression {
    const { cursor } = this;
    const target = this.#lambda() ?? this.#choice();
    if (!ASSIGNMENT.test(cursor.token.text)) return target;
    const { text, at } = cursor.next();
    this.#noteAssigned(target);
    const value = isCommand ? this.command() : this.expression();
    return { kind: "assignment", at, operator: text.slice(0, -1), target, value };
  }

  protected parameter(): Parameter {
    const { cursor } = this;
    cursor.take("final");
    cursor.take("def");
    const type = cursor.typeBeforeName();
    const name = cursor.name();
    return { name, type, fallback: cursor.take("=") ? this.expression() : undefined };
  }

  protected separated<T>(closing: string, read: () => T): T[] {
    const items: T[] = [];
    while (!this.cursor.is(closing)) {
      items.push(read());
      if (!this.cursor.take(",")) break;
    }
    return items;
  }

  #noteAssigned(target: Expression): void {
    if (target.kind === "name") this.cursor.assigned.add(target.name);
    else if (target.kind !== "property" && target.kind !== "index")
      throw new Refusal("only a variable, a property or an index can be assigned to", target.at);
  }

  #isAtArgument(): boolean {
    const { cursor } = this;
    const { kind } = cursor.token;
    return !cursor.isOnNewLine && (kind === "string" || kind === "number" || cursor.isAtName || cursor.is("new", "!"));
  }

  /** Whether names, types and commas are all that stands before `closing`. */
  #hasParametersUpTo(closing: string, start: number): number | undefined {
    for (let ahead = start; ; ahead++) {
      const { kind, text } = this.cursor.peek(ahead);
      if (text === closing) return ahead;
      if (kind !== "word" && !/^[,.<>[\]?]$|^>>$/.test(text)) return undefined;
    }
  }

  #lambda(): Expression | undefined {
    const { cursor } = this;
    const { at } = cursor.token;
    if (!cursor.isAtName && !cursor.is("(")) return undefined;
    const last = cursor.is("(") ? this.#hasParametersUpTo(")", 1) : 0;
    if (last === undefined || cursor.peek(last + 1).text !== "->") return undefined;
    const parameters = cursor.take("(")
      ? cursor.within(")", () => this.separated(")", () => this.parameter()))
      : [{ name: cursor.name() }];
    cursor.expect("->");
    if (cursor.take("{")) return { kind: "closure", at, parameters, body: cursor.within("}", () => this.statements()) };
    return { kind: "closure", at, parameters, body: [{ kind: "expression", at, value: this.expression() }] };
  }

  #choice(): Expression {
    const { cursor } = this;
    const test = this.#binary(0);
    const { at } = cursor.token;
    if (cursor.take("?:")) return { kind: "binary", at, operator: "?:", left: test, right: this.#choice() };
    if (!cursor.take("?")) return test;
    const whenTrue = this.expression();
    cursor.expect(":");
    return { kind: "choice", at, test, whenTrue, whenFalse: this.#choice() };
  }

  #binary(lowest: number): Expression {
    const { cursor } = this;
    let left = this.#signed();
    for (;;) {
      const { text: operator, at } = cursor.token;
      const level = LEVEL_OF.get(operator) ?? -1;
      // A line that starts with a plus or a minus is a statement of its own.
      if (level < lowest || (cursor.isOnNewLine && cursor.is("+", "-"))) return left;
      cursor.next();
      left = this.#operation(left, operator, at, level);
    }
  }

  #operation(left: Expression, operator: string, at: number, level: number): Expression {
    if (operator === "as" || operator === "instanceof")
      return { kind: "conversion", at, operator, value: left, type: this.cursor.type() };
    if (operator === "!in" || operator === "!instanceof")
      return { kind: "unary", at, operator: "!", value: this.#operation(left, operator.slice(1), at, level) };
    const right = this.#binary(level + 1);
    if (operator.startsWith("..")) return { kind: "range", at, from: left, to: right, isExclusive: operator === "..<" };
    return { kind: "binary", at, operator, left, right };
  }

  /** A minus binds less tightly than a power, and a `!` more tightly. */
  #signed(): Expression {
    const { cursor } = this;
    const { text: operator, at } = cursor.token;
    if (cursor.take("++") || cursor.take("--")) {
      const target = this.#signed();
      this.#noteAssigned(target);
      return { kind: "step", at, operator, target, isPrefix: true };
    }
    if (cursor.take("-") || cursor.take("+")) return { kind: "unary", at, operator, value: this.#signed() };
    let left = this.#negated();
    while (cursor.take("**")) {
      const right = cursor.is("-", "+") ? this.#signed() : this.#negated();
      left = { kind: "binary", at, operator: "**", left, right };
    }
    return left;
  }

  #negated(): Expression {
    const { cursor } = this;
    const { text: operator, at } = cursor.token;
    if (cursor.take("!") || cursor.take("~")) return { kind: "unary", at, operator, value: this.#negated() };
    const cast = this.#cast();
    if (cast) return cast;
    const target = this.#path();
    if (cursor.isOnNewLine || !cursor.is("++", "--")) return target;
    this.#noteAssigned(target);
    return { kind: "step", at, operator: cursor.next().text, target, isPrefix: false };
  }

  #cast(): Expression | undefined {
    const { cursor } = this;
    const type = cursor.attempt(() => {
      const found = cursor.take("(") ? cursor.typeIfAny() : undefined;
      if (!found || !cursor.take(")")) return undefined;
      const isBeforeValue = this.#isAtArgument() || cursor.is("(", "[");
      return isBeforeValue || PRIMITIVE.test(found.name) ? found : undefined;
    });
    if (!type) return undefined;
    const value = cursor.is("-", "+") ? this.#signed() : this.#negated();
    return { kind: "conversion", at: type.at, operator: "cast", type, value };
  }

  #path(): Expression {
    const { cursor } = this;
    let value = this.#primary();
    for (;;) {
      const { text, at } = cursor.token;
      if (cursor.is(".&", "::")) throw unsupported("a reference to a method", at);
      if (cursor.is(".", "?.", "*.", ".@")) value = this.#member(value);
      else if (cursor.isOnNewLine && !(text === "{" && value.kind === "call")) return value;
      else if (cursor.is("[", "?[")) value = this.#index(value);
      else if (cursor.take("("))
        value = this.#called(
          value,
          cursor.within(")", () => this.#arguments()),
        );
      else if (text === "{" && value.kind === "call") value = { ...value, values: [...value.values, this.#closure()] };
      else if (text === "{") value = this.#called(value, [this.#closure()]);
      else return value;
    }
  }

  #member(target: Expression): Expression {
    const { cursor } = this;
    const sign = cursor.next().text;
    const access = sign.replace("@", "") as Access;
    const mark = sign === ".@" || cursor.take("@") ? "@" : "";
    const { kind, at } = cursor.token;
    if (kind === "word") return { kind: "property", at, target, access, name: mark + cursor.next().text };
    if (kind !== "string" && !cursor.is("(")) throw cursor.unexpected("a name");
    const name = this.#primary();
    if (name.kind === "literal") return { kind: "property", at, target, access, name: mark + String(name.value) };
    return { kind: "property", at, target, access, name: { kind: "template", at, parts: [mark, name] } };
  }

  #index(target: Expression): Expression {
    const { cursor } = this;
    const { text, at } = cursor.next();
    const items = cursor.within("]", () => this.separated("]", () => this.expression()));
    if (items.length === 0 && target.kind === "name") return { ...target, name: `${target.name}[]` };
    const index: Expression = items.length === 1 ? items[0]! : { kind: "list", at, items };
    return { kind: "index", at, target, isSafe: text === "?[", index };
  }

  #called(callee: Expression, values: readonly Expression[]): Expression {
    const { at } = callee;
    if (callee.kind === "name") return { kind: "call", at, target: undefined, access: ".", name: callee.name, values };
    if (callee.kind === "new" && values[0]?.kind === "closure") throw unsupported("a class within a script", at);
    if (callee.kind !== "property") return { kind: "call", at, target: callee, access: ".", name: "call", values };
    if (typeof callee.name !== "string")
      throw new Refusal("a method's name cannot be computed, since a message could then choose what runs", at);
    return { ...callee, kind: "call", name: callee.name, values };
  }

  /** Named arguments become one map, which comes first. */
  #arguments(): Expression[] {
    const { at } = this.cursor.token;
    const { items, entries } = this.#items(")");
    return entries.length > 0 ? [{ kind: "map", at, entries }, ...items] : items;
  }

  #items(closing: string): { items: Expression[]; entries: MapEntry[] } {
    const { cursor } = this;
    const items: Expression[] = [];
    const entries: MapEntry[] = [];
    this.separated(closing, () => {
      const { kind, text, at } = cursor.token;
      const isLabel = (kind === "word" || text === "*") && cursor.peek(1).text === ":";
      if (isLabel) {
        cursor.position += 2;
        return entries.push({
          key: text === "*" ? undefined : { kind: "literal", at, value: text },
          value: this.expression(),
        });
      }
      if (cursor.take("*")) return items.push({ kind: "spread", at, value: this.expression() });
      const first = this.expression();
      return cursor.take(":") ? entries.push({ key: first, value: this.expression() }) : items.push(first);
    });
    return { items, entries };
  }

  #primary(): Expression {
    const { cursor } = this;
    const { kind, text, at, parts } = cursor.token;
    if (text === "{") return this.#closure();
    if (cursor.take("(")) return this.#parenthesised();
    if (cursor.take("[")) return cursor.within("]", () => this.#collection(at));
    if (cursor.take("new")) return this.#creation(at);
    if (text === "switch") throw unsupported("a switch as a value", at);
    if (kind !== "number" && kind !== "string" && !cursor.isAtName) throw cursor.unexpected("a value");
    cursor.next();
    if (kind === "number") return { kind, at, digits: text };
    if (parts?.length === 1) return { kind: "literal", at, value: parts[0] as string };
    if (parts) return { kind: "template", at, parts: parts.map((part) => this.#part(part)) };
    if (LITERALS.has(text)) return { kind: "literal", at, value: LITERALS.get(text) as boolean | null };
    return { kind: "name", at, name: text };
  }

  #parenthesised(): Expression {
    return this.cursor.within(")", () => {
      const value = this.expression();
      if (this.cursor.is(",")) throw unsupported('assigning to several variables without "def"', value.at);
      return value;
    });
  }

  #collection(at: number): Expression {
    if (this.cursor.take(":")) return { kind: "map", at, entries: [] };
    const { items, entries } = this.#items("]");
    if (items.length > 0 && entries.length > 0) throw new Refusal("a map's entry needs a key", items[0]!.at);
    return entries.length > 0 ? { kind: "map", at, entries } : { kind: "list", at, items };
  }

  #creation(at: number): Expression {
    const { cursor } = this;
    const type = cursor.type();
    if (cursor.is("[", "{")) throw unsupported('an array that is made with "new"', at);
    cursor.expect("(");
    return { kind: "new", at, type, values: cursor.within(")", () => this.#arguments()) };
  }

  #part(part: string | Token[]): string | Expression {
    if (typeof part === "string") return part;
    const outer = this.cursor;
    const { at } = part[0]!;
    if (part[0]!.text === "->") throw unsupported("a closure within a string", at);
    this.cursor = new Cursor(part, outer.source, outer.assigned);
    const body = this.statements();
    this.cursor = outer;
    const [first] = body;
    if (body.length === 1 && first?.kind === "expression") return first.value;
    return this.#called({ kind: "closure", at, parameters: [], body }, []);
  }

  #closure(): Expression {
    const { cursor } = this;
    const { at } = cursor.next();
    return cursor.within("}", () => {
      const parameters = this.#hasArrow() ? this.separated("->", () => this.parameter()) : undefined;
      if (parameters) cursor.expect("->");
      return { kind: "closure", at, parameters, body: this.statements() };
    });
  }

  /** The last parameter of a closure may have a default. */
  #hasArrow(): boolean {
    const equals = this.#hasParametersUpTo("=", 0);
    if (equals === undefined) return this.#hasParametersUpTo("->", 0) !== undefined;
    return this.cursor.peek(equals + 2).text === "->";
  }
}
