// Values that are not there: an error in most places, and expected before "!" and "??".
import { Problem } from "caravanserai";
import type { Expression, Run } from "./run.ts";

/** Made once, since an error's stack costs more than filling a small template. */
const EXPECTED = new Problem("TEMPLATE_FAILED", { at: { file: "template" }, message: "A value is missing." });

export function required({ read, scanner, start, end }: Expression): (run: Run) => unknown {
  return (run) => {
    const value = read(run);
    if (value !== undefined && value !== null) return value;
    if (run.tolerance > 0) throw EXPECTED;
    const written = scanner.text.slice(start, end).trim();
    throw new Problem("TEMPLATE_FAILED", {
      at: scanner.place(start),
      message: `${written} is null or missing.`,
      hint: `If it may be, write (${written})!"default", or ask <#if (${written})??>.`,
    });
  };
}

/** Within brackets, any step on the way may be missing. Without, only the last. */
export function optional({ read, isBracketed }: Expression): (run: Run) => unknown {
  if (!isBracketed) return read;
  return (run) => {
    run.tolerance++;
    try {
      return read(run);
    } catch (error) {
      if (error === EXPECTED) return undefined;
      throw error;
    } finally {
      run.tolerance--;
    }
  };
}

/** Runs `work` where a missing value is a failure with a message, whatever surrounds it. */
export function intolerant<T>(run: Run, work: () => T): T {
  const { tolerance } = run;
  run.tolerance = 0;
  try {
    return work();
  } finally {
    run.tolerance = tolerance;
  }
}
