// The errors that mean the machine has run out of something, and that end by themselves.

import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";

const ENOUGH_DESCRIPTORS = 16;

export const DISK_FULL = "the disk is full";

const SHORTAGES = new Map([
  ["ENOSPC", DISK_FULL],
  ["EDQUOT", DISK_FULL],
  ["EFBIG", "a file has reached the largest size that the process may write"],
  ["EMFILE", "the process has no file descriptor left"],
  ["ENFILE", "the machine has no file descriptor left"],
  ["ENOMEM", "the machine is short of memory"],
]);

/** What a system call lacked, as in "the disk is full"; nothing for any other error. */
export function shortageOf(error: unknown): string | undefined {
  const { code = "", name, cause } = (error ?? {}) as NodeJS.ErrnoException;
  // A problem has a code of its own, and the system's error as its cause.
  return SHORTAGES.get(code) ?? (name === "Problem" ? shortageOf(cause) : undefined);
}

/**
 * Throws unless a few files can be opened. Node remembers a module that it could not read as broken, so call it before
 * one is loaded.
 */
export function requireDescriptors(): void {
  const opened: number[] = [];
  try {
    while (opened.length < ENOUGH_DESCRIPTORS) opened.push(openSync(devNull, "r"));
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

export function isShortage(error: unknown): boolean {
  return shortageOf(error) !== undefined;
}
