/** Where in a user's file something stands. Lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
}

export interface ProblemDetails {
  /** The root cause, in one line. */
  readonly message: string;
  readonly at?: Place;
  /** What to do next. */
  readonly hint?: string;
  /** How the cause was reached, one step a line. */
  readonly chain?: readonly string[];
  readonly severity?: "error" | "warning";
  readonly cause?: unknown;
}

/** An error with a code, a place and a remedy. Recognise one with `isProblem`, never with `instanceof`. */
export class Problem extends Error {
  override readonly name: string = "Problem";
  readonly code: string;
  readonly at: Place | undefined;
  readonly hint: string | undefined;
  readonly chain: readonly string[];
  readonly severity: "error" | "warning";

  constructor(code: string, details: ProblemDetails) {
    super(details.message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.at = details.at;
    this.hint = details.hint;
    this.chain = details.chain ?? [];
    this.severity = details.severity ?? "error";
  }
}

/**
 * Thrown from `prepare` or `start` when something is missing that may yet arrive. The bundle shows as Waiting with
 * this reason, and is tried again whenever a bundle, service or configuration appears.
 */
export class Unmet extends Problem {
  override readonly name: string = "Unmet";
}

export function isProblem(error: unknown): error is Problem {
  return isUnmet(error) || (error as Error | undefined)?.name === "Problem";
}

export function isUnmet(error: unknown): error is Unmet {
  return (error as Error | undefined)?.name === "Unmet";
}
