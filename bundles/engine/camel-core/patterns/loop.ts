import { flag } from "caravanserai";
import { javaError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen, repeat, type Wait } from "../runtime/flow.ts";
import { toCount } from "../spi/conversion.ts";
import { expressionOf, stepKind } from "../spi/step.ts";
import { refused } from "../spi/options.ts";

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

export const loop = stepKind({
  names: ["loop"],
  summary: "Runs its steps a number of times, or while a predicate holds.",
  shape: { expression: "required", steps: "expected" },
  options: {
    copy: flag({ doc: "Starts each round from the message as it came." }),
    doWhile: flag({ doc: "The expression is a predicate that is tested before each round." }),
    breakOnShutdown: flag({ doc: "Ends the loop when a drain begins." }),
  },
  omitted: [refused("Make the processor the first step of the loop.", "onPrepare")],
  async compile(step, { copy, doWhile, breakOnShutdown }, site) {
    const evaluate = await (doWhile ? site.predicate(expressionOf(step)) : site.expression(expressionOf(step)));
    const flow = await site.steps(step.steps);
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
