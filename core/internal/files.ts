import { randomUUID } from "node:crypto";
import {
  closeSync,
  fsync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
  type NoParamCallback,
} from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";

/** Node has four threads for files unless it is told otherwise, and the journal needs one of them. */
const FLUSHES_AT_ONCE = Math.max(1, (Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? "", 10) || 4) - 1);

/** Makes a file's content, or a folder's entries, survive a power cut. */
export function flushPath(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

const flushInPool = promisify((descriptor: number, done: NoParamCallback) => fsync(descriptor, done));
const inFlushSlot = pLimit(FLUSHES_AT_ONCE);

/** Flushes an open file off the main thread. However many wait, they leave a thread for other work. */
export function flushDescriptor(descriptor: number): Promise<void> {
  return inFlushSlot(flushInPool, descriptor);
}

/** Like `flushPath`, off the main thread. */
export async function flushInBackground(path: string): Promise<void> {
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Flushes many files and folders off the main thread, several at a time so that they share the disk's flushes. */
export async function flushAll(paths: readonly string[]): Promise<void> {
  await pLimit(FLUSHES_AT_ONCE).map(paths, flushInBackground);
}

function temporaryBeside(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return join(dirname(path), `.${basename(path)}.${randomUUID()}.tmp`);
}

/** Like `writeFileAtomic`, with the flushes off the main thread. Run one at a time for a path. */
export async function replaceFile(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
  const temporary = temporaryBeside(path);
  try {
    writeFileSync(temporary, content, { mode });
    await flushAll([temporary]);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
  await flushInBackground(dirname(path));
}

/** Replaces a file whole or not at all, and flushes it. */
export function writeFileAtomic(path: string, content: string | Uint8Array, mode?: number): void {
  const temporary = temporaryBeside(path);
  try {
    writeFileSync(temporary, content, { mode, flush: true });
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
  flushPath(dirname(path));
}

export function isInside(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return fromFolder !== ".." && !fromFolder.startsWith(`..${sep}`) && !isAbsolute(fromFolder);
}
