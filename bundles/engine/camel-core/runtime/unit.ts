import type { Synchronization, UnitOfWork } from "caravanserai/routes";
import type { Outcome } from "../spi/component.ts";
import { isOutage } from "caravanserai/values";

export const DONE: Outcome = { status: "done" };
const ABORTED: Outcome = { status: "aborted" };

function outcomeOf(error: unknown): Outcome {
  return error === undefined ? DONE : { status: isOutage(error) ? "outage" : "failed", error };
}

/**
 * The order of committing. The `journal` ones start together, which makes their writes one transaction with one flush.
 * `keys` are idempotent keys in other repositories, which must not be safe before the work that they stand for.
 */
export type Phase = "first" | "last" | "journal" | "keys";

function together(synchronizations: readonly Synchronization[], started: () => void): Synchronization[] {
  const commit = (): Promise<unknown> => {
    const flushes = synchronizations.map((synchronization) => synchronization.commit?.());
    started();
    return Promise.all(flushes);
  };
  const rollback = (error: unknown): Promise<unknown> =>
    Promise.all(synchronizations.map(async (synchronization) => synchronization.rollback?.(error)));
  return synchronizations.length === 0 ? [] : [{ commit, rollback }];
}

export class Unit implements UnitOfWork {
  redelivers = false;
  aborted = false;
  source: unknown;
  holds = 0;
  /** One of the holds is the first exchange's own, while it waits on its way. */
  routing = false;
  refusedCommit = false;
  /** Nothing has been added or held, so it can end without a promise. */
  plain = true;
  #resources: Map<unknown, unknown> | undefined;
  #phases: Record<Phase, Synchronization[]> | undefined;
  #cleanUps: (() => unknown)[] | undefined;
  #error: unknown;
  #wake: (() => void) | undefined;

  get heldBySteps(): boolean {
    return this.holds > Number(this.routing);
  }

  /** Some of its work becomes safe only when it ends. */
  get unfinished(): boolean {
    return this.heldBySteps || (this.#phases?.journal.length ?? 0) > 0;
  }

  get resources(): Map<unknown, unknown> {
    this.#resources ??= new Map();
    return this.#resources;
  }

  add(synchronization: Synchronization, phase: Phase = "first"): void {
    this.plain = false;
    (this.#phases ??= { first: [], last: [], journal: [], keys: [] })[phase].push(synchronization);
  }

  addLast(synchronization: Synchronization): void {
    this.add(synchronization, "last");
  }

  afterwards(action: () => unknown): void {
    this.plain = false;
    this.#cleanUps ??= [];
    this.#cleanUps.push(action);
  }

  hold(): (error?: unknown) => void {
    let held = true;
    this.plain = false;
    this.holds++;
    return (error) => {
      if (!held) return;
      held = false;
      this.#error ??= error;
      if (--this.holds === 0) this.#wake?.();
    };
  }

  abort(): void {
    this.aborted = true;
    this.#wake?.();
  }

  /** Waits for the holds, then commits or rolls back. `warn` gets what a rollback throws; `flushing` is told when only the disk is waited for. */
  async end(failure: unknown, warn: (error: unknown) => void, flushing: () => void): Promise<Outcome> {
    if (this.holds > 0 && !this.aborted)
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    if (!this.#phases) return this.aborted ? ABORTED : outcomeOf(failure ?? this.#error);
    const { first, last, journal, keys } = this.#phases;
    const pending = [...first, ...last, ...together(journal, flushing), ...keys];
    let error = failure ?? this.#error;
    let committed = 0;
    try {
      for (; error === undefined && !this.aborted && committed < pending.length; committed++)
        await pending[committed]!.commit?.();
    } catch (refusal) {
      error = refusal;
      this.refusedCommit = true;
    }
    for (const synchronization of pending.slice(committed)) {
      try {
        await synchronization.rollback?.(error);
      } catch (problem) {
        warn(problem);
      }
    }
    return this.aborted ? ABORTED : outcomeOf(error);
  }

  /** A turn later, so that whoever replies has opened what it needs. */
  cleanUp(warn: (error: unknown) => void): void {
    for (const action of this.#cleanUps?.splice(0) ?? [])
      setImmediate(() => {
        Promise.resolve().then(action).catch(warn);
      });
  }
}
