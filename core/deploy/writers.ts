import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { writersOf } from "../internal/index.ts";
import type { Found, Scan } from "./scanner.ts";

/** What rsync, and programs for SFTP and downloads, call a file until it is whole. */
const ON_ITS_WAY = /^\.(.+)\.\w{6}$|^(.+)\.(?:tmp|part|partial|filepart|crdownload)$/;

/** The paths that files will be renamed to, by their real paths. */
function filesOnTheirWay(folder: string): [string, string][] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder).flatMap((name): [string, string][] => {
    const match = ON_ITS_WAY.exec(name);
    return match ? [[join(realpathSync.native(folder), name), join(folder, match[1] ?? match[2]!)]] : [];
  });
}

function realPathsOf({ artifact, secretFiles }: Found): string[] {
  const own = [...(artifact?.files ?? [])]
    .filter(([name]) => !name.startsWith("node_modules/"))
    .map(([, { path }]) => path);
  return [...own, ...(secretFiles?.keys() ?? [])].flatMap((path) => {
    try {
      return realpathSync.native(path);
    } catch {
      return [];
    }
  });
}

/**
 * Counts those of the `fresh` files as unfinished that a program still has open for writing. A slow copy may pause for
 * longer than the quiet period, and half of a YAML file or a `.cfg` is a valid one. So is a file of `folders` whose
 * next content is being written under a temporary name.
 */
export async function withoutOpenFiles(scan: Scan, fresh: readonly Found[], folders: readonly string[]): Promise<Scan> {
  if (fresh.length === 0) return scan;
  const paths = new Map(fresh.map((found) => [found, realPathsOf(found)]));
  const onTheirWay = new Map(folders.flatMap(filesOnTheirWay));
  const writers = await writersOf(new Set([...[...paths.values()].flat(), ...onTheirWay.keys()]));
  const awaited = [...writers.keys()].flatMap((path) => onTheirWay.get(path) ?? []);
  const open = fresh.filter((found) => paths.get(found)!.some((path) => writers.has(path)));
  return {
    ...scan,
    ready: scan.ready.filter((found) => !open.includes(found)),
    unfinished: [...scan.unfinished, ...open.map(({ path }) => path), ...awaited],
  };
}
