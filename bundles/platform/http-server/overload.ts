// Tells when one path gets more calls than it can serve, and then limits how many it has in flight.
// It goes by times alone, so the calls may wait for anything: the thread, a throttle, a pool or a back end.

/** Calls are judged in periods that are at least this long, and have at least this many served. */
const PERIOD_MS = 100;
const PERIOD_CALLS = 4;
/** A burst or a stall makes a backlog once. Overload makes it grow: twice by a little, or once by much. */
const SOME_GROWTH = 1.1;
const MUCH_GROWTH = 1.3;
/** Fewer calls than this pile up by chance, at a route that keeps up. */
const LEAST_BACKLOG = 20;
/** In a queue all wait about as long. Where the quickest takes less than this share of the mean, times just differ. */
const LEAST_EVENNESS = 0.7;
const LEAST_LIMIT = 2;
/** The limit is lifted when it has refused nobody for this long. */
const CALM_MS = 3000;

/** A backlog, as it was when it last grew. */
interface Backlog {
  readonly at: number;
  readonly inFlight: number;
  readonly quickestMs: number;
  readonly hasGrown: boolean;
}

class Period {
  readonly startedAt: number;
  served = 0;
  abandoned = 0;
  quickestMs = Infinity;
  totalMs = 0;
  wasIdle = false;

  constructor(startedAt: number) {
    this.startedAt = startedAt;
  }

  get meanMs(): number {
    return this.totalMs / this.served;
  }
}

export class OverloadLimit {
  /** A backlog counts as begun, or as grown, when it delays even the quickest call by this much more. */
  readonly #stepMs: number;
  /** The delay that the limit aims at: enough of a backlog for the route never to stand idle. */
  readonly #wantedDelayMs: number;
  readonly #onChange: (limit: number | undefined) => void;
  #inFlight = 0;
  #limit = Infinity;
  #period = new Period(-Infinity);
  #backlog: Backlog | undefined;
  /** What a call takes when it need not wait. */
  #baseMs = Infinity;
  /** Only calls that came after the present limit was reached show its effect. */
  #timesFrom = -Infinity;
  #lastRefusalAt = -Infinity;
  /** The mean time of a call before the limit was halved, until the effect of that is known. */
  #beforeHalvingMs: number | undefined;

  /** `onChange` is told when overload begins, and when it is over. */
  constructor(maxWaitMs: number, onChange: (limit: number | undefined) => void) {
    this.#stepMs = maxWaitMs * 0.1;
    this.#wantedDelayMs = maxWaitMs * 0.3;
    this.#onChange = onChange;
  }

  /** Whether a new call is one too many. */
  refuses(now: number): boolean {
    if (this.#limit === Infinity) return false;
    if (now - this.#lastRefusalAt > CALM_MS) this.#lift(now);
    if (this.#inFlight < this.#limit) return false;
    this.#lastRefusalAt = now;
    this.#timesFrom = Math.min(this.#timesFrom, now);
    return true;
  }

  enter(): void {
    this.#inFlight++;
  }

  /** `abandoned` says that its caller gave up waiting. */
  leave(abandoned: boolean): void {
    this.#inFlight--;
    if (this.#inFlight === 0) this.#period.wasIdle = true;
    if (abandoned) this.#period.abandoned++;
  }

  /** Learns from a call that has left with success. */
  served(enteredAt: number, now: number): void {
    const period = this.#period;
    if (enteredAt < this.#timesFrom) return;
    period.served++;
    period.totalMs += now - enteredAt;
    period.quickestMs = Math.min(period.quickestMs, now - enteredAt);
    if (period.served < PERIOD_CALLS || now - period.startedAt < PERIOD_MS) return;
    this.#period = new Period(now);
    if (this.#limit !== Infinity) this.#adjust(period.meanMs, now);
    else if (this.#showsOverload(period, now)) this.#begin(period.meanMs, now);
  }

  get #goalMs(): number {
    return this.#baseMs + Math.max(this.#wantedDelayMs, this.#baseMs / 4);
  }

  /** A route that is merely slow takes a steady time, with a steady number in flight. In overload both keep growing. */
  #showsOverload({ served, abandoned, quickestMs, meanMs, wasIdle }: Period, now: number): boolean {
    const inFlight = this.#inFlight;
    const last = this.#backlog;
    const isCalm = last !== undefined && now - last.at > Math.max(CALM_MS, 3 * last.quickestMs);
    this.#baseMs = wasIdle || isCalm ? meanMs : Math.min(this.#baseMs, meanMs);
    const stepMs = Math.max(this.#stepMs, this.#baseMs / 4);
    const isQueue = quickestMs > this.#baseMs + stepMs && quickestMs > meanMs * LEAST_EVENNESS;
    if (!isQueue || (last && quickestMs < last.quickestMs * LEAST_EVENNESS)) {
      this.#backlog = undefined;
      return false;
    }
    // Callers who give up keep the backlog from growing.
    if (abandoned > served / 2) return true;
    if (last && (quickestMs < last.quickestMs + stepMs || inFlight <= last.inFlight * SOME_GROWTH)) return false;
    this.#backlog = { at: now, inFlight, quickestMs, hasGrown: last !== undefined };
    if (!last || inFlight < LEAST_BACKLOG) return false;
    return last.hasGrown || inFlight > last.inFlight * MUCH_GROWTH;
  }

  #begin(meanMs: number, now: number): void {
    // Those in flight will take longer than those who have just been served.
    const share = this.#goalMs / meanMs / 2;
    this.#setLimit(this.#inFlight * Math.max(1 / 4, Math.min(share, 1)));
    this.#lastRefusalAt = now;
    this.#onChange(this.#limit);
  }

  #adjust(meanMs: number, now: number): void {
    const beforeHalvingMs = this.#beforeHalvingMs;
    this.#beforeHalvingMs = undefined;
    if (meanMs < this.#goalMs * 0.75) {
      this.#setLimit(this.#limit * Math.min(1.5, this.#goalMs / meanMs));
    } else if (meanMs < this.#goalMs * 1.5) {
      return;
    } else if (beforeHalvingMs === undefined || meanMs < beforeHalvingMs * 0.8) {
      this.#beforeHalvingMs = meanMs;
      this.#setLimit(this.#limit / 2);
    } else {
      // Half as many calls were no quicker. So the time is the route's own, and not a wait.
      this.#baseMs = meanMs;
      this.#lift(now);
    }
  }

  #setLimit(limit: number): void {
    this.#limit = Math.max(LEAST_LIMIT, Math.ceil(limit));
    this.#timesFrom = Infinity;
  }

  #lift(now: number): void {
    this.#limit = Infinity;
    this.#timesFrom = -Infinity;
    this.#period = new Period(now);
    this.#backlog = undefined;
    this.#beforeHalvingMs = undefined;
    this.#onChange(undefined);
  }
}
