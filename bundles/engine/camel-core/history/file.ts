// The history on disk: lines in a few files, of which the oldest gives way.
import { readFile } from "node:fs/promises";
import { RollingFile } from "caravanserai/internal";

/** Lines are written once there are this many bytes of them. */
export const USUAL_WRITE = 16 * 1024;

const FILES = 16;
const NEWLINE = 10;

export class HistoryFile {
  readonly #file: RollingFile;

  constructor(path: string) {
    this.#file = new RollingFile(path);
  }

  set size(bytes: number) {
    // A file rolls only after the write that fills it.
    this.#file.limits = { maxFileSize: bytes / FILES - 2 * USUAL_WRITE, maxFiles: FILES - 1 };
  }

  /** A full disk loses these lines, and must fail no message. */
  append(lines: Buffer): void {
    this.#file.write(lines);
  }

  close(): void {
    this.#file.close();
  }

  /** The content of each file, the newest first. */
  async *files(): AsyncIterable<Buffer> {
    for (let age = 0; age < FILES; age++) {
      const path = age === 0 ? this.#file.path : `${this.#file.path}.${age}`;
      const content = await readFile(path).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "ENOENT") throw error;
      });
      if (content) yield content;
    }
  }
}

/** The whole lines that hold this text, the last first. */
export function* linesWith(content: Buffer, text: string): Iterable<string> {
  const needle = Buffer.from(text);
  for (let found = content.lastIndexOf(needle); found >= 0;) {
    const start = content.lastIndexOf(NEWLINE, found) + 1;
    const end = content.indexOf(NEWLINE, found);
    if (end >= 0) yield content.toString("utf8", start, end);
    found = start === 0 ? -1 : content.lastIndexOf(needle, start - 1);
  }
}
