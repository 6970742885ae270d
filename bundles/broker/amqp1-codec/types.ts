// AMQP 1.0's type system, on rhea's codec. Its sessions are not used: one held delivery stalls them after 2,047 more.
import rhea from "rhea";
import { isProblem } from "caravanserai";
import { invalidFrame, MOST_NESTING, MOST_VALUES } from "caravanserai/amqp-codec";
import { messageOf } from "caravanserai/internal";
import { valueText, valueType, type TypedNumber, type Value } from "caravanserai/messages";

interface Encoding {
  readonly name: string;
  readonly width: number;
}

export interface Typed {
  readonly type: Encoding;
  readonly value: unknown;
  descriptor?: Typed;
}

declare class RheaReader {
  constructor(buffer: Buffer);
  buffer: Buffer;
  position: number;
  remaining(): number;
  read(): Typed;
  read_value(type: Encoding): Typed;
  read_n(count: number): Typed[];
  read_bytes(count: number): Buffer;
  read_fixed_width(type: Encoding): unknown;
}

type Wrapped =
  | "boolean"
  | "ubyte"
  | "ushort"
  | "uint"
  | "ulong"
  | "byte"
  | "short"
  | "int"
  | "long"
  | "float"
  | "double"
  | "char"
  | "timestamp"
  | "uuid"
  | "binary"
  | "string"
  | "symbol";

// rhea's own declarations leave out the reader and the writer.
export const types = rhea.types as unknown as Record<
  `wrap_${Wrapped}` | "List32" | "Map32" | "Null" | "SmallUlong",
  (value?: unknown) => Typed
> & {
  by_code: Readonly<Record<number, Encoding | undefined>>;
  Reader: typeof RheaReader;
  Writer: new (buffer: Buffer) => { write(value: Typed): void; toBuffer(): Buffer };
  wrap_array(items: readonly unknown[], code: number): Typed;
};

/** The start of a described value whose descriptor is a small number. */
const DESCRIBED = [0x00, 0x53] as const;

/** Holds rhea's reader to the bytes that are there, and keeps all 64 bits of a number. */
export class Reader extends types.Reader {
  #depth = 0;
  #values = 0;

  next(): Typed {
    try {
      return this.read();
    } catch (error) {
      throw isProblem(error) ? error : invalidFrame(`A value cannot be decoded: ${messageOf(error)}`);
    }
  }

  /** Plain values and the usual descriptor, without the objects that rhea makes for each constructor. */
  override read(): Typed {
    const { buffer, position } = this;
    const isDescribed = buffer[position] === DESCRIBED[0] && buffer[position + 1] === DESCRIBED[1];
    const codeAt = isDescribed ? position + DESCRIBED.length + 1 : position;
    const type = types.by_code[buffer[codeAt] ?? 0];
    if (!type) return super.read();
    this.position = codeAt + 1;
    const value = this.read_value(type);
    if (isDescribed) value.descriptor = types.SmallUlong(buffer[codeAt - 1]);
    return value;
  }

  override read_value(type: Encoding): Typed {
    if (++this.#depth > MOST_NESTING) throw invalidFrame(`Values are nested more than ${MOST_NESTING} deep.`);
    // The items of an array may take no bytes at all.
    if (++this.#values > Math.min(MOST_VALUES, this.buffer.length + 256))
      throw invalidFrame("A frame or message holds too many values.");
    const value = super.read_value(type);
    this.#depth--;
    return value;
  }

  override read_n(count: number): Typed[] {
    if (count > MOST_VALUES) throw invalidFrame("A frame or message holds too many values.");
    return super.read_n(this.#available(count));
  }

  override read_bytes(count: number): Buffer {
    return super.read_bytes(this.#available(count));
  }

  override read_fixed_width(type: Encoding): unknown {
    this.#available(type.width);
    if (type.name !== "Long" && type.name !== "Ulong" && type.name !== "Timestamp") return super.read_fixed_width(type);
    const bytes = this.read_bytes(8);
    const number = Number(type.name === "Ulong" ? bytes.readBigUInt64BE() : bytes.readBigInt64BE());
    return Number.isSafeInteger(number) || type.name === "Timestamp" ? number : bytes;
  }

  #available(count: number): number {
    if (count > this.remaining()) throw invalidFrame("A value goes past the end of its frame or message.");
    return count;
  }
}

export function encode(values: readonly Typed[]): Buffer {
  const writer = new types.Writer(Buffer.allocUnsafe(128));
  for (const value of values) writer.write(value);
  return writer.toBuffer();
}

export function described(code: number, value: Typed): Typed {
  return Object.assign(value, { descriptor: types.wrap_ulong(code) });
}

const FORMAT_CODES = { binary: { short: 0xa0, long: 0xb0 }, string: { short: 0xa1, long: 0xb1 } };

/** A described binary or string, as its prefix and the bytes themselves, which rhea's writer would copy twice. */
export function describedBytes(code: number, type: "binary" | "string", bytes: Buffer): Buffer[] {
  const isShort = bytes.length <= 0xff;
  const prefix = Buffer.allocUnsafe(isShort ? 5 : 8);
  prefix.set(DESCRIBED);
  prefix[2] = code;
  prefix[3] = FORMAT_CODES[type][isShort ? "short" : "long"];
  prefix.writeUIntBE(bytes.length, 4, prefix.length - 4);
  return [prefix, bytes];
}

export function entriesOf(map: Typed | undefined): [key: Typed, value: Typed][] {
  if (map === undefined || map.value === null) return [];
  const items = map.value as Typed[];
  if (!map.type.name.startsWith("Map") || items.length % 2 === 1)
    throw invalidFrame(`Expected a map of keys and values, not ${map.type.name}.`);
  return Array.from({ length: items.length / 2 }, (_, index) => [items[2 * index]!, items[2 * index + 1]!]);
}

export function symbolMap(entries: Readonly<Record<string, Typed | undefined>>): Typed {
  return types.Map32(Object.entries(entries).flatMap(([key, value]) => (value ? [types.wrap_symbol(key), value] : [])));
}

export function mapOf(map: Typed | undefined): Map<string, Value> {
  if (map === undefined) return new Map();
  return new Map(entriesOf(map).map(([key, value]) => [valueText(valueOf(key)), valueOf(value)]));
}

/** An unsigned number becomes the next wider signed one. */
export function valueOf(typed: Typed): Value {
  const {
    type: { name },
    value,
  } = typed;
  const number = value as number;
  switch (name) {
    case "Boolean":
      return Boolean(value);
    case "Byte":
      return { type: "byte", value: number };
    case "Ubyte":
    case "Short":
      return { type: "short", value: number };
    case "Float":
      return { type: "float", value: number };
    case "Double":
      return { type: "double", value: number };
    case "CharUTF32":
      return number <= 0xffff
        ? { type: "char", value: number }
        : String.fromCodePoint(number <= 0x10ffff ? number : 0xfffd);
    case "Uuid":
      return rhea.uuid_to_string(value as Buffer);
    case "Map8":
    case "Map32":
      return mapOf(typed);
    case "Ulong":
    case "SmallUlong":
    case "Ulong0":
    case "Long":
    case "SmallLong":
    case "Timestamp": {
      const read = name === "Long" ? "readBigInt64BE" : "readBigUInt64BE";
      const whole = Buffer.isBuffer(value) ? value[read]() : BigInt(number);
      return BigInt.asIntN(64, whole) === whole ? whole : String(whole);
    }
    default:
      if (Array.isArray(value)) return value.map(valueOf);
      return Buffer.isBuffer(value) ? Buffer.from(value) : (value as Value);
  }
}

export function longBytes(value: bigint): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64BE(BigInt.asUintN(64, value));
  return bytes;
}

export function typedOf(value: Value): Typed {
  const type = valueType(value);
  switch (type) {
    case "null":
      return types.Null();
    case "bytes":
      return types.wrap_binary(value);
    case "long":
      return types.wrap_long(longBytes(BigInt(value as bigint)));
    case "list":
      return types.List32((value as Value[]).map(typedOf));
    case "map":
      return types.Map32(
        [...(value as Map<string, Value>)].flatMap(([key, item]) => [types.wrap_string(key), typedOf(item)]),
      );
    default:
      return types[`wrap_${type}`](typeof value === "object" ? (value as TypedNumber).value : value);
  }
}
