// The part of OGNL that mappers use in `test`, `collection`, `bind` and `${…}`.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { isNothing, readable, toText, wholeNumber } from "caravanserai/values";
import { invalid } from "./elements.ts";
import { failure, isTruthy, METHODS, OPERATORS, propertyOf } from "./operators.ts";
import { fieldOf } from "./paths.ts";
import type { Scope } from "./scope.ts";

export type Expression = (scope: Scope) => unknown;

const TOKEN =
  /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?[LDFB]?|not\s+in\b|[\p{L}_$][\p{L}\w$]*|[=!<>]=|&&|\|\||\S/giu;
const NAME = /^[\p{L}_$]/u;
const WORDS = new Map(
  Object.entries({ or: "||", and: "&&", not: "!", eq: "==", neq: "!=", lt: "<", lte: "<=", gt: ">", gte: ">=" }),
);
const CONSTANTS = new Map<string, unknown>(Object.entries({ null: null, true: true, false: false }));

class Parser {
  readonly #text: string;
  readonly #element: XmlElement;
  readonly #tokens: string[];

  constructor(text: string, element: XmlElement) {
    this.#text = text;
    this.#element = element;
    this.#tokens = (text.match(TOKEN) ?? []).map((token) => WORDS.get(token) ?? token.replace(/^not\s+in$/, "not in"));
  }

  whole(): Expression {
    const expression = this.#conditional();
    if (this.#tokens.length > 0) throw this.#unexpected(this.#tokens[0]);
    return expression;
  }

  #unexpected(token: string | undefined): Error {
    const hint = token === "@" ? "Java's static members are not there. Put the value into the parameter." : undefined;
    const cause = token === undefined ? "ends too soon" : `is not understood at "${token}"`;
    return invalid(this.#element, `The expression "${this.#text}" ${cause}.`, hint);
  }

  #takes(token: string): boolean {
    return this.#tokens[0] === token && this.#tokens.shift() !== undefined;
  }

  #expect(token: string): void {
    if (!this.#takes(token)) throw this.#unexpected(this.#tokens[0]);
  }

  #conditional(): Expression {
    const condition = this.#either();
    if (!this.#takes("?")) return condition;
    const ifTrue = this.#conditional();
    this.#expect(":");
    const ifFalse = this.#conditional();
    return (scope) => (isTruthy(condition(scope)) ? ifTrue(scope) : ifFalse(scope));
  }

  #either(): Expression {
    const left = this.#both();
    return this.#takes("||") ? shortCircuit(left, this.#either(), true) : left;
  }

  #both(): Expression {
    const left = this.#binary(0);
    return this.#takes("&&") ? shortCircuit(left, this.#both(), false) : left;
  }

  #binary(level: number): Expression {
    const operators = OPERATORS[level];
    if (!operators) return this.#unary();
    let expression = this.#binary(level + 1);
    while (operators.has(this.#tokens[0] ?? "")) {
      const operator = operators.get(this.#tokens.shift()!)!;
      const left = expression;
      const right = this.#binary(level + 1);
      expression = (scope) => operator(left(scope), right(scope));
    }
    return expression;
  }

  #unary(): Expression {
    if (this.#takes("!")) {
      const operand = this.#unary();
      return (scope) => !isTruthy(operand(scope));
    }
    if (this.#takes("-")) {
      const operand = this.#unary();
      return (scope) => -Number(operand(scope));
    }
    let expression = this.#primary();
    while (this.#tokens[0] === "." || this.#tokens[0] === "[") expression = this.#member(expression);
    return expression;
  }

  #member(owner: Expression): Expression {
    if (this.#tokens.shift() === "[") {
      const key = this.#conditional();
      this.#expect("]");
      return (scope) => propertyOf(owner(scope), toText(key(scope)));
    }
    const name = this.#tokens.shift();
    if (name === undefined || !NAME.test(name)) throw this.#unexpected(name);
    if (!this.#takes("(")) return (scope) => propertyOf(owner(scope), name);
    const [argument, second] = this.#list(")");
    const field = /^(?:get|is)(\p{Lu})(.*)$/u.exec(name);
    const getter = field && ((target: unknown): unknown => fieldOf(target, field[1]!.toLowerCase() + field[2]!));
    const method = METHODS.get(name) ?? getter;
    if (!method || second)
      throw invalid(this.#element, `The method ${name}() is not known like this.`, didYouMean(name, METHODS.keys()));
    return (scope) => {
      const target = owner(scope);
      if (isNothing(target)) throw failure(`${name}() is asked of null, in "${this.#text}".`);
      return method(target, argument?.(scope));
    };
  }

  #list(end: string): Expression[] {
    const items: Expression[] = [];
    while (!this.#takes(end)) {
      if (items.length > 0) this.#expect(",");
      items.push(this.#conditional());
    }
    return items;
  }

  #primary(): Expression {
    const token = this.#tokens.shift();
    if (token === "(") {
      const inner = this.#conditional();
      this.#expect(")");
      return inner;
    }
    if (token === "{") {
      const items = this.#list("}");
      return (scope) => items.map((item) => item(scope));
    }
    if (token === undefined) throw this.#unexpected(token);
    if (/^(['"]).*\1$/s.test(token)) return constant(token.slice(1, -1).replaceAll(/\\(.)/g, "$1"));
    if (/^\d+L?$/i.test(token)) return constant(wholeNumber(token.replace(/L$/i, "")));
    if (/^\d/.test(token)) return constant(Number.parseFloat(token));
    if (CONSTANTS.has(token)) return constant(CONSTANTS.get(token));
    if (!NAME.test(token)) throw this.#unexpected(token);
    return (scope) => readable(scope.get(token));
  }
}

function constant(value: unknown): Expression {
  return () => value;
}

/** It gives the value that decided, as OGNL does. */
function shortCircuit(left: Expression, right: Expression, decidedBy: boolean): Expression {
  return (scope) => {
    const value = left(scope);
    return isTruthy(value) === decidedBy ? value : right(scope);
  };
}

export function compileExpression(text: string, element: XmlElement): Expression {
  return new Parser(text, element).whole();
}
