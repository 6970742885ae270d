// A record of a map is the length of its heading, the heading `[map, key]` as JSON, and the value.
import type { DurableMap } from "./api.ts";
import { MAP_TAG } from "./format.ts";
import { KeyIndex } from "./key-index.ts";
import type { Log } from "./log.ts";
import { TAG } from "./record-index.ts";

/** A value's first byte. Any other begins V8's wire format, which is slow for values as simple as these. */
const BYTES = 1;
const JSON_TEXT = 2;

const HEADING_AT = 4;
const NO_BYTES = Buffer.alloc(0);

function isJsonScalar(value: unknown): boolean {
  return typeof value === "string" || typeof value === "boolean" || (Number.isFinite(value) && !Object.is(value, -0));
}

function isFlatRecord(value: unknown): boolean {
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return false;
  return Object.values(value).every(isJsonScalar);
}

function joinRecord(heading: string, text: string, bytes: Buffer): Buffer {
  const headingLength = Buffer.byteLength(heading);
  const record = Buffer.allocUnsafe(HEADING_AT + headingLength + Buffer.byteLength(text) + bytes.length);
  record.writeUInt32LE(headingLength, 0);
  record.set(bytes, HEADING_AT + record.write(heading + text, HEADING_AT));
  return record;
}

export function encodeRecord(map: string, key: string, value: unknown): Buffer {
  const heading = JSON.stringify([map, key]);
  if (Buffer.isBuffer(value)) return joinRecord(heading, String.fromCharCode(BYTES), value);
  if (isJsonScalar(value) || isFlatRecord(value))
    return joinRecord(heading, String.fromCharCode(JSON_TEXT) + JSON.stringify(value), NO_BYTES);
  return joinRecord(heading, "", process.getBuiltinModule("node:v8").serialize(value));
}

function headingOf(record: Buffer): [map: string, key: string] {
  return JSON.parse(record.toString("utf8", HEADING_AT, HEADING_AT + record.readUInt32LE(0))) as [string, string];
}

export function keyOf(record: Buffer): string {
  return headingOf(record)[1];
}

export function valueOf(record: Buffer): unknown {
  const at = HEADING_AT + record.readUInt32LE(0);
  if (record[at] === BYTES) return Buffer.from(record.subarray(at + 1));
  if (record[at] === JSON_TEXT) return JSON.parse(record.toString("utf8", at + 1));
  return process.getBuiltinModule("node:v8").deserialize(Buffer.from(record.subarray(at)));
}

export class StoredMap<T> implements DurableMap<T> {
  readonly #index = new KeyIndex();
  readonly #log: Log;
  readonly #name: string;

  constructor(log: Log, name: string) {
    this.#log = log;
    this.#name = name;
  }

  get size(): number {
    return this.#index.size;
  }

  has(key: string): boolean {
    return this.#index.get(key) !== 0;
  }

  get(key: string): T | undefined {
    const record = this.record(key);
    return record && (valueOf(record) as T);
  }

  record(key: string): Buffer | undefined {
    const id = this.#index.get(key);
    return id === 0 ? undefined : this.#read(id);
  }

  set(key: string, value: T): void {
    this.setRecord(key, encodeRecord(this.#name, key, value));
  }

  setRecord(key: string, record: Buffer): void {
    this.adopt(key, this.#log.add(this.#log.contents.nextId, MAP_TAG, record, 0));
  }

  /** Makes a record the key's value, in place of any older one. */
  adopt(key: string, id: number): void {
    this.delete(key);
    this.#index.add(key, id);
  }

  delete(key: string): boolean {
    const id = this.#index.delete(key);
    if (id !== 0) this.#log.remove(id);
    return id !== 0;
  }

  *keys(): IterableIterator<string> {
    for (const [, record] of this.records()) yield keyOf(record);
  }

  *entries(): IterableIterator<[string, T]> {
    for (const [, record] of this.records()) yield [keyOf(record), valueOf(record) as T];
  }

  clear(): void {
    for (const id of this.#ids()) {
      this.#index.deleteRecord(id);
      this.#log.remove(id);
    }
  }

  /** Every record that is set from now on has this id or a higher one. */
  get end(): number {
    return this.#log.contents.nextId;
  }

  *#ids(after = 0, end = this.end): Generator<number> {
    for (let id = this.#index.recordAfter(after); id !== 0 && id < end; id = this.#index.recordAfter(id)) yield id;
  }

  *records(after?: number, end?: number): Generator<[id: number, record: Buffer]> {
    for (const id of this.#ids(after, end)) {
      const record = this.#read(id);
      if (record) yield [id, record];
    }
  }

  /** A damaged record takes its key with it. */
  #read(id: number): Buffer | undefined {
    const record = this.#log.readIntact(id);
    if (!record) this.#index.deleteRecord(id);
    return record;
  }
}

/** The named maps of one store. */
export class Maps {
  readonly #log: Log;
  readonly #maps = new Map<string, StoredMap<unknown>>();

  constructor(log: Log) {
    this.#log = log;
    log.contents.index.forEach((id, slots, slot) => {
      const record = slots[slot + TAG] === MAP_TAG ? log.readIntact(id) : undefined;
      if (!record) return;
      const [name, key] = headingOf(record);
      this.get(name).adopt(key, id);
    });
  }

  names(): string[] {
    return [...this.#maps].filter(([, map]) => map.size > 0).map(([name]) => name);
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
