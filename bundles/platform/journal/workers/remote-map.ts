import type { Connection } from "caravanserai/internal";
import type { DurableMap } from "../api.ts";
import { encodeRecord, keyOf, valueOf } from "../maps.ts";
import type { Batch } from "./batch.ts";
import type { Lane } from "./lanes.ts";
import type { Cursor, JournalReads, JournalWrites } from "./protocol.ts";

/** A worker's way to the journal. */
export interface Uplink {
  readonly connection: Connection<JournalReads>;
  readonly batch: Batch;
  readonly lane: Lane<JournalWrites>;
}

/** A map of the main process. Nothing of it is kept here but this turn's writes, so other processes' writes show. */
export class RemoteMap<T> implements DurableMap<T> {
  readonly #uplink: Uplink;
  readonly #name: string;
  readonly #id: number;
  /** The records that the main process does not have yet. A deleted key has none. */
  readonly #unsent = new Map<string, Buffer | undefined>();
  #cleared = false;
  #dirty = false;
  /** For each iteration under way, the keys that have changed since it began. */
  readonly #iterations = new Set<Set<string>>();

  constructor(uplink: Uplink, store: number, name: string) {
    this.#uplink = uplink;
    this.#name = name;
    this.#id = uplink.connection.callSync("openMap", store, name);
  }

  get size(): number {
    const own = [...this.#unsent.values()].filter((record) => record !== undefined).length;
    if (this.#cleared) return own;
    return own + this.#uplink.connection.callSync("sizeWithout", this.#id, [...this.#unsent.keys()]);
  }

  has(key: string): boolean {
    if (this.#isUnsent(key)) return this.#unsent.get(key) !== undefined;
    return this.#uplink.connection.callSync("has", this.#id, key);
  }

  get(key: string): T | undefined {
    const { connection } = this.#uplink;
    const record = this.#isUnsent(key) ? this.#unsent.get(key) : connection.callSync("record", this.#id, key);
    return record && (valueOf(record) as T);
  }

  set(key: string, value: T): void {
    const record = encodeRecord(this.#name, key, value);
    this.#note(key, record);
    this.#uplink.lane.write("set", this.#id, key, record);
    this.#uplink.batch.weigh(record.length);
  }

  delete(key: string): boolean {
    const had = this.has(key);
    this.discard(key);
    return had;
  }

  discard(key: string): void {
    this.#note(key, undefined);
    this.#uplink.lane.write("delete", this.#id, key);
  }

  clear(): void {
    this.#markDirty();
    this.#unsent.clear();
    this.#cleared = true;
    this.#uplink.lane.write("clear", this.#id);
  }

  *keys(): IterableIterator<string> {
    for (const [key] of this.#items(true)) yield key;
  }

  *entries(): IterableIterator<[string, T]> {
    for (const [key, record] of this.#items(false)) yield [key, valueOf(record!) as T];
  }

  #isUnsent(key: string): boolean {
    return this.#cleared || this.#unsent.has(key);
  }

  #note(key: string, record: Buffer | undefined): void {
    this.#markDirty();
    // Deleted first, to keep the order of setting.
    this.#unsent.delete(key);
    this.#unsent.set(key, record);
    for (const changed of this.#iterations) changed.add(key);
  }

  #markDirty(): void {
    if (this.#dirty) return;
    this.#dirty = true;
    this.#uplink.batch.beforeSending(() => {
      this.#unsent.clear();
      this.#cleared = false;
      this.#dirty = false;
    });
  }

  *#items(keysOnly: boolean): Generator<[key: string, record: Buffer | undefined]> {
    const unsent = new Map(this.#unsent);
    const changed = new Set<string>();
    this.#iterations.add(changed);
    try {
      for (const item of this.#cleared ? [] : this.#stored(keysOnly)) {
        const [key, record] = typeof item === "string" ? [item] : [keyOf(item), item];
        if (!unsent.has(key) && !changed.has(key)) yield [key, record];
      }
      for (const [key, record] of unsent) if (record && !changed.has(key)) yield [key, record];
    } finally {
      this.#iterations.delete(changed);
    }
  }

  *#stored(keysOnly: boolean): Generator<string | Buffer> {
    let cursor: Cursor | undefined;
    do {
      const page = this.#uplink.connection.callSync("page", this.#id, cursor, keysOnly);
      yield* page.items;
      cursor = page.next;
    } while (cursor);
  }
}
