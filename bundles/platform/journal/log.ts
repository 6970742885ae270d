import { isProblem, Problem } from "caravanserai";
import type { Disk } from "./disk.ts";
import { SegmentFiles } from "./files.ts";
import { ADD, ADD_HEADER, checksum, MARK, MARK_LENGTH, REMOVE, REMOVE_LENGTH } from "./format.ts";
import { Contents, type Segment } from "./contents.ts";
import { LENGTH, MARKING, OFFSET, SEGMENT, TAG } from "./record-index.ts";
import { recover } from "./recovery.ts";
import { Writer, type WriterEvents } from "./writer.ts";

export interface LogEvents extends WriterEvents {
  damaged(problem: Problem): void;
}

/** The operations on one store's records. */
export class Log {
  readonly contents = new Contents();
  readonly files: SegmentFiles;
  readonly writer: Writer;
  readonly #events: LogEvents;

  constructor(folder: string, disk: Disk, segmentBytes: number, events: LogEvents) {
    this.files = new SegmentFiles(folder);
    this.#events = events;
    recover(this.files, this.contents, events.damaged);
    this.writer = new Writer(this.files, this.contents, disk, segmentBytes, events);
  }

  add(id: number, tag: number, bytes: Uint8Array, mark: number): number {
    const { writer } = this;
    const at = this.#begin(ADD, ADD_HEADER + bytes.length, id, tag);
    writer.buffer.writeUInt32LE(mark, at + 11);
    writer.buffer.writeUInt32LE(bytes.length, at + 15);
    const sum = checksum(bytes);
    writer.buffer.writeUInt32LE(sum, at + 19);
    writer.buffer.set(bytes, at + ADD_HEADER);
    writer.sum.noteRecord(writer.buffer, at + ADD_HEADER, bytes.length, sum);
    this.contents.added(writer.segment!, id, writer.start + at, bytes.length, tag, mark);
    return id;
  }

  /** The segment that holds a record, or 0. */
  holder(id: number): number {
    const slot = this.contents.index.find(id);
    return slot < 0 ? 0 : this.contents.index.slots[slot + SEGMENT]!;
  }

  remove(id: number): void {
    const holder = this.holder(id);
    if (holder !== 0) this.#removeCopy(id, holder);
  }

  mark(id: number, holder: number, mark: number): void {
    const at = this.#begin(MARK, MARK_LENGTH, id, holder);
    this.writer.buffer.writeUInt32LE(mark, at + 11);
    this.contents.marked(this.writer.segment!, id, holder, mark);
  }

  /** A damaged record is set aside, removed and reported. */
  read(id: number): Buffer {
    const { writer, files } = this;
    const { index } = this.contents;
    const slot = index.find(id);
    if (slot < 0)
      throw new Problem("JOURNAL_DAMAGED", {
        at: { file: files.folder },
        message: `Record ${id} is not in the journal.`,
      });
    const holder = index.slots[slot + SEGMENT]!;
    const offset = index.slots[slot + OFFSET]!;
    const length = index.slots[slot + LENGTH]!;
    if (writer.length > 0 && holder === writer.segment!.number && offset >= writer.start) {
      return Buffer.copyBytesFrom(writer.buffer, offset - writer.start + ADD_HEADER, length);
    }
    const stored = files.read(holder, offset + ADD_HEADER - 4, length + 4);
    const bytes = stored.subarray(4);
    if (stored.length === length + 4 && stored.readUInt32LE(0) === checksum(bytes)) return bytes;
    this.#removeCopy(id, holder);
    throw this.reportDamage(
      this.contents.segments.get(holder)!,
      `The record of ${length} bytes at offset ${offset} is damaged, and lost`,
    );
  }

  /** Nothing in place of a damaged record. */
  readIntact(id: number): Buffer | undefined {
    try {
      return this.read(id);
    } catch (error) {
      if (isProblem(error)) return undefined;
      throw error;
    }
  }

  /** Reports a damaged segment, and has its intact records moved out, since a full reading would drop their frames. */
  reportDamage(segment: Segment, what: string): Problem {
    const problem = this.files.setAsideWhole(segment.number, what);
    segment.damaged = true;
    this.contents.freed = Infinity;
    if (segment === this.writer.segment) this.writer.rollWanted = true;
    this.#events.damaged(problem);
    // The collector looks after each flush.
    this.writer.flush(() => undefined);
    return problem;
  }

  /** Copies a record to the newest segment, under the same id. */
  carryForward(id: number, holder: number): number {
    const bytes = this.readIntact(id);
    if (!bytes) return 0;
    const slot = this.contents.index.find(id);
    const { slots } = this.contents.index;
    const tag = slots[slot + TAG]!;
    const mark = slots[slot + MARKING]!;
    this.#removeCopy(id, holder);
    this.add(id, tag, bytes, mark);
    return ADD_HEADER + bytes.length;
  }

  /** Says again what became of a record's copy in an older segment. */
  restate(id: number, holder: number): void {
    if (this.holder(id) !== holder) return this.#removeCopy(id, holder);
    const { index } = this.contents;
    const slot = index.find(id);
    this.mark(id, holder, index.slots[slot + MARKING]!);
  }

  #removeCopy(id: number, holder: number): void {
    this.#begin(REMOVE, REMOVE_LENGTH, id, holder);
    this.contents.removed(this.writer.segment!, id, holder);
  }

  #begin(operation: number, length: number, id: number, second: number): number {
    const at = this.writer.claim(length);
    const { buffer } = this.writer;
    buffer[at] = operation;
    buffer.writeUIntLE(id, at + 1, 6);
    buffer.writeUInt32LE(second, at + 7);
    return at;
  }
}
