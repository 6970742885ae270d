// The installed packages that a bundle's folder needs to run, wherever npm, a workspace or a link has put them.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, posix, resolve } from "node:path";
import type Picomatch from "picomatch";
import { isInside } from "../internal/index.ts";
import { findPackage } from "../loader/specifiers.ts";

export interface DependencyTree {
  /** Each package's folder, by its place in the bundle, such as `node_modules/zod`. */
  readonly packages: ReadonlyMap<string, string>;
  /**
   * The names of those that the bundle, or a package on this machine that it uses, asks for and that are not installed.
   */
  readonly missing: readonly string[];
  /** The ranges of the peers that those packages require, and that are neither installed nor other bundles. */
  readonly missingPeers: Readonly<Record<string, string>>;
  /** The folder whose `npm install` supplies them, if npm could not do so from a copy of the bundle alone. */
  readonly installedFrom: string | undefined;
}

interface Workspace {
  readonly root: string;
  readonly members: ReadonlyMap<string, string>;
}

/** A package.json as far as it can be read. A bundle's own is reported when it is read in earnest. */
export function manifestIn(folder: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(readFileSync(join(folder, "package.json"), "utf8").trim())) as Record<string, unknown>;
  } catch {
    return {};
  }
}

const rangesIn = (value: unknown): Record<string, unknown> => Object(value ?? {}) as Record<string, unknown>;
const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

function foldersMatching(root: string, [step, ...rest]: readonly string[]): string[] {
  if (step === undefined) return [resolve(root)];
  if (!isFolder(root)) return [];
  if (!step.includes("*")) return foldersMatching(join(root, step), rest);
  const matches = (createRequire(import.meta.url)("picomatch") as typeof Picomatch)(step);
  const names = readdirSync(root).filter((name) => name !== "node_modules" && matches(name));
  if (step !== "**") return names.flatMap((name) => foldersMatching(join(root, name), rest));
  return [
    ...foldersMatching(root, rest),
    ...names.flatMap((name) => foldersMatching(join(root, name), [step, ...rest])),
  ];
}

/** Those that npm installs with the package. */
function requiredPeersOf({ peerDependencies, peerDependenciesMeta }: Record<string, unknown>): [string, unknown][] {
  const isOptional = (name: string): boolean => rangesIn(rangesIn(peerDependenciesMeta)[name]).optional === true;
  return Object.entries(rangesIn(peerDependencies)).filter(([name]) => !isOptional(name));
}

/** Whether a package came from a registry or an archive, and is not somebody's working folder. */
export const isInstalled = (folder: string): boolean => folder.includes("/node_modules/");

function workspaceOf(member: string): Workspace | undefined {
  for (let root = dirname(member); root !== dirname(root); root = dirname(root)) {
    const { workspaces } = manifestIn(root);
    const listed = rangesIn(workspaces).packages ?? workspaces;
    const patterns = Array.isArray(listed) ? listed.map(String) : [];
    const folders = patterns.flatMap((pattern) => foldersMatching(root, pattern.split("/")));
    if (!folders.includes(member)) continue;
    return { root, members: new Map(folders.map((folder) => [String(manifestIn(folder).name), folder])) };
  }
  return undefined;
}

/**
 * Where a package goes so that `from` finds it: nowhere if it does already, else as high as no other of its name
 * stands.
 */
function placeFor(
  name: string,
  folder: string,
  from: string,
  packages: ReadonlyMap<string, string>,
): string | undefined {
  for (let above = from; ; above = posix.dirname(above)) {
    const there = packages.get(posix.join(above, "node_modules", name));
    if (there !== undefined) return there === folder ? undefined : posix.join(from, "node_modules", name);
    if (above === ".") return posix.join("node_modules", name);
  }
}

/** Development tools are left out, and so are the bundle's peers, which are other bundles. */
export function dependencyTree(bundleFolder: string): DependencyTree {
  const root = realpathSync(bundleFolder);
  const workspace = workspaceOf(root);
  const top = workspace?.root ?? root;
  const outside = ["caravanserai", ...Object.keys(rangesIn(manifestIn(root).peerDependencies))];
  const packages = new Map<string, string>();
  const missing: string[] = [];
  const missingPeers: Record<string, string> = {};
  let installedFrom = workspace && existsSync(join(top, "package-lock.json")) ? top : undefined;

  function find(name: string, range: unknown, from: string): string | undefined {
    const linked = typeof range === "string" && range.startsWith("file:") && resolve(from, range.slice("file:".length));
    const local = linked && isFolder(linked) ? linked : workspace?.members.get(name);
    if (local !== undefined && !isInside(root, local)) installedFrom ??= top;
    const found = findPackage(isInside(top, from) ? top : from, from, name) ?? local;
    return found && realpathSync(found);
  }

  const queue: (readonly [place: string, folder: string])[] = [[".", root]];

  /** Returns whether the package is there, or is another bundle. */
  function take(name: string, range: unknown, from: string, folder: string): boolean {
    if (outside.includes(name)) return true;
    const found = find(name, range, folder);
    const place = found && found !== root ? placeFor(name, found, from, packages) : undefined;
    if (place !== undefined) {
      packages.set(place, found!);
      queue.push([place, found!]);
    }
    return found !== undefined;
  }

  for (const [from, folder] of queue) {
    const manifest = manifestIn(folder);
    const optional = rangesIn(manifest.optionalDependencies);
    for (const [name, range] of Object.entries({ ...rangesIn(manifest.dependencies), ...optional })) {
      // Optional ones, such as an addon's builds for each platform, count only while nothing has been installed.
      const mayLack = Object.hasOwn(optional, name) && existsSync(join(top, "node_modules"));
      const isOwn = folder === root || !isInstalled(folder);
      if (!take(name, range, from, folder) && isOwn && !mayLack) missing.push(name);
    }
    for (const [name, range] of requiredPeersOf(manifest))
      if (!take(name, range, from, folder)) missingPeers[name] ??= String(range);
  }
  return { packages, missing, missingPeers, installedFrom };
}
