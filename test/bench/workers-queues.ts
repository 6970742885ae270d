// The rows of workers.bench.ts for queues. Each route works off a backlog of 100-byte persistent messages, and is timed
// until the last result can be consumed. The results are then counted. The best of 3 runs counts, taken in turns.
import { startContainer } from "caravanserai/testing";
import { until } from "../support/index.ts";

const SCALE = Number(process.env.SCALE ?? 1);
const RUNS = 3;
/** A fixed amount of work. A loop that watched the clock would count the time for which it was off its core. */
export const COMPUTE = `const compute = (rounds) => { let sum = 0; for (let n = 0; n < rounds; n++) sum = (sum * 31 + n) % 1000003; return sum; };`;

export function roundsFor(milliseconds) {
  const compute = (rounds) => {
    let sum = 0;
    for (let n = 0; n < rounds; n++) sum = (sum * 31 + n) % 1000003;
    return sum;
  };
  const times = Array.from({ length: 50 }, () => {
    const began = performance.now();
    compute(1e6);
    return performance.now() - began;
  });
  return Math.round((1e6 * milliseconds) / Math.min(...times));
}

async function rateOf(box, name, steps, count) {
  const { admin } = box.container.services.get("serai.Broker");
  const depth = (queue) => admin.destination({ kind: "queue", name: queue })?.depth;
  const routes = `export const routes = [from("jms:in")${steps}.to("jms:out")];`;
  await box.deploy(`${name}.ts`, `import { from } from "caravanserai/routes";\n${COMPUTE}\n${routes}`);
  await box.exec("activemq:pause in");
  for (let sent = 0; sent < count; sent += 1000) {
    const send = () => box.request("jms:in?exchangePattern=InOnly", { body: "x".repeat(100) });
    await Promise.all(Array.from({ length: Math.min(1000, count - sent) }, send));
  }
  const began = performance.now();
  await box.exec("activemq:resume in");
  await until(() => depth("out") >= count, "the results", 120_000);
  const seconds = (performance.now() - began) / 1000;
  await box.undeploy(`${name}.ts`);
  if (depth("out") !== count || depth("in") !== 0)
    throw new Error(`${depth("out")} results came of ${count} messages.`);
  await admin.purge("out");
  return count / seconds;
}

export async function* queueRows() {
  const box = await startContainer({
    features: ["camel-core", "camel-jms", "activemq-broker"],
    etc: { "workers.cfg": "one.bundles = one*\ntwo.bundles = two*\ntwo.count = 2\n" },
  });
  const computing = `.process((x) => void x.headers.set("sum", compute(${roundsFor(2)})))`;
  const workloads = {
    plain: ["main", "", 100_000],
    inWorker: ["one", "", 100_000],
    computing: ["main", computing, 1500],
    inTwo: ["two", computing, 3000],
  };
  const best = {};
  try {
    // They keep the workers running between the runs, so that those are as warm as the main process.
    for (const group of ["one", "two"])
      await box.deploy(`${group}-stays.xml`, '<route><from uri="jms:idle"/><log message=""/></route>');
    for (let run = 0; run < RUNS; run++)
      for (const [name, [bundle, steps, count]] of Object.entries(workloads))
        best[name] = Math.max(best[name] ?? 0, await rateOf(box, bundle, steps, Math.ceil(count * SCALE)));
  } finally {
    await box.stop();
  }
  const row = (name, ours, value, ratio) => ({
    name,
    unit: "messages/s",
    ours,
    peer: { name: "the main process", value },
    target: { ratio },
  });
  yield row("Queue to queue, in one worker", best.inWorker, best.plain, 0.5);
  yield row("2 ms of computing a message from a queue, in two workers", best.inTwo, best.computing, 1.7);
}
