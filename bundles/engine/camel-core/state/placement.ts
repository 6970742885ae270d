// Where a step keeps its state, and under which name.
import { createHash } from "node:crypto";
import type { Expression, Step } from "caravanserai/routes";
import type { StepSite } from "../spi/step.ts";
import type { RouteStore, StateKind } from "./store.ts";

const OWN_JOURNAL = "journal:";
/** A string, a property, or a name with the digits that a compiler may add to it. */
const CODE_TOKEN = /(["'`])(?:\\.|(?!\1).)*\1|\.\w+|([A-Za-z_$]+)\d+\b|(\s+)/gs;

export interface StateName {
  readonly name: string;
  /** For a step without an id: its name by position, under which version 0.1 kept its state. */
  readonly formerName: string | undefined;
}

/** The repository that a step names, else the cluster's. Nothing stands for this container's journal. */
export function repositoryName(site: StepSite, written: string | undefined): string | undefined {
  if (written) return written === OWN_JOURNAL ? undefined : written;
  return site.sharedState()?.repository;
}

/** The same for an expression in every revision and every container, however its file is laid out. */
export function expressionIdentity({ language, text, value, options = {}, run }: Expression): string {
  if (run) return String(run).replaceAll(CODE_TOKEN, (token, _quote, name, space) => (space ? "" : (name ?? token)));
  const written = Object.entries(options).filter(([, option]) => typeof option !== "object" && option !== undefined);
  const settings = written.map(([name, option]) => `${name}=${String(option)}`).sort();
  return [language, text?.trim() ?? String(value), ...settings].join(" ");
}

/**
 * A step with no id is known by its kind and by what it does, so that a step which is added before it takes nothing
 * over.
 */
export function stateName(site: StepSite, step: Step, whatItDoes: string): StateName {
  const positional = `${site.deployment.bundle.name}/${site.stepId}`;
  if (step.id !== undefined) return { name: positional, formerName: undefined };
  const digest = createHash("sha256").update(whatItDoes).digest("hex").slice(0, 8);
  const first = `${positional.slice(0, -site.node.id.length)}${step.kind}-${digest}`;
  const { claimed } = site.deployment;
  let name = first;
  for (let count = 2; claimed.has(name); count++) name = `${first}-${count}`;
  claimed.add(name);
  return { name, formerName: positional };
}

/** State under the former name goes to the first step that asks for it, and stays with that step. */
function resolveFormerName(store: RouteStore, kind: StateKind, { name, formerName }: StateName): string {
  const aliases = store.map<string>(`${kind}-aliases/1`);
  const alias = aliases.get(name);
  if (alias !== undefined || formerName === undefined) return alias ?? name;
  const isFree = !aliases.has(formerName) && store.stateOf(kind, name).size === 0;
  if (!isFree || store.stateOf(kind, formerName).size === 0) return name;
  aliases.set(name, formerName);
  aliases.set(formerName, formerName);
  return formerName;
}

/** The name of a running step's state in the journal. The revision is noted as its owner. */
export function claimState(site: StepSite, kind: StateKind, name: StateName): string {
  const stored = resolveFormerName(site.engine.store, kind, name);
  site.deployment.claimed.add(`${kind} ${stored}`);
  return stored;
}
