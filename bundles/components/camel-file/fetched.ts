// Some servers hand a file out once. So what is fetched from a server is kept here until its route is done with it.
import { randomUUID } from "node:crypto";
import { basename, dirname, extname, join } from "node:path/posix";
import { fileBody, type LazyBody, type StepState } from "caravanserai/camel-core";
import { local } from "./local.ts";
import { ifMissing, versionOf, type Entry, type FileInfo, type Store } from "./store.ts";

export interface FetchedCopy {
  /** Its name in our folder. */
  readonly file: string;
  readonly info: FileInfo;
  /** The server still had the original when it was last asked. */
  readonly originalSeen: boolean;
}

/** A server's files, among which our copies stand in for their originals, whether those are still there or not. */
export class FetchedFiles {
  readonly store: Store;
  readonly #server: Store;
  readonly #folder: string;
  /** By the original's path. */
  readonly #copies: StepState<FetchedCopy>;
  readonly #underWay = new Set<string>();
  #swept = false;

  constructor(server: Store, folder: string, copies: StepState<FetchedCopy>) {
    this.#server = server;
    this.#folder = folder;
    this.#copies = copies;
    this.store = {
      ...server,
      list: (path) => this.#list(path),
      stat: async (path) => copies.map.get(path)?.info ?? server.stat(path),
      rename: (from, to, replace) => this.#rename(from, to, replace),
    };
  }

  /** Where the copy is, if the server no longer has the file. */
  onlyCopyOf(path: string): string | undefined {
    const copy = this.#copies.map.get(path);
    return copy && !copy.originalSeen ? join(this.#folder, copy.file) : undefined;
  }

  /** After a try that was not done. A file that has changed meanwhile was not whole, so its copy goes. */
  async keep(path: string): Promise<void> {
    this.#underWay.delete(path);
    const copy = this.#copies.map.get(path);
    if (!copy) return;
    const original = await this.#server.stat(path);
    if (original && versionOf(original) !== versionOf(copy.info)) await this.drop(path);
    else this.#copies.map.set(path, { ...copy, originalSeen: original !== undefined });
  }

  async drop(path: string): Promise<void> {
    this.#underWay.delete(path);
    const copy = this.#copies.map.get(path);
    if (!copy) return;
    this.#copies.map.delete(path);
    await local.remove(join(this.#folder, copy.file));
  }

  /** Fetches the file, unless its copy is here from an earlier try. */
  async body(path: string, info: FileInfo, charset: string | undefined): Promise<LazyBody | null> {
    this.#underWay.add(path);
    const copy = this.#copies.map.get(path) ?? (await this.#fetch(path, info));
    if (!copy) return null;
    const place = join(this.#folder, copy.file);
    // A server may have listed another size than it has sent.
    const size = (await local.stat(place))?.size;
    return { ...fileBody(place, { size, charset }), label: this.#server.prefix + path };
  }

  async #fetch(path: string, info: FileInfo): Promise<FetchedCopy | undefined> {
    if (!this.#server.download) return undefined;
    // Before the fetch, since a disk that cannot be written to would lose what has been handed out.
    await local.makeFolder(this.#folder, 0o700);
    const { isFile, size, modified } = info;
    const copy = { file: randomUUID(), info: { isFile, size, modified }, originalSeen: false };
    const place = join(this.#folder, copy.file);
    try {
      await this.#server.download(path, info, (content) => local.create(place, { stream: () => content }));
    } catch (error) {
      await local.remove(place);
      throw error;
    }
    await local.flush(place);
    this.#copies.map.set(path, copy);
    await Promise.all([local.flush(this.#folder), this.#copies.flushed()]);
    return copy;
  }

  async #list(folder: string): Promise<Entry[]> {
    if (!this.#swept) await this.#sweep();
    const listed = await this.#server.list(folder);
    if (this.#copies.map.size === 0) return listed;
    const entries = new Map(listed.map((entry) => [entry.name, entry]));
    for (const [path, copy] of [...this.#copies.map.entries()]) {
      if (dirname(path) !== folder) continue;
      const place = this.#underWay.has(path) ? path : await this.#compare(path, copy, entries.get(basename(path)));
      if (place !== undefined) entries.set(basename(place), { name: basename(place), kind: "file", info: copy.info });
    }
    return [...entries.values()];
  }

  /** Gives the path under which the copy goes on, if it does. */
  async #compare(path: string, copy: FetchedCopy, listed: Entry | undefined): Promise<string | undefined> {
    const { map } = this.#copies;
    const originalSeen = listed !== undefined;
    if (!listed?.info || versionOf(listed.info) === versionOf(copy.info)) {
      if (originalSeen !== copy.originalSeen) map.set(path, { ...copy, originalSeen });
      return path;
    }
    if (copy.originalSeen) {
      // Its sender has replaced it.
      await this.drop(path);
      return undefined;
    }
    // A further file has come under the same name, and the copy steps aside.
    const ending = extname(path);
    const time = new Date(copy.info.modified).toISOString().replaceAll(/[-:.]/g, "");
    const aside = `${path.slice(0, path.length - ending.length)}.${time}${ending}`;
    map.delete(path);
    map.set(aside, copy);
    return aside;
  }

  async #rename(from: string, to: string, replace: boolean): Promise<void> {
    const { map } = this.#copies;
    const copy = map.get(from);
    if (copy && !copy.originalSeen) {
      map.delete(from);
      map.set(to, copy);
      return;
    }
    await this.#server.rename(from, to, replace);
    // What the server lets us move, it still has. Somebody may mend it there.
    await this.drop(from);
  }

  /** A crash can leave a copy without its record, or a record of a finished file without its copy. */
  async #sweep(): Promise<void> {
    const { map } = this.#copies;
    const present = new Set(((await local.list(this.#folder).catch(ifMissing)) ?? []).map(({ name }) => name));
    for (const [path, { file }] of [...map.entries()]) if (!present.delete(file)) map.delete(path);
    for (const file of present) await local.remove(join(this.#folder, file));
    this.#swept = true;
  }
}
