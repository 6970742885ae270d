// Reads the signatures of a compiled class (The Java Virtual Machine Specification, chapter 4).
import type { Method, Outline } from "./outline.ts";

const MAGIC = 0xcafebabe;
const UTF8 = 1;
const CLASS = 7;
const TAKES_TWO_PLACES = new Set([5, 6]);
/** The bytes that follow each other tag in the pool of constants. */
const CONSTANT_BYTES = new Map([
  ...[8, 16, 19, 20].map((tag) => [tag, 2] as const),
  ...[3, 4, 9, 10, 11, 12, 17, 18].map((tag) => [tag, 4] as const),
  ...[5, 6].map((tag) => [tag, 8] as const),
  [15, 3] as const,
]);
const PUBLIC = 0x1;
const STATIC = 0x8;
const INTERFACE = 0x200;
const SYNTHETIC = 0x1000;
const PRIMITIVES: Readonly<Record<string, string>> = {
  B: "byte",
  C: "char",
  D: "double",
  F: "float",
  I: "int",
  J: "long",
  S: "short",
  Z: "boolean",
  V: "void",
};

class ClassFile {
  readonly #bytes: Buffer;
  /** Texts, and for each class the place of its name. */
  readonly #constants: (string | number | undefined)[] = [];
  #position = 8;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    const count = this.short();
    for (let place = 1; place < count; place++) {
      const tag = this.#take(1).readUInt8();
      if (tag === UTF8) this.#constants[place] = this.#take(this.short()).toString();
      else if (tag === CLASS) this.#constants[place] = this.short();
      else this.#take(CONSTANT_BYTES.get(tag) ?? Infinity);
      if (TAKES_TWO_PLACES.has(tag)) place++;
    }
  }

  short(): number {
    return this.#take(2).readUInt16BE();
  }

  text(): string {
    const constant = this.#constants[this.short()] ?? "";
    return String(typeof constant === "number" ? this.#constants[constant] : constant);
  }

  list<T>(read: () => T): T[] {
    return Array.from({ length: this.short() }, read);
  }

  /** A field or a method. */
  member(): { flags: number; name: string; descriptor: string } {
    const member = { flags: this.short(), name: this.text(), descriptor: this.text() };
    this.list(() => this.#take(this.#take(6).readUInt32BE(2)));
    return member;
  }

  #take(length: number): Buffer {
    const start = this.#position;
    this.#position += length;
    return this.#bytes.subarray(start, this.#position);
  }
}

function typesIn(descriptor: string): string[] {
  return [...descriptor.matchAll(/(\[*)(?:L([^;]+);|(\w))/g)].map(
    ([, brackets, name, letter]) => (name?.replaceAll("/", ".") ?? PRIMITIVES[letter!]) + "[]".repeat(brackets!.length),
  );
}

/** Nothing for a file that is damaged. Annotations and the names of parameters are not read. */
export function outlineOfClassFile(bytes: Buffer): Outline | undefined {
  try {
    if (bytes.readUInt32BE() !== MAGIC) return undefined;
    const file = new ClassFile(bytes);
    const isInterface = (file.short() & INTERFACE) !== 0;
    file.text();
    const supertypes = [file.text(), ...file.list(() => file.text())].map((name) => name.replaceAll("/", "."));
    file.list(() => file.member());
    const offered = file.list(() => file.member()).filter(({ flags }) => (flags & (PUBLIC | SYNTHETIC)) === PUBLIC);
    const methods = offered.map(({ flags, name, descriptor }): Method => {
      const types = typesIn(descriptor);
      return {
        name: name === "<init>" ? "constructor" : name,
        parameters: types.slice(0, -1).map((type, index) => ({ name: `arg${index}`, type, annotations: [] })),
        returns: types.at(-1)!,
        isStatic: (flags & STATIC) !== 0,
        annotations: [],
      };
    });
    return { isInterface, supertypes, annotations: [], methods };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
