// HTTP routes at three times the load that they can take, under default settings, in `serai server`. Calls arrive at a
// fixed rate for 6 s whatever the answers, each caller gives up after 2 s, and a call is useful if it gets 200 by then.
// The best rate is that of 20 callers who each wait for their answer, for 1.5 s.
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../support/index.ts";
import { bareHome, startServer } from "../support/serai.ts";

const SECONDS = 6;
const PATIENCE_MS = 2000;
const BODY = JSON.stringify({ note: "x".repeat(1000) });

const routes = (base) => `import { from } from "caravanserai/routes";
  const compute = () => { for (const end = performance.now() + 4; performance.now() < end; ); };
  export const routes = [
    from("jetty:${base}/compute").process(compute).setBody("ok"),
    from("jetty:${base}/later").process(async () => { await null; compute(); }).setBody("ok"),
    from("jetty:${base}/wait").threads(10).delay(50).setBody("ok"),
  ];`;

const WORKLOADS = [
  ["Computes for 4 ms", "/compute", true],
  ["Computes for 4 ms; a connection for each call", "/compute", false],
  ["Awaits, then computes for 4 ms", "/later", true],
  ["Waits 50 ms, ten at a time", "/wait", true],
];

function post(url, agent) {
  const began = performance.now();
  return new Promise((resolve) => {
    const end = (status) => resolve({ status, ms: performance.now() - began, at: performance.now() });
    const options = { method: "POST", agent, signal: AbortSignal.timeout(PATIENCE_MS) };
    request(url, options, (reply) => reply.resume().on("end", () => end(reply.statusCode)))
      .on("error", () => end(0))
      .end(BODY);
  });
}

async function bestRate(url, agent) {
  const began = performance.now();
  let served = 0;
  const callAgainAndAgain = async () => {
    while (performance.now() - began < 1500) if ((await post(url, agent)).status === 200) served++;
  };
  await Promise.all(Array.from({ length: 20 }, callAgainAndAgain));
  return (served * 1000) / (performance.now() - began);
}

async function offer(url, agent, rate) {
  const began = performance.now();
  const calls = [];
  while (calls.length < rate * SECONDS) {
    while (calls.length < ((performance.now() - began) * rate) / 1000) calls.push(post(url, agent));
    await sleep(2);
  }
  const answers = await Promise.all(calls);
  const useful = answers.filter(({ status, at }) => status === 200 && at - began < SECONDS * 1000);
  return {
    usefulRate: useful.length / SECONDS,
    slowestRefusal: Math.max(...answers.filter(({ status }) => status === 503).map(({ ms }) => ms)),
    unanswered: answers.filter(({ status }) => status !== 200 && status !== 503).length,
  };
}

export default async function* () {
  for (const [name, path, keepAlive] of WORKLOADS) {
    const base = `http://127.0.0.1:${await freePort()}`;
    const server = await startServer(bareHome({ "deploy/app.ts": routes(base) }));
    const agent = new Agent({ keepAlive, maxFreeSockets: 4096 });
    try {
      const best = await bestRate(base + path, agent);
      const { usefulRate, slowestRefusal, unanswered } = await offer(base + path, agent, 3 * best);
      yield {
        name,
        unit: "useful/s",
        ours: usefulRate,
        peer: { name: "its best", value: best },
        target: { ratio: 0.8 },
      };
      yield {
        name: "… the slowest 503",
        unit: "ms",
        ours: slowestRefusal,
        lowerIsBetter: true,
        target: { value: 1000 },
      };
      yield { name: "… callers who gave up", unit: "calls", ours: unanswered };
    } finally {
      agent.destroy();
      await server.stop();
    }
  }
}
