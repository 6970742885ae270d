// Puts files into deploy/ and etc/: each whole, and all at one moment.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Problem, type DeployContent, type Home } from "../api/index.ts";
import { isTemporary } from "../bundles/artifact.ts";
import { isConfigFile } from "../config/store.ts";
import { modeFor } from "../home/file-changes.ts";
import { flushPath, isInside, writeFileAtomic } from "../internal/index.ts";
import { layerFolders } from "../config/profiles.ts";
import { configFilesOf, deployableFiles, isDeployable } from "./scanner.ts";

export interface Placement {
  readonly target: string;
  /** Makes the file or folder at a path beside the target. */
  write(path: string): void;
}

export function pathWithin(folder: string, name: string): string {
  const path = join(folder, name);
  if (path !== folder && isInside(folder, path) && !name.startsWith("/")) return path;
  throw new Problem("LOCATION_UNSUPPORTED", { message: `"${name}" is not a name within deploy/.` });
}

export function placementOfContent(home: Home, name: string, content: DeployContent): Placement {
  const target = pathWithin(home.deploy, name);
  return {
    target,
    write(path) {
      if (typeof content === "string" || content instanceof Uint8Array)
        return writeFileAtomic(path, content, modeFor(target, content));
      mkdirSync(path);
      for (const [file, text] of Object.entries(content))
        writeFileAtomic(pathWithin(path, file), text, modeFor(join(target, file), text));
    },
  };
}

/**
 * A `.cfg` goes to `etc/`, unless `deploy/` has it already. So does a file that `etc/` has a bundle from, such as the
 * broker's.
 */
function targetOf(home: Home, source: string, followed: readonly string[]): string {
  const inDeploy = join(home.deploy, basename(source));
  const inEtc = join(home.etc, basename(source));
  return !existsSync(inDeploy) && (isConfigFile(source) || followed.includes(inEtc)) ? inEtc : inDeploy;
}

/**
 * The files that were named, by target. A folder that holds `deploy/` stands for what is in that, and for its
 * `etc/*.cfg`.
 */
export function sourcesByTarget(
  home: Home,
  named: readonly string[],
  followed: readonly string[],
  profiles: readonly string[],
): Map<string, string> {
  const sources = new Map<string, string>();
  const refuse = (message: string, hint?: string): never => {
    throw new Problem("FILE_UNUSABLE", { message, hint });
  };
  for (const path of named) {
    if (!existsSync(path)) refuse(`There is no file or folder ${path}.`);
    const inEtc = followed.map((file) => join(path, "etc", basename(file))).filter(existsSync);
    const ofProfiles = layerFolders(join(path, "etc"), profiles).slice(1).flatMap(deployableFiles).filter(isConfigFile);
    const files = existsSync(join(path, "deploy"))
      ? [...configFilesOf(path), ...ofProfiles, ...inEtc, ...deployableFiles(join(path, "deploy"))]
      : [path];
    for (const source of files) {
      const inProfile = /\/etc\/(profiles\/[^/]+\/[^/]+\.cfg)$/i.exec(source)?.[1];
      if (inProfile && !profiles.includes(basename(dirname(source))))
        refuse(`${source} belongs to a profile that this container does not use.`);
      const target = inProfile ? join(home.etc, inProfile) : targetOf(home, source, followed);
      if (!isDeployable(source))
        refuse(
          `A file named ${basename(source)} is never deployed: it counts as hidden, temporary or a note.`,
          "Give it another name.",
        );
      if (isInside(source, home.data)) refuse(`${source} holds the container's own data.`, "Name the files in it.");
      if (sources.has(target) && sources.get(target) !== source)
        refuse(`${sources.get(target)} and ${source} have the same name.`, "Deploy one of them.");
      sources.set(target, source);
    }
  }
  return sources;
}

export function placementOfFile(target: string, source: string): Placement | undefined {
  if (existsSync(target) && realpathSync(target) === realpathSync(source)) return undefined;
  const isWanted = (path: string): boolean =>
    path === source || path.includes("/node_modules/") || !isTemporary(basename(path));
  return {
    target,
    write(path) {
      if (statSync(source).isDirectory())
        return cpSync(source, path, { recursive: true, dereference: true, filter: isWanted });
      const content = readFileSync(source);
      writeFileAtomic(path, content, modeFor(target, content));
    },
  };
}

/** Nothing is replaced until all have been written, so a full disk leaves the old files as they were. */
export function place(placements: readonly Placement[]): void {
  const scratches: string[] = [];
  try {
    for (const { target, write } of placements) {
      mkdirSync(dirname(target), { recursive: true });
      scratches.push(mkdtempSync(join(dirname(target), ".put-")));
      write(join(scratches.at(-1)!, "new"));
    }
    for (const [index, { target }] of placements.entries()) {
      const fresh = join(scratches[index]!, "new");
      // Only a file can be renamed over a file.
      const involvesFolder = [fresh, target].some((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
      if (involvesFolder && existsSync(target)) renameSync(target, join(scratches[index]!, "old"));
      renameSync(fresh, target);
    }
    for (const folder of new Set(scratches.map(dirname))) flushPath(folder);
  } finally {
    for (const scratch of scratches) rmSync(scratch, { recursive: true, force: true });
  }
}
