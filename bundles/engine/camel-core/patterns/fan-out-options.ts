import { duration, flag, integer, text, type Values } from "caravanserai";
import type { Step } from "caravanserai/routes";
import type { Flow } from "../runtime/step-node.ts";
import { beanProcessor } from "../beans/invoke.ts";
import { STRATEGY_OPTIONS, strategyOf, type Strategy } from "../beans/strategies.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import type { StepSite } from "../spi/step.ts";
import type { FanOutSettings } from "./fan-out.ts";
import { ON_PREPARE } from "./send-options.ts";
import { poolSize } from "./threads.ts";

const DEFAULT_CONCURRENCY = 20;

export const FAN_OUT_OPTIONS = {
  ...STRATEGY_OPTIONS,
  ...ON_PREPARE,
  parallelProcessing: flag({ doc: "Starts a branch without waiting for the one before." }),
  concurrency: integer({ doc: "How many parallel branches may run at once; 20 by default.", min: 1 }),
  executorService: text({
    doc: "A thread pool, whose size is taken as the concurrency.",
    aliases: ["executorServiceRef"],
  }),
  streaming: flag({ doc: "Takes parts as they are read, and merges parallel results as they come." }),
  stopOnException: flag({ doc: "Starts no further branch after a failure." }),
  shareUnitOfWork: flag({ doc: "A branch's handled failure ends the whole exchange." }),
  timeout: duration({ doc: "How long to wait for parallel branches; 0 for no limit.", default: 0 }),
};
export const FAN_OUT_OMITTED = [
  noEffect(NO_THREADS, "parallelAggregate", "synchronous"),
  noEffect("A strategy's failure always counts as its branch's.", "stopOnAggregateException"),
];

export async function fanOutSettings(
  site: StepSite,
  options: Values<typeof FAN_OUT_OPTIONS>,
  fallback?: Strategy,
): Promise<FanOutSettings> {
  const parallel = options.parallelProcessing || options.executorService !== undefined;
  return {
    ...options,
    route: site.route,
    strategy: (await strategyOf(site, options)) ?? fallback,
    prepare: await beanProcessor(site, options.onPrepare),
    concurrency:
      options.concurrency ?? (parallel ? ((await poolSize(site, options.executorService)) ?? DEFAULT_CONCURRENCY) : 1),
  };
}

/**
 * A failure that leaves a `doTry` has met no error handler yet. It meets it within its branch, so that the other
 * branches go on.
 */
export function handledInBranch(site: StepSite, steps: readonly Step[], flow: Flow): Flow {
  return steps.some(({ kind }) => kind === "doTry") ? (branch) => site.node.perform(flow, branch) : flow;
}
