import type { ServiceReference } from "../api/index.ts";
import type { Load } from "../loader/load.ts";
import type { Bundle } from "./bundle.ts";
import { finishesWithin } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

/** How long hooks get to abandon their work once the drain's deadline has passed. */
const ABANDON_MS = 1000;

function usedBy({ activation }: Bundle): ServiceReference[] {
  return activation
    ? [...activation.bindings.flatMap(({ reference }) => reference ?? []), ...activation.prepared.makers]
    : [];
}

export function usersOf(runtime: Runtime, services: readonly ServiceReference[]): Bundle[] {
  return services.length === 0
    ? []
    : [...runtime.bundles.values()].filter((bundle) => usedBy(bundle).some((used) => services.includes(used)));
}

export function importersOf(runtime: Runtime, load: Load): Bundle[] {
  return [...runtime.bundles.values()].filter(
    ({ slot }) => slot.load.wiring.wires.get(load.revision.name)?.provider === load,
  );
}

/** Those of the bundles that run, and all that use their services; each stands before what it uses. */
export function withDependents(runtime: Runtime, bundles: Iterable<Bundle>): Bundle[] {
  const targets = new Set([...bundles].filter(({ activation }) => activation));
  if (targets.size === 0) return [];
  const lastFirst = runtime.inStartOrder().reverse();
  const users = new Map(lastFirst.map(({ id }): [number, Bundle[]] => [id, []]));
  for (const user of lastFirst) {
    for (const { bundleId } of usedBy(user)) users.get(bundleId)?.push(user);
  }
  const seen = new Set<Bundle>();
  const ordered: Bundle[] = [];
  const visit = (bundle: Bundle): void => {
    if (seen.has(bundle)) return;
    seen.add(bundle);
    for (const user of users.get(bundle.id) ?? []) visit(user);
    ordered.push(bundle);
  };
  for (const bundle of lastFirst) if (targets.has(bundle)) visit(bundle);
  return ordered;
}

/** Pauses them all, then drains them in order, under one deadline. */
export async function pauseAndDrain(runtime: Runtime, ordered: readonly Bundle[]): Promise<void> {
  const running = ordered.filter(({ active }) => active).map(({ activation }) => activation!);
  const deadline = new AbortController();
  const { drainTimeout } = runtime.settings;
  const endsAt = performance.now() + drainTimeout;
  for (const kind of ["pause", "drain"] as const) {
    for (const activation of running.filter(({ hooks }) => hooks[kind].length > 0)) {
      const step = activation.run(kind, deadline.signal);
      if (await finishesWithin(Math.max(endsAt - performance.now(), deadline.signal.aborted ? ABANDON_MS : 1), step))
        continue;
      activation.slot.log.warn(
        `Its work in flight did not finish within ${drainTimeout} ms, and is aborted unsettled.`,
      );
      deadline.abort();
      await finishesWithin(ABANDON_MS, step);
    }
  }
}

export async function closeActivation(runtime: Runtime, bundle: Bundle): Promise<void> {
  const { slot } = bundle.activation!;
  const leftResources = await bundle.activation!.close();
  bundle.activation = undefined;
  // Its module state may still count on a timer or server that has just been ended.
  if (leftResources && importersOf(runtime, slot.load).length === 0) runtime.renewLoad(slot);
}

/** Stops the bundles and their dependents. Returns those that ran, in the order in which to start them again. */
export async function stopBundles(runtime: Runtime, bundles: Iterable<Bundle>): Promise<Bundle[]> {
  const ordered = withDependents(runtime, bundles);
  await pauseAndDrain(runtime, ordered);
  for (const bundle of ordered) {
    const { activation } = bundle;
    if (activation?.phase === "Starting") {
      activation.aborter.abort();
      await activation.settled;
    }
    if (!activation || !bundle.activation) continue;
    activation.phase = "Stopping";
    runtime.announce("stopping", bundle);
    await closeActivation(runtime, bundle);
    bundle.slot.triedAt = -1;
    bundle.slot.log[bundle.record.shipped ? "debug" : "info"](`Stopped ${bundle.slot.title}`);
    runtime.announce("stopped", bundle);
  }
  return ordered.reverse();
}
