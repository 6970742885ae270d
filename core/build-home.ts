import type { Problem } from "./api/index.ts";
import { installHome, standingProblems } from "./boot.ts";
import type { DeployFolder } from "./deploy/deploy-folder.ts";
import type { Features } from "./features/features.ts";
import { prepare } from "./lifecycle/prepare.ts";

/** What only the running image will have: its environment, its secrets, and what its bundles register. */
const LEFT_TO_RUN_TIME = new Set(["PLACEHOLDER_INVALID", "OPTION_MISSING", "REFERENCE_MISSING", "SERVICE_MISSING"]);

/** Fetches and compiles all that the home holds, and starts no user's bundle. */
export function buildHome(
  features: Features,
  folder: DeployFolder,
  followOwnConfig: () => Promise<void>,
): Promise<Problem[]> {
  const { runtime } = features;
  const { revisions } = runtime;
  return revisions.hold(async () => {
    revisions.prebuilt!.beginBuild();
    await installHome(runtime, features, folder, followOwnConfig);
    // Only what the files call for on demand is started, so no port opens.
    const onDemand = features.onDemandLocations();
    for (const bundle of runtime.bundles.values())
      if (!onDemand.has(bundle.record.location)) bundle.startedForNow = false;
    await runtime.queue.run(async () => {
      runtime.admits = "shipped";
      for (const { slot } of [...runtime.bundles.values()].filter(({ slot: { revision } }) => !revision.shipped)) {
        if (!slot.record.shipped) await prepare(runtime, slot, "check");
        revisions.prebuilt!.keepRevision(slot.revision.id, slot.revision.root, revisions.cacheFolder);
      }
    });
    return standingProblems(runtime, features, folder).filter(({ code }) => !LEFT_TO_RUN_TIME.has(code));
  });
}
