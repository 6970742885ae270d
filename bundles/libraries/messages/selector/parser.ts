import type { Value } from "../message.ts";
import {
  calculate,
  compare,
  converted,
  identifier,
  likeMatcher,
  type Comparator,
  type Evaluate,
  type Operator,
} from "./operations.ts";
import { numberLiteral, selectorProblem, tokenise, type Token } from "./tokens.ts";

const MAX_DEPTH = 200;
/** V8 refuses a regular expression of some tens of thousands of characters, and only when it is first used. */
const MAX_PATTERN = 4096;
const COMPARATORS = ["=", "<>", "<", "<=", ">", ">="];
const NOUNS = { boolean: "a condition", number: "a number", string: "text", name: "a property's name", null: "NULL" };

/** `name` is an identifier, whose type shows only in a message. */
type Type = keyof typeof NOUNS;

interface Expression {
  readonly type: Type;
  readonly evaluate: Evaluate;
  readonly offset: number;
}

/** Parses a selector straight into closures. */
export class SelectorParser {
  readonly #source: string;
  readonly #tokens: Token[];
  readonly #convert: boolean;
  #position = 0;
  #depth = 0;

  constructor(source: string, start: number, convertStrings: boolean) {
    this.#source = source;
    this.#tokens = tokenise(source, start);
    this.#convert = convertStrings;
  }

  parse(): Evaluate {
    const whole = this.#or();
    if (this.#next.kind !== "end") throw this.#expected("AND, OR or the end");
    return this.#as("boolean", whole);
  }

  get #next(): Token {
    return this.#tokens[this.#position]!;
  }

  #take(...texts: string[]): string | undefined {
    const { kind, text } = this.#next;
    if ((kind !== "keyword" && kind !== "symbol") || !texts.includes(text)) return undefined;
    this.#position++;
    return text;
  }

  #need(text: string): void {
    if (!this.#take(text)) throw this.#expected(text);
  }

  #string(): string {
    if (this.#next.kind !== "string") throw this.#expected("text in single quotes");
    return this.#tokens[this.#position++]!.text;
  }

  #expected(what: string): Error {
    const { kind, text, offset } = this.#next;
    const written = kind === "string" ? `'${text}'` : text;
    return selectorProblem(this.#source, offset, `expected ${what}, but found ${kind === "end" ? "the end" : written}`);
  }

  #as(type: Type, { type: actual, evaluate, offset }: Expression): Evaluate {
    const fits = actual === type || actual === "name" || (actual === "null" && type !== "name");
    if (!fits) throw selectorProblem(this.#source, offset, `expected ${NOUNS[type]}, but found ${NOUNS[actual]}`);
    return this.#convert && actual === "name" && (type === "number" || type === "boolean")
      ? (message, failures) => converted(evaluate(message, failures))
      : evaluate;
  }

  #nested(parse: () => Expression): Expression {
    if (++this.#depth > MAX_DEPTH)
      throw selectorProblem(this.#source, this.#next.offset, `it is nested more than ${MAX_DEPTH} deep`);
    const inner = parse();
    this.#depth--;
    return inner;
  }

  #or(): Expression {
    return this.#junction("OR", () => this.#junction("AND", () => this.#not()));
  }

  #junction(word: "AND" | "OR", operand: () => Expression): Expression {
    const operands = [operand()];
    while (this.#take(word)) operands.push(operand());
    if (operands.length === 1) return operands[0]!;
    return {
      type: "boolean",
      offset: operands[0]!.offset,
      evaluate: junction(
        word === "OR",
        operands.map((each) => this.#as("boolean", each)),
      ),
    };
  }

  #not(): Expression {
    const { offset } = this.#next;
    if (!this.#take("NOT")) return this.#condition();
    return {
      type: "boolean",
      offset,
      evaluate: negation(
        this.#as(
          "boolean",
          this.#nested(() => this.#not()),
        ),
      ),
    };
  }

  /** As in ActiveMQ, a condition may be compared in its turn: `a > 1 = TRUE`. */
  #condition(left = this.#sum()): Expression {
    const result = (evaluate: Evaluate): Expression => ({ type: "boolean", offset: left.offset, evaluate });
    const comparator = this.#take(...COMPARATORS) as Comparator | undefined;
    if (comparator) {
      const compared = result(this.#comparison(comparator, left, this.#sum()));
      return this.#nested(() => this.#condition(compared));
    }
    if (this.#take("IS")) {
      const wanted = !this.#take("NOT");
      this.#need("NULL");
      return result((message, failures) => (left.evaluate(message, failures) === null) === wanted);
    }
    const negated = this.#take("NOT") !== undefined;
    const word = this.#take("BETWEEN", "IN", "LIKE");
    if (!word && negated) throw this.#expected("BETWEEN, IN or LIKE");
    if (!word) return left;
    if (word === "BETWEEN") {
      const low = this.#comparison(negated ? "<" : ">=", left, this.#sum());
      this.#need("AND");
      return result(junction(negated, [low, this.#comparison(negated ? ">" : "<=", left, this.#sum())]));
    }
    const read = this.#as(word === "IN" ? "name" : "string", left);
    const accepts = word === "IN" ? this.#list() : this.#like();
    return result((message, failures) => {
      const value = read(message, failures);
      if (typeof value === "string") return accepts(value) !== negated;
      // JMS leaves other types open, so these are ActiveMQ's answers.
      return value === null || word === "IN" ? null : negated;
    });
  }

  #comparison(comparator: Comparator, left: Expression, right: Expression): Evaluate {
    const nothing = [left, right].find(({ type }) => type === "null");
    if (nothing)
      throw selectorProblem(
        this.#source,
        nothing.offset,
        "nothing compares with NULL",
        "Write IS NULL or IS NOT NULL.",
      );
    if (left.type === "boolean" && !this.#convert) this.#as("boolean", right);
    const ordering = comparator !== "=" && comparator !== "<>";
    const [a, b] = ordering ? [this.#as("number", left), this.#as("number", right)] : [left.evaluate, right.evaluate];
    if (ordering || !this.#convert)
      return (message, failures) => compare(comparator, a(message, failures), b(message, failures));
    return (message, failures) => {
      const x = a(message, failures);
      const y = b(message, failures);
      return typeof x === typeof y ? compare(comparator, x, y) : compare(comparator, converted(x), converted(y));
    };
  }

  #list(): (text: string) => boolean {
    this.#need("(");
    const texts = new Set([this.#string()]);
    while (this.#take(",")) texts.add(this.#string());
    this.#need(")");
    return (text) => texts.has(text);
  }

  #like(): (text: string) => boolean {
    if (this.#next.text.length > MAX_PATTERN)
      throw selectorProblem(this.#source, this.#next.offset, `a LIKE pattern is longer than ${MAX_PATTERN} characters`);
    const pattern = this.#string();
    const { offset } = this.#next;
    const escape = this.#take("ESCAPE") ? this.#string() : undefined;
    if (escape !== undefined && Array.from(escape).length !== 1)
      throw selectorProblem(this.#source, offset, "ESCAPE takes exactly one character");
    return likeMatcher(pattern, escape);
  }

  #sum(): Expression {
    return this.#arithmetic(["+", "-"], () => this.#arithmetic(["*", "/"], () => this.#signed()));
  }

  #arithmetic(operators: Operator[], operand: () => Expression): Expression {
    const first = operand();
    const rest: [Operator, Evaluate][] = [];
    for (let operator = this.#take(...operators); operator; operator = this.#take(...operators))
      rest.push([operator as Operator, this.#as("number", operand())]);
    if (rest.length === 0) return first;
    const start = this.#as("number", first);
    const evaluate: Evaluate = (message, failures) =>
      rest.reduce(
        (total, [operator, next]) => calculate(operator, total, next(message, failures)),
        start(message, failures),
      );
    return { type: "number", offset: first.offset, evaluate };
  }

  #signed(): Expression {
    const { offset } = this.#next;
    const sign = this.#take("+", "-");
    if (this.#next.kind === "number") {
      const value = numberLiteral(this.#next.text, sign === "-");
      if (value === undefined)
        throw selectorProblem(this.#source, this.#next.offset, `${this.#next.text} is not a valid Java number`);
      this.#position++;
      return { type: "number", offset, evaluate: () => value };
    }
    if (!sign) return this.#primary();
    const inner = this.#as(
      "number",
      this.#nested(() => this.#signed()),
    );
    return {
      type: "number",
      offset,
      evaluate: (message, failures) => calculate("*", sign === "-" ? -1 : 1, inner(message, failures)),
    };
  }

  #primary(): Expression {
    const { kind, text, offset } = this.#next;
    if (this.#take("(")) {
      const inner = this.#nested(() => this.#or());
      this.#need(")");
      return inner;
    }
    if (this.#take("TRUE", "FALSE")) return { type: "boolean", offset, evaluate: () => text === "TRUE" };
    if (this.#take("NULL")) return { type: "null", offset, evaluate: () => null };
    if (kind !== "name" && kind !== "string") throw this.#expected("a name or a value");
    this.#position++;
    return { type: kind, offset, evaluate: kind === "name" ? identifier(text) : () => text };
  }
}

/** OR when `decisive` is true, AND when it is false. */
function junction(decisive: boolean, operands: readonly Evaluate[]): Evaluate {
  return (message, failures) => {
    let result: Value = !decisive;
    for (const operand of operands) {
      const value = operand(message, failures);
      if (value === decisive) return decisive;
      if (typeof value !== "boolean") result = null;
    }
    return result;
  };
}

function negation(operand: Evaluate): Evaluate {
  return (message, failures) => {
    const value = operand(message, failures);
    return typeof value === "boolean" ? !value : null;
  };
}
