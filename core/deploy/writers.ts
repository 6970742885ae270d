import { realpathSync } from "node:fs";
import { writersOf } from "../internal/index.ts";
import type { Found, Scan } from "./scanner.ts";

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
 * longer than the quiet period, and half of a YAML file or a `.cfg` is a valid one.
 */
export async function withoutOpenFiles(scan: Scan, fresh: readonly Found[]): Promise<Scan> {
  if (fresh.length === 0) return scan;
  const paths = new Map(fresh.map((found) => [found, realPathsOf(found)]));
  const writers = await writersOf(new Set([...paths.values()].flat()));
  const open = fresh.filter((found) => paths.get(found)!.some((path) => writers.has(path)));
  return {
    ...scan,
    ready: scan.ready.filter((found) => !open.includes(found)),
    unfinished: [...scan.unfinished, ...open.map(({ path }) => path)],
  };
}
