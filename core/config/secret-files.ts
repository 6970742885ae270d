import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { clock, isShortage } from "../internal/index.ts";

/** The files behind `${secret:NAME}` that something has looked for, each with the fingerprint that it had then. */
export type SecretFiles = Map<string, string>;

/** Empty for a file that is missing or closed to us. */
export function fingerprintOf(path: string): string {
  try {
    return createHash("sha256").update(readFileSync(path)).digest("hex");
  } catch (error) {
    if (isShortage(error)) throw error;
    return "";
  }
}

/** The fingerprints now, as one text, if any differs from what it was. */
export function rotationOf(files: SecretFiles): string | undefined {
  const now = [...files.keys()].map(fingerprintOf).join();
  return now === [...files.values()].join() ? undefined : now;
}

/** Whether one of them changed within `quietMs`, or is empty and changed within `emptyMs`. */
export function isBeingWritten(files: SecretFiles, quietMs: number, emptyMs: number): boolean {
  return [...files.keys()].some((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats !== undefined && Math.abs(clock.now() - stats.ctimeMs) < (stats.size === 0 ? emptyMs : quietMs);
  });
}
