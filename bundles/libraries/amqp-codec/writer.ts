import { valueText, valueType, type TypedNumber, type Value } from "caravanserai/messages";
import {
  METHODS,
  PROPERTIES,
  type Fields,
  type FieldType,
  type MethodName,
  type Properties,
  type Table,
} from "./methods.ts";

export const METHOD_FRAME = 1;
export const HEADER_FRAME = 2;
export const BODY_FRAME = 3;
export const HEARTBEAT_FRAME = 8;
export const FRAME_END = 0xce;
/** The bytes of a frame beside its payload. */
export const FRAME_OVERHEAD = 8;
export const BASIC_CLASS = 60;

const SLAB_BYTES = 32 << 10;
const LAYOUTS = new Map(
  Object.entries(METHODS).map(([name, [classId, id, fields]]) => [
    name,
    { number: classId * 65_536 + id, fields: Object.entries<FieldType>(fields) },
  ]),
);
const PROPERTY_FIELDS = Object.entries(PROPERTIES);

/** Builds frames in memory that is never used again, so what `take` returns may wait in a socket. */
export class Writer {
  #buffer = Buffer.alloc(0);
  #start = 0;
  #at = 0;

  take(): Buffer {
    const bytes = this.#buffer.subarray(this.#start, this.#at);
    this.#start = this.#at;
    return bytes;
  }

  /** A field that is left out is zero or empty. */
  method<Name extends MethodName>(channel: number, name: Name, values: Partial<Fields<Name>>): this {
    const { number, fields } = LAYOUTS.get(name)!;
    const size = this.opening(METHOD_FRAME, channel, 0).#mark();
    this.#integer(number, 4);
    let mask = 0;
    for (const [field, type] of fields) {
      const value = (values as Record<string, unknown>)[field];
      if (type === "bit" && mask === 0) this.#integer(0, 1);
      mask = type === "bit" ? mask << 1 || 1 : 0;
      if (type !== "bit") this.#field(type, value);
      else if (value) this.#buffer[this.#at - 1]! |= mask;
    }
    this.#fillSize(size);
    return this.#integer(FRAME_END, 1);
  }

  contentHeader(channel: number, bodySize: number, properties: Buffer): this {
    this.opening(HEADER_FRAME, channel, 12 + properties.length)
      .#integer(BASIC_CLASS << 16, 4)
      .#field("longlong", bodySize);
    return this.#bytes(properties).#integer(FRAME_END, 1);
  }

  /** The body, copied, in frames that hold at most `most` bytes of it. */
  content(channel: number, body: Buffer, most: number): this {
    for (let at = 0; at < body.length; at += most) {
      const part = body.length <= most ? body : body.subarray(at, at + most);
      this.opening(BODY_FRAME, channel, part.length).#bytes(part).#integer(FRAME_END, 1);
    }
    return this;
  }

  opening(type: number, channel: number, size: number): this {
    return this.#integer(type, 1).#integer(channel, 2).#integer(size, 4);
  }

  properties(values: Readonly<Record<string, unknown>> & Properties): this {
    this.#integer(
      PROPERTY_FIELDS.reduce(
        (flags, [name], index) => (values[name] === undefined ? flags : flags | (0x8000 >> index)),
        0,
      ),
      2,
    );
    for (const [name, type] of PROPERTY_FIELDS) if (values[name] !== undefined) this.#field(type, values[name]);
    return this;
  }

  #field(type: Exclude<FieldType, "bit">, value: unknown): this {
    const number = (value ?? 0) as number;
    switch (type) {
      case "octet":
        return this.#integer(number, 1);
      case "short":
        return this.#integer(number, 2);
      case "long":
        return this.#integer(number, 4);
      case "longlong":
        return this.#integer(Math.floor(number / 2 ** 32), 4).#integer(number, 4);
      case "shortstr":
        return this.#shortString((value ?? "") as string);
      case "longstr":
        return this.#longString((value ?? "") as Buffer | string);
      case "table":
        return this.#table((value ?? new Map()) as Table);
    }
  }

  #room(bytes: number): Buffer {
    if (this.#at + bytes <= this.#buffer.length) return this.#buffer;
    const larger = Buffer.allocUnsafeSlow(2 * (this.#at - this.#start) + bytes + SLAB_BYTES);
    this.#at = this.#buffer.copy(larger, 0, this.#start, this.#at);
    this.#start = 0;
    this.#buffer = larger;
    return this.#buffer;
  }

  #integer(value: number, width: number): this {
    const buffer = this.#room(width);
    for (let shift = 8 * width - 8; shift >= 0; shift -= 8) buffer[this.#at++] = value >>> shift;
    return this;
  }

  #bytes(bytes: Buffer): this {
    this.#room(bytes.length).set(bytes, this.#at);
    this.#at += bytes.length;
    return this;
  }

  /** Cut to 255 bytes, at a character's end. */
  #shortString(text: string): this {
    const buffer = this.#room(256);
    const length = text === "" ? 0 : buffer.write(text, this.#at + 1, 255);
    buffer[this.#at] = length;
    this.#at += 1 + length;
    return this;
  }

  #longString(text: Buffer | string): this {
    const bytes = typeof text === "string" ? Buffer.from(text) : text;
    return this.#integer(bytes.length, 4).#bytes(bytes);
  }

  /** The place after a size field, counted so that it survives a move to a larger buffer. */
  #mark(): number {
    return this.#at - this.#start;
  }

  #fillSize(mark: number): this {
    this.#buffer.writeUInt32BE(this.#mark() - mark, this.#start + mark - 4);
    return this;
  }

  #table(table: Table): this {
    const size = this.#integer(0, 4).#mark();
    for (const [name, value] of table) {
      // RabbitMQ's clients expect the time of a death to be a timestamp, which the broker holds as milliseconds.
      if (name === "time" && typeof value === "bigint" && table.has("routing-keys"))
        this.#shortString(name)
          .#letter("T")
          .#field("longlong", Number(value / 1000n));
      else this.#shortString(name).#value(value);
    }
    return this.#fillSize(size);
  }

  #letter(letter: string): this {
    return this.#integer(letter.charCodeAt(0), 1);
  }

  #value(value: Value): unknown {
    const number = (typeof value === "number" ? value : (value as TypedNumber | null)?.value)!;
    switch (valueType(value)) {
      case "null":
        return this.#letter("V");
      case "boolean":
        return this.#letter("t").#integer(Number(value), 1);
      case "string":
      case "char":
        return this.#letter("S").#longString(valueText(value));
      case "bytes":
        return this.#letter("x").#longString(value as Buffer);
      case "byte":
        return this.#letter("b").#integer(number, 1);
      case "short":
        return this.#letter("s").#integer(number, 2);
      case "int":
        return this.#letter("I").#integer(number, 4);
      case "long":
        this.#at = this.#letter("l")
          .#room(8)
          .writeBigInt64BE(BigInt.asIntN(64, BigInt(value as bigint)), this.#at);
        return this.#at;
      case "float":
        this.#at = this.#letter("f").#room(4).writeFloatBE(number, this.#at);
        return this.#at;
      case "double":
        this.#at = this.#letter("d").#room(8).writeDoubleBE(number, this.#at);
        return this.#at;
      case "map":
        return this.#letter("F").#table(value as Table);
      case "list": {
        const size = this.#letter("A").#integer(0, 4).#mark();
        for (const item of value as Value[]) this.#value(item);
        return this.#fillSize(size);
      }
    }
  }
}

export const writer: Writer = new Writer();
