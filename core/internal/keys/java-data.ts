// Java's data streams, and as much of its serialised objects as a stored secret key needs. No class is ever run.

interface JavaClass {
  readonly fields: string[];
  parent?: JavaClass;
}

const TAG = { null: 0x70, reference: 0x71, class: 0x72, object: 0x73, string: 0x74, array: 0x75, enum: 0x7e };
const FIRST_HANDLE = 0x7e0000;
const OBJECT_STREAM = 0xaced0005;

/** Reading past the end throws a `RangeError`. */
export class JavaData {
  readonly #bytes: Buffer;
  #offset = 0;
  #handles: unknown[] = [];

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  bytes(length: number): Buffer {
    this.#offset += length;
    if (this.#offset > this.#bytes.length) throw new RangeError("The data is cut off.");
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }

  number(length: 1 | 2 | 4): number {
    return this.bytes(length).readUIntBE(0, length);
  }

  text(): string {
    return this.bytes(this.number(2)).toString();
  }

  /** The fields of an object that holds only texts, bytes, constants and other such objects. */
  object(): Record<string, unknown> {
    if (this.number(4) !== OBJECT_STREAM) throw new RangeError("No object starts here.");
    this.#handles = [];
    return this.#value() as Record<string, unknown>;
  }

  #noted<T>(value: T): T {
    this.#handles.push(value);
    return value;
  }

  #value(): unknown {
    switch (this.number(1)) {
      case TAG.null:
        return undefined;
      case TAG.reference:
        return this.#handles[this.number(4) - FIRST_HANDLE];
      case TAG.string:
        return this.#noted(this.text());
      case TAG.class:
        return this.#class();
      case TAG.object:
        return this.#fields(this.#value() as JavaClass, this.#noted({}));
      case TAG.array:
        this.#value();
        return this.#noted(this.bytes(this.number(4)));
      case TAG.enum:
        this.#value();
        this.#noted("constant");
        return this.#value();
      default:
        throw new RangeError("The object holds more than a key does.");
    }
  }

  #class(): JavaClass {
    // Its name, its version and its flags.
    this.text();
    this.bytes(9);
    const described = this.#noted<JavaClass>({ fields: [] });
    for (let left = this.number(2); left > 0; left--) {
      // A field's name stands between the letter and the full name of its type.
      this.bytes(1);
      described.fields.push(this.text());
      this.#value();
    }
    // The end of its annotations.
    this.bytes(1);
    described.parent = this.#value() as JavaClass | undefined;
    return described;
  }

  #fields({ fields, parent }: JavaClass, target: Record<string, unknown>): unknown {
    if (parent) this.#fields(parent, target);
    for (const name of fields) target[name] = this.#value();
    return target;
  }
}
