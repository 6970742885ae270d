import {
  closeSync,
  existsSync,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { Problem } from "caravanserai";
import { isShortage, messageOf, Outage, writeFileAtomic } from "caravanserai/internal";
import { SEGMENT_HEADER } from "./format.ts";

const MAX_OPEN_FILES = 16;
const READ_AHEAD = 64 << 10;

interface OpenFile {
  readonly descriptor: number;
  block: Buffer;
  blockStart: number;
}

/** A store's segment files, for reading. */
export class SegmentFiles {
  readonly folder: string;
  readonly #open = new Map<number, OpenFile>();
  #scratch = Buffer.alloc(0);

  constructor(folder: string) {
    this.folder = folder;
  }

  path(segment: number): string {
    return join(this.folder, `${String(segment).padStart(10, "0")}.log`);
  }

  summaryPath(segment: number): string {
    return this.path(segment).replace(/log$/, "summary");
  }

  header(segment: number): Buffer {
    return fill(this.#file(segment).descriptor, Buffer.alloc(SEGMENT_HEADER), 0);
  }

  list(extension: "log" | "summary" = "log"): number[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names
      .filter((name) => /^\d{10}\./.test(name) && name.slice(11) === extension)
      .sort()
      .map((name) => Number.parseInt(name, 10));
  }

  /** The whole file, in a buffer that the next call reuses. */
  content(segment: number): Buffer {
    const descriptor = openSync(this.path(segment), "r");
    try {
      const { size } = fstatSync(descriptor);
      if (size > this.#scratch.length) this.#scratch = Buffer.allocUnsafeSlow(Math.ceil(size * 1.1));
      return fill(descriptor, this.#scratch.subarray(0, size), 0);
    } finally {
      closeSync(descriptor);
    }
  }

  /** Shorter than asked for if the file is. Reads that follow one another are served from one block. */
  read(segment: number, offset: number, length: number): Buffer {
    const file = this.#file(segment);
    const blockEnd = file.blockStart + file.block.length;
    if (offset < file.blockStart || offset + length > blockEnd) {
      const sequential = offset >= file.blockStart && offset < blockEnd + READ_AHEAD / 4;
      const block = fill(
        file.descriptor,
        Buffer.allocUnsafe(sequential ? Math.max(length, READ_AHEAD) : length),
        offset,
      );
      if (length > READ_AHEAD) return block;
      file.block = block;
      file.blockStart = offset;
    }
    return file.block.subarray(offset - file.blockStart, offset - file.blockStart + length);
  }

  /** Keeps a copy of damaged bytes, and returns the problem to report. */
  setAside(segment: number, offset: number, bytes: Buffer, what: string, severity: "error" | "warning"): Problem {
    const name = `${segment}-${offset}.${severity === "error" ? "damaged" : "tail"}`;
    const hint = this.#keep(name, (copy) => writeFileAtomic(copy, bytes, 0o600));
    return new Problem("JOURNAL_DAMAGED", {
      at: { file: this.path(segment) },
      message: `${bytes.length} bytes at offset ${offset} ${what}.`,
      hint,
      severity,
    });
  }

  /** The same for a whole file, which takes no room until the journal is done with it. */
  setAsideWhole(segment: number, what: string): Problem {
    const hint = this.#keep(`${segment}.damaged`, (copy) => existsSync(copy) || linkSync(this.path(segment), copy));
    return new Problem("JOURNAL_DAMAGED", { at: { file: this.path(segment) }, message: `${what}.`, hint });
  }

  /** The same for the summary of a file that is gone. */
  setAsideSummary(segment: number): Problem {
    const hint = this.#keep(`${segment}-summary.damaged`, (copy) => renameSync(this.summaryPath(segment), copy));
    const message =
      "This file is missing, and what it held is lost or comes again. Does a job that removes old *.log files reach this folder?";
    return new Problem("JOURNAL_DAMAGED", { at: { file: this.path(segment) }, message, hint });
  }

  release(segment: number): void {
    const file = this.#open.get(segment);
    if (file) closeSync(file.descriptor);
    this.#open.delete(segment);
  }

  releaseAll(): void {
    for (const segment of this.#open.keys()) this.release(segment);
    this.releaseScratch();
  }

  releaseScratch(): void {
    this.#scratch = Buffer.alloc(0);
  }

  #keep(name: string, save: (copy: string) => unknown): string {
    const copy = join(this.folder, "damaged", name);
    try {
      mkdirSync(dirname(copy), { recursive: true });
      save(copy);
      return `A copy is kept in ${copy}; delete it once you have looked into it.`;
    } catch (error) {
      return `No copy could be kept: ${messageOf(error)}`;
    }
  }

  #file(segment: number): OpenFile {
    let file = this.#open.get(segment);
    if (file) return file;
    if (this.#open.size >= MAX_OPEN_FILES) this.release(this.#open.keys().next().value!);
    file = { descriptor: this.#openForReading(segment), block: Buffer.alloc(0), blockStart: 0 };
    this.#open.set(segment, file);
    return file;
  }

  /** Short of descriptors, it gives up one of its own. */
  #openForReading(segment: number): number {
    try {
      return openSync(this.path(segment), "r");
    } catch (error) {
      if (!isShortage(error)) throw error;
      const [oldest] = this.#open.keys();
      if (oldest === undefined) throw new Outage("The journal", error, undefined, { trouble: "cannot be read" });
      this.release(oldest);
      return this.#openForReading(segment);
    }
  }
}

function fill(descriptor: number, target: Buffer, position: number): Buffer {
  let filled = 0;
  for (let count = 1; count > 0 && filled < target.length; filled += count)
    count = readSync(descriptor, target, filled, target.length - filled, position + filled);
  return target.subarray(0, filled);
}
