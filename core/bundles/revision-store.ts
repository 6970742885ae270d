import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Problem, type ChangeOptions, type Home } from "../api/index.ts";
import { flushAll, writeFileAtomic } from "../internal/index.ts";
import type { Settings } from "../settings.ts";
import {
  ARCHIVE_ENDING,
  contentId,
  isKar,
  JAVA_ARCHIVE_ENDING,
  loneFileId,
  scanArtifact,
  type Artifact,
} from "./artifact.ts";
import { supplyDependencies } from "./dependencies.ts";
import { CHECKSUMS, damageOf, writeChecksums } from "./integrity.ts";
import { displayLocation, download, isRemote, pathOfLocation } from "./locations.ts";
import { Prebuilt } from "./prebuilt.ts";
import { filesBelow, readRevision, shippedRevision, type Revision } from "./revision.ts";

export interface Fetching extends Pick<ChangeOptions, "signal"> {
  /** Called before each use of the network, with the bundle's name once that is known. */
  readonly progress?: (step: string, bundleName?: string) => void;
}

/** Keeps each revision in `data/revisions/ID`, with its dependencies, for as long as a bundle refers to it. */
export class RevisionStore {
  readonly cacheFolder: string;
  readonly folder: string;
  /** Consulted until the boot has installed everything; after that a fetch is meant to get what is current. */
  prebuilt: Prebuilt | undefined;
  readonly #read = new Map<string, Revision>();
  readonly #stopping = new AbortController();
  #holds = 0;

  constructor(
    readonly home: Home,
    readonly settings: () => Settings,
  ) {
    this.folder = join(home.data, "revisions");
    this.prebuilt = new Prebuilt(home);
    this.cacheFolder = join(home.data, "cache", "compiled");
    // They hold copies of users' files, and what those hold.
    for (const folder of [this.folder, dirname(this.cacheFolder)]) {
      mkdirSync(folder, { recursive: true });
      if (statSync(folder).uid === process.getuid?.()) chmodSync(folder, 0o700);
    }
    // Without it, a package.json above the home would decide how a lone .js file is read.
    if (!existsSync(join(this.folder, "package.json"))) writeFileAtomic(join(this.folder, "package.json"), "{}");
  }

  get(id: string, location: string): Revision {
    if (!this.#read.has(id))
      this.#read.set(
        id,
        id.startsWith("serai:")
          ? shippedRevision(id)
          : readRevision(id, join(this.folder, id), displayLocation(location)),
      );
    return this.#read.get(id)!;
  }

  /** While `action` runs nothing is swept, so what it fetches is still there when its change has its turn. */
  async hold<T>(action: () => Promise<T>): Promise<T> {
    const letGo = this.keepAll();
    try {
      return await action();
    } finally {
      letGo();
    }
  }

  /** Nothing is swept until the returned function is called. */
  keepAll(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
    };
  }

  /** Throws if the stored copy is not what was stored. */
  requireIntact(id: string, location: string): void {
    const damage = id.startsWith("serai:") ? undefined : damageOf(id, join(this.folder, id));
    if (damage === undefined) return;
    throw new Problem("REVISION_DAMAGED", {
      message: `The stored copy of ${displayLocation(location)} in data/revisions/${id} is damaged: ${damage}.`,
      hint: "Deploying that content again rebuilds it. Check the disk.",
    });
  }

  sweep(inUse: ReadonlySet<string | undefined>): void {
    if (this.#holds > 0) return;
    const ids = new Set(readdirSync(this.folder).map((name) => basename(name, CHECKSUMS)));
    for (const id of ids) if (id !== "package.json" && !inUse.has(id)) this.#discard(id);
  }

  /** For a worker, which leaves the files to the main process. */
  forget(inUse: ReadonlySet<string>): void {
    for (const id of this.#read.keys()) if (!inUse.has(id)) this.#read.delete(id);
  }

  #discard(id: string): void {
    this.#read.delete(id);
    const root = join(this.folder, id);
    // Renamed first, so that a crash cannot leave half a revision under its id.
    const renamed = join(this.folder, `.${id}`);
    rmSync(renamed, { recursive: true, force: true });
    if (existsSync(root)) renameSync(root, renamed);
    for (const path of [renamed, root + CHECKSUMS, join(this.cacheFolder, id)])
      rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Ends all fetches, so that a registry that does not answer cannot hold up the container's stop. */
  abandonFetches(): void {
    const message = "A fetch was cut off, since the container is stopping.";
    this.#stopping.abort(new Problem("CHANGE_FAILED", { message }));
  }

  #untilStop(signal: AbortSignal | undefined): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#stopping.signal]) : this.#stopping.signal;
  }

  /** Calls `use` with the location's content as a local file or folder. */
  async withLocalCopy<T>(location: string, fetching: Fetching, use: (path: string) => T | Promise<T>): Promise<T> {
    const local = pathOfLocation(this.home, location);
    if (local !== undefined) return use(local);
    const kept = this.prebuilt?.download(location);
    if (kept !== undefined) return use(kept);
    fetching.progress?.(`Fetching ${displayLocation(location)}`);
    const signal = this.#untilStop(fetching.signal);
    return this.#inScratch(async (scratch) => {
      const path = isRemote(location)
        ? await download(location, scratch, this.settings(), signal)
        : await (await import("./npm.ts")).packFromRegistry(location.slice("npm:".length), scratch, signal);
      this.prebuilt?.keepDownload(location, path);
      return use(path);
    });
  }

  async fetch(location: string, fetching: Fetching): Promise<Revision> {
    if (location.startsWith("serai:")) return this.get(location, location);
    if (isKar(location)) {
      const message = `${displayLocation(location)} holds features, and is no bundle.`;
      throw new Problem("LOCATION_UNSUPPORTED", { message, hint: "Use kar:install, or copy it into deploy/." });
    }
    return this.withLocalCopy(location, fetching, (path) => {
      const artifact = scanArtifact(path, this.settings());
      return this.store(artifact, contentId(artifact), location, fetching);
    });
  }

  async store(
    artifact: Artifact,
    id: string,
    location: string,
    { progress, signal }: Fetching = {},
  ): Promise<Revision> {
    const target = join(this.folder, id);
    if (existsSync(target) && damageOf(id, target) === undefined) return this.get(id, location);
    if (existsSync(target)) this.#discard(id);
    await this.#inScratch(async (scratch) => {
      const shown = displayLocation(location);
      const restored = this.prebuilt?.restore(id, join(scratch, "content"), this.cacheFolder);
      const root = restored ?? (await this.#unpack(artifact, join(scratch, "content"), shown));
      if (scanArtifact(artifact.path, this.settings(), artifact.inUse).signature !== artifact.signature) {
        throw new Problem("LOCATION_UNREADABLE", {
          at: { file: shown },
          message: "It changed while it was being read.",
        });
      }
      const { name, loneFile, allowScripts = [] } = readRevision(id, root, shown);
      if (!loneFile && restored === undefined) {
        await supplyDependencies({
          root,
          source: artifact.kind === "folder" ? artifact.path : undefined,
          shown,
          allowScripts,
          signal: this.#untilStop(signal),
          findStored: (test) => this.#findIntact(test),
          beforeFetching: () => progress?.(`Fetching the dependencies of ${name}`, name),
        });
      }
      const names = filesBelow(root, undefined);
      if (!loneFile && !existsSync(target)) await writeChecksums(root, names, target);
      const files = names.map((path) => join(root, path));
      // A file with a second name is an earlier revision's, and on disk already.
      await flushAll([...files.filter((path) => statSync(path).nlink === 1), ...new Set(files.map(dirname))]);
      if (!existsSync(target)) renameSync(root, target);
      await flushAll([this.folder]);
    });
    return this.get(id, location);
  }

  /** Keeps what `unpack` makes of an archive that is no bundle. Gives the name of its folder, which is swept like a revision's. */
  async keepUnpacked(label: string, archive: string, unpack: (folder: string) => Promise<void>): Promise<string> {
    const id = `${label.replaceAll(/[^\w.-]/g, "_")}-${loneFileId(archive).slice(-12)}`;
    const target = join(this.folder, id);
    if (existsSync(target)) return id;
    await this.#inScratch(async (scratch) => {
      await unpack(scratch);
      const files = filesBelow(scratch, undefined).map((path) => join(scratch, path));
      await flushAll([...files, ...new Set(files.map(dirname))]);
      if (!existsSync(target)) renameSync(scratch, target);
      await flushAll([this.folder]);
    });
    return id;
  }

  #findIntact(test: (root: string) => boolean): string | undefined {
    const isFit = (id: string): boolean =>
      test(join(this.folder, id)) && damageOf(id, join(this.folder, id)) === undefined;
    const found = readdirSync(this.folder).find((id) => id.startsWith("package-") && isFit(id));
    return found && join(this.folder, found);
  }

  async #unpack(artifact: Artifact, folder: string, shown: string): Promise<string> {
    mkdirSync(folder);
    if (artifact.kind === "archive" && JAVA_ARCHIVE_ENDING.test(artifact.path)) {
      await (await import("./java-archive.ts")).unpackJavaArchive(artifact.path, folder, shown, this.settings());
      return folder;
    }
    const root =
      artifact.kind === "archive"
        ? await (await import("./archive.ts")).unpackArchive(artifact.path, folder, shown, this.settings())
        : folder;
    for (const [name, { path }] of artifact.kind === "archive" ? [] : artifact.files) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      copyFileSync(path, join(root, name));
    }
    if (artifact.kind !== "file" && !existsSync(join(root, "package.json"))) {
      const activator = ["index.ts", "index.js"].find((name) => existsSync(join(root, name)));
      writeFileSync(
        join(root, "package.json"),
        JSON.stringify({ name: basename(artifact.path).replace(ARCHIVE_ENDING, ""), bundle: { activator } }),
      );
    }
    return root;
  }

  #inScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
    return this.hold(async () => {
      const scratch = mkdtempSync(join(this.folder, "scratch-"));
      try {
        return await use(scratch);
      } finally {
        rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
      }
    });
  }
}
