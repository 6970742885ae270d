import { splitList } from "caravanserai/internal";
import type { StepPart, StepShape } from "caravanserai/camel-core";
import type { Configured, DataFormatDefinition, Expression, Step } from "caravanserai/routes";
import { LANGUAGES, UNSUPPORTED } from "../elements.ts";
import {
  allowChildren,
  childrenNamed,
  descriptionOf,
  invalid,
  optionsOf,
  refuseText,
  unknownElement,
  unsupported,
  type Node,
  type Report,
} from "../node.ts";
import { partNamed, type Vocabulary } from "../vocabulary.ts";
import { nearest, readDataFormat, readExpression, readWrapped, STRAY_EXPRESSION } from "./expressions.ts";
import { currentName, outsideChoice, withCaughtHeader } from "./older-steps.ts";

/** What reading a route needs. */
export interface Reading {
  readonly vocabulary: Vocabulary;
  readonly report: Report;
}

interface Draft {
  expression?: Expression;
  expressions?: Record<string, Expression>;
  steps?: Step[];
  parts?: Record<string, Configured>;
  exceptions?: string[];
  dataFormat?: DataFormatDefinition;
}

export function readStep(written: Node, reading: Reading): Step {
  return readStepOrBranch(outsideChoice(written), reading);
}

function readStepOrBranch(written: Node, reading: Reading): Step {
  const node = { ...written, name: currentName(written.name) };
  const shape = reading.vocabulary.stepShape(node.name);
  const draft: Draft = shape?.steps ? { steps: [] } : {};
  if (shape) refuseText(node, reading.report, shape.expression && STRAY_EXPRESSION);
  for (const child of node.children.filter(({ name }) => name !== "description")) {
    if (shape) readChild(child, node, shape, draft, reading);
    // The engine refuses a step of an unknown kind, and still checks the steps inside it.
    else if (reading.vocabulary.shape(child.name))
      draft.steps = [...(draft.steps ?? []), readStepOrBranch(child, reading)];
  }
  const step = {
    kind: node.name,
    id: node.attributes.id,
    description: descriptionOf(node),
    options: optionsOf(node),
    at: node.at,
    ...draft,
  };
  return written.name === "catch" ? withCaughtHeader(step) : step;
}

/** An option that is a list may be written as repeated elements, as `recordException` is. */
export function readPart(node: Node, part: StepPart, report: Report): Configured {
  const options = optionsOf(node);
  const lists = Object.entries(part.options).flatMap(([name, { kind, aliases = [] }]) =>
    kind === "list" ? [name, ...aliases] : [],
  );
  for (const { name, text } of allowChildren(node, [...(part.holds ?? []), ...lists], report))
    if (lists.includes(name)) options[name] = [...splitList(options[name]), text.trim()].join(",");
  return { options, at: node.at };
}

/** The children that are no steps. */
function ownElements(shape: StepShape): string[] {
  return [
    ...(shape.expressions ?? []),
    ...Object.entries(shape.parts ?? {}).flatMap(([name, { aliases = [] }]) => [name, ...aliases]),
    ...(shape.exceptions ? ["exception"] : []),
    ...(shape.expression ? LANGUAGES : []),
  ];
}

function readChild(child: Node, parent: Node, shape: StepShape, draft: Draft, reading: Reading): void {
  const { vocabulary, report } = reading;
  const { name } = child;
  if (name === "when" && parent.name.startsWith("intercept")) {
    // The old spelling of onWhen, which may hold the steps itself.
    const isStep = (inner: Node): boolean =>
      vocabulary.shape(inner.name) !== undefined && !LANGUAGES.includes(inner.name);
    const condition = { ...child, name: "onWhen", children: child.children.filter((inner) => !isStep(inner)) };
    for (const inner of [condition, ...child.children.filter(isStep)]) readChild(inner, parent, shape, draft, reading);
    return;
  }
  const once = (present: unknown, what: string): void => {
    if (present) report(invalid(child.at, `"${parent.name}" takes one ${what}, and "${name}" is a second.`));
  };
  // In a loadBalance, a circuitBreaker that holds steps is a branch, and any other is Camel 2's balancer.
  const holdsSteps = vocabulary.shape(name) && child.children.some((inner) => vocabulary.shape(inner.name));
  const part = holdsSteps ? undefined : partNamed(shape, name);
  if (shape.dataFormat) {
    once(draft.dataFormat, "data format");
    draft.dataFormat = readDataFormat(child, report);
  } else if (shape.expression && LANGUAGES.includes(name)) {
    once(draft.expression, "expression");
    draft.expression = readExpression(child, report);
  } else if (shape.expressions?.includes(name)) {
    once(draft.expressions?.[name], name);
    draft.expressions = { ...draft.expressions, [name]: readWrapped(child, report) };
  } else if (shape.exceptions && name === "exception") {
    draft.exceptions = [...(draft.exceptions ?? []), ...splitList(child.text)];
  } else if (part) {
    once(draft.parts?.[name], name);
    draft.parts = { ...draft.parts, [name]: readPart(child, part, report) };
    for (const inner of childrenNamed(child, ...(part.holds ?? []))) readChild(inner, child, shape, draft, reading);
  } else if (shape.steps && vocabulary.shape(currentName(name))) {
    draft.steps!.push(parent.name === "choice" ? readStepOrBranch(child, reading) : readStep(child, reading));
  } else {
    readUnknownChild(child, parent, shape, draft, reading);
  }
}

function readUnknownChild(child: Node, parent: Node, shape: StepShape, draft: Draft, reading: Reading): void {
  if (UNSUPPORTED.has(child.name))
    return reading.report(unsupported(child.at, `"${child.name}"`, UNSUPPORTED.get(child.name)));
  const own = ownElements(shape);
  const allowed = shape.steps ? [...own, ...reading.vocabulary.stepKinds] : own;
  const meant = nearest(child.name, allowed);
  const mistyped = meant !== undefined && own.includes(meant);
  // A step of an unknown kind may be one that a feature adds, so it is the engine's to judge.
  if (shape.steps && !mistyped) {
    draft.steps!.push(readStep(child, reading));
    return;
  }
  reading.report(unknownElement(child, parent, allowed));
  if (mistyped) readChild({ ...child, name: meant }, parent, shape, draft, reading);
}
