import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Problem } from "../api/index.ts";
import { isInside, parseProperties } from "../internal/index.ts";
import { contentId, isTemporary, scanArtifact, type Artifact } from "../bundles/artifact.ts";
import { normalLocation, pathOfLocation } from "../bundles/locations.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import { looksLikeDescriptor } from "../features/descriptor.ts";
import { portablePath } from "../home/layout.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { asProblem } from "../loader/stacks.ts";

export interface Found {
  readonly path: string;
  readonly location: string;
  readonly kind: "bundle" | "descriptor" | "config";
  /** Of its content; for a file that cannot be read, of the reason. */
  readonly id: string;
  readonly artifact?: Artifact;
  readonly problem?: Problem;
}

export interface Scan {
  /** Those that have stopped changing. */
  readonly ready: Found[];
  /** The locations of all that are there, also the empty and the unfinished. */
  readonly present: Set<string>;
  readonly unsettled: boolean;
}

/** Half a `.cfg` is a valid one, so a file that has lost its end gets this long to be finished. */
const CUT_SHORT_MS = 2000;

const listed = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort().filter((name) => !isTemporary(name)).map((name) => join(folder, name)) : []);

export function deployableFiles(folder: string): string[] {
  return listed(folder).filter((path) => !/^(readme(\..*)?|.*\.md|node_modules|lost\+found|__MACOSX)$/i.test(basename(path)));
}

/** The `etc/*.cfg` of a home or a project. */
export const configFilesOf = (folder: string): string[] => listed(join(folder, "etc")).filter(isConfigFile);

export const locationOfPath = (runtime: Runtime, path: string): string => `file:${portablePath(runtime.home, path)}`;

/** Finds what `deploy/`, `etc/` and the watched locations hold. A file is hashed again only when it may have changed. */
export class Scanner {
  #known = new Map<string, Found>();

  constructor(readonly runtime: Runtime) {}

  configPaths(): string[] {
    return configFilesOf(this.runtime.home.root);
  }

  /** What is deployed by being there. */
  deployPaths(): string[] {
    const { home, options } = this.runtime;
    return options.safe ? [] : [...deployableFiles(home.deploy), ...this.#artifacts(), ...(options.configureArtifacts ? this.#artifacts().flatMap(configFilesOf) : [])];
  }

  #artifacts(): string[] {
    return (this.runtime.options.artifacts ?? []).map((path) => resolve(path)).filter(existsSync);
  }

  /** Bundles that were installed some other way, and follow their files. */
  followedPaths(): string[] {
    const { home, bundles } = this.runtime;
    return [...bundles.values()].flatMap(({ record, watched }) => {
      const path = record.origin === "deploy" ? undefined : pathOfLocation(home, record.location);
      return path !== undefined && (watched || isInside(home.etc, path)) && existsSync(path) ? [path] : [];
    });
  }

  scan(quietMs: number, paths = [...this.configPaths(), ...this.deployPaths(), ...this.followedPaths()]): Scan {
    const all = [...new Set(paths)].map((path) => this.#read(path, quietMs) ?? path);
    const found = all.filter((entry) => typeof entry !== "string");
    this.#known = new Map(found.map((entry) => [entry.path, entry]));
    const ready = found.filter(({ path }) => !this.isEmpty(path));
    return { ready, present: new Set(paths.map((path) => locationOfPath(this.runtime, path))), unsettled: found.length < all.length };
  }

  /** At the last scan. An empty file is one that is about to be written. */
  isEmpty(path: string): boolean {
    const found = this.#known.get(path);
    return found?.artifact?.size === 0 && found.kind !== "config";
  }

  #looksCutShort(path: string): boolean {
    const text = readFileSync(path, "utf8");
    let now: ReturnType<typeof parseProperties>;
    try {
      now = parseProperties(text.trimStart(), path);
    } catch {
      // It may end in half an escape. If it stays so, the configuration store says what is wrong.
      return true;
    }
    const lastKey = /[\r\n]$/.test(text) ? undefined : [...now.keys()].at(-1);
    const isCut = (key: string, before: string): boolean => !now.has(key) || (key === lastKey && before !== now.get(key)!.value && before.startsWith(now.get(key)!.value));
    return text === "" || [...(this.runtime.config.files.get(pidOf(path))?.written ?? [])].some(([key, { value }]) => isCut(key, value));
  }

  #read(path: string, quietMs: number): Found | undefined {
    const location = locationOfPath(this.runtime, path);
    try {
      normalLocation(this.runtime.home, location);
      const artifact = scanArtifact(path, this.runtime.settings, path === process.cwd() && this.#artifacts().includes(path));
      const known = this.#known.get(path);
      if (known?.artifact?.signature === artifact.signature) return known;
      const age = Math.abs(Date.now() - artifact.changedAt);
      if (age < quietMs || (quietMs > 0 && age < CUT_SHORT_MS && artifact.kind === "file" && isConfigFile(path) && this.#looksCutShort(path))) return undefined;
      const isDescriptor = artifact.kind === "file" && /\.(xml|json)$/i.test(path) && looksLikeDescriptor(readFileSync(path, "utf8"), path);
      const kind = artifact.kind === "file" && isConfigFile(path) ? "config" : isDescriptor ? "descriptor" : "bundle";
      return { path, location, kind, artifact, id: contentId(artifact) };
    } catch (error) {
      const problem = asProblem(error, "LOCATION_UNREADABLE", `${portablePath(this.runtime.home, path)} cannot be read`);
      // Its readers must fail with it: on their defaults, an unreadable users.cfg would mean that nobody has to sign in.
      const isClosedConfig = isConfigFile(path) && (error as NodeJS.ErrnoException).code === "EACCES";
      return { path, location, kind: isClosedConfig ? "config" : "bundle", id: problem.message, problem };
    }
  }
}
