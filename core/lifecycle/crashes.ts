import type { Load } from "../loader/load.ts";
import { asProblem } from "../loader/stacks.ts";
import type { Runtime } from "./runtime.ts";
import { retryLater, setProblems } from "./starting.ts";
import { stopBundles } from "./stopping.ts";

/** An error that a bundle did not catch stops that bundle, and what needs its services. */
export function handleCrash(runtime: Runtime, load: Load, error: unknown): void {
  const bundle = runtime.bundles.get(load.host.bundleId);
  const activation = bundle?.slot.load === load ? bundle.activation : undefined;
  const problem = asProblem(
    error,
    "BUNDLE_CRASHED",
    `${load.revision.name} ${load.version} failed with an uncaught error`,
  );
  // The shipped bundles serve every flow at once: stopping one would turn a single fault into an outage.
  if (!bundle || !activation || load.shipped || activation.phase === "Stopping")
    return (bundle?.slot.log ?? runtime.log).error(problem);
  if (activation.phase === "Starting") return activation.aborter.abort(problem);
  runtime.host
    .transact(async () => {
      if (bundle.activation !== activation) return;
      // What its timers and servers would have done is part of the crash, not a leak of its own.
      const leaks = runtime.leaks.length;
      await stopBundles(runtime, [bundle]);
      runtime.leaks.length = leaks;
      setProblems(runtime, bundle, [problem]);
      retryLater(runtime, bundle);
    })
    .catch(() => bundle.slot.log.error(problem));
}
