// Each workload runs at a usual size, once to warm up and once measured, and then at ten times that size, in a
// container of its own. Time is the process's CPU time. Memory is the growth of the live heap and buffers where the
// workload holds the most, counted as 2 MB at least. The figure is the larger of the two factors. Ten is in step with
// the work; the target leaves room for caches and the collector. SCALING=REGEXP runs only the workloads whose names
// match.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { startBroker } from "../support/broker.ts";
import { workloads } from "./scaling-workloads.ts";

setFlagsFromString("--expose-gc");
// Otherwise optimised code keeps the last round alive through several collections.
setFlagsFromString("--retain-maps-for-n-gc=0");
const collect = runInNewContext("gc");
const figure = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 2 });

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function liveMb() {
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

async function measure(box, { prepare, run }, size) {
  // A tiny round first, so that what caches still hold of the last one is not in the baseline.
  await run(box, 10, () => undefined, await prepare?.(box, 10));
  const prepared = await prepare?.(box, size);
  await sleep(300);
  const before = liveMb();
  let began = cpuSeconds();
  let memory = 2;
  await run(
    box,
    size,
    () => {
      const paused = cpuSeconds();
      memory = Math.max(memory, liveMb() - before);
      began += cpuSeconds() - paused;
    },
    prepared,
  );
  return { time: cpuSeconds() - began, memory };
}

export default async function* rows() {
  for (const workload of workloads.filter(({ name }) => new RegExp(process.env.SCALING ?? "", "i").test(name))) {
    const box = await startBroker({
      features: ["camel-core", "broker-stomp"],
      connectors: { stomp: "stomp?maximumConnections=5000" },
    });
    try {
      const { name, usual } = workload;
      await measure(box, workload, usual);
      const small = await measure(box, workload, usual);
      const large = await measure(box, workload, usual * 10);
      const change = (key, unit) => `${figure(small[key])} to ${figure(large[key])} ${unit}`;
      yield {
        name: `${name}, ${figure(usual)} to ${figure(usual * 10)}: ${change("time", "s")}, ${change("memory", "MB")}`,
        unit: "times",
        lowerIsBetter: true,
        ours: Math.max(large.time / small.time, large.memory / small.memory),
        target: { value: 13 },
      };
    } finally {
      await box.stop();
    }
  }
}
