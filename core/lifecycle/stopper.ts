import { finishesWithin } from "../internal/clock.ts";
import type { Bundle } from "./bundle.ts";
import { PATIENCE_MS } from "./deadline.ts";
import { Drain } from "./drain.ts";
import type { Runtime } from "./runtime.ts";

type StopperRuntime = Pick<Runtime, "bundles" | "queue" | "settings" | "announce" | "renewLoad">;

/** Drains the bundles and their dependents. Throws `Postponed` rather than keep other changes waiting. */
export type DrainStep = (bundles: Iterable<Bundle>, purpose: string) => Promise<void>;

/** Ends an attempt at a change that has to wait for a drain. Only `withDrains` catches it. */
export class Postponed extends Error {
  constructor(readonly until: Promise<void>) {
    super("The change waits for a drain.");
  }
}

function drainsOf(bundles: readonly Bundle[]): Drain[] {
  return [...new Set(bundles.flatMap(({ status }) => (status.state === "draining" ? [status.drain] : [])))];
}

async function allEnded(drains: readonly Drain[]): Promise<void> {
  await Promise.all(drains.map(({ ended }) => ended));
}

/** Takes bundles from active to idle. Call it only in a turn of the queue. */
export class Stopper {
  /** The timers and servers that bundles left behind when they stopped. */
  readonly leaks = new Set<string>();
  readonly #runtime: StopperRuntime;

  constructor(runtime: StopperRuntime) {
    this.#runtime = runtime;
  }

  /**
   * Runs `attempt`, which may drain bundles. When a drain is slow and other changes wait, the attempt is given up, they
   * take their turns, and it is made anew once the drain has ended. Bundles that it drained and did not stop are
   * resumed.
   */
  async withDrains<T>(attempt: (drain: DrainStep) => Promise<T>): Promise<T> {
    const own: Drain[] = [];
    try {
      for (;;) {
        try {
          return await attempt((bundles, purpose) => this.#drainOrPostpone(bundles, purpose, own));
        } catch (error) {
          if (!(error instanceof Postponed)) throw error;
          await this.#runtime.queue.stepAside(error.until);
        }
      }
    } finally {
      for (const drain of own) await this.#release(drain);
    }
  }

  /**
   * Drains and stops the bundles and their dependents. Returns those that ran, in the order in which to start them
   * again.
   */
  async stop(bundles: Iterable<Bundle>, purpose: string): Promise<Bundle[]> {
    const ordered = this.#runtime.bundles.withDependents(bundles);
    const drain = this.#beginDrain(ordered, purpose);
    await allEnded(drainsOf(ordered));
    for (const bundle of ordered) await this.#stopOne(bundle);
    drain?.release();
    return ordered.reverse();
  }

  /** Undoes a run. Returns what its code had left running on its own. */
  async close(bundle: Bundle): Promise<string | undefined> {
    const { installation } = bundle;
    await bundle.activation!.close();
    const { any = false, left = [] } = installation.load.resources?.clear() ?? {};
    // Its module state may still count on a timer or server that has just been ended.
    if (any && this.#runtime.bundles.importersOf(installation.load).length === 0) this.#runtime.renewLoad(installation);
    if (left.length === 0) return undefined;
    const leak = `${installation.title} left ${[...new Set(left)].join(" and ")} running`;
    installation.log.warn(`${leak}, now ended. Release such things in ctx.onStop.`);
    return leak;
  }

  async #stopOne(bundle: Bundle): Promise<void> {
    const { status, installation } = bundle;
    if (status.state === "starting") {
      status.activation.aborter.abort();
      await status.ended;
    }
    if (!bundle.running) return;
    const { crashed } = bundle.activation!;
    bundle.beginStopping();
    this.#runtime.announce("stopping", bundle);
    const leak = await this.close(bundle);
    // After a crash, what its timers and servers would have done is part of the crash.
    if (leak && !crashed) this.leaks.add(leak);
    bundle.stopped();
    installation.log[bundle.record.shipped ? "debug" : "info"](`Stopped ${installation.title}`);
    this.#runtime.announce("stopped", bundle);
  }

  #beginDrain(ordered: readonly Bundle[], purpose: string): Drain | undefined {
    const active = ordered.filter(({ status }) => status.state === "active");
    if (active.length === 0) return undefined;
    const activations = active.map(({ activation }) => activation!);
    const drain = new Drain(activations, purpose, this.#runtime.settings.drainTimeout);
    for (const bundle of active) bundle.beginDraining(drain);
    return drain;
  }

  async #drainOrPostpone(bundles: Iterable<Bundle>, purpose: string, own: Drain[]): Promise<void> {
    const { bundles: table, queue } = this.#runtime;
    const ordered = table.withDependents(bundles);
    // The earlier change goes first. One that has drains of its own takes the bundles over, or the two could wait for
    // each other.
    const [foreign] = own.length === 0 ? drainsOf(ordered) : [];
    if (foreign) throw new Postponed(foreign.released);
    const drain = this.#beginDrain(ordered, purpose);
    if (drain) own.push(drain);
    const ended = allEnded(drainsOf(ordered));
    while (!(await finishesWithin(PATIENCE_MS, ended))) {
      if (queue.contended) throw new Postponed(ended);
    }
  }

  async #release(drain: Drain): Promise<void> {
    const { bundles } = this.#runtime;
    const drained = new Set(bundles.all().filter((bundle) => drainsOf([bundle]).includes(drain)));
    for (const bundle of bundles.withDependents(drained).reverse()) {
      if (!drained.has(bundle)) continue;
      bundle.activate();
      await bundle.activation!.run("resume");
    }
    drain.release();
  }
}
