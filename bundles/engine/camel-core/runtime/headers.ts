import type { Headers } from "caravanserai/routes";

const MAX_REMEMBERED_NAMES = 4096;
const STRIDE = 4;
const keysByName = new Map<string, string>();

/** A name in lower case. Equal keys are nearly always the same string, so comparing them is comparing pointers. */
export function headerKey(name: string): string {
  let key = keysByName.get(name);
  if (key === undefined) {
    if (keysByName.size >= MAX_REMEMBERED_NAMES) keysByName.clear();
    key = Object.keys({ [name.toLowerCase()]: true })[0]!;
    keysByName.set(name, key);
  }
  return key;
}

/** Key, name, value and source in one flat array, which beats a Map at the sizes that messages have. Copies share it until one is written. */
export class HeaderMap implements Headers {
  #slots: unknown[] = [];
  #shared = false;

  get size(): number {
    return this.#slots.length / STRIDE;
  }

  #find(key: string): number {
    const slots = this.#slots;
    for (let index = 0; index < slots.length; index += STRIDE) if (slots[index] === key) return index;
    return -1;
  }

  #writable(): unknown[] {
    if (this.#shared) {
      this.#slots = this.#slots.slice();
      this.#shared = false;
    }
    return this.#slots;
  }

  /** `get` for a key that was worked out when the route was compiled. */
  read(key: string): unknown {
    const index = this.#find(key);
    return index < 0 ? undefined : this.#slots[index + 2];
  }

  write(key: string, name: string, value: unknown, source?: string): void {
    const index = this.#find(key);
    const slots = this.#writable();
    if (index < 0) {
      slots.push(key, name, value, source);
    } else {
      slots[index + 2] = value;
      slots[index + 3] = source;
    }
  }

  setFrom(source: string, name: string, value: unknown): void {
    this.write(headerKey(name), name, value, source);
  }

  sourceOf(name: string): string | undefined {
    const index = this.#find(headerKey(name));
    return index < 0 ? undefined : (this.#slots[index + 3] as string | undefined);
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
    this.#slots = [];
  }

  keys(): string[] {
    return this.#slots.filter((_slot, index) => index % STRIDE === 1) as string[];
  }

  every(holds: (value: unknown) => boolean): boolean {
    for (let index = 2; index < this.#slots.length; index += STRIDE) if (!holds(this.#slots[index])) return false;
    return true;
  }

  [Symbol.iterator](): Iterator<[string, unknown]> {
    const slots = this.#slots;
    const entries: [string, unknown][] = [];
    for (let index = 0; index < slots.length; index += STRIDE)
      entries.push([slots[index + 1] as string, slots[index + 2]]);
    return entries.values();
  }

  toObject(): Record<string, unknown> {
    const slots = this.#slots;
    const object: Record<string, unknown> = {};
    for (let index = 0; index < slots.length; index += STRIDE)
      if (slots[index] !== "__proto__") object[slots[index + 1] as string] = slots[index + 2];
    return object;
  }

  /** Takes another's headers in place of its own. */
  become(other: HeaderMap): this {
    this.#slots = other.#slots;
    this.#shared = true;
    other.#shared = true;
    return this;
  }
}
