import { isUnmet, type Problem } from "../api/index.ts";
import { asProblem } from "../loader/stacks.ts";
import { candidatesFor, isBroken, unmetNeeds } from "../services/needs.ts";
import { Activation } from "./activation.ts";
import type { Bundle, Slot } from "./bundle.ts";
import { finishesWithin, PATIENCE_MS } from "./deadline.ts";
import { prepare } from "./prepare.ts";
import type { Runtime } from "./runtime.ts";
import { closeActivation, stopBundles, withDependents } from "./stopping.ts";

const MAX_RETRY_FACTOR = 30;

export interface SettleOptions {
  /** Tried before the others, in this order. */
  readonly first?: readonly Bundle[];
  /** Starts that are awaited to their end. */
  readonly awaited?: (bundle: Bundle) => boolean;
  readonly onlyShipped?: boolean;
}

function requestSettle(runtime: Runtime): void {
  runtime.host.transact(async () => undefined).catch((error: unknown) => runtime.log.debug(error));
}

export function setProblems(
  runtime: Runtime,
  bundle: Bundle,
  problems: readonly Problem[],
  known: readonly Problem[] = [],
): void {
  const { slot } = bundle;
  slot.problems = problems;
  const news = problems.filter(({ message }) => !known.some((old) => old.message === message));
  for (const problem of news) {
    const level = !isUnmet(problem) ? "error" : runtime.admits === "all" ? "warn" : "debug";
    if (level !== "warn" || !slot.record.shipped) slot.log[level](problem);
    // What a shipped bundle needs may be only a later one of the same change.
    else
      runtime.queue.afterChange(async () =>
        bundle.activation || slot.problems.length === 0 ? undefined : slot.log.warn(problem),
      );
  }
  if (news.length > 0) runtime.announce(slot.failed ? "failed" : "waiting", bundle);
}

/** What failed while running may work later: a database comes up, a port is freed. */
export function retryLater(runtime: Runtime, bundle: Bundle): void {
  const { slot, retry } = bundle;
  const { problems } = slot;
  clearTimeout(retry.timer);
  retry.timer = setTimeout(
    () => {
      runtime.host
        .transact(async () => {
          if (bundle.slot === slot && slot.problems === problems) {
            slot.problems = [];
            slot.triedAt = -1;
          }
        })
        .catch((error: unknown) => runtime.log.debug(error));
    },
    runtime.settings.retryDelay * Math.min(2 ** retry.count++, MAX_RETRY_FACTOR),
  ).unref();
}

export function unmetByParts(runtime: Runtime, slot: Slot): Problem[] {
  try {
    const unmet = slot.prepared?.parts.flatMap(({ needs }) => unmetNeeds(runtime.registry, needs)) ?? [];
    return [...new Map(unmet.map((problem) => [problem.message, problem])).values()];
  } catch (error) {
    return [asProblem(error, "START_FAILED", `The needs of ${slot.title} cannot be read`)];
  }
}

async function runStart(
  runtime: Runtime,
  bundle: Bundle,
  activation: Activation,
  known: readonly Problem[],
): Promise<void> {
  const { slot, aborter } = activation;
  try {
    await activation.start();
    activation.phase = "Active";
    runtime.epoch++;
    slot.log[slot.record.shipped ? "debug" : "info"](`Started ${slot.title}`);
    runtime.announce("started", bundle);
  } catch (error) {
    const stoppedByHand =
      aborter.signal.aborted && error === aborter.signal.reason && (error as Error).name === "AbortError";
    const problem = asProblem(error, "START_FAILED", `${slot.title} failed to start`);
    await closeActivation(runtime, bundle);
    slot.triedAt = stoppedByHand ? -1 : runtime.epoch;
    if (stoppedByHand) return;
    setProblems(runtime, bundle, [problem], known);
    // However long an outage lasts, its end should be noticed soon.
    if ((error as Error | undefined)?.name === "Outage") bundle.retry.count = 0;
    if (slot.failed) retryLater(runtime, bundle);
  }
}

function resumeWhenEvaluated(runtime: Runtime, slot: Slot): void {
  slot.loading = Promise.allSettled([slot.evaluation]).then(() => {
    slot.loading = undefined;
    slot.triedAt = -1;
    requestSettle(runtime);
  });
}

/** Resolves once none of the chosen bundles is on its way to Active. Await it outside the queue. */
export async function startsEnded(runtime: Runtime, chosen: (bundle: Bundle) => boolean): Promise<void> {
  const starts = (): Promise<void>[] =>
    [...runtime.bundles.values()].filter(chosen).flatMap(({ pendingStart }) => pendingStart ?? []);
  while (starts().length > 0) {
    await Promise.race(starts());
    await runtime.queue.run(async () => undefined);
  }
}

async function tryStart(runtime: Runtime, bundle: Bundle, awaited: boolean): Promise<void> {
  const { slot } = bundle;
  const known = slot.problems;
  if (
    !slot.prepared?.makers.every((maker) => runtime.registry.has(maker)) ||
    slot.prepared.parts.some((part) => part.outdated?.())
  ) {
    bundle.preparing = true;
    bundle.hooks++;
    await prepare(runtime, slot, awaited || slot.record.shipped ? "change" : "first start");
    bundle.hooks--;
    bundle.preparing = false;
    if (slot.evaluation) return resumeWhenEvaluated(runtime, slot);
    if (slot.prepared) runtime.announce("resolved", bundle);
  }
  slot.triedAt = runtime.epoch;
  setProblems(runtime, bundle, slot.prepared ? unmetByParts(runtime, slot) : slot.problems, known);
  if (!slot.prepared || slot.problems.length > 0) return;
  const activation = (bundle.activation = new Activation(runtime, bundle, slot.prepared));
  runtime.announce("starting", bundle);
  activation.settled = runStart(runtime, bundle, activation, known);
  if (awaited || slot.record.shipped) await activation.settled;
  else if (!(await finishesWithin(PATIENCE_MS, activation.settled)))
    void activation.settled.then(() => requestSettle(runtime));
}

/** Whether it must restart: a service that it got has gone, or an optional one has come from a bundle that can do without it. */
function isStale(runtime: Runtime, bundle: Bundle): boolean {
  const { registry } = runtime;
  const { bindings, prepared } = bundle.activation!;
  if (bindings.some((binding) => isBroken(registry, binding)) || !prepared.makers.every((maker) => registry.has(maker)))
    return true;
  const arrivals = bindings
    .filter(({ need, reference }) => !reference && !need.many)
    .flatMap(({ need }) => candidatesFor(registry, need).slice(0, 1));
  return arrivals.some(({ bundleId }) => !withDependents(runtime, [bundle]).some(({ id }) => id === bundleId));
}

/** Starts what should run and can, and stops what no longer should or can, until nothing more changes. */
export async function settle(
  runtime: Runtime,
  { first = [], awaited, onlyShipped }: SettleOptions = {},
): Promise<void> {
  const restarts = new Map<Bundle, number>();
  const mayRestart = (bundle: Bundle): boolean =>
    restarts.set(bundle, (restarts.get(bundle) ?? 0) + 1).get(bundle)! <= 3;
  for (let epoch = -1; epoch !== runtime.epoch;) {
    epoch = runtime.epoch;
    const all = runtime.inStartOrder();
    const unwanted = onlyShipped
      ? []
      : all.filter(
          (bundle) =>
            bundle.activation &&
            (!runtime.shouldRun(bundle.record) || (bundle.active && isStale(runtime, bundle) && mayRestart(bundle))),
        );
    const stopped = await stopBundles(runtime, unwanted);
    for (const bundle of new Set([...first, ...stopped, ...all])) {
      const { slot, record } = bundle;
      if (
        bundle.activation ||
        bundle.preparing ||
        slot.loading ||
        runtime.bundles.get(bundle.id) !== bundle ||
        (onlyShipped && !record.shipped)
      )
        continue;
      if (!runtime.shouldRun(record) && !slot.failed) {
        slot.problems = [];
        slot.triedAt = -1;
      } else if (!slot.failed && slot.triedAt !== runtime.epoch)
        await tryStart(runtime, bundle, awaited?.(bundle) ?? false);
    }
  }
}
