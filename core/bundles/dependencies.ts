// Gives a new revision its dependencies: those that came with it, those of an earlier revision, or npm's.

import { createHash } from "node:crypto";
import { constants, copyFileSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Problem } from "../api/index.ts";
import { SCRIPTS_SKIPPED } from "../loader/specifiers.ts";
import { dependencyTree, manifestIn } from "./dependency-tree.ts";
import { notLocked, readLockfile, type Lockfile } from "./lockfile.ts";
import { filesBelow } from "./revision.ts";

/** Holds the hash of all that npm was asked for. A revision that would ask the same takes over these files. */
const REQUEST_FILE = "node_modules/.request";

export interface DependencyRequest {
  /** The revision's files, not yet in their final place. */
  readonly root: string;
  /** The user's own folder, unless it came as an archive. */
  readonly source: string | undefined;
  readonly shown: string;
  readonly allowScripts: readonly string[];
  readonly signal: AbortSignal | undefined;
  /** The folder of an intact stored revision that passes the test. */
  findStored(test: (root: string) => boolean): string | undefined;
  beforeFetching(): void;
}

type Ranges = Record<string, string>;

/**
 * `dependencies` alone: peers come from other bundles, and a development tool that is gone must not fail the install.
 */
function manifestForNpm(root: string): { dependencies: Ranges } {
  const manifest = manifestIn(root) as Record<string, Ranges | undefined>;
  const { dependencies, optionalDependencies, peerDependencies, devDependencies } = manifest;
  // "$name" stands for that package's range, in a field that npm may not be shown.
  const ranges = { ...peerDependencies, ...devDependencies };
  const spellOut = (_key: string, value: unknown): unknown =>
    typeof value === "string" && value.startsWith("$") ? (ranges[value.slice(1)] ?? value) : value;
  const overrides: unknown = manifest.overrides && JSON.parse(JSON.stringify(manifest.overrides, spellOut));
  const isOwn = ([name]: [string, string]): boolean =>
    name !== "caravanserai" && !Object.hasOwn(peerDependencies ?? {}, name);
  const own = Object.fromEntries(Object.entries(dependencies ?? {}).filter(isOwn));
  return { dependencies: own, ...{ optionalDependencies, overrides } };
}

function linkTree(from: string, to: string): void {
  for (const file of filesBelow(from, undefined, "node_modules")) {
    mkdirSync(dirname(join(to, file)), { recursive: true });
    try {
      linkSync(join(from, file), join(to, file));
    } catch {
      // Not every file system has links.
      copyFileSync(join(from, file), join(to, file), constants.COPYFILE_FICLONE);
    }
  }
}

/** So that a failure inside such a package can name the cause. */
function markSkippedScripts(root: string, allowed: readonly string[]): void {
  for (const folder of dependencyTree(root).packages.values()) {
    const { name, scripts = {} } = manifestIn(folder) as { name: string; scripts?: object };
    const hasScript = ["preinstall", "install", "postinstall"].some((script) => script in Object(scripts));
    const needsOne = hasScript || existsSync(join(folder, "binding.gyp"));
    if (needsOne && !allowed.includes(name)) writeFileSync(join(folder, SCRIPTS_SKIPPED), name);
  }
}

/** npm reads these files from the folder, and the revision must keep its own. */
async function withFiles(
  root: string,
  files: Record<string, object | undefined>,
  action: () => Promise<void>,
): Promise<void> {
  const originals = Object.keys(files).map((name) => {
    const path = join(root, name);
    return { name, path, bytes: existsSync(path) ? readFileSync(path) : undefined };
  });
  const put = (path: string, content: string | Buffer | undefined): void =>
    content === undefined ? rmSync(path, { force: true }) : writeFileSync(path, content);
  for (const { name, path } of originals) put(path, JSON.stringify(files[name]));
  await action();
  for (const { path, bytes } of originals) put(path, bytes);
}

/** npm is not left to add peers, since it would fetch those that other bundles supply, and the container itself. */
function peersToFetch(root: string, lockfile: Lockfile | undefined): Ranges {
  const { missingPeers } = dependencyTree(root);
  const locked = lockfile?.content.packages;
  if (!locked) return missingPeers;
  const names = Object.keys(missingPeers).filter((name) => Object.hasOwn(locked, `node_modules/${name}`));
  return Object.fromEntries(names.map((name) => [name, "*"]));
}

async function install(
  request: DependencyRequest,
  manifest: { dependencies: Ranges },
  lockfile: Lockfile | undefined,
): Promise<void> {
  const { root, shown, allowScripts, signal } = request;
  const { installDependencies, runInstallScripts } = await import("./npm.ts");
  const subject = `the dependencies of ${String(manifestIn(root).name ?? shown)}`;
  // npm may be set to run only the scripts that this field allows.
  const allowed = Object.fromEntries(allowScripts.map((name) => [name, true]));
  const filesFor = (dependencies: Ranges): Record<string, object | undefined> => ({
    "package.json": { ...manifest, dependencies, allowScripts: allowed },
    "package-lock.json": lockfile?.content,
    "npm-shrinkwrap.json": undefined,
  });
  request.beforeFetching();
  let asked: Ranges;
  let wanted = manifest.dependencies;
  do {
    asked = wanted;
    await withFiles(root, filesFor(asked), () => installDependencies(root, subject, signal));
    wanted = { ...peersToFetch(root, lockfile), ...asked };
  } while (Object.keys(wanted).length > Object.keys(asked).length);
  if (allowScripts.length > 0)
    await withFiles(root, filesFor(asked), () => runInstallScripts(root, allowScripts, signal));
  markSkippedScripts(root, allowScripts);
}

function refuse(file: string, message: string, hint: string): never {
  throw new Problem("NPM_FAILED", { at: { file }, message, hint });
}

function requireInstalled(folder: string, installedFrom: string, missing: readonly string[], shown: string): void {
  const hint = `Run "npm install" in ${installedFrom}, then touch its package.json.`;
  if (missing.length > 0)
    refuse(shown, `It lacks ${missing.join(", ")}, and its dependencies are resolved outside its own folder.`, hint);
  const lockfile = readLockfile(installedFrom, installedFrom);
  const stray = lockfile && notLocked(folder, lockfile, [], installedFrom);
  if (stray) refuse(shown, `It has ${stray} installed, which ${lockfile.name} does not have.`, hint);
}

export async function supplyDependencies(request: DependencyRequest): Promise<void> {
  const { root, source, shown, allowScripts } = request;
  const { missing, installedFrom } = dependencyTree(source ?? root);
  if (installedFrom !== undefined) return requireInstalled(source ?? root, installedFrom, missing, shown);
  const manifest = manifestForNpm(root);
  const lockfile = readLockfile(root, shown);
  const local = Object.keys(manifest.dependencies).filter((name) =>
    String(manifest.dependencies[name]).startsWith("file:"),
  );
  if (missing.length === 0 && !(lockfile && notLocked(root, lockfile, local))) return;
  const away = local.find((name) => manifest.dependencies[name]!.startsWith("file:.."));
  if (away !== undefined && missing.includes(away)) {
    const hint = 'Name it in "bundleDependencies", so that npm pack takes it along.';
    refuse(shown, `Its dependency ${away} is ${manifest.dependencies[away]}, which is not there.`, hint);
  }

  const builtFor = allowScripts.length > 0 ? [allowScripts, process.versions.modules] : [];
  const asked = JSON.stringify([
    manifest,
    lockfile?.content.packages && { ...lockfile.content.packages, "": {} },
    builtFor,
    Object.keys(Object(manifestIn(root).peerDependencies) as object),
  ]);
  const key = createHash("sha256").update(asked).digest("hex");
  const askedTheSame = (other: string): boolean =>
    existsSync(join(other, REQUEST_FILE)) && readFileSync(join(other, REQUEST_FILE), "utf8") === key;
  // What comes with the revision may differ though its name does not.
  const isReusable = local.length === 0 && !existsSync(join(root, "node_modules"));
  const earlier = isReusable ? request.findStored(askedTheSame) : undefined;
  if (earlier !== undefined) return linkTree(earlier, root);

  await install(request, manifest, lockfile);
  const stray = lockfile && notLocked(root, lockfile, local);
  if (stray) {
    const message = `It is out of date: package.json leads to ${stray}, which it does not have.`;
    refuse(`${shown}/${lockfile.name}`, message, 'Run "npm install" in the project, and deploy it again.');
  }
  mkdirSync(join(root, "node_modules"), { recursive: true });
  if (isReusable) writeFileSync(join(root, REQUEST_FILE), key);
}
