import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Problem, type Home } from "../api/index.ts";
import { contentId, isKar, isTemporary, scanArtifact, type Artifact } from "../bundles/artifact.ts";
import { normalLocation, pathOfLocation } from "../bundles/locations.ts";
import { layerFolders, layersBelow } from "../config/profiles.ts";
import { isBeingWritten, rotationOf, type SecretFiles } from "../config/secret-files.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import { looksLikeDescriptor } from "../features/descriptor.ts";
import { portablePath } from "../home/layout.ts";
import { clock, decodeDefinition, isInside, isShortage, parseProperties } from "../internal/index.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { asProblem } from "../loader/stacks.ts";

export type ScannerRuntime = Pick<Runtime, "home" | "options" | "settings" | "bundles" | "config">;
import { FileAges } from "./file-ages.ts";

export interface Found {
  readonly path: string;
  readonly location: string;
  readonly kind: "bundle" | "descriptor" | "config";
  /** Of its content, with that of a configuration's secrets. For a file that cannot be read, of the reason. */
  readonly id: string;
  readonly artifact?: Artifact;
  readonly secretFiles?: SecretFiles;
  readonly problem?: Problem;
}

export interface Scan {
  /** Those that have stopped changing. */
  readonly ready: readonly Found[];
  /** The paths of those that are still being written. */
  readonly unfinished: readonly string[];
  /** The locations of all that are there, also the empty and the unfinished. */
  readonly present: ReadonlySet<string>;
  /** The bundles that have read a secret which has been replaced since, by id, with the new fingerprints. */
  readonly rotated: ReadonlyMap<number, string>;
}

/** Half a `.cfg` is a valid one, so a file that has lost its end gets this long to be finished. */
const CUT_SHORT_MS = 2000;

/** Unlike `existsSync`, it is true of a link that leads nowhere. */
function hasEntry(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}

function listed(folder: string): string[] {
  if (existsSync(folder))
    return readdirSync(folder)
      .sort()
      .filter((name) => !isTemporary(name))
      .map((name) => join(folder, name));
  if (!hasEntry(folder)) return [];
  // A release that is not there yet, or a volume that is not mounted, is no reason to undeploy everything.
  throw new Problem("LOCATION_UNREADABLE", {
    message: `${folder} is a link to nothing.`,
    hint: "Point it at a folder.",
  });
}

/** Goes by the name alone. */
export function isDeployable(path: string): boolean {
  return (
    !isTemporary(basename(path)) && !/^(readme(\..*)?|.*\.md|node_modules|lost\+found|__MACOSX)$/i.test(basename(path))
  );
}

export function deployableFiles(folder: string): string[] {
  return listed(folder).filter(isDeployable);
}

/** The `etc/*.cfg` of a home or a project. Where a profile has one of the same name, that stands for both. */
export function configFilesOf(folder: string, profiles: readonly string[] = []): string[] {
  const paths = layerFolders(join(folder, "etc"), profiles).flatMap(listed).filter(isConfigFile);
  const covered = new Set(paths.flatMap((path) => layersBelow(path, profiles)));
  return paths.filter((path) => !covered.has(path));
}

export const locationOfPath = (home: Home, path: string): string => `file:${portablePath(home, path)}`;

function kindOf({ kind, path }: Artifact): Found["kind"] {
  if (kind !== "file") return "bundle";
  if (isConfigFile(path)) return "config";
  if (isKar(path)) return "descriptor";
  if (!/\.(xml|json)$/i.test(path)) return "bundle";
  const bytes = readFileSync(path);
  try {
    return looksLikeDescriptor(decodeDefinition(bytes, path), path) ? "descriptor" : "bundle";
  } catch {
    // The deployer that reads it says where the bad bytes are.
    return "bundle";
  }
}

/**
 * Finds what `deploy/`, `etc/` and the watched locations hold. A file is hashed again only when it may have changed.
 */
export class Scanner {
  readonly #runtime: ScannerRuntime;
  readonly #ages = new FileAges();
  #known = new Map<string, Found>();

  constructor(runtime: ScannerRuntime) {
    this.#runtime = runtime;
  }

  configPaths(): string[] {
    return configFilesOf(this.#runtime.home.root, this.#runtime.config.profiles);
  }

  /** What is deployed by being there. */
  deployPaths(): string[] {
    const { home, options } = this.#runtime;
    if (options.safe) return [];
    const artifacts = this.#artifacts();
    return [
      ...deployableFiles(home.deploy),
      ...artifacts,
      ...(options.configureArtifacts
        ? artifacts.flatMap((path) => configFilesOf(path, this.#runtime.config.profiles))
        : []),
    ];
  }

  /** Bundles that were installed some other way, and follow their files. */
  followedPaths(): string[] {
    const { home, bundles } = this.#runtime;
    return bundles.all().flatMap(({ record, watched }) => {
      const path = record.origin === "deploy" ? undefined : pathOfLocation(home, record.location);
      return path !== undefined && (watched || isInside(home.etc, path)) && existsSync(path) ? [path] : [];
    });
  }

  /** Throws when descriptors or memory run short, since that says nothing about the files. */
  scan(quietMs: number, paths = [...this.configPaths(), ...this.deployPaths(), ...this.followedPaths()]): Scan {
    const { home, bundles } = this.#runtime;
    const found = [...new Set(paths)].flatMap((path) => this.#read(path, quietMs) ?? []);
    this.#known = new Map(found.map((entry) => [entry.path, entry]));
    this.#ages.endScan();
    const rotated = bundles.all().flatMap(({ id, installation: { config } }) => {
      const rotation = rotationOf(config.secretFiles);
      return rotation === undefined || this.#awaitsSecrets(config.secretFiles, quietMs)
        ? []
        : [[id, rotation] as const];
    });
    return {
      ready: found.filter(({ path }) => !this.isEmpty(path)),
      unfinished: paths.filter((path) => !this.#known.has(path)),
      present: new Set(paths.map((path) => locationOfPath(home, path))),
      rotated: new Map(rotated),
    };
  }

  /** As of the last scan. */
  known(path: string): Found | undefined {
    return this.#known.get(path);
  }

  /** As of the last scan. An empty file is one that is about to be written. */
  isEmpty(path: string): boolean {
    const found = this.#known.get(path);
    return found?.artifact?.size === 0 && found.kind !== "config";
  }

  #artifacts(): string[] {
    return (this.#runtime.options.artifacts ?? []).map((path) => resolve(path)).filter(existsSync);
  }

  #awaitsSecrets(files: SecretFiles, quietMs: number): boolean {
    return quietMs > 0 && isBeingWritten(files, quietMs, CUT_SHORT_MS);
  }

  #looksCutShort(path: string): boolean {
    const bytes = readFileSync(path);
    try {
      const text = decodeDefinition(bytes, path);
      const now = parseProperties(text, path);
      const lastKey = /[\r\n]$/.test(text) ? undefined : [...now.keys()].at(-1);
      const isCut = (key: string, before: string): boolean => {
        const value = now.get(key)?.value;
        return value === undefined || (key === lastKey && before !== value && before.startsWith(value));
      };
      const { config, home } = this.#runtime;
      const earlier = [...(config.files.get(pidOf(path))?.written ?? [])].filter(
        ([, { at }]) => at.file === portablePath(home, path),
      );
      return text === "" || earlier.some(([key, { value }]) => isCut(key, value));
    } catch {
      // It may end in half an escape. If it stays so, the configuration store says what is wrong.
      return true;
    }
  }

  /** Returns nothing while it is being written. */
  #read(path: string, quietMs: number): Found | undefined {
    const { home, settings, config } = this.#runtime;
    const location = locationOfPath(home, path);
    try {
      normalLocation(home, location);
      const artifact = scanArtifact(path, settings, path === process.cwd() && this.#artifacts().includes(path));
      const known = this.#known.get(path);
      if (known?.artifact?.signature === artifact.signature && rotationOf(known.secretFiles ?? new Map()) === undefined)
        return known;
      const age = this.#ages.of(path, artifact);
      if (age < quietMs) return undefined;
      const kind = kindOf(artifact);
      if (kind !== "config") return { path, location, kind, artifact, id: contentId(artifact) };
      const isUnfinished = (layer: string): boolean =>
        existsSync(layer) &&
        Math.abs(clock.now() - statSync(layer).ctimeMs) < CUT_SHORT_MS &&
        this.#looksCutShort(layer);
      if (quietMs > 0 && age < CUT_SHORT_MS && this.#looksCutShort(path)) return undefined;
      if (quietMs > 0 && layersBelow(path, config.profiles).some(isUnfinished)) return undefined;
      const secretFiles = config.read(path)?.secretFiles ?? new Map<string, string>();
      if (this.#awaitsSecrets(secretFiles, quietMs)) return undefined;
      return { path, location, kind, artifact, secretFiles, id: [contentId(artifact), ...secretFiles.values()].join() };
    } catch (error) {
      if (isShortage(error)) throw error;
      // It was there when its folder was listed, so it is being replaced or deleted.
      if (quietMs > 0 && !hasEntry(path)) return undefined;
      const problem = asProblem(error, "LOCATION_UNREADABLE", `${portablePath(home, path)} cannot be read`);
      // Its readers must fail with it: on their defaults, an unreadable users.cfg would mean that nobody has to sign
      // in.
      const isClosedConfig = isConfigFile(path) && (error as NodeJS.ErrnoException).code === "EACCES";
      return { path, location, kind: isClosedConfig ? "config" : "bundle", id: problem.message, problem };
    }
  }
}
