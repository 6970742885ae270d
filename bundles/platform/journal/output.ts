import { closeSync, constants, fsync, ftruncateSync, mkdirSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { flushInBackground, isShortage, messageOf } from "caravanserai/internal";
import type { Segment } from "./contents.ts";
import type { Disk } from "./disk.ts";
import type { SegmentFiles } from "./files.ts";
import { frameLength, sealFrame, SEGMENT_HEADER, segmentHeader } from "./format.ts";

interface OpenSegment {
  readonly segment: Segment;
  readonly descriptor: number;
  /** How much of it is known to be on disk. */
  flushedSize: number;
}

/** The file that a store appends to. Whatever fails for a shortage can be tried again. */
export class Output {
  readonly #files: SegmentFiles;
  readonly #disk: Disk;
  #file: OpenSegment | undefined;
  /** Stays open, so that beginning a segment needs no further descriptor. */
  #folder: number | undefined;
  #folderFlushed = true;
  #parentsFlushed = false;
  /** What a failed flush may have dropped, to be written again before the next. */
  #dropped: Buffer | undefined;

  constructor(files: SegmentFiles, disk: Disk) {
    this.#files = files;
    this.#disk = disk;
  }

  get flushed(): boolean {
    return !this.#file || this.#file.flushedSize === this.#file.segment.size;
  }

  /** Whether the next flush is of the file's data alone. */
  get flushIsSimple(): boolean {
    return this.#folderFlushed && !this.#dropped;
  }

  /** Only the newest file may have a torn tail, so the one before it must be on disk first. */
  mayAppendTo(segment: Segment): boolean {
    return this.#file?.segment === segment || this.flushed;
  }

  append(segment: Segment, frame: Buffer, sum: number): void {
    const { descriptor } = this.#file?.segment === segment ? this.#file : this.#open(segment);
    const { device } = this.#disk;
    const start = Math.max(segment.size, SEGMENT_HEADER);
    sealFrame(frame, segment.number, start, sum);
    try {
      if (segment.size === 0) device.write(descriptor, segmentHeader(segment.number, segment.previousLength), 0);
      device.write(descriptor, frame, start);
    } catch (error) {
      if (isShortage(error)) ftruncateSync(descriptor, segment.size);
      throw error;
    }
    segment.size = start + frame.length;
    this.#disk.written(frame.length);
  }

  /** Only while `flushIsSimple`. */
  flushSync(): void {
    const file = this.#file!;
    try {
      this.#disk.device.flushSync(file.descriptor);
    } catch (error) {
      throw this.#afterFailedFlush(file, error);
    }
    file.flushedSize = file.segment.size;
  }

  /**
   * Nothing may be appended meanwhile. It calls back rather than resolve a promise: from a microtask, the senders'
   * confirmations would leave only after the deliveries, and they would stand idle meanwhile.
   */
  flush(done: (error?: unknown) => void): void {
    if (this.flushIsSimple) this.#flushData(done);
    else if (this.#dropped) this.#prepareFlush(this.#dropped).then(() => this.#flushData(done), done);
    else this.#flushNewFile(done);
  }

  close(): void {
    this.#closeFile();
    if (this.#folder !== undefined) closeSync(this.#folder);
    this.#folder = undefined;
  }

  #closeFile(): void {
    if (this.#file) closeSync(this.#file.descriptor);
    this.#file = undefined;
  }

  #open(segment: Segment): OpenSegment {
    const { folder } = this.#files;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#disk.keepReserve();
    this.#folder ??= openSync(folder, "r");
    this.#closeFile();
    const descriptor = openSync(this.#files.path(segment.number), constants.O_RDWR | constants.O_CREAT, 0o600);
    this.#file = { segment, descriptor, flushedSize: segment.size };
    this.#folderFlushed = false;
    return this.#file;
  }

  #flushData(done: (error?: unknown) => void): void {
    const file = this.#file!;
    this.#disk.device.flush(file.descriptor, (error) => {
      if (error) return done(this.#afterFailedFlush(file, error));
      file.flushedSize = file.segment.size;
      done();
    });
  }

  /** The file's name and its data must both be on disk, in either order, so they wait for it side by side. */
  #flushNewFile(done: (error?: unknown) => void): void {
    const file = this.#file!;
    const { flushedSize } = file;
    const named = this.#flushFolders();
    const stored = new Promise<unknown>((resolve) => this.#flushData(resolve));
    void Promise.all([stored, named.catch((error: unknown) => error)]).then(([dataError, folderError]) => {
      if (folderError) file.flushedSize = flushedSize;
      done(dataError && (!folderError || isShortage(folderError)) ? dataError : folderError);
    });
  }

  async #prepareFlush(dropped: Buffer): Promise<void> {
    const { descriptor, flushedSize } = this.#file!;
    if (!this.#folderFlushed) await this.#flushFolders();
    this.#disk.device.write(descriptor, dropped, flushedSize);
    this.#dropped = undefined;
  }

  async #flushFolders(): Promise<void> {
    if (!this.#parentsFlushed)
      await Promise.all([this.#disk.folder, dirname(this.#disk.folder)].map(flushInBackground));
    this.#parentsFlushed = true;
    await promisify(fsync)(this.#folder!);
    this.#folderFlushed = true;
  }

  /**
   * After a failed flush the kernel takes the pages for written, so flushing again would prove nothing. They are read
   * back while it still has them. Returns the error to throw, which is a shortage only if that worked.
   */
  #afterFailedFlush({ segment, descriptor, flushedSize }: OpenSegment, error: unknown): unknown {
    if (!isShortage(error)) return error;
    const lost = new Error(`${messageOf(error)}, and the system has dropped what was written`);
    let content: Buffer;
    try {
      content = Buffer.alloc(segment.size);
      readSync(descriptor, content, flushedSize, segment.size - flushedSize, flushedSize);
    } catch {
      return lost;
    }
    if (flushedSize === 0) content.set(segmentHeader(segment.number, segment.previousLength));
    for (let offset = Math.max(flushedSize, SEGMENT_HEADER); offset < segment.size;) {
      const length = frameLength(content, segment.number, offset);
      if (length === 0) return lost;
      offset += length;
    }
    this.#dropped = content.subarray(flushedSize);
    return error;
  }
}
