// Routes in workers against the same routes in the main process, each in a `serai server` of its own.
// HTTP: `wrk -t1` on loopback; medians of 5 runs of 1 s, taken in turns after 2 s of warm-up each.
// Start: the median of 5, from the launch to the first answer; for a worker, from its kill, less the 100 ms of back-off.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { bodyXml, call, routesXml, routeXml } from "../support/http.ts";
import { freePort, until } from "../support/index.ts";
import { median } from "../support/median.ts";
import { bareHome, launchSerai, startServer } from "../support/serai.ts";
import { COMPUTE, queueRows, roundsFor } from "./workers-queues.ts";
import { ratesOf } from "./wrk.ts";

const FIRST_BACK_OFF_MS = 100;
const inMain = (value) => ({ name: "the main process", value });
const hello = (url) => routesXml(routeXml(`jetty:${url}`, bodyXml("Hello ${header.name}")));
const routeTs = (url, body) =>
  `import { from } from "caravanserai/routes";\n${COMPUTE}\nexport const routes = [from("jetty:${url}").setBody(${body})];`;
const residentMb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
const workerPid = async (server) => JSON.parse((await server.client("worker:list --json")).stdout)[0].pid;

async function serve(filesFor, workers) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const home = bareHome({ ...filesFor(url), ...(workers && { "etc/workers.cfg": workers }) });
  return Object.assign(await startServer(home), { home, url: `${url}/it?name=Bob` });
}

async function compare(servers, load) {
  const urls = servers.map(({ url }) => url);
  try {
    return await ratesOf(urls, { rounds: 5, warmUp: 2, ...load });
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

async function* httpRows() {
  const trivial = (url) => ({ "deploy/it.xml": hello(`${url}/it`) });
  const shared = (url) => ({ ...trivial(url), "deploy/other.xml": hello(`${url}/other`) });
  const one = "one.bundles = it";
  const [main, own, mixed] = await compare([await serve(trivial), await serve(trivial, one), await serve(shared, one)]);
  const unit = "requests/s";
  yield { name: "A trivial HTTP route, in one worker", unit, ours: own, peer: inMain(main), target: { ratio: 0.9 } };
  yield { name: "The same, on a port that it shares with the main process", unit, ours: mixed, peer: inMain(main) };

  const body = `() => String(compute(${roundsFor(2)}))`;
  const computing = (url) => ({ "deploy/it.ts": routeTs(`${url}/it`, body) });
  const servers = [await serve(computing), await serve(computing, "two.bundles = it\ntwo.count = 2")];
  const [thread, two] = await compare(servers, { connections: 16 });
  const name = "2 ms of computing a request, in two workers";
  yield { name, unit, ours: two, peer: inMain(thread), target: { ratio: 1.7 } };
}

async function timeUntilAnswer(url, begin) {
  const began = performance.now();
  const begun = begin();
  await until(() => call(url));
  return [performance.now() - began, begun];
}

async function* startRows() {
  const files = (url) => ({ "deploy/it.xml": hello(`${url}/it`) });
  const alone = await serve(files);
  await alone.stop();
  const launches = [];
  const replacements = [];
  const memory = { main: [], worker: [] };
  for (let run = 0; run < 5; run++) {
    const [ms, launched] = await timeUntilAnswer(alone.url, () => launchSerai(["server", "--home", alone.home]));
    const placed = await serve(files, "one.bundles = it");
    const pid = await workerPid(placed);
    const [again] = await timeUntilAnswer(placed.url, () => process.kill(pid, "SIGKILL"));
    await sleep(1000);
    launches.push(ms);
    replacements.push(again - FIRST_BACK_OFF_MS);
    memory.main.push(residentMb(launched.child.pid));
    memory.worker.push(residentMb(await workerPid(placed)));
    launched.child.kill();
    await Promise.all([launched.finished, placed.stop()]);
  }
  const row = { lowerIsBetter: true, target: { ratio: 1 } };
  yield { ...row, name: "A worker's start", unit: "ms", ours: median(replacements), peer: inMain(median(launches)) };
  yield { ...row, name: "Its idle memory", unit: "MB", ours: median(memory.worker), peer: inMain(median(memory.main)) };
}

async function* faultRows() {
  const faults = {
    spins: "for (;;);",
    "fills its heap": "for (const kept = []; ; ) kept.push(new Array(1000).fill(0.5));",
  };
  for (const [fault, code] of Object.entries(faults)) {
    const files = (url) => ({
      "deploy/it.ts": routeTs(`${url}/it`, `(x) => { if (x.headers.get("fault")) { ${code} } return "ok"; }`),
      "deploy/other.xml": hello(`${url}/other`),
    });
    const server = await serve(files, "one.bundles = it\none.maxMemory = 512MB\none.blockTimeout = 5s");
    const began = performance.now();
    let servedAgain;
    let slowest = 0;
    const recovery = call(`${server.url}&fault=1`)
      .catch(() => call(server.url))
      .finally(() => {
        servedAgain = performance.now() - began;
      });
    while (servedAgain === undefined) {
      const asked = performance.now();
      await call(server.url.replace("/it", "/other"));
      slowest = Math.max(slowest, performance.now() - asked);
      await sleep(10);
    }
    await recovery;
    await server.stop();
    const row = { unit: "ms", lowerIsBetter: true };
    yield {
      ...row,
      name: `Another route's slowest answer while a worker ${fault}`,
      ours: slowest,
      target: { value: 250 },
    };
    yield { ...row, name: "Until that worker's route answers again", ours: servedAgain, target: { value: 10_000 } };
  }
}

export default async function* () {
  yield* httpRows();
  yield* queueRows();
  yield* startRows();
  yield* faultRows();
}
