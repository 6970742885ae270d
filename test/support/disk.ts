// A simulated disk under the journal: flushes of a chosen length, and power cuts.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { flushedSizeFile } from "./disk-shim.js";

/** In this process: `const restore = simulateDisk({ flushMs: 2 })`, before the container starts. */
export { simulateDisk } from "./disk-shim.js";

/** For a child process: `node ...diskOptions({ flushMs: 2, powerCuts: true }) serai.js server`. */
export function diskOptions({ flushMs = 0, powerCuts = false }) {
  const shim = new URL("disk-shim.js", import.meta.url);
  shim.search = JSON.stringify({ flushMs, powerCuts });
  return ["--import", shim.href];
}

/**
 * Drops what the journal had not flushed. The home is that of a killed process, or a copy made in one synchronous run,
 * and its disk was simulated with `powerCuts`. Returns how many bytes were lost.
 */
export function cutPower(home) {
  const journal = join(home, "data/journal");
  let lost = 0;
  for (const name of existsSync(journal) ? readdirSync(journal, { recursive: true }) : []) {
    const segment = join(journal, name);
    if (!name.endsWith(".log") || !existsSync(flushedSizeFile(segment))) continue;
    const flushed = Number(readFileSync(flushedSizeFile(segment), "utf8"));
    const unflushed = statSync(segment).size - flushed;
    if (unflushed > 0) truncateSync(segment, flushed);
    lost += Math.max(0, unflushed);
    rmSync(flushedSizeFile(segment));
  }
  return lost;
}
