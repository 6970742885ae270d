import { splitList } from "caravanserai/internal";
import type { StepShape } from "caravanserai/camel-core";
import type { Configured, DataFormatDefinition, Expression, Step } from "caravanserai/routes";
import { LANGUAGES, partNames, shapeOf, STEP_KINDS } from "../elements.ts";
import {
  allowChildren,
  descriptionOf,
  invalid,
  optionsOf,
  refuseText,
  unknownElement,
  type Node,
  type Report,
} from "../node.ts";
import { nearest, readDataFormat, readExpression, readWrapped, STRAY_EXPRESSION } from "./expressions.ts";

interface Draft {
  expression?: Expression;
  expressions?: Record<string, Expression>;
  steps?: Step[];
  parts?: Record<string, Configured>;
  exceptions?: string[];
  dataFormat?: DataFormatDefinition;
}

export function readStep(written: Node, report: Report): Step {
  // Camel 2 kept a second message for the reply.
  const node = written.name === "setOutHeader" ? { ...written, name: "setHeader" } : written;
  const shape = shapeOf(node.name);
  const draft: Draft = shape?.steps ? { steps: [] } : {};
  if (shape) refuseText(node, report, shape.expression && STRAY_EXPRESSION);
  for (const child of node.children.filter(({ name }) => name !== "description")) {
    if (shape) readChild(child, node, shape, draft, report);
    else readChildOfOtherKind(child, draft, report);
  }
  return {
    kind: node.name,
    id: node.attributes.id,
    description: descriptionOf(node),
    options: optionsOf(node),
    at: node.at,
    ...draft,
  };
}

/** The children that are no steps. */
function ownElements(shape: StepShape): string[] {
  return [
    ...(shape.expressions ?? []),
    ...partNames(shape),
    ...(shape.exceptions ? ["exception"] : []),
    ...(shape.expression ? LANGUAGES : []),
  ];
}

function readChild(child: Node, parent: Node, shape: StepShape, draft: Draft, report: Report): void {
  const { name } = child;
  if (name === "when" && parent.name.startsWith("intercept")) {
    // The old spelling of onWhen, which may hold the steps itself.
    const isStep = (inner: Node): boolean => shapeOf(inner.name) !== undefined && !LANGUAGES.includes(inner.name);
    const condition = { ...child, name: "onWhen", children: child.children.filter((inner) => !isStep(inner)) };
    for (const inner of [condition, ...child.children.filter(isStep)]) readChild(inner, parent, shape, draft, report);
    return;
  }
  const once = (present: unknown, what: string): void => {
    if (present) report(invalid(child.at, `"${parent.name}" takes one ${what}, and "${name}" is a second.`));
  };
  if (shape.dataFormat) {
    once(draft.dataFormat, "data format");
    draft.dataFormat = readDataFormat(child, report);
  } else if (shape.expression && LANGUAGES.includes(name)) {
    once(draft.expression, "expression");
    draft.expression = readExpression(child, report);
  } else if (shape.expressions?.includes(name)) {
    once(draft.expressions?.[name], name);
    (draft.expressions ??= {})[name] = readWrapped(child, report);
  } else if (shape.exceptions && name === "exception") {
    draft.exceptions ??= [];
    draft.exceptions.push(...splitList(child.text));
  } else if (partNames(shape).includes(name)) {
    once(draft.parts?.[name], name);
    (draft.parts ??= {})[name] = { options: optionsOf(child), at: child.at };
    const lifted = parent.name === "loadBalance" ? ["exception", "correlationExpression"] : [];
    for (const inner of allowChildren(child, lifted, report)) readChild(inner, child, shape, draft, report);
  } else if (shape.steps && shapeOf(name)) {
    draft.steps!.push(readStep(child, report));
  } else {
    const own = ownElements(shape);
    const allowed = shape.steps ? [...own, ...STEP_KINDS] : own;
    const meant = nearest(name, allowed);
    const mistyped = meant !== undefined && own.includes(meant);
    // A step of an unknown kind may be one that a bundle adds, so it is the engine's to judge.
    if (shape.steps && !mistyped) {
      draft.steps!.push(readStep(child, report));
      return;
    }
    report(unknownElement(child, parent, allowed));
    if (mistyped) readChild({ ...child, name: meant }, parent, shape, draft, report);
  }
}

function readChildOfOtherKind(child: Node, draft: Draft, report: Report): void {
  if (LANGUAGES.includes(child.name)) draft.expression = readExpression(child, report);
  else if (shapeOf(child.name)) {
    draft.steps ??= [];
    draft.steps.push(readStep(child, report));
  } else if (child.name === "exception") {
    draft.exceptions ??= [];
    draft.exceptions.push(...splitList(child.text));
  } else if (child.children.length === 1 && LANGUAGES.includes(child.children[0]!.name))
    (draft.expressions ??= {})[child.name] = readWrapped(child, report);
  else if (child.children.length > 0) {
    draft.steps ??= [];
    draft.steps.push(readStep(child, report));
  } else (draft.parts ??= {})[child.name] = { options: optionsOf(child), at: child.at };
}
