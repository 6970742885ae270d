import { flag, text } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { routeInvalid } from "../compile/build.ts";
import { finallyDo } from "../compile/producers.ts";
import { exchangePattern } from "../compile/settings.ts";
import type { RouteSite } from "../compile/site.ts";
import { enterStep, expressionOf, stepOptions } from "../compile/steps.ts";
import { andThen, repeat, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Flow, StepNode } from "../runtime/step-node.ts";
import type { Predicate } from "../spi/site.ts";
import { converterFor, javaError } from "caravanserai/values";
import { pattern, type Patterns } from "./pattern.ts";

interface Branch {
  readonly node: StepNode;
  readonly test: Predicate | undefined;
  readonly flow: Flow;
}

export const toCount = converterFor("Long") as (value: unknown) => number | null;

async function compileBranch(outer: RouteSite, step: Step): Promise<Branch> {
  if (step.kind !== "when" && step.kind !== "otherwise")
    throw routeInvalid(`<choice> holds only <when> and <otherwise>, not <${step.kind}>.`, undefined, step.at);
  const site = enterStep(outer, step);
  stepOptions(site, step, {});
  return {
    node: site.node,
    test: step.kind === "when" ? await site.predicate(expressionOf(step)) : undefined,
    flow: await site.flow(step.steps),
  };
}

function take({ node, flow }: Branch, x: RouteExchange): Wait {
  node.total++;
  return flow(x);
}

const choose = pattern({
  options: { precondition: flag({ doc: "The branch is still chosen for each message." }) },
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

const filter = pattern({
  options: { statusPropertyName: text({ doc: "A property that gets whether the message passed." }) },
  async compile(step, { statusPropertyName }, site) {
    const test = await site.predicate(expressionOf(step));
    const flow = await site.flow(step.steps);
    return (x) =>
      andThen(test(x), (passes) => {
        if (statusPropertyName) x.properties.set(statusPropertyName, passes);
        return passes ? flow(x) : undefined;
      });
  },
});

/** Nothing that the round before has set is left. */
function startAgain(x: RouteExchange, start: RouteExchange): void {
  for (const name of x.properties.keys()) if (!start.properties.has(name)) x.properties.delete(name);
  x.variables.clear();
  x.adopt(start);
}

function roundsOf(count: unknown): number {
  const rounds = toCount(count);
  if (rounds === null)
    throw javaError("RuntimeCamelException", "The expression of <loop> is null, and a number of rounds is needed.");
  return rounds;
}

const loop = pattern({
  options: {
    copy: flag({ doc: "Starts each round from the message as it came." }),
    doWhile: flag({ doc: "The expression is a predicate that is tested before each round." }),
    breakOnShutdown: flag({ doc: "Ends the loop when a drain begins." }),
  },
  async compile(step, { copy, doWhile, breakOnShutdown }, site) {
    const evaluate = await (doWhile ? site.predicate(expressionOf(step)) : site.expression(expressionOf(step)));
    const flow = await site.flow(step.steps);
    const run = (x: RouteExchange, size: number | undefined): Wait => {
      if (size !== undefined) x.properties.set("CamelLoopSize", size);
      const start = copy ? x.copy() : undefined;
      let index = 0;
      const round = (more: unknown): boolean | Promise<boolean> => {
        if (!more) return false;
        if (start && index > 0) startAgain(x, start);
        x.properties.set("CamelLoopIndex", index++);
        return andThen(flow(x), () => true);
      };
      return repeat(
        () =>
          !x.halted &&
          !x.unit.aborted &&
          !(breakOnShutdown && site.deployment.paused) &&
          andThen(size === undefined ? evaluate(x) : index < size, round),
      );
    };
    return (x) => (doWhile ? run(x, undefined) : andThen(evaluate(x), (count) => run(x, roundsOf(count))));
  },
});

export const CONTROL: Patterns = {
  choice: choose,
  filter,
  loop,
  pipeline: pattern({ options: {}, compile: (step, _options, site) => site.flow(step.steps) }),
  step: pattern({
    options: {},
    async compile(step, _options, site) {
      const flow = await site.flow(step.steps);
      return (x) => {
        const outer = x.property("CamelStepId");
        x.properties.set("CamelStepId", site.node.id);
        return finallyDo(flow, x, () =>
          outer === undefined ? x.properties.delete("CamelStepId") : x.properties.set("CamelStepId", outer),
        );
      };
    },
  }),
  stop: pattern({ options: {}, compile: () => (x) => x.stop() }),
  setExchangePattern: pattern({
    options: { pattern: exchangePattern({ doc: "Whether later endpoints are asked for a reply.", required: true }) },
    compile: (_step, options) => (x) => {
      x.pattern = options.pattern;
    },
  }),
};
