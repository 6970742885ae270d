import type { DurableMap } from "./api.ts";
import type { Log } from "./log.ts";
import { TAG } from "./record-index.ts";

export const MAP_TAG = 0;

/** A record of a map is the length of its heading, the heading `[map, key]` as JSON, and the value in V8's wire format. */
class StoredMap<T> implements DurableMap<T> {
  readonly ids = new Map<string, number>();
  readonly #log: Log;
  readonly #name: string;

  constructor(log: Log, name: string) {
    this.#log = log;
    this.#name = name;
  }

  get size(): number {
    return this.ids.size;
  }

  has(key: string): boolean {
    return this.ids.has(key);
  }

  get(key: string): T | undefined {
    const id = this.ids.get(key);
    const record = id === undefined ? undefined : this.#log.readIntact(id);
    if (!record) {
      this.ids.delete(key);
      return;
    }
    return process
      .getBuiltinModule("node:v8")
      .deserialize(Buffer.from(record.subarray(4 + record.readUInt32LE(0)))) as T;
  }

  set(key: string, value: T): void {
    const heading = Buffer.from(`    ${JSON.stringify([this.#name, key])}`);
    heading.writeUInt32LE(heading.length - 4, 0);
    const record = Buffer.concat([heading, process.getBuiltinModule("node:v8").serialize(value)]);
    this.delete(key);
    this.ids.set(key, this.#log.add(this.#log.ledger.nextId, MAP_TAG, record, 0));
  }

  delete(key: string): boolean {
    const id = this.ids.get(key);
    const holder = id === undefined ? 0 : this.#log.holder(id);
    if (holder !== 0) this.#log.remove(id!, holder);
    return this.ids.delete(key);
  }

  keys(): IterableIterator<string> {
    return this.ids.keys();
  }

  *entries(): IterableIterator<[string, T]> {
    for (const key of [...this.ids.keys()]) {
      const value = this.get(key);
      if (this.ids.has(key)) yield [key, value!];
    }
  }

  clear(): void {
    for (const key of this.ids.keys()) this.delete(key);
  }
}

/** The named maps of one store. */
export class Maps {
  readonly #log: Log;
  readonly #maps = new Map<string, StoredMap<unknown>>();

  constructor(log: Log) {
    this.#log = log;
    log.ledger.index.forEach((id, page, slot) => {
      const record = page[slot + TAG] === MAP_TAG ? log.readIntact(id) : undefined;
      if (!record) return;
      const [name, key] = JSON.parse(record.toString("utf8", 4, 4 + record.readUInt32LE(0))) as [string, string];
      const map = this.get(name);
      // An older value is still here only if damage took its removal.
      map.delete(key);
      map.ids.set(key, id);
    });
  }

  get<T>(name: string): StoredMap<T> {
    let map = this.#maps.get(name);
    if (!map) {
      map = new StoredMap(this.#log, name);
      this.#maps.set(name, map);
    }
    return map as StoredMap<T>;
  }
}
