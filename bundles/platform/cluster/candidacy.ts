import type { BundleContext } from "caravanserai";
import { clock, explain, Mutex } from "caravanserai/internal";
import type { Candidate, Term } from "./api.ts";

/** One candidate, and the term that it is in. Its changes run one after another. */
export class Candidacy {
  readonly name: string;
  /** From the call of `lead` until `stepDown` has ended. */
  term: Term | undefined;
  /** After a failed `lead`, when it may try again. */
  retryAt = 0;
  readonly #ctx: BundleContext;
  readonly #candidate: Candidate;
  readonly #mutex = new Mutex();
  #leaving: Promise<void> | undefined;

  constructor(ctx: BundleContext, name: string, candidate: Candidate) {
    this.name = name;
    this.#ctx = ctx;
    this.#candidate = candidate;
  }

  /** Resolves to whether it could. */
  lead(term: Term): Promise<boolean> {
    this.term = term;
    return this.#mutex.run(async () => {
      try {
        await this.#candidate.lead(term);
        this.#ctx.setCondition(`lock ${this.name}`, undefined);
        this.#ctx.log.info("This container now leads %s", this.name);
        return true;
      } catch (error) {
        this.#ctx.setCondition(`lock ${this.name}`, explain(error));
        this.#ctx.log.error("Cannot lead %s: %s", this.name, explain(error));
        return false;
      }
    });
  }

  stepDown(graceMs: number): Promise<void> {
    if (!this.term) return Promise.resolve();
    this.#leaving ??= this.#leave(graceMs);
    return this.#leaving;
  }

  async #leave(graceMs: number): Promise<void> {
    const deadline = new AbortController();
    const timer = clock.after(graceMs, () => deadline.abort());
    if (graceMs <= 0) deadline.abort();
    try {
      await this.#mutex.run(() => this.#candidate.stepDown(deadline.signal));
    } catch (error) {
      this.#ctx.log.error(error, "Giving up %s failed", this.name);
    }
    timer.cancel();
    this.#ctx.log.info("This container no longer leads %s", this.name);
    this.term = undefined;
    this.#leaving = undefined;
  }
}
