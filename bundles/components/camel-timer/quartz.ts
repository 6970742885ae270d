import { clock } from "caravanserai/internal";
import { duration, flag, integer, text } from "caravanserai";
import {
  noEffect,
  refused,
  component,
  intervalSchedule,
  Ticker,
  type Inlet,
  type Schedule,
} from "caravanserai/camel-core";
import { cronSchedule } from "./schedule.ts";

function trigger(path: string, schedule: Schedule, limit: number, inlet: Inlet): Ticker {
  const [name, group = "Camel"] = path.split("/").reverse();
  return new Ticker(inlet.scope, schedule, limit, (due) => {
    const x = inlet.createExchange(null);
    x.headers.set("triggerName", name);
    x.headers.set("triggerGroup", group);
    x.headers.set("scheduledFireTime", new Date(due));
    x.headers.set("fireTime", new Date(clock.now()));
    return inlet.run(x);
  });
}

const timeZone = text({
  aliases: ["trigger.timeZone"],
  doc: "The schedule's zone, such as `Europe/Paris`. By default the machine's.",
});
const everyContainer = flag({ doc: "In a cluster, fires in every container instead of in one." });

export const quartz = component({
  schemes: ["quartz", "quartz2"],
  summary: "Starts an exchange with no body on a cron schedule, or at intervals.",
  syntax: "quartz:group/name",
  pathParameters: "groupName/triggerName",
  options: {
    cron: text({ doc: "Second, minute, hour, day, month, weekday and an optional year, joined by `+`." }),
    timeZone,
    everyContainer,
    "trigger.repeatInterval": duration({ default: "1s", doc: "Without `cron`, the time between firings." }),
    "trigger.repeatCount": integer({ default: -1, doc: "Without `cron`, the firings after the first; -1 for no end." }),
    triggerStartDelay: duration({ default: "500ms", doc: "Without `cron`, the wait before the first firing." }),
    fireNow: flag({ doc: "Without `cron`, fires at once." }),
  },
  oneAtATime: ({ options }) => !options.everyContainer,
  omitted: [
    noEffect("Firings never overlap.", "stateful"),
    noEffect(
      "There is no job store.",
      `deleteJob durableJob pauseJob recoverableJob jobParameters prefixJobNameWithEndpointId
    usingFixedCamelContextName`,
    ),
    refused("Leave days out with a filter in the route.", "customCalendar"),
    refused("Remove a schedule that has no time left.", "ignoreExpiredNextFireTime"),
    refused("Write each as trigger.NAME.", "triggerParameters"),
    refused('Set autoStartup="false" on the route.', "autoStartScheduler"),
  ],
  prepare: ({ options }) => options.cron !== undefined && cronSchedule(options.cron, options.timeZone),
  async consume({ path, options }, inlet) {
    if (options.cron !== undefined) return trigger(path, await cronSchedule(options.cron, options.timeZone), 0, inlet);
    const schedule = intervalSchedule(
      options.fireNow ? 0 : options.triggerStartDelay,
      options["trigger.repeatInterval"],
      true,
    );
    return trigger(path, schedule, options["trigger.repeatCount"] + 1, inlet);
  },
});

export const cron = component({
  schemes: ["cron"],
  summary: "Starts an exchange with no body on a cron schedule.",
  syntax: "cron:name",
  pathParameters: "name",
  options: {
    schedule: text({ required: true, doc: "Unix's five fields, or Quartz's six or seven, joined by `+`." }),
    timeZone,
    everyContainer,
  },
  oneAtATime: ({ options }) => !options.everyContainer,
  prepare: ({ options }) => cronSchedule(options.schedule, options.timeZone),
  consume: async ({ path, options }, inlet) =>
    trigger(path, await cronSchedule(options.schedule, options.timeZone), 0, inlet),
});
