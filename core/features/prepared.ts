// A descriptor from deploy/, with all that it names fetched, so that it can be planned inside a release at no cost.
import type { PlanStep } from "../api/index.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import type { Wish } from "../home/state.ts";
import { configSubject, type Subject } from "../lifecycle/change.ts";
import type { Repository } from "./descriptor.ts";
import { withRepository, type Features } from "./features.ts";
import { Planner, type Plan } from "./planner.ts";
import { fetchRepositories, locationIn } from "./repositories.ts";

export interface PreparedRepository {
  /** The descriptor, and those that it names. */
  readonly repositories: readonly Repository[];
  readonly planner: Planner;
  /** The users' bundles and the configurations that it changes. */
  readonly subjects: readonly Subject[];
  readonly bundleNames: readonly string[];
  /** The stored revisions that it needs. */
  readonly revisions: readonly string[];
  /** For its features and files. */
  readonly steps: readonly PlanStep[];
}

/** The two differ in a dry run, which reads a file that is not in `deploy/` yet. */
interface DescriptorFile {
  readonly source: string;
  readonly location: string;
}

function planWith(features: Features, planner: Planner, all: readonly (readonly Repository[])[]): Promise<Plan> {
  let wish: Wish = features.runtime.bundles.record;
  for (const repositories of all) wish = withRepository(wish, repositories, repositories[0]!.location);
  return planner.plan(wish, features.installed());
}

export function planRepositories(features: Features, all: readonly PreparedRepository[]): Promise<Plan> {
  const planner = new Planner(features.runtime);
  for (const prepared of all) planner.reuse(prepared.planner);
  const repositories = all.map((prepared) => prepared.repositories);
  return planWith(features, planner, repositories);
}

/** `others` came with it, and are read only if it cannot do without them. */
export async function prepareRepository(
  features: Features,
  own: DescriptorFile,
  others: readonly DescriptorFile[],
  fetching: Fetching,
): Promise<PreparedRepository> {
  const { runtime } = features;
  const read = async ({ source, location }: DescriptorFile): Promise<Repository[]> => {
    const [descriptor, ...nested] = await fetchRepositories(runtime, source, "deploy", fetching);
    return [{ ...descriptor!, location }, ...nested];
  };
  const repositories = await read(own);
  const planner = new Planner(runtime, fetching);
  const { change, steps } = await planWith(features, planner, [repositories]).catch(async (error: unknown) => {
    const readable = await Promise.all(others.map((other) => read(other).catch(() => [])));
    const all = [repositories, ...readable.filter(({ length }) => length > 0)];
    return planWith(features, planner, all).catch(() => Promise.reject(error));
  });
  const { add = [], put = [], remove = [], files = new Map() } = change;
  const coming = [...add, ...put].filter(({ shipped }) => !shipped);
  const going = [...remove, ...put.map(({ id }) => id)].flatMap((id) => runtime.bundles.get(id)?.record ?? []);
  const touched = [...coming, ...going.filter(({ shipped }) => !shipped)];
  const configs = [...files.keys()].filter(isConfigFile).map((path) => configSubject(pidOf(path)));
  return {
    repositories,
    planner,
    steps,
    subjects: [...new Set(touched.map(({ location }) => location)), ...configs],
    bundleNames: touched.map(({ revision, location }) => runtime.revisions.get(revision, location).name),
    revisions: [...coming.map(({ revision }) => revision), ...repositories.flatMap(({ kar }) => kar?.unpacked ?? [])],
  };
}

/** The locations of the users' bundles that a descriptor has installed. */
export function bundlesInForce(features: Features, location: string): string[] {
  const { runtime } = features;
  const listed = features
    .installed()
    .filter(({ feature }) => feature.repository.location === location)
    .flatMap(({ feature, contents }) =>
      contents
        .flatMap(({ bundles }) => bundles)
        .map((bundle) => locationIn(runtime, feature.repository, bundle.location)),
    );
  return listed.filter((other) => {
    const record = runtime.bundles.at(other)?.record;
    return record?.origin === "feature" && !record.shipped;
  });
}
