// The bytes of a segment file; docs/internals/journal-format.md describes them. Numbers are little-endian.
import { Problem } from "caravanserai";

const FORMAT_VERSION = 2;
export const SEGMENT_HEADER = 20;
export const FRAME_HEADER = 16;
export const ADD = 1;
export const REMOVE = 2;
export const MARK = 3;
export const ADD_HEADER = 23;
export const REMOVE_LENGTH = 11;
export const MARK_LENGTH = 15;
export const MAP_TAG = 0;

const SEGMENT_MAGIC = 0x4c4e4a53;
const FRAME_MAGIC = 0xa7c3f19d;
const FRAME_MAGIC_BYTES = Buffer.from([0x9d, 0xf1, 0xc3, 0xa7]);

let crc32: ((bytes: Uint8Array, before: number) => number) | undefined;

/** zlib is loaded at first use, since a broker with an empty journal needs none of it. */
export function checksum(bytes: Uint8Array, before = 0): number {
  crc32 ??= process.getBuiltinModule("node:zlib").crc32;
  return crc32(bytes, before);
}

export function segmentHeader(number: number, previousLength: number): Buffer {
  const header = Buffer.alloc(SEGMENT_HEADER);
  header.writeUInt32LE(SEGMENT_MAGIC, 0);
  header.writeUInt32LE(FORMAT_VERSION, 4);
  header.writeUInt32LE(number, 8);
  header.writeUInt32LE(previousLength, 12);
  header.writeUInt32LE(checksum(header.subarray(0, 16)), 16);
  return header;
}

/** The length of the segment before this one, or nothing if the header is damaged. */
export function readSegmentHeader(content: Buffer, file: string): number | undefined {
  if (content.length < SEGMENT_HEADER || content.readUInt32LE(0) !== SEGMENT_MAGIC) return undefined;
  if (content.readUInt32LE(16) !== checksum(content.subarray(0, 16))) return undefined;
  const version = content.readUInt32LE(4);
  if (version > FORMAT_VERSION) {
    const message = `This journal has format ${version}, and this release reads up to ${FORMAT_VERSION}.`;
    throw new Problem("JOURNAL_FAILED", {
      at: { file },
      message,
      hint: "Run the release that wrote it, or a later one.",
    });
  }
  return content.readUInt32LE(12);
}

/** For an intact header. */
export function hasEarlierFormat(content: Buffer): boolean {
  return content.readUInt32LE(4) < FORMAT_VERSION;
}

export function operationLength(content: Buffer, at: number): number {
  if (content[at] === ADD) return ADD_HEADER + content.readUInt32LE(at + 15);
  return content[at] === REMOVE ? REMOVE_LENGTH : MARK_LENGTH;
}

/** Ties a frame to its place, so that a frame inside a message's body is never taken for a real one. */
function seal(segment: number, offset: number, length: number, sum: number): number {
  return (Math.imul(segment, 0x9e3779b1) ^ Math.imul(offset, 0x85ebca6b) ^ Math.imul(length, 0xc2b2ae35) ^ sum) >>> 0;
}

/** Fills in the header at the start of `frame`. */
export function sealFrame(
  frame: Buffer,
  segment: number,
  offset: number,
  sum = checksum(frame.subarray(FRAME_HEADER)),
): void {
  frame.writeUInt32LE(FRAME_MAGIC, 0);
  frame.writeUInt32LE(frame.length, 4);
  frame.writeUInt32LE(sum, 8);
  frame.writeUInt32LE(seal(segment, offset, frame.length, sum), 12);
}

/** The length of the intact frame at this offset, or 0. */
export function frameLength(content: Buffer, segment: number, offset: number): number {
  if (offset + FRAME_HEADER > content.length || content.readUInt32LE(offset) !== FRAME_MAGIC) return 0;
  const length = content.readUInt32LE(offset + 4);
  const sum = content.readUInt32LE(offset + 8);
  if (
    length < FRAME_HEADER ||
    offset + length > content.length ||
    content.readUInt32LE(offset + 12) !== seal(segment, offset, length, sum)
  )
    return 0;
  return checksum(content.subarray(offset + FRAME_HEADER, offset + length)) === sum ? length : 0;
}

/** The offset of the first intact frame after a damaged place, or the content's length. */
export function nextFrame(content: Buffer, segment: number, after: number): number {
  for (
    let at = content.indexOf(FRAME_MAGIC_BYTES, after + 1);
    at >= 0;
    at = content.indexOf(FRAME_MAGIC_BYTES, at + 1)
  ) {
    if (frameLength(content, segment, at) > 0) return at;
  }
  return content.length;
}
