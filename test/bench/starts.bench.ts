// Start, idle memory and redeploy of one HTTP flow, beside Karaf 4.4.10 and Camel 4.22.3's own main, on Java's defaults.
// We run our default features, so the broker and OpenWire too, and the same YAML route as Camel's main. Karaf is as
// shipped, without SSH and JMX. Maven does not serve Camel's features for Karaf, so "with Camel" has Camel's jars in one
// bundle and the route in another. "Alone" answers from the JDK's HTTP server, and is the least that Karaf can cost.
// - Start: from the spawn to the first right answer, on a home that has run before. Five rounds in turns.
// - Idle memory: resident size 30 s after that answer, when V8 has given back what the start used. Three rounds, with all servers running at once.
// - Copy to active: from writing a changed flow to its first answer, asked every 2 ms. Twenty copies, after five
//   to warm up, so the p99 is the slowest of them.
import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { camelMain, karaf, ourServer } from "./hello-servers.ts";
import { figureOf, inTurns } from "./rounds.ts";
import { isChosen, memoryOf, SCALE } from "./servers.ts";

const IDLE_MS = 30_000;
const rounds = (usual) => ({ rounds: Math.ceil(usual * SCALE) });

function answerOf(port) {
  return new Promise((resolve) => {
    const read = (reply) => reply.toArray().then((chunks) => resolve(chunks.join("")), resolve);
    const request = get(`http://127.0.0.1:${port}/hello?name=Bob`, { agent: false, timeout: 2000 }, read);
    request.on("error", resolve).on("timeout", () => request.destroy());
  });
}

async function timeUntilGreeted({ name, port }, greeting, everyMs) {
  const began = performance.now();
  while ((await answerOf(port)) !== `${greeting} Bob`) {
    if (performance.now() - began > 60_000) throw new Error(`${name ?? "Ours"} does not say ${greeting}.`);
    await sleep(everyMs);
  }
  return performance.now() - began;
}

/** Gives `use` the process and the time that its start took. */
async function whileRunning(server, use) {
  const began = performance.now();
  const child = server.launch();
  const exited = once(child, "exit");
  try {
    await timeUntilGreeted(server, "Hello", 10);
    return await use(child.pid, performance.now() - began);
  } finally {
    child.kill();
    await exited;
  }
}

const startOnce = (server) => whileRunning(server, (_pid, value) => ({ value }));

function idleMemory(server) {
  return whileRunning(server, async (pid) => {
    await sleep(IDLE_MS);
    return { value: memoryOf(pid) };
  });
}

function copies(server) {
  return whileRunning(server, async () => {
    const times = [];
    for (let edition = -5; edition < 20 * SCALE; edition++) {
      // Out of step with any poll.
      await sleep(60 + (((edition + 5) * 37) % 100));
      await server.deploy(`Edition${edition}`);
      const time = await timeUntilGreeted(server, `Edition${edition}`, 2);
      if (edition >= 0) times.push(time);
    }
    return { ...figureOf(times.map((value) => ({ value }))), p99: Math.max(...times) };
  });
}

function* rowsOf(name, unit, ratio, [ours, ...figures], peers) {
  for (const [index, value] of figures.entries())
    yield { name, unit, lowerIsBetter: true, ours, peer: { name: peers[index].name, value }, target: { ratio } };
}

export default async function* () {
  const peers = [await karaf({ withCamel: true }), await karaf({ withCamel: false }), await camelMain()];
  const servers = [await ourServer(), ...peers];
  for (const server of servers) await server.deploy("Hello");
  // We save our bytecode two seconds after a first start.
  await Promise.all(servers.map((server) => whileRunning(server, () => sleep(2500))));
  if (isChosen("start")) {
    const contenders = Object.fromEntries(servers.map((server, index) => [index, () => startOnce(server)]));
    yield* rowsOf("Start to first answer", "ms", 10, Object.values(await inTurns(contenders, rounds(5))), peers);
  }
  if (isChosen("memory")) {
    const results = [];
    for (let round = 0; round < rounds(3).rounds; round++) results.push(await Promise.all(servers.map(idleMemory)));
    const figures = servers.map((_server, index) => figureOf(results.map((round) => round[index])));
    yield* rowsOf("Idle memory", "MB", 3, figures, peers);
  }
  if (isChosen("copy")) {
    const quick = await karaf({ withCamel: true, pollMs: 50 });
    await quick.deploy("Hello");
    const copied = [peers[0], quick, peers[2]];
    const figures = [];
    for (const server of [servers[0], ...copied]) figures.push(await copies(server));
    yield* rowsOf("Copy to active", "ms", 5, figures, copied);
  }
}
