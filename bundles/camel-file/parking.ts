import { randomBytes } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path/posix";
import { isBelow, leavesFolder, type FoundFile } from "./names.ts";
import { codeOf, ifMissing, type Folder } from "./store.ts";

const PARKED = ".parked";
const NOTE_ENDING = ".json";
const MAX_REASON = 4000;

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
 * Files that have used up their tries. Each is kept as `.parked/ID-NAME` below its folder, with `.parked/ID.json` saying why,
 * so it outlives the route and the container. A route that may not move files parks them where they lie, until it stops.
 */
export class Parking {
  readonly #folder: Folder;
  readonly #route: string;
  readonly #inPlace = new Map<string, { readonly parked: ParkedFile; readonly retry: () => void }>();

  constructor(folder: Folder, route: string) {
    this.#folder = folder;
    this.#route = route;
  }

  /** `at` is where the file is now. */
  async park(file: FoundFile, at: string, attempts: number, reason: string): Promise<string> {
    const { store } = this.#folder;
    const id = randomBytes(4).toString("hex");
    const notePath = join(file.root, PARKED, id + NOTE_ENDING);
    await store.makeFolder(dirname(notePath));
    await store.create(notePath, Buffer.from(`${JSON.stringify(this.#note(file, attempts, reason), null, 2)}\n`), { flush: true });
    try {
      await store.rename(at, placeOf(file.root, id, file.name), true);
    } catch (error) {
      await store.remove(notePath);
      throw error;
    }
    return id;
  }

  parkInPlace(file: FoundFile, attempts: number, reason: string, retry: () => void): string {
    const id = randomBytes(4).toString("hex");
    this.#inPlace.set(file.path, { parked: shown(this.#note(file, attempts, reason), id, this.#folder.store.prefix + file.path), retry });
    return id;
  }

  /** The file has changed or gone. */
  forgetInPlace(path: string): boolean {
    return this.#inPlace.delete(path);
  }

  async list(): Promise<ParkedFile[]> {
    const { store } = this.#folder;
    const root = await this.#folder.root();
    const entries = (await store.list(join(root, PARKED)).catch(ifMissing)) ?? [];
    const present = new Set(entries.map(({ name }) => name));
    const parked = [...this.#inPlace.values()].map((item) => item.parked);
    for (const { name } of entries.filter((entry) => entry.kind === "file" && /^[\da-f]{8}\.json$/.test(entry.name))) {
      const id = name.slice(0, -NOTE_ENDING.length);
      const note = await store.readNote(join(root, PARKED, name)).then((text) => JSON.parse(text) as Note | null).catch(ifUnreadable);
      if (typeof note?.name !== "string") continue;
      const place = placeOf(root, id, note.name);
      if (present.has(basename(place))) parked.push(shown(note, id, store.prefix + place));
    }
    return parked;
  }

  /** Puts the file back for the next scan. */
  async replay({ id, name }: ParkedFile): Promise<void> {
    const { store } = this.#folder;
    const root = await this.#folder.root();
    const path = resolve(root, name);
    const inPlace = this.#inPlace.get(path);
    if (inPlace?.parked.id === id) {
      this.#inPlace.delete(path);
      return inPlace.retry();
    }
    if (!isBelow(root, path)) throw leavesFolder(name, root);
    await store.makeFolder(dirname(path));
    await store.rename(placeOf(root, id, name), path, false).catch((error: unknown) => {
      throw codeOf(error) === "EEXIST" ? new Error(`A newer ${name} is waiting in ${store.prefix}${root}. Replay ${id} once that one is finished.`) : error;
    });
    await store.remove(join(root, PARKED, id + NOTE_ENDING));
  }

  #note(file: FoundFile, attempts: number, reason: string): Note {
    return { version: 1, name: file.name, route: this.#route, attempts, parkedAt: new Date().toISOString(), reason: reason.slice(0, MAX_REASON) };
  }
}

/** The end of the name is enough to know a file by, and always fits. */
function placeOf(root: string, id: string, name: string): string {
  return join(root, PARKED, `${id}-${Array.from(basename(name)).slice(-60).join("")}`);
}

function shown({ name, route, attempts, parkedAt, reason }: Note, id: string, location: string): ParkedFile {
  return { id, name, route, attempts, parkedAt, reason, location };
}

function ifUnreadable(error: unknown): undefined {
  return error instanceof SyntaxError ? undefined : ifMissing(error);
}
