import { isUnmet, type BundleState, type Problem } from "../api/index.ts";
import type { BundleRecord } from "../home/state.ts";
import type { Timer } from "../internal/index.ts";
import type { Activation } from "./activation.ts";
import type { Drain } from "./drain.ts";
import type { Installation } from "./installation.ts";

/**
 *     idle → preparing → starting → active ⇄ draining → stopping → idle
 *                ├→ loading → idle      (a slow top-level await)
 *                ├→ waiting → idle      (when something arrives; from starting too)
 *                └→ failed  → idle      (when it is retried; from starting too, and after a crash)
 */
export type Status =
  /** The next reconcile tries it, if it should run. `problems` are those of the last try, shown until then. */
  | { readonly state: "idle"; readonly problems: readonly Problem[] }
  | { readonly state: "preparing"; readonly problems: readonly Problem[] }
  | { readonly state: "loading"; readonly ended: Promise<void> }
  | { readonly state: "waiting"; readonly problems: readonly Problem[] }
  | { readonly state: "failed"; readonly problems: readonly Problem[]; readonly crashed: boolean; retry?: Timer }
  | { readonly state: "starting"; readonly activation: Activation; readonly ended: Promise<void> }
  | { readonly state: "active"; readonly activation: Activation }
  | { readonly state: "draining"; readonly activation: Activation; readonly drain: Drain }
  | { readonly state: "stopping"; readonly activation: Activation };

const IDLE: Status = { state: "idle", problems: [] };

const SHOWN_STATES: Partial<Record<Status["state"], BundleState>> = {
  loading: "Starting",
  starting: "Starting",
  active: "Active",
  draining: "Draining",
  stopping: "Stopping",
  failed: "Failure",
};

/** An installed bundle. Its status changes only through the transitions below. */
export class Bundle {
  /** A start or stop that is not remembered. */
  startedForNow: boolean | undefined;
  watched = false;
  /** How often in a row it has failed, which sets the wait before the next try. */
  failures = 0;
  #installation: Installation;
  #status = IDLE;

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  get id(): number {
    return this.record.id;
  }

  get installation(): Installation {
    return this.#installation;
  }

  get record(): BundleRecord {
    return this.#installation.record;
  }

  get status(): Status {
    return this.#status;
  }

  get activation(): Activation | undefined {
    return "activation" in this.#status ? this.#status.activation : undefined;
  }

  /** It has started, and is not yet being stopped. */
  get running(): boolean {
    return this.#status.state === "active" || this.#status.state === "draining";
  }

  get failed(): boolean {
    return this.#status.state === "failed";
  }

  /** Why it does not run. */
  get problems(): readonly Problem[] {
    return "problems" in this.#status ? this.#status.problems : [];
  }

  /** A start that goes on in the background. */
  get pendingStart(): Promise<void> | undefined {
    return "ended" in this.#status ? this.#status.ended : undefined;
  }

  /** As the shell shows it. */
  get state(): BundleState {
    const shown = SHOWN_STATES[this.#status.state];
    if (shown) return shown;
    if (this.problems.some(({ severity }) => severity === "error")) return "Waiting";
    return this.#installation.load.wiring.linked && this.problems.length === 0 ? "Resolved" : "Installed";
  }

  beginPreparing(): void {
    this.#move(["idle"], { state: "preparing", problems: this.problems });
  }

  beginLoading(ended: Promise<void>): void {
    this.#move(["preparing"], { state: "loading", ended });
  }

  beginStarting(activation: Activation, ended: Promise<void>): void {
    this.#move(["preparing"], { state: "starting", activation, ended });
  }

  /** It waits if all that is wrong is something missing, and has failed otherwise. */
  block(problems: readonly Problem[]): void {
    const waits = problems.every(isUnmet);
    this.#move(
      ["preparing", "starting"],
      waits ? { state: "waiting", problems } : { state: "failed", problems, crashed: false },
    );
  }

  activate(): void {
    this.#move(["starting", "draining"], { state: "active", activation: this.activation! });
  }

  beginDraining(drain: Drain): void {
    this.#move(["active"], { state: "draining", activation: this.activation!, drain });
  }

  beginStopping(): void {
    this.#move(["active", "draining"], { state: "stopping", activation: this.activation! });
  }

  stopped(): void {
    this.#move(["starting", "stopping"], IDLE);
  }

  crashed(problem: Problem): void {
    this.#move(["idle"], { state: "failed", problems: [problem], crashed: true });
  }

  /** Something has arrived, which may be what it waits for. */
  wake(): void {
    if (this.#status.state === "waiting") this.#move(["waiting"], { state: "idle", problems: this.problems });
  }

  /** Forgets why it did not run. */
  reset(): void {
    this.#move(["idle", "loading", "waiting", "failed"], IDLE);
  }

  replace(installation: Installation): void {
    this.reset();
    this.#installation = installation;
    this.failures = 0;
  }

  #move(from: readonly Status["state"][], to: Status): void {
    const old = this.#status;
    if (!from.includes(old.state)) throw new Error(`Bundle ${this.id} cannot go from ${old.state} to ${to.state}.`);
    if (old.state === "failed") old.retry?.cancel();
    this.#status = to;
  }
}
