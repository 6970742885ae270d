// In process: 1 KB persistent messages from a producer to an acknowledging consumer, through the session API in a
// container of its own, and through ActiveMQ's vm:// with its default KahaDB (100 in flight is 100 connections there,
// its faster way). A figure is the consumer's rate over 1.5 s, after 1 s of the same load for ours and 2.5 s for the
// JVM. Backlog: 1,000,000 such messages are sent to one queue and the process is killed a second later. A new one is
// timed from `startContainer` to its first delivery, against reading the same files through a 1 MB buffer, both with a
// warm page cache. It then takes nine messages in ten by selector, which makes it compact every segment, while one send
// at a time goes to another queue. Memory is the peak resident size.
import { spawnSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { compileJava } from "../interop/peers/activemq.ts";
import { temporaryFolder } from "../support/index.ts";

const BACKLOG = 1_000_000;

function ours(home, task, amount) {
  const { stdout, stderr } = spawnSync(
    process.execPath,
    [join(import.meta.dirname, "broker-process.js"), home, task, amount],
    { encoding: "utf8", timeout: 300_000 },
  );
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

export default async function* rows() {
  const java = await compileJava(join(import.meta.dirname, "java"), { benchmark: true });
  for (const [inFlight, ratio] of [
    [100, 10],
    [1, 1],
  ]) {
    const value = Number(
      (await java.run("Rate", "vm://bench?broker.useJmx=false", "bench", inFlight, "persistent", 2500, 1500)).at(-1),
    );
    const { rate } = ours(temporaryFolder(), "rate", inFlight);
    yield {
      name: `In process, durable, ${inFlight} in flight`,
      unit: "messages/s",
      ours: rate,
      peer: { name: "ActiveMQ vm://", value },
      target: { ratio },
    };
  }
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
