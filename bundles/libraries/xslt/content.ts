// Compiles what a template, or an element within one, holds.
import type { XmlElement } from "caravanserai/internal";
import { compileLiteralElement, CONSTRUCTORS } from "./constructors.ts";
import { CONTROLS, valueOf } from "./control.ts";
import {
  checkAttributes,
  contentOf,
  expanded,
  invalid,
  isBlank,
  isKnown,
  isXsl,
  nameIn,
  unknownElement,
  XSL,
} from "./elements.ts";
import { addText } from "./result.ts";
import type { Instruction } from "./runtime.ts";
import { enter, unavailable, type InstructionCompiler, type Scope } from "./scope.ts";

const INSTRUCTIONS: ReadonlyMap<string, InstructionCompiler> = new Map(
  Object.entries({ ...CONSTRUCTORS, ...CONTROLS }),
);
/** After these, the template has ended if they have. */
const PASS_ON_LAST_PLACE = ["if", "choose", "call-template"];

export const INSTRUCTION_NAMES: ReadonlySet<string> = new Set(
  [...INSTRUCTIONS.keys(), "variable"].map((name) => expanded(XSL, name)),
);

function inSequence(instructions: readonly Instruction[]): Instruction {
  if (instructions.length === 1) return instructions[0]!;
  return (frame, out) => {
    for (let index = 0; index < instructions.length; index++) instructions[index]!(frame, out);
  };
}

function compileFallback(scope: Scope): Instruction {
  const { element } = scope;
  const fallbacks = element.children.filter((child) => isXsl(child, "fallback"));
  if (fallbacks.length > 0) return inSequence(fallbacks.map((child) => compileContent(enter(scope, child))));
  if (element.namespace === XSL) return unavailable(scope, unknownElement(element));
  return unavailable(scope, invalid(element, `There is no extension element ${element.prefix}:${element.name}.`));
}

function compileElement(scope: Scope): Instruction {
  const { element } = scope;
  if (element.namespace !== XSL && !scope.extensions.has(element.namespace))
    return compileLiteralElement(scope, compileContent);
  if (!isKnown(element)) return compileFallback(scope);
  const compile = INSTRUCTIONS.get(element.name);
  if (!compile) throw invalid(element, `xsl:${element.name} cannot stand here.`);
  checkAttributes(element);
  return compile(scope, compileContent);
}

function compileBinding(scope: Scope, slot: number): Instruction {
  const { element } = scope;
  checkAttributes(element);
  const value = valueOf(scope, compileContent);
  const name = element.name === "param" ? nameIn(element, "name") : undefined;
  return (frame) => {
    const given = name === undefined ? undefined : frame.parameters?.get(name);
    frame.variables[slot] = given ?? value(frame);
  };
}

export function compileContent(
  outer: Scope,
  content: readonly (string | XmlElement)[] = contentOf(outer.element),
): Instruction {
  const items = content.filter((item) => typeof item !== "string" || outer.preservesSpace || !isBlank(item));
  let scope = outer;
  const instructions = items.map((item, index): Instruction => {
    if (typeof item === "string") return (_frame, out) => addText(out, item);
    const binds = isXsl(item, "variable") || (isXsl(item, "param") && isXsl(outer.element, "template"));
    if (!binds) {
      const isLast = outer.isLast && index === items.length - 1 && PASS_ON_LAST_PLACE.includes(item.name);
      return compileElement(enter(scope, item, isLast));
    }
    // Variables that are never in scope together share a slot.
    const slot = Math.max(-1, ...scope.variables.values()) + 1;
    const binding = compileBinding(enter(scope, item), slot);
    scope = { ...scope, variables: new Map(scope.variables).set(nameIn(item, "name"), slot) };
    return binding;
  });
  return inSequence(instructions);
}
