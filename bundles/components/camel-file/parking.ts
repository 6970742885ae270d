import { randomBytes } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path/posix";
import { clock } from "caravanserai/internal";
import { isBelow, leavesFolder, type FoundFile } from "./names.ts";
import { codeOf, ifMissing, type Store } from "./store.ts";

const PARKED = ".parked";
const NOTE_ENDING = ".json";

export interface ParkedFile {
  readonly id: string;
  /** Its path from the endpoint's folder. */
  readonly name: string;
  readonly route: string;
  readonly attempts: number;
  readonly parkedAt: string;
  readonly reason: string;
  /** Where it is now. */
  readonly location: string;
}

type Note = Omit<ParkedFile, "id" | "location"> & { readonly version: 1 };

/**
 * The files of one folder that have used up their tries. Each is kept as `.parked/ID-NAME` below it, with
 * `.parked/ID.json` saying why, so it outlives the route and the container.
 */
export class Parking {
  readonly store: Store;
  readonly root: string;

  constructor(store: Store, root: string) {
    this.store = store;
    this.root = root;
  }

  get label(): string {
    return this.store.prefix + this.root;
  }

  /** `at` is where the file is now. */
  async park(file: FoundFile, at: string, why: Pick<Note, "route" | "attempts" | "reason">): Promise<ParkedFile> {
    const { store } = this;
    const id = randomBytes(4).toString("hex");
    const note: Note = { version: 1, name: file.name, parkedAt: new Date(clock.now()).toISOString(), ...why };
    await store.makeFolder(join(this.root, PARKED));
    await store.create(this.#noteOf(id), Buffer.from(`${JSON.stringify(note, null, 2)}\n`), { flush: true });
    try {
      await store.rename(at, this.placeOf({ id, name: file.name }), true);
    } catch (error) {
      await store.remove(this.#noteOf(id));
      throw error;
    }
    return this.#describe(id, note);
  }

  /** Reads only the notes that `known` cannot give. */
  async list(known: (id: string) => ParkedFile | undefined): Promise<ParkedFile[]> {
    const entries = (await this.store.list(join(this.root, PARKED)).catch(ifMissing)) ?? [];
    const present = new Set(entries.map(({ name }) => name));
    const parked: ParkedFile[] = [];
    for (const { name, kind } of entries) {
      if (kind !== "file" || !/^[\da-f]{8}\.json$/.test(name)) continue;
      const id = name.slice(0, -NOTE_ENDING.length);
      const file = known(id) ?? (await this.#read(id));
      if (file && present.has(basename(this.placeOf(file)))) parked.push(file);
    }
    return parked;
  }

  /** Puts the file back for the next scan. */
  async replay(file: ParkedFile): Promise<void> {
    const { store, root } = this;
    const path = resolve(root, file.name);
    if (!isBelow(root, path)) throw leavesFolder(file.name, root);
    await store.makeFolder(dirname(path));
    await store.rename(this.placeOf(file), path, false).catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
      throw new Error(`A newer ${file.name} is waiting in ${this.label}. Replay ${file.id} once that one is finished.`);
    });
    await store.remove(this.#noteOf(file.id));
  }

  /** Its text, and whether that is all of it, unchanged by the reading. */
  async read(file: ParkedFile): Promise<{ text: string; isWhole: boolean }> {
    const place = this.placeOf(file);
    const text = await this.store.readNote(place);
    const info = await this.store.stat(place);
    return { text, isWhole: info?.size === Buffer.byteLength(text) && !text.includes("\uFFFD") };
  }

  /** Replaces its content in one step. */
  async rewrite(file: ParkedFile, text: string): Promise<void> {
    const place = this.placeOf(file);
    const draft = join(this.root, PARKED, `${file.id}.edited`);
    await this.store.remove(draft);
    const access = (await this.store.stat(place))?.access;
    await this.store.create(draft, Buffer.from(text), { flush: true, access });
    await this.store.rename(draft, place, true);
  }

  async discard(file: ParkedFile): Promise<void> {
    await this.store.remove(this.placeOf(file));
    await this.store.remove(this.#noteOf(file.id));
  }

  /** The end of the name is enough to know a file by, and always fits. */
  placeOf({ id, name }: Pick<ParkedFile, "id" | "name">): string {
    return join(this.root, PARKED, `${id}-${Array.from(basename(name)).slice(-60).join("")}`);
  }

  #noteOf(id: string): string {
    return join(this.root, PARKED, id + NOTE_ENDING);
  }

  /** Anybody who can write to the folder can write a note. */
  async #read(id: string): Promise<ParkedFile | undefined> {
    try {
      const note = JSON.parse(await this.store.readNote(this.#noteOf(id))) as Note | null;
      const isWhole = typeof note?.name === "string" && !Number.isNaN(Date.parse(note.parkedAt));
      return isWhole ? this.#describe(id, note) : undefined;
    } catch (error) {
      return error instanceof SyntaxError ? undefined : ifMissing(error);
    }
  }

  #describe(id: string, { name, route, attempts, parkedAt, reason }: Note): ParkedFile {
    const location = this.store.prefix + this.placeOf({ id, name });
    return { id, name, route, attempts, parkedAt, reason: String(reason), location };
  }
}
