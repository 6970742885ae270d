import type { Step } from "caravanserai/routes";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import type { Flow, StepNode } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Predicate } from "../spi/site.ts";
import { expressionOf, stepKind, type StepSite } from "../spi/step.ts";
import { noEffect } from "../spi/options.ts";

export const when = stepKind({
  names: ["when"],
  summary: "A branch of a choice.",
  shape: { expression: "required", steps: "optional", parent: "choice" },
  options: {},
});

export const otherwise = stepKind({
  names: ["otherwise"],
  summary: "The branch of a choice that is taken when no other is.",
  shape: { steps: "optional", parent: "choice" },
  options: {},
});

interface Branch {
  readonly node: StepNode;
  readonly test: Predicate | undefined;
  readonly flow: Flow;
}

async function compileBranch(outer: StepSite, step: Step): Promise<Branch> {
  if (step.kind !== "when" && step.kind !== "otherwise")
    throw routeInvalid(`<choice> holds only <when> and <otherwise>, not <${step.kind}>.`, undefined, step.at);
  const { site } = outer.clause(step, step.kind === "when" ? when : otherwise);
  return {
    node: site.node,
    test: step.kind === "when" ? await site.predicate(expressionOf(step)) : undefined,
    flow: await site.steps(step.steps),
  };
}

function take({ node, flow }: Branch, x: RouteExchange): Wait {
  node.total++;
  return flow(x);
}

export const choose = stepKind({
  names: ["choice"],
  summary: "Takes the first branch whose predicate holds.",
  shape: { steps: "optional" },
  options: {},
  omitted: [noEffect("The branch is chosen for each message.", "precondition")],
  async compile({ steps = [] }, _options, site) {
    const branches: Branch[] = [];
    const otherwiseLast = steps.toSorted(
      (first, second) => Number(first.kind === "otherwise") - Number(second.kind === "otherwise"),
    );
    for (const step of otherwiseLast) branches.push(await compileBranch(site, step));
    if (branches.filter(({ test }) => !test).length > 1) throw routeInvalid("<choice> has more than one <otherwise>.");
    const from = (x: RouteExchange, first: number): Wait => {
      for (let index = first; index < branches.length; index++) {
        const branch = branches[index]!;
        const holds = branch.test === undefined || branch.test(x);
        if (holds === true) return take(branch, x);
        if (holds !== false) return holds.then((settled) => (settled ? take(branch, x) : from(x, index + 1)));
      }
      return undefined;
    };
    return (x) => from(x, 0);
  },
});
