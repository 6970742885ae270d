import { setTimeout as sleep } from "node:timers/promises";
import { clock, flowClock, parseDuration, SYSTEM_TIME } from "../../core/internal/index.ts";
import type { Timer, TimerOptions } from "../../core/internal/index.ts";

export interface TestClock {
  /** The time of day as the routes see it. */
  now(): Date;
  /** Lets that much time pass for routes and the broker, such as `"30d"`. Resolves when what fell due has run. */
  advance(time: string | number): Promise<void>;
}

export interface Activity {
  /** Grows whenever an exchange does something. */
  readonly progress: number;
  readonly inFlight: number;
}

interface Waiting {
  readonly due: number;
  readonly waitMs: number;
  readonly action: () => void;
  readonly options: TimerOptions;
  real: Timer | undefined;
}

/** A wait below this share of an advance is short. A poll each second must not make a month take millions of stops. */
const SHORT_SHARE = 1 / 1000;
const STOPS_FOR_SHORT_WAITS = 200;
/** How long nothing must happen before time moves on: with exchanges in flight, at the first stops, and at later ones. */
const QUIET_MS = { inFlight: 100, first: 20, later: 1 };
const FIRST_STOPS = 20;
/** Work that never rests must not hold time up. */
const LONGEST_STOP_MS = 2000;

export function millisecondsOf(time: string | number): number {
  let milliseconds = NaN;
  try {
    milliseconds = typeof time === "number" ? time : parseDuration(time);
  } catch {
    // Refused below, with the other wrong values.
  }
  if (Number.isFinite(milliseconds) && milliseconds >= 0) return milliseconds;
  throw new RangeError(`"${time}" is not a length of time such as 500ms, 5s or 30d.`);
}

/** Time that passes as the machine's does, and that a test can move ahead. A process has one, for all its containers. */
class MovableTime implements TestClock {
  readonly #waiting = new Set<Waiting>();
  readonly #containers = new Set<() => Activity | undefined>();
  #aheadMs = 0;
  /** Between the monotonic time and the time of day, on top of the machine's own difference. */
  #dayShiftMs = 0;
  /** During an advance, time stands still between its stops. */
  #standing: { monotonic: number; readonly dayOffset: number } | undefined;
  #restore: (() => void)[] = [];

  /** Returns the function to call when the container has stopped. */
  join(activity: () => Activity | undefined, startAt: Date | undefined): () => void {
    if (startAt && Number.isNaN(startAt.getTime())) throw new RangeError('The option "now" is not a date.');
    if (this.#containers.size === 0) this.#install();
    this.#containers.add(activity);
    if (startAt) this.#dayShiftMs += startAt.getTime() - this.#timeOfDay();
    return () => {
      if (!this.#containers.delete(activity) || this.#containers.size > 0) return;
      for (const restore of this.#restore) restore();
      this.#aheadMs = 0;
      this.#dayShiftMs = 0;
    };
  }

  now(): Date {
    return new Date(this.#timeOfDay());
  }

  async advance(time: string | number): Promise<void> {
    const span = millisecondsOf(time);
    if (this.#standing) throw new Error("The clock is already being advanced. Await that first.");
    // A request that the test has just sent begins its wait before the time passes.
    await this.#settle(QUIET_MS.first, undefined);
    const standing = this.#stand();
    const end = standing.monotonic + span;
    try {
      await this.#runUntil(end, span * SHORT_SHARE, standing);
    } finally {
      this.#resume(end);
    }
  }

  #install(): void {
    const now = (): number => this.#timeOfDay();
    this.#restore = [
      clock.use({ ...SYSTEM_TIME, now }),
      flowClock.use({ now, monotonic: () => this.#monotonic(), schedule: (...how) => this.#schedule(...how) }),
    ];
  }

  #monotonic(): number {
    return this.#standing?.monotonic ?? SYSTEM_TIME.monotonic() + this.#aheadMs;
  }

  #timeOfDay(): number {
    if (this.#standing) return Math.round(this.#standing.monotonic + this.#standing.dayOffset);
    return Math.round(SYSTEM_TIME.now() + this.#aheadMs + this.#dayShiftMs);
  }

  #schedule(waitMs: number, action: () => void, options: TimerOptions): Timer {
    const timer: Waiting = { due: this.#monotonic() + waitMs, waitMs, action, options, real: undefined };
    this.#waiting.add(timer);
    if (!this.#standing) this.#arm(timer, waitMs);
    return {
      cancel: () => {
        timer.real?.cancel();
        this.#waiting.delete(timer);
      },
    };
  }

  #arm(timer: Waiting, ms: number): void {
    timer.real = clock.after(ms, () => this.#fire(timer), timer.options);
  }

  #fire(timer: Waiting): void {
    if (this.#waiting.delete(timer)) timer.action();
  }

  #stand(): { monotonic: number } {
    // Whole milliseconds, so that waits which add up to the advance end within it.
    const monotonic = Math.ceil(this.#monotonic());
    this.#standing = { monotonic, dayOffset: this.#timeOfDay() - monotonic };
    for (const { real } of this.#waiting) real?.cancel();
    return this.#standing;
  }

  #resume(monotonic: number): void {
    const timeOfDay = monotonic + this.#standing!.dayOffset;
    this.#standing = undefined;
    this.#aheadMs = monotonic - SYSTEM_TIME.monotonic();
    this.#dayShiftMs = timeOfDay - SYSTEM_TIME.now() - this.#aheadMs;
    for (const timer of this.#waiting) this.#arm(timer, Math.max(0, timer.due - monotonic));
  }

  /** Stops at each timer in turn. Once short waits have had their stops, they end only where a long one does. */
  async #runUntil(end: number, shortMs: number, standing: { monotonic: number }): Promise<void> {
    let shortStops = STOPS_FOR_SHORT_WAITS;
    for (let stop = 0; ; stop++) {
      const counts = ({ waitMs }: Waiting): boolean => waitMs > shortMs || shortStops > 0;
      const next = this.#dueBy(end).find(counts);
      if (next && next.waitMs <= shortMs) shortStops--;
      // A long wait may end a millisecond early by the time of day, and wait again for that.
      else if (next) shortStops = Math.max(shortStops, 1);
      standing.monotonic = next ? Math.max(standing.monotonic, Math.ceil(next.due)) : end;
      const before = this.#activity().progress;
      for (const timer of this.#dueBy(standing.monotonic)) this.#fire(timer);
      await this.#settle(next && stop >= FIRST_STOPS ? QUIET_MS.later : QUIET_MS.first, before);
      if (!next && !this.#dueBy(end).some(counts)) return;
    }
  }

  #dueBy(moment: number): Waiting[] {
    return [...this.#waiting].filter(({ due }) => due <= moment).sort((first, second) => first.due - second.due);
  }

  #activity(): Activity {
    const all = [...this.#containers].flatMap((activity) => activity() ?? []);
    return {
      progress: all.reduce((sum, { progress }) => sum + progress, 0),
      inFlight: all.reduce((sum, { inFlight }) => sum + inFlight, 0),
    };
  }

  /** Waits until the routes have come to rest. Exchanges that have not moved since `before` wait for something else. */
  async #settle(quietMs: number, before: number | undefined): Promise<void> {
    const began = SYSTEM_TIME.monotonic();
    let seen = this.#activity().progress;
    let seenAt = began;
    for (let now = began; now - began < LONGEST_STOP_MS;) {
      await sleep(1);
      now = SYSTEM_TIME.monotonic();
      const { progress, inFlight } = this.#activity();
      if (progress !== seen) seenAt = now;
      seen = progress;
      if (now - seenAt >= (inFlight > 0 && progress !== before ? QUIET_MS.inFlight : quietMs)) return;
    }
  }
}

export const movableTime = new MovableTime();
