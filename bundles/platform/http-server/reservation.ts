import { budget, clock } from "caravanserai/internal";
import { HttpRefusal } from "./refusal.ts";

/** What the calls of one mount share. */
export class MountMemory {
  readonly account = budget.account("http");
  /** Half-read bodies could fill the budget and wait for each other. So one call at a time may go past it. */
  overdrawn: Reservation | undefined;
  /** The half-read ones that wait, oldest first. */
  readonly growing = new Set<Reservation>();
}

/** The bytes that one call holds of the budget. */
export class Reservation {
  readonly #shared: MountMemory;
  #bytes = 0;
  #waiting: AbortController | undefined;

  constructor(shared: MountMemory) {
    this.#shared = shared;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Holds exactly so many, room or not. */
  resize(bytes: number): void {
    const more = bytes - this.#bytes;
    this.#bytes = bytes;
    if (more >= 0) this.#shared.account.charge(more);
    else this.#shared.account.release(-more);
  }

  /** A call that has begun goes before those that wait to begin. */
  tryGrowTo(bytes: number): boolean {
    const shared = this.#shared;
    const hasBegun = this.#bytes > 0;
    const fits = hasBegun ? shared.account.fits(bytes - this.#bytes) : shared.account.hasRoom(bytes);
    if (!fits && hasBegun) shared.overdrawn ??= this;
    if (!fits && shared.overdrawn !== this) return false;
    this.resize(bytes);
    return true;
  }

  /** Waits for room. Rejects with a 503 after `maxWaitMs` (0 for never), or when it is released meanwhile. */
  async growTo(bytes: number, maxWaitMs: number): Promise<void> {
    const { account, growing } = this.#shared;
    const waiting = new AbortController();
    const timer = maxWaitMs > 0 ? clock.after(maxWaitMs, () => waiting.abort(), { background: true }) : undefined;
    const more = bytes - this.#bytes;
    this.#waiting = waiting;
    if (this.#bytes > 0) growing.add(this);
    try {
      await account.acquire(more, waiting.signal);
      this.#bytes += more;
    } catch {
      if (this.#waiting) this.tryGrowTo(bytes);
    }
    timer?.cancel();
    growing.delete(this);
    if (!this.#waiting) this.resize(0);
    this.#waiting = undefined;
    if (this.#bytes < bytes) throw new HttpRefusal(503, "Service Unavailable: memoryBudget is used up.");
  }

  release(): void {
    const shared = this.#shared;
    shared.growing.delete(this);
    this.#waiting?.abort();
    this.#waiting = undefined;
    this.resize(0);
    if (shared.overdrawn !== this) return;
    const [next] = shared.growing;
    shared.overdrawn = next;
    if (next) next.#waiting?.abort();
  }
}
