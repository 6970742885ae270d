import { duration, flag, integer, Problem, text } from "caravanserai";
import { noEffect, refused, NO_THREADS, component, intervalSchedule, Ticker } from "caravanserai/camel-core";
import { clock } from "caravanserai/internal";

function startTime(written: string): number {
  const time = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(written) ? Date.parse(written.replace(" ", "T")) : NaN;
  if (Number.isNaN(time))
    throw new Problem("OPTION_INVALID", {
      message: `"time" of timer: must be like 2030-01-31 06:00:00, not "${written}".`,
    });
  return time;
}

export const timer = component({
  schemes: ["timer"],
  summary: "Starts an exchange with no body at intervals.",
  syntax: "timer:name",
  pathParameters: "timerName",
  options: {
    delay: duration({
      default: "1s",
      doc: "The wait before the first firing. A negative one fires as fast as the route can go.",
    }),
    period: duration({ default: "1s", doc: "The wait between firings. With 0, it fires once." }),
    fixedRate: flag({ doc: "Counts the period from the start of a firing, and not from its end." }),
    repeatCount: integer({ default: 0, doc: "How often it fires; 0 for no end." }),
    time: text({ doc: "When it first fires, such as `2030-01-31 06:00:00`." }),
    includeMetadata: flag({ default: true, doc: "Sets the `CamelTimer…` properties and the header `firedTime`." }),
  },
  omitted: [
    noEffect(NO_THREADS, "daemon timer runLoggingLevel"),
    refused("Write time as 2030-01-31 06:00:00.", "pattern"),
  ],
  prepare: ({ options }) => options.time !== undefined && startTime(options.time),
  consume({ path, options, written }, inlet) {
    const { period, time } = options;
    const delay =
      time === undefined ? options.delay : startTime(time) - clock.now() + (written.has("delay") ? options.delay : 0);
    const schedule =
      options.delay < 0
        ? intervalSchedule(0, 0, false)
        : intervalSchedule(Math.max(delay, 0), period, options.fixedRate);
    return new Ticker(
      inlet.scope,
      schedule,
      period <= 0 && options.delay >= 0 ? 1 : options.repeatCount,
      (_due, count) => {
        const x = inlet.createExchange(null);
        if (options.includeMetadata) {
          const now = new Date(clock.now());
          x.properties
            .set("CamelTimerName", path)
            .set("CamelTimerCounter", count)
            .set("CamelTimerPeriod", period)
            .set("CamelTimerFiredTime", now);
          x.headers.set("firedTime", now);
          x.headers.set("CamelTimerFiredTime", now);
          x.headers.set("CamelMessageTimestamp", now.getTime());
        }
        return inlet.run(x);
      },
    );
  },
});
