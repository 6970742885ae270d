// The two encodings that Qpid's JMS client has for maps and streams: its typed bytes, and the types of AMQP 0-10.
import { valueType, type TypedNumber, type Value, type ValueType } from "caravanserai/activemq-broker";
import { MOST_NESTING, MOST_VALUES } from "caravanserai/amqp-codec";

type Entries = ReadonlyMap<string, Value>;

/** One encoding. Each type has a code, which stands before the value. */
interface Encoding {
  readonly codes: Partial<Record<ValueType, number>>;
  readonly charBytes: number;
  /** The widths of the lengths before a key and a text. Without one, a zero byte ends it. */
  readonly keyLength?: number;
  readonly textLength?: number;
}

export const TYPED_BYTES: Encoding = {
  codes: {
    boolean: 1,
    byte: 2,
    bytes: 3,
    short: 4,
    char: 5,
    int: 6,
    long: 7,
    float: 8,
    double: 9,
    string: 10,
    null: 11,
  },
  charBytes: 2,
};

export const AMQP_0_10: Encoding = {
  codes: {
    byte: 0x01,
    char: 0x04,
    boolean: 0x08,
    short: 0x11,
    int: 0x21,
    float: 0x23,
    long: 0x31,
    double: 0x33,
    string: 0x95,
    bytes: 0xa0,
    map: 0xa8,
    list: 0xa9,
    null: 0xf0,
  },
  charBytes: 1,
  keyLength: 1,
  textLength: 2,
};

/** Throws a `RangeError` for what is cut short or of another type. */
export class BodyReader {
  readonly #encoding: Encoding;
  readonly #types: ReadonlyMap<number, ValueType>;
  readonly #data: Buffer;
  #at = 0;
  #values = 0;

  constructor(encoding: Encoding, data: Buffer) {
    this.#encoding = encoding;
    this.#types = new Map(Object.entries(encoding.codes).map(([type, code]) => [code, type as ValueType]));
    this.#data = data;
  }

  map(depth = 0): Entries {
    const entries = new Map<string, Value>();
    for (let count = this.#count(); count > 0; count--)
      entries.set(this.#text(this.#encoding.keyLength), this.#value(depth));
    return entries;
  }

  list(depth = 0): Value[] {
    const items: Value[] = [];
    if (this.#encoding === TYPED_BYTES) while (this.#at < this.#data.length) items.push(this.#value(depth));
    else for (let count = this.#count(); count > 0; count--) items.push(this.#value(depth));
    return items;
  }

  /** In 0-10 a size comes first, and the count is missing if that is 0. */
  #count(): number {
    if (this.#encoding === AMQP_0_10 && this.#take(4).readUInt32BE() === 0) return 0;
    return this.#take(4).readUInt32BE();
  }

  #take(length: number): Buffer {
    if (length < 0 || this.#at + length > this.#data.length) throw new RangeError("The body is cut short.");
    this.#at += length;
    return this.#data.subarray(this.#at - length, this.#at);
  }

  #text(lengthWidth: number | undefined): string {
    if (lengthWidth) return this.#take(this.#take(lengthWidth).readUIntBE(0, lengthWidth)).toString();
    const text = this.#take(this.#data.indexOf(0, this.#at) - this.#at).toString();
    this.#at++;
    return text;
  }

  #value(depth: number): Value {
    if (depth > MOST_NESTING || ++this.#values > MOST_VALUES) throw new RangeError("The body holds too much.");
    const { charBytes, textLength } = this.#encoding;
    const type = this.#types.get(this.#take(1)[0]!);
    switch (type) {
      case "null":
        return null;
      case "boolean":
        return this.#take(1)[0] !== 0;
      case "byte":
        return { type, value: this.#take(1).readInt8() };
      case "short":
        return { type, value: this.#take(2).readInt16BE() };
      case "char":
        return { type, value: this.#take(charBytes).readUIntBE(0, charBytes) };
      case "int":
        return this.#take(4).readInt32BE();
      case "long":
        return this.#take(8).readBigInt64BE();
      case "float":
        return { type, value: this.#take(4).readFloatBE() };
      case "double":
        return { type, value: this.#take(8).readDoubleBE() };
      case "string":
        return this.#text(textLength);
      case "bytes": {
        const length = this.#take(4).readInt32BE();
        return length === -1 ? null : Buffer.from(this.#take(length));
      }
      case "map":
        return this.map(depth + 1);
      case "list":
        return this.list(depth + 1);
      case undefined:
        throw new RangeError("The body has a type that JMS has not.");
    }
  }
}

function sized(width: number, write: (bytes: Buffer) => unknown): Buffer {
  const bytes = Buffer.alloc(width);
  write(bytes);
  return bytes;
}

function unsigned(width: number, value: number): Buffer {
  return sized(width, (bytes) => bytes.writeUIntBE(value, 0, width));
}

function writeText(text: string, lengthWidth: number | undefined): Buffer {
  const bytes = Buffer.from(text);
  if (lengthWidth) return Buffer.concat([unsigned(lengthWidth, bytes.length), bytes]);
  if (bytes.includes(0)) throw new RangeError("A text holds a zero byte.");
  return Buffer.concat([bytes, Buffer.of(0)]);
}

function writeContent(encoding: Encoding, value: Value): Buffer {
  const number = (typeof value === "number" ? value : (value as TypedNumber | null)?.value)!;
  switch (valueType(value)) {
    case "null":
      return Buffer.alloc(0);
    case "boolean":
      return Buffer.of(Number(value));
    case "byte":
      return sized(1, (bytes) => bytes.writeInt8(number));
    case "short":
      return sized(2, (bytes) => bytes.writeInt16BE(number));
    case "char":
      return unsigned(encoding.charBytes, number);
    case "int":
      return sized(4, (bytes) => bytes.writeInt32BE(number));
    case "long":
      return sized(8, (bytes) => bytes.writeBigInt64BE(BigInt(value as bigint)));
    case "float":
      return sized(4, (bytes) => bytes.writeFloatBE(number));
    case "double":
      return sized(8, (bytes) => bytes.writeDoubleBE(number));
    case "string":
      return writeText(value as string, encoding.textLength);
    case "bytes":
      return Buffer.concat([unsigned(4, (value as Buffer).length), value as Buffer]);
    case "map":
      return writeMap(encoding, value as Entries);
    case "list":
      return writeList(encoding, value as Value[]);
  }
}

function writeValue(encoding: Encoding, value: Value): Buffer {
  const code = encoding.codes[valueType(value)];
  if (code === undefined) throw new RangeError("A value is nested.");
  return Buffer.concat([Buffer.of(code), writeContent(encoding, value)]);
}

function counted(encoding: Encoding, items: readonly Buffer[]): Buffer {
  const content = Buffer.concat([unsigned(4, items.length), ...items]);
  return encoding === AMQP_0_10 ? Buffer.concat([unsigned(4, content.length), content]) : content;
}

/** This and `writeList` throw a `RangeError` for what the encoding cannot hold. */
export function writeMap(encoding: Encoding, entries: Entries): Buffer {
  const items = [...entries].map(([key, value]) =>
    Buffer.concat([writeText(key, encoding.keyLength), writeValue(encoding, value)]),
  );
  return counted(encoding, items);
}

export function writeList(encoding: Encoding, values: readonly Value[]): Buffer {
  const items = values.map((value) => writeValue(encoding, value));
  return encoding === TYPED_BYTES ? Buffer.concat(items) : counted(encoding, items);
}
