// Karaf's %(…): arithmetic and comparisons.
import { Problem } from "../../core/api/index.ts";
import { MAX_NESTING } from "./grammar.ts";
import { isTrue } from "./values.ts";

type Operator = (left: string, right: string) => number | boolean;

const TOKEN = /"[^"]*"|'[^']*'|\$\{[^}]*\}|\$?[\w.]+|[<>=!]=|&&|\|\||\S/g;
const NUMBER = /^-?\d+(?:\.\d+)?$/;

class Mistake extends Error {}

function numberOf(text: string): number {
  if (NUMBER.test(text.trim())) return Number(text);
  throw new Mistake(`"${text.slice(0, 40)}" is not a number`);
}

function equal(left: string, right: string): boolean {
  return NUMBER.test(left) && NUMBER.test(right) ? Number(left) === Number(right) : left === right;
}

function numeric(operate: (left: number, right: number) => number | boolean): Operator {
  return (left, right) => operate(numberOf(left), numberOf(right));
}

/** Those that bind least come first. */
const LEVELS: readonly ReadonlyMap<string, Operator>[] = (
  [
    { "||": (left, right) => isTrue(left) || isTrue(right) },
    { "&&": (left, right) => isTrue(left) && isTrue(right) },
    { "==": equal, "!=": (left, right) => !equal(left, right) },
    {
      "<": numeric((a, b) => a < b),
      "<=": numeric((a, b) => a <= b),
      ">": numeric((a, b) => a > b),
      ">=": numeric((a, b) => a >= b),
    },
    { "+": numeric((a, b) => a + b), "-": numeric((a, b) => a - b) },
    { "*": numeric((a, b) => a * b), "/": numeric((a, b) => a / b), "%": numeric((a, b) => a % b) },
  ] as Record<string, Operator>[]
).map((operators) => new Map(Object.entries(operators)));

/** A bare name is a variable. */
export function evaluate(expression: string, variable: (name: string) => string): string {
  const tokens = (expression.match(TOKEN) ?? []).reverse();

  function operand(depth: number): string {
    const token = tokens.pop() ?? ")";
    if (depth > MAX_NESTING) throw new Mistake("it is nested too deep");
    if (token === "!") return String(!isTrue(operand(depth + 1)));
    if (token === "-") return String(-numberOf(operand(depth + 1)));
    if (token === "(") {
      const inner = operation(0, depth + 1);
      const closing = tokens.pop();
      if (closing !== ")") throw new Mistake(`"${closing}" is no operator`);
      return inner;
    }
    if (NUMBER.test(token) || token === "true" || token === "false") return token;
    if (/^["'][^]/.test(token)) return token.slice(1, -1);
    if (/^[$\w]./.test(token) || /^\w/.test(token)) return variable(token.replaceAll(/^\$\{?|\}$/g, ""));
    throw new Mistake(`a value is missing before "${token}"`);
  }

  function operation(level: number, depth: number): string {
    const operators = LEVELS[level];
    if (!operators) return operand(depth);
    let result = operation(level + 1, depth);
    while (operators.has(tokens.at(-1) ?? "")) {
      const operate = operators.get(tokens.pop()!)!;
      result = String(operate(result, operation(level + 1, depth)));
      if (result === "NaN" || result.endsWith("Infinity")) throw new Mistake("it divides by zero");
    }
    return result;
  }

  try {
    return operand(0);
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    throw new Problem("SHELL_SYNTAX", { message: `%${expression} cannot be worked out: ${error.message}.` });
  }
}
