import type { BundleContext } from "caravanserai";
import { explain } from "caravanserai/internal";
import type { Candidate, Term } from "./api.ts";

/** One candidate, and the term that it is in. Its changes run one after another. */
export class Seat {
  readonly name: string;
  /** From the call of `lead` until `standDown` has ended. */
  term: Term | undefined;
  /** After a failed `lead`, when it may stand again. */
  restsUntil = 0;
  readonly #ctx: BundleContext;
  readonly #candidate: Candidate;
  #turn: Promise<unknown> = Promise.resolve();
  #leaving: Promise<void> | undefined;

  constructor(ctx: BundleContext, name: string, candidate: Candidate) {
    this.name = name;
    this.#ctx = ctx;
    this.#candidate = candidate;
  }

  /** Resolves to whether it could. */
  lead(term: Term): Promise<boolean> {
    this.term = term;
    const led = (async () => this.#candidate.lead(term))()
      .then(() => undefined, explain)
      .then((reason) => {
        this.#ctx.setCondition(`lock ${this.name}`, reason);
        if (reason) this.#ctx.log.error("Cannot lead %s: %s", this.name, reason);
        else this.#ctx.log.info("This container now leads %s", this.name);
        return reason === undefined;
      });
    this.#turn = led;
    return led;
  }

  standDown(graceMs: number): Promise<void> {
    if (!this.term) return Promise.resolve();
    const deadline = graceMs > 0 ? AbortSignal.timeout(Math.ceil(graceMs)) : AbortSignal.abort();
    this.#leaving ??= this.#turn
      .then(() => this.#candidate.standDown(deadline))
      .catch((error: unknown) => {
        this.#ctx.log.error(error, "Giving up %s failed", this.name);
      })
      .then(() => {
        this.#ctx.log.info("This container no longer leads %s", this.name);
        this.term = undefined;
        this.#leaving = undefined;
      });
    return this.#leaving;
  }
}
