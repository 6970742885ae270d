// Which file of a bundle answers an import of it.
import { existsSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { isRecord } from "./manifest.ts";
import { filesBelow, type Revision } from "./revision.ts";

const CONDITIONS = new Set(["node", "require", "import", "default"]);
const ENDINGS = ["", ".js", ".ts", ".cjs", ".mjs", ".json", "/index.js", "/index.ts"];

/** A package's CommonJS form comes first where it has both, since that runs without a compiler. */
function branchesOf(exported: unknown): unknown[] {
  if (Array.isArray(exported)) return exported;
  if (!isRecord(exported)) return [];
  const conditions = Object.keys(exported).filter((key) => CONDITIONS.has(key));
  return [exported.require, ...conditions.map((key) => exported[key])];
}

function targetOf(exported: unknown): string | undefined {
  if (typeof exported === "string") return exported;
  return branchesOf(exported)
    .map(targetOf)
    .find((target) => target !== undefined);
}

function existing(root: string, path: string | undefined): string | undefined {
  const isFile = (candidate: string): boolean =>
    existsSync(join(root, candidate)) && statSync(join(root, candidate)).isFile();
  return path === undefined
    ? undefined
    : ENDINGS.map((ending) => posix.normalize(path + ending)).find(
        (candidate) => !candidate.startsWith("..") && isFile(candidate),
      );
}

/** Files by subpath (".", "./sub"). */
export function publicEntries({ root, manifest, activator, shipped }: Revision): Map<string, string> {
  if (shipped) return new Map([[".", "index.ts"]]);
  const { exports, main } = manifest;
  const bySubpath =
    isRecord(exports) && Object.keys(exports).some((key) => key.startsWith("."))
      ? exports
      : { ".": exports ?? main ?? activator ?? "index" };
  const entries = Object.entries(bySubpath).flatMap(([subpath, exported]): [string, string | undefined][] => {
    const [before = "", after] = targetOf(exported)?.replace(/^\.\//, "").split("*") ?? [];
    if (after === undefined) return [[subpath, existing(root, targetOf(exported))]];
    const matches = filesBelow(root, "node_modules").filter((file) => file.startsWith(before) && file.endsWith(after));
    return matches.map((file) => [
      subpath.replace("*", () => file.slice(before.length, file.length - after.length)),
      file,
    ]);
  });
  return new Map(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** Without `exports`, any file of a package may be imported. */
export function unlistedEntry({ root, manifest }: Revision, subpath: string): string | undefined {
  return manifest.exports === undefined ? existing(root, subpath) : undefined;
}
