import { isUnmet, type Problem } from "./api/index.ts";
import type { DeployFolder } from "./deploy/deploy-folder.ts";
import type { Features } from "./features/features.ts";
import { finishesWithin } from "./internal/clock.ts";
import { answerKarafFiles } from "./karaf/watching.ts";
import type { BundleTable } from "./lifecycle/bundle-table.ts";
import type { Bundle } from "./lifecycle/bundle.ts";
import { summarise, type Change } from "./lifecycle/change.ts";
import type { Changes } from "./lifecycle/changes.ts";
import { describeBundle } from "./lifecycle/describe.ts";
import type { Runtime } from "./lifecycle/runtime.ts";
import type { Releases } from "./releases/releases.ts";

/** How long readiness waits for bundles that are slow to start. */
const SLOW_START_MS = 5000;
/** How long the other bundles wait for one whose dependencies are being fetched. */
const SLOW_FETCH_MS = 15_000;

export interface BootParts {
  readonly runtime: Runtime;
  readonly changes: Changes;
  readonly releases: Releases;
  readonly features: Features;
  readonly folder: DeployFolder;
  followOwnConfig(): Promise<void>;
}

/** Leaves only what `deploy/` and `etc/` will ask for again. Bundles' data stays. */
function withoutManualChanges(bundles: BundleTable): Change {
  const records = bundles.all().map(({ record }) => record);
  const { repositories, requests } = bundles.record;
  return {
    remove: records.filter(({ origin }) => origin === "manual").map(({ id }) => id),
    put: records
      .filter(({ origin }) => origin !== "manual")
      .map((record) => ({
        ...record,
        started: record.started || record.origin === "deploy",
        good: undefined,
        held: undefined,
        overridden: record.overridden?.origin === "manual" ? undefined : record.overridden,
      })),
    record: {
      startLevel: 100,
      seen: {},
      heldConfigs: undefined,
      heldFiles: undefined,
      repositories: repositories.filter(({ origin }) => origin !== "user"),
      requests: requests.filter(({ origin }) => origin !== "user"),
    },
    force: true,
  };
}

/** The errors that keep something in the home from running. */
export function currentErrors({ runtime, features, folder }: BootParts): Problem[] {
  const ofBundles = runtime.bundles
    .all()
    .flatMap((bundle) => [...bundle.problems, ...(describeBundle(runtime, bundle).update?.problems ?? [])]);
  const ofConfigs = [...runtime.config.refused.values()].map(({ problem }) => problem);
  const all = new Set([...features.bootProblems.keys(), ...folder.problems(), ...ofConfigs, ...ofBundles]);
  return [...all].filter(({ severity }) => severity === "error");
}

/** Runs no bundle's code, so the outcome does not depend on what changed while the container was down. */
export async function installHome({
  runtime,
  changes,
  releases,
  features,
  folder,
  followOwnConfig,
}: BootParts): Promise<void> {
  const { bundles, options } = runtime;
  if (!options.strict && !options.scratch) releases.restoreFiles();
  await folder.readConfiguration();
  await followOwnConfig();
  if (options.strict) await changes.inTurn(() => changes.apply(() => withoutManualChanges(bundles)));
  await features.followBootConfig();
  await changes.inTurn(() => features.align());
  await folder.readAll();
  // A scratch folder means a build.
  if (options.strict || options.scratch) await folder.fetchesEnded();
  else await finishesWithin(SLOW_FETCH_MS, folder.fetchesEnded());
  await changes.inTurn(() => {
    releases.restore();
    return releases.retry();
  });
}

/** Whether it has a revision that arrived while the container was down. */
function isUnproven({ record }: Bundle): boolean {
  return record.good !== undefined && record.good !== record.revision;
}

export async function boot(parts: BootParts): Promise<void> {
  const { runtime, changes, releases } = parts;
  const { bundles, options } = runtime;
  const { reconciler } = changes;
  await installHome(parts);
  await changes.inTurn(async () => {
    bundles.admits = "shipped";
    await reconciler.reconcile();
    bundles.admits = options.safe ? "shipped" : "all";
    await reconciler.reconcile({ awaited: isUnproven, provisional: bundles.all().filter(isUnproven).length > 1 });
    await releases.fallBackToGood().finally(() => reconciler.commit());
  });
  // Drivers are fetched as the bundles that need them are prepared.
  runtime.revisions.prebuilt = undefined;
  answerKarafFiles(runtime);
  const started = reconciler.startsEnded(() => true);
  if (!options.strict) {
    await finishesWithin(SLOW_START_MS, started);
    return;
  }
  await started;
  const problems = currentErrors(parts);
  if (problems.length > 0)
    throw summarise(problems.sort((left, right) => Number(isUnmet(left)) - Number(isUnmet(right))));
}
