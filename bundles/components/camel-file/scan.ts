import { join } from "node:path/posix";
import { messageOf } from "caravanserai/internal";
import { isOutage, type RunningSite } from "caravanserai/camel-core";
import { MARKER_ENDING } from "./claims.ts";
import { fileAt, staysInside, type Destination, type FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import type { Selection } from "./selection.ts";
import { codeOf, type Entry, type Store } from "./store.ts";

const ENTRIES_AT_ONCE = 64;
const OUR_TEMPORARY = /^\.[\da-f-]{36}\.tmp$/;

export interface Listing {
  readonly files: FoundFile[];
  readonly markers: string[];
  /** Why a file or folder that the route would take is left, by its path. */
  readonly obstacles: Map<string, string>;
}

export interface ScanPlan {
  readonly store: Store;
  readonly options: FileOptions;
  readonly selection: Selection;
  readonly site: RunningSite;
  /** Folders that the endpoint itself moves files to are not scanned. */
  readonly destinations: readonly Destination[];
}

/** Lists the files that an endpoint's filters pick. Only a root that cannot be read fails it. */
export async function scanFolder(
  root: string,
  { store, options, selection, site, destinations }: ScanPlan,
): Promise<Listing> {
  const listing: Listing = { files: [], markers: [], obstacles: new Map() };
  const picks = selection.namesForScan(site);

  async function visit(folder: string, { name, kind, info }: Entry, depth: number): Promise<void> {
    const path = join(folder, name);
    if (name.endsWith(MARKER_ENDING)) {
      if (kind === "file") listing.markers.push(path);
      return;
    }
    if (name.startsWith(".") && (kind === "folder" || !options.includeHiddenFiles || OUR_TEMPORARY.test(name))) return;
    if (kind === "folder") {
      if (
        !options.recursive ||
        depth >= (options.maxDepth ?? Infinity) ||
        destinations.some((to) => to.baseFor(root, folder) === path)
      )
        return;
      if (await selection.takes(fileAt(root, path, { isFile: false, size: 0, modified: 0 }), site))
        await walk(path, depth + 1);
      return;
    }
    if (kind === "other" || depth < options.minDepth || !picks(path.slice(root.length).replace(/^\//, ""))) return;
    if (kind === "link" && options.jailStartingDirectory && !(await staysInside(store, root, path))) {
      throw new Error("it is a link that leads out of the folder");
    }
    const found = (kind === "file" && info) || (await store.stat(path));
    if (!found && name.includes("\uFFFD")) throw new Error("its name is not in UTF-8");
    const file = found?.isFile && fileAt(root, path, found);
    if (file && (await selection.takes(file, site))) listing.files.push(file);
  }

  async function walk(folder: string, depth: number): Promise<void> {
    const entries = await store.list(folder);
    for (let start = 0; start < entries.length; start += ENTRIES_AT_ONCE) {
      const visits = entries.slice(start, start + ENTRIES_AT_ONCE).map((entry) =>
        visit(folder, entry, depth).catch((error: unknown) => {
          if (isOutage(error)) throw error;
          if (codeOf(error) !== "ENOENT") listing.obstacles.set(join(folder, entry.name), messageOf(error));
        }),
      );
      await Promise.all(visits);
    }
  }

  await walk(root, 1);
  return listing;
}
