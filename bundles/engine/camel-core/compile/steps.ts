import { Problem, type Options, type Values } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { BuiltInStepKind, Expression, Step } from "caravanserai/routes";
import { STEP_SHAPES } from "../model/shapes.ts";
import { findPattern } from "../patterns/index.ts";
import { after } from "../runtime/flow.ts";
import { StepNode, type Action } from "../runtime/step-node.ts";
import { watch } from "../runtime/watch.ts";
import { StepKind } from "../spi/extensions.ts";
import { routeInvalid } from "./build.ts";
import { isSetTo, readSettings } from "./settings.ts";
import type { RouteSite } from "./site.ts";

/** For the steps of Camel's that are not built in. A bundle may still add them. */
const REMEDIES = new Map([
  ...["circuitBreaker", "hystrix", "onFallback"].map(
    (kind) => [kind, "Use doTry with doCatch, or a failover loadBalance."] as const,
  ),
  ["serviceCall", "Use a loadBalance over the service's addresses."],
  ["saga", "Use transacted, or undo the work in onException."],
]);

/** Without children of their own, these govern the steps that follow them. */
const TAKE_THE_REST = new Set(["transacted", "policy", "threads", "resequence", "sample"]);
const NEED_CHILDREN = new Set([
  "filter",
  "split",
  "aggregate",
  "idempotentConsumer",
  "multicast",
  "loadBalance",
  "loop",
]);
/** Camel 2 ran such files. */
const HARMLESS_WHEN_EMPTY = new Set(["filter", "loop"]);
const PARENTS: Readonly<Record<string, string>> = {
  when: "choice",
  otherwise: "choice",
  doCatch: "doTry",
  doFinally: "doTry",
};
const MAX_LABEL = 120;

function expressionLabel({ language, text, options }: Expression): string {
  return `${language}{${(text?.trim() || [options?.token, options?.ref, options?.method].filter((part) => typeof part === "string").join(".")).replaceAll(/\s+/g, " ")}}`;
}

function labelOf({ kind, options = {}, expression, exceptions, dataFormat, description }: Step): string {
  const named = [
    "uri",
    "name",
    "headerName",
    "propertyName",
    "ref",
    "beanType",
    "method",
    "message",
    "type",
    "pattern",
  ].map((name) => options[name]);
  const details = [...named, expression && expressionLabel(expression), dataFormat?.name, ...(exceptions ?? [])].filter(
    (part) => typeof part === "string",
  );
  const text = watch.mask(details.join(", ") || (description ?? ""));
  return text === "" ? kind : `${kind}[${text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL)}…` : text}]`;
}

/** Adds a step's node below the site's, and returns the site of that step. */
export function enterStep(site: RouteSite, step: Step): RouteSite {
  const { counts, visited } = site.frame;
  counts.set(step.kind, (counts.get(step.kind) ?? 0) + 1);
  visited.add(step);
  const at = step.at ?? site.at;
  const node = new StepNode(
    site.route,
    step.id ?? `${step.kind}${counts.get(step.kind)}`,
    step.kind,
    labelOf(step),
    at,
  );
  site.node.children.push(node);
  return site.with({ node, at });
}

export function stepOptions<O extends Options>(
  site: RouteSite,
  step: Step,
  options: O,
  inert?: readonly string[],
): Values<O> {
  return readSettings(site.build, step, options, {
    subject: `<${step.kind}>`,
    elsewhere: ["inheritErrorHandler", "disabled"],
    inert,
  });
}

/** A step's unnamed expression, which it must have. */
export function expressionOf(step: Step): Expression {
  if (step.expression) return step.expression;
  throw routeInvalid(`<${step.kind}> needs an expression.`, "Give it one, such as <simple> or <constant>.", step.at);
}

async function contributed(site: RouteSite, step: Step): Promise<Action | undefined> {
  const kind = await site.build.extension(StepKind, "step", step.kind);
  if (!kind) return undefined;
  const options = stepOptions(site, step, kind.options);
  if (site.running) return kind.create(step, options, site);
  for (const expression of [step.expression, ...Object.values(step.expressions ?? {})])
    if (expression) await site.expression(expression);
  await kind.prepare?.(step, options, site);
  return () => undefined;
}

async function actionOf(site: RouteSite, step: Step): Promise<Action> {
  const pattern = await findPattern(step.kind);
  const added = pattern ? undefined : await contributed(site, step);
  if (added) return added;
  if (pattern) {
    if (NEED_CHILDREN.has(step.kind) && !step.steps?.length) {
      const details = { message: `<${step.kind}> holds no steps.`, hint: "The steps that it governs go inside it." };
      if (!HARMLESS_WHEN_EMPTY.has(step.kind)) throw new Problem("ROUTE_INVALID", details);
      site.report(new Problem("NO_EFFECT", { ...details, severity: "warning" }));
    }
    if (step.steps?.length && !STEP_SHAPES[step.kind as BuiltInStepKind].steps)
      throw routeInvalid(`<${step.kind}> cannot hold steps.`);
    return pattern.compile(step, stepOptions(site, step, pattern.options, pattern.inert), site);
  }
  if (step.kind in STEP_SHAPES)
    throw routeInvalid(`<${step.kind}> belongs directly inside <${PARENTS[step.kind] ?? "route"}>.`);
  if (REMEDIES.has(step.kind))
    throw new Problem("ELEMENT_UNSUPPORTED", {
      message: `Camel's step "${step.kind}" is not supported.`,
      hint: REMEDIES.get(step.kind),
    });
  const hint = didYouMean(step.kind, [...Object.keys(STEP_SHAPES), ...site.build.offered(StepKind)]);
  throw new Problem("ELEMENT_UNKNOWN", { message: `There is no step "${step.kind}".`, hint });
}

/** Under `serai check`, a step that is wrong must not hide what is wrong inside it. */
async function checkLeftOut(site: RouteSite, step: Step): Promise<void> {
  for (const child of step.steps ?? []) {
    if (site.frame.visited.has(child)) await checkLeftOut(site, child);
    else if (child.kind in PARENTS) await checkLeftOut(site, child);
    else await compileSteps(site, [child]);
  }
}

async function compileStep(outer: RouteSite, step: Step): Promise<StepNode> {
  const site = enterStep(
    isSetTo(step, "inheritErrorHandler", false) ? outer.with({ handler: undefined }) : outer,
    step,
  );
  const {
    node,
    frame: { intercept },
  } = site;
  const action = (await site.build.guard(site.at, () => actionOf(site, step))) ?? node.action;
  if (!site.running) await checkLeftOut(site, step);
  node.action = intercept ? (x) => after(intercept(x), () => (x.halted ? undefined : action(x))) : action;
  // A balancer that hides the handler from its branches still answers to it. doTry hides it for good.
  node.handler = step.kind === "doTry" ? undefined : (step.kind === "loadBalance" ? outer : site).frame.handler;
  node.retries = node.handler?.retries === true;
  return node;
}

export async function compileSteps(site: RouteSite, steps: readonly Step[]): Promise<StepNode[]> {
  const nodes: StepNode[] = [];
  for (const [index, step] of steps.entries()) {
    site.frame.visited.add(step);
    if (isSetTo(step, "disabled", true)) continue;
    if (TAKE_THE_REST.has(step.kind) && !step.steps?.length)
      return [...nodes, await compileStep(site, { ...step, steps: steps.slice(index + 1) })];
    nodes.push(await compileStep(site, step));
  }
  return nodes;
}
