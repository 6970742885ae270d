import { choice, duration, flag, integer, list, text } from "caravanserai";
import { JAVA_CLASSES, noEffect, POLLING_OMITTED, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";

export const OPTIONS = {
  statementType: choice(
    ["SelectOne", "SelectList", "Insert", "InsertList", "Update", "UpdateList", "Delete", "DeleteList"],
    { doc: "What a to does. Insert, Update and Delete run for each item of a list; their List forms run once." },
  ),
  inputHeader: text({ doc: "Takes the parameter from this header instead of the body." }),
  outputHeader: text({ doc: "Puts the result in this header, and keeps the body." }),
  onConsume: list({ doc: "Consumer: the statements that run for each result that was routed." }),
  useIterator: flag({ doc: "Consumer: one exchange for each result; otherwise one for the list.", default: true }),
  routeEmptyResultSet: flag({ doc: "Consumer: without useIterator, routes an empty list too." }),
  maxMessagesPerPoll: integer({ doc: "Consumer: the most results of one poll; 0 for all.", default: 0 }),
  transacted: flag({ doc: "Consumer: each result's statements and its onConsume are one transaction." }),
  maximumRedeliveries: integer({
    doc: "Consumer: further tries of a failing result before it is parked; -1 for ever.",
    default: 6,
    min: -1,
  }),
  everyContainer: flag({ doc: "Consumer: in a cluster, polls in every container instead of in one." }),
  delay: duration({ doc: "Consumer: the pause between polls.", default: "500ms" }),
  initialDelay: duration({ doc: "Consumer: the pause before the first poll.", default: "1s" }),
  greedy: flag({ doc: "Consumer: polls again at once after a poll that consumed results." }),
  repeatCount: integer({ doc: "Consumer: how many polls; 0 for no end.", default: 0, min: 0 }),
  useFixedDelay: flag({ doc: "Consumer: either way, the delay counts from the end of a poll.", default: true }),
};

export const OMITTED: readonly Omitted[] = [
  ...POLLING_OMITTED,
  noEffect("The statements of one message are one transaction, and each tells its count.", "executorType"),
  refused(JAVA_CLASSES, "processingStrategy"),
  refused("Write the unit in delay, as in 5s.", "timeUnit"),
  refused("Start the route from timer:, and send to mybatis:.", "sendEmptyMessageWhenIdle"),
];

export type MyBatisEndpoint = Endpoint<typeof OPTIONS>;
