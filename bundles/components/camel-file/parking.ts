import { randomBytes } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path/posix";
import type { StepState } from "caravanserai/camel-core";
import { isBelow, leavesFolder, type FoundFile } from "./names.ts";
import { codeOf, ifMissing, versionOf, type Folder } from "./store.ts";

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

/** By path, each with the size and time of the file that failed. */
type InPlace = StepState<{ readonly parked: ParkedFile; readonly content: string }>;

/**
 * Files that have used up their tries. Each is kept as `.parked/ID-NAME` below its folder, with `.parked/ID.json` saying why,
 * so it outlives the route and the container. A route that may not move files parks them where they lie, with notes in the journal.
 */
export class Parking {
  readonly #folder: Folder;
  readonly #route: string;
  readonly #inPlace: InPlace | undefined;

  constructor(folder: Folder, route: string, inPlace: InPlace | undefined) {
    this.#inPlace = inPlace;
    this.#folder = folder;
    this.#route = route;
  }

  /** `at` is where the file is now. */
  async park(file: FoundFile, at: string, attempts: number, reason: string): Promise<string> {
    const { store } = this.#folder;
    const id = randomBytes(4).toString("hex");
    if (this.#inPlace) {
      this.#inPlace.map.set(file.path, {
        parked: shown(this.#note(file, attempts, reason), id, store.prefix + file.path),
        content: versionOf(file),
      });
      await this.#inPlace.flushed();
      return id;
    }
    const notePath = join(file.root, PARKED, id + NOTE_ENDING);
    await store.makeFolder(dirname(notePath));
    await store.create(notePath, Buffer.from(`${JSON.stringify(this.#note(file, attempts, reason), null, 2)}\n`), {
      flush: true,
    });
    try {
      await store.rename(at, placeOf(file.root, id, file.name), true);
    } catch (error) {
      await store.remove(notePath);
      throw error;
    }
    return id;
  }

  holdsInPlace(file: FoundFile): boolean {
    return this.#inPlace?.map.has(file.path) === true;
  }

  /** Lets go of the files parked in place that have changed or gone. True if there were any. */
  releaseChanged(present: readonly FoundFile[]): boolean {
    const map = this.#inPlace?.map;
    if (!map?.size) return false;
    const contents = new Map(present.map((file) => [file.path, versionOf(file)]));
    const changed = [...map.entries()].filter(([path, { content }]) => contents.get(path) !== content);
    for (const [path] of changed) map.delete(path);
    return changed.length > 0;
  }

  async list(): Promise<ParkedFile[]> {
    const { store } = this.#folder;
    const root = await this.#folder.root();
    const entries = (await store.list(join(root, PARKED)).catch(ifMissing)) ?? [];
    const present = new Set(entries.map(({ name }) => name));
    const parked = [...(this.#inPlace?.map.entries() ?? [])].map(([, item]) => item.parked);
    for (const { name } of entries.filter((entry) => entry.kind === "file" && /^[\da-f]{8}\.json$/.test(entry.name))) {
      const id = name.slice(0, -NOTE_ENDING.length);
      const note = await store
        .readNote(join(root, PARKED, name))
        .then((text) => JSON.parse(text) as Note | null)
        .catch(ifUnreadable);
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
    if (this.#inPlace?.map.get(path)?.parked.id === id) {
      this.#inPlace.map.delete(path);
      return this.#inPlace.flushed();
    }
    if (!isBelow(root, path)) throw leavesFolder(name, root);
    await store.makeFolder(dirname(path));
    await store.rename(placeOf(root, id, name), path, false).catch((error: unknown) => {
      throw codeOf(error) === "EEXIST"
        ? new Error(`A newer ${name} is waiting in ${store.prefix}${root}. Replay ${id} once that one is finished.`)
        : error;
    });
    await store.remove(join(root, PARKED, id + NOTE_ENDING));
  }

  #note(file: FoundFile, attempts: number, reason: string): Note {
    return {
      version: 1,
      name: file.name,
      route: this.#route,
      attempts,
      parkedAt: new Date().toISOString(),
      reason: reason.slice(0, MAX_REASON),
    };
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
