// Turns a statement into a function of the frame. It gives the value that a script or closure has if it ends there.
import { javaError } from "caravanserai/values";
import { itemAt } from "../library/collections.ts";
import { isInstanceOf, isPrimitive } from "../runtime/classes.ts";
import { cannotCast, JavaClass, mayBeCaught } from "../runtime/kinds.ts";
import { operatorNamed } from "../runtime/operators.ts";
import { isTrue, itemsOf, textOf } from "../runtime/values.ts";
import { Refusal, type Statement } from "../syntax/tree.ts";
import { gStringVariables } from "./checks.ts";
import { declare } from "./functions.ts";
import type { Evaluate, Frame, Scope, Variable } from "./scope.ts";

const EXCEPTION = new JavaClass("java.lang.Exception");

function initialise(frame: Frame, { slot, cast }: Variable, value: unknown): unknown {
  frame.cells[slot] = { value: cast ? cast(value) : value };
  return frame.cells[slot].value;
}

/** A `break` leaves the value of the statement before it, which is that of a `switch`. */
function sequence(body: readonly Statement[], scope: Scope): Evaluate {
  const steps = body.map((node) => ({ at: node.at, run: scope.statement(node), hasValue: node.kind !== "jump" }));
  if (body.length === 1) {
    const { at, run } = steps[0]!;
    return (frame) => {
      const outer = frame.run.at;
      frame.run.at = at;
      const value = run(frame);
      frame.run.at = outer;
      return value;
    };
  }
  return (frame) => {
    const outer = frame.run.at;
    let value: unknown = null;
    for (const { at, run, hasValue } of steps) {
      frame.run.at = at;
      const result = run(frame);
      if (hasValue) value = result;
      if (frame.jump) break;
    }
    frame.run.at = outer;
    return value;
  };
}

function compileDeclaration({ variables, at }: Statement<"declaration">, scope: Scope): Evaluate {
  const declared = variables.map((parameter) => {
    const first = parameter.fallback && scope.expression(parameter.fallback);
    const blank = isPrimitive(parameter.type?.name ?? "") ? 0 : null;
    const variable = declare(parameter, at, scope, first?.kind);
    if (parameter.fallback?.kind === "template" && variable.kind && !variable.cast) gStringVariables.add(variable);
    return { evaluate: first?.evaluate ?? (() => blank), variable };
  });
  return (frame) => {
    let value: unknown;
    for (const { evaluate, variable } of declared) value = initialise(frame, variable, evaluate(frame));
    return value;
  };
}

function compileUnpacking(node: Statement<"unpacking">, scope: Scope): Evaluate {
  const { evaluate } = scope.expression(node.value);
  const variables = node.variables.map((parameter) => declare(parameter, node.at, scope));
  return (frame) => {
    const value = evaluate(frame);
    const items = itemsOf(value);
    for (const [index, variable] of variables.entries()) initialise(frame, variable, itemAt(items, index));
    return value;
  };
}

/** Takes up a `break` or `continue` after one round. */
function endsLoop(frame: Frame): boolean {
  frame.run.watch.round();
  const { jump } = frame;
  if (jump !== "return") frame.jump = undefined;
  return jump === "break" || jump === "return";
}

function compileLoop(node: Statement<"loop">, outer: Scope): Evaluate {
  const scope = outer.inner({ mayBreak: true, mayContinue: true });
  const start = node.start && scope.statement(node.start);
  const test = node.test && scope.expression(node.test).evaluate;
  const steps = node.steps.map((step) => scope.expression(step).evaluate);
  const body = scope.statement(node.body);
  return (frame) => {
    start?.(frame);
    for (let isTested = node.testsFirst; !isTested || !test || isTrue(test(frame)); isTested = true) {
      const value = body(frame);
      if (endsLoop(frame)) return frame.jump ? value : null;
      for (const step of steps) step(frame);
    }
    return null;
  };
}

function compileEach(node: Statement<"each">, outer: Scope): Evaluate {
  const { evaluate } = outer.expression(node.items);
  const scope = outer.inner({ mayBreak: true, mayContinue: true });
  const { slot, cast } = declare(node.variable, node.at, scope);
  const body = scope.statement(node.body);
  return (frame) => {
    const items = itemsOf(evaluate(frame));
    const { length } = items;
    // As in Groovy, all rounds share the variable, also with the closures that they make.
    const cell = { value: null as unknown };
    frame.cells[slot] = cell;
    for (const item of items) {
      cell.value = cast ? cast(item ?? null) : (item ?? null);
      const value = body(frame);
      if (endsLoop(frame)) return frame.jump ? value : null;
      if (items.length !== length) throw javaError("ConcurrentModificationException", "The list changed on the way.");
    }
    return null;
  };
}

function compileSwitch(node: Statement<"switch">, outer: Scope): Evaluate {
  const { evaluate } = outer.expression(node.value);
  const cases = node.cases.map(({ test, body }) => ({
    test: test && outer.expression(test).evaluate,
    run: sequence(body, outer.inner({ mayBreak: true })),
  }));
  const isCase = operatorNamed("isCase");
  return (frame) => {
    const value = evaluate(frame);
    let result: unknown = null;
    let hasMatched = false;
    for (const { test, run } of cases) {
      hasMatched ||= !test || isTrue(isCase(test(frame), value));
      if (hasMatched) result = run(frame);
      if (frame.jump) break;
    }
    if (frame.jump === "break") frame.jump = undefined;
    return result;
  };
}

function compileTry(node: Statement<"try">, scope: Scope): Evaluate {
  const body = scope.statement(node.body);
  const catches = node.catches.map(({ types, name, body: handler }) => {
    const inner = scope.inner();
    const classes = types.length === 0 ? [EXCEPTION] : types.map((type) => scope.unit.classes.find(type));
    return { classes, variable: inner.declare(name, handler.at), run: inner.statement(handler) };
  });
  const last = node.last && scope.statement(node.last);
  const guarded: Evaluate = (frame) => {
    try {
      return body(frame);
    } catch (error) {
      const handler = catches.find(({ classes }) => classes.some((type) => isInstanceOf(error, type)));
      if (!handler || !mayBeCaught(error)) throw error;
      initialise(frame, handler.variable, error);
      return handler.run(frame);
    }
  };
  if (!last) return guarded;
  return (frame) => {
    let outcome: () => unknown;
    try {
      const value = guarded(frame);
      outcome = () => value;
    } catch (error) {
      outcome = () => {
        throw error;
      };
    }
    const { jump } = frame;
    const { at } = frame.run;
    frame.jump = undefined;
    const value = last(frame);
    // A jump out of `finally` takes the place of what came before it.
    if (frame.jump) return value;
    frame.jump = jump;
    frame.run.at = at;
    return outcome();
  };
}

function compileThrow(node: Statement<"throw">, scope: Scope): Evaluate {
  const { evaluate } = scope.expression(node.value);
  return (frame) => {
    const error = evaluate(frame);
    if (!(error instanceof Error)) throw cannotCast(error, "Throwable");
    frame.run.thrown = error;
    throw error;
  };
}

function compileAssert({ test, message, written }: Statement<"assert">, scope: Scope): Evaluate {
  const holds = scope.expression(test).evaluate;
  const reason = message && scope.expression(message).evaluate;
  return (frame) => {
    if (isTrue(holds(frame))) return null;
    throw javaError(
      "AssertionError",
      reason ? `${textOf(reason(frame))}. Expression: ${written}` : `assert ${written}`,
    );
  };
}

function jumping(word: Frame["jump"], value?: Evaluate): Evaluate {
  return (frame) => {
    const result = value ? value(frame) : null;
    frame.jump = word;
    return result;
  };
}

export function compileStatement(node: Statement, scope: Scope): Evaluate {
  switch (node.kind) {
    case "expression":
      return scope.expression(node.value).evaluate;
    case "declaration":
      return compileDeclaration(node, scope);
    case "unpacking":
      return compileUnpacking(node, scope);
    case "block":
      return sequence(node.body, scope.inner());
    case "if": {
      const test = scope.expression(node.test).evaluate;
      const whenTrue = scope.statement(node.whenTrue);
      const whenFalse = node.whenFalse ? scope.statement(node.whenFalse) : () => null;
      return (frame) => (isTrue(test(frame)) ? whenTrue(frame) : whenFalse(frame));
    }
    case "loop":
      return compileLoop(node, scope);
    case "each":
      return compileEach(node, scope);
    case "switch":
      return compileSwitch(node, scope);
    case "try":
      return compileTry(node, scope);
    case "throw":
      return compileThrow(node, scope);
    case "assert":
      return compileAssert(node, scope);
    case "return":
      return jumping("return", node.value && scope.expression(node.value).evaluate);
    case "jump":
      if (!scope.setting[node.word === "break" ? "mayBreak" : "mayContinue"])
        throw new Refusal(`"${node.word}" stands outside a loop`, node.at);
      return jumping(node.word);
  }
}
