import { isProblem, Problem } from "caravanserai";
import type { Disk } from "./disk.ts";
import { SegmentFiles } from "./files.ts";
import { ADD, ADD_HEADER, checksum, MARK, MARK_LENGTH, REMOVE, REMOVE_LENGTH } from "./format.ts";
import { Ledger, type Segment } from "./ledger.ts";
import { LENGTH, MARKING, OFFSET, SEGMENT, TAG } from "./record-index.ts";
import { recover } from "./recovery.ts";
import { Writer, type WriterEvents } from "./writer.ts";

export interface LogEvents extends WriterEvents {
  damaged(problem: Problem): void;
}

/** The operations on one store's records. */
export class Log {
  readonly ledger = new Ledger();
  readonly files: SegmentFiles;
  readonly writer: Writer;
  readonly #events: LogEvents;

  constructor(folder: string, disk: Disk, segmentBytes: number, events: LogEvents) {
    this.files = new SegmentFiles(folder);
    this.#events = events;
    recover(this.files, this.ledger, events.damaged);
    this.writer = new Writer(this.files, this.ledger, disk, segmentBytes, events);
  }

  add(id: number, tag: number, bytes: Uint8Array, mark: number): number {
    const { writer } = this;
    const at = this.#begin(ADD, ADD_HEADER + bytes.length, id, tag);
    writer.buffer.writeUInt32LE(mark, at + 11);
    writer.buffer.writeUInt32LE(bytes.length, at + 15);
    writer.buffer.writeUInt32LE(checksum(bytes), at + 19);
    writer.buffer.set(bytes, at + ADD_HEADER);
    this.ledger.added(writer.segment!, id, writer.start + at, bytes.length, tag, mark);
    return id;
  }

  /** The segment that holds a record, or 0. */
  holder(id: number): number {
    const slot = this.ledger.index.find(id);
    return slot < 0 ? 0 : this.ledger.index.page[slot + SEGMENT]!;
  }

  remove(id: number, holder: number): void {
    this.#begin(REMOVE, REMOVE_LENGTH, id, holder);
    this.ledger.removed(this.writer.segment!, id, holder);
  }

  mark(id: number, holder: number, mark: number): void {
    const at = this.#begin(MARK, MARK_LENGTH, id, holder);
    this.writer.buffer.writeUInt32LE(mark, at + 11);
    this.ledger.marked(this.writer.segment!, id, holder, mark);
  }

  /** A damaged record is set aside, removed and reported. */
  read(id: number): Buffer {
    const {
      writer,
      files,
      ledger: { index },
    } = this;
    const slot = index.find(id);
    if (slot < 0)
      throw new Problem("JOURNAL_DAMAGED", {
        at: { file: files.folder },
        message: `Record ${id} is not in the journal.`,
      });
    const holder = index.page[slot + SEGMENT]!;
    const offset = index.page[slot + OFFSET]!;
    const length = index.page[slot + LENGTH]!;
    if (writer.length > 0 && holder === writer.segment!.number && offset >= writer.start) {
      return Buffer.copyBytesFrom(writer.buffer, offset - writer.start + ADD_HEADER, length);
    }
    const stored = files.read(holder, offset + ADD_HEADER - 4, length + 4);
    const bytes = stored.subarray(4);
    if (stored.length === length + 4 && stored.readUInt32LE(0) === checksum(bytes)) return bytes;
    this.remove(id, holder);
    throw this.condemn(
      this.ledger.segments.get(holder)!,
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
  condemn(segment: Segment, what: string): Problem {
    const problem = this.files.setAsideWhole(segment.number, what);
    segment.damaged = true;
    this.ledger.freed = Infinity;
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
    const slot = this.ledger.index.find(id);
    const { page } = this.ledger.index;
    const tag = page[slot + TAG]!;
    const mark = page[slot + MARKING]!;
    this.remove(id, holder);
    this.add(id, tag, bytes, mark);
    return ADD_HEADER + bytes.length;
  }

  /** Says again what became of a record's copy in an older segment. */
  restate(id: number, holder: number): void {
    if (this.holder(id) === holder)
      this.mark(id, holder, this.ledger.index.page[this.ledger.index.find(id) + MARKING]!);
    else this.remove(id, holder);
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
