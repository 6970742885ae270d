import {
  closeSync,
  fdatasync,
  fdatasyncSync,
  mkdirSync,
  openSync,
  rmSync,
  statfsSync,
  statSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { clock, isShortage } from "caravanserai/internal";

/** The calls whose failure the journal has to survive. */
export interface Device {
  write(descriptor: number, bytes: Buffer, position: number): void;
  flush(descriptor: number, done: (error: Error | null) => void): void;
  flushSync(descriptor: number): void;
  freeBytes(folder: string): number;
}

export const realDevice: Device = {
  write(descriptor, bytes, position) {
    for (let written = 0; written < bytes.length;)
      written += writeSync(descriptor, bytes, written, bytes.length - written, position + written);
  },
  flush: (descriptor, done) => fdatasync(descriptor, done),
  flushSync: (descriptor) => fdatasyncSync(descriptor),
  freeBytes(folder) {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize;
  },
};

export function isDiskFull(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG";
}

const RESERVE_BYTES = 4 << 20;
const RESERVE_RETRY_MS = 250;
const BYTES_BETWEEN_LOOKS = 1 << 20;

/** Keeps room for removals: new work stops short of a full disk, and a reserve file is given up if others fill it. */
export class Disk {
  readonly folder: string;
  readonly device: Device;
  readonly reserveBytes: number;
  readonly #reserveFile: string;
  #reserved = false;
  #reserveFailedAt = -Infinity;
  #allowance = 0;
  #unwritten = 0;
  /** The last look found no room. */
  short = false;

  constructor(folder: string, device = realDevice, reserveBytes = RESERVE_BYTES) {
    this.folder = folder;
    this.device = device;
    this.reserveBytes = reserveBytes;
    this.#reserveFile = join(folder, ".reserve");
  }

  hasRoom(bytes: number): boolean {
    if (bytes <= this.#allowance) return true;
    const spare = this.keepReserve() ? this.#free() - this.#unwritten - this.reserveBytes / 2 : -1;
    this.#allowance = Math.min(spare, BYTES_BETWEEN_LOOKS);
    this.short = bytes > spare;
    return !this.short;
  }

  appended(bytes: number): void {
    this.#allowance -= bytes;
    this.#unwritten += bytes;
  }

  written(bytes: number): void {
    this.#unwritten -= bytes;
  }

  /** Whether the reserve is in place; makes it if there is room. */
  keepReserve(): boolean {
    if (this.#reserved) return true;
    if (clock.monotonic() - this.#reserveFailedAt < RESERVE_RETRY_MS) return false;
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      if (statSync(this.#reserveFile, { throwIfNoEntry: false })?.size !== this.reserveBytes) {
        if (this.#free() < this.reserveBytes * 1.5) return false;
        this.#writeReserve();
      }
      this.#reserved = true;
    } catch (error) {
      if (!isShortage(error)) throw error;
      this.giveUpReserve();
    }
    return this.#reserved;
  }

  giveUpReserve(): void {
    rmSync(this.#reserveFile, { force: true });
    this.#reserved = false;
    this.#reserveFailedAt = clock.monotonic();
    this.#allowance = -1;
    this.short = true;
  }

  #free(): number {
    return this.device.freeBytes(this.folder);
  }

  #writeReserve(): void {
    const block = Buffer.alloc(Math.min(this.reserveBytes, 1 << 16), 0xa5);
    const descriptor = openSync(this.#reserveFile, "w", 0o600);
    try {
      for (let at = 0; at < this.reserveBytes; at += block.length) this.device.write(descriptor, block, at);
    } finally {
      closeSync(descriptor);
    }
  }
}
