import { memoize } from "caravanserai/internal";
import type { Headers } from "caravanserai/routes";

const MAX_REMEMBERED_NAMES = 4096;
const STRIDE = 4;

/** A name in lower case. Equal keys are nearly always the same string, so comparing them is comparing pointers. */
export const headerKey: (name: string) => string = memoize(
  (name) => Object.keys({ [name.toLowerCase()]: true })[0]!,
  MAX_REMEMBERED_NAMES,
);

/**
 * Key, name, value and source in one flat array, which beats a Map at the sizes that messages have. Copies share it
 * until one is written.
 */
export class HeaderMap implements Headers {
  #fields: unknown[] = [];
  #shared = false;

  get size(): number {
    return this.#fields.length / STRIDE;
  }

  #find(key: string): number {
    const fields = this.#fields;
    for (let index = 0; index < fields.length; index += STRIDE) if (fields[index] === key) return index;
    return -1;
  }

  #writable(): unknown[] {
    if (this.#shared) {
      this.#fields = this.#fields.slice();
      this.#shared = false;
    }
    return this.#fields;
  }

  /** `get` for a key that was worked out when the route was compiled. */
  read(key: string): unknown {
    const index = this.#find(key);
    return index < 0 ? undefined : this.#fields[index + 2];
  }

  write(key: string, name: string, value: unknown, source?: string): void {
    const index = this.#find(key);
    const fields = this.#writable();
    if (index < 0) {
      fields.push(key, name, value, source);
    } else {
      fields[index + 2] = value;
      fields[index + 3] = source;
    }
  }

  setFrom(source: string, name: string, value: unknown): void {
    this.write(headerKey(name), name, value, source);
  }

  sourceOf(name: string): string | undefined {
    const index = this.#find(headerKey(name));
    return index < 0 ? undefined : (this.#fields[index + 3] as string | undefined);
  }

  /** Sets another's headers over its own. */
  merge(other: HeaderMap, wanted: (name: string) => boolean = () => true): void {
    for (const [name, value] of other) if (wanted(name)) this.write(headerKey(name), name, value, other.sourceOf(name));
  }

  get(name: string): unknown {
    return this.read(headerKey(name));
  }

  has(name: string): boolean {
    return this.#find(headerKey(name)) >= 0;
  }

  set(name: string, value: unknown): void {
    this.write(headerKey(name), name, value);
  }

  delete(name: string): boolean {
    const index = this.#find(headerKey(name));
    if (index >= 0) this.#writable().splice(index, STRIDE);
    return index >= 0;
  }

  clear(): void {
    this.#fields = [];
  }

  keys(): string[] {
    return this.#fields.filter((_field, index) => index % STRIDE === 1) as string[];
  }

  every(holds: (value: unknown) => boolean): boolean {
    for (let index = 2; index < this.#fields.length; index += STRIDE) if (!holds(this.#fields[index])) return false;
    return true;
  }

  [Symbol.iterator](): Iterator<[string, unknown]> {
    const fields = this.#fields;
    const entries: [string, unknown][] = [];
    for (let index = 0; index < fields.length; index += STRIDE)
      entries.push([fields[index + 1] as string, fields[index + 2]]);
    return entries.values();
  }

  /** Each header's name, its value, and its source if it has one. */
  withSources(): [name: string, value: unknown, source?: string][] {
    const fields = this.#fields;
    const headers: [string, unknown, string?][] = [];
    for (let index = 0; index < fields.length; index += STRIDE) {
      const name = fields[index + 1] as string;
      const source = fields[index + 3] as string | undefined;
      headers.push(source === undefined ? [name, fields[index + 2]] : [name, fields[index + 2], source]);
    }
    return headers;
  }

  toObject(): Record<string, unknown> {
    const fields = this.#fields;
    const object: Record<string, unknown> = {};
    for (let index = 0; index < fields.length; index += STRIDE)
      if (fields[index] !== "__proto__") object[fields[index + 1] as string] = fields[index + 2];
    return object;
  }

  /** Takes another's headers in place of its own. */
  become(other: HeaderMap): this {
    this.#fields = other.#fields;
    this.#shared = true;
    other.#shared = true;
    return this;
  }
}
