// Files and XML, each workload in a process of its own, so that its peak memory is its own.
// - Split: a log of 133-byte lines, in the page cache, goes through a streaming split whose step cuts each line into 11 fields.
//   Time runs from the route's first step to its last. At 50 MB it is the third file of the process. The peer is a hand-written
//   loop over the same stream. folders.bench.ts has it beside Camel.
// - XPath: a 1 KB order goes through a choice of two XPaths by `box.request`, parse included; 1 s of warm-up, then 2 s.
// - By name: a sparse 1 GB file is routed by its name. The figure is what the process read meanwhile, from /proc/self/io.
// - CSV: 300,000 rows, one field in four quoted, are streamed from a file into objects and split; the peer is Papa Parse's own stream.
import { execFileSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../support/index.ts";
import { LINES_IN_50_MB, logText } from "./log-lines.ts";

const run = (...words) =>
  JSON.parse(
    execFileSync(process.execPath, [join(import.meta.dirname, "files-workloads.js"), ...words], { encoding: "utf8" }),
  );
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");

export default async function* () {
  const folder = temporaryFolder();
  const log = join(folder, "perf.log");
  const csv = join(folder, "rows.csv");
  const text = logText(LINES_IN_50_MB);
  appendFileSync(log, text);
  const small = run("split", log, "3");
  const byHand = run("loop", log, "3");
  if (small.count !== LINES_IN_50_MB || byHand.count !== LINES_IN_50_MB)
    throw new Error(`Counted ${small.count} and ${byHand.count} lines.`);
  const time = { unit: "s", lowerIsBetter: true };
  const memory = { unit: "MB", lowerIsBetter: true, target: { value: 150 } };
  yield {
    name: "50 MB streaming split",
    ...time,
    ours: small.seconds,
    peer: { name: "hand-written loop", value: byHand.seconds },
  };
  yield { name: "50 MB streaming split, peak memory", ...memory, ours: small.peak };
  for (let copy = 1; copy < 10; copy++) appendFileSync(log, text);
  const large = run("split", log, "1");
  rmSync(log);
  yield { name: "500 MB streaming split", ...time, ours: large.seconds };
  yield { name: "500 MB streaming split, peak memory", ...memory, ours: large.peak };

  yield {
    name: "XPath choice, 1 KB",
    unit: "exchanges/s",
    ours: run("xpath").rate,
  };
  if (process.platform === "linux")
    yield {
      name: "1 GB file routed by name, bytes read",
      unit: "kB",
      lowerIsBetter: true,
      ours: run("byName").read / 1024,
    };

  appendFileSync(
    csv,
    `id,name,price,city\n${lines(300_000, (i) => `${i},"Part ${i}, size ${i % 40}",${i % 997}.95,City ${i % 50}`)}`,
  );
  const rate = ({ count, seconds }) => count / seconds;
  yield {
    name: "CSV file to objects, split",
    unit: "rows/s",
    ours: rate(run("csv", csv, "3")),
    peer: { name: "Papa Parse", value: rate(run("papa", csv, "3")) },
  };
}
