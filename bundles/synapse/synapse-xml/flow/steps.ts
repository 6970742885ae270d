// Mediators are steps of the route model. They share one kind, whose `data` says what each does.
import type { XmlElement } from "caravanserai/internal";
import {
  stepKind,
  type Awaitable,
  type PreparingSite,
  type Processor,
  type StepKind,
  type StepSite,
} from "caravanserai/camel-core";
import type { ExchangeFunction, Expression, Step } from "caravanserai/routes";

export interface Work {
  /** The steps inside it, which `create` compiles through its site. */
  readonly steps?: readonly (Step | undefined)[];
  /** It acts on an outside system or answers the caller, so what the flow has sent so far must be on disk first. */
  readonly callsOut?: boolean;
  prepare?(site: PreparingSite): unknown;
  create(site: StepSite): Awaitable<Processor>;
}

export const synapseStep: StepKind = stepKind({
  names: ["synapse"],
  summary: "A mediator or endpoint of a Synapse file. It cannot be written in a route.",
  options: {},
  staysInside: true,
  prepare: ({ data }, _options, site) => (data as Work).prepare?.(site),
  create({ data }, _options, site) {
    site.node.callsOut ||= (data as Work).callsOut === true;
    return (data as Work).create(site);
  },
});

/** `detail` follows the element's name in lists and traces. */
export function step(element: XmlElement, detail: string | undefined, what: Work | Processor): Step {
  const work: Work = typeof what === "function" ? { create: () => what } : what;
  const steps = work.steps?.filter((inner) => inner !== undefined);
  return {
    kind: "synapse",
    at: element.at,
    description: detail ? `${element.name} ${detail}` : element.name,
    steps,
    data: work,
  };
}

/** One of the engine's own steps, shown under the element's name. */
export function engineStep(element: XmlElement, kind: string, rest: Omit<Step, "kind">): Step {
  return { kind, at: element.at, description: element.name, ...rest };
}

/** `text` stands for it in lists and traces. */
export function computed(text: string, run: ExchangeFunction): Expression {
  return { language: "synapse", text, run };
}

export function block(element: XmlElement, steps: readonly Step[]): Step {
  return step(element, undefined, { steps, create: (site) => compile(site, ...steps) });
}

export async function compile(site: StepSite, ...steps: readonly Step[]): Promise<Processor> {
  return steps.length === 0 ? () => undefined : site.steps(steps);
}

export async function compileOptional(site: StepSite, inner: Step | undefined): Promise<Processor | undefined> {
  return inner && compile(site, inner);
}
