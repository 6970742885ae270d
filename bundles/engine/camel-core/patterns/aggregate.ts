import { parseDuration } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { javaError, toText } from "caravanserai/values";
import { groupedExchanges, strategyOf } from "../beans/strategies.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import { toCount } from "../spi/conversion.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { SharedInputsKind } from "../spi/shared-inputs.ts";
import type { Evaluator } from "../spi/site.ts";
import { namedPredicate, stepKind, type StepSite } from "../spi/step.ts";
import { IN_MEMORY, journalAggregations, type AggregationRepository } from "../state/aggregations.ts";
import { repositoryName } from "../state/placement.ts";
import { AGGREGATE_OPTIONS, type AggregateOptions } from "./aggregate-options.ts";
import { Aggregator, takeSignal, type AggregatorSettings, type Completion } from "./aggregator.ts";
import { SharedAggregator } from "./shared-aggregator.ts";

async function completionOf(site: StepSite, step: Step, options: AggregateOptions): Promise<Completion> {
  const named = async (name: string): Promise<Evaluator | undefined> => {
    const expression = step.expressions?.[`${name}Expression`] ?? step.expressions?.[name];
    return expression && site.expression(expression);
  };
  const predicate = await namedPredicate(site, step, "completionPredicate");
  const sizeOf = await named("completionSize");
  const timeoutOf = await named("completionTimeout");
  const {
    completionSize,
    completionTimeout,
    completionInterval,
    completionFromBatchConsumer,
    completionOnNewCorrelationGroup,
  } = options;
  if (
    ![
      predicate,
      sizeOf,
      timeoutOf,
      completionSize,
      completionTimeout,
      completionInterval,
      completionFromBatchConsumer,
      completionOnNewCorrelationGroup,
    ].some(Boolean)
  ) {
    throw routeInvalid(
      "<aggregate> never completes.",
      "Give it completionSize, completionTimeout, completionInterval or a <completionPredicate>.",
    );
  }
  return {
    reason: (x, size) =>
      takeSignal(x, "CamelAggregationCompleteCurrentGroup")
        ? "strategy"
        : andThen(predicate?.(x) ?? false, (holds) => {
            if (holds) return "predicate";
            return andThen(sizeOf?.(x), (wanted) =>
              size >= (toCount(wanted) || completionSize || Infinity) ? "size" : undefined,
            );
          }),
    timeout: (x) =>
      andThen(
        timeoutOf?.(x),
        (value) => (toText(value) === "" ? 0 : parseDuration(toText(value))) || completionTimeout,
      ),
  };
}

/** None at `prepare`. */
async function aggregatorOf(
  site: StepSite,
  settings: Omit<AggregatorSettings, "repository">,
): Promise<{ add(x: RouteExchange, key: string): unknown } | undefined> {
  const { aggregationRepository, completionFromBatchConsumer } = settings.options;
  // A batch is one container's, so its groups are complete there.
  const written =
    completionFromBatchConsumer && !aggregationRepository ? undefined : repositoryName(site, aggregationRepository);
  const [, scheme, where = ""] = /^(\w+):(.*)/.exec(written ?? "") ?? [];
  const kind = scheme === undefined ? undefined : await site.extension(SharedInputsKind, "aggregation", scheme);
  if (kind) {
    if (completionFromBatchConsumer)
      throw routeInvalid(
        "Shared groups cannot complete with one container's batch.",
        "Use completionSize or completionTimeout.",
      );
    if (!site.running) {
      await kind.prepare(where, site);
      return undefined;
    }
    const shared = new SharedAggregator(site, settings);
    site.onStart(() => shared.start(kind, where));
    return shared;
  }
  const named = written ? await site.bean<AggregationRepository | typeof IN_MEMORY>(written) : undefined;
  if (!site.running) return undefined;
  const repository = named?.() ?? journalAggregations;
  const aggregator = new Aggregator(site, {
    ...settings,
    repository: "inMemory" in repository ? undefined : repository,
  });
  site.onStart(() => aggregator.start());
  return aggregator;
}

export const aggregate = stepKind({
  names: ["aggregate"],
  summary: "Gathers the messages that have one key, and runs its steps for each completed group.",
  shape: {
    steps: "required",
    expressions: [
      "correlationExpression",
      "completionPredicate",
      "completionSizeExpression",
      "completionTimeoutExpression",
      "completionSize",
      "completionTimeout",
    ],
  },

  options: AGGREGATE_OPTIONS,
  omitted: [
    noEffect(NO_THREADS, "executorService", "timeoutCheckerExecutorService"),
    noEffect("A group has one owner at a time.", "optimisticLocking"),
    noEffect("The camel:* commands list and complete groups.", "aggregateController"),
  ],
  async compile(step, options, site) {
    const flow = await site.steps(step.steps);
    const correlation = step.expressions?.correlationExpression ?? step.expression;
    if (!correlation) throw routeInvalid("<aggregate> needs a <correlationExpression>.");
    const keyOf = await site.expression(correlation);
    const completion = await completionOf(site, step, options);
    const strategy = (await strategyOf(site, options)) ?? (options.groupExchanges ? groupedExchanges : undefined);
    if (!strategy)
      throw routeInvalid(
        "<aggregate> needs an aggregationStrategy.",
        "To collect the bodies, use #class:GroupedBodyAggregationStrategy.",
      );
    const aggregator = await aggregatorOf(site, { options, strategy, completion, flow });
    if (!aggregator) return () => undefined;
    return (x) =>
      andThen(keyOf(x), (value) => {
        const key = toText(value);
        if (key.trim() !== "") return aggregator.add(x, key);
        if (options.ignoreInvalidCorrelationKeys) return undefined;
        throw javaError("CamelExchangeException", "Invalid correlation key: the message has none.");
      });
  },
});
