import { choice, text } from "caravanserai";
import { isAsyncIterable, toText } from "caravanserai/values";
import { loggerNameOf } from "../beans/loggers.ts";
import { lineWriter } from "../components/log.ts";
import { LEVELS } from "../errors/policy.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { preview } from "../runtime/watch.ts";
import { noEffect } from "../spi/options.ts";
import { stepKind } from "../spi/step.ts";

export const logStep = stepKind({
  names: ["log"],
  summary: "Writes a line to the log.",
  shape: { shorthand: "message" },
  options: {
    message: text({ doc: "The line, in Simple.", required: true }),
    loggingLevel: choice(LEVELS, { doc: "Its level.", default: "INFO" }),
    logName: text({ doc: "The logger's name; the route's id by default." }),
    logger: text({
      doc: "A bean that SLF4J's `LoggerFactory` makes. It stands over `logName`.",
      aliases: ["loggerRef"],
    }),
  },
  omitted: [noEffect("A line is written in Simple, to the logger that logName names.", "marker", "logLanguage")],
  compile(_step, { message, loggingLevel, logName, logger }, site) {
    const name = loggerNameOf(site, logger) ?? logName;
    const line = site.simple(message);
    // A stream of items has no text, and that is no reason to fail the message.
    const printable = (x: RouteExchange): RouteExchange =>
      isAsyncIterable(x.body) ? Object.assign(x.copy(), { body: preview(x.body) }) : x;
    return lineWriter(name ? site.logger(name) : site.log, loggingLevel, (x: RouteExchange) =>
      toText(line(printable(x))),
    );
  },
});
