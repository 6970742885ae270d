// How the files differ from what is in force.
import { isConfigFile, pidOf } from "../config/store.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { configSubject, type Subject } from "../lifecycle/change.ts";
import { Dependencies, type DependencyRuntime } from "../lifecycle/dependencies.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { locationOfPath, type Found } from "./scanner.ts";

export type DifferenceRuntime = DependencyRuntime & Pick<Runtime, "home" | "options" | "config">;

/** What is in force although its file has gone. */
export interface Deletions {
  readonly bundles: readonly Bundle[];
  /** Paths. */
  readonly configs: readonly string[];
  /** Locations. */
  readonly descriptors: readonly string[];
  /** Locations that are remembered as seen. */
  readonly seen: readonly string[];
}

export const NO_DELETIONS: Deletions = { bundles: [], configs: [], descriptors: [], seen: [] };

export function subjectOf({ kind, path, location }: Pick<Found, "kind" | "path" | "location">): Subject {
  return kind === "config" ? configSubject(pidOf(path)) : location;
}

export function subjectOfPath({ home }: DifferenceRuntime, path: string): Subject {
  return isConfigFile(path) ? configSubject(pidOf(path)) : locationOfPath(home, path);
}

export function findDeletions(
  { home, options, bundles, config }: DifferenceRuntime,
  isGone: (location: string) => boolean,
): Deletions {
  const paths = [...config.files.values(), ...config.refused.values()].map(({ path }) => path);
  const configs = [...new Set(paths)].filter((path) => isGone(locationOfPath(home, path)));
  // Safe mode does not look at deploy/.
  if (options.safe) return { ...NO_DELETIONS, configs };
  const { repositories, seen } = bundles.record;
  const gone = bundles
    .all()
    .filter(({ record }) => record.origin === "deploy" && isGone(record.location) && !record.held?.removal);
  return {
    bundles: gone,
    configs,
    descriptors: repositories
      .filter(({ origin, location }) => origin === "deploy" && isGone(location))
      .map(({ location }) => location),
    seen: Object.keys(seen).filter(isGone),
  };
}

export function locationsOf({ home }: DifferenceRuntime, { bundles, configs, descriptors, seen }: Deletions): string[] {
  return [
    ...bundles.map(({ record }) => record.location),
    ...configs.map((path) => locationOfPath(home, path)),
    ...descriptors,
    ...seen,
  ];
}

/** Those of `subjects` that must wait, since they are wired to something that is still being written or fetched. */
export function awaiting(
  runtime: DifferenceRuntime,
  subjects: readonly Subject[],
  unfinished: readonly Subject[],
): Set<Subject> {
  const waiting = new Set(unfinished);
  if (unfinished.length === 0 || subjects.length === 0) return waiting;
  const dependencies = new Dependencies(runtime).observe();
  for (const blocker of waiting)
    for (const subject of subjects) if (dependencies.wired([blocker], [subject])) waiting.add(subject);
  return waiting;
}
