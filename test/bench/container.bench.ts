// Launch: from spawn to the first right answer of a "Hello Bob" HTTP flow, and to the "ready" line of a new home with
// nothing deployed. Ours boots its default features (routes, broker, OpenWire on a free port). Medians of 3 warm
// starts, taken in turns with Node-RED's. Memory: resident size, half a second after that answer. Boot of 50 and 500
// one-file bundles: `startContainer` on a warm home, median of 3. Copy to active: from writing a changed file into a
// watched deploy/ to its service being there, median of 15. Client: `serai client "bundle:list"` in turns with
// `node -e 0`, medians of 15. Heap: growth of heap and external memory after forced collection, over 1,000 redeploys of
// a bundle whose source holds a new 1 MB text each time. It runs on this Node, and on each further binary in
// BENCH_NODES (separated by colons).
import { execFile, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { freePort, seraiProgram } from "../support/index.ts";
import { median } from "../support/median.ts";
import { bareHome, launchSerai, serai, startServer } from "../support/serai.ts";
import { defaultHome } from "./hello-servers.ts";
import { helloFlow, installNodeRed, startNodeRed } from "./node-red.ts";
import { figureOf } from "./rounds.ts";
import { isChosen } from "./servers.ts";

const residentMb = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
const milliseconds = { unit: "ms", lowerIsBetter: true };

async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

async function greeted(port) {
  const reply = await new Promise((resolve, reject) =>
    get(`http://127.0.0.1:${port}/hello?name=Bob`, { agent: false }, resolve).on("error", reject),
  );
  const body = (await reply.toArray()).join("");
  if (body !== "Hello Bob") throw new Error(`Wrong answer: ${body}`);
}

async function launchOurs(home, port, restMs = 500) {
  let server;
  const time = await timed(async () => {
    server = launchSerai(["server", "--home", home]);
    await new Promise((resolve, reject) => {
      server.child.stdout.on("data", () => /Caravanserai .*ready/i.test(server.stdout) && resolve());
      void server.finished.then(({ stdout, stderr }) => reject(new Error(stdout + stderr)));
    });
    if (port) await greeted(port);
  });
  await sleep(restMs);
  const memory = residentMb(server.child.pid);
  const { stdout: diagnosis } = await serai(["client", "--home", home, "bundle:diag"]);
  if (/Status: (Waiting|Failure)/.test(diagnosis)) throw new Error(`Not everything runs:\n${diagnosis}`);
  server.child.kill();
  await server.finished;
  return { time, memory };
}

async function launchNodeRed(withFlow) {
  const peer = await startNodeRed(withFlow ? helloFlow : []);
  const time = peer.launchMs + (withFlow ? await timed(() => greeted(peer.port)) : 0);
  await sleep(500);
  const memory = residentMb(peer.pid);
  await peer.stop();
  return { time, memory };
}

async function* launch(name, files, port) {
  const home = await defaultHome(files);
  // The bytecode is saved two seconds after a first start.
  await launchOurs(home, port, 2500);
  const ours = [];
  const theirs = [];
  for (let round = 0; round < 3; round++) {
    ours.push(await launchOurs(home, port));
    theirs.push(await launchNodeRed(port));
  }
  const compare = (key) => ({
    ours: figureOf(ours.map((one) => ({ value: one[key] }))),
    peer: { name: "Node-RED 4", value: figureOf(theirs.map((one) => ({ value: one[key] }))) },
  });
  yield { name: `Launch, ${name}`, ...milliseconds, ...compare("time"), target: { ratio: 2 } };
  yield { name: `Idle memory, ${name}`, unit: "MB", lowerIsBetter: true, ...compare("memory"), target: { ratio: 1.5 } };
}

const small = (name, edition) =>
  `export function start(ctx: any): void { ctx.services.register("example.${name}", { edition: ${edition} }); }`;

async function bootTime(count) {
  const home = bareHome(
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`deploy/b${index}.ts`, small(`B${index}`, 1)])),
  );
  const times = [];
  for (let round = 0; round < 4; round++) {
    let box;
    const start = async () => {
      box = await startContainer({ home });
    };
    times.push(await timed(start));
    const active = box.container.bundles.list().filter(({ id, state }) => id > 0 && state === "Active").length;
    if (active !== count) throw new Error(`Only ${active} of ${count} bundles are active.`);
    await box.stop();
  }
  return median(times.slice(1));
}

async function copyToActive() {
  const box = await startContainer({ features: [], watch: true });
  const times = [];
  for (let edition = 0; edition < 15; edition++) {
    times.push(
      await timed(async () => {
        writeFileSync(join(box.home, "deploy/small.ts"), small("Small", edition));
        while (box.container.services.get("example.Small")?.edition !== edition) await sleep(1);
      }),
    );
    await sleep(60);
  }
  await box.stop();
  return median(times);
}

async function clientRow() {
  const home = bareHome({ "deploy/small.ts": small("Small", 1) });
  const server = await startServer(home);
  const ours = [];
  const bare = [];
  for (let round = 0; round < 15; round++) {
    ours.push(
      await timed(() => execFileSync(process.execPath, [seraiProgram, "client", "--home", home, "bundle:list"])),
    );
    bare.push(await timed(() => execFileSync(process.execPath, ["-e", "0"])));
  }
  await server.stop();
  return {
    name: "serai client",
    ...milliseconds,
    ours: median(ours),
    peer: { name: "node -e 0", value: median(bare) },
    target: { ratio: 0.5 },
  };
}

async function* deploys() {
  yield await clientRow();
  yield { name: "Copy to active", ...milliseconds, ours: await copyToActive(), target: { value: 100 } };
  const fifty = await bootTime(50);
  yield {
    name: "Boot of 500 bundles",
    ...milliseconds,
    ours: await bootTime(500),
    peer: { name: "10 × 50 bundles", value: 10 * fifty },
    target: { ratio: 1 },
  };
}

async function* launches() {
  installNodeRed();
  yield* launch("nothing deployed", {});
  const port = await freePort();
  const hello = `import { from } from "caravanserai/routes";
export const routes = [from("jetty:http://127.0.0.1:${port}/hello").setBody((x) => \`Hello \${x.headers.get("name")}\`)];`;
  yield* launch("one HTTP flow", { "deploy/hello.ts": hello }, port);
}

async function* heap() {
  for (const node of [process.execPath, ...(process.env.BENCH_NODES?.split(":") ?? [])]) {
    const { stdout } = await promisify(execFile)(node, [
      "--expose-gc",
      join(import.meta.dirname, "container-heap.js"),
      "1000",
    ]);
    const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
    yield {
      name: `Heap growth over 1,000 redeploys, Node ${version}`,
      unit: "MB",
      lowerIsBetter: true,
      ours: Math.max(0, Number(stdout)),
      target: { value: 10 },
    };
  }
}

export default async function* () {
  for (const rows of [deploys, launches, heap]) if (isChosen(rows.name)) yield* rows();
}
