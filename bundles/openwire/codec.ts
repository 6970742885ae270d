// OpenWire's loose encoding, without the cache of ids and without stack traces: what two sides use unless both ask for more.
import { malformed, Reader } from "./reader.ts";
import { FAMILIES, STRUCTURES, type JavaException, type Structure } from "./structures.ts";
import type { Writer } from "./writer.ts";

const KINDS = ["boolean", "byte", "int", "long", "string", "bytes", "exception", "array", "magic", "any"] as const;
const DEEPEST = 16;

interface Field {
  readonly name: string;
  readonly kind: (typeof KINDS)[number];
  readonly since: number;
  /** For a nested structure, the types that may stand there. */
  readonly allowed: readonly string[] | undefined;
}

interface Layout {
  readonly code: number;
  readonly fields: readonly Field[];
  /** Copied for each decoded structure, so that all of one type have one shape. */
  readonly blank: { readonly type: string };
}

function describeField([name, written]: [string, string]): Field {
  const [base = "", since = "0"] = written.split("@");
  const kind = KINDS.find((candidate) => candidate === base);
  const families: Readonly<Record<string, readonly string[]>> = FAMILIES;
  return { name, kind: kind ?? "any", since: Number(since), allowed: kind ? undefined : (families[base] ?? [base]) };
}

const byName = new Map<string, Layout>();
const byCode: (Layout | undefined)[] = [];
for (const [type, [code, described]] of Object.entries(STRUCTURES)) {
  const fields = Object.entries(described).map(describeField);
  const blank = Object.fromEntries([["type", type], ...fields.map(({ name }) => [name, undefined])]) as Layout["blank"];
  byCode[code] = { code, fields, blank };
  byName.set(type, byCode[code]);
}

function readStructure(reader: Reader, version: number, depth: number): Structure {
  const code = reader.byte() & 0xff;
  const layout = byCode[code];
  if (!layout) throw malformed(`the unknown type ${code}`);
  if (depth > DEEPEST) throw malformed(`structures nested more than ${DEEPEST} deep`);
  const structure: Record<string, unknown> = { ...layout.blank };
  for (const field of layout.fields) {
    const value = field.since <= version ? readField(reader, field, version, depth) : undefined;
    if (value !== undefined) structure[field.name] = value;
  }
  return structure as Structure;
}

function readField(reader: Reader, field: Field, version: number, depth: number): unknown {
  switch (field.kind) {
    case "boolean": return reader.boolean();
    case "byte": return reader.byte();
    case "int": return reader.int();
    case "long": return reader.long();
    case "magic": return reader.utf(8);
    case "string": return readString(reader);
    case "bytes": return reader.boolean() ? reader.bytes(reader.int()) : undefined;
    case "exception": return reader.boolean() ? { className: readString(reader), message: readString(reader) } : undefined;
    case "array": return reader.boolean() ? readArray(reader, version, depth) : undefined;
    case "any": {
      if (!reader.boolean()) return undefined;
      const nested = readStructure(reader, version, depth + 1);
      if (field.allowed?.includes(nested.type) === false) throw malformed(`a ${nested.type} in the field ${field.name}`);
      return nested;
    }
  }
}

function readString(reader: Reader): string | undefined {
  return reader.boolean() ? reader.utf() : undefined;
}

function readArray(reader: Reader, version: number, depth: number): Structure[] {
  const items: Structure[] = [];
  const length = reader.unsignedShort();
  // Arrays hold paths of brokers. Long nested ones would take far more memory than their bytes.
  if (length > (depth < 2 ? 64 : 0)) throw malformed(`an array of ${length} structures`);
  for (let index = 0; index < length; index++) {
    if (reader.boolean()) items.push(readStructure(reader, version, depth + 1));
  }
  return items;
}

function writeStructure(writer: Writer, structure: Structure, version: number): void {
  const layout = byName.get(structure.type)!;
  writer.byte(layout.code);
  for (const field of layout.fields) {
    if (field.since <= version) writeField(writer, field, (structure as Record<string, unknown>)[field.name], version);
  }
}

function writeField(writer: Writer, field: Field, value: unknown, version: number): void {
  switch (field.kind) {
    case "boolean": return writer.boolean(value === true);
    case "byte": return writer.byte((value ?? 0) as number);
    case "int": return writer.int((value ?? 0) as number);
    case "long": return writer.long((value ?? 0) as number);
    case "magic": return writer.bytes(Buffer.from(value as string));
    case "string": return writeString(writer, value as string | undefined);
  }
  writer.boolean(value !== undefined);
  if (value === undefined) return;
  switch (field.kind) {
    case "any": return writeStructure(writer, value as Structure, version);
    case "bytes":
      writer.int((value as Buffer).length);
      return writer.bytes(value as Buffer);
    case "exception":
      writeString(writer, (value as JavaException).className);
      return writeString(writer, (value as JavaException).message);
    case "array":
      writer.short((value as Structure[]).length);
      for (const item of value as Structure[]) {
        writer.boolean(true);
        writeStructure(writer, item, version);
      }
  }
}

function writeString(writer: Writer, value: string | undefined): void {
  writer.boolean(value !== undefined);
  if (value !== undefined) writer.utf(value);
}

/** Appends one frame: its length, then the structure. Appends nothing if it throws. */
export function writeFrame(writer: Writer, structure: Structure, version: number): void {
  const start = writer.length;
  try {
    writer.int(0);
    writeStructure(writer, structure, version);
    writer.patchInt(start, writer.length - start - 4);
  } catch (error) {
    writer.truncate(start);
    throw error;
  }
}

/** Decodes a frame without its length. Byte fields are views of `frame`. */
export function readFrame(frame: Buffer, version: number): Structure {
  const reader = new Reader(frame);
  const structure = readStructure(reader, version, 0);
  if (reader.remaining > 0) throw malformed(`${reader.remaining} bytes after a ${structure.type}`);
  return structure;
}
