// OpenWire's loose encoding, without the cache of ids and without stack traces: what two sides use unless both ask for
// more. Each structure's reader and writer are compiled from the table at first use: a loop over field names costs V8
// several times as much.
import { malformed, Reader } from "./reader.ts";
import { FAMILIES, STRUCTURES, type JavaException, type Structure, type TypeName } from "./structures.ts";
import type { Writer } from "./writer.ts";

const DEEPEST = 16;
const LONGEST_ARRAY = 64;

/** For each kind of field, the expression that reads it, and the statement that writes the value `v`. */
const FIELD_CODE: Readonly<Record<string, readonly [read: string, write: string]>> = {
  boolean: ["reader.boolean()", "writer.boolean(v === true)"],
  byte: ["reader.byte()", "writer.byte(v ?? 0)"],
  int: ["reader.int()", "writer.int(v ?? 0)"],
  long: ["reader.long()", "writer.long(v ?? 0)"],
  magic: ["reader.utf(8)", "writer.bytes(Buffer.from(v))"],
  string: ["codec.readString(reader)", "codec.writeString(writer, v)"],
  bytes: ["reader.boolean() ? reader.bytes(reader.int()) : undefined", "codec.writeBytes(writer, v)"],
  exception: ["codec.readException(reader)", "codec.writeException(writer, v)"],
  array: ["codec.readArray(reader, depth)", "codec.writeArray(writer, v)"],
};

interface Compiled {
  read(codec: Codec, reader: Reader, depth: number): Structure;
  write(codec: Codec, writer: Writer, structure: Structure): void;
}

const TYPE_OF_CODE = new Map(Object.entries(STRUCTURES).map(([type, [code]]) => [code as number, type as TypeName]));

/** Only the table's own text becomes code. */
function compile(type: TypeName, version: number): Compiled {
  const [code, fields] = STRUCTURES[type];
  const allowed: (readonly string[] | undefined)[] = [];
  const reads = [`type: "${type}"`];
  const writes = [`writer.byte(${code})`];
  for (const [name, written] of Object.entries<string>(fields)) {
    const [kind = "", since = "0"] = written.split("@");
    const index =
      allowed.push(kind === "any" ? undefined : ((FAMILIES as Record<string, readonly string[]>)[kind] ?? [kind])) - 1;
    const [read, write] = FIELD_CODE[kind] ?? [
      `reader.boolean() ? codec.read(reader, depth + 1, allowed[${index}]) : undefined`,
      "codec.writeNested(writer, v)",
    ];
    reads.push(`${name}: ${Number(since) <= version ? read : "undefined"}`);
    if (Number(since) <= version) writes.push(`v = structure.${name}`, write);
  }
  const source = `return {
    read(codec, reader, depth) { return { ${reads.join(", ")} }; },
    write(codec, writer, structure) { let v; ${writes.join("; ")}; },
  }`;
  // oxlint-disable-next-line typescript/no-implied-eval
  return (new Function("allowed", source) as (types: typeof allowed) => Compiled)(allowed);
}

/** One version of the protocol. */
class Codec {
  readonly #version: number;
  readonly #byCode: (Compiled | undefined)[] = [];
  readonly #byType = new Map<TypeName, Compiled>();

  constructor(version: number) {
    this.#version = version;
  }

  #compiled(type: TypeName): Compiled {
    let compiled = this.#byType.get(type);
    if (!compiled) {
      compiled = compile(type, this.#version);
      this.#byType.set(type, compiled);
    }
    return compiled;
  }

  #compiledFor(code: number): Compiled {
    const type = TYPE_OF_CODE.get(code);
    if (!type) throw malformed(`the unknown type ${code}`);
    const compiled = this.#compiled(type);
    this.#byCode[code] = compiled;
    return compiled;
  }

  read(reader: Reader, depth: number, allowed?: readonly string[]): Structure {
    if (depth > DEEPEST) throw malformed(`structures nested more than ${DEEPEST} deep`);
    const code = reader.byte() & 0xff;
    const structure = (this.#byCode[code] ?? this.#compiledFor(code)).read(this, reader, depth);
    if (allowed && !allowed.includes(structure.type))
      throw malformed(`a ${structure.type} in place of a ${allowed.join(" or ")}`);
    return structure;
  }

  readString(reader: Reader): string | undefined {
    return reader.boolean() ? reader.utf() : undefined;
  }

  readException(reader: Reader): JavaException | undefined {
    return reader.boolean() ? { className: this.readString(reader), message: this.readString(reader) } : undefined;
  }

  readArray(reader: Reader, depth: number): Structure[] | undefined {
    if (!reader.boolean()) return undefined;
    const items: Structure[] = [];
    const length = reader.unsignedShort();
    // Arrays hold paths of brokers. Long nested ones would take far more memory than their bytes.
    if (length > (depth < 2 ? LONGEST_ARRAY : 0)) throw malformed(`an array of ${length} structures`);
    for (let index = 0; index < length; index++) if (reader.boolean()) items.push(this.read(reader, depth + 1));
    return items;
  }

  write(writer: Writer, structure: Structure): void {
    this.#compiled(structure.type).write(this, writer, structure);
  }

  writeNested(writer: Writer, value: Structure | undefined): void {
    if (isPresent(writer, value)) this.write(writer, value);
  }

  writeString(writer: Writer, value: string | undefined): void {
    if (isPresent(writer, value)) writer.utf(value);
  }

  writeBytes(writer: Writer, value: Buffer | undefined): void {
    if (!isPresent(writer, value)) return;
    writer.int(value.length);
    writer.borrow(value);
  }

  writeException(writer: Writer, value: JavaException | undefined): void {
    if (!isPresent(writer, value)) return;
    this.writeString(writer, value.className);
    this.writeString(writer, value.message);
  }

  writeArray(writer: Writer, items: readonly Structure[] | undefined): void {
    if (!isPresent(writer, items)) return;
    writer.short(items.length);
    for (const item of items) this.writeNested(writer, item);
  }
}

/** Writes the flag that comes before whatever may be null. */
function isPresent<T>(writer: Writer, value: T | undefined): value is T {
  writer.boolean(value !== undefined);
  return value !== undefined;
}

const codecs: Codec[] = [];

function codecFor(version: number): Codec {
  codecs[version] ??= new Codec(version);
  return codecs[version];
}

/** Appends one frame: its length, then the structure. Appends nothing if it throws. */
export function writeFrame(writer: Writer, structure: Structure, version: number): void {
  const start = writer.length;
  try {
    writer.int(0);
    codecFor(version).write(writer, structure);
    writer.patchInt(start, writer.wholeLength - start - 4);
  } catch (error) {
    writer.truncate(start);
    throw error;
  }
}

/** Decodes a frame without its length. Byte fields are views of `frame`. */
export function readFrame(frame: Buffer, version: number): Structure {
  const reader = new Reader(frame);
  const structure = codecFor(version).read(reader, 0);
  if (reader.remaining > 0) throw malformed(`${reader.remaining} bytes after a ${structure.type}`);
  return structure;
}
