// The errors that mean the machine has run out of something, and that end by themselves.

const SHORTAGES = new Map([
  ["ENOSPC", "the disk is full"],
  ["EDQUOT", "the disk is full"],
  ["EMFILE", "the process has no file descriptor left"],
  ["ENFILE", "the machine has no file descriptor left"],
  ["ENOMEM", "the machine is short of memory"],
]);

/** What a system call lacked, as in "the disk is full"; nothing for any other error. */
export function shortageOf(error: unknown): string | undefined {
  return SHORTAGES.get((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

export function isShortage(error: unknown): boolean {
  return shortageOf(error) !== undefined;
}
