// A file is claimed by making NAME.camelLock beside it, which only one process can do. The marker names its owner and
// is renewed while the work lasts, so that the claim of a process that died can be told from a live one.
import { createHash, randomUUID } from "node:crypto";
import { basename, dirname, join } from "node:path/posix";
import type { BundleContext } from "caravanserai";
import { claimStored, type RunningSite } from "caravanserai/camel-core";
import { clock, hasEnded, thisMachine } from "caravanserai/internal";
import { LONGEST_STEM } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { codeOf, ifMissing, type Store } from "./store.ts";

export const MARKER_ENDING = ".camelLock";

/** Where a file stands while it is worked on, if `preMove` took it from its place. */
export interface Move {
  readonly from: string;
  readonly to: string;
}

interface Owner {
  readonly version: 1;
  readonly machine: string;
  readonly pid: number;
  readonly started: number;
  readonly claim: string;
  readonly move?: Move;
}

const machine = thisMachine();
const heldInContainer = new Set<string>();

function markerFor(path: string): string {
  const name = basename(path);
  return join(
    dirname(path),
    (Buffer.byteLength(name) > LONGEST_STEM ? createHash("sha256").update(name).digest("hex") : name) + MARKER_ENDING,
  );
}

function parseOwner(note: string): Partial<Owner> {
  try {
    return Object(JSON.parse(note)) as Partial<Owner>;
  } catch {
    // Camel's own markers are empty.
    return {};
  }
}

function hasDied({ machine: where, pid, started }: Partial<Owner>): boolean {
  return where === machine && hasEnded(pid, started);
}

export class Claims {
  closed = false;
  readonly #store: Store;
  readonly #options: FileOptions;
  readonly #usesMarkers: boolean;
  readonly #ctx: BundleContext;
  /** With what ends the claim among the container's processes. */
  readonly #held = new Map<string, () => void>();
  /** Since when each marker of another's has been seen as it is. */
  readonly #watched = new Map<string, { readonly state: string; readonly since: number }>();
  /** The latest marker, while it is held. A link to it costs less than a new file. */
  #model: string | undefined;
  #canLink: boolean;

  constructor(store: Store, options: FileOptions, { ctx, scope }: RunningSite) {
    this.#ctx = ctx;
    this.#store = store;
    this.#options = options;
    this.#canLink = store.link !== undefined;
    this.#usesMarkers = options.readLockMarkerFile && options.readLock !== "none" && !options.noop;
    if (!this.#usesMarkers) return;
    const renewal = clock.every(Math.min(options.readLockOrphanAge / 6, 10_000), () => {
      for (const path of this.#held.keys()) store.setModified(markerFor(path), clock.now()).catch(() => undefined);
    });
    scope.own("file claims", () => renewal.cancel());
  }

  isHeld(path: string): boolean {
    return this.#held.has(path) || (!this.#options.noop && heldInContainer.has(this.#store.prefix + path));
  }

  /** False when another has the file. An error also leaves it unclaimed. */
  async take(path: string, move?: Move): Promise<boolean> {
    if (this.isHeld(path) || !this.#hold(path)) return false;
    let taken = false;
    try {
      taken = !this.#usesMarkers || (await this.#markFile(markerFor(path), move));
      return taken;
    } finally {
      if (!taken) this.#letGo(path);
    }
  }

  async release(path: string): Promise<void> {
    const marker = markerFor(path);
    if (this.#model === marker) this.#model = undefined;
    if (this.#usesMarkers) await this.#store.remove(marker);
    this.#letGo(path);
  }

  /** Gives up what is still held. A marker that records a move stays, so that whoever breaks it puts the file back. */
  async close(): Promise<void> {
    this.closed = true;
    for (const path of [...this.#held.keys()]) {
      if (this.#options.preMove === undefined) await this.release(path).catch(() => undefined);
      this.#letGo(path);
    }
  }

  /**
   * Breaks those of a scan's markers whose owner is gone, and has `restore` put back what that owner had moved. True if
   * it broke any.
   */
  async breakOrphans(markers: readonly string[], restore: (move: Move) => Promise<void>): Promise<boolean> {
    if (!this.#usesMarkers || !this.#options.readLockDeleteOrphanLockFiles) return false;
    let broken = false;
    const present = new Set(markers);
    for (const marker of this.#watched.keys()) if (!present.has(marker)) this.#watched.delete(marker);
    for (const marker of markers) {
      if (this.isHeld(marker.slice(0, -MARKER_ENDING.length))) continue;
      const seen = await this.#look(marker);
      if (!seen) continue;
      const before = this.#watched.get(marker);
      const watched = before?.state === seen.state ? before : { state: seen.state, since: clock.monotonic() };
      this.#watched.set(marker, watched);
      if (!hasDied(seen.owner) && clock.monotonic() - watched.since < this.#options.readLockOrphanAge) continue;
      // Two may find the same orphan. Only the one who claims the marker itself may remove it, and only if it is still
      // that orphan.
      if (!(await this.#mark(markerFor(marker)))) continue;
      try {
        if ((await this.#look(marker))?.state !== seen.state) continue;
        const { move } = seen.owner;
        if (typeof move?.from === "string" && typeof move.to === "string" && markerFor(move.from) === marker)
          await restore(move);
        await this.#store.remove(marker);
        broken = true;
      } finally {
        await this.#store.remove(markerFor(marker));
      }
    }
    return broken;
  }

  /** False when a worker has it, which without a marker only the container can tell. */
  #hold(path: string): boolean {
    const name = this.#store.prefix + path;
    const release = this.#options.noop ? () => undefined : claimStored(this.#ctx, `reading ${name}`);
    if (!release) return false;
    this.#held.set(path, release);
    if (!this.#options.noop) heldInContainer.add(name);
    return true;
  }

  #letGo(path: string): void {
    this.#held.get(path)?.();
    this.#held.delete(path);
    if (!this.#options.noop) heldInContainer.delete(this.#store.prefix + path);
  }

  async #look(marker: string): Promise<{ owner: Partial<Owner>; state: string } | undefined> {
    const [note, info] = await Promise.all([this.#store.readNote(marker).catch(ifMissing), this.#store.stat(marker)]);
    return note === undefined || !info ? undefined : { owner: parseOwner(note), state: `${info.modified} ${note}` };
  }

  async #markFile(marker: string, move: Move | undefined): Promise<boolean> {
    if (move) return this.#mark(marker, move);
    const linked = this.#model === undefined ? undefined : await this.#link(this.#model, marker);
    const marked = linked ?? (await this.#mark(marker));
    if (marked && this.#canLink) this.#model = marker;
    return marked;
  }

  /** False when the name is taken, and undefined when no link could be made. */
  #link(from: string, to: string): Promise<boolean | undefined> {
    return this.#store.link!(from, to).then(
      () => true,
      (error: unknown) => (codeOf(error) === "EEXIST" ? false : undefined),
    );
  }

  async #mark(marker: string, move?: Move): Promise<boolean> {
    const owner: Owner = {
      version: 1,
      machine,
      pid: process.pid,
      started: performance.timeOrigin,
      claim: randomUUID(),
      move,
    };
    const write = (path: string): Promise<void> =>
      this.#store.create(path, Buffer.from(JSON.stringify(owner)), { flush: move !== undefined });
    if (this.#canLink) {
      // A marker without its owner would look like Camel's, and hold the file long after a kill. So it is written under
      // another name first. One that is left there is an orphan like any other.
      const draft = join(dirname(marker), `.${owner.claim}${MARKER_ENDING}`);
      await write(draft);
      const linked = await this.#link(draft, marker);
      await this.#store.remove(draft).catch(() => undefined);
      if (linked !== undefined) return linked;
    }
    try {
      await write(marker);
      this.#canLink = false;
      return true;
    } catch (error) {
      if (codeOf(error) === "EEXIST") return false;
      throw error;
    }
  }
}
