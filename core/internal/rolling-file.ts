import { closeSync, existsSync, fstatSync, mkdirSync, openSync, renameSync, writeSync } from "node:fs";
import { dirname } from "node:path";

/** Writes synchronously, so that the last lines before a crash are on file. */
export class RollingFile {
  limits = { maxFileSize: Infinity, maxFiles: 1 };
  #descriptor: number | undefined;
  #size = 0;
  /** A full disk took only the start of the last line. */
  #torn = false;

  constructor(readonly path: string) {}

  /**
   * Returns whether the file took the whole line. It never throws: a shortage must not fail the work that was being
   * logged. Bytes must bring their own line ends.
   */
  write(line: string | Buffer): boolean {
    try {
      if (this.#size >= this.limits.maxFileSize) this.#roll();
      if (this.#descriptor === undefined) {
        mkdirSync(dirname(this.path), { recursive: true });
        this.#descriptor = openSync(this.path, "a");
        this.#size = fstatSync(this.#descriptor).size;
      }
      const whole = typeof line === "string" ? Buffer.from(`${line}\n`) : line;
      const bytes = this.#torn ? Buffer.concat([Buffer.from("\n"), whole]) : whole;
      const written = writeSync(this.#descriptor, bytes);
      this.#size += written;
      this.#torn = written < bytes.length;
      return !this.#torn;
    } catch {
      // To make room, an operator may delete the file, and its space is freed only once it is closed.
      this.close();
      return false;
    }
  }

  close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    this.#size = 0;
    try {
      if (descriptor !== undefined) closeSync(descriptor);
    } catch {
      // A network file system reports a failed write here. The descriptor is free all the same.
    }
  }

  #roll(): void {
    this.close();
    for (let age = this.limits.maxFiles; age >= 1; age--) {
      const newer = age === 1 ? this.path : `${this.path}.${age - 1}`;
      if (existsSync(newer)) renameSync(newer, `${this.path}.${age}`);
    }
  }
}
