import { duration, flag, integer, text, type Values } from "caravanserai";
import { parseDuration } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { groupedExchanges, STRATEGY_OPTIONS, strategyOf } from "../beans/strategies.ts";
import { routeInvalid } from "../compile/build.ts";
import type { RouteSite } from "../compile/site.ts";
import { namedPredicate } from "../errors/compile.ts";
import { andThen } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { SharedInputsKind } from "../spi/shared-inputs.ts";
import type { Evaluator } from "../spi/site.ts";
import { journalAggregations, type IN_MEMORY, type AggregationRepository } from "../state/aggregations.ts";
import { repositoryName } from "../state/placement.ts";
import { javaError, toText } from "caravanserai/values";
import { Aggregator, takeSignal, type AggregatorSettings, type Completion } from "./aggregator.ts";
import { toCount } from "./control.ts";
import { pattern, type Patterns } from "./pattern.ts";
import { SharedAggregator } from "./shared-aggregator.ts";

const OPTIONS = {
  ...STRATEGY_OPTIONS,
  groupExchanges: flag({ doc: "Collects the exchanges in a list, in place of a strategy." }),
  aggregationRepository: text({
    doc: "Where open groups are kept: a bean, jdbc:DATASOURCE or journal:. By default the journal, or a cluster's database.",
    aliases: ["aggregationRepositoryRef"],
  }),
  completionSize: integer({ doc: "Completes a group of this many.", min: 0 }),
  completionTimeout: duration({ doc: "Completes a group that has had no message for this long." }),
  completionInterval: duration({ doc: "Completes all groups this often." }),
  completionFromBatchConsumer: flag({ doc: "Completes all groups at the end of the source's batch." }),
  completionOnNewCorrelationGroup: flag({ doc: "Completes all other groups when a new one starts." }),
  completionTimeoutCheckerInterval: duration({ doc: "Each group has a timer of its own." }),
  eagerCheckCompletion: flag({ doc: "Tests the incoming message for completion, not the merged one." }),
  ignoreInvalidCorrelationKeys: flag({ doc: "Drops a message that has no key." }),
  closeCorrelationKeyOnCompletion: integer({
    doc: "Refuses messages for this many of the latest completed keys; 0 for all.",
  }),
  discardOnCompletionTimeout: flag({ doc: "Drops a group that times out." }),
  discardOnAggregationFailure: flag({ doc: "Drops a group whose strategy fails." }),
  forceCompletionOnStop: flag({
    doc: "Completes all groups at a drain, instead of handing them on.",
    aliases: ["completeAllOnStop"],
  }),
  parallelProcessing: flag({ doc: "Does not keep the last message's sender waiting for the group's steps." }),
};

export type AggregateOptions = Values<typeof OPTIONS>;

async function completionOf(site: RouteSite, step: Step, options: AggregateOptions): Promise<Completion> {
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
  site: RouteSite,
  settings: Omit<AggregatorSettings, "repository">,
): Promise<{ add(x: RouteExchange, key: string): unknown } | undefined> {
  const { aggregationRepository, completionFromBatchConsumer } = settings.options;
  // A batch is one container's, so its groups are complete there.
  const written =
    completionFromBatchConsumer && !aggregationRepository ? undefined : repositoryName(site, aggregationRepository);
  const [, scheme, where = ""] = /^(\w+):(.*)/.exec(written ?? "") ?? [];
  const kind = scheme === undefined ? undefined : await site.build.extension(SharedInputsKind, "aggregation", scheme);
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

const aggregate = pattern({
  options: OPTIONS,
  inert: ["executorService", "timeoutCheckerExecutorService", "optimisticLocking", "aggregateController"],
  async compile(step, options, site) {
    const flow = await site.flow(step.steps);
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

export const PATTERNS: Patterns = { aggregate };
