// Compiling the shipped bundles is the largest part of a start. So what V8 has compiled of each is kept for the next one.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { clock } from "../internal/index.ts";

/** V8 compiles a function when it is first called, so the script is saved once the start has called those that it needs. */
const SAVED_AFTER_MS = 2000;
const CHECKSUM_BYTES = 4;

/** V8 compares only the length of the source, and would run damaged bytecode. */
function checksumOf(source: string, bytecode: Uint8Array): number {
  return crc32(bytecode, crc32(source));
}

function load(file: string, source: string): Buffer | undefined {
  try {
    const stored = readFileSync(file);
    const bytecode = stored.subarray(CHECKSUM_BYTES);
    return stored.readUInt32BE() === checksumOf(source, bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function save(file: string, source: string, script: Script): void {
  try {
    const bytecode = script.createCachedData();
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32BE(checksumOf(source, bytecode));
    // Not its parents, which would bring back a home that has been removed meanwhile.
    if (!existsSync(dirname(file))) mkdirSync(dirname(file));
    writeFileSync(file, Buffer.concat([checksum, bytecode]));
  } catch {
    // A full or read-only cache costs only time.
  }
}

/** Gives the value of an expression. V8 itself refuses bytecode that another version or other flags have made. */
export function evaluateCached(source: string, filename: string, file: string): unknown {
  const cachedData = load(file, source);
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected)
    clock.after(SAVED_AFTER_MS, () => save(file, source, script), { background: true });
  return script.runInThisContext();
}
