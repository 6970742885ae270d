import { isUnmet, type Problem } from "../api/index.ts";
import { backoffDelay, clock, finishesWithin, isOutage, isShortage } from "../internal/index.ts";
import type { Load } from "../loader/load.ts";
import { asProblem } from "../loader/stacks.ts";
import { Activation } from "./activation.ts";
import type { Bundle } from "./bundle.ts";
import { bundleContext, type ContextRuntime } from "./context.ts";
import { PATIENCE_MS } from "./deadline.ts";
import { blocking, isPrepared, prepare, unmetByParts, type PrepareRuntime } from "./prepare.ts";
import type { Runtime } from "./runtime.ts";
import type { Stopper } from "./stopper.ts";

type StarterRuntime = ContextRuntime & PrepareRuntime & Pick<Runtime, "log" | "announce">;

const MAX_RETRY_FACTOR = 30;

export interface StartOptions {
  /** The start is awaited to its end, however slow. */
  readonly awaited: boolean;
  /** The change may yet go back, so the bundle's `onCommit` actions wait. */
  readonly provisional: boolean;
}

/** Takes a bundle from idle to active, or to the reason why not. */
export class Starter {
  readonly #runtime: StarterRuntime;
  readonly #stopper: Stopper;

  constructor(runtime: StarterRuntime, stopper: Stopper) {
    this.#runtime = runtime;
    this.#stopper = stopper;
  }

  /** Call it only in a turn of the queue. */
  async start(bundle: Bundle, options: StartOptions): Promise<void> {
    const runtime = this.#runtime;
    const { installation, record, problems: known } = bundle;
    const awaited = options.awaited || record.shipped === true;
    bundle.beginPreparing();
    const problems = await this.#prepare(bundle, awaited);
    if (installation.evaluation) return this.#awaitEvaluation(bundle);
    if (problems.length > 0) {
      this.#block(bundle, problems, known);
      if (problems.some(isShortage)) this.#retryLater(bundle);
      return;
    }
    const activation = new Activation(
      runtime,
      installation,
      installation.prepared!,
      options.provisional && !record.shipped,
    );
    const ended = Promise.resolve().then(() => this.#run(bundle, activation, known));
    bundle.beginStarting(activation, ended);
    runtime.announce("starting", bundle);
    if (awaited) return ended;
    if (!(await finishesWithin(PATIENCE_MS, ended))) void ended.then(() => runtime.host.inBackground());
  }

  /** An error that a bundle did not catch stops that bundle, and what needs its services. */
  crash(load: Load, error: unknown): void {
    const { bundles, host, log } = this.#runtime;
    const bundle = bundles.get(load.host.bundleId);
    const activation = bundle?.installation.load === load ? bundle.activation : undefined;
    const problem = asProblem(
      error,
      "BUNDLE_CRASHED",
      `${load.revision.name} ${load.version} failed with an uncaught error`,
    );
    // The shipped bundles serve every flow at once: stopping one would turn a single fault into an outage.
    if (!bundle || !activation || load.shipped || bundle.status.state === "stopping") {
      return (bundle?.installation.log ?? log).error(problem);
    }
    if (bundle.status.state === "starting") return activation.aborter.abort(problem);
    if (activation.crashed) return;
    activation.crashed = true;
    activation.installation.log.error(problem);
    host.inBackground(() =>
      this.#stopper.withDrains(async (drain) => {
        if (bundle.activation !== activation) return;
        await drain([bundle], "its stop after a crash");
        await this.#stopper.stop([bundle], "its stop after a crash");
        bundle.crashed(problem);
        this.#runtime.announce("failed", bundle);
        this.#retryLater(bundle);
      }),
    );
  }

  /** Returns what stands in the way of a start. */
  async #prepare(bundle: Bundle, awaited: boolean): Promise<Problem[]> {
    const runtime = this.#runtime;
    const { installation } = bundle;
    if (!isPrepared(runtime, installation)) {
      const found = await prepare(runtime, installation, awaited ? "change" : "first start");
      if (!installation.prepared) return blocking(found);
      runtime.announce("resolved", bundle);
    }
    return unmetByParts(runtime, installation);
  }

  #awaitEvaluation(bundle: Bundle): void {
    const ended: Promise<void> = Promise.allSettled([bundle.installation.evaluation]).then(() => {
      if (bundle.pendingStart !== ended) return;
      bundle.reset();
      this.#runtime.host.inBackground();
    });
    bundle.beginLoading(ended);
  }

  async #run(bundle: Bundle, activation: Activation, known: readonly Problem[]): Promise<void> {
    const runtime = this.#runtime;
    const { installation, aborter } = activation;
    try {
      await activation.start(bundleContext(runtime, activation));
    } catch (error) {
      const stoppedByHand =
        aborter.signal.aborted && error === aborter.signal.reason && (error as Error).name === "AbortError";
      const problem = asProblem(error, "START_FAILED", `${installation.title} failed to start`);
      await this.#stopper.close(bundle);
      if (stoppedByHand) return bundle.stopped();
      this.#block(bundle, [problem], known);
      // However long an outage lasts, its end should be noticed soon.
      if (isOutage(error) || isShortage(error)) bundle.failures = 0;
      return this.#retryLater(bundle);
    }
    bundle.activate();
    runtime.bundles.wake();
    installation.log[installation.record.shipped ? "debug" : "info"](`Started ${installation.title}`);
    runtime.announce("started", bundle);
  }

  /** Tells only of the problems that were not `known` from the try before. */
  #block(bundle: Bundle, problems: readonly Problem[], known: readonly Problem[]): void {
    bundle.block(problems);
    const news = problems.filter(({ message }) => !known.some((old) => old.message === message));
    for (const problem of news) this.#logProblem(bundle, problem);
    if (news.length > 0) this.#runtime.announce(bundle.failed ? "failed" : "waiting", bundle);
  }

  #logProblem(bundle: Bundle, problem: Problem): void {
    const { log, record } = bundle.installation;
    if (!isUnmet(problem)) return log.error(problem);
    if (this.#runtime.bundles.admits !== "all") return log.debug(problem);
    if (!record.shipped) return log.warn(problem);
    // What a shipped bundle needs may be only a later one of the same change.
    this.#runtime.queue.afterChange(async () => {
      if (bundle.problems.length > 0) log.warn(problem);
    });
  }

  /** What failed while running may work later: a database comes up, a port is freed. */
  #retryLater(bundle: Bundle): void {
    const { settings, host } = this.#runtime;
    const { status } = bundle;
    if (status.state !== "failed") return;
    bundle.failures++;
    const policy = { firstMs: settings.retryDelay, longestMs: MAX_RETRY_FACTOR * settings.retryDelay };
    const retry = (): void =>
      host.inBackground(() => {
        if (bundle.status === status) bundle.reset();
      });
    status.retry = clock.after(backoffDelay(policy, bundle.failures), retry, { background: true });
  }
}
