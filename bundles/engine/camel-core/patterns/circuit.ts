import { Backoff, flowClock, type BackoffPolicy } from "caravanserai/internal";

export interface CircuitRules {
  /** How many failures in a row do not yet open the circuit. */
  readonly tolerated: number;
  /** How long calls are kept away after each of those. */
  readonly pauseMs: number;
  /** How long it stays open, and how that grows while it opens again with no success in between. */
  readonly open: BackoffPolicy;
}

/**
 * The state of a circuit breaker: it keeps calls away from a target for a while after that has failed. Once the time is
 * over the circuit is half open: a success closes it, and a failure opens it again. Its user says what counts as a failure.
 */
export class Circuit {
  readonly #rules: CircuitRules;
  readonly #openings: Backoff;
  #failures = 0;
  #openUntil = 0;

  constructor(rules: CircuitRules) {
    this.#rules = rules;
    this.#openings = new Backoff(rules.open);
  }

  /** How much longer calls are to be kept away; 0 when they may pass. */
  get openForMs(): number {
    return this.#openUntil === 0 ? 0 : Math.max(0, Math.ceil(this.#openUntil - flowClock.monotonic()));
  }

  succeeded(): void {
    this.#failures = 0;
    this.#openUntil = 0;
    this.#openings.reset();
  }

  /** Counts a failure. Returns for how long that has opened the circuit, or 0. */
  failed(): number {
    // Calls that were under way together fail together, and count as one.
    if (this.openForMs > 0) return 0;
    this.#failures++;
    if (this.#failures > this.#rules.tolerated) return this.trip();
    this.#openUntil = flowClock.monotonic() + this.#rules.pauseMs;
    return 0;
  }

  /** As `failed`, for a failure that is never tolerated. */
  trip(): number {
    if (this.openForMs > 0) return 0;
    const ms = this.#openings.next();
    this.#openUntil = flowClock.monotonic() + ms;
    return ms;
  }
}
