import { isUnmet, type Problem } from "./api/index.ts";
import type { DeployFolder } from "./deploy/deploy-folder.ts";
import type { Features } from "./features/features.ts";
import { finishesWithin } from "./lifecycle/deadline.ts";
import type { Runtime } from "./lifecycle/runtime.ts";
import { settle, startsEnded } from "./lifecycle/starting.ts";
import { applyChange, summarise } from "./lifecycle/transaction.ts";
import { fallBackToGood } from "./lifecycle/updates.ts";

/** How long readiness waits for bundles that are slow to start. */
const SLOW_START_MS = 5000;
/** How long the other bundles wait for one whose dependencies are being fetched. */
const SLOW_FETCH_MS = 15_000;

/** Leaves only what `deploy/` and `etc/` will ask for again. Bundles' data stays. */
async function forgetManualChanges(runtime: Runtime): Promise<void> {
  const bundles = [...runtime.bundles.values()];
  const { repositories, requests } = runtime.ledger;
  await applyChange(runtime, {
    remove: bundles.filter(({ record }) => record.origin === "manual").map(({ id }) => id),
    put: bundles
      .filter(({ record }) => record.origin !== "manual")
      .map(({ record }) => ({
        ...record,
        started: record.started || record.origin === "deploy",
        good: undefined,
        held: undefined,
        beneath: record.beneath?.origin === "manual" ? undefined : record.beneath,
      })),
    ledger: {
      startLevel: 100,
      seen: {},
      repositories: repositories.filter(({ origin }) => origin !== "user"),
      requests: requests.filter(({ origin }) => origin !== "user"),
    },
    force: true,
  });
}

export function standingProblems(runtime: Runtime, features: Features, folder: DeployFolder): Problem[] {
  const ofBundles = [...runtime.bundles.values()].flatMap((bundle) => [
    ...bundle.slot.problems,
    ...(runtime.describe(bundle).update?.problems ?? []),
  ]);
  const ofFiles = [...folder.reconciler.failures.values(), ...runtime.config.refused.values()].map(
    ({ problem }) => problem,
  );
  return [...new Set([...features.bootProblems.keys(), ...ofFiles, ...ofBundles])].filter(
    ({ severity }) => severity === "error",
  );
}

/** Runs no bundle's code, so the outcome does not depend on what changed while the container was down. */
export async function installHome(
  runtime: Runtime,
  features: Features,
  folder: DeployFolder,
  followOwnConfig: () => Promise<void>,
): Promise<void> {
  const { host, options } = runtime;
  await folder.reconcileNow(folder.scanner.configPaths());
  await followOwnConfig();
  if (options.strict) await host.transact(() => forgetManualChanges(runtime));
  await features.followBootConfig();
  await host.transact(() => features.align());
  await folder.reconcileNow();
  // A scratch folder means a build.
  if (options.strict || options.scratch) await folder.reconciler.fetches.ended();
  else await finishesWithin(SLOW_FETCH_MS, folder.reconciler.fetches.ended());
}

export async function boot(
  runtime: Runtime,
  features: Features,
  folder: DeployFolder,
  followOwnConfig: () => Promise<void>,
): Promise<void> {
  const { host, options } = runtime;
  await installHome(runtime, features, folder, followOwnConfig);
  runtime.revisions.prebuilt = undefined;
  await host.transact(async () => {
    runtime.admits = "shipped";
    await settle(runtime);
    runtime.admits = options.safe ? "shipped" : "all";
    await settle(runtime, { awaited: ({ record }) => record.good !== undefined && record.good !== record.revision });
    await fallBackToGood(runtime);
  });
  if (options.strict) await startsEnded(runtime, () => true);
  else
    await finishesWithin(
      SLOW_START_MS,
      startsEnded(runtime, () => true),
    );
  const problems = options.strict ? standingProblems(runtime, features, folder) : [];
  if (problems.length > 0)
    throw summarise(problems.sort((left, right) => Number(isUnmet(left)) - Number(isUnmet(right))));
}
