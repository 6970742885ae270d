// The patterns. `sunk` says how many messages a request of that size sends to the sink.
import { body, constant, header, simple, variable } from "caravanserai/routes";
import { HEADERS, ITEMS, sink, times } from "./survey-inputs.ts";

const GROUPED = "#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy";
const GROUPS_IN_MEMORY = "#class:org.apache.camel.processor.aggregate.MemoryAggregationRepository";
const KEYS_IN_MEMORY = "#class:org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository";
const to = (uri) => ({ to: { uri } });
const POLLED = "seda:polled";
const SINK = to("direct:sink");
const UPPER = to("direct:upper");
const upper = (x) => {
  x.body = x.body.toUpperCase();
};
const setBody = (text) => ({ setBody: { simple: text } });
const setHeader = (name, text) => ({ setHeader: { name, simple: text } });
const fail = { throwException: { exceptionType: "java.lang.IllegalStateException", message: "refused" } };
const refuse = () => {
  throw new Error("refused");
};

/** A pattern that works on a stream of messages, fed by a split. */
const onItems = (name, steps, ts, byHand, rest) => ({
  name,
  input: ITEMS,
  sunk: (count) => count,
  steps: [{ split: { simple: "${body}", steps } }],
  ts: (route) => ts(route.split(body())),
  byHand,
  ...rest,
});
const sinkEach = (x) => x.body.forEach(sink);
const sortAndSink = (x) => x.body.toSorted((a, b) => a - b).forEach(sink);
const NUMBERED = {
  input: { ...ITEMS, body: (count) => times(count, (i) => (i * 7919) % count) },
  // Each request goes on where the last one's numbers ended.
  renew: (numbers, sent) => numbers.map((number) => number + sent),
};

function aggregation(name, aggregationRepository) {
  const options = { completionSize: 5, ...(aggregationRepository && { aggregationRepository }) };
  const input = { ...ITEMS, body: (count) => times(count, (i) => `key-${i % (count / 5)}`) };
  const steps = [
    {
      aggregate: {
        ...options,
        aggregationStrategy: GROUPED,
        correlationExpression: { simple: "${body}" },
        steps: [SINK],
      },
    },
  ];
  return onItems(
    name,
    steps,
    (route) => route.aggregate(body(), options).to("direct:sink"),
    (x) => {
      const groups = new Map();
      for (const key of x.body)
        if ((groups.get(key) ?? groups.set(key, []).get(key)).push(key) === 5) sink(groups.delete(key));
    },
    { input, sunk: (count) => count / 5 },
  );
}

function idempotent(name, options, remember) {
  const seen = new Set();
  const key = "${header.serial}-${body}";
  return onItems(
    name,
    [{ idempotentConsumer: { ...options, simple: key, steps: [SINK] } }],
    (route) => route.idempotentConsumer(simple(key), options).to("direct:sink"),
    (x) => {
      const keys = x.body.map((item) => `${x.headers.get("serial")}-${item}`).filter((fresh) => !seen.has(fresh));
      for (const fresh of keys) seen.add(fresh);
      keys.forEach(sink);
      return remember?.(keys.join("\n"));
    },
  );
}

const onHeaders = (name, steps, ts, byHand) => ({ name, input: HEADERS, steps, ts, byHand });

/** `appendAndFlush` makes a text durable, as a program without a journal would. */
export const patterns = ({ appendAndFlush }) => [
  onHeaders(
    "setHeader, setBody",
    [setHeader("a", "${header.Extra1}"), setBody("${header.a}")],
    (route) => route.setHeader("a", header("Extra1")).setBody(header("a")),
    (x) => {
      x.headers.set("a", x.headers.get("Extra1"));
      x.body = x.headers.get("a");
    },
  ),
  onHeaders(
    "setProperty, setVariable",
    [
      { setProperty: { name: "p", constant: "1" } },
      { setVariable: { name: "v", exchangeProperty: "p" } },
      { setBody: { variable: "v" } },
    ],
    (route) =>
      route
        .setProperty("p", "1")
        .setVariable("v", (x) => x.properties.get("p"))
        .setBody(variable("v")),
    (x) => {
      x.body = x.variables.set("v", x.properties.set("p", "1").get("p")).get("v");
    },
  ),
  onHeaders(
    "removeHeaders",
    [{ removeHeaders: { pattern: "Extra*" } }],
    (route) => route.removeHeaders("Extra*"),
    (x) => {
      for (const name of x.headers.keys()) if (name.startsWith("Extra")) x.headers.delete(name);
    },
  ),
  onHeaders(
    "choice",
    [{ choice: { when: times(3, (i) => ({ simple: `\${header.Extra2} == ${i}`, steps: [setBody(`lane ${i}`)] })) } }],
    (route) =>
      [0, 1, 2].reduce(
        (choice, i) => choice.when(simple(`\${header.Extra2} == ${i}`)).setBody(`lane ${i}`),
        route.choice(),
      ),
    (x) => {
      x.body = `lane ${[0, 1, 2].find((i) => Number(x.headers.get("Extra2")) === i)}`;
    },
  ),
  onHeaders(
    "filter, validate",
    [{ validate: { simple: "${header.Extra2} > 1" } }, { filter: { simple: "${body} contains 'ex'", steps: [UPPER] } }],
    (route) =>
      route.validate(simple("${header.Extra2} > 1")).filter(simple("${body} contains 'ex'")).to("direct:upper"),
    (x) => (Number(x.headers.get("Extra2")) > 1 ? x.body.includes("ex") && upper(x) : refuse()),
  ),
  onHeaders(
    "convertBodyTo",
    [{ setBody: { header: "Extra2" } }, { convertBodyTo: { type: "Long" } }],
    (route) => route.setBody(header("Extra2")).convertBodyTo("Long"),
    (x) => {
      x.body = Number(x.headers.get("Extra2"));
    },
  ),
  onHeaders(
    "toD",
    [{ toD: { uri: "direct:${header.target}" } }],
    (route) => route.toD("direct:${header.target}"),
    (x) => ({ upper })[x.headers.get("target")](x),
  ),
  onHeaders(
    "multicast",
    [{ multicast: { steps: [UPPER, UPPER, UPPER] } }],
    (route) => route.multicast().to("direct:upper").to("direct:upper").to("direct:upper"),
    (x) => {
      x.body = times(3, () => x.body.toUpperCase()).at(-1);
    },
  ),
  ...["recipientList", "routingSlip"].map((kind) =>
    onHeaders(
      kind,
      [{ [kind]: { header: "stops" } }],
      (route) => route[kind](header("stops")),
      (x) =>
        x.headers
          .get("stops")
          .split(",")
          .forEach(() => upper(x)),
    ),
  ),
  onHeaders(
    "dynamicRouter",
    [{ dynamicRouter: { simple: "${iif(${body} == 'text',direct:upper,${null})}" } }],
    (route) => route.dynamicRouter((x) => (x.body === "text" ? "direct:upper" : null)),
    (x) => x.body === "text" && upper(x),
  ),
  onHeaders("enrich", [{ enrich: { constant: "direct:upper" } }], (route) => route.enrich("direct:upper"), upper),
  onHeaders(
    "pollEnrich",
    [{ to: { uri: `${POLLED}?waitForTaskToComplete=Never` } }, { pollEnrich: { constant: POLLED } }],
    (route) => route.to(`${POLLED}?waitForTaskToComplete=Never`).pollEnrich(POLLED),
    async (x) => {
      x.body = await Promise.resolve(x.body);
    },
  ),
  onHeaders(
    "claimCheck",
    [{ claimCheck: { operation: "Push" } }, UPPER, { claimCheck: { operation: "Pop" } }],
    (route) => route.claimCheck("Push").to("direct:upper").claimCheck("Pop"),
    (x) => {
      const kept = x.body;
      const headers = [...x.headers];
      upper(x);
      x.body = kept;
      for (const [name, value] of headers) x.headers.set(name, value);
    },
  ),
  onHeaders(
    "loadBalance",
    [{ loadBalance: { roundRobinLoadBalancer: {}, steps: [UPPER, UPPER] } }],
    (route) => route.loadBalance().to("direct:upper").to("direct:upper"),
    upper,
  ),
  onHeaders(
    "failover",
    [{ loadBalance: { failoverLoadBalancer: {}, steps: [fail, UPPER] } }],
    (route) => route.loadBalance("failover").throwException("IllegalStateException", "refused").to("direct:upper"),
    tryThenUpper,
  ),
  onHeaders(
    "doTry, doCatch",
    [{ doTry: { steps: [fail], doCatch: { exception: "java.lang.Exception", steps: [UPPER] } } }],
    (route) => route.doTry().throwException("IllegalStateException", "refused").doCatch("Exception").to("direct:upper"),
    tryThenUpper,
  ),
  onHeaders(
    "onException",
    [{ onException: { exception: "java.lang.Exception", handled: { constant: "true" }, steps: [UPPER] } }, fail],
    (route) =>
      route
        .onException("Exception", { handled: true })
        .to("direct:upper")
        .end()
        .throwException("IllegalStateException", "refused"),
    tryThenUpper,
  ),
  onHeaders("transacted", [{ transacted: {} }, UPPER], (route) => route.transacted().to("direct:upper"), upper),
  onHeaders(
    "bean",
    [{ bean: { ref: "survey.Words", method: "shout" } }],
    (route) => route.bean("survey.Words", "shout"),
    upper,
  ),
  {
    ...onHeaders(
      "onCompletion",
      [{ onCompletion: { steps: [SINK] } }, UPPER],
      (route) => route.onCompletion().to("direct:sink").end().to("direct:upper"),
      (x) => sink(upper(x)),
    ),
    sunk: () => 1,
  },
  {
    name: "loop",
    input: ITEMS,
    sunk: (count) => count,
    steps: [{ loop: { simple: "${body.size()}", steps: [SINK] } }],
    ts: (route) => route.loop((x) => x.body.length).to("direct:sink"),
    byHand: sinkEach,
  },
  {
    name: "sort",
    input: ITEMS,
    steps: [{ sort: { simple: "${body}" } }],
    ts: (route) => route.sort(),
    byHand: (x) => {
      x.body = x.body.toSorted();
    },
  },
  onItems("split", [SINK], (route) => route.to("direct:sink"), sinkEach),
  ...[false, true].map((parallelProcessing) => ({
    name: `split and merge${parallelProcessing ? ", parallel" : ""}`,
    input: ITEMS,
    steps: [
      { split: { aggregationStrategy: GROUPED, parallelProcessing, simple: "${body}", steps: [to("direct:later")] } },
    ],
    ts: (route) => route.split(body(), { aggregationStrategy: GROUPED, parallelProcessing }).to("direct:later"),
    byHand: async (x) => {
      x.body = await Promise.all(x.body.map(async (item) => item.toUpperCase()));
    },
  })),
  onItems(
    "wireTap",
    [{ wireTap: { uri: "direct:sink" } }],
    (route) => route.wireTap("direct:sink"),
    (x) => x.body.forEach(() => queueMicrotask(sink)),
  ),
  onItems(
    "throttle",
    [{ throttle: { timePeriodMillis: 50, constant: 150_000 } }, SINK],
    (route) => route.throttle(150_000, { period: 50 }).to("direct:sink"),
    (x) => x.body.forEach(() => sink(performance.now())),
  ),
  onItems(
    "delay, threads",
    [{ delay: { constant: 0 } }, { threads: { poolSize: 4 } }, SINK],
    (route) => route.delay(constant(0)).threads(4).to("direct:sink"),
    sinkEach,
  ),
  aggregation("aggregate, in memory", GROUPS_IN_MEMORY),
  aggregation("aggregate, journal"),
  idempotent("idempotentConsumer, in memory", { idempotentRepository: KEYS_IN_MEMORY }),
  idempotent("idempotentConsumer, journal", {}, appendAndFlush),
  onItems(
    "resequence, batch",
    [{ resequence: { simple: "${body}", batchConfig: { batchSize: 5 }, steps: [SINK] } }],
    (route) => route.resequence(body(), { batchSize: 5 }).to("direct:sink"),
    sortAndSink,
    NUMBERED,
  ),
  onItems(
    "resequence, stream",
    [{ resequence: { simple: "${body}", streamConfig: { capacity: 10_000, timeout: 200 }, steps: [SINK] } }],
    (route) => route.resequence(body(), { mode: "stream", capacity: 10_000, timeout: 200 }).to("direct:sink"),
    sortAndSink,
    NUMBERED,
  ),
];

function tryThenUpper(x) {
  try {
    refuse();
  } catch {
    upper(x);
  }
}
