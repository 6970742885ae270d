// A summary is a full segment's operations without their bodies, so that a large backlog opens without being read. It
// is only a cache.
import { existsSync, readFileSync, statSync } from "node:fs";
import type { SegmentFiles } from "./files.ts";
import {
  ADD,
  ADD_HEADER,
  FRAME_HEADER,
  frameLength,
  operationLength,
  readSegmentHeader,
  sealFrame,
  SEGMENT_HEADER,
} from "./format.ts";

/** A summary's seal is for this place, which ties it to a file of this size. */
const placeOf = (segment: number, size: number): number => segment ^ (size << 4);

/** Nothing if the segment is damaged. In a summary, the offset of an added record stands in place of its checksum. */
export function summarise(content: Buffer, segment: number, file: string): Buffer | undefined {
  if (readSegmentHeader(content, file) === undefined) return undefined;
  const starts: number[] = [];
  for (let offset = SEGMENT_HEADER; offset < content.length;) {
    const length = frameLength(content, segment, offset);
    if (length === 0) return undefined;
    for (let at = offset + FRAME_HEADER; at < offset + length; at += operationLength(content, at)) starts.push(at);
    offset += length;
  }
  const summary = Buffer.allocUnsafe(FRAME_HEADER + starts.length * ADD_HEADER);
  let end = FRAME_HEADER;
  for (const at of starts) {
    const length = content[at] === ADD ? ADD_HEADER : operationLength(content, at);
    for (let index = 0; index < length; index++) summary[end++] = content[at + index]!;
    if (content[at] === ADD) summary.writeUInt32LE(at, end - 4);
  }
  sealFrame(summary.subarray(0, end), placeOf(segment, content.length), 0);
  return summary.subarray(0, end);
}

export interface Summary {
  readonly operations: Buffer;
  readonly size: number;
  readonly previousLength: number;
}

/** Nothing unless there is an intact one that fits the segment's file. */
export function readSummary(files: SegmentFiles, segment: number): Summary | undefined {
  if (!existsSync(files.summaryPath(segment))) return undefined;
  const frame = readFileSync(files.summaryPath(segment));
  const { size } = statSync(files.path(segment));
  const previousLength = readSegmentHeader(files.header(segment), files.path(segment));
  if (previousLength === undefined || frameLength(frame, placeOf(segment, size), 0) === 0) return undefined;
  return { operations: frame.subarray(FRAME_HEADER), size, previousLength };
}
