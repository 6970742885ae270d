// Resilience4j's rule: a circuit opens when too large a share of the latest calls has failed, or was slow.
import { flowClock } from "caravanserai/internal";
import { CallWindow, type WindowSize } from "./window.ts";

export type BreakerState = "CLOSED" | "OPEN" | "HALF_OPEN";

export interface BreakerRules {
  readonly window: WindowSize;
  /** Fewer calls in the window say nothing. */
  readonly leastCalls: number;
  readonly failedPercent: number;
  readonly slowPercent: number;
  readonly slowMs: number;
  readonly openMs: number;
  /** The calls that test the target once the circuit is half open. */
  readonly trialCalls: number;
  /** After this long half open it opens again; 0 for no limit. */
  readonly trialMs: number;
}

/** One stay in a state. A call counts only in the phase that let it in. */
export interface Phase {
  readonly state: BreakerState;
  readonly window: CallWindow;
  readonly leastCalls: number;
  /** By the monotonic clock. */
  readonly until: number;
  permits: number;
}

export class Breaker {
  readonly #rules: BreakerRules;
  readonly #changed: (state: BreakerState) => void;
  #phase: Phase;

  constructor(rules: BreakerRules, changed: (state: BreakerState) => void) {
    this.#rules = rules;
    this.#changed = changed;
    this.#phase = this.#newPhase("CLOSED");
  }

  get state(): BreakerState {
    return this.#phase.state;
  }

  /** How much longer all calls are kept away. */
  get openForMs(): number {
    const { state, until } = this.#phase;
    return state === "OPEN" ? Math.max(0, Math.ceil(until - flowClock.monotonic())) : 0;
  }

  /** Gives nothing if the call must stay away. One that is let in ends with `record` or `ignore`. */
  admit(): Phase | undefined {
    const { state, until } = this.#phase;
    if (state !== "CLOSED" && flowClock.monotonic() >= until) this.#enter(state === "OPEN" ? "HALF_OPEN" : "OPEN");
    const phase = this.#phase;
    if (phase.permits === 0) return undefined;
    phase.permits--;
    return phase;
  }

  /** The call says nothing of the target, so another may test it instead. */
  ignore(phase: Phase): void {
    phase.permits++;
  }

  record(phase: Phase, hasFailed: boolean, elapsedMs: number): void {
    if (phase !== this.#phase) return;
    const { failedPercent, slowPercent, slowMs } = this.#rules;
    phase.window.record(hasFailed, elapsedMs > slowMs);
    const { calls, failed, slow } = phase.window.total;
    if (calls < phase.leastCalls) return;
    if (failed * 100 >= failedPercent * calls || slow * 100 >= slowPercent * calls) this.#enter("OPEN");
    else if (phase.state === "HALF_OPEN") this.#enter("CLOSED");
  }

  #enter(state: BreakerState): void {
    this.#phase = this.#newPhase(state);
    this.#changed(state);
  }

  #newPhase(state: BreakerState): Phase {
    const { openMs, trialCalls, trialMs, leastCalls, window } = this.#rules;
    const size: WindowSize = state === "CLOSED" ? window : { size: trialCalls, unit: "calls" };
    return {
      state,
      window: new CallWindow(size),
      leastCalls: size.unit === "calls" ? Math.min(leastCalls, size.size) : leastCalls,
      until: flowClock.monotonic() + { CLOSED: Infinity, OPEN: openMs, HALF_OPEN: trialMs || Infinity }[state],
      permits: { CLOSED: Infinity, OPEN: 0, HALF_OPEN: trialCalls }[state],
    };
  }
}
