import { constants, copyFileSync, existsSync, linkSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { SegmentFiles } from "./files.ts";

/**
 * Only the newest segment is still written to, so a link keeps an older one as it is, whatever compaction does next.
 */
function keep(from: string, to: string, sealed: boolean): void {
  try {
    if (sealed) linkSync(from, to);
    else copyFileSync(from, to, constants.COPYFILE_FICLONE);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A deletion that is under way: what mattered in that segment is in a later one already.
    if (code === "ENOENT" && !existsSync(from)) return;
    // Not every volume has links.
    if (sealed) keep(from, to, false);
    else throw error;
  }
}

/** Every store as it is at one moment: frames are written on this thread, so none is added meanwhile. */
export function snapshotStores(folder: string, into: string): void {
  if (!existsSync(folder)) return;
  for (const { name } of readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isFile())) {
    const from = new SegmentFiles(join(folder, name));
    const to = new SegmentFiles(join(into, name));
    const numbers = from.list();
    mkdirSync(to.folder, { recursive: true, mode: 0o700 });
    for (const number of numbers) keep(from.path(number), to.path(number), number !== numbers.at(-1));
  }
}
