import type { Scope } from "caravanserai";
import { flowClock, type Timer } from "caravanserai/internal";
import type { Consumer } from "../spi/component.ts";
import type { Schedule } from "./schedule.ts";

/** Waits are cut up so that a clock that is set, or a machine that slept, is noticed. */
const LONGEST_WAIT_MS = 60_000;

/** `due` is in milliseconds since 1970. It must not reject. */
type Fire = (due: number, count: number) => Promise<void> | undefined;

/** A source that fires on a schedule, one firing at a time. */
export class Ticker implements Consumer {
  count = 0;
  paused = true;
  readonly #schedule: Schedule;
  readonly #limit: number;
  readonly #fire: Fire;
  #lastDue: number | undefined;
  #due: number | undefined;
  #notBefore = -Infinity;
  #ended = false;
  #timer: Timer | undefined;
  #firing: Promise<void> | undefined;

  /** A `limit` of 0 means no end. */
  constructor(scope: Scope, schedule: Schedule, limit: number, fire: Fire) {
    this.#schedule = schedule;
    this.#limit = limit > 0 ? limit : Infinity;
    this.#fire = fire;
    scope.own("schedule", () => this.pause());
  }

  get ended(): boolean {
    return this.#ended;
  }

  resume(): void {
    this.paused = false;
    if (!this.#firing) this.#wait();
  }

  pause(): void {
    this.paused = true;
    this.#timer?.cancel();
  }

  /** The next firing comes no sooner than this. */
  postpone(ms: number): void {
    this.#notBefore = this.#now() + ms;
  }

  drain(): Promise<void> | undefined {
    return this.#firing;
  }

  busy(): boolean {
    return this.#firing !== undefined || (!this.#ended && (this.count === 0 || this.#limit < Infinity));
  }

  #now(): number {
    return this.#schedule.byTimeOfDay ? flowClock.now() : flowClock.monotonic();
  }

  #wait(): void {
    this.#timer?.cancel();
    const now = this.#now();
    if (this.count < this.#limit) this.#due ??= this.#schedule.next(this.#lastDue, now);
    this.#ended = this.#due === undefined;
    if (this.#due === undefined || this.paused) return;
    this.#due = Math.max(this.#due, this.#notBefore);
    if (this.#due > now) {
      this.#timer = flowClock.after(this.#due - now, () => this.#wake(), { recheckMs: LONGEST_WAIT_MS });
    } else {
      const immediate = setImmediate(() => this.#wake());
      this.#timer = { cancel: () => clearImmediate(immediate) };
    }
  }

  #wake(): void {
    const due = Math.max(this.#due!, this.#notBefore);
    const late = this.#now() - due;
    if (late < 0) return this.#wait();
    this.#lastDue = due;
    this.#due = undefined;
    this.count++;
    const dueTimeOfDay = this.#schedule.byTimeOfDay ? due : Math.round(flowClock.now() - late);
    this.#firing = Promise.resolve(this.#fire(dueTimeOfDay, this.count)).finally(() => {
      this.#firing = undefined;
      this.#wait();
    });
  }
}
