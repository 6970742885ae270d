// An endpoint's folder for callers that do more than write one file, such as Synapse's file connector.
import { dirname, join } from "node:path/posix";
import { Problem } from "caravanserai";
import { awaitClaim, type RunningSite } from "caravanserai/camel-core";
import { isInside, KeyedMutex } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { fileBody, keepStream, type LazyBody } from "caravanserai/values";
import { flushAtCommit, flushWritten } from "./flushes.ts";
import { readWhole } from "./local.ts";
import { leavesFolder, staysInside } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { planWriting } from "./producer.ts";
import { classify, type FileInfo, type Folder, type Store } from "./store.ts";

/** An endpoint that finds a `FolderWork` in this exchange property runs it, and does not write the body. */
export const FOLDER_WORK = "CamelFolderWork";
export type FolderWork = (workspace: Workspace) => Promise<void>;

export interface Found extends FileInfo {
  readonly path: string;
}

export interface Writing {
  readonly fileExist: "Override" | "Append" | "Fail";
  readonly chmod?: string | undefined;
}

type Writer = (folder: Folder, x: Exchange) => Promise<void>;

/** What all uses of one endpoint share. */
interface Place {
  readonly folder: Folder;
  readonly site: RunningSite;
  writer(how: Writing): Promise<Writer>;
}

const UNFINISHED = /^\.[\da-f-]{36}\.tmp$/;
/** Up to this size a stream would cost more than the reading. */
const SMALL = 1024 * 1024;
const users = new KeyedMutex();

/** Paths are absolute, and come from `locate` or `children`. */
export class Workspace {
  readonly root: string;
  readonly store: Store;
  readonly #place: Place;
  readonly #x: Exchange;
  readonly #fences: string[] = [];

  constructor(place: Place, root: string, x: Exchange) {
    this.root = root;
    this.store = place.folder.store;
    this.#place = place;
    this.#x = x;
  }

  /** From here on, a link in this folder leads no more out of it than one in the root leads out of the root. */
  fenceIn(folder: string): void {
    this.#fences.push(folder);
  }

  #folderAround(path: string): string {
    return this.#fences.find((folder) => isInside(folder, path)) ?? this.root;
  }

  /** The path of `name` in `folder`, with or without a leading slash. Neither ".." nor a link leads out of the root. */
  async locate(name: string, folder = this.root): Promise<string> {
    const path = join(folder, name).replace(/(?<=.)\/$/, "");
    const isPlain = !/[\0\r\n]/.test(name) && !name.split(/[/\\]/).includes("..");
    const around = this.#folderAround(path);
    if (!isPlain || !(await staysInside(this.store, around, path, true)))
      throw leavesFolder(name, this.store.prefix + around);
    if (!this.#isContainersOwn(path)) return path;
    throw new Problem("FILE_NAME_REFUSED", { message: `${path} is among the container's own files.` });
  }

  /** A root above these folders gives no right to them. */
  #isContainersOwn(path: string): boolean {
    const { etc, deploy, data } = this.#place.site.home;
    const holdsPath = (folder: string): boolean => isInside(folder, path) && !isInside(folder, this.root);
    return this.store.prefix === "" && [etc, deploy, data].some(holdsPath);
  }

  async find(path: string): Promise<Found | undefined> {
    const info = await this.store.stat(path);
    return info && { ...info, path };
  }

  /** By name, without files that are still being written, devices, and links to anything but a file in the root. */
  async children(folder: string): Promise<Found[]> {
    const children: Found[] = [];
    for (const { name, kind, info } of await this.store.list(folder)) {
      const path = join(folder, name);
      const isLink = kind === "link";
      if (kind === "other" || UNFINISHED.test(name) || this.#isContainersOwn(path)) continue;
      if (isLink && !(await staysInside(this.store, this.#folderAround(path), path))) continue;
      const found = (!isLink && info) || (await this.store.stat(path));
      if (found && (found.isFile || !isLink)) children.push({ ...found, path });
    }
    return children.sort((left, right) => (left.path < right.path ? -1 : 1));
  }

  /** The file's content, for use at once. */
  async content(file: Found): Promise<Buffer | LazyBody> {
    return this.store.download ? this.snapshot(file) : fileBody(file.path, { size: file.size });
  }

  /** The file's content, which stays for the message even if the file is then moved or changed. */
  async snapshot(file: Found): Promise<Buffer | LazyBody> {
    if (!this.store.download && file.size <= SMALL) return readWhole(file.path, file.size);
    if (!this.store.download) return keepStream(fileBody(file.path).stream(), this.#x);
    let content: Buffer | LazyBody | undefined;
    await this.store.download(file.path, file, async (chunks) => {
      content = await keepStream(chunks, this.#x);
    });
    return content!;
  }

  /** As the endpoint writes a body: whole or not at all, and on disk before the message counts as done. */
  async write(path: string, content: unknown, how: Writing): Promise<void> {
    const message = this.#x.copy();
    message.headers.clear();
    message.headers.set("CamelFileName", path);
    message.body = content;
    const write = await this.#place.writer(how);
    await write(this.#place.folder, message);
  }

  /** Keeps other users of a workspace off the file, in other workers too. */
  exclusively<T>(path: string, task: () => Promise<T>): Promise<T> {
    const key = this.store.prefix + path;
    return users.run(key, async () => {
      const release = await awaitClaim(this.#place.site.ctx, `using ${key}`);
      return task().finally(release);
    });
  }

  async makeFolder(path: string, mode?: number): Promise<void> {
    await this.store.makeFolder(path, mode);
    flushAtCommit(this.#x, this.store, dirname(path));
  }

  async move(from: string, to: string, replace: boolean): Promise<void> {
    await this.store.rename(from, to, replace);
    for (const path of [to, from]) flushAtCommit(this.#x, this.store, dirname(path));
  }

  /** A folder must be empty. What the message has written is flushed first, since it may be this file's only copy. */
  async remove({ path, isFile }: Found): Promise<void> {
    await flushWritten(this.#x);
    await (isFile ? this.store.remove(path) : this.store.removeFolder(path));
  }
}

export function folderWorker(
  folder: Folder,
  options: FileOptions,
  site: RunningSite,
): (work: FolderWork, x: Exchange) => Promise<void> {
  const writers = new Map<string, Promise<Writer>>();
  const writer = (how: Writing): Promise<Writer> => {
    const key = `${how.fileExist} ${how.chmod}`;
    if (!writers.has(key)) writers.set(key, planWriting({ ...options, ...how }, new Set(["fileExist"]), site));
    return writers.get(key)!;
  };
  return async (work, x) => {
    const root = await folder.root();
    try {
      await work(new Workspace({ folder, site, writer }, root, x));
    } catch (error) {
      throw classify(error, folder.store.prefix + root);
    }
  };
}
