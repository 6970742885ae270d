import { hash, randomInt } from "node:crypto";

const LEAST_CAPACITY = 8;
/** An entry is a digest of four words, and then the position of the next entry in its bucket, counted from 1. */
const DIGEST_WORDS = 4;
const WORDS = DIGEST_WORDS + 1;

/** Senders choose keys, and must not be able to aim them at one bucket. */
const BUCKET_FACTOR = randomInt(2 ** 31) * 2 + 1;

const digest = new Int32Array(DIGEST_WORDS);
let digestedKey: string | undefined;

/**
 * The first 128 bits of the key's SHA-256, valid until the next call. A key is mostly asked for several times in a row.
 */
function digestOf(key: string): Int32Array {
  if (key === digestedKey) return digest;
  // As JSON, since UTF-8 would make all lone surrogates the same.
  const bytes = hash("sha256", JSON.stringify(key), "binary");
  for (let word = 0; word < DIGEST_WORDS; word++) {
    let value = 0;
    for (let byte = 0; byte < 4; byte++) value = (value << 8) | bytes.charCodeAt(word * 4 + byte);
    digest[word] = value;
  }
  digestedKey = key;
  return digest;
}

/**
 * Finds a map's record by its key. It keeps a digest of each key and not the key, in 32 to 64 bytes outside the heap.
 * Records must be added in the order of their ids.
 */
export class KeyIndex {
  size = 0;
  #entries = new Int32Array(LEAST_CAPACITY * WORDS);
  /** By position. A deleted entry keeps its id, made negative, so that they can be searched. */
  #ids = new Float64Array(LEAST_CAPACITY);
  #buckets = new Int32Array(LEAST_CAPACITY);
  #used = 0;
  /** No live entry comes before this position. */
  #first = 0;

  /** The key's record, or 0. */
  get(key: string): number {
    const position = this.#find(key);
    return position < 0 ? 0 : this.#ids[position]!;
  }

  /** The key must be absent. */
  add(key: string, id: number): void {
    if (this.#used === this.#ids.length) this.#resize();
    this.#append(digestOf(key), 0, id);
    this.size++;
  }

  /** Returns the record that the key had, or 0. */
  delete(key: string): number {
    const position = this.#find(key);
    return position < 0 ? 0 : this.#deleteAt(position);
  }

  deleteRecord(id: number): void {
    const position = this.#positionAfter(id - 1);
    if (position < this.#used && this.#ids[position] === id) this.#deleteAt(position);
  }

  /** The oldest record with a higher id, or 0. */
  recordAfter(id: number): number {
    for (let position = this.#positionAfter(id); position < this.#used; position++) {
      if (this.#ids[position]! > 0) return this.#ids[position]!;
    }
    return 0;
  }

  #positionAfter(id: number): number {
    let low = this.#first;
    let high = this.#used;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (Math.abs(this.#ids[middle]!) <= id) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #bucketOf(word: number): number {
    return Math.imul(word, BUCKET_FACTOR) >>> (Math.clz32(this.#buckets.length) + 1);
  }

  #find(key: string): number {
    if (this.size === 0) return -1;
    const wanted = digestOf(key);
    const entries = this.#entries;
    let position = this.#buckets[this.#bucketOf(wanted[0]!)]! - 1;
    while (position >= 0) {
      let word = 0;
      while (word < DIGEST_WORDS && entries[position * WORDS + word] === wanted[word]) word++;
      if (word === DIGEST_WORDS) return position;
      position = entries[position * WORDS + DIGEST_WORDS]! - 1;
    }
    return -1;
  }

  #append(source: Int32Array, at: number, id: number): void {
    const position = this.#used++;
    const bucket = this.#bucketOf(source[at]!);
    for (let word = 0; word < DIGEST_WORDS; word++) this.#entries[position * WORDS + word] = source[at + word]!;
    this.#entries[position * WORDS + DIGEST_WORDS] = this.#buckets[bucket]!;
    this.#buckets[bucket] = position + 1;
    this.#ids[position] = id;
  }

  #deleteAt(position: number): number {
    const id = this.#ids[position]!;
    this.#unchain(position);
    this.#ids[position] = -id;
    this.size--;
    while (this.#first < this.#used && this.#ids[this.#first]! < 0) this.#first++;
    if (this.#ids.length > (this.size + LEAST_CAPACITY) * 16) this.#resize();
    return id;
  }

  #unchain(position: number): void {
    const entries = this.#entries;
    const bucket = this.#bucketOf(entries[position * WORDS]!);
    const next = entries[position * WORDS + DIGEST_WORDS]!;
    if (this.#buckets[bucket] === position + 1) {
      this.#buckets[bucket] = next;
      return;
    }
    let link = (this.#buckets[bucket]! - 1) * WORDS + DIGEST_WORDS;
    while (entries[link] !== position + 1) link = (entries[link]! - 1) * WORDS + DIGEST_WORDS;
    entries[link] = next;
  }

  /** Drops the deleted entries. The capacity is a power of two. */
  #resize(): void {
    const capacity = 2 ** Math.ceil(Math.log2(this.size * 1.25 + LEAST_CAPACITY));
    const entries = this.#entries;
    const ids = this.#ids.subarray(0, this.#used);
    this.#entries = new Int32Array(capacity * WORDS);
    this.#ids = new Float64Array(capacity);
    this.#buckets = new Int32Array(capacity);
    this.#used = 0;
    for (let position = this.#first; position < ids.length; position++) {
      if (ids[position]! > 0) this.#append(entries, position * WORDS, ids[position]!);
    }
    this.#first = 0;
  }
}
