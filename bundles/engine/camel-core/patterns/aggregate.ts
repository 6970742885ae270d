import { parseDuration, runsSingletons } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { javaError, toText } from "caravanserai/values";
import { groupedExchanges, strategyOf } from "../beans/strategies.ts";
import type { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen, attempt } from "../runtime/flow.ts";
import { toCount } from "../spi/conversion.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { SharedInputsKind } from "../spi/shared-inputs.ts";
import type { Evaluator } from "../spi/site.ts";
import { namedPredicate, stepKind, type StepSite } from "../spi/step.ts";
import type { AggregationRepository, IN_JOURNAL, IN_MEMORY } from "../state/aggregations.ts";
import { expressionIdentity, repositoryName, stateName, type StateName } from "../state/placement.ts";
import type { HandOverQueue } from "../state/hand-overs.ts";
import { captureMessage } from "../state/stored-message.ts";
import { postAtCommit } from "../workers/posts.ts";
import { AGGREGATE_OPTIONS, type AggregateOptions } from "./aggregate-options.ts";
import { journalGroups, memoryGroups, outsideGroups } from "./aggregate-state.ts";
import { Aggregator, inputOf, takeSignal, type AggregatorSettings } from "./aggregator.ts";
import { stepHandOvers } from "./detach.ts";
import type { Completion } from "./group-merger.ts";
import { SharedAggregator } from "./shared-aggregator.ts";
import { poolSize } from "./threads.ts";

/** As many as Camel's default pool has threads. */
const PARALLEL_GROUPS = 10;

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
    needsMessages: (predicate ?? sizeOf ?? timeoutOf) !== undefined,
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

/** None at `prepare`. The first worker of a group has the groups, and the others store their messages in `inputs`. */
async function aggregatorOf(
  site: StepSite,
  settings: AggregatorSettings,
  name: StateName,
  inputs: HandOverQueue | undefined,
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
    const shared = new SharedAggregator(site, settings, name);
    site.onStart(() => shared.start(kind, where));
    return shared;
  }
  const named = written
    ? await site.bean<AggregationRepository | typeof IN_MEMORY | typeof IN_JOURNAL>(written)
    : undefined;
  if (!site.running) return undefined;
  if (!runsSingletons) return { add: (x) => postAtCommit(x, captureMessage(inputOf(x))(), inputs!, site.engine.store) };
  const repository = named?.();
  let aggregator: Aggregator;
  site.onStart(async () => {
    if (repository && !("keptIn" in repository)) {
      const outside = { repository, step: name.name };
      aggregator = new Aggregator(site, settings, await outsideGroups(site, name, repository), { outside });
    } else {
      const groups = repository?.keptIn === "memory" ? memoryGroups(site, name) : await journalGroups(site, name);
      aggregator = new Aggregator(site, settings, groups);
    }
    await aggregator.start();
  });
  return { add: (x, key) => aggregator.add(x, key) };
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
    noEffect("Each group is timed by itself.", "completionTimeoutCheckerInterval"),
    noEffect(NO_THREADS, "timeoutCheckerExecutorService"),
    noEffect(
      "A group has one owner at a time.",
      "optimisticLocking optimisticLockingSyncRetry optimisticLockRetryPolicy",
    ),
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
    const parallel = options.parallelProcessing ? PARALLEL_GROUPS : 1;
    const concurrency = (await poolSize(site, options.executorService)) ?? parallel;
    const name = stateName(site, step, expressionIdentity(correlation));
    const take = (x: RouteExchange): unknown =>
      andThen(keyOf(x), (value) => {
        const key = toText(value);
        if (key.trim() !== "") return aggregator?.add(x, key);
        if (options.ignoreInvalidCorrelationKeys) return undefined;
        throw javaError("CamelExchangeException", "Invalid correlation key: the message has none.");
      });
    const resume = (work: DetachedWork): unknown => work.run(site.route, (x) => attempt(take, x));
    const identity = `inputs of ${expressionIdentity(correlation)}`;
    const inputs = stepHandOvers(site, step, identity, runsSingletons ? resume : undefined);
    const aggregator = await aggregatorOf(site, { options, strategy, completion, flow, concurrency }, name, inputs);
    return take;
  },
});
