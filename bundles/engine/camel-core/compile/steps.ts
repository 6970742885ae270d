import { Problem, type Options, type Values } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { Expression, Step } from "caravanserai/routes";
import { after } from "../runtime/flow.ts";
import { StepNode, type Action } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import { shapeOf, StepKind, type StepShape } from "../spi/step.ts";
import type { CompilerSite } from "./frame.ts";
import { isSetTo, readSettings } from "./settings.ts";

const MAX_LABEL = 120;

function expressionLabel({ language, text, options }: Expression): string {
  return `${language}{${(text?.trim() || [options?.token, options?.ref, options?.method].filter((part) => typeof part === "string").join(".")).replaceAll(/\s+/g, " ")}}`;
}

function labelOf(site: CompilerSite, step: Step, kind: StepKind | undefined): string {
  const shape = kind?.shape;
  const shown = shape?.label ?? (shape?.shorthand ? [shape.shorthand] : []);
  const spellings = shown.flatMap((name) => [name, ...(kind?.options[name]?.aliases ?? [])]);
  const details = [
    ...spellings.map((name) => step.options?.[name]),
    step.expression && expressionLabel(step.expression),
    step.dataFormat?.name,
    ...(step.exceptions ?? []),
  ];
  const text = site.mask(details.filter((part) => typeof part === "string").join(", ") || (step.description ?? ""));
  if (text === "") return step.kind;
  return `${step.kind}[${text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL)}…` : text}]`;
}

/** Adds a step's node below the site's, and returns the site of that step. */
export function enterStep(site: CompilerSite, step: Step, kind: StepKind | undefined): CompilerSite {
  const { counts, visited } = site.frame;
  counts.set(step.kind, (counts.get(step.kind) ?? 0) + 1);
  visited.add(step);
  const at = step.at ?? site.at;
  const node = new StepNode(
    site.route,
    step.id ?? `${step.kind}${counts.get(step.kind)}`,
    step.kind,
    labelOf(site, step, kind),
    at,
  );
  node.conditional = site.node.conditional || site.node.chooses;
  site.node.children.push(node);
  return site.with({ node, at, holder: undefined });
}

export function stepOptions<O extends Options>(site: CompilerSite, step: Step, kind: StepKind<O>): Values<O> {
  return readSettings(site.build, step, kind, `<${step.kind}>`, ["inheritErrorHandler", "disabled"]);
}

function unknownStep(site: CompilerSite, { kind }: Step): Problem {
  const hint = didYouMean(kind, site.offered(StepKind, "step"));
  return new Problem("ELEMENT_UNKNOWN", { message: `There is no step "${kind}".`, hint });
}

function checkShape(site: CompilerSite, step: Step, shape: StepShape): void {
  if (shape.parent) throw routeInvalid(`<${step.kind}> belongs directly inside <${shape.parent}>.`);
  if (step.steps?.length) {
    if (!shape.steps) throw routeInvalid(`<${step.kind}> cannot hold steps.`);
    return;
  }
  const details = { message: `<${step.kind}> holds no steps.`, hint: "The steps that it governs go inside it." };
  if (shape.steps === "required") throw new Problem("ROUTE_INVALID", details);
  if (shape.steps === "expected") site.report(new Problem("NO_EFFECT", { ...details, severity: "warning" }));
}

/** A parent compiles its clauses, such as `when`, itself, so it must not see those that are turned off. */
function withoutDisabled(step: Step): Step {
  const disabled = step.steps?.filter((child) => isSetTo(child, "disabled", true)) ?? [];
  if (disabled.length === 0) return step;
  return { ...step, steps: step.steps!.filter((child) => !disabled.includes(child)) };
}

async function actionOf(site: CompilerSite, step: Step, kind: StepKind | undefined): Promise<Action> {
  if (!kind) throw unknownStep(site, step);
  checkShape(site, step, shapeOf(kind));
  const options = stepOptions(site, step, kind);
  if (kind.compile) return kind.compile(withoutDisabled(step), options, site);
  if (!kind.create) throw routeInvalid(`The kind of step "${step.kind}" has neither compile nor create.`);
  if (site.running) return kind.create(step, options, site);
  for (const expression of [step.expression, ...Object.values(step.expressions ?? {})])
    if (expression) await site.expression(expression);
  await kind.prepare?.(step, options, site);
  return () => undefined;
}

function findKind(site: CompilerSite, step: Step): Promise<StepKind | undefined> {
  return site.extension(StepKind, "step", step.kind);
}

/** Under `serai check`, a step that is wrong must not hide what is wrong inside it. */
async function checkLeftOut(site: CompilerSite, step: Step): Promise<void> {
  for (const child of step.steps ?? []) {
    if (isSetTo(child, "disabled", true)) continue;
    const parent = (await findKind(site, child))?.shape?.parent;
    const isClause = parent !== undefined && parent !== "route";
    if (site.frame.visited.has(child) || isClause) await checkLeftOut(site, child);
    else await compileSteps(site, [child]);
  }
}

async function compileStep(outer: CompilerSite, step: Step, kind: StepKind | undefined): Promise<StepNode> {
  const inner = isSetTo(step, "inheritErrorHandler", false) ? outer.with({ handler: undefined }) : outer;
  const site = enterStep(inner, step, kind);
  const { node } = site;
  const { intercept } = site.frame;
  const action = (await site.guard(() => actionOf(site, step, kind))) ?? node.action;
  if (!site.running) await checkLeftOut(site, step);
  node.action = intercept ? (x) => after(intercept(x), () => (x.halted ? undefined : action(x))) : action;
  const isAsked = kind?.errorHandler !== "if asked" || isSetTo(step, "inheritErrorHandler", true);
  if (kind?.errorHandler !== "never" && isAsked)
    node.handler = (kind?.errorHandler === "always" ? outer : site).frame.handler;
  if (!kind?.staysInside) node.callsOut ||= step.data !== undefined || !site.build.builtIns.has(`step:${step.kind}`);
  node.retries = node.handler?.retries === true;
  return node;
}

export async function compileSteps(site: CompilerSite, steps: readonly Step[]): Promise<StepNode[]> {
  const nodes: StepNode[] = [];
  // A bean that the parent's expression lacks is the parent's failure, and not that of the first step inside it.
  await site.build.guard(site.at, () => undefined);
  for (const [index, step] of steps.entries()) {
    site.frame.visited.add(step);
    if (isSetTo(step, "disabled", true)) continue;
    const kind = await site.build.guard(step.at ?? site.at, () => findKind(site, step));
    const holds = kind?.shape?.steps;
    if (holds === "own and following" || (holds === "following" && !step.steps?.length)) {
      const governed = [...(step.steps ?? []), ...steps.slice(index + 1)];
      return [...nodes, await compileStep(site, { ...step, steps: governed }, kind)];
    }
    nodes.push(await compileStep(site, step, kind));
  }
  return nodes;
}
