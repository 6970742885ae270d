// What a new file in deploy/ asks for: an install, or the update of which bundle.
import type { Problem } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import { standsFor, type Revision } from "../bundles/revision.ts";
import { DEFAULT_START_LEVEL, type BundleRecord } from "../home/state.ts";
import { isShortage } from "../internal/index.ts";
import type { BundleTable } from "../lifecycle/bundle-table.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { holdBundle, updateOf, type Member } from "../releases/members.ts";

/** The bundle that a file updates, so that nothing is lost in between. `isGone` says whether a bundle's own file has been deleted. */
export function bundleUpdatedBy(
  bundles: BundleTable,
  location: string,
  revision: Revision,
  isGone: (bundle: Bundle) => boolean,
): Bundle | undefined {
  const namesakes = bundles
    .all()
    .filter(({ record, installation }) => installation.revision.name === revision.name && !record.shipped);
  return (
    bundles.at(location) ??
    // app-1.1.tgz in place of app-1.0.tgz
    namesakes.find((bundle) => bundle.record.origin === "deploy" && isGone(bundle)) ??
    namesakes.find(
      ({ record, installation }) => record.origin !== "deploy" && installation.revision.version === revision.version,
    ) ??
    namesakes.find(
      ({ record, installation }) => record.origin === "feature" && standsFor(installation.revision, revision),
    )
  );
}

export function installOfFile(bundles: BundleTable, location: string, { id }: Revision): Member {
  const record = { location, revision: id, origin: "deploy", level: DEFAULT_START_LEVEL, started: true } as const;
  return {
    subjects: [location],
    file: displayLocation(location),
    action: "install",
    revision: id,
    content: id,
    change: () => (bundles.at(location) ? undefined : { add: [record], seen: { [location]: id } }),
    hold: () => true,
  };
}

/** How the bundle is tied to the file from now on, whether or not this content gets in. */
function tieOf({ record }: Bundle, location: string, inDeploy: boolean): Partial<BundleRecord> {
  if (!inDeploy) return {};
  if (record.origin === "deploy" || record.location === location)
    return record.origin === "feature" ? {} : { location, origin: "deploy" };
  const { origin, revision } = record;
  return { location, origin: "deploy", overridden: { location: record.location, origin, revision } };
}

/** `inDeploy` is false for a file that a bundle only follows. `start` also ends a stop by hand, which new content always does. */
export function updateOfFile(
  bundles: BundleTable,
  bundle: Bundle,
  location: string,
  { id }: Revision,
  { inDeploy, start }: { inDeploy: boolean; start: boolean },
): Member {
  const tie = tieOf(bundle, location, inDeploy);
  const starts = inDeploy && (start || id !== bundle.record.revision || tie.overridden !== undefined);
  const update = updateOf(bundles, bundle, id, starts ? { ...tie, started: true } : tie);
  return {
    ...update,
    async change(together) {
      const change = await update.change(together);
      const restart = start && bundle.failed ? [bundle.id] : [];
      return change && { ...change, restart, seen: { [location]: id } };
    },
    applied() {
      if (starts) bundle.startedForNow = undefined;
    },
    hold(hold) {
      if (!update.hold(hold)) return false;
      const { installation } = bundles.get(bundle.id)!;
      installation.record = { ...installation.record, ...tie };
      bundles.markSeen({ [location]: id });
      return true;
    },
  };
}

/** For a file that cannot be read or stored. */
export function brokenFile(bundles: BundleTable, location: string, problem: Problem): Member {
  return {
    subjects: [location],
    file: displayLocation(location),
    action: bundles.at(location) ? "update" : "install",
    hopeless: true,
    change: () => ({ obstacles: [{ problem, culprit: location }] }),
    hold(hold) {
      const bundle = bundles.at(location);
      if (!bundle) return true;
      holdBundle(bundle, hold, {});
      // Not seen under its content: what kept it from being stored may be gone at the next start.
      bundles.markSeen({ [location]: "" });
      return true;
    },
  };
}

/** For a bundle that has read a secret which has been replaced since. */
export function restartOf(bundles: BundleTable, { id, record: { location } }: Bundle): Member {
  return {
    subjects: [location],
    file: displayLocation(location),
    action: "restart",
    change: () => bundles.get(id) && { restart: [id] },
    hold({ problem }) {
      bundles.get(id)?.activation?.conditions.set("secret", {
        kind: "note",
        reason: `A new secret was refused, and the old one is in use: ${problem.message}`,
      });
      return isShortage(problem);
    },
  };
}
