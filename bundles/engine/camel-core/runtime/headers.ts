import type { Headers } from "caravanserai/routes";
import { HeaderNames, ManyNames } from "./header-names.ts";

const STRIDE = 2;
/** Made as a list of objects, since V8 slows down where it meets lists of two kinds. */
const NO_FIELDS: unknown[] = [{}].slice(1);

/** The value and the source of each of its names, in one flat array. Copies share that until one is written. */
export class HeaderMap implements Headers {
  #names: HeaderNames | ManyNames = HeaderNames.NONE;
  #fields = NO_FIELDS;
  #shared = true;

  get size(): number {
    return this.#fields.length / STRIDE;
  }

  #writable(): unknown[] {
    if (this.#shared) {
      this.#fields = this.#fields.slice();
      if (this.#names instanceof ManyNames) this.#names = new ManyNames(this.#names);
      this.#shared = false;
    }
    return this.#fields;
  }

  #write(name: string, value: unknown, source: unknown): void {
    const fields = this.#writable();
    const longer = this.#names.with(name);
    if (longer) {
      this.#names = longer;
      fields.push(value, source);
      return;
    }
    const index = this.#names.positionOf(name) * STRIDE;
    fields[index] = value;
    fields[index + 1] = source;
  }

  setFrom(source: string, name: string, value: unknown): void {
    this.#write(name, value, source);
  }

  sourceOf(name: string): string | undefined {
    const position = this.#names.positionOf(name);
    return position < 0 ? undefined : (this.#fields[position * STRIDE + 1] as string | undefined);
  }

  /** Sets another's headers over its own. */
  merge(other: HeaderMap, wanted?: (name: string) => boolean): void {
    if (wanted === undefined && other.#names === this.#names) this.become(other);
    else this.#writeAll(other.#names, other.#fields, wanted);
  }

  #writeAll({ names }: HeaderNames | ManyNames, fields: readonly unknown[], wanted?: (name: string) => boolean): void {
    for (let position = 0; position < names.length; position++) {
      const name = names[position]!;
      if (wanted?.(name) !== false) this.#write(name, fields[position * STRIDE], fields[position * STRIDE + 1]);
    }
  }

  /** Removes all others. */
  retain(wanted: (name: string) => boolean): void {
    const names = this.#names;
    const fields = this.#fields;
    this.clear();
    this.#writeAll(names, fields, wanted);
  }

  get(name: string): unknown {
    const position = this.#names.positionOf(name);
    return position < 0 ? undefined : this.#fields[position * STRIDE];
  }

  has(name: string): boolean {
    return this.#names.positionOf(name) >= 0;
  }

  set(name: string, value: unknown): void {
    this.#write(name, value, undefined);
  }

  delete(name: string): boolean {
    const position = this.#names.positionOf(name);
    if (position < 0) return false;
    this.#writable().splice(position * STRIDE, STRIDE);
    this.#names = this.#names.without(position);
    return true;
  }

  clear(): void {
    this.#names = HeaderNames.NONE;
    this.#fields = NO_FIELDS;
    this.#shared = true;
  }

  keys(): string[] {
    return [...this.#names.names];
  }

  every(holds: (value: unknown) => boolean): boolean {
    for (let index = 0; index < this.#fields.length; index += STRIDE) if (!holds(this.#fields[index])) return false;
    return true;
  }

  [Symbol.iterator](): Iterator<[string, unknown]> {
    const fields = this.#fields;
    return this.#names.names.map((name, position): [string, unknown] => [name, fields[position * STRIDE]]).values();
  }

  /** Each header's name, its value, and its source if it has one. */
  withSources(): [name: string, value: unknown, source?: string][] {
    const fields = this.#fields;
    return this.#names.names.map((name, position) => {
      const value = fields[position * STRIDE];
      const source = fields[position * STRIDE + 1] as string | undefined;
      return source === undefined ? [name, value] : [name, value, source];
    });
  }

  toObject(): Record<string, unknown> {
    const { names, keys } = this.#names;
    const object: Record<string, unknown> = {};
    for (let position = 0; position < names.length; position++)
      if (keys[position] !== "__proto__") object[names[position]!] = this.#fields[position * STRIDE];
    return object;
  }

  /** Takes another's headers in place of its own. */
  become(other: HeaderMap): this {
    this.#names = other.#names;
    this.#fields = other.#fields;
    this.#shared = true;
    other.#shared = true;
    return this;
  }
}
