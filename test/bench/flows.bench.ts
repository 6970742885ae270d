// Ten whole flows in `serai server`, on default settings, and in one JVM with Camel 4.22.3. flows/routes.ts has the
// routes of both. `wrk` calls from 50 connections on loopback; a flow that stores is timed until its last result has
// arrived, and its p99 is that of the call. Replies, rows, files and counts are checked on both sides in each round.
// Both acknowledge a message after its route, and answer a caller only once the message is on disk.
//
// Camel is given: the parallel collector and a heap of 1 GB; netty-http, on Netty's own threads where a flow only
// computes and on 64 others where it waits; ActiveMQ 6.3.3 in the same JVM (vm://, no copies, pooled sessions, cached
// consumers, a preallocated KahaDB); HikariCP with rewritten batches; no stream caching; JSON bound to records; a body
// that is parsed once, Saxon for XPath, kept XSLTC transformers, and Woodstox. (Pooled exchanges make netty-http drop
// its connections.) Each flow is warmed before it is timed.
//
// FLOWS=json,csv picks flows by their keys. DISK=fast or DISK=slow picks this disk, or one whose flush takes 2 ms.
// The JVM fills the heap that it is given, so take its memory with the least that serves too: CAMEL_HEAP=192m.
import { readFileSync } from "node:fs";
import { startCamel, startOurs } from "./flows/sides.ts";
import { startSurroundings } from "./flows/surroundings.ts";
import { workloads } from "./flows/workloads.ts";
import { geometricMean, inTurns } from "./rounds.ts";
import { slowFlush } from "./slow-flush.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const LOAD = { seconds: Number(process.env.ROUND_SECONDS ?? 2), connections: 50 };
const CAMEL_WARM_UP_SECONDS = Number(process.env.WARM_UP_SECONDS ?? 30);
const OUR_WARM_UP_SECONDS = 2;
const PEER = "Camel 4.22";

const isChosen = (variable, word) => process.env[variable]?.split(",").includes(word) ?? true;
const peakMegabytes = ({ pid }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

async function warmUp(run, side, seconds, connections) {
  const ends = performance.now() + seconds * 1000;
  const secondsLeft = () => Math.round((ends - performance.now()) / 1000);
  while (secondsLeft() > 0) await run(side, { seconds: secondsLeft(), connections });
}

async function* rowsOn({ env, suffix, takes, fewCallers }) {
  const surroundings = await startSurroundings(env);
  const ours = await startOurs({ ...surroundings, env });
  const camel = await startCamel({ ...surroundings, env });
  try {
    const chosen = workloads(surroundings).filter((workload) => takes(workload) && isChosen("FLOWS", workload.key));
    // What a later flow loads makes the JIT compile shared code again, so all are warmed first. Few callers leave the
    // compiler a core, which a hundred busy threads would not.
    for (const { run } of chosen) await warmUp(run, camel, CAMEL_WARM_UP_SECONDS * 0.2, LOAD.connections);
    for (const { run } of chosen) await warmUp(run, camel, CAMEL_WARM_UP_SECONDS * 0.8, fewCallers);
    const ratios = [];
    for (const { name, unit = "/s", ratio = 2, run } of chosen) {
      await warmUp(run, ours, OUR_WARM_UP_SECONDS, LOAD.connections);
      const contenders = { here: () => run(ours, LOAD), there: () => run(camel, LOAD) };
      const { here, there } = await inTurns(contenders, { rounds: ROUNDS });
      ratios.push(here.median / there.median);
      yield { name: name + suffix, unit, ours: here, peer: { name: PEER, value: there }, target: { ratio } };
    }
    yield { name: `Geometric mean${suffix}`, unit: "×", ours: geometricMean(ratios), target: { value: 3 } };
    yield {
      name: `Peak resident memory${suffix}`,
      unit: "MB",
      ours: peakMegabytes(ours),
      peer: { name: PEER, value: peakMegabytes(camel) },
      lowerIsBetter: true,
      target: { ratio: 3 },
    };
  } finally {
    await Promise.all([ours.stop(), camel.stop()]);
    await surroundings.stop();
  }
}

export default async function* () {
  if (isChosen("DISK", "fast")) yield* rowsOn({ env: {}, suffix: "", takes: () => true, fewCallers: 4 });
  if (isChosen("DISK", "slow"))
    yield* rowsOn({ env: slowFlush(), suffix: ", 2 ms flush", takes: ({ flushes }) => flushes, fewCallers: 20 });
}
