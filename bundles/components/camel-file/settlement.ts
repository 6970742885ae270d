import { explain, messageOf } from "caravanserai/internal";
import { isValidationError, type Outcome } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { Inbox } from "./inbox.ts";
import { doneFileFor, moveKeepingBoth, type FoundFile } from "./names.ts";
import { versionOf } from "./store.ts";

/** What becomes of a claimed file once its work has ended. A step that the store refuses is tried again at each scan. */
export class Settlement {
  /** Where the file is now. */
  place: string;
  obstacle: string | undefined;
  readonly #inbox: Inbox;
  readonly #file: FoundFile;
  readonly #x: Exchange;
  readonly #label: string;
  #steps: (() => unknown)[] = [];

  constructor(inbox: Inbox, file: FoundFile, x: Exchange) {
    this.#inbox = inbox;
    this.#file = file;
    this.#x = x;
    this.#label = inbox.store.prefix + file.path;
    this.place = file.path;
  }

  settle(outcome: Outcome): Promise<void> {
    // After a drain's deadline the claim has been given up, and the file may be another's by now.
    if (this.#inbox.claims.closed) return Promise.resolve();
    this.#steps = [this.#endingFor(outcome), () => this.#inbox.claims.release(this.#file.path)];
    return this.retry();
  }

  async retry(): Promise<void> {
    const inbox = this.#inbox;
    const wasStuck = inbox.unfinished.delete(this.#file.path);
    try {
      for (; this.#steps.length > 0; this.#steps.shift()) await this.#steps[0]!();
    } catch (error) {
      this.obstacle = `${this.#label} has been read, but cannot be put away: ${messageOf(error)}`;
      if (!wasStuck) inbox.site.log.error("%s", this.obstacle);
      inbox.unfinished.set(this.#file.path, this);
    }
    if (this.obstacle !== undefined) inbox.showUnfinished();
  }

  #endingFor({ status, error }: Outcome): () => Promise<void> {
    if (status !== "done" && status !== "failed") return () => this.#putBack();
    const { move, moveFailed } = this.#inbox.plan;
    let target: string | undefined;
    try {
      target = (status === "done" ? move : moveFailed)?.pathFor(this.#file, this.#x);
    } catch (refusal) {
      // The name came from this message, so no further try would give a better one.
      return this.#afterFailure(error ?? refusal, undefined, true);
    }
    // Content that is malformed or invalid will be so next time too.
    return status === "done" ? () => this.#finish(target) : this.#afterFailure(error, target, isValidationError(error));
  }

  /** False when a step took the file away, or its writer went on: then what is there now has not been read. */
  async #isAsRead(): Promise<boolean> {
    const now = await this.#inbox.store.stat(this.place);
    if (!now) return false;
    if (versionOf(now) === versionOf(this.#file)) return true;
    this.#inbox.site.log.warn(
      "%s changed while it was read, and will be read again. Raise readLockCheckInterval, or use doneFileName.",
      this.#label,
    );
    await this.#putBack();
    return false;
  }

  async #finish(target: string | undefined): Promise<void> {
    const { store, options, plan, memory, readiness } = this.#inbox;
    if (!(await this.#isAsRead())) return;
    await memory.note(this.#file);
    if (options.delete) await store.remove(this.place);
    else if (target !== undefined) {
      await moveKeepingBoth(store, this.place, target);
      this.#inbox.archived.add(this.#file, target);
    }
    if (!options.noop || plan.idempotent) readiness.forget(this.#file.path);
    if (!options.noop) this.#steps.splice(1, 0, () => this.#removeDoneFile());
  }

  async #removeDoneFile(): Promise<void> {
    const { store, options, awaitingDone } = this.#inbox;
    if (options.doneFileName === undefined) return;
    const done = doneFileFor(options.doneFileName, this.#file.path);
    awaitingDone.get(done)?.delete(this.#file.path);
    if (!awaitingDone.get(done)?.size) await store.remove(done);
  }

  async #putBack(): Promise<void> {
    const { store } = this.#inbox;
    if (this.place === this.#file.path || !(await store.stat(this.place))) return;
    await moveKeepingBoth(store, this.place, this.#file.path);
    this.place = this.#file.path;
  }

  #afterFailure(error: unknown, target: string | undefined, hopeless: boolean): () => Promise<void> {
    const { store, options, parking, readiness, site } = this.#inbox;
    const sighting = readiness.of(this.#file);
    const attempts = ++sighting.attempts;
    const reason = explain(error).replaceAll(/\n\s*/g, " ");
    return async () => {
      if (!(await this.#isAsRead())) return;
      if (target !== undefined) {
        await moveKeepingBoth(store, this.place, target);
        site.log.warn("%s failed, and is moved to %s: %s", this.#label, target, reason);
        readiness.forget(this.#file.path);
        this.#steps.splice(1, 0, () => this.#removeDoneFile());
        return;
      }
      if (attempts < options.maxAttempts && !hopeless) {
        await this.#putBack();
        const wait = readiness.backOff(sighting);
        return site.log.warn(
          "%s failed on try %d of %d, and is tried again in %d ms: %s",
          this.#label,
          attempts,
          options.maxAttempts,
          wait,
          reason,
        );
      }
      if (options.noop) await this.#putBack();
      const id = await parking.park(this.#file, this.place, attempts, reason);
      readiness.forget(this.#file.path);
      site.log.error('%s is parked until "file:replay %s": %s', this.#label, id, reason);
      await this.#inbox.recount();
    };
  }
}
