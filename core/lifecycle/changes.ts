import { Problem } from "../api/index.ts";
import { clock, isShortage, type Timer } from "../internal/index.ts";
import type { Bundle } from "./bundle.ts";
import type { Change } from "./change.ts";
import { Reconciler, SERVICE_CHANGE } from "./reconciler.ts";
import { Starter } from "./starter.ts";
import { Stopper } from "./stopper.ts";
import { Transaction, type Outcome, type TransactionRuntime } from "./transaction.ts";

type ChangesRuntime = TransactionRuntime & ConstructorParameters<typeof Starter>[0];

/**
 * Says what to change. It is asked again after a wait for a drain, since other changes have had their turns by then.
 */
export type Plan = () => Change | Promise<Change>;

export type Applied = Extract<Outcome, { kind: "applied" }>;

const SHORTAGE_RETRY_MS = 2000;

/** The one way in which bundles and configuration change. */
export class Changes {
  readonly stopper: Stopper;
  readonly starter: Starter;
  readonly reconciler: Reconciler;
  readonly #runtime: ChangesRuntime;
  readonly #followUp: () => Promise<void>;
  #closed = false;
  #reconcileQueued = false;
  #shortageRetry: Timer | undefined;

  /** `followUp` runs at the end of each turn, once the bundles are reconciled. */
  constructor(runtime: ChangesRuntime, followUp: () => Promise<void>) {
    this.#runtime = runtime;
    this.#followUp = followUp;
    this.stopper = new Stopper(runtime);
    this.starter = new Starter(runtime, this.stopper);
    this.reconciler = new Reconciler(runtime, this.starter, this.stopper);
  }

  /** Runs `step` in a turn of the queue, then brings everything else in line with it. */
  inTurn<T>(step: () => Promise<T>): Promise<T> {
    return this.#runtime.queue.run(async () => {
      this.#requireOpen();
      try {
        return await step();
      } finally {
        await this.#finishTurn();
      }
    });
  }

  /** Like `inTurn`, for a step that nobody waits for. Turns that would only reconcile are merged. */
  inBackground(step?: () => unknown): void {
    if (!step && this.#reconcileQueued) return;
    this.#reconcileQueued ||= !step;
    const run = async (): Promise<void> => {
      if (step) await step();
      else this.#reconcileQueued = false;
    };
    this.inTurn(run).catch((error: unknown) => this.#runtime.log[this.#closed ? "debug" : "error"](error));
  }

  /** Makes the whole change or none of it. Call it only in a turn. */
  attempt(plan: Plan, { dryRun = false } = {}): Promise<Outcome> {
    return this.stopper.withDrains(async (drain) => {
      this.#requireOpen();
      const transaction = new Transaction(this.#runtime, this, await plan());
      return dryRun ? transaction.dryRun() : transaction.run(drain);
    });
  }

  /** Like `attempt`, but a refusal rejects with its first problem. */
  async apply(plan: Plan, options?: { dryRun?: boolean }): Promise<Applied> {
    const outcome = await this.attempt(plan, options);
    if (outcome.kind === "refused") throw outcome.obstacles[0]!.problem;
    return outcome;
  }

  /** Runs `action` with every bundle drained and no change in progress, then resumes them. */
  quiesce<T>(action: () => Promise<T>): Promise<T> {
    return this.inTurn(() =>
      this.stopper.withDrains(async (drain) => {
        this.#requireOpen();
        await drain(this.#runtime.bundles.all(), "a backup");
        return action();
      }),
    );
  }

  /** Refuses further changes. */
  close(): void {
    this.#closed = true;
    this.#shortageRetry?.cancel();
  }

  /** Drains and stops every bundle. */
  async stopAll(): Promise<void> {
    const { bundles, queue } = this.#runtime;
    // Users' bundles go first, so that what they release after the change still finds the shipped ones running.
    for (const shipped of [false, true]) {
      await queue.run(async () => {
        bundles.admits = "none";
        await this.stopper.stop(
          bundles.all().filter(({ record }) => shipped || !record.shipped),
          "the container's stop",
        );
      });
    }
    for (const bundle of bundles.all()) {
      if (bundle.failed) bundle.reset();
      bundle.installation.load.dispose();
    }
  }

  #requireOpen(): void {
    if (this.#closed) throw new Problem("CHANGE_FAILED", { message: "The container is stopping." });
  }

  async #finishTurn(): Promise<void> {
    const { bundles, log } = this.#runtime;
    if (bundles.admits === "none") return;
    try {
      const unwanted = new Set<Bundle>();
      await this.stopper.withDrains(async (drain) => {
        for (const bundle of this.reconciler.unwanted()) unwanted.add(bundle);
        await drain(unwanted, SERVICE_CHANGE);
        await this.reconciler.reconcile({ first: await this.stopper.stop(unwanted, SERVICE_CHANGE) });
      });
      if (!this.#closed) await this.#followUp();
      this.#shortageRetry = undefined;
    } catch (error) {
      if (!this.#shortageRetry) log.error(error, "The state could not be brought up to date");
      if (!isShortage(error) || this.#closed) return;
      this.#shortageRetry?.cancel();
      this.#shortageRetry = clock.after(SHORTAGE_RETRY_MS, () => this.inBackground(), { background: true });
    }
  }
}
