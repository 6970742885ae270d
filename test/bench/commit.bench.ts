// Queue to queue on the embedded broker, with default options and a disk whose flush takes 2 ms, beside
// `useAsyncSend=true`. Each route works off a backlog of 100-byte persistent messages, and is timed until the last
// result can be consumed. Every result is then read back, and must be there once and in order. The best of 3 runs
// counts, taken in turns.
import { startContainer } from "caravanserai/testing";
import { simulateDisk } from "../support/disk.ts";
import { until } from "../support/index.ts";

const MESSAGES = Number(process.env.MESSAGES ?? 40_000);
const RUNS = 3;
const PADDING = "x".repeat(90);
const SEND = '<to uri="jms:queue:out"/>';
const ASYNC_SEND = '<to uri="jms:queue:out?useAsyncSend=true"/>';

const split = (send) => `<split><tokenize token=","/>${send}</split>`;
const aggregate = `<aggregate id="tens" completionSize="10" aggregationStrategy="#class:StringAggregationStrategy">
  <correlationExpression><constant>all</constant></correlationExpression>${SEND}</aggregate>`;

/** `parts` is how many numbers a message holds, and `group` how many a result does. */
const WORKLOADS = {
  async: { steps: ASYNC_SEND },
  plain: { steps: SEND },
  transacted: { steps: `<transacted/>${SEND}` },
  asyncSplit: { steps: split(ASYNC_SEND), parts: 10 },
  split: { steps: split(SEND), parts: 10 },
  aggregate: { steps: aggregate, group: 10 },
};

async function fill(box, count, parts) {
  const item = (number) => `#${number}${PADDING}`;
  for (let first = 0; first < count; first += 2000) {
    const send = (_, offset) => {
      const body = Array.from({ length: parts }, (_part, index) => item((first + offset) * parts + index)).join();
      return box.request("jms:queue:in?exchangePattern=InOnly", { body });
    };
    await Promise.all(Array.from({ length: Math.min(2000, count - first) }, send));
  }
}

function checkOrder(broker) {
  const connection = broker.connect({ protocol: "bench" });
  let next = 0;
  for (const { body } of connection.browse({ kind: "queue", name: "out" }))
    for (const [, number] of String(body.data).matchAll(/#(\d+)/g))
      if (Number(number) !== next++) throw new Error(`Number ${number} came in place of ${next - 1}.`);
  connection.close();
  if (next !== MESSAGES) throw new Error(`${next} of ${MESSAGES} numbers came.`);
}

async function rateOf(box, { steps, parts = 1, group = 1 }) {
  const broker = box.container.services.get("serai.Broker");
  const depth = () => broker.admin.destination({ kind: "queue", name: "out" })?.depth;
  await box.deploy("bench.xml", `<route id="bench" autoStartup="false"><from uri="jms:queue:in"/>${steps}</route>`);
  await fill(box, MESSAGES / parts, parts);
  const began = performance.now();
  await box.container.services.get("camel.Admin").control("start", { routeId: "bench" });
  await until(() => depth() >= MESSAGES / group, "the results", 300_000);
  const seconds = (performance.now() - began) / 1000;
  await box.undeploy("bench.xml");
  checkOrder(broker);
  await broker.admin.purge("out");
  return MESSAGES / parts / seconds;
}

export default async function* rows() {
  const restoreDisk = simulateDisk({ flushMs: 2 });
  const box = await startContainer({ features: ["camel-core", "camel-jms", "activemq-broker"] });
  const best = {};
  try {
    for (let run = 0; run < RUNS; run++)
      for (const [name, workload] of Object.entries(WORKLOADS))
        best[name] = Math.max(best[name] ?? 0, await rateOf(box, workload));
  } finally {
    await box.stop();
    restoreDisk();
  }
  const row = (name, ours, peer, value, ratio) => ({
    name,
    unit: "messages/s",
    ours,
    peer: { name: peer, value },
    target: { ratio },
  });
  yield row("Queue to queue, 2 ms flush", best.plain, "useAsyncSend", best.async, 0.7);
  yield row("The same, transacted", best.transacted, "useAsyncSend", best.async, 0.7);
  yield row("The same, each split in ten", best.split, "useAsyncSend", best.asyncSplit, 0.7);
  yield row("Queue to aggregate (10) to queue, exactly once", best.aggregate, "queue to queue", best.plain, 0.5);
}
