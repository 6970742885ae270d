import { duration, flag, integer, text, type Options, type Values } from "caravanserai";
import { LRUCache, Outage } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { catchesClass } from "../errors/matching.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, repeat } from "../runtime/flow.ts";
import type { Action, Flow } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Awaitable } from "../spi/site.ts";
import { classesCaught, namedPredicate, partOf, stepKind, type StepPart, type StepSite } from "../spi/step.ts";
import { noEffect } from "../spi/options.ts";
import { Circuit } from "./circuit.ts";

const MAX_STICKY_KEYS = 100_000;

/** A way of choosing among the branches: a part of the step. */
interface Balancer<O extends Options = Options> extends StepPart<O> {
  create(branches: readonly Flow[], options: Values<O>, step: Step, site: StepSite): Awaitable<Action>;
}

function balancer<const O extends Options>(name: string, description: Balancer<O>): [string, Balancer] {
  return [name, { ...description, aliases: [`${name}LoadBalancer`] }];
}

function rotation(count: number): () => number {
  let last = -1;
  return () => {
    last = (last + 1) % count;
    return last;
  };
}

/** An index, drawn with a chance in proportion to its share. */
function draw(shares: readonly number[]): number {
  let rest = Math.random() * shares.reduce((sum, share) => sum + share, 0);
  for (const [index, share] of shares.entries()) {
    rest -= share;
    if (rest < 0) return index;
  }
  return 0;
}

function sharesOf(option: string, written: string, delimiter: string, count: number): number[] {
  const shares = written.split(delimiter).map(Number);
  const whole = shares.every((share) => Number.isInteger(share) && share >= 0);
  if (shares.length === count && whole && shares.some(Boolean)) return shares;
  throw routeInvalid(`${option} must give a whole number for each of the ${count} branches, not "${written}".`);
}

const weighted = balancer("weighted", {
  options: {
    distributionRatio: text({ doc: "Each branch's share, such as 3,1.", required: true }),
    distributionRatioDelimiter: text({ doc: "What separates the shares.", default: "," }),
    roundRobin: flag({ doc: "Takes the branches in turn, not at random." }),
  },
  create(branches, { distributionRatio: ratio, distributionRatioDelimiter: delimiter, roundRobin }) {
    const shares = sharesOf("distributionRatio", ratio, ratio.includes(delimiter) ? delimiter : ":", branches.length);
    let next = rotation(branches.length);
    let left: number[] = [];
    return (x) => {
      if (!left.some(Boolean)) {
        left = [...shares];
        next = rotation(branches.length);
      }
      let index = roundRobin ? next() : draw(left);
      while (!left[index]) index = next();
      left[index]!--;
      return branches[index]!(x);
    };
  },
});

const sticky = balancer("sticky", {
  options: {},
  holds: ["correlationExpression"],
  async create(branches, _options, step, site) {
    const correlation = step.expressions?.correlationExpression;
    if (!correlation) throw routeInvalid("A sticky balancer needs a <correlationExpression>.");
    const keyOf = await site.expression(correlation);
    const chosen = new LRUCache<string, number>({ maxSize: MAX_STICKY_KEYS, sizeCalculation: () => 1 });
    const next = rotation(branches.length);
    return (x) =>
      andThen(keyOf(x), (value) => {
        const key = toText(value);
        const index = chosen.get(key) ?? next();
        chosen.set(key, index);
        return branches[index]!(x);
      });
  },
});

const failover = balancer("failover", {
  options: {
    roundRobin: flag({ doc: "Starts each message at the next branch, and goes round." }),
    sticky: flag({ doc: "Starts each message at the last branch that worked, and goes round." }),
    turns: text({ doc: "With roundRobin, how many messages in a row start at each branch, such as 3,1." }),
    maximumFailoverAttempts: integer({ doc: "The most further branches to try; -1 for no limit.", default: -1 }),
  },
  omitted: [noEffect("It belongs on <loadBalance>.", "inheritErrorHandler")],
  holds: ["exception", "onWhen"],
  async create(branches, options, step, site) {
    const classes = classesCaught(step);
    const onWhen = await namedPredicate(site, step, "onWhen");
    const goesRound = options.roundRobin || options.sticky;
    const limit = options.maximumFailoverAttempts < 0 ? Infinity : options.maximumFailoverAttempts;
    const turns = options.turns ? sharesOf("turns", options.turns, ",", branches.length) : branches.map(() => 1);
    let latest = -1;
    let turnsLeft = 0;
    let lastGood = 0;
    const firstBranch = (): number => {
      if (options.sticky) return lastGood;
      if (!options.roundRobin) return 0;
      while (turnsLeft === 0) {
        latest = (latest + 1) % branches.length;
        turnsLeft = turns[latest]!;
      }
      turnsLeft--;
      return latest;
    };
    const failsOver = (x: RouteExchange): Awaitable<boolean> =>
      x.exception !== undefined && !x.unit.aborted && catchesClass(classes, x.exception) && (onWhen?.(x) ?? true);
    return (x) => {
      let index = firstBranch();
      let failovers = 0;
      const conclude = (copy: RouteExchange, goesOn: boolean): Awaitable<boolean> => {
        if (goesOn) {
          failovers++;
          index = (index + 1) % branches.length;
          latest = index;
          turnsLeft = Math.max(0, turns[index]! - 1);
          return andThen(copy.finish(), () => true);
        }
        if (copy.exception === undefined) lastGood = index;
        copy.passFinishers(x);
        x.adopt(copy);
        return false;
      };
      return repeat(() => {
        const copy = x.copy();
        return andThen(branches[index]!(copy), () => {
          const hasNext = (goesRound || index + 1 < branches.length) && failovers < limit;
          return andThen(hasNext && failsOver(copy), (goesOn) => conclude(copy, goesOn));
        });
      });
    };
  },
});

const topic = balancer("topic", {
  options: {},
  create: (branches) => (x) => {
    let index = 0;
    return repeat(() => {
      const copy = x.copy();
      const finished = after(branches[index++]!(copy), () => copy.finish());
      return andThen(finished, () => {
        if (copy.exception !== undefined) x.adoptState(copy);
        return index < branches.length && !x.halted;
      });
    });
  },
});

const custom = balancer("custom", {
  options: { ref: text({ doc: "A bean with choose(exchange, count), which gives a branch's index.", required: true }) },
  async create(branches, { ref }, _step, site) {
    const bean = await site.bean<{ choose(x: unknown, count: number): Awaitable<number> }>(ref);
    return (x) =>
      andThen(bean().choose(x, branches.length), (index) => {
        const branch = branches[index];
        if (!branch) throw new RangeError(`The balancer "${ref}" chose branch ${index} of ${branches.length}.`);
        return branch(x);
      });
  },
});

const random = balancer("random", {
  options: {},
  create: (branches) => (x) => branches[Math.floor(Math.random() * branches.length)]!(x),
});

const roundRobin = balancer("roundRobin", {
  options: {},
  create(branches) {
    const next = rotation(branches.length);
    return (x) => branches[next()]!(x);
  },
});

/** Camel 2's. It guards one branch, and counts failures in a row. */
const circuitBreaker = balancer("circuitBreaker", {
  options: {
    threshold: integer({ doc: "How many failures in a row open the circuit.", required: true, min: 1 }),
    halfOpenAfter: duration({ doc: "How long it stays open.", required: true }),
  },
  holds: ["exception"],
  create([branch, second], { threshold, halfOpenAfter }, step, site) {
    if (second) throw routeInvalid("A circuitBreaker balancer guards one step.", "Put several in a <pipeline>.");
    const classes = classesCaught(step);
    const open = { firstMs: halfOpenAfter, longestMs: halfOpenAfter };
    const circuit = new Circuit({ tolerated: threshold - 1, pauseMs: 0, open });
    return (x) => {
      const retryAfterMs = circuit.openForMs;
      if (retryAfterMs > 0) {
        const details = { trouble: "is open", retryAfterMs };
        const outage = new Outage(
          `The circuit breaker of route ${site.routeId}`,
          "its step keeps failing",
          undefined,
          details,
        );
        throw Object.assign(outage, { javaClass: "java.util.concurrent.RejectedExecutionException" });
      }
      return after(branch!(x), () => {
        if (x.exception !== undefined && catchesClass(classes, x.exception)) circuit.failed();
        else circuit.succeeded();
      });
    };
  },
});

const BALANCERS = Object.fromEntries([weighted, sticky, failover, topic, custom, random, roundRobin, circuitBreaker]);

export const loadBalance = stepKind({
  names: ["loadBalance"],
  summary: "Gives each message to one of its steps.",
  shape: {
    steps: "required",
    exceptions: true,
    expressions: ["correlationExpression", "onWhen"],
    parts: BALANCERS,
    label: ["ref"],
  },
  errorHandler: "always",
  options: { ref: text({ doc: "A custom balancer." }) },
  async compile(written, { ref }, site) {
    const step = ref && !written.parts ? { ...written, parts: { custom: { options: { ref } } } } : written;
    for (const [name, policy] of Object.entries(BALANCERS)) {
      const options = partOf(site, step, name, policy);
      if (!options) continue;
      // These two bring every message to each branch that it needs.
      site.node.chooses = name !== "failover" && name !== "topic";
      return policy.create(await site.branches(step.steps), options, step, site);
    }
    throw routeInvalid("<loadBalance> needs a policy.", `Add one of: ${Object.keys(BALANCERS).join(", ")}.`);
  },
});
