import { choice, duration, flag, integer, text } from "caravanserai";
import { parseDuration } from "caravanserai/internal";
import { routeInvalid } from "../compile/build.ts";
import { expressionOf } from "../compile/steps.ts";
import { holdFor, runDetached } from "../runtime/admission.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { isNothing, javaError, toText } from "caravanserai/values";
import { toCount } from "./control.ts";
import { pattern, type Patterns } from "./pattern.ts";
import { poolSize } from "./splitting.ts";

const NEVER_BLOCKS = {
  asyncDelayed: flag({ doc: "A wait never blocks other work." }),
  callerRunsWhenRejected: flag({ doc: "A wait is never rejected." }),
};
const UNITS = {
  nanoseconds: 1e-6,
  microseconds: 1e-3,
  milliseconds: 1,
  seconds: 1e3,
  minutes: 6e4,
  hours: 36e5,
  days: 864e5,
};

/** Lets a limited number of exchanges in at once, and the rest in the order of their coming. */
class Turnstile {
  inside = 0;
  /** Two stacks make the queue, since `shift` copies a long array. */
  #arriving: (() => void)[] = [];
  #next: (() => void)[] = [];

  enter(limit: number): Wait {
    if (this.inside >= limit) return new Promise((resolve) => this.#arriving.push(resolve));
    this.inside++;
    return undefined;
  }

  leave(): void {
    if (this.#next.length === 0 && this.#arriving.length > 0) {
      this.#next = this.#arriving.reverse();
      this.#arriving = [];
    }
    const next = this.#next.pop();
    if (next) next();
    else this.inside--;
  }
}

const delay = pattern({
  options: NEVER_BLOCKS,
  inert: ["executorService"],
  async compile(step, _options, site) {
    const evaluate = await site.expression(expressionOf(step));
    const flow = await site.flow(step.steps);
    const millisecondsOf = (value: unknown): number => {
      try {
        return isNothing(value) ? 0 : parseDuration(toText(value));
      } catch {
        throw javaError("NumberFormatException", `"${toText(value)}" is not a delay such as 500 or 5s.`);
      }
    };
    return (x) =>
      andThen(evaluate(x), (value) =>
        after(millisecondsOf(value) > 0 ? site.deployment.sleep(millisecondsOf(value)) : undefined, () => flow(x)),
      );
  },
});

const throttle = pattern({
  options: {
    ...NEVER_BLOCKS,
    timePeriodMillis: duration({ doc: "The period in which that many may pass.", default: "1s" }),
    rejectExecution: flag({ doc: "Fails a message that would have to wait." }),
    maximumRequestsPerPeriod: integer({ doc: "The limit, in place of an expression.", min: 1 }),
    mode: choice(["TotalRequests", "ConcurrentRequests"], {
      doc: "Limits the rate, or the messages in flight.",
      default: "TotalRequests",
    }),
  },
  inert: ["executorService"],
  async compile(step, options, site) {
    const limitOf = options.maximumRequestsPerPeriod
      ? () => options.maximumRequestsPerPeriod
      : await site.expression(expressionOf(step));
    const keyOf = step.expressions?.correlationExpression
      ? await site.expression(step.expressions.correlationExpression)
      : () => "";
    const flow = await site.flow(step.steps);
    const gates = new Map<string, Turnstile>();
    let lastLimit: number | null = null;
    const pass = (x: RouteExchange, key: string, limit: number): Wait => {
      const gate = gates.get(key) ?? new Turnstile();
      gates.set(key, gate);
      if (options.rejectExecution && gate.inside >= limit)
        throw javaError("ThrottlerRejectedExecutionException", `Exceeded the throttle's limit of ${limit}.`);
      const leave = (): void => {
        gate.leave();
        if (gate.inside === 0) gates.delete(key);
      };
      return after(gate.enter(limit), () => {
        if (options.mode === "ConcurrentRequests") x.onFinish(leave);
        else setTimeout(leave, options.timePeriodMillis).unref();
        return flow(x);
      });
    };
    return (x) =>
      andThen(limitOf(x), (value) =>
        andThen(keyOf(x), (key) => {
          lastLimit = toCount(value) ?? lastLimit;
          if (lastLimit === null || lastLimit < 1)
            throw javaError("IllegalArgumentException", `A throttle's limit must be 1 or more, not ${lastLimit}.`);
          return pass(x, toText(key), lastLimit);
        }),
      );
  },
});

const threads = pattern({
  options: {
    poolSize: integer({ doc: "How many messages the following steps work on at once; 10 by default.", min: 1 }),
    maxPoolSize: integer({ doc: "Stands before poolSize.", min: 1 }),
    executorService: text({ doc: "A thread pool, whose size is taken.", aliases: ["executorServiceRef"] }),
  },
  inert: [
    "maxQueueSize",
    "keepAliveTime",
    "timeUnit",
    "allowCoreThreadTimeOut",
    "threadName",
    "rejectedPolicy",
    "callerRunsWhenRejected",
  ],
  async compile(step, options, site) {
    const limit = options.maxPoolSize ?? options.poolSize ?? poolSize(site, options.executorService) ?? 10;
    const flow = await site.flow(step.steps);
    const gate = new Turnstile();
    const { route } = site;
    return (x) =>
      after(gate.enter(limit), () => {
        // A source that waits for no reply is freed for its next message, and settles this one when it is done.
        const frees =
          x.pattern === "InOnly" &&
          x.unit.redelivers &&
          !x.isCopy &&
          x.fromRoute === route &&
          route.root.children.at(-1) === site.node;
        if (!frees) return after(flow(x), () => gate.leave());
        const copy = x.copy();
        const release = holdFor(copy, route);
        x.handOver(copy);
        void after(runDetached(copy, route, flow), () => {
          gate.leave();
          release(copy.exception);
        });
        return;
      });
  },
});

const sample = pattern({
  options: {
    samplePeriod: text({ doc: "Lets one message pass in each such period.", default: "1" }),
    units: choice(Object.keys(UNITS) as (keyof typeof UNITS)[], { doc: "The unit of a bare number." }),
    messageFrequency: integer({ doc: "Lets one in this many pass instead.", min: 1 }),
  },
  async compile(step, { samplePeriod, units, messageFrequency }, site) {
    const period =
      step.options?.samplePeriod === undefined
        ? 1000
        : units
          ? Number(samplePeriod) * UNITS[units]
          : parseDuration(samplePeriod);
    if (!(period > 0)) throw routeInvalid("samplePeriod must be above 0.");
    const flow = await site.flow(step.steps);
    let count = 0;
    let last = -Infinity;
    return (x) => {
      if (messageFrequency ? ++count % messageFrequency !== 0 : performance.now() - last < period) return x.stop();
      last = performance.now();
      return flow(x);
    };
  },
});

export const PATTERNS: Patterns = { delay, throttle, threads, sample };
