import { choice, duration, integer, Problem, type BundleContext } from "caravanserai";
import {
  component,
  LibraryClass,
  noEffect,
  registerComponent,
  registerNamed,
  Ticker,
  toText,
} from "caravanserai/camel-core";
import type { Endpoint, RunningSite, Schedule } from "caravanserai/camel-core";
import { clock, flowClock, messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { equals } from "caravanserai/values";
import { DATA_SETS, type DataSet } from "./sets.ts";

const INDEX = "CamelDataSetIndex";
const SHOWN_CHARACTERS = 200;

const options = {
  dataSetIndex: choice(["lenient", "strict", "off"], {
    doc: `Whether \`${INDEX}\` is set on sending, and on arrival checked if it is there, always, or never.`,
    default: "lenient",
  }),
  initialDelay: duration({ doc: "The wait before the first message.", default: "1s" }),
  produceDelay: duration({ doc: "The wait between messages.", default: 3 }),
  preloadSize: integer({ doc: "So many messages are sent at once, before `initialDelay`.", default: 0, min: 0 }),
  consumeDelay: duration({ doc: "The wait after each message that arrives.", default: 0 }),
};
type DataSetEndpoint = Endpoint<typeof options>;

async function dataSetOf({ path }: DataSetEndpoint, site: RunningSite): Promise<DataSet> {
  const set = (await site.bean<Partial<DataSet> | undefined>(path))();
  if (typeof set?.populateMessage === "function" && Number.isInteger(set.size)) return set as DataSet;
  throw new Problem("OPTION_INVALID", {
    message: `The bean "${path}" is no data set.`,
    hint: "A data set has a size and populateMessage(exchange, index).",
  });
}

/** Logs the rate after every `reportCount` messages, by default five times in all. */
function reporterOf(set: DataSet, verb: string, site: RunningSite): (count: number) => void {
  const every = set.reportCount && set.reportCount > 0 ? set.reportCount : Math.floor(set.size / 5) || set.size;
  let since: number | undefined;
  return (count) => {
    since ??= clock.monotonic();
    if (count % every !== 0) return;
    const elapsed = Math.round(clock.monotonic() - since);
    site.log.info("%s: %d messages so far. The last %d took %d ms.", verb, count, every, elapsed);
    since = clock.monotonic();
  };
}

function compareBodies(expected: Exchange, actual: Exchange): void {
  const wanted = expected.body;
  if (typeof wanted === "string" ? wanted === actual.text() : equals(wanted, actual.body)) return;
  const [first, second] = [expected, actual].map((x) => x.text().slice(0, SHOWN_CHARACTERS));
  throw new Error(`its body is "${second}", and should be "${first}"`);
}

function checkIndex(x: Exchange, index: number, mode: DataSetEndpoint["options"]["dataSetIndex"]): void {
  if (mode === "off") return;
  if (mode === "lenient" && !x.headers.has(INDEX)) x.headers.set(INDEX, index);
  const found = toText(x.headers.get(INDEX));
  if (found !== String(index)) throw new Error(found === "" ? `it has no ${INDEX}` : `its ${INDEX} is ${found}`);
}

const dataset = component({
  schemes: ["dataset"],
  summary: "Sends the messages of a data set, or checks that they arrive whole and in order.",
  syntax: "dataset:bean",
  pathParameters: "name",
  keepsBody: true,
  keepsPattern: true,
  options,
  omitted: [
    noEffect(
      "It is for the assertions of Camel's test kit. Here each difference is logged as an error.",
      `minRate assertPeriod expectedCount copyOnExchange failFast log reportGroup resultMinimumWaitTime resultWaitTime
      retainFirst retainLast sleepForEmptyTest`,
    ),
  ],
  prepare: ({ path }, site) => site.bean(path),
  async consume(endpoint, inlet) {
    const { dataSetIndex, initialDelay, produceDelay, preloadSize } = endpoint.options;
    const set = await dataSetOf(endpoint, inlet);
    const report = reporterOf(set, "Sent", inlet);
    let sent = 0;
    const next: Schedule["next"] = (_lastDue, now) => {
      if (sent >= set.size) return undefined;
      if (sent < preloadSize) return now;
      return now + (sent === preloadSize ? initialDelay : produceDelay);
    };
    return new Ticker(inlet.scope, { byTimeOfDay: false, next }, set.size, async () => {
      const index = sent++;
      const x = inlet.createExchange(null);
      try {
        await set.populateMessage(x, index);
      } catch (error) {
        return inlet.log.error(error, `Message ${index} of ${endpoint.label} could not be made`);
      }
      if (dataSetIndex !== "off") x.headers.set(INDEX, index);
      await inlet.run(x);
      report(sent);
    });
  },
  async produce(endpoint, site) {
    const { dataSetIndex, consumeDelay } = endpoint.options;
    const set = await dataSetOf(endpoint, site);
    const report = reporterOf(set, "Received", site);
    let received = 0;
    // As in Camel, a difference does not fail the message.
    return async (x) => {
      const index = received++;
      const expected = site.createExchange(null);
      try {
        if (index >= set.size) throw new Error(`the set has only ${set.size}`);
        await set.populateMessage(expected, index);
        checkIndex(x, index, dataSetIndex);
        await (set.assertMessageExpected ? set.assertMessageExpected(expected, x, index) : compareBodies(expected, x));
      } catch (error) {
        site.log.error("Message %d at %s is not as expected: %s", index, endpoint.label, messageOf(error));
      }
      report(index + 1);
      if (consumeDelay > 0) await flowClock.sleep(consumeDelay, x.signal);
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, dataset);
  for (const description of DATA_SETS) registerNamed(ctx.services, LibraryClass, description);
}
