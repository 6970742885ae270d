// The one reader of zip archives: JAR, KAR and CAR files, zipped bodies, and workbooks.
import { isUtf8 } from "node:buffer";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { constants, crc32, inflateRawSync } from "node:zlib";
import type * as Yauzl from "yauzl";
import { isProblem, Problem } from "../api/problem.ts";
import { messageOf } from "./errors.ts";

const UTF8_NAME_FLAG = 0x800;
const STORED = 0;
const DEFLATED = 8;
const UNIX_FILE_TYPE = 0o170000;
const FINDER_FILES = /^__MACOSX\/|(?:^|\/)\.DS_Store$/;
const UNIX_LINK = 0o120000;
/** Unpacking this much takes about a millisecond, and a stream would cost more than the work. */
const MOST_AT_ONCE = 512 * 1024;

let library: Promise<typeof Yauzl> | undefined;

export interface ZipEntry {
  /** With `/` between folders. It never leads out of the archive. */
  readonly name: string;
  /** Unpacked. Reading fails if the content has another size. */
  readonly size: number;
  readonly isFolder: boolean;
  readonly isExecutable: boolean;
  readonly modified: Date;
  /** Fails at its end if the content does not match its checksum. */
  chunks(): AsyncIterable<Buffer>;
  stream(): Readable;
  bytes(): Promise<Buffer>;
}

export interface ZipArchive {
  /** In the archive's order, without the files that macOS adds for itself. */
  readonly entries: readonly ZipEntry[];
  /** Streams that are open run to their end. */
  close(): void;
}

export interface ZipRules {
  /** What messages call the archive. */
  readonly file: string;
  /** Of all entries together, unpacked. */
  readonly maxSize: number;
  readonly maxEntries: number;
  /** The code of its problems; by default ARCHIVE_INVALID. */
  readonly code?: string;
  /** How to raise the limits. */
  readonly limitHint?: string;
}

function refusal(rules: ZipRules, message: string, hint?: string): Problem {
  return new Problem(rules.code ?? "ARCHIVE_INVALID", { at: { file: rules.file }, message, hint });
}

/** A failure of the disk is not the archive's fault. */
function blame(error: unknown, rules: ZipRules, subject: string): unknown {
  if (isProblem(error) || (error as NodeJS.ErrnoException).syscall !== undefined) return error;
  const cause = messageOf(error);
  if (cause.startsWith("End of central directory")) return refusal(rules, "It is no zip archive, or is cut short.");
  return refusal(rules, `${subject} is damaged: ${cause.replace(/\.$/, "")}.`);
}

function nameOf(yauzl: typeof Yauzl, entry: Yauzl.Entry): string {
  // The zip programs of macOS and Linux write UTF-8 and do not say so.
  const flags = entry.generalPurposeBitFlag | (isUtf8(entry.fileNameRaw) ? UTF8_NAME_FLAG : 0);
  return yauzl.getFileNameLowLevel(flags, entry.fileNameRaw, entry.extraFields, false);
}

function checkEntry(yauzl: typeof Yauzl, entry: Yauzl.Entry, name: string, rules: ZipRules): void {
  const isLink = ((entry.externalFileAttributes >>> 16) & UNIX_FILE_TYPE) === UNIX_LINK;
  if (isLink || name.includes("\0") || yauzl.validateFileName(name) !== null)
    throw refusal(rules, `The entry "${name}" is a link or points outside the archive's folder.`);
  if (entry.isEncrypted())
    throw refusal(rules, `The entry "${name}" has a password.`, "Have it sent without one, or encrypted with PGP.");
  if (entry.compressionMethod !== STORED && entry.compressionMethod !== DEFLATED) {
    const message = `The entry "${name}" is packed by method ${entry.compressionMethod}, and only Deflate is read.`;
    throw refusal(rules, message, "Pack it again with the zip program's usual method.");
  }
}

interface OpenZip {
  readonly zip: Yauzl.ZipFile;
  readonly source: string | Buffer;
}

/** Nothing if the entry is large or damaged: its stream then says which. */
async function unpackAtOnce({ zip, source }: OpenZip, entry: Yauzl.Entry): Promise<Buffer[] | undefined> {
  const { compressionMethod, compressedSize, uncompressedSize } = entry;
  if (typeof source === "string" || compressionMethod !== DEFLATED || uncompressedSize > MOST_AT_ONCE) return undefined;
  const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
  try {
    const packed = source.subarray(fileDataStart, fileDataStart + compressedSize);
    const room = uncompressedSize + 1;
    const bytes = inflateRawSync(packed, { maxOutputLength: room, chunkSize: Math.max(room, constants.Z_MIN_CHUNK) });
    return bytes.length === uncompressedSize ? [bytes] : undefined;
  } catch {
    return undefined;
  }
}

function readerOf(open: OpenZip, entry: Yauzl.Entry, name: string, rules: ZipRules): ZipEntry {
  async function* content(): AsyncIterable<Buffer> {
    let checksum = 0;
    try {
      const chunks = (await unpackAtOnce(open, entry)) ?? (await open.zip.openReadStreamPromise(entry));
      for await (const chunk of chunks as AsyncIterable<Buffer>) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
      if (checksum !== entry.crc32) throw new Error("its content does not match its checksum");
    } catch (error) {
      throw blame(error, rules, `The entry "${name}"`);
    }
  }
  return {
    name,
    size: entry.uncompressedSize,
    isFolder: name.endsWith("/"),
    // Unix's mode is the upper half of the attributes.
    isExecutable: ((entry.externalFileAttributes >>> 16) & 0o100) !== 0,
    modified: entry.getLastModDate(),
    chunks: content,
    stream: () => Readable.from(content(), { objectMode: false }),
    bytes: () => buffer(content()),
  };
}

async function listEntries(yauzl: typeof Yauzl, open: OpenZip, rules: ZipRules): Promise<ZipEntry[]> {
  const { zip } = open;
  if (zip.entryCount > rules.maxEntries)
    throw refusal(rules, `The archive has more than ${rules.maxEntries} entries.`, rules.limitHint);
  const entries: ZipEntry[] = [];
  let size = 0;
  for await (const entry of zip.eachEntry()) {
    const name = nameOf(yauzl, entry);
    if (FINDER_FILES.test(name)) continue;
    checkEntry(yauzl, entry, name, rules);
    size += entry.uncompressedSize;
    if (size > rules.maxSize)
      throw refusal(rules, `The archive expands to more than ${rules.maxSize} bytes.`, rules.limitHint);
    entries.push(readerOf(open, entry, name, rules));
  }
  return entries;
}

/** Opens a file by its path, or bytes. Names and limits are checked before any content is read. */
export async function openZip(source: string | Buffer, rules: ZipRules): Promise<ZipArchive> {
  library ??= import("yauzl");
  const yauzl = await library;
  const how = { autoClose: false, decodeStrings: false };
  let zip: Yauzl.ZipFile | undefined;
  try {
    zip = await (typeof source === "string" ? yauzl.openPromise(source, how) : yauzl.fromBufferPromise(source, how));
    return { entries: await listEntries(yauzl, { zip, source }, rules), close: zip.close.bind(zip) };
  } catch (error) {
    zip?.close();
    throw blame(error, rules, "The archive");
  }
}
