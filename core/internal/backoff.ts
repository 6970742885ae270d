// The one back-off: how long to wait after a failure.

export interface BackoffPolicy {
  readonly firstMs: number;
  readonly longestMs: number;
  /** Each wait is this many times the one before. 2 by default; 1 keeps it the same. */
  readonly multiplier?: number;
  /** Each wait is longer or shorter by up to this share, so that clients who failed together do not return together. */
  readonly jitter?: number;
}

/** The wait after so many failures in a row, counted from 1. */
export function backoffDelay(policy: BackoffPolicy, failures: number): number {
  const { firstMs, longestMs, multiplier = 2, jitter = 0 } = policy;
  // Enough failures make the power infinite, and 0 times that is not a number.
  if (firstMs === 0) return 0;
  const grown = Math.min(longestMs, firstMs * multiplier ** (failures - 1));
  const spread = 1 + jitter * (2 * Math.random() - 1);
  return Math.round(Math.min(longestMs, grown * spread));
}

/** Counts the failures in a row of one thing. */
export class Backoff {
  readonly #policy: BackoffPolicy;
  #failures = 0;

  constructor(policy: BackoffPolicy) {
    this.#policy = policy;
  }

  get failures(): number {
    return this.#failures;
  }

  /** Counts a failure, and returns how long to wait. `leastMs` is what the other side asked for, as by Retry-After. */
  next(leastMs = 0): number {
    this.#failures++;
    return Math.max(leastMs, backoffDelay(this.#policy, this.#failures));
  }

  reset(): void {
    this.#failures = 0;
  }
}
