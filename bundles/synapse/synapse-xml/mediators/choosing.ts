// filter, switch, in and out are the engine's choice.
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { block, computed, engineStep, step } from "../flow/steps.ts";
import { compileExpression } from "../message/expressions.ts";
import { InternalProperty, isResponse } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalText, requiredText, wholeMatch } from "../read/values.ts";

const SWITCHED_ON = new InternalProperty<string>("SwitchedOn");

function when(element: XmlElement, label: string, test: (x: Exchange) => boolean, steps: readonly Step[]): Step {
  return engineStep(element, "when", { expression: computed(label, test), steps });
}

function stepsOf(branch: XmlElement, sequence: string | undefined, reading: Reading): Step[] {
  if (sequence !== undefined) return [reference("sequence", sequence, branch, reading)];
  return reading.mediators(significantChildren(branch));
}

function readBranch(branch: XmlElement | undefined, reading: Reading): Step[] {
  return branch ? stepsOf(branch, attributesOf(branch, { sequence: optionalText }).sequence, reading) : [];
}

function choice(element: XmlElement, whens: readonly Step[], otherwise: readonly Step[] = []): Step {
  const last = otherwise.length === 0 ? [] : [engineStep(element, "otherwise", { steps: otherwise })];
  return engineStep(element, "choice", { steps: [...whens, ...last] });
}

function direction(response: boolean): MediatorReader {
  return (element, reading) => {
    attributesOf(element, {});
    const steps = reading.mediators(significantChildren(element));
    return choice(element, [when(element, element.name, (x) => isResponse(x) === response, steps)]);
  };
}

function filter(element: XmlElement, reading: Reading): Step {
  const { xpath, source, regex } = attributesOf(element, {
    xpath: optionalText,
    source: optionalText,
    regex: optionalText,
  });
  const written = xpath ?? (regex === undefined ? undefined : source);
  if (written === undefined) throw invalid(element, '<filter> needs "xpath", or "source" and "regex".');
  const expression = compileExpression(written, element);
  const pattern = xpath === undefined ? wholeMatch(regex!, element) : undefined;
  const test = pattern ? (x: Exchange): boolean => pattern.test(String(expression.value(x))) : expression.test;
  if (!element.children.some(({ name }) => name === "then" || name === "else"))
    return choice(element, [when(element, written, test, reading.mediators(significantChildren(element)))]);
  const branches = childrenOf(element, "then", "else");
  const passed = when(element, written, test, readBranch(single(branches.then), reading));
  return choice(element, [passed], readBranch(single(branches.else), reading));
}

function readCase(element: XmlElement, reading: Reading): Step {
  const { regex, sequence } = attributesOf(element, {
    regex: requiredText("It must match the whole value."),
    sequence: optionalText,
  });
  const pattern = wholeMatch(regex, element);
  return when(element, regex, (x) => pattern.test(SWITCHED_ON.get(x)!), stepsOf(element, sequence, reading));
}

function switchOn(element: XmlElement, reading: Reading): Step {
  const { source } = attributesOf(element, {
    source: requiredText("The expression whose value the cases are matched with."),
  });
  const expression = compileExpression(source, element);
  const children = childrenOf(element, "case", "default");
  const cases = children.case.map((child) => readCase(child, reading));
  return block(element, [
    step(element, source, (x) => SWITCHED_ON.set(x, String(expression.value(x)))),
    choice(element, cases, readBranch(single(children.default), reading)),
  ]);
}

export const choosingMediators: Record<string, MediatorReader> = {
  in: direction(false),
  out: direction(true),
  filter,
  switch: switchOn,
};
