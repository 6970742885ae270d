// Tagged Java values: message properties, the options of a greeting, and the bodies of map and stream messages.
import { valueType, type TypedNumber, type Value } from "caravanserai/messages";
import { malformed, Reader } from "./reader.ts";
import { Writer } from "./writer.ts";

const TAG = {
  null: 0,
  boolean: 1,
  byte: 2,
  char: 3,
  short: 4,
  int: 5,
  long: 6,
  double: 7,
  float: 8,
  string: 9,
  bytes: 10,
  map: 11,
  list: 12,
  bigString: 13,
};
const DEEPEST = 32;
const MOST_VALUES = 1_000_000;
/** Java's own threshold for the longer form. */
const LONGEST_SHORT_STRING = 8190;

class ValueReader extends Reader {
  #values = 0;

  value(depth: number): Value {
    if (depth > DEEPEST) throw malformed(`values nested more than ${DEEPEST} deep`);
    if (++this.#values > MOST_VALUES) throw malformed(`more than ${MOST_VALUES} values in one message`);
    const tag = this.byte();
    switch (tag) {
      case TAG.null:
        return null;
      case TAG.boolean:
        return this.boolean();
      case TAG.byte:
        return { type: "byte", value: this.byte() };
      case TAG.char:
        return { type: "char", value: this.unsignedShort() };
      case TAG.short:
        return { type: "short", value: this.short() };
      case TAG.int:
        return this.int();
      case TAG.long:
        return this.bigLong();
      case TAG.float:
        return { type: "float", value: this.float() };
      case TAG.double: {
        const value = this.double();
        return Number.isInteger(value) ? { type: "double", value } : value;
      }
      case TAG.string:
        return this.utf();
      case TAG.bigString:
        return this.utf(this.int());
      case TAG.bytes:
        return this.bytes(this.int());
      case TAG.map:
        return this.map(depth + 1);
      case TAG.list: {
        const items: Value[] = [];
        for (let left = this.int(); left > 0; left--) items.push(this.value(depth + 1));
        return items;
      }
      default:
        throw malformed(`a value of the unknown type ${tag}`);
    }
  }

  map(depth: number): Map<string, Value> {
    const entries = new Map<string, Value>();
    for (let left = this.int(); left > 0; left--) entries.set(this.utf(), this.value(depth));
    return entries;
  }
}

function writeValue(writer: Writer, value: Value): void {
  const type = valueType(value);
  const big = type === "string" && (value as string).length > LONGEST_SHORT_STRING;
  writer.byte(big ? TAG.bigString : TAG[type]);
  switch (type) {
    case "null":
      return;
    case "boolean":
      return writer.boolean(value as boolean);
    case "byte":
      return writer.byte((value as TypedNumber).value);
    case "char":
    case "short":
      return writer.short((value as TypedNumber).value);
    case "int":
      return writer.int(value as number);
    case "long":
      return writer.bigLong(BigInt(value as number | bigint));
    case "float":
      return writer.float((value as TypedNumber).value);
    case "double":
      return writer.double(typeof value === "number" ? value : (value as TypedNumber).value);
    case "string":
      return big ? writer.bigUtf(value as string) : writer.utf(value as string);
    case "bytes":
      writer.int((value as Buffer).length);
      return writer.bytes(value as Buffer);
    case "map":
      return writeMap(writer, value as ReadonlyMap<string, Value>);
    case "list":
      writer.int((value as Value[]).length);
      for (const item of value as Value[]) writeValue(writer, item);
  }
}

function writeMap(writer: Writer, entries: ReadonlyMap<string, Value>): void {
  writer.int(entries.size);
  for (const [key, value] of entries) {
    writer.utf(key);
    writeValue(writer, value);
  }
}

export function decodeMap(bytes: Buffer): Map<string, Value> {
  return new ValueReader(bytes).map(0);
}

export function encodeMap(entries: ReadonlyMap<string, Value>): Buffer {
  const writer = new Writer();
  writeMap(writer, entries);
  return writer.take();
}

export function decodeStream(bytes: Buffer): Value[] {
  const reader = new ValueReader(bytes);
  const items: Value[] = [];
  while (reader.remaining > 0) items.push(reader.value(0));
  return items;
}

export function encodeStream(items: readonly Value[]): Buffer {
  const writer = new Writer();
  for (const item of items) writeValue(writer, item);
  return writer.take();
}
