import type { Logger } from "caravanserai";
import { clock, LRUCache } from "caravanserai/internal";

const WARNING_GAP_MS = 10_000;

export interface Surroundings {
  readonly log: Pick<Logger, "warn" | "error">;
  /** Why sends are waiting, or `undefined` when none is. */
  blocked(reason: string | undefined): void;
}

/** What the broker tells its operator. */
export class Reporter {
  readonly #surroundings: Surroundings;
  readonly #blocked = new Map<object, string>();
  readonly #warnedAt = new LRUCache<string, number>({ max: 1000 });

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  readonly fault = (error: unknown): void =>
    this.#surroundings.log.error(error, "Unexpected failure in the broker or one of its clients");

  /** Calls a client's code, which must not be able to break off the broker's own work. */
  guard(action: () => unknown): void {
    try {
      action();
    } catch (error) {
      this.fault(error);
    }
  }

  /** The same, outside the caller's stack. */
  later(action: () => unknown): void {
    queueMicrotask(() => this.guard(action));
  }

  warnRarely(subject: string, message: string): void {
    const now = clock.monotonic();
    if (now - (this.#warnedAt.get(subject) ?? -Infinity) < WARNING_GAP_MS) return;
    this.#warnedAt.set(subject, now);
    this.#surroundings.log.warn("%s", message);
  }

  setBlocked(sender: object, reason: string | undefined): void {
    if (reason !== undefined) {
      this.#blocked.set(sender, reason);
      this.warnRarely(reason, `Sends are waiting because ${reason}.`);
    } else if (!this.#blocked.delete(sender)) {
      return;
    }
    this.#surroundings.blocked(this.#blocked.values().next().value);
  }
}
