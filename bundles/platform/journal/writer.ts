import { Problem } from "caravanserai";
import { clock, isShortage, messageOf, shortageOf } from "caravanserai/internal";
import type { Flushed } from "./api.ts";
import type { Contents, Segment } from "./contents.ts";
import { isDiskFull, type Disk } from "./disk.ts";
import type { SegmentFiles } from "./files.ts";
import { FlushThread } from "./flush-thread.ts";
import { FRAME_HEADER, SEGMENT_HEADER } from "./format.ts";
import { FrameSum } from "./frame-sum.ts";
import { Gathering } from "./gathering.ts";
import { Output } from "./output.ts";

const BUFFER_BYTES = 64 << 10;
/** A buffer up to the first size is always kept, and up to the second while frames fill a fair part of it. */
const KEPT_BUFFER_BYTES = 4 << 20;
const BUSY_BUFFER_BYTES = 32 << 20;
const RETRY_MS = 100;

export interface WriterEvents {
  /** After each write, with or without a flush. */
  written(): void;
  /** Why nothing can be written, or `undefined` when it can again. */
  stalled(problem: Problem | undefined): void;
  /** A flush's callback threw. */
  fault(error: unknown): void;
}

/** Group commit: all that is appended during one turn of the event loop, or during one flush, becomes one frame. */
export class Writer {
  readonly #folder: string;
  readonly #contents: Contents;
  readonly #disk: Disk;
  readonly #segmentBytes: number;
  readonly #events: WriterEvents;
  readonly #output: Output;
  readonly #thread = new FlushThread();
  readonly #gathering = new Gathering(() => this.#commit());
  #waiters: Flushed[] = [];
  /** Their flush has succeeded, and they hear of it once the next has begun. */
  #succeeded: readonly Flushed[] = [];
  #busy = false;
  #closing = false;
  #flushingBytes = 0;
  #failure: Problem | undefined;
  /** What it waits for, as in "the disk is full". */
  shortage: string | undefined;
  /** Ends the newest segment early, so that it can be collected. */
  rollWanted = false;
  /** The open frame: `buffer` up to `length` will be written to `segment` at `start`. */
  buffer = Buffer.alloc(0);
  length = 0;
  readonly sum = new FrameSum();
  start = 0;
  segment: Segment | undefined;

  constructor(files: SegmentFiles, contents: Contents, disk: Disk, segmentBytes: number, events: WriterEvents) {
    this.#folder = files.folder;
    this.#contents = contents;
    this.#disk = disk;
    this.#segmentBytes = segmentBytes;
    this.#events = events;
    this.#output = new Output(files, disk);
    this.segment = [...contents.segments.values()].at(-1);
    this.rollWanted = this.segment !== undefined && (this.segment.damaged || this.segment.hasEarlierFormat);
  }

  get unflushedBytes(): number {
    return this.length + this.#flushingBytes;
  }

  /** Adds room for an operation to the open frame, and returns its offset in `buffer`. */
  claim(bytes: number): number {
    const before = this.length;
    this.reserve(bytes);
    if (before === 0) this.#openFrame();
    const at = this.length;
    this.length = at + bytes;
    this.#disk.appended(this.length - before);
    return at;
  }

  /** Gets the memory for so many more bytes. Throws a `RangeError` if there is none. */
  reserve(bytes: number): void {
    const needed = Math.max(this.length, FRAME_HEADER) + bytes;
    if (needed <= this.buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(needed + BUFFER_BYTES, this.buffer.length * 2));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }

  flush(done: Flushed): void {
    this.#waiters.push(done);
    this.#gathering.joined();
    this.#schedule();
  }

  flushed(): Promise<void> {
    return new Promise((resolve, reject) => this.flush((error) => (error ? reject(error) : resolve())));
  }

  async close(): Promise<void> {
    this.#closing = true;
    const error = await new Promise<Problem | undefined>((resolve) => this.flush(resolve));
    this.#failure ??= new Problem("JOURNAL_FAILED", { at: { file: this.#folder }, message: "The store is closed." });
    // What was written during the last flush has started another.
    if (this.#busy) await new Promise((resolve) => this.flush(resolve));
    this.#output.close();
    if (error) throw error;
  }

  #openFrame(): void {
    if (!this.segment || this.segment.size >= this.#segmentBytes || this.rollWanted) {
      const previousLength = this.segment?.size ?? 0;
      this.segment = this.#contents.addSegment((this.segment?.number ?? 0) + 1);
      this.segment.previousLength = previousLength;
      this.#contents.freed = Infinity;
      this.rollWanted = false;
    }
    this.start = Math.max(this.segment.size, SEGMENT_HEADER);
    this.length = FRAME_HEADER;
    this.sum.reset();
    this.#schedule();
  }

  #schedule(): void {
    if (this.#busy) return;
    this.#busy = true;
    setImmediate(this.#commit);
  }

  readonly #commit = (): void => {
    const output = this.#output;
    if (this.#failure) return this.#finish(this.#takeWaiters());
    if (this.#gathering.holds(this.#waiters.length)) return;
    if (this.length > 0 && !output.mayAppendTo(this.segment!)) {
      output.flush((error) => (error ? this.#retryOrFail(error, []) : this.#commit()));
      return;
    }
    try {
      if (this.length > 0) this.#write();
    } catch (error) {
      return this.#retryOrFail(error, []);
    }
    const waiters = this.#takeWaiters();
    if (waiters.length === 0 || output.flushed) this.#finish(waiters);
    else this.#flushFor(waiters);
  };

  #takeWaiters(): Flushed[] {
    const waiters = this.#waiters;
    this.#waiters = [];
    return waiters;
  }

  #write(): void {
    const frame = this.buffer.subarray(0, this.length);
    const sum = this.sum.upTo(frame, frame.length);
    try {
      this.#output.append(this.segment!, frame, sum);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.#disk.giveUpReserve();
      this.#output.append(this.segment!, frame, sum);
    }
    this.#flushingBytes = this.length;
    this.length = 0;
    const kept = Math.max(KEPT_BUFFER_BYTES, Math.min(BUSY_BUFFER_BYTES, frame.length * 16));
    if (this.buffer.length > kept) this.buffer = Buffer.alloc(0);
  }

  #flushFor(waiters: Flushed[]): void {
    const onMain = this.#output.flushIsSimple && this.#thread.useMain(waiters.length, this.#flushingBytes);
    const began = clock.monotonic();
    const succeed = (): void => {
      const ms = clock.monotonic() - began;
      this.#thread.record(ms, onMain, this.#waiters.length);
      this.#gathering.flushed(ms, waiters.length + this.#waiters.length);
      const isNextDue = this.#waiters.length > 0 && this.#gathering.isInVain;
      if (isNextDue && !onMain && this.shortage === undefined && !this.#closing) this.#goStraightOn(waiters);
      else this.#finish(waiters);
    };
    if (!onMain) {
      this.#output.flush((error) => (error ? this.#retryOrFail(error, waiters) : succeed()));
      return;
    }
    try {
      this.#output.flushSync();
    } catch (error) {
      return this.#retryOrFail(error, waiters);
    }
    succeed();
  }

  /** Answering many writers takes about as long as a flush, so the disk gets its next work first. */
  #goStraightOn(waiters: readonly Flushed[]): void {
    this.#flushingBytes = 0;
    this.#succeeded = waiters;
    this.#commit();
    this.#tellSucceeded();
  }

  #tellSucceeded(): void {
    const waiters = this.#succeeded;
    if (waiters.length === 0) return;
    this.#succeeded = [];
    this.#tell(waiters, undefined);
  }

  #finish(waiters: readonly Flushed[]): void {
    // Writers are answered in their order, also when the next flush ends at once.
    this.#tellSucceeded();
    const failure = this.#failure;
    this.#busy = false;
    this.#flushingBytes = 0;
    if (this.shortage !== undefined && !failure) this.#report(undefined);
    this.shortage = undefined;
    if (this.#waiters.length > 0 || (this.length > 0 && !failure)) this.#schedule();
    this.#tell(waiters, failure);
  }

  #tell(waiters: readonly Flushed[], failure: Problem | undefined): void {
    for (const done of waiters) {
      try {
        done(failure);
      } catch (error) {
        this.#events.fault(error);
      }
    }
    if (!this.#failure && !this.#closing) this.#events.written();
  }

  /** In a shortage the frame stays open and the waiters go on waiting. Any other failure is for good. */
  #retryOrFail(cause: unknown, waiters: Flushed[]): void {
    const at = { file: this.#folder };
    this.#waiters = [...waiters, ...this.#waiters];
    if (!isShortage(cause) || this.#closing) {
      const message = `The journal cannot be written: ${messageOf(cause)}`;
      const hint = "Mend the disk and restart the container. What was confirmed is kept.";
      this.#failure = new Problem("JOURNAL_FAILED", { at, message, hint, cause });
      this.#report(this.#failure);
      return this.#finish(this.#takeWaiters());
    }
    clock.after(RETRY_MS, this.#commit);
    if (this.shortage !== undefined) return;
    this.shortage = shortageOf(cause);
    const message = `The journal waits, because ${this.shortage}.`;
    this.#report(new Problem("JOURNAL_FAILED", { at, message, hint: "It goes on by itself; no restart is needed." }));
  }

  /** In a shortage even the log may fail, and that must not stop the writer. */
  #report(problem: Problem | undefined): void {
    try {
      this.#events.stalled(problem);
    } catch {
      // There is nowhere left to say it.
    }
  }
}
