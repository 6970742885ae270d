// Which files other programs still have open for writing. Linux shows that under /proc, for the processes that this
// account may look at. Elsewhere nothing is found.

import { lstat, readdir, readlink } from "node:fs/promises";

const OWNER_MAY_WRITE = 0o200;
const nothing = (): undefined => undefined;

async function writtenBy(processId: string, paths: ReadonlySet<string>): Promise<string[]> {
  const folder = `/proc/${processId}/fd`;
  const written: string[] = [];
  // A process may end, or close a file, at any moment.
  for (const descriptor of (await readdir(folder).catch(nothing)) ?? []) {
    const path = await readlink(`${folder}/${descriptor}`).catch(nothing);
    if (path === undefined || !paths.has(path)) continue;
    // The link's own permissions say how the file was opened.
    const link = await lstat(`${folder}/${descriptor}`).catch(nothing);
    if (link && link.mode & OWNER_MAY_WRITE) written.push(path);
  }
  return written;
}

/** The id of a process that writes, for each of these real paths that has one. */
export async function writersOf(paths: ReadonlySet<string>): Promise<Map<string, string>> {
  const entries = (await readdir("/proc").catch(nothing)) ?? [];
  const writers = new Map<string, string>();
  const look = async (processId: string): Promise<void> => {
    for (const path of await writtenBy(processId, paths)) writers.set(path, processId);
  };
  await Promise.all(entries.filter((name) => /^\d+$/.test(name)).map(look));
  return writers;
}
