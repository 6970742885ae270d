// What each file, or each command, asks for in a release.
import { isUnmet, type Problem } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import { isConfigFile, pidOf, type ConfigStore } from "../config/store.ts";
import { portablePath } from "../home/layout.ts";
import { storeProblem, type BundleRecord } from "../home/state.ts";
import type { BundleTable } from "../lifecycle/bundle-table.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { configSubject, withRevision, type Change, type Subject } from "../lifecycle/change.ts";

/** Why a member is not in force. */
export interface Hold {
  readonly problem: Problem;
  /** The member of its release that failed, if it did not fail itself. */
  readonly by?: Subject;
  /** What it was found to depend on. A change to one of those gives it another try. */
  readonly dependsOn: readonly Subject[];
}

export interface Member {
  /** The first names it. A bundle whose file is renamed has two. */
  readonly subjects: readonly Subject[];
  readonly file: string;
  /** `keep` asks for what is in force already. */
  readonly action: "install" | "update" | "remove" | "restart" | "keep";
  /** The stored revision that it needs. */
  readonly revision?: string;
  /** Further stored revisions that it needs. */
  readonly alsoNeeds?: readonly string[];
  /** The id of its content, where no bundle's record can remember that it is held. */
  readonly content?: string;
  /** Its content is broken, so no other change can let it through. */
  readonly hopeless?: boolean;
  /** Asked before each attempt, with all who take part in it. Returns nothing once it has become pointless. */
  change(together: readonly Member[]): Change | undefined | Promise<Change | undefined>;
  /** Records why it is not in force. Returns whether it is to be kept for another try. */
  hold(hold: Hold): boolean;
  applied?(): void;
}

export interface Held extends Hold {
  readonly member: Member;
  /** It is tried again whenever a bundle or service arrives. */
  readonly pending: boolean;
}

export function concernsConfig({ at }: Problem): boolean {
  return at !== undefined && isConfigFile(at.file);
}

/** Notes on the bundle that it stays as it is, and why. */
export function holdBundle(
  bundle: Bundle,
  { problem, by, dependsOn }: Hold,
  wanted: { revision?: string; removal?: true },
): void {
  const { installation } = bundle;
  if (bundle.record.held?.problems[0]?.message !== problem.message) {
    const waits = isUnmet(problem) && (wanted.revision !== undefined || by !== undefined);
    const what = `The ${wanted.removal ? "removal" : "update"} of ${installation.title}`;
    installation.log.warn(problem, waits ? `${what} is pending` : `${what} was refused, and it stays as it was`);
  }
  installation.record = { ...bundle.record, held: { ...wanted, by, dependsOn, problems: [storeProblem(problem)] } };
}

/** `fields` change with the revision. */
export function updateOf(
  bundles: BundleTable,
  { id, record }: Bundle,
  revision: string,
  fields: Partial<BundleRecord> = {},
): Member {
  const location = fields.location ?? record.location;
  return {
    subjects: [...new Set([location, record.location])],
    file: displayLocation(location),
    action: revision === record.revision ? "keep" : "update",
    revision,
    change() {
      const bundle = bundles.get(id);
      return bundle && { put: [withRevision({ ...bundle.record, ...fields }, revision)] };
    },
    hold(hold) {
      const bundle = bundles.get(id);
      if (bundle) holdBundle(bundle, hold, { revision });
      return bundle !== undefined;
    },
  };
}

/** For a bundle whose file has gone. If the file stood over another bundle, that one returns. */
export function removalOf(bundles: BundleTable, { id, record: { location } }: Bundle): Member {
  return {
    subjects: [location],
    file: displayLocation(location),
    action: "remove",
    change() {
      if (!bundles.get(id)) return undefined;
      const { overridden, ...record } = bundles.get(id)!.record;
      const common = { seen: { [location]: undefined }, force: true };
      if (!overridden) return { ...common, remove: [id], deleted: [location] };
      const restored = { ...withRevision(record, overridden.revision), ...overridden, good: undefined };
      return { ...common, put: [restored], deleted: [location, overridden.location] };
    },
    hold(hold) {
      const bundle = bundles.get(id);
      if (bundle) holdBundle(bundle, hold, { removal: true });
      bundles.markSeen({ [location]: undefined });
      return bundle !== undefined;
    },
  };
}

/** For a `.cfg` as it is on file, or as it is no longer there. */
export function configOf(config: ConfigStore, path: string, action: Member["action"]): Member {
  const pid = pidOf(path);
  const subject = configSubject(pid);
  return {
    subjects: [subject],
    file: portablePath(config.home, path),
    action,
    change: () => ({ configFiles: [path], ...(action === "remove" && { deleted: [subject], force: true }) }),
    hold({ problem }) {
      const file = config.read(path) ?? config.files.get(pid);
      if (file) config.refused.set(pid, { ...file, problem });
      // With no earlier values to keep, its readers must not fall back on defaults.
      if (file?.problem && !config.files.has(pid)) config.put(pid, file);
      return true;
    },
  };
}
