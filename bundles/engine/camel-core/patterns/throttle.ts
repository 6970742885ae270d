import { choice, duration, flag, integer } from "caravanserai";
import { budget, weigh } from "caravanserai/internal";
import { javaError, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import { toCount } from "../spi/conversion.ts";
import { expressionOf, stepKind } from "../spi/step.ts";
import { shareOf, takesTurns, takeTurn } from "../workers/shares.ts";
import { NEVER_BLOCKS } from "./delay.ts";
import { Expiries } from "./expiries.ts";
import { Semaphore } from "./semaphore.ts";

/** The places of one key. */
interface Gate {
  readonly places: Semaphore;
  readonly leave: () => void;
}

export const throttle = stepKind({
  names: ["throttle"],
  summary: "Limits how many messages pass in a period, or at once.",
  shape: { expression: "optional", steps: "optional", expressions: ["correlationExpression"] },
  options: {
    timePeriodMillis: duration({ doc: "The period in which that many may pass.", default: "1s" }),
    rejectExecution: flag({ doc: "Fails a message that would have to wait." }),
    maximumRequestsPerPeriod: integer({ doc: "The limit, in place of an expression.", min: 1 }),
    mode: choice(["TotalRequests", "ConcurrentRequests"], {
      doc: "Limits the rate, or the messages in flight.",
      default: "TotalRequests",
    }),
  },
  omitted: [NEVER_BLOCKS],
  async compile(step, options, site) {
    const limitOf = options.maximumRequestsPerPeriod
      ? () => options.maximumRequestsPerPeriod
      : await site.expression(expressionOf(step));
    const keyOf = step.expressions?.correlationExpression
      ? await site.expression(step.expressions.correlationExpression)
      : () => "";
    const flow = await site.steps(step.steps);
    const gates = new Map<string, Gate>();
    const expiries = new Expiries(options.timePeriodMillis);
    let lastLimit: number | null = null;
    const account = budget.account("throttle");
    // The message itself is counted by its source.
    const counted = (x: RouteExchange, waiting: Wait): Wait => {
      if (!waiting || !x.isCopy) return waiting;
      const bytes = weigh(x.body);
      account.charge(bytes);
      return waiting.finally(() => account.release(bytes));
    };
    const openGate = (key: string): Gate => {
      const places = new Semaphore();
      const leave = (): void => {
        places.leave();
        if (places.inside === 0) gates.delete(key);
      };
      return gates.set(key, { places, leave }).get(key)!;
    };
    const proceed = (x: RouteExchange, end: () => void): Wait => {
      if (options.mode === "ConcurrentRequests") x.onFinish(end);
      else expiries.add(end);
      return flow(x);
    };
    const proceedInTurn = async (x: RouteExchange, key: string, limit: number, leave: () => void): Promise<void> => {
      const name = `${site.deployment.bundle.name}/${site.stepId} ${key}`;
      const release = await takeTurn(site.engine.neighbours, name, limit);
      const end = (): void => {
        release();
        leave();
      };
      if (x.unit.aborted) end();
      else await proceed(x, end);
    };
    const pass = (x: RouteExchange, key: string, limit: number): Wait => {
      const { places, leave } = gates.get(key) ?? openGate(key);
      if (options.rejectExecution && places.inside >= shareOf(limit))
        throw javaError("ThrottlerRejectedExecutionException", `Exceeded the throttle's limit of ${limit}.`);
      return after(counted(x, places.enter(shareOf(limit), x.unit)), () =>
        takesTurns(limit) ? proceedInTurn(x, key, limit, leave) : proceed(x, leave),
      );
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
