// The options of every component that polls a table.
import { duration, flag, integer } from "caravanserai";
import { POLLING_OMITTED, refused, type Omitted } from "caravanserai/camel-core";

export const TABLE_POLL_OPTIONS = {
  maxMessagesPerPoll: integer({ doc: "Consumer: the most rows of one poll; 0 for all.", default: 0 }),
  maximumRedeliveries: integer({
    doc: "Consumer: further tries of a failing row before it is parked; -1 for ever.",
    default: 6,
    min: -1,
  }),
  everyContainer: flag({ doc: "Consumer: in a cluster, polls in every container instead of in one." }),
  delay: duration({ doc: "Consumer: the pause between polls.", default: "500ms" }),
  initialDelay: duration({ doc: "Consumer: the pause before the first poll.", default: "1s" }),
  greedy: flag({ doc: "Consumer: polls again at once after a poll that consumed rows." }),
  repeatCount: integer({ doc: "Consumer: how many polls; 0 for no end.", default: 0, min: 0 }),
  useFixedDelay: flag({ doc: "Consumer: either way, the delay counts from the end of a poll.", default: true }),
};

export function tablePollOmitted(scheme: string): Omitted[] {
  return [
    ...POLLING_OMITTED,
    refused("Write the unit in delay, as in 5s.", "timeUnit"),
    refused(`Start the route from timer:, and send to ${scheme}:.`, "sendEmptyMessageWhenIdle"),
  ];
}
