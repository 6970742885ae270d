// Calls of macros and functions.
import { Defined, straight, type Frame, type Run, type Variables } from "./run.ts";
import { unexpected } from "./values.ts";

export type Arguments = readonly unknown[] | ReadonlyMap<string, unknown>;

function bound({ macro: { name, parameters, rest } }: Defined, given: Arguments): Variables {
  const locals: Variables = new Map();
  if (given instanceof Map) {
    const further: Variables = new Map();
    for (const [key, value] of given as ReadonlyMap<string, unknown>) {
      const isKnown = parameters.some((parameter) => parameter.name === key);
      if (!isKnown && rest === undefined) throw new Error(`${name} has no parameter "${key}"`);
      (isKnown ? locals : further).set(key, value);
    }
    return rest === undefined ? locals : locals.set(rest, further);
  }
  const values = given as readonly unknown[];
  if (rest !== undefined) locals.set(rest, values.slice(parameters.length));
  else if (values.length > parameters.length) throw new Error(`${name} has only ${parameters.length} parameters`);
  for (const [place, parameter] of parameters.entries()) locals.set(parameter.name, values[place]);
  return locals;
}

function enter(run: Run, callee: Defined, given: Arguments, nested?: Frame["nested"]): void {
  run.step();
  const locals = bound(callee, given);
  const { macro, namespace } = callee;
  run.within({ namespace, locals, loop: undefined, nested }, () => {
    for (const { name, fallback } of macro.parameters) {
      const value = locals.get(name) ?? fallback?.(run);
      if (value === undefined || value === null) throw new Error(`the parameter "${name}" of ${macro.name} is missing`);
      locals.set(name, value);
    }
    macro.body(run);
  });
}

export function callMacro(run: Run, callee: unknown, given: Arguments, nested: Frame["nested"]): void {
  if (!(callee instanceof Defined) || callee.macro.isFunction) unexpected("a macro", callee);
  enter(run, callee, given, nested);
}

/** What a function prints is dropped. */
export function callFunction(run: Run, callee: unknown, given: readonly unknown[]): unknown {
  if (!(callee instanceof Defined) || !callee.macro.isFunction) unexpected("a function", callee);
  run.capture(straight(() => enter(run, callee, given)));
  const { returned } = run;
  run.returned = undefined;
  return returned;
}
