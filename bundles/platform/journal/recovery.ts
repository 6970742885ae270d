import { truncateSync } from "node:fs";
import type { Problem } from "caravanserai";
import { flushPath } from "caravanserai/internal";
import type { SegmentFiles } from "./files.ts";
import {
  ADD,
  ADD_HEADER,
  FRAME_HEADER,
  frameLength,
  hasEarlierFormat,
  MARK_LENGTH,
  nextFrame,
  readSegmentHeader,
  REMOVE,
  REMOVE_LENGTH,
  SEGMENT_HEADER,
} from "./format.ts";
import type { Contents, Segment } from "./contents.ts";
import { readSummary } from "./summary.ts";

const LOST = "are damaged, and what they held is lost or comes again";
const TORN = "are the end of a write that a crash cut short, and were taken off";

/** Replays a store's files into the contents. Damage is set aside and reported, and reading goes on after it. */
export function recover(files: SegmentFiles, contents: Contents, report: (problem: Problem) => void): void {
  const numbers = files.list();
  // Compaction deletes a summary before its file, so one that is left alone tells of a loss.
  const present = new Set(numbers);
  for (const number of files.list("summary")) if (!present.has(number)) report(files.setAsideSummary(number));
  let previous: Segment | undefined;
  for (const number of numbers) {
    const summary = number === numbers.at(-1) ? undefined : readSummary(files, number);
    const content = summary ? Buffer.alloc(0) : files.content(number);
    const segment = contents.addSegment(number);
    const previousLength = summary ? summary.previousLength : readSegmentHeader(content, files.path(number));
    if (previous?.number === number - 1 && previousLength !== undefined && previous.size < previousLength) {
      previous.damaged = true;
      report(
        files.setAsideWhole(
          previous.number,
          `Its last ${previousLength - previous.size} bytes are missing, and what they held is lost or comes again`,
        ),
      );
    }
    segment.size = summary?.size ?? content.length;
    segment.summarised = summary !== undefined;
    segment.hasEarlierFormat = !summary && previousLength !== undefined && hasEarlierFormat(content);
    if (summary) replay(summary.operations, 0, summary.operations.length, segment, contents);
    for (let offset = previousLength === undefined ? 0 : SEGMENT_HEADER; offset < content.length;) {
      const length = frameLength(content, number, offset);
      const end = length > 0 ? offset + length : nextFrame(content, number, offset);
      if (length > 0) replay(content, offset + FRAME_HEADER, end, segment, contents);
      else if (end === content.length && number === numbers.at(-1)) {
        report(files.setAside(number, offset, content.subarray(offset), TORN, "warning"));
        truncateSync(files.path(number), offset);
        segment.size = offset;
      } else {
        segment.damaged = true;
        report(files.setAside(number, offset, content.subarray(offset, end), LOST, "error"));
      }
      offset = end;
    }
    previous = segment;
  }
  files.releaseAll();
  // A killed process may have left writes that are readable but not yet on disk, and we are about to act on them.
  if (previous) [files.path(previous.number), files.folder].forEach(flushPath);
}

function replay(content: Buffer, start: number, end: number, segment: Segment, contents: Contents): void {
  const view = new DataView(content.buffer, content.byteOffset, content.length);
  for (let at = start; at < end;) {
    const operation = content[at];
    const id = view.getUint32(at + 1, true) + view.getUint16(at + 5, true) * 2 ** 32;
    const second = view.getUint32(at + 7, true);
    if (operation === ADD) {
      const length = view.getUint32(at + 15, true);
      contents.added(
        segment,
        id,
        segment.summarised ? view.getUint32(at + 19, true) : at,
        length,
        second,
        view.getUint32(at + 11, true),
      );
      at += segment.summarised ? ADD_HEADER : ADD_HEADER + length;
    } else if (operation === REMOVE) {
      contents.removed(segment, id, second);
      at += REMOVE_LENGTH;
    } else {
      contents.marked(segment, id, second, view.getUint32(at + 11, true));
      at += MARK_LENGTH;
    }
  }
}
