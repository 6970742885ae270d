import { clock, type Timer } from "./clock.ts";

/** Runs an action once nothing has happened for a time. It does not keep the process running. */
export class IdleTimer {
  readonly #ms: number;
  readonly #action: () => void;
  #touchedAt = 0;
  #timer: Timer | undefined;
  #cancelled = false;

  constructor(ms: number, action: () => void) {
    this.#ms = ms;
    this.#action = action;
    this.touch();
  }

  /** Starts the wait afresh, also after the action has run. Cheap enough for every packet. */
  touch(): void {
    this.#touchedAt = clock.monotonic();
    if (!this.#timer && !this.#cancelled) this.#checkAfter(this.#ms);
  }

  /** For good. */
  cancel(): void {
    this.#cancelled = true;
    this.#timer?.cancel();
  }

  #checkAfter(ms: number): void {
    this.#timer = clock.after(Math.ceil(ms), () => this.#check(), { background: true });
  }

  #check(): void {
    const left = this.#touchedAt + this.#ms - clock.monotonic();
    if (left > 0) return this.#checkAfter(left);
    this.#timer = undefined;
    this.#action();
  }
}
