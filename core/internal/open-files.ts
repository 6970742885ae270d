// Which files other programs still have open for writing. Linux shows that under /proc, for the processes that this
// account may look at. Elsewhere nothing is found.

import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";

const OWNER_MAY_WRITE = 0o200;
/** /proc is in memory, so a look costs far less than a trip through the thread pool. Other work gets a turn after so many. */
const LOOKS_PER_TURN = 500;

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function writtenThrough(link: string, paths: ReadonlySet<string>): string | undefined {
  try {
    const path = readlinkSync(link);
    // The link's own permissions say how the file was opened.
    return paths.has(path) && lstatSync(link).mode & OWNER_MAY_WRITE ? path : undefined;
  } catch {
    // A process may end, or close a file, at any moment.
    return undefined;
  }
}

/** The id of a process that writes, for each of these real paths that has one. */
export async function writersOf(paths: ReadonlySet<string>): Promise<Map<string, string>> {
  const writers = new Map<string, string>();
  let looks = 0;
  for (const processId of entriesOf("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of entriesOf(`/proc/${processId}/fd`)) {
      const path = writtenThrough(`/proc/${processId}/fd/${descriptor}`, paths);
      if (path !== undefined) writers.set(path, processId);
      looks++;
      if (looks % LOOKS_PER_TURN === 0) await nextTurn();
    }
  }
  return writers;
}
