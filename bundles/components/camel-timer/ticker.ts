import type { Scope } from "caravanserai";
import type { Consumer } from "caravanserai/camel-core";
import type { Schedule } from "./schedule.ts";

/** Waits are cut up so that a clock that is set, or a machine that slept, is noticed. */
const LONGEST_WAIT = 60_000;

/** A source that fires on a schedule, one firing at a time. `fire` must not reject. */
export class Ticker implements Consumer {
  count = 0;
  paused = true;
  readonly #schedule: Schedule;
  readonly #limit: number;
  readonly #fire: (due: number, count: number) => Promise<void> | undefined;
  #lastDue: number | undefined;
  #due: number | undefined;
  #ended = false;
  #cancel: (() => void) | undefined;
  #firing: Promise<void> | undefined;

  /** A `limit` of 0 means no end. */
  constructor(
    scope: Scope,
    schedule: Schedule,
    limit: number,
    fire: (due: number, count: number) => Promise<void> | undefined,
  ) {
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
    this.#cancel?.();
  }

  drain(): Promise<void> | undefined {
    return this.#firing;
  }

  busy(): boolean {
    return this.#firing !== undefined || (!this.#ended && (this.count === 0 || this.#limit < Infinity));
  }

  #wait(): void {
    this.#cancel?.();
    const now = Date.now();
    if (this.count < this.#limit) this.#due ??= this.#schedule(this.#lastDue, now);
    this.#ended = this.#due === undefined;
    if (this.#due === undefined || this.paused) return;
    if (this.#due > now) {
      const timer = setTimeout(() => this.#wake(), Math.min(this.#due - now, LONGEST_WAIT));
      this.#cancel = () => clearTimeout(timer);
    } else {
      const immediate = setImmediate(() => this.#wake());
      this.#cancel = () => clearImmediate(immediate);
    }
  }

  #wake(): void {
    if (this.#due! > Date.now()) return this.#wait();
    this.#lastDue = this.#due;
    this.#due = undefined;
    this.#firing = Promise.resolve(this.#fire(this.#lastDue!, ++this.count)).finally(() => {
      this.#firing = undefined;
      this.#wait();
    });
  }
}
