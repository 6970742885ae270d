// In Groovy most operators are methods: `a + b` is `a.plus(b)`.
import { methodNamed } from "./members.ts";
import { Range } from "./range.ts";
import { textOf } from "./values.ts";

export type Operator = (a: unknown, b: unknown) => unknown;

const isInt = (value: unknown): value is number => typeof value === "number" && (value | 0) === value;

/** The commonest cases need no look-up. Each gives undefined for the others. */
const SHORT_CUTS: Readonly<Record<string, Operator>> = {
  plus(a, b) {
    if (typeof a === "string") return a + (b instanceof Range ? b.toString() : textOf(b));
    if (a === null && typeof b === "string") return `null${b}`;
    return isInt(a) && isInt(b) && isInt(a + b) ? a + b : undefined;
  },
  minus: (a, b) => (isInt(a) && isInt(b) && isInt(a - b) ? a - b : undefined),
  multiply: (a, b) => (isInt(a) && isInt(b) && isInt(a * b) ? (a * b) | 0 : undefined),
  mod: (a, b) => (isInt(a) && isInt(b) && b !== 0 ? (a % b) | 0 : undefined),
  isCase: (a, b) => (a === null ? b === null : undefined),
};

export function operatorNamed(name: string): Operator {
  const method = methodNamed(name);
  const shortCut = SHORT_CUTS[name];
  return shortCut ? (a, b) => shortCut(a, b) ?? method.call(a, [b]) : (a, b) => method.call(a, [b]);
}

export function operate(name: string, a: unknown, b: unknown): unknown {
  return SHORT_CUTS[name]?.(a, b) ?? methodNamed(name).call(a, [b]);
}
