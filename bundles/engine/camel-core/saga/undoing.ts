// A compensation knows its work by its options, such as an order's number, and runs in the background. A message that
// comes again has the same options, so its step must wait, or the old saga would undo the work of the new one.
import { Outage } from "caravanserai/internal";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import { withinTime } from "../runtime/time-limit.ts";

/** Long enough for all tries of one compensation. */
const PATIENCE_MS = 10_000;
/** An outage that asks for a wait is never taken for the message's fault. */
const PAUSE_MS = 1000;

interface Compensated {
  readonly id: string;
  readonly subjects: readonly string[];
  readonly waiters: Set<() => void>;
}

function ending({ waiters }: Compensated, { unit }: RouteExchange): Promise<void> {
  return new Promise((resolve) => {
    waiters.add(resolve);
    unit.onAbort(() => waiters.delete(resolve));
  });
}

/** The sagas that are being compensated, by the subjects of their steps. */
export class Undoing {
  readonly #byId = new Map<string, Compensated>();
  readonly #bySubject = new Map<string, Set<Compensated>>();

  begin(id: string, subjects: readonly string[]): void {
    const saga = { id, subjects, waiters: new Set<() => void>() };
    this.#byId.set(id, saga);
    for (const subject of subjects) this.#bySubject.set(subject, (this.#bySubject.get(subject) ?? new Set()).add(saga));
  }

  end(id: string): void {
    const saga = this.#byId.get(id);
    if (!saga) return;
    this.#byId.delete(id);
    for (const subject of saga.subjects) {
      const sagas = this.#bySubject.get(subject);
      sagas?.delete(saga);
      if (sagas?.size === 0) this.#bySubject.delete(subject);
    }
    for (const wake of saga.waiters) wake();
  }

  /** Waits for those that are being compensated now, other than the exchange's own. */
  waitFor(subject: string, ownId: string, x: RouteExchange): Wait {
    if (this.#bySubject.size === 0) return undefined;
    const earlier = [...(this.#bySubject.get(subject) ?? [])].filter(({ id }) => id !== ownId);
    if (earlier.length === 0) return undefined;
    const allEnding = async (copy: RouteExchange): Promise<void> => {
      await Promise.all(earlier.map((saga) => ending(saga, copy)));
    };
    const timeIsUp = (): Error =>
      new Outage(`The saga ${earlier[0]!.id}`, "it has the same options, and would undo this step.", undefined, {
        trouble: "is still being compensated",
        retryAfterMs: PAUSE_MS,
        computed: true,
      });
    return withinTime(x.copy(), allEnding, PATIENCE_MS, timeIsUp);
  }
}
