import { duration, flag, integer, text, type Values } from "caravanserai";
import { STRATEGY_OPTIONS } from "../beans/strategies.ts";

export const AGGREGATE_OPTIONS = {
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
  parallelProcessing: flag({
    doc: "Does not keep the last message's sender waiting for the group's steps, and runs those of 10 groups at once.",
  }),
  executorService: text({
    doc: "A thread pool, whose size is how many groups are sent at once.",
    aliases: ["executorServiceRef"],
  }),
};

export type AggregateOptions = Values<typeof AGGREGATE_OPTIONS>;
