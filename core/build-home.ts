import type { Problem } from "./api/index.ts";
import { currentErrors, installHome, type BootParts } from "./boot.ts";
import { prepare } from "./lifecycle/prepare.ts";

/** What only the running image will have: its environment, its secrets, and what its bundles register. */
const LEFT_TO_RUN_TIME = new Set(["PLACEHOLDER_INVALID", "OPTION_MISSING", "REFERENCE_MISSING", "SERVICE_MISSING"]);

/** Fetches and compiles all that the home holds, and starts no user's bundle. */
export function buildHome(parts: BootParts): Promise<Problem[]> {
  const { runtime, features, folder } = parts;
  const { revisions, bundles } = runtime;
  return revisions.hold(async () => {
    revisions.prebuilt!.beginBuild();
    await installHome(parts);
    // Only what the files call for on demand is started, so no port opens.
    const onDemand = features.onDemandLocations();
    for (const bundle of bundles.all()) if (!onDemand.has(bundle.record.location)) bundle.startedForNow = false;
    const found: Problem[] = [];
    await runtime.queue.run(async () => {
      bundles.admits = "shipped";
      for (const installation of bundles.installations().filter(({ record }) => !record.shipped))
        found.push(...(await prepare(runtime, installation, "check")));
      // Asked for anew, since preparing has added the drivers.
      for (const { revision } of bundles.installations().filter((installation) => !installation.revision.shipped))
        revisions.prebuilt!.keepRevision(revision.id, revision.root, revisions.cacheFolder);
    });
    // A feature that could not be installed has had none of its bundles fetched, whatever the cause.
    const unfetched = new Set([...features.bootProblems.keys(), ...folder.problems("descriptor")]);
    const stopsBuild = (problem: Problem): boolean => unfetched.has(problem) || !LEFT_TO_RUN_TIME.has(problem.code);
    const errors = [...new Set([...currentErrors(parts), ...found])].filter(({ severity }) => severity === "error");
    return errors.filter(stopsBuild);
  });
}
