import { choice, flag, text, type Values } from "caravanserai";
import {
  component,
  noEffect,
  NO_THREADS,
  POLL_OPTIONS,
  POLLING_OMITTED,
  pollSchedule,
  refused,
  Ticker,
  type Schedule,
} from "caravanserai/camel-core";
import { clock } from "caravanserai/internal";
import { cronSchedule } from "./schedule.ts";

/** When a source that polls does so. */
export const SCHEDULER_OPTIONS = {
  ...POLL_OPTIONS,
  scheduler: choice(["none", "quartz", "quartz2", "spring"], {
    default: "none",
    doc: "Whose rules `scheduler.cron` follows: Quartz's by default, in which Sunday is 1, or Spring's, in which Monday is.",
  }),
  "scheduler.cron": text({ doc: "Polls on this cron schedule instead of `delay`." }),
  "scheduler.timeZone": text({ doc: "The zone of `scheduler.cron`." }),
};

type Scheduling = Values<typeof SCHEDULER_OPTIONS>;

export async function scheduleOf(options: Scheduling, written: ReadonlySet<string>): Promise<Schedule> {
  const cron = options["scheduler.cron"];
  if (cron === undefined) return pollSchedule(options, written);
  return cronSchedule(cron, options["scheduler.timeZone"], options.scheduler === "spring" ? "spring" : "quartz");
}

const { greedy: _greedy, sendEmptyMessageWhenIdle: _whenIdle, ...timing } = SCHEDULER_OPTIONS;
const NEVER_IDLE = { greedy: false, sendEmptyMessageWhenIdle: false };

export const scheduler = component({
  schemes: ["scheduler"],
  summary: "Starts an exchange with no body, on the schedule of a source that polls.",
  syntax: "scheduler:name",
  pathParameters: "name",
  options: {
    ...timing,
    includeMetadata: flag({
      default: true,
      doc: "Sets the properties `CamelTimerName` and `CamelTimerFiredTime`, and the header `CamelMessageTimestamp`.",
    }),
  },
  omitted: [
    ...POLLING_OMITTED,
    noEffect(NO_THREADS, "concurrentTasks poolSize"),
    refused(
      "Every firing starts an exchange. To fire without a pause, use timer: with delay=-1.",
      "greedy sendEmptyMessageWhenIdle",
    ),
  ],
  prepare: ({ options, written }) => scheduleOf({ ...options, ...NEVER_IDLE }, written),
  async consume({ path, options, written }, inlet) {
    const schedule = await scheduleOf({ ...options, ...NEVER_IDLE }, written);
    return new Ticker(inlet.scope, schedule, options.repeatCount, () => {
      const x = inlet.createExchange(null);
      const now = new Date(clock.now());
      if (options.includeMetadata) {
        x.properties.set("CamelTimerName", path).set("CamelTimerFiredTime", now);
        x.headers.set("CamelMessageTimestamp", now.getTime());
      }
      return inlet.run(x);
    });
  },
});
