// The performance log that several benchmarks read: lines of about 133 bytes, each with 11 fields after its prefix.
import { existsSync, linkSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/index.ts";
import { appears } from "./servers.ts";

export const LINES_IN_50_MB = 392_492;

export const logLine = (i) =>
  `2024-03-09 14:05:07,${String(i % 1000).padStart(3, "0")} INFO  [worker-${i % 8}] perf.Timer []: ` +
  `2024-03-09 14:05:07 host${i % 4} OrderService method${i % 50} user${i % 1000} took ${i % 997} ms status OK`;

export const logText = (lines) => Array.from({ length: lines }, (_, index) => `${logLine(index)}\n`).join("");

let files = 0;

/** The seconds from putting the log into in/ until out/ has a file of its name, which holds the count of lines. */
export async function throughRoute({ home }, log, lines) {
  const name = `${++files}.log`;
  mkdirSync(join(home, "in"), { recursive: true });
  const began = performance.now();
  linkSync(log, join(home, "in", name));
  await appears(join(home, "out", name));
  const elapsed = performance.now() - began;
  const counted = Number(readFileSync(join(home, "out", name), "utf8"));
  if (counted !== lines) throw new Error(`${counted} of ${lines} lines were counted.`);
  await until(() => !existsSync(join(home, "in", name)));
  return { value: elapsed / 1000 };
}
