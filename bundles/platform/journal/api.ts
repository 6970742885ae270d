import { serviceKey, type Problem, type ServiceKey } from "caravanserai";

/** Named stores under `data/journal/`. */
export interface Journal {
  /**
   * Opens a store, or shares it with those who have opened it. Any text is a name. Nothing is created before the first
   * write.
   */
  open(name: string): Store;
  /**
   * The store of the broker and the routes, in which one write can hold both. Its numbered records are the broker's.
   */
  shared(): Store;
}

export const Journal: ServiceKey<Journal> = serviceKey("serai.Journal");

export type Flushed = (error?: Problem) => void;

/**
 * Numbered records and named maps in one log. A write shows in reads at once, and is safe once a later `flush` calls
 * back. The writes that one synchronous run of code makes to one store are a transaction: after a crash, all are there
 * or none.
 */
export interface Store {
  /** The same name gives the same map. Keys and values stay on disk. */
  map<T = unknown>(name: string): DurableMap<T>;
  /**
   * Copies the bytes and returns the record's id; ids rise. `tag` (from 1) and `mark` are 32-bit numbers that are kept
   * in memory.
   */
  add(tag: number, bytes: Uint8Array, mark?: number): number;
  /** The result must not be changed. A damaged record is reported, removed and thrown as `JOURNAL_DAMAGED`. */
  read(id: number): Buffer;
  setMark(id: number, mark: number): void;
  remove(id: number): void;
  /** Every record made by `add`, oldest first. */
  forEach(visit: (id: number, tag: number, mark: number, length: number) => void): void;
  /**
   * Calls back, never synchronously and in the order of asking, once all earlier writes are on disk. Concurrent callers
   * share one flush.
   */
  flush(done: Flushed): void;
  flushed(): Promise<void>;
  /** Whether this much new data fits beside the room that is kept for removals. Ask before taking on new work. */
  hasRoom(bytes: number): boolean;
  /** Why `hasRoom` said no, as in "the disk is full". */
  readonly shortage: string;
  /** The size of the records that are not removed, those of maps included. */
  readonly liveBytes: number;
  readonly mapBytes: number;
  readonly diskBytes: number;
  readonly unflushedBytes: number;
  /** Flushes and gives up this use of the store. */
  close(): Promise<void>;
}

/**
 * Values are whatever `structuredClone` can copy, and Buffers. `get` returns a fresh copy. Only `get`, `keys` and
 * `entries` read the disk; while the process has no file descriptor left, they may throw an `Outage`.
 */
export interface DurableMap<T = unknown> {
  readonly size: number;
  has(key: string): boolean;
  get(key: string): T | undefined;
  set(key: string, value: T): void;
  delete(key: string): boolean;
  /** In a worker: `delete` without its answer, which costs a call to the main process. */
  discard?(key: string): void;
  /** The least recently set first. The map may change meanwhile; what is set after the first step is left out. */
  keys(): IterableIterator<string>;
  entries(): IterableIterator<[string, T]>;
  clear(): void;
}

/** Deletes a key by the quickest means that the map has. */
export function dropKey(map: DurableMap, key: string): void {
  if (map.discard) map.discard(key);
  else map.delete(key);
}
