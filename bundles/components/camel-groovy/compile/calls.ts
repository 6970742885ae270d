// Calls of methods and constructors.
import { javaError, simpleName } from "caravanserai/values";
import { overloadsOf } from "../library/signatures.ts";
import { isExceptionName } from "../runtime/classes.ts";
import { JavaClass, kindOf, missingMethod } from "../runtime/kinds.ts";
import { entriesOf } from "../runtime/maps.ts";
import { ABSENT, methodNamed, propertyNamed } from "../runtime/members.ts";
import { outwardThroughout } from "../runtime/outward.ts";
import { itemsOf, textOf } from "../runtime/values.ts";
import { Refusal, unsupported, type Access, type Expression } from "../syntax/tree.ts";
import { checkCall, refuseGString, type Call } from "./checks.ts";
import { compileClosure } from "./functions.ts";
import { compileName, isVariable } from "./names.ts";
import type { Compiled, Evaluate, Frame, Scope } from "./scope.ts";

type Values = (frame: Frame) => unknown[];

const DELEGATING = /^(?:with|tap)$/;

export function compileItems(nodes: readonly Expression[], scope: Scope, hasDelegate = false): Compiled[] {
  return nodes.map((node) => {
    if (node.kind === "closure") return compileClosure(node, scope, hasDelegate);
    return node.kind === "spread" ? { evaluate: scope.expression(node.value).evaluate } : scope.expression(node);
  });
}

export function valuesOf(nodes: readonly Expression[], items: readonly Compiled[]): Values {
  const evaluators = items.map(({ evaluate }) => evaluate);
  if (!nodes.some(({ kind }) => kind === "spread")) return (frame) => evaluators.map((evaluate) => evaluate(frame));
  return (frame) =>
    evaluators.flatMap((evaluate, index) =>
      nodes[index]!.kind === "spread" ? itemsOf(evaluate(frame)) : [evaluate(frame)],
    );
}

/** Applies `use` to a target as `.`, `?.` or `*.` does. */
export function accessing(access: Access, target: Evaluate, use: (target: unknown, frame: Frame) => unknown): Evaluate {
  if (access === ".") return (frame) => use(target(frame), frame);
  return (frame) => {
    const value = target(frame);
    if (value === null) return null;
    if (access === "?.") return use(value, frame);
    return itemsOf(value).map((item) => ((item ?? null) === null ? null : use(item, frame)));
  };
}

function callOf(node: Expression<"call" | "new">, name: string, scope: Scope, hasDelegate = false): Call {
  return { name, at: node.at, nodes: node.values, values: compileItems(node.values, scope, hasDelegate) };
}

function compileOn(target: Compiled, node: Expression<"call">, scope: Scope): Compiled {
  const { name, access } = node;
  const kind = access === "*." ? undefined : target.kind;
  const call = callOf(node, name, scope, DELEGATING.test(name) || kind === "JsonBuilder");
  const result = checkCall(kind, call, scope);
  const method = methodNamed(name);
  const values = valuesOf(call.nodes, call.values);
  return {
    evaluate: accessing(access, target.evaluate, (value, frame) => method.call(value, values(frame))),
    kind: access === "*." ? "List" : result,
  };
}

/** Undefined if the script has nothing of that name. */
function ownCallee(
  { name, at, values }: Expression<"call">,
  scope: Scope,
): ((frame: Frame, values: unknown[]) => unknown) | undefined {
  const methods = scope.unit.methods.get(name) ?? [];
  const isSpread = methods.length === 1 && values.some(({ kind }) => kind === "spread");
  const method = methods.find(({ least, most }) => isSpread || (least <= values.length && values.length <= most));
  if (method) return ({ run }, given) => method.call(run, given);
  if (overloadsOf(name, "Script").length > 0 && /print/.test(name))
    return ({ run }, given) => methodNamed(name).call(run.view("Script"), given);
  if (!isVariable(name, scope)) return undefined;
  const closure = compileName({ kind: "name", at, name }, scope).evaluate;
  return (frame, given) => methodNamed("call").call(closure(frame), given);
}

function importedMethod(node: Expression<"call">, scope: Scope): Expression | undefined {
  const found = scope.unit.classes.holdersOf(node.name).find(({ holder, member }) => {
    const type = scope.unit.classes.find(holder);
    return type instanceof JavaClass ? overloadsOf(member, type.kind).length > 0 : Object.hasOwn(type, member);
  });
  return found && { ...node, target: { kind: "name", ...found.holder }, name: found.member };
}

/** A call that names no object. */
function compileBare(node: Expression<"call">, scope: Scope): Compiled {
  const { name, at } = node;
  if (scope.find(name))
    return compileOn(compileName({ kind: "name", at, name }, scope), { ...node, name: "call" }, scope);
  const imported = importedMethod(node, scope);
  if (imported) return scope.expression(imported);
  const call = callOf(node, name, scope);
  const callee = ownCallee(node, scope);
  if (name === "sprintf") checkCall("Script", call, scope);
  if (!callee && !scope.setting.hasDelegate) throw unsupported(`the method ${name}(), with these arguments,`, at);
  const values = valuesOf(call.nodes, call.values);
  const method = methodNamed(name);
  return {
    evaluate(frame) {
      const given = values(frame);
      for (const delegate of frame.delegates) {
        // A builder takes any name, so it gets only those that the script does not have.
        const result =
          callee && kindOf(delegate) === "JsonDelegate" && !isVariable(name, scope)
            ? ABSENT
            : method.attempt(delegate, given);
        if (result !== ABSENT) return result;
      }
      if (!callee) throw missingMethod(frame.delegates[0] ?? null, name, given);
      return callee(frame, given);
    },
  };
}

export function compileCall(node: Expression<"call">, scope: Scope): Compiled {
  if (!node.target) return compileBare(node, scope);
  if (node.name === "equals") refuseGString(node.target, scope);
  const target = scope.expression(node.target);
  if (target.kind === "List" && /^(?:contains|indexOf)$/.test(node.name)) refuseGString(node.values[0], scope);
  return compileOn(target, node, scope);
}

function newException(className: string, [first, second]: readonly unknown[]): Error {
  if (first instanceof Error) return javaError(className, textOf(first), first);
  return javaError(className, textOf(first ?? ""), second instanceof Error ? second : undefined);
}

/** As in Groovy, named arguments set the properties of an object whose constructor takes nothing. */
function newOwn(type: new (...values: unknown[]) => unknown, values: readonly unknown[]): unknown {
  const isNamed = type.length === 0 && values.length === 1 && kindOf(values[0]) === "Map";
  if (!isNamed) return new type(...values.map((value) => outwardThroughout(value)));
  const made = new type();
  for (const { key, value } of entriesOf(values[0] as object)) propertyNamed(textOf(key)).write(made, value);
  return made;
}

export function compileNew(node: Expression<"new">, scope: Scope): Compiled {
  const type = scope.unit.classes.find(node.type);
  const call = callOf(node, "new", scope);
  const values = valuesOf(call.nodes, call.values);
  if (typeof type === "function") return { evaluate: (frame) => newOwn(type, values(frame)), kind: "Own" };
  if (!(type instanceof JavaClass)) throw new Refusal(`${node.type.name} is exported, but is no class`, node.at);
  if (isExceptionName(simpleName(type.name))) {
    const [first, , third] = call.values;
    if (third || /^(?:Integer|Exchange)$/.test(first?.kind ?? ""))
      throw unsupported("an exception that is made of more than a message and a cause", node.at);
    return { evaluate: (frame) => newException(type.name, values(frame)) };
  }
  const kind = checkCall(type.kind, call, scope);
  const constructor = methodNamed("new");
  return { evaluate: (frame) => constructor.call(type, values(frame)), kind };
}
