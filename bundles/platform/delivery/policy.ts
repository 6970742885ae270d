// The failure policy: what becomes of a message after a try, and how long an unwell target is left alone.
import { backoffDelay, isOutage, isPermanent, type BackoffPolicy, type Outage } from "caravanserai/internal";

/**
 * How a try ended. Only `failed` counts against a message's tries; after `outage` and `aborted`, give it back
 * uncounted.
 */
export interface Outcome {
  readonly status: "done" | "failed" | "outage" | "aborted";
  readonly error?: unknown;
  /** With `failed`: earlier tries that were taken for outages, and count after all. */
  readonly uncountedTries?: number;
}

export interface RetryPolicy {
  /** The tries after the first; -1 is for ever. */
  readonly maximum: number;
  /** The wait after this many failures, in milliseconds. */
  delay(failures: number): number;
}

export type Fate = "acknowledge" | "giveBack" | "retry" | "park";

export const DEFAULT_RETRY: RetryPolicy = { maximum: 6, delay: () => 1000 };

const AFTER_OUTAGE: BackoffPolicy = { firstMs: 500, longestMs: 10_000 };
/** Servers lock an account, or ban an address, after a few refused logins in a short time. */
const AFTER_REFUSED_LOGIN: BackoffPolicy = { firstMs: 2000, multiplier: 4, longestMs: 300_000 };

export function outcomeOf(error: unknown): Outcome {
  if (error === undefined) return { status: "done" };
  return { status: isOutage(error) ? "outage" : "failed", error };
}

/** `tries` counts the message's failures, this one included. */
export function fateOf({ status, error, uncountedTries = 0 }: Outcome, tries: number, { maximum }: RetryPolicy): Fate {
  if (status === "done") return "acknowledge";
  if (status !== "failed") return "giveBack";
  if (isPermanent(error)) return "park";
  return maximum >= 0 && tries + uncountedTries > maximum ? "park" : "retry";
}

export interface OutageBackoff {
  /** Counts an outage, and returns how long to wait. */
  next(outage: Outage): number;
  reset(): void;
}

/** The waits of one target. `usual` serves unless the target asked for longer, or refused the login. */
export function outageBackoff(usual: BackoffPolicy = AFTER_OUTAGE): OutageBackoff {
  let outages = 0;
  let refusedLogins = 0;
  return {
    next({ refusedLogin, retryAfterMs }) {
      const wait = refusedLogin ? backoffDelay(AFTER_REFUSED_LOGIN, ++refusedLogins) : backoffDelay(usual, ++outages);
      // An outage is told by its name, so a bundle's own may lack the field.
      return retryAfterMs > wait ? retryAfterMs : wait;
    },
    reset() {
      outages = 0;
      refusedLogins = 0;
    },
  };
}
