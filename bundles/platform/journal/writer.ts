import { closeSync, constants, ftruncateSync, openSync } from "node:fs";
import { Problem } from "caravanserai";
import { flushPath, messageOf } from "caravanserai/internal";
import type { Flushed } from "./api.ts";
import { isDiskFull, makeFolder, type Disk } from "./disk.ts";
import type { SegmentFiles } from "./files.ts";
import { FRAME_HEADER, sealFrame, SEGMENT_HEADER, segmentHeader } from "./format.ts";
import type { Ledger, Segment } from "./ledger.ts";

const BUFFER_BYTES = 64 << 10;
const KEPT_BUFFER_BYTES = 4 << 20;
const FULL_RETRY_MS = 100;
/** A flush this quick costs less on the main thread than the trip to the thread pool does. */
const QUICK_FLUSH_MS = 1;
const FLUSHES_BETWEEN_PROBES = 200;
/** When so many writers come during a flush, working for them meanwhile is worth that trip too. */
const CROWD = 16;
const CROWDS_BETWEEN_PROBES = 32;
const FLUSHES_AFTER_CROWD = 8;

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
  readonly #files: SegmentFiles;
  readonly #ledger: Ledger;
  readonly #disk: Disk;
  readonly #segmentBytes: number;
  readonly #events: WriterEvents;
  #waiters: Flushed[] = [];
  #descriptor: number | undefined;
  #descriptorSegment = 0;
  #previousLength = 0;
  #unsynced = false;
  #busy = false;
  #stalled = false;
  #closing = false;
  #flushMs = 0;
  #flushes = 0;
  #crowds = 0;
  #pooledFlushesLeft = 0;
  #flushingBytes = 0;
  failure: Problem | undefined;
  /** Ends the newest segment early, so that it can be collected. */
  rollWanted = false;
  /** The open frame: `buffer` up to `length` will be written to `segment` at `start`. */
  buffer = Buffer.alloc(0);
  length = 0;
  start = 0;
  segment: Segment | undefined;

  constructor(files: SegmentFiles, ledger: Ledger, disk: Disk, segmentBytes: number, events: WriterEvents) {
    this.#files = files;
    this.#ledger = ledger;
    this.#disk = disk;
    this.#segmentBytes = segmentBytes;
    this.#events = events;
    this.segment = [...ledger.segments.values()].at(-1);
    this.rollWanted = this.segment?.damaged ?? false;
  }

  get unflushedBytes(): number {
    return this.length + this.#flushingBytes;
  }

  /** Adds room for an operation to the open frame, and returns its offset in `buffer`. */
  claim(bytes: number): number {
    const before = this.length;
    if (before === 0) this.#openFrame();
    const at = this.length;
    if (at + bytes > this.buffer.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(at + bytes, this.buffer.length * 2, BUFFER_BYTES));
      this.buffer.copy(larger, 0, 0, before);
      this.buffer = larger;
    }
    this.length = at + bytes;
    this.#disk.appended(this.length - before);
    return at;
  }

  flush(done: Flushed): void {
    this.#waiters.push(done);
    this.#schedule();
  }

  async close(): Promise<void> {
    this.#closing = true;
    const error = await new Promise<Problem | undefined>((resolve) => this.flush(resolve));
    this.failure ??= new Problem("JOURNAL_FAILED", {
      at: { file: this.#files.folder },
      message: "The store is closed.",
    });
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    if (error) throw error;
  }

  #openFrame(): void {
    if (!this.segment || this.segment.size >= this.#segmentBytes || this.rollWanted) {
      this.#previousLength = this.segment?.size ?? 0;
      this.segment = this.#ledger.addSegment((this.segment?.number ?? 0) + 1);
      this.#ledger.freed = Infinity;
      this.rollWanted = false;
    }
    this.start = Math.max(this.segment.size, SEGMENT_HEADER);
    this.length = FRAME_HEADER;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#busy) return;
    this.#busy = true;
    setImmediate(this.#commit);
  }

  readonly #commit = (): void => {
    const bytes = this.length;
    try {
      if (bytes > 0 && !this.failure && !this.#writeOrStall()) {
        setTimeout(this.#commit, FULL_RETRY_MS);
        return;
      }
    } catch (error) {
      this.#fail(error);
    }
    const waiters = this.#waiters;
    this.#waiters = [];
    if (waiters.length === 0 || !this.#unsynced || this.failure) return this.#finish(waiters);
    this.#unsynced = false;
    const began = performance.now();
    const flushed = (error: unknown): void => {
      // After a failed flush the kernel may have dropped the pages, so trying again would prove nothing.
      if (error) this.#fail(error);
      this.#flushMs += (performance.now() - began - this.#flushMs) / 8;
      this.#flushingBytes = 0;
      this.#pooledFlushesLeft =
        this.#waiters.length >= CROWD ? FLUSHES_AFTER_CROWD : Math.max(0, this.#pooledFlushesLeft - 1);
      this.#finish(waiters);
    };
    this.#flushingBytes = bytes;
    if (this.#flushesOnPool(waiters.length)) return this.#disk.device.flush(this.#descriptor!, flushed);
    let failure: unknown;
    try {
      this.#disk.device.flushSync(this.#descriptor!);
    } catch (error) {
      failure = error;
    }
    // A flush on the pool also measures how busy the loop is, so one quick probe outweighs them.
    if (performance.now() - began < QUICK_FLUSH_MS) this.#flushMs = 0;
    flushed(failure);
  };

  #flushesOnPool(waiting: number): boolean {
    if (this.#pooledFlushesLeft > 0 || (waiting >= CROWD && ++this.#crowds % CROWDS_BETWEEN_PROBES === 0)) return true;
    return this.#flushMs > QUICK_FLUSH_MS && ++this.#flushes % FLUSHES_BETWEEN_PROBES !== 0;
  }

  #finish(waiters: readonly Flushed[]): void {
    this.#busy = false;
    if (this.#waiters.length > 0 || (this.length > 0 && !this.failure)) this.#schedule();
    const { failure } = this;
    for (const done of waiters) {
      try {
        done(failure);
      } catch (error) {
        this.#events.fault(error);
      }
    }
    if (!this.failure && !this.#closing) this.#events.written();
  }

  #fail(cause: unknown): void {
    const hint = "Mend the disk and restart the container. What was confirmed is kept.";
    this.failure = new Problem("JOURNAL_FAILED", {
      at: { file: this.#files.folder },
      message: `The journal cannot be written: ${messageOf(cause)}`,
      hint,
      cause,
    });
    this.#events.stalled(this.failure);
  }

  /** On a full disk the frame stays open and is tried again, first with the reserve given up. */
  #writeOrStall(): boolean {
    for (let attempt = 0; attempt < 2; attempt++) {
      try {
        this.#write();
        if (this.#stalled) this.#events.stalled(undefined);
        this.#stalled = false;
        return true;
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        if (this.#descriptorSegment === this.segment!.number) ftruncateSync(this.#descriptor!, this.segment!.size);
        this.#disk.giveUpReserve();
        if (this.#closing && attempt > 0) throw error;
      }
    }
    const details = {
      at: { file: this.#files.folder },
      message: "The disk is full, and the journal waits for room.",
      hint: "Free some space; no restart is needed.",
    };
    if (!this.#stalled) this.#events.stalled(new Problem("JOURNAL_FAILED", details));
    this.#stalled = true;
    return false;
  }

  #write(): void {
    const segment = this.segment!;
    const { device } = this.#disk;
    if (this.#descriptorSegment !== segment.number) this.#openFile(segment);
    if (segment.size === 0) device.write(this.#descriptor!, segmentHeader(segment.number, this.#previousLength), 0);
    const frame = this.buffer.subarray(0, this.length);
    sealFrame(frame, segment.number, this.start);
    device.write(this.#descriptor!, frame, this.start);
    segment.size = this.start + frame.length;
    this.#disk.written(frame.length);
    this.#unsynced = true;
    this.length = 0;
    if (this.buffer.length > KEPT_BUFFER_BYTES) this.buffer = Buffer.alloc(0);
  }

  #openFile(segment: Segment): void {
    // Only the newest file may have a torn tail.
    if (this.#unsynced) this.#disk.device.flushSync(this.#descriptor!);
    this.#unsynced = false;
    makeFolder(this.#files.folder);
    this.#disk.keepReserve();
    const descriptor = openSync(this.#files.path(segment.number), constants.O_WRONLY | constants.O_CREAT, 0o600);
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = descriptor;
    this.#descriptorSegment = segment.number;
    flushPath(this.#files.folder);
  }
}
