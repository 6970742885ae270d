// Operators, and assignments to variables, properties and indexes.
import { Matcher, patternOf } from "../library/patterns.ts";
import { refuseDoubtfulText } from "../runtime/doubts.ts";
import { methodNamed, propertyNamed } from "../runtime/members.ts";
import { operatorNamed, type Operator } from "../runtime/operators.ts";
import { areEqual, compare, isTrue, textOf } from "../runtime/values.ts";
import type { Expression } from "../syntax/tree.ts";
import { checkCall, checkLiteral, checkProperty, checkSetter, refuseGString } from "./checks.ts";
import { compileName, nameWriter } from "./names.ts";
import type { Compiled, Evaluate, Frame, Scope } from "./scope.ts";

const METHODS: Readonly<Record<string, string>> = {
  "+": "plus",
  "-": "minus",
  "*": "multiply",
  "/": "div",
  "%": "mod",
  "**": "power",
  "&": "and",
  "|": "or",
  "^": "xor",
  "<<": "leftShift",
  ">>": "rightShift",
  ">>>": "rightShiftUnsigned",
};
const UNARY_METHODS: Readonly<Record<string, string>> = { "-": "negative", "+": "positive", "~": "bitwiseNegate" };

const isCase = operatorNamed("isCase");
const TESTS: Readonly<Record<string, Operator>> = {
  "==": areEqual,
  "!=": (a, b) => !areEqual(a, b),
  "===": (a, b) => a === b,
  "!==": (a, b) => a !== b,
  "<": (a, b) => compare(a, b) < 0,
  "<=": (a, b) => compare(a, b) <= 0,
  ">": (a, b) => compare(a, b) > 0,
  ">=": (a, b) => compare(a, b) >= 0,
  "==~": (a, b) => a !== null && b !== null && patternOf(b).whole.test(textOf(a)),
  in: (a, b) => isTrue(isCase(b, a)),
};

/** Where no operand is known to be text, either may be a database's decimal. */
function mayBeInDoubt(operator: string, ...operands: Compiled[]): boolean {
  return /^(?:[-+*]|[<>]=?|<=>|[=!]=)$/.test(operator) && !operands.some(({ kind }) => kind === "String");
}

const hasText = (a: unknown, b: unknown): boolean => typeof a === "string" || typeof b === "string";

export function compileBinary(node: Expression<"binary">, scope: Scope): Compiled {
  const { operator, at } = node;
  const first = scope.expression(node.left);
  const second = scope.expression(node.right);
  const left = first.evaluate;
  const right = second.evaluate;
  const isGuarded = mayBeInDoubt(operator, first, second);
  const both = (operate: Operator, kind?: string): Compiled => ({
    kind,
    evaluate(frame) {
      const a = left(frame);
      const b = right(frame);
      if (isGuarded && hasText(a, b)) refuseDoubtfulText(operator, a, b, frame.run.x);
      return operate(a, b);
    },
  });
  if (operator === "&&") return { evaluate: (frame) => isTrue(left(frame)) && isTrue(right(frame)), kind: "Boolean" };
  if (operator === "||") return { evaluate: (frame) => isTrue(left(frame)) || isTrue(right(frame)), kind: "Boolean" };
  if (operator === "?:") return { evaluate: (frame) => orElse(left(frame), right, frame) };
  if (operator.endsWith("~")) checkLiteral(node.right, patternOf);
  if (operator === "=~") return both((a, b) => new Matcher(patternOf(b), textOf(a)), "Matcher");
  if (operator === "<=>") return both(compare, "Integer");
  if (operator === "in" && second.kind !== "String") refuseGString(node.left, scope);
  if (TESTS[operator]) return both(TESTS[operator], "Boolean");
  const name = METHODS[operator]!;
  const kind = first.kind && checkCall(first.kind, { name, at, nodes: [node.right], values: [second] }, scope);
  return both(operatorNamed(name), kind);
}

function orElse(value: unknown, other: Evaluate, frame: Frame): unknown {
  return isTrue(value) ? value : other(frame);
}

export function compileUnary({ operator, value }: Expression<"unary">, scope: Scope): Compiled {
  const { evaluate } = scope.expression(value);
  if (operator === "!") return { evaluate: (frame) => !isTrue(evaluate(frame)), kind: "Boolean" };
  if (operator === "~") checkLiteral(value, patternOf);
  const method = methodNamed(UNARY_METHODS[operator]!);
  return { evaluate: (frame) => method.call(evaluate(frame), []) };
}

/** Stores what `change` gives, which may ask for the value so far. A target's own parts are worked out once. */
type Update = (frame: Frame, change: (read: () => unknown) => unknown) => unknown;

function indexUpdate(node: Expression<"index">, scope: Scope): Update {
  const target = scope.expression(node.target).evaluate;
  const index = scope.expression(node.index).evaluate;
  const getAt = methodNamed("getAt");
  const putAt = methodNamed("putAt");
  return (frame, change) => {
    const holder = target(frame);
    const key = index(frame);
    const value = change(() => getAt.call(holder, [key]));
    if (holder !== null || !node.isSafe) putAt.call(holder, [key, value]);
    return value;
  };
}

function propertyUpdate({ target, access, name, at }: Expression<"property">, scope: Scope): Update {
  const { evaluate, kind } = scope.expression(target);
  if (typeof name === "string") checkSetter(access === "*." ? "List" : kind, name, at);
  if (typeof name === "string" && kind === undefined) checkProperty(kind, name, at);
  const nameOf = typeof name === "string" ? () => name : scope.expression(name).evaluate;
  return (frame, change) => {
    const holder = evaluate(frame);
    const property = propertyNamed(textOf(nameOf(frame)));
    const value = change(() => property.read(holder));
    if (holder !== null || access === ".") property.write(holder, value);
    return value;
  };
}

function updateOf(target: Expression, scope: Scope): Update {
  if (target.kind === "index") return indexUpdate(target, scope);
  if (target.kind === "property") return propertyUpdate(target, scope);
  const node = target as Expression<"name">;
  const read = compileName(node, scope).evaluate;
  const write = nameWriter(node.name, scope);
  return (frame, change) =>
    write(
      frame,
      change(() => read(frame)),
    );
}

export function compileAssignment({ operator, target, value }: Expression<"assignment">, scope: Scope): Compiled {
  const update = updateOf(target, scope);
  const operand = scope.expression(value);
  const { evaluate } = operand;
  if (operator === "?") return { evaluate: (frame) => update(frame, (read) => orElse(read(), evaluate, frame)) };
  if (operator === "") {
    // Groovy works the value out before the target.
    return {
      evaluate(frame) {
        const assigned = evaluate(frame);
        return update(frame, () => assigned);
      },
    };
  }
  const operate = operatorNamed(METHODS[operator]!);
  const isGuarded = mayBeInDoubt(operator, operand);
  return {
    evaluate: (frame) =>
      update(frame, (read) => {
        const a = read();
        const b = evaluate(frame);
        if (isGuarded && hasText(a, b)) refuseDoubtfulText(operator, a, b, frame.run.x);
        return operate(a, b);
      }),
  };
}

export function compileStep({ operator, target, isPrefix }: Expression<"step">, scope: Scope): Compiled {
  const update = updateOf(target, scope);
  const method = methodNamed(operator === "++" ? "next" : "previous");
  const amount = operator === "++" ? 1 : -1;
  const plus = operatorNamed("plus");
  return {
    evaluate(frame) {
      let earlier: unknown;
      const later = update(frame, (read) => {
        earlier = read();
        return typeof earlier === "number" ? plus(earlier, amount) : method.call(earlier, []);
      });
      return isPrefix ? later : earlier;
    },
  };
}
