// Closures and the script's own methods.
import { javaError } from "caravanserai/values";
import { conversionTo, type Conversion } from "../library/conversions.ts";
import { isInstanceOf, type ScriptClass } from "../runtime/classes.ts";
import { Closure, describe, kindOf } from "../runtime/kinds.ts";
import { isNumber, rankOf } from "../runtime/numbers.ts";
import { unsupported, type Expression, type Method, type Parameter, type Statement } from "../syntax/tree.ts";
import { kindOfClass } from "./classes.ts";
import { Scope, type Compiled, type Frame, type ScriptMethod, type Unit, type Variable } from "./scope.ts";

interface Body {
  readonly call: (frame: Frame, values: readonly unknown[]) => unknown;
  /** For a single parameter that takes anything. */
  readonly callWithOne: ((frame: Frame, value: unknown) => unknown) | undefined;
}

const mismatch = (values: readonly unknown[]): Error =>
  javaError(
    "groovy.lang.MissingMethodException",
    `A closure or method does not take (${values.map(describe).join(", ")}).`,
  );

/** `kind` is that of its first value, which it keeps if it is never assigned to. */
export function declare({ name, type }: Parameter, at: number, scope: Scope, kind?: string): Variable {
  const declared = type && scope.unit.classes.find(type);
  const lasting = scope.unit.script.assigned.has(name) || kind === "Null" ? undefined : kind;
  if (!declared) return scope.declare(name, at, lasting);
  return scope.declare(name, at, kindOfClass(declared), conversionTo(declared, "cast"));
}

/** A plain object may stand for one of the user's, bytes for text, and a list for an array. */
const mayStandIn = (value: unknown, type: ScriptClass): boolean =>
  kindOf(value) === "byte[]" || (/^(?:Map|List)$/.test(kindOf(value)) && type.name !== "java.lang.String");

/** An argument is not converted as an assigned value is: a number only widens. */
function argumentFor(type: ScriptClass, cast: Conversion): Conversion {
  return (value) => {
    if (value === null || isInstanceOf(value, type) || mayStandIn(value, type)) return cast(value);
    const widened = isNumber(value) ? cast(value) : undefined;
    if (rankOf(widened)! >= rankOf(value)!) return widened;
    throw mismatch([value]);
  };
}

function compileBody(parameters: readonly Parameter[], body: readonly Statement[], at: number, scope: Scope): Body {
  const least = parameters.filter(({ fallback }) => !fallback).length;
  let optional = 0;
  const takers = parameters.map((parameter) => {
    const fallback = parameter.fallback && scope.expression(parameter.fallback).evaluate;
    const { slot, cast } = declare(parameter, at, scope);
    const take = cast && argumentFor(scope.unit.classes.find(parameter.type!), cast);
    // Defaults are used from the right, so this one is given if there are at least so many arguments.
    return { slot, take, fallback, givenFrom: fallback ? least + ++optional : 0 };
  });
  const run = scope.statement({ kind: "block", at, body });
  const [only] = takers.length === 1 && !takers[0]!.take ? takers : [];
  const callWithOne = (frame: Frame, value: unknown): unknown => {
    frame.run.watch.round();
    frame.cells[only!.slot] = { value: value ?? null };
    return run(frame);
  };
  const call: Body["call"] = (frame, values) => {
    frame.run.watch.round();
    if (values.length < least || values.length > takers.length) throw mismatch(values);
    let next = 0;
    for (const { slot, take, fallback, givenFrom } of takers) {
      const value = values.length >= givenFrom ? (values[next++] ?? null) : fallback!(frame);
      frame.cells[slot] = { value: take ? take(value) : value };
    }
    return run(frame);
  };
  return { call, callWithOne: only && callWithOne };
}

/**
 * Calls a closure for item after item in one frame. That is safe because each call gives its variables new cells, and a
 * closure keeps a copy of the cells around it.
 */
function applying(call: NonNullable<Body["callWithOne"]>, newFrame: () => Frame): Closure["apply"] {
  let spare: Frame | undefined;
  return (item) => {
    // While a call is under way there is no spare, so one from within it gets a frame of its own.
    const frame = spare ?? newFrame();
    spare = undefined;
    const value = call(frame, item);
    frame.jump = undefined;
    spare = frame;
    return value;
  };
}

export function compileClosure(node: Expression<"closure">, outer: Scope, hasDelegate = false): Compiled {
  const scope = outer.inner({ mayBreak: false, mayContinue: false, ...(hasDelegate && { hasDelegate }) });
  const parameters = node.parameters ?? [{ name: "it" }];
  const { call, callWithOne } = compileBody(parameters, node.body, node.at, scope);
  const count = parameters.length;
  const room = parameters.map(() => ({ value: null }));
  const spread = (values: readonly unknown[]): readonly unknown[] => {
    if (count === 1 && values.length === 0 && !parameters[0]!.fallback) return [null];
    return count > 1 && values.length === 1 && Array.isArray(values[0]) ? values[0] : values;
  };
  return {
    kind: "Closure",
    evaluate({ run, cells, delegates }) {
      // A loop gives its variables new cells, so those of this moment are kept.
      const captured = cells.slice();
      // Room for the parameters, so that a call's copy need not grow.
      captured.push(...room);
      const newFrame = (delegate?: unknown): Frame => {
        const all = delegate === undefined ? delegates : [delegate, ...delegates];
        return { run, cells: captured.slice(), delegates: all, jump: undefined };
      };
      const apply = callWithOne && applying(callWithOne, newFrame);
      return new Closure(count, (values, delegate) => call(newFrame(delegate), spread(values)), apply);
    },
  };
}

function compileMethod({ at, result, parameters, body }: Method, unit: Unit): ScriptMethod["call"] {
  const run = compileBody(parameters, body, at, new Scope(unit)).call;
  const cast = result && (result.name === "void" ? () => null : conversionTo(unit.classes.find(result), "cast"));
  return (running, values) => {
    const value = run({ run: running, cells: [], delegates: [], jump: undefined }, values);
    return cast ? cast(value) : value;
  };
}

/** All are made known before any is compiled, since they may call each other. */
export function compileMethods(unit: Unit): void {
  const calls: ScriptMethod["call"][] = [];
  for (const [index, { name, at, parameters }] of unit.script.methods.entries()) {
    const least = parameters.filter(({ fallback }) => !fallback).length;
    const most = parameters.length;
    const namesakes = unit.methods.get(name) ?? [];
    if (namesakes.some((other) => least <= other.most && other.least <= most))
      throw unsupported(`a second method ${name}() with as many parameters`, at);
    unit.methods.set(name, [...namesakes, { least, most, call: (run, values) => calls[index]!(run, values) }]);
  }
  calls.push(...unit.script.methods.map((method) => compileMethod(method, unit)));
}
