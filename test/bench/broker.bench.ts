// In process: persistent messages of 1 KB through the session API in a container of its own, and through the vm:
// transports of ActiveMQ 6 and Artemis, where each message in flight has a connection and a thread, which ours does not
// need. broker-turns.ts has the method, and broker-peers.ts the peers' settings.
// Backlog: 1,000,000 such messages are sent to one queue and the process is killed a second later. A new one is timed
// from `startContainer` to its first delivery, against reading the same files through a 1 MB buffer, both with a warm
// page cache. It then takes nine messages in ten by selector, which makes it compact every segment, while one send at a
// time goes to another queue. Memory is the peak resident size.
import { spawn, spawnSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../support/index.ts";
import { drive, startJavaClient } from "./broker-peers.ts";
import { isChosen, sideBySide } from "./broker-turns.ts";

const BACKLOG = 1_000_000;
const PROGRAM = join(import.meta.dirname, "broker-process.js");
const WORKLOADS = [
  { name: "In process, durable, 1 in flight", ratio: 1 },
  { name: "In process, durable, 100 in flight", connections: 100, ratio: 2 },
];

function startInProcess({ environment }) {
  const words = ["--import", "tsx/esm", PROGRAM, temporaryFolder(), "rate"];
  const options = { env: { ...process.env, ...environment }, stdio: ["pipe", "pipe", "inherit"] };
  return drive(spawn(process.execPath, words, options));
}

function ours(home, task, amount) {
  const { stdout, stderr } = spawnSync(process.execPath, [PROGRAM, home, task, amount], {
    encoding: "utf8",
    timeout: 300_000,
  });
  if (!stdout) throw new Error(`The ${task} failed:\n${stderr}`);
  return JSON.parse(stdout);
}

function plainReadMs(folder) {
  const buffer = Buffer.alloc(1 << 20);
  const began = performance.now();
  for (const name of readdirSync(folder).filter((file) => file.endsWith(".log"))) {
    const descriptor = openSync(join(folder, name), "r");
    while (readSync(descriptor, buffer) > 0);
    closeSync(descriptor);
  }
  return performance.now() - began;
}

function* backlogRows() {
  const home = temporaryFolder();
  const filled = ours(home, "fill", BACKLOG);
  const plain = plainReadMs(join(home, "data/journal/broker"));
  const drained = ours(home, "drain", BACKLOG * 0.9);
  rmSync(home, { recursive: true });
  yield {
    name: "Backlog of 1,000,000, memory while filling",
    unit: "MB",
    ours: filled.peakMb,
    lowerIsBetter: true,
    target: { value: 300 },
  };
  yield {
    name: "Backlog of 1,000,000, memory while reopening and draining",
    unit: "MB",
    ours: drained.peakMb,
    lowerIsBetter: true,
    target: { value: 300 },
  };
  yield {
    name: "Backlog of 1,000,000, serving again",
    unit: "ms",
    ours: drained.firstMs,
    lowerIsBetter: true,
    peer: { name: "plain read", value: plain },
    target: { ratio: 1 / 3 },
  };
  yield { name: "Backlog of 1,000,000, drained by selector", unit: "messages/s", ours: drained.rate };
  yield {
    name: "Slowest send to another queue during that drain and its compaction",
    unit: "ms",
    ours: drained.worstMs,
    lowerIsBetter: true,
  };
}

export default async function* rows() {
  yield* sideBySide(WORKLOADS, {
    ours: startInProcess,
    "ActiveMQ 6": (disk) => startJavaClient(disk, "activemq"),
    Artemis: (disk) => startJavaClient(disk, "artemis"),
  });
  if (isChosen("Backlog of 1,000,000")) yield* backlogRows();
}
