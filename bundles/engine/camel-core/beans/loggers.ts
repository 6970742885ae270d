// The beans by which a route file says where and what to log.
import { flag, Problem, text, type Logger } from "caravanserai";
import { clock, readOptions } from "caravanserai/internal";
import { toText } from "caravanserai/values";
import { after, attempt } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import type { Site } from "../spi/site.ts";
import type { StepSite } from "../spi/step.ts";
import { isDeclaredBean, type DeclaredBean } from "../spi/surroundings.ts";

const LOGGER = "org.slf4j.LoggerFactory";
const NOTIFIERS = ["org.apache.camel.management.LoggingEventNotifier", "org.apache.camel.support.LoggingEventNotifier"];

const IGNORES = flag({ doc: "Leaves these events out." });
const NOTIFIER = {
  logName: text({ doc: "The logger's name; the class's by default." }),
  ignoreCamelContextInitEvents: IGNORES,
  ignoreCamelContextEvents: IGNORES,
  ignoreRouteEvents: IGNORES,
  ignoreServiceEvents: IGNORES,
  ignoreStepEvents: IGNORES,
  ignoreExchangeEvents: IGNORES,
  ignoreExchangeCreatedEvent: IGNORES,
  ignoreExchangeCompletedEvent: IGNORES,
  ignoreExchangeFailedEvents: IGNORES,
  ignoreExchangeRedeliveryEvents: IGNORES,
  ignoreExchangeSendingEvents: IGNORES,
  ignoreExchangeSentEvents: IGNORES,
};

function beansOf(site: Site, ...classNames: string[]): DeclaredBean[] {
  const beans = [...new Set(site.surroundings.beans.values())].filter(isDeclaredBean);
  return beans.filter(({ declaredBean, className }) => declaredBean === "library" && classNames.includes(className));
}

/** The name of the logger that `reference` stands for. As in Camel, a bundle's only logger bean serves unasked. */
export function loggerNameOf(site: Site, reference?: string): string | undefined {
  const all = beansOf(site, LOGGER);
  const id = reference?.replace(/^#(bean:)?/, "");
  const named = all.filter((bean) => id === undefined || bean === site.surroundings.beans.get(id));
  if (named.length === 1) return site.fill(toText(named[0]!.arguments[0] ?? named[0]!.id));
  if (reference === undefined) return undefined;
  const message = `The logger "${reference}" has no effect: it is no bean of SLF4J's LoggerFactory in this bundle.`;
  site.report(new Problem("NO_EFFECT", { severity: "warning", message, hint: 'Name the logger in "logName".' }));
  return undefined;
}

function timed(send: Action, uri: string, sending: Logger | undefined, sent: Logger | undefined): Action {
  return (x) => {
    sending?.info("Event: %s exchange sending to: %s", x.id, uri);
    const start = clock.monotonic();
    return after(attempt(send, x), () =>
      sent?.info("Event: %s exchange sent to: %s took: %d ms.", x.id, uri, Math.round(clock.monotonic() - start)),
    );
  };
}

function sendLogger(bean: DeclaredBean, site: StepSite): (uri: string, send: Action) => Action {
  const { at, className } = bean;
  const written = Object.entries(bean.properties).map(([name, value]): [string, string] => [
    name,
    site.fill(toText(value)),
  ]);
  const values = readOptions(NOTIFIER, written, { subject: "LoggingEventNotifier", at });
  const ofLifecycle = [values.ignoreCamelContextEvents, values.ignoreRouteEvents];
  const ofExchanges = [
    values.ignoreExchangeCreatedEvent,
    values.ignoreExchangeCompletedEvent,
    values.ignoreExchangeFailedEvents,
  ];
  if ([...ofLifecycle, ...(values.ignoreExchangeEvents ? [] : ofExchanges)].includes(false))
    site.report(
      new Problem("NO_EFFECT", {
        at,
        severity: "warning",
        message: "LoggingEventNotifier logs only the sends to endpoints here.",
        hint: "Starts, stops and failures are in the log anyway, and camel:trace shows each message.",
      }),
    );
  const logger = values.ignoreExchangeEvents ? undefined : site.logger(values.logName ?? className);
  const sending = values.ignoreExchangeSendingEvents ? undefined : logger;
  const sent = values.ignoreExchangeSentEvents ? undefined : logger;
  return (uri, send) => ((sending ?? sent) ? timed(send, site.mask(uri), sending, sent) : send);
}

/** What each of Camel's LoggingEventNotifiers puts around the sending to an endpoint. */
export function sendLoggers(site: StepSite): ((uri: string, send: Action) => Action)[] {
  return beansOf(site, ...NOTIFIERS).map((bean) => sendLogger(bean, site));
}
