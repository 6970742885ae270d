import { isUtf8 } from "node:buffer";
import type { Value } from "caravanserai/messages";
import { METHODS, PROPERTIES, type FieldType, type Method, type Properties, type Table } from "./methods.ts";
import { invalidFrame, refusal } from "./replies.ts";

export const MOST_NESTING = 32;
const BY_NUMBER = new Map(
  Object.entries(METHODS).map(([name, [classId, id, fields]]) => [
    classId * 65_536 + id,
    { name, fields: Object.entries<FieldType>(fields) },
  ]),
);
const PROPERTY_FIELDS = Object.entries(PROPERTIES);
const EMPTY: Table = new Map();

/** Reads one frame's payload. What it returns shares no memory with the frame. */
export class Reader {
  readonly #buffer: Buffer;
  #at: number;
  #end: number;

  constructor(buffer: Buffer, start = 0, end = buffer.length) {
    this.#buffer = buffer;
    this.#at = start;
    this.#end = end;
  }

  /** `renumbered` holds the methods that an older version has under other numbers. */
  method(renumbered?: ReadonlyMap<number, number>): Method {
    const number = this.#buffer.readUInt32BE(this.#take(4));
    const layout = BY_NUMBER.get(renumbered?.get(number) ?? number);
    if (!layout) throw refusal("NOT_IMPLEMENTED", `Class ${number >>> 16} has no method ${number & 0xffff} here.`);
    const method: Record<string, unknown> = { name: layout.name };
    let bits = 0;
    let mask = 0;
    for (const [name, type] of layout.fields) {
      if (type === "bit" && mask === 0) bits = this.#buffer[this.#take(1)]!;
      mask = type === "bit" ? mask << 1 || 1 : 0;
      method[name] = type === "bit" ? (bits & mask) !== 0 : this.field(type);
    }
    return method as Method;
  }

  properties(): Properties {
    const flags = this.#buffer.readUInt16BE(this.#take(2));
    if (flags & 3) throw invalidFrame("A content header has properties that the class basic does not.");
    const properties: Record<string, unknown> = {};
    for (let index = 0; index < PROPERTY_FIELDS.length; index++) {
      if (flags & (0x8000 >> index)) properties[PROPERTY_FIELDS[index]![0]] = this.field(PROPERTY_FIELDS[index]![1]);
    }
    if (this.#at < this.#end) throw invalidFrame("A content header goes on after its last property.");
    return properties;
  }

  field(type: Exclude<FieldType, "bit">): unknown {
    const buffer = this.#buffer;
    switch (type) {
      case "octet":
        return buffer[this.#take(1)];
      case "short":
        return buffer.readUInt16BE(this.#take(2));
      case "long":
        return this.#long();
      case "longlong":
        return this.#long() * 2 ** 32 + this.#long();
      case "shortstr":
        return this.#shortString();
      case "longstr":
        return Buffer.from(this.#longString());
      case "table":
        return this.#table(0);
    }
  }

  /** A table without its length, up to the end. */
  entries(depth = 0): Table {
    if (this.#at === this.#end) return EMPTY;
    const table = new Map<string, Value>();
    while (this.#at < this.#end) table.set(this.#shortString(), this.#value(depth));
    return table;
  }

  #take(bytes: number): number {
    if (this.#at + bytes > this.#end) throw invalidFrame("A field goes past the end of its frame.");
    this.#at += bytes;
    return this.#at - bytes;
  }

  #long(): number {
    return this.#buffer.readUInt32BE(this.#take(4));
  }

  #shortString(): string {
    const length = this.#buffer[this.#take(1)]!;
    return length === 0 ? "" : this.#buffer.toString("utf8", this.#take(length), this.#at);
  }

  #longString(): Buffer {
    return this.#buffer.subarray(this.#take(this.#long()), this.#at);
  }

  /** Narrows the end to a table's or an array's, and returns the end to go back to. */
  #enter(depth: number): number {
    if (depth > MOST_NESTING) throw invalidFrame(`Tables are nested more than ${MOST_NESTING} deep.`);
    const outer = this.#end;
    const start = this.#take(this.#long());
    this.#end = this.#at;
    this.#at = start;
    return outer;
  }

  #table(depth: number): Table {
    const outer = this.#enter(depth);
    const table = this.entries(depth);
    this.#end = outer;
    return table;
  }

  #array(depth: number): Value[] {
    const outer = this.#enter(depth);
    const items: Value[] = [];
    while (this.#at < this.#end) items.push(this.#value(depth));
    this.#end = outer;
    return items;
  }

  // The letters are RabbitMQ's, which differ from the specification's.
  #value(depth: number): Value {
    const buffer = this.#buffer;
    const letter = String.fromCharCode(buffer[this.#take(1)]!);
    switch (letter) {
      case "t":
        return buffer[this.#take(1)] !== 0;
      case "b":
        return { type: "byte", value: buffer.readInt8(this.#take(1)) };
      case "B":
        return { type: "short", value: buffer[this.#take(1)]! };
      case "s":
      case "U":
        return { type: "short", value: buffer.readInt16BE(this.#take(2)) };
      case "u":
        return buffer.readUInt16BE(this.#take(2));
      case "I":
        return buffer.readInt32BE(this.#take(4));
      case "i":
        return BigInt(this.#long());
      case "l":
      case "L":
        return buffer.readBigInt64BE(this.#take(8));
      case "T":
        return BigInt.asIntN(64, buffer.readBigInt64BE(this.#take(8)) * 1000n);
      case "f":
        return { type: "float", value: buffer.readFloatBE(this.#take(4)) };
      case "d":
        return { type: "double", value: buffer.readDoubleBE(this.#take(8)) };
      case "D": {
        const scale = buffer[this.#take(1)]!;
        return { type: "double", value: buffer.readInt32BE(this.#take(4)) / 10 ** scale };
      }
      case "S": {
        const bytes = this.#longString();
        return isUtf8(bytes) ? bytes.toString() : Buffer.from(bytes);
      }
      case "x":
        return Buffer.from(this.#longString());
      case "A":
        return this.#array(depth + 1);
      case "F":
        return this.#table(depth + 1);
      case "V":
        return null;
      default:
        throw invalidFrame(`A table holds a value of the unknown type ${JSON.stringify(letter)}.`);
    }
  }
}
