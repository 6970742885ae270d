import { isUnmet, Problem, type BundleAdmin, type BundleInfo } from "../api/index.ts";
import { DEFAULT_START_LEVEL, type BundleRecord } from "../home/state.ts";
import { clock } from "../internal/index.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { summarise, type Change } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import { describeBundle } from "../lifecycle/describe.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { CONTAINER_IDENTITY } from "../log/log.ts";
import { concernsConfig, holdBundle, updateOf, type Member } from "../releases/members.ts";
import type { Releases } from "../releases/releases.ts";
import { normalLocation } from "./locations.ts";

type AdminRuntime = Pick<Runtime, "home" | "options" | "bundles" | "revisions" | "config" | "host">;

const CONTAINER_INFO: BundleInfo = {
  ...CONTAINER_IDENTITY,
  description: "The container",
  location: "serai:",
  revision: "serai:",
  state: "Active",
  level: 0,
  started: true,
  library: false,
  dynamicImport: false,
  watched: false,
  problems: [],
  conditions: [],
  wires: [],
  refreshable: false,
  usedServices: [],
  manifest: {},
};

export function checkLevel(level: number): number {
  if (Number.isInteger(level) && level >= 1) return level;
  throw new Problem("OPTION_INVALID", { message: `A start level is a whole number from 1, not ${level}.` });
}

function unknownBundle(id: number): Problem {
  if (id === 0)
    return new Problem("BUNDLE_UNKNOWN", {
      message: "Bundle 0 is the container itself.",
      hint: "To stop it, run system:shutdown.",
    });
  return new Problem("BUNDLE_UNKNOWN", { message: `There is no bundle ${id}.`, hint: "bundle:list shows the ids." });
}

/** Loads the bundle anew even if its content is the same. Its caller hears of a refusal, so only an update that waits is kept. */
function updateByHand({ bundles }: AdminRuntime, bundle: Bundle, revision: string, location: string): Member {
  // A bundle from deploy/ stays tied to its file, so that deleting or changing the file still counts.
  const update = updateOf(bundles, bundle, revision, bundle.record.origin === "deploy" ? {} : { location });
  return {
    ...update,
    async change(together) {
      const change = await update.change(together);
      return change && { ...change, reload: [bundle.id] };
    },
    hold(hold) {
      if (isUnmet(hold.problem) || concernsConfig(hold.problem)) return update.hold(hold);
      holdBundle(bundle, hold, {});
      return false;
    },
  };
}

export function bundleAdmin(
  runtime: AdminRuntime,
  changes: Changes,
  releases: Releases,
  onWatchChange: () => void,
): BundleAdmin {
  const { home, bundles, revisions } = runtime;
  const find = (id: number): Bundle => {
    const bundle = bundles.get(id);
    if (!bundle) throw unknownBundle(id);
    return bundle;
  };
  const change = (plan: () => Change, afterwards?: () => void): Promise<void> =>
    changes.inTurn(async () => {
      await changes.apply(plan);
      afterwards?.();
    });
  const amended = (ids: readonly number[], fields: Partial<BundleRecord>): BundleRecord[] =>
    ids.map((id) => ({ ...find(id).record, ...fields }));

  /** Outside the queue, so that a slow start holds up only its caller. */
  const reportStarts = async (ids: readonly number[]): Promise<void> => {
    await changes.reconciler.startsEnded(({ id }) => ids.includes(id));
    const failed = ids.map((id) => bundles.get(id)).find((bundle) => bundle?.failed);
    if (failed) throw summarise(failed.problems);
  };
  const setStarted = (
    ids: readonly number[],
    started: boolean,
    transient: boolean | undefined,
    restart: (bundle: Bundle) => boolean,
  ): Promise<void> =>
    change(() => {
      const put = amended(ids, transient ? {} : { started });
      for (const id of ids) find(id).startedForNow = transient ? started : undefined;
      return { put, restart: ids.filter((id) => restart(find(id))), force: true };
    });
  const refuseFeatureBundles = (ids: readonly number[]): void => {
    const listed = ids.map(find).find(({ record }) => record.origin === "feature");
    if (!listed) return;
    const owners = runtime.host.container.features
      .list()
      .filter(({ bundleIds, installed }) => installed && bundleIds.includes(listed.id));
    throw new Problem("BUNDLE_IN_USE", {
      message: `${listed.installation.title} belongs to the feature ${owners.map(({ name }) => name).join(", ")}.`,
      hint: "Uninstall the feature, or stop the bundle.",
    });
  };

  return {
    list() {
      const byId = bundles.all().sort((left, right) => left.id - right.id);
      return [CONTAINER_INFO, ...byId.map((bundle) => describeBundle(runtime, bundle))];
    },
    get(id) {
      if (id === 0) return CONTAINER_INFO;
      const bundle = bundles.get(id);
      return bundle && describeBundle(runtime, bundle);
    },

    install: (written, { start = false, level = DEFAULT_START_LEVEL, cwd, ...fetching } = {}) =>
      revisions.hold(async () => {
        const locations = written.map((location) => normalLocation(home, location, cwd));
        const fetched = new Map<string, string>();
        for (const location of locations) {
          fetched.set(
            location,
            bundles.at(location)?.record.revision ?? (await revisions.fetch(location, fetching)).id,
          );
        }
        await change(() => {
          const fresh = [...fetched].filter(([location]) => !bundles.at(location));
          const present = locations.flatMap((location) => bundles.at(location)?.id ?? []);
          return {
            add: fresh.map(([location, revision]) => ({
              location,
              revision,
              origin: "manual",
              level: checkLevel(level),
              started: start,
            })),
            put: start ? amended(present, { started: true }) : [],
            addedMust: "compile",
          };
        });
        const ids = locations.map((location) => bundles.at(location)!.id);
        await reportStarts(ids);
        return ids;
      }),

    async start(ids, { transient } = {}) {
      await setStarted(ids, true, transient, ({ status }) => status.state !== "active" && status.state !== "starting");
      await reportStarts(ids);
    },
    stop: (ids, { transient } = {}) => setStarted(ids, false, transient, () => true),
    async restart(ids) {
      await setStarted(ids, true, false, () => true);
      await reportStarts(ids);
    },

    update: (id, { location: written, cwd, author, ...fetching } = {}) =>
      revisions.hold(async () => {
        const location = written === undefined ? find(id).record.location : normalLocation(home, written, cwd);
        const revision = await revisions.fetch(location, fetching).catch((problem: Problem) => {
          if (written === undefined) holdBundle(find(id), { problem, dependsOn: [] }, {});
          throw problem;
        });
        try {
          await changes.inTurn(() => releases.applyOne(updateByHand(runtime, find(id), revision.id, location), author));
        } catch (error) {
          throw isUnmet(error)
            ? summarise([error], ["The update is pending, and the old revision runs until then."])
            : error;
        }
        await reportStarts([id]);
      }),

    rollback(id) {
      const plan = (): Change => {
        const { record, title } = find(id).installation;
        if (record.previous === undefined)
          throw new Problem("ROLLBACK_IMPOSSIBLE", { message: `${title} has no previous revision.` });
        revisions.requireIntact(record.previous, record.location);
        const held = releases.holdsBackOthers(record.location) ? record.held : undefined;
        const rolledBackAt = record.rolledBackAt === undefined ? clock.now() : undefined;
        return { put: [{ ...record, revision: record.previous, previous: record.revision, held, rolledBackAt }] };
      };
      return change(plan, () => {
        const { held, location } = find(id).record;
        if (!held) releases.forget(location);
      });
    },
    refresh: (ids) =>
      change(() => {
        const chosen = ids?.length
          ? ids.map(find)
          : bundles.all().filter(({ installation }) => installation.load.wiring.refreshable);
        return { reload: chosen.map(({ id }) => id) };
      }),
    uninstall(ids) {
      let locations: string[] = [];
      const plan = (): Change => {
        refuseFeatureBundles(ids);
        locations = ids.map((id) => find(id).record.location);
        return { remove: ids, force: true };
      };
      return change(plan, () => locations.forEach((location) => releases.forget(location)));
    },
    setLevel: (id, level) => change(() => ({ put: amended([id], { level: checkLevel(level) }) })),
    setDynamicImport: (id, dynamicImport) =>
      change(() => ({ put: amended([id], { dynamicImport }), force: !dynamicImport })),
    async setWatched(id, watched) {
      const bundle = find(id);
      if (!bundle.record.location.startsWith("file:")) {
        throw new Problem("LOCATION_UNSUPPORTED", {
          message: `Only a file: location can be watched, and ${bundle.installation.title} has none.`,
        });
      }
      bundle.watched = watched;
      onWatchChange();
    },
  };
}
