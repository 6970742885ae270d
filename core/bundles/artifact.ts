// A file or folder as the user left it, before it is stored as a revision.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, type Stats } from "node:fs";
import { basename, join } from "node:path";
import { Problem } from "../api/index.ts";
import type { Settings } from "../settings.ts";
import { dependencyTree, isInstalled, manifestIn } from "./dependency-tree.ts";
import { isProjectFile } from "./project.ts";

export const ARCHIVE_ENDING = /\.(tgz|tar\.gz)$/i;
/** A JAR, or a Carbon archive. */
export const JAVA_ARCHIVE_ENDING = /\.[jc]ar$/i;

export const isKar = (location: string): boolean => /\.kar(\?.*)?$/i.test(location);

export interface Artifact {
  readonly path: string;
  readonly kind: "file" | "folder" | "archive";
  /** Routes work in this folder, so only its sources count. */
  readonly inUse: boolean;
  /** By path within the bundle. */
  readonly files: ReadonlyMap<string, { readonly path: string; readonly stats: Stats }>;
  /** Differs whenever the content may. */
  readonly signature: string;
  readonly changedAt: number;
  readonly size: number;
}

export const isScript = (path: string): boolean => /\.[cm]?[jt]s$/.test(path) && !/\.d\.[cm]?ts$/.test(path);

/** Hidden files, and what editors, browsers and copy programs leave beside the real one. */
export const isTemporary = (name: string): boolean =>
  /^[.#]|^~\$|~$|\.(tmp|temp|part|partial|filepart|crdownload|swp|swx|bak|orig)$|^(4913|Thumbs\.db|desktop\.ini)$|___jb_\w+___$|^sed\w{6}$/i.test(
    name,
  );

export function tooLarge(file: string, { maxBundleSize, maxBundleFiles }: Settings): Problem {
  return new Problem("BUNDLE_TOO_LARGE", {
    at: { file },
    message: `A bundle may hold ${maxBundleSize} bytes in ${maxBundleFiles} files, and this one holds more.`,
    hint: "Raise maxBundleSize or maxBundleFiles in etc/serai.cfg.",
  });
}

export function refuseJava(location: string): never {
  throw new Problem("LOCATION_UNSUPPORTED", {
    message: `${location} is a web application or in a Maven repository, and neither is read here.`,
    hint: "Give the path or the URL of a JAR or a KAR that holds only XML and resources. For code, use npm:NAME@RANGE, a .tgz, a folder or a .ts file.",
  });
}

function kindOf(path: string): Artifact["kind"] {
  if (statSync(path).isDirectory()) return "folder";
  return ARCHIVE_ENDING.test(path) || JAVA_ARCHIVE_ENDING.test(path) ? "archive" : "file";
}

export function scanArtifact(path: string, settings: Settings, inUse = false): Artifact {
  const files = new Map<string, { path: string; stats: Stats }>();
  let size = 0;
  let changedAt = 0;
  const { files: listed } = inUse ? manifestIn(path) : {};
  const sources = ["node_modules", ...(Array.isArray(listed) ? listed.map(String) : [])];
  const visit = (entry: string, place: string, above: readonly number[], isWhole = false): void => {
    const stats = statSync(entry, { throwIfNoEntry: entry === path });
    if (!stats || above.includes(stats.ino)) return;
    const counts = !inUse || isProjectFile(place, sources);
    if (counts) changedAt = Math.max(changedAt, stats.ctimeMs);
    if (stats.isDirectory()) {
      // A published package needs all its files, whatever their names. Its dependencies are visited on their own.
      const isKept = (name: string): boolean =>
        isWhole ? name !== "node_modules" || above.length > 0 : name !== "node_modules" && !isTemporary(name);
      const names = readdirSync(entry).filter(isKept);
      for (const name of names.sort()) visit(join(entry, name), join(place, name), [...above, stats.ino], isWhole);
    } else if (stats.isFile() && counts) {
      files.set(place || basename(path), { path: entry, stats });
      size += stats.size;
      if (size > settings.maxBundleSize || files.size > settings.maxBundleFiles) throw tooLarge(path, settings);
    }
  };
  if (!existsSync(path)) throw new Problem("LOCATION_UNREADABLE", { message: `There is no file or folder ${path}.` });
  visit(path, "", []);
  const kind = kindOf(path);
  if (kind === "folder")
    for (const [place, folder] of dependencyTree(path).packages) visit(folder, place, [], isInstalled(folder));
  const signature = [...files]
    .map(([name, { stats }]) => [name, stats.ino, stats.size, stats.ctimeMs].join(":"))
    .join("\n");
  return { path, kind, inUse, files, signature, changedAt, size };
}

/** The id of a file that is deployed alone. */
export function loneFileId(path: string): string {
  return contentId({ kind: "file", path, files: new Map([[basename(path), { path, stats: statSync(path) }]]) });
}

/**
 * The id that the content has as a revision. An archive's own name does not count, since its manifest names the bundle.
 */
export function contentId({ kind, files, path }: Pick<Artifact, "kind" | "files" | "path">): string {
  const hash = createHash("sha256").update(kind === "folder" && !files.has("package.json") ? basename(path) : "");
  for (const [name, file] of files)
    hash.update(`${kind === "archive" ? "" : name}\0${file.stats.size}\0`).update(readFileSync(file.path));
  return `${kind === "file" ? "file" : "package"}-${hash.digest("hex").slice(0, 24)}`;
}
