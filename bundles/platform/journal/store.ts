import { existsSync, readdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { Problem } from "caravanserai";
import { flushInBackground } from "caravanserai/internal";
import type { DurableMap, Flushed, Journal, Store } from "./api.ts";
import { Collector } from "./collector.ts";
import type { Disk } from "./disk.ts";
import { checksum, MAP_TAG } from "./format.ts";
import { Log } from "./log.ts";
import { Maps } from "./maps.ts";
import { EARLIER_ROUTE_STORE, isRouteState, moveMap } from "./migration.ts";
import { LENGTH, MARKING, TAG } from "./record-index.ts";
import { snapshotStores } from "./snapshot.ts";
import { Summariser } from "./summariser.ts";

const SEGMENT_BYTES = 8 << 20;
/** It has the name under which it was the broker's alone. */
const SHARED_STORE = "broker";

export interface JournalEvents {
  damaged(store: string, problem: Problem): void;
  stalled(store: string, problem: Problem | undefined): void;
  fault(store: string, error: unknown): void;
}

/** Safe on a file system that ignores letter case, and never `.`, `..` or too long. */
function folderName(name: string): string {
  if (/^[a-z0-9][a-z0-9._-]{0,99}$/.test(name)) return name;
  return `${name
    .toLowerCase()
    .replaceAll(/[^a-z0-9_-]+/g, "-")
    .slice(0, 100)}~${checksum(Buffer.from(name)).toString(16)}`;
}

class OpenStore {
  readonly log: Log;
  readonly maps: Maps;
  readonly #collector: Collector;
  readonly #summariser: Summariser;

  constructor(name: string, disk: Disk, segmentBytes: number, events: JournalEvents) {
    const fault = (error: unknown): void => events.fault(name, error);
    this.log = new Log(join(disk.folder, folderName(name)), disk, segmentBytes, {
      written: () => {
        this.#collector.consider();
        this.#summariser.consider();
      },
      stalled: (problem) => events.stalled(name, problem),
      damaged: (problem) => events.damaged(name, problem),
      fault,
    });
    this.maps = new Maps(this.log);
    this.#collector = new Collector(this.log, disk, segmentBytes, fault);
    this.#summariser = new Summariser(this.log, disk, fault);
    this.#summariser.consider();
    this.makeRoom();
  }

  makeRoom(): void {
    this.log.contents.freed = Infinity;
    this.#collector.consider();
  }

  async close(): Promise<void> {
    this.#summariser.stop();
    const stopped = this.#collector.stop();
    await this.log.writer.close().finally(() => stopped.then(() => this.log.files.releaseAll()));
  }
}

class StoreHandle implements Store {
  readonly #store: OpenStore;
  readonly #log: Log;
  readonly #disk: Disk;
  shortage = "";

  constructor(store: OpenStore, disk: Disk) {
    this.#store = store;
    this.#log = store.log;
    this.#disk = disk;
  }

  get liveBytes(): number {
    return this.#log.contents.liveBytes;
  }

  get mapBytes(): number {
    return this.#log.contents.mapBytes;
  }

  get diskBytes(): number {
    return [...this.#log.contents.segments.values()].reduce((sum, { size }) => sum + size, 0);
  }

  get unflushedBytes(): number {
    return this.#log.writer.unflushedBytes;
  }

  map<T>(name: string): DurableMap<T> {
    return this.#store.maps.get(name);
  }

  add(tag: number, bytes: Uint8Array, mark = 0): number {
    if (tag === MAP_TAG || tag >>> 0 !== tag || mark >>> 0 !== mark)
      throw new RangeError("A record's tag and mark are 32-bit numbers, and its tag is at least 1.");
    return this.#log.add(this.#log.contents.nextId, tag, bytes, mark);
  }

  read(id: number): Buffer {
    return this.#log.read(id);
  }

  setMark(id: number, mark: number): void {
    const holder = this.#log.holder(id);
    if (holder !== 0) this.#log.mark(id, holder, mark >>> 0);
  }

  remove(id: number): void {
    this.#log.remove(id);
  }

  forEach(visit: (id: number, tag: number, mark: number, length: number) => void): void {
    this.#log.contents.index.forEach((id, slots, slot) => {
      if (slots[slot + TAG] !== MAP_TAG) visit(id, slots[slot + TAG]!, slots[slot + MARKING]!, slots[slot + LENGTH]!);
    });
  }

  flush(done: Flushed): void {
    this.#log.writer.flush(done);
  }

  flushed(): Promise<void> {
    return this.#log.writer.flushed();
  }

  hasRoom(bytes: number): boolean {
    const shortage = this.#shortageFor(bytes);
    if (shortage !== undefined) this.shortage = shortage;
    return shortage === undefined;
  }

  #shortageFor(bytes: number): string | undefined {
    const { writer } = this.#log;
    if (!this.#disk.hasRoom(bytes)) {
      this.#store.makeRoom();
      return "the disk is full";
    }
    try {
      writer.reserve(bytes);
    } catch {
      return "the machine is short of memory";
    }
    return writer.shortage;
  }

  async close(): Promise<void> {
    // In a shortage the flush may wait for ever; the journal tries once more when it closes.
    if (!this.#disk.short && this.#log.writer.shortage === undefined) await this.flushed();
  }
}

/**
 * A store is read once and then stays open until the journal closes, so two revisions of a bundle never race for its
 * files.
 */
export class FileJournal implements Journal {
  readonly #disk: Disk;
  readonly #events: JournalEvents;
  readonly #segmentBytes: number;
  readonly #stores = new Map<string, OpenStore>();

  constructor(disk: Disk, events: JournalEvents, segmentBytes = SEGMENT_BYTES) {
    this.#disk = disk;
    this.#events = events;
    this.#segmentBytes = segmentBytes;
  }

  open(name: string): Store {
    return new StoreHandle(this.#obtain(name), this.#disk);
  }

  shared(): Store {
    return this.open(SHARED_STORE);
  }

  /** Must have finished before anybody uses the shared store. */
  async migrate(): Promise<void> {
    const folder = join(this.#disk.folder, EARLIER_ROUTE_STORE);
    const emptied = join(this.#disk.folder, `.${EARLIER_ROUTE_STORE}`);
    if (existsSync(folder)) {
      const earlier = this.#obtain(EARLIER_ROUTE_STORE);
      const source = this.open(EARLIER_ROUTE_STORE);
      for (const name of earlier.maps.names().filter(isRouteState)) await moveMap(name, source, this.shared());
      if (source.liveBytes > 0 || existsSync(join(folder, "damaged"))) return;
      this.#stores.delete(EARLIER_ROUTE_STORE);
      await earlier.close();
      // Deleted one by one, the files that hold the removals might go first.
      await rename(folder, emptied);
      await flushInBackground(this.#disk.folder);
    }
    if (existsSync(emptied)) await rm(emptied, { recursive: true });
  }

  #obtain(name: string): OpenStore {
    let store = this.#stores.get(name);
    if (!store) {
      store = new OpenStore(name, this.#disk, this.#segmentBytes, this.#events);
      this.#stores.set(name, store);
    }
    return store;
  }

  /** Copies all stores as of one moment, which includes every earlier write. */
  async snapshot(into: string): Promise<void> {
    if (!this.#disk.hasRoom(0))
      throw new Problem("JOURNAL_FAILED", {
        at: { file: this.#disk.folder },
        message: "The disk is too full to copy the journal.",
      });
    await Promise.all([...this.#stores.values()].map((store) => new StoreHandle(store, this.#disk).flushed()));
    snapshotStores(this.#disk.folder, into);
  }

  /** The copies of damage, other than torn tails, that nobody has deleted yet. */
  damagedFiles(): string[] {
    if (!existsSync(this.#disk.folder)) return [];
    const folders = readdirSync(this.#disk.folder)
      .map((store) => join(this.#disk.folder, store, "damaged"))
      .filter((folder) => existsSync(folder));
    return folders.flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name.endsWith(".damaged"))
        .map((name) => join(folder, name)),
    );
  }

  async close(): Promise<void> {
    const outcomes = await Promise.allSettled([...this.#stores.values()].map((store) => store.close()));
    this.#stores.clear();
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
}
