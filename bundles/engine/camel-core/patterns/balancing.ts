import { flag, integer, text, type Options, type Values } from "caravanserai";
import { forgetOldest } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { routeInvalid } from "../compile/build.ts";
import { readSettings } from "../compile/settings.ts";
import type { RouteSite } from "../compile/site.ts";
import { compileSteps } from "../compile/steps.ts";
import { classesCaught } from "../errors/compile.ts";
import { catchesClass } from "../errors/matching.ts";
import { after, andThen, repeat } from "../runtime/flow.ts";
import type { Action, StepNode } from "../runtime/step-node.ts";
import type { Awaitable } from "../spi/site.ts";
import { toText } from "caravanserai/values";
import { pattern, type Patterns } from "./pattern.ts";

const MAX_STICKY_KEYS = 100_000;

interface Setup {
  readonly nodes: readonly StepNode[];
  readonly step: Step;
  readonly site: RouteSite;
  options<const O extends Options>(options: O): Values<O>;
}

function rotation(count: number): () => number {
  let last = -1;
  return () => (last = (last + 1) % count);
}

function weighted({ nodes, options }: Setup): Action {
  const { distributionRatio, distributionRatioDelimiter, roundRobin } = options({
    distributionRatio: text({ doc: "Each branch's share, such as 3,1.", required: true }),
    distributionRatioDelimiter: text({ doc: "What separates the shares.", default: "," }),
    roundRobin: flag({ doc: "Takes the branches in turn, not at random." }),
  });
  const shares = distributionRatio
    .split(distributionRatio.includes(distributionRatioDelimiter) ? distributionRatioDelimiter : ":")
    .map(Number);
  if (
    shares.length !== nodes.length ||
    !shares.every((share) => Number.isInteger(share) && share >= 0) ||
    !shares.some(Boolean)
  ) {
    throw routeInvalid(
      `distributionRatio must give a whole number for each of the ${nodes.length} branches, not "${distributionRatio}".`,
    );
  }
  let next = rotation(nodes.length);
  let left: number[] = [];
  const atRandom = (): number => {
    let draw = Math.random() * left.reduce((sum, share) => sum + share, 0);
    return left.findIndex((share) => (draw -= share) < 0);
  };
  return (x) => {
    if (!left.some(Boolean)) [left, next] = [[...shares], rotation(nodes.length)];
    let index = roundRobin ? next() : atRandom();
    while (!left[index]) index = next();
    left[index]!--;
    return nodes[index]!.run(x);
  };
}

async function sticky({ nodes, step, site }: Setup): Promise<Action> {
  if (!step.expressions?.correlationExpression)
    throw routeInvalid("A sticky balancer needs a <correlationExpression>.");
  const keyOf = await site.expression(step.expressions.correlationExpression);
  const chosen = new Map<string, number>();
  const next = rotation(nodes.length);
  return (x) =>
    andThen(keyOf(x), (value) => {
      const key = toText(value);
      if (!chosen.has(key)) chosen.set(key, next());
      forgetOldest(chosen, MAX_STICKY_KEYS);
      return nodes[chosen.get(key)!]!.run(x);
    });
}

function failover({ nodes, step, options }: Setup): Action {
  const {
    roundRobin,
    sticky: staysWithGood,
    maximumFailoverAttempts: limit,
  } = options({
    roundRobin: flag({ doc: "Starts each message at the next branch, and goes round." }),
    sticky: flag({ doc: "Starts each message at the last branch that worked, and goes round." }),
    maximumFailoverAttempts: integer({ doc: "The most further branches to try; -1 for no limit.", default: -1 }),
    inheritErrorHandler: flag({ doc: "Belongs on <loadBalance>." }),
  });
  const classes = classesCaught(step);
  let latest = -1;
  let lastGood = 0;
  return (x) => {
    let index = staysWithGood ? lastGood : roundRobin ? (latest = (latest + 1) % nodes.length) : 0;
    let failovers = 0;
    return repeat(() => {
      const copy = x.copy();
      return andThen(nodes[index]!.run(copy), () => {
        const hasNext = roundRobin || staysWithGood || index + 1 < nodes.length;
        if (
          copy.exception !== undefined &&
          hasNext &&
          !x.unit.aborted &&
          catchesClass(classes, copy.exception) &&
          (limit < 0 || failovers++ < limit)
        ) {
          latest = index = (index + 1) % nodes.length;
          return andThen(copy.finish(), () => true);
        }
        if (copy.exception === undefined) lastGood = index;
        copy.handOver(x);
        x.adopt(copy);
        return false;
      });
    });
  };
}

function topic({ nodes }: Setup): Action {
  return (x) => {
    let index = 0;
    return repeat(() => {
      const copy = x.copy();
      return andThen(
        after(nodes[index++]!.run(copy), () => copy.finish()),
        () => {
          if (copy.exception !== undefined) x.adoptState(copy);
          return index < nodes.length && !x.halted;
        },
      );
    });
  };
}

async function custom({ nodes, site, options }: Setup): Promise<Action> {
  const { ref } = options({
    ref: text({ doc: "A bean with choose(exchange, count), which gives a branch's index.", required: true }),
  });
  const bean = await site.bean<{ choose(x: unknown, count: number): Awaitable<number> }>(ref);
  return (x) =>
    andThen(bean().choose(x, nodes.length), (index) => {
      if (!nodes[index]) throw new RangeError(`The balancer "${ref}" chose branch ${index} of ${nodes.length}.`);
      return nodes[index].run(x);
    });
}

const BALANCERS: Readonly<Record<string, (setup: Setup) => Awaitable<Action>>> = {
  weighted,
  sticky,
  failover,
  topic,
  custom,
  random:
    ({ nodes }) =>
    (x) =>
      nodes[Math.floor(Math.random() * nodes.length)]!.run(x),
  roundRobin({ nodes }) {
    const next = rotation(nodes.length);
    return (x) => nodes[next()]!.run(x);
  },
};

const loadBalance = pattern({
  options: { ref: text({ doc: "A custom balancer." }) },
  async compile(step, { ref }, site) {
    const [written, part] = Object.entries(step.parts ?? {})[0] ?? (ref ? ["custom", { options: { ref } }] : []);
    const create = BALANCERS[written?.replace(/LoadBalancer$/, "") ?? ""];
    if (!create)
      throw routeInvalid("<loadBalance> needs a policy.", `Add one of: ${Object.keys(BALANCERS).join(", ")}.`);
    const nodes = await compileSteps(site, step.steps!);
    return create({
      nodes,
      step,
      site,
      options: (options) => readSettings(site.build, part, options, { subject: `<${written}>` }),
    });
  },
});

export const PATTERNS: Patterns = { loadBalance };
