import { flowClock, memoize, parseDuration } from "caravanserai/internal";
import { isNothing, javaError, toText } from "caravanserai/values";
import { after, andThen } from "../runtime/flow.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { expressionOf, stepKind } from "../spi/step.ts";

export const NEVER_BLOCKS = noEffect(NO_THREADS, "asyncDelayed callerRunsWhenRejected executorService");

const durationOf = memoize(parseDuration);

export const delay = stepKind({
  names: ["delay"],
  summary: "Waits for as long as an expression says.",
  shape: { expression: "required", steps: "optional" },
  options: {},
  omitted: [NEVER_BLOCKS],
  async compile(step, _options, site) {
    const evaluate = await site.expression(expressionOf(step));
    const flow = await site.steps(step.steps);
    const millisecondsOf = (value: unknown): number => {
      try {
        return isNothing(value) ? 0 : durationOf(toText(value));
      } catch {
        throw javaError("NumberFormatException", `"${toText(value)}" is not a delay such as 500 or 5s.`);
      }
    };
    return (x) =>
      andThen(evaluate(x), (value) => {
        const milliseconds = millisecondsOf(value);
        return after(milliseconds > 0 ? flowClock.sleep(milliseconds, x.signal) : undefined, () => flow(x));
      });
  },
});
