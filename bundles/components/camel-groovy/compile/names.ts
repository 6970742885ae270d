// A name by itself: a variable, one of Camel's bindings, a class, or a property of what a closure delegates to.
import { didYouMean } from "caravanserai/internal";
import { BINDINGS } from "../library/camel.ts";
import { JavaClass, missingProperty } from "../runtime/kinds.ts";
import { ABSENT, gettersOf, propertyNamed } from "../runtime/members.ts";
import { Refusal, unsupported, type Expression, type TypeName } from "../syntax/tree.ts";
import type { Compiled, Frame, Scope } from "./scope.ts";

export type Write = (frame: Frame, value: unknown) => unknown;

const SCRIPT_PARTS = /^(?:this|super|binding|delegate|owner|attachments|args|out|metaClass)$/;
const PACKAGE_ROOT = /^(?:javax?|groovy|org|com)$/;

function bindingSlot(name: string, { unit: { bindings } }: Scope): number {
  if (!bindings.includes(name)) bindings.push(name);
  return bindings.indexOf(name);
}

export function isVariable(name: string, scope: Scope): boolean {
  return scope.find(name) !== undefined || BINDINGS.has(name) || scope.unit.script.assigned.has(name);
}

function dottedName(node: Expression): string[] | undefined {
  if (node.kind === "name") return [node.name];
  if (node.kind !== "property" || node.access !== "." || typeof node.name !== "string") return undefined;
  const holder = dottedName(node.target);
  return holder && [...holder, node.name];
}

/** `Date` or `java.util.Date`, where no variable has that first name. */
export function classNameIn(node: Expression, scope: Scope): TypeName | undefined {
  const parts = dottedName(node);
  if (!parts || isVariable(parts[0]!, scope)) return undefined;
  const name = parts.join(".");
  if (scope.unit.classes.knows(name)) return { name, at: node.at };
  if (!/^(?:[a-z]\w*\.)*[A-Z][\w[\]]*$/.test(name) || staticField(name, node.at, scope)) return undefined;
  return !scope.setting.hasDelegate || PACKAGE_ROOT.test(parts[0]!) ? { name, at: node.at } : undefined;
}

export function compileClass(name: TypeName, scope: Scope): Compiled {
  const type = scope.unit.classes.find(name);
  return { evaluate: () => type, kind: type instanceof JavaClass ? type.kind : "Own" };
}

function staticField(name: string, at: number, scope: Scope): Expression | undefined {
  const found = scope.unit.classes.holdersOf(name).find(({ holder, member }) => {
    const type = scope.unit.classes.find(holder);
    return type instanceof JavaClass ? gettersOf(member, type.kind).length > 0 : Object.hasOwn(type, member);
  });
  if (!found) return undefined;
  return { kind: "property", at, access: ".", target: { kind: "name", ...found.holder }, name: found.member };
}

function compileBinding(name: string, scope: Scope): Compiled {
  const slot = bindingSlot(name, scope);
  const read = ({ run }: Frame): unknown => {
    const value = run.bindings[slot];
    if (value === undefined) throw missingProperty(name);
    return value;
  };
  if (!scope.setting.hasDelegate)
    return { evaluate: read, kind: scope.unit.script.assigned.has(name) ? undefined : BINDINGS.get(name)?.kind };
  const property = propertyNamed(name);
  return {
    evaluate(frame) {
      for (const delegate of frame.delegates) {
        const value = delegate === null ? ABSENT : property.attempt(delegate);
        if (value !== ABSENT) return value;
      }
      return read(frame);
    },
  };
}

export function compileName(node: Expression<"name">, scope: Scope): Compiled {
  const { name, at } = node;
  const variable = scope.find(name);
  if (variable) {
    const { slot, kind } = variable;
    return { evaluate: ({ cells }) => cells[slot]!.value, kind };
  }
  if (isVariable(name, scope)) return compileBinding(name, scope);
  if (SCRIPT_PARTS.test(name)) throw unsupported(`"${name}"`, at);
  const field = staticField(name, at, scope);
  if (field) return scope.expression(field);
  const className = classNameIn(node, scope);
  if (className) return compileClass(className, scope);
  if (scope.setting.hasDelegate) return compileBinding(name, scope);
  const advice = didYouMean(name, BINDINGS.keys());
  throw new Refusal(`there is no variable "${name}"${advice ? `. ${advice}` : ""}`, at);
}

/** The result gives the value as it was stored. */
export function nameWriter(name: string, scope: Scope): Write {
  const variable = scope.find(name);
  if (variable) {
    const { slot, cast } = variable;
    return ({ cells }, value) => {
      cells[slot]!.value = cast ? cast(value) : value;
      return cells[slot]!.value;
    };
  }
  const slot = bindingSlot(name, scope);
  const property = propertyNamed(name);
  return ({ run, delegates }, value) => {
    for (const delegate of delegates) if (delegate !== null && property.attemptToWrite(delegate, value)) return value;
    run.bindings[slot] = value;
    return value;
  };
}
