import { choice, duration, flag, integer, text, type Logger, type Values } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { loggerNameOf } from "../beans/loggers.ts";
import { LEVELS } from "../errors/policy.ts";
import { RouteExchange } from "../runtime/exchange.ts";
import { preview, typeName, type Watch } from "../runtime/watch.ts";
import { component } from "../spi/component.ts";
import type { StepSite } from "../spi/step.ts";
import type { Processor, RunningSite } from "../spi/site.ts";
import { isLazyBody, isNothing, toText } from "caravanserai/values";
import { noEffect } from "../spi/options.ts";

const OPTIONS = {
  level: choice(LEVELS, { doc: "The level of the entries.", default: "INFO" }),
  showAll: flag({ doc: "Shows everything." }),
  showExchangeId: flag({ doc: "Shows the exchange's id." }),
  showRouteId: flag({ doc: "Shows the route's id." }),
  showExchangePattern: flag({ doc: "Shows whether a reply is expected.", default: true }),
  showProperties: flag({ doc: "Shows the properties.", aliases: ["showAllProperties"] }),
  showVariables: flag({ doc: "Shows the variables." }),
  showHeaders: flag({ doc: "Shows the headers, with credentials masked." }),
  showBodyType: flag({ doc: "Shows the body's type.", default: true }),
  showBody: flag({ doc: "Shows the body.", default: true, aliases: ["showOut"] }),
  showFiles: flag({ doc: "Reads a file to show its content.", aliases: ["showStreams", "showCachedStreams"] }),
  showException: flag({ doc: "Shows the failure, handled or not.", aliases: ["showCaughtException"] }),
  showStackTrace: flag({ doc: "Shows the failure's stack." }),
  multiline: flag({ doc: "Puts each item on a line of its own." }),
  skipBodyLineSeparator: flag({ doc: "Leaves out the body's line breaks.", default: true }),
  plain: flag({ doc: "Shows the body alone." }),
  maxChars: integer({ doc: "The most characters of the body to show.", default: 10_000, min: 1 }),
  style: choice(["Default", "Tab", "Fixed"], { doc: "Every style gives the same layout." }),
  marker: text({ doc: "Put before each entry." }),
  logMask: flag({ doc: "Secrets are always masked." }),
  groupSize: integer({ doc: "Logs the throughput after this many messages, instead of each message.", min: 1 }),
  groupInterval: duration({ doc: "Logs the throughput this often, instead of each message." }),
  groupDelay: duration({ doc: "The first interval starts at once." }),
  groupActiveOnly: flag({ doc: "Leaves out intervals with no messages.", default: true }),
};

/** Writes lines at a level, and makes them only if that level is on. */
export function lineWriter<T>(
  logger: Logger,
  level: (typeof LEVELS)[number],
  line: (subject: T) => string,
): (subject: T) => void {
  if (level === "OFF") return () => undefined;
  const method = level.toLowerCase() as Lowercase<typeof level>;
  return (subject) => {
    if (!logger.isLevelEnabled(method)) return;
    const trace = subject instanceof RouteExchange ? subject.trace : undefined;
    if (trace) logger[method](trace.logFields, "%s", line(subject));
    else logger[method](line(subject));
  };
}

function describe(x: Exchange, options: Values<typeof OPTIONS>, watch: Watch): string {
  const error = x.exception ?? x.properties.get("CamelExceptionCaught");
  const body = (): string => {
    const shown = isNothing(x.body)
      ? "[Body is null]"
      : preview(options.showFiles && isLazyBody(x.body) ? x.text() : x.body, options.maxChars);
    return options.skipBodyLineSeparator && !options.plain ? shown.replaceAll(/\r?\n/g, "") : shown;
  };
  if (options.plain) return body();
  const items: [wanted: boolean, name: string, value: () => unknown][] = [
    [options.showExchangeId, "Id", () => x.id],
    [options.showRouteId, "RouteId", () => x.routeId],
    [options.showExchangePattern, "ExchangePattern", () => x.pattern],
    [options.showProperties, "Properties", () => watch.previewEntries(x.properties)],
    [options.showVariables, "Variables", () => watch.previewEntries(x.variables)],
    [options.showHeaders, "Headers", () => watch.previewEntries(x.headers)],
    [options.showBodyType, "BodyType", () => typeName(x.body)],
    [options.showBody, "Body", body],
    [options.showException, "Exception", () => error && messageOf(error)],
    [options.showStackTrace, "StackTrace", () => (error as Error | undefined)?.stack],
  ];
  const shown = items
    .filter(([wanted]) => wanted || options.showAll)
    .map(([, name, value]) => [name, value()])
    .filter(([, value]) => value !== undefined);
  const lines = shown.map(([name, value]) => `${name}: ${toText(value)}`);
  return options.multiline ? `Exchange[\n  ${lines.join("\n  ")}\n]` : `Exchange[${lines.join(", ")}]`;
}

function throughput(logger: Logger, options: Values<typeof OPTIONS>, site: RunningSite): Processor {
  let total = 0;
  let counted = 0;
  let since = clock.monotonic();
  const report = lineWriter<void>(logger, options.level, () => {
    const count = total - counted;
    const elapsed = Math.max(1, Math.round(clock.monotonic() - since));
    counted = total;
    since = clock.monotonic();
    return `Received: ${total} messages so far. Last group took: ${elapsed} millis which is: ${Math.round((count * 1000) / elapsed)} messages per second.`;
  });
  if (options.groupInterval) {
    const timer = clock.every(options.groupInterval, () => {
      if (total > counted || !options.groupActiveOnly) report();
    });
    site.scope.own("throughput log", () => timer.cancel());
  }
  return () => (++total % (options.groupSize ?? Infinity) === 0 ? report() : undefined);
}

export const log = component({
  schemes: ["log"],
  summary: "Writes each message, or the throughput, to the log.",
  syntax: "log:loggerName",
  pathParameters: "loggerName",
  keepsBody: true,
  keepsPattern: true,
  staysInside: true,
  runsAhead: () => true,
  options: OPTIONS,
  omitted: [
    noEffect(
      "The line has one form, and the logger is the one that the path names.",
      "sourceLocationLoggerName exchangeFormatter showFuture showRouteGroup",
    ),
  ],
  produce({ path, options }, site) {
    const logger = site.ctx.logger(loggerNameOf(site) ?? (path || site.routeId));
    if (options.groupSize || options.groupInterval) return throughput(logger, options, site);
    const { watch } = (site as StepSite).engine;
    return lineWriter(
      logger,
      options.level,
      (x: Exchange) => `${options.marker ? `${options.marker} ` : ""}${describe(x, options, watch)}`,
    );
  },
});
