import { isUnmet, Problem, type BundleAdmin, type BundleInfo } from "../api/index.ts";
import type { BundleRecord } from "../home/state.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Change } from "../lifecycle/staging.ts";
import { startsEnded } from "../lifecycle/starting.ts";
import { applyChange, summarise } from "../lifecycle/transaction.ts";
import { hold, updateBundle } from "../lifecycle/updates.ts";
import { CONTAINER_IDENTITY } from "../log/log.ts";
import { normalLocation } from "./locations.ts";

export const DEFAULT_START_LEVEL = 80;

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

export function bundleAdmin(runtime: Runtime, onWatchChange: () => void): BundleAdmin {
  const { bundles, revisions, host } = runtime;
  const find = (id: number): Bundle => {
    const message = id === 0 ? "Bundle 0 is the container itself." : `There is no bundle ${id}.`;
    if (!bundles.has(id))
      throw new Problem("BUNDLE_UNKNOWN", {
        message,
        hint: id === 0 ? "To stop it, run system:shutdown." : "bundle:list shows the ids.",
      });
    return bundles.get(id)!;
  };
  const change = (build: () => Change): Promise<void> => host.transact(() => applyChange(runtime, build()));
  const amended = (ids: readonly number[], fields: Partial<BundleRecord>): BundleRecord[] =>
    ids.map((id) => ({ ...find(id).record, ...fields }));

  /** Outside the queue, so that a slow start holds up only its caller. */
  const reportStarts = async (ids: readonly number[]): Promise<void> => {
    await startsEnded(runtime, ({ id }) => ids.includes(id));
    for (const { slot } of ids.flatMap((id) => bundles.get(id) ?? [])) if (slot.failed) throw summarise(slot.problems);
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

  return {
    list: () => [
      CONTAINER_INFO,
      ...[...bundles.values()].sort((left, right) => left.id - right.id).map((bundle) => runtime.describe(bundle)),
    ],
    get: (id) => {
      if (id === 0) return CONTAINER_INFO;
      return bundles.has(id) ? runtime.describe(find(id)) : undefined;
    },

    install: (written, { start = false, level = DEFAULT_START_LEVEL, cwd, ...fetching } = {}) =>
      revisions.hold(async () => {
        const locations = written.map((location) => normalLocation(runtime.home, location, cwd));
        const installed = (location: string): Bundle | undefined =>
          [...bundles.values()].find(({ record }) => record.location === location);
        const fetched = new Map<string, string>();
        for (const location of locations)
          fetched.set(location, installed(location)?.record.revision ?? (await revisions.fetch(location, fetching)).id);
        await change(() => ({
          add: [...fetched]
            .filter(([location]) => !installed(location))
            .map(([location, revision]) => ({
              location,
              revision,
              origin: "manual",
              level: checkLevel(level),
              started: start,
            })),
          put: start
            ? amended(
                [...fetched.keys()].flatMap((location) => installed(location)?.id ?? []),
                { started: true },
              )
            : [],
          addedMust: "compile",
        }));
        const ids = locations.map((location) => installed(location)!.id);
        await reportStarts(ids);
        return ids;
      }),

    async start(ids, { transient } = {}) {
      await setStarted(ids, true, transient, ({ activation }) => !activation);
      await reportStarts(ids);
    },
    stop: (ids, { transient } = {}) => setStarted(ids, false, transient, () => true),
    async restart(ids) {
      await setStarted(ids, true, false, () => true);
      await reportStarts(ids);
    },

    update: (id, { location: written, cwd, ...fetching } = {}) =>
      revisions.hold(async () => {
        const location = written === undefined ? find(id).record.location : normalLocation(runtime.home, written, cwd);
        const revision = await revisions.fetch(location, fetching).catch((error: Problem) => {
          if (written === undefined) hold(find(id), undefined, error);
          throw error;
        });
        await host.transact(async () => {
          const { record } = find(id);
          // A bundle from deploy/ stays tied to its file, so that deleting or changing the file still counts.
          const next = record.origin === "deploy" ? record : { ...record, location };
          await updateBundle(runtime, find(id), next, revision.id, { reload: [id] }).catch((error: Problem) => {
            throw isUnmet(error)
              ? summarise([error], ["The update is pending, and the old revision runs until then."])
              : error;
          });
        });
        await reportStarts([id]);
      }),

    rollback: (id) =>
      change(() => {
        const { record, title } = find(id).slot;
        if (record.previous === undefined)
          throw new Problem("ROLLBACK_IMPOSSIBLE", { message: `${title} has no previous revision.` });
        return { put: [{ ...record, revision: record.previous, previous: record.revision, held: undefined }] };
      }),
    refresh: (ids) =>
      change(() => ({
        reload: ids?.length
          ? ids.map((id) => find(id).id)
          : [...bundles.values()].filter(({ slot }) => slot.load.wiring.refreshable).map(({ id }) => id),
      })),
    uninstall: (ids) =>
      change(() => {
        const listed = ids.map(find).find(({ record }) => record.origin === "feature");
        if (listed) {
          const owners = host.container.features
            .list()
            .filter(({ bundleIds, installed }) => installed && bundleIds.includes(listed.id))
            .map(({ name }) => name);
          throw new Problem("BUNDLE_IN_USE", {
            message: `${listed.slot.title} belongs to the feature ${owners.join(", ")}.`,
            hint: "Uninstall the feature, or stop the bundle.",
          });
        }
        return { remove: ids, force: true };
      }),
    setLevel: (id, level) => change(() => ({ put: amended([id], { level: checkLevel(level) }) })),
    setDynamicImport: (id, dynamicImport) =>
      change(() => ({ put: amended([id], { dynamicImport }), force: !dynamicImport })),
    async setWatched(id, watched) {
      const bundle = find(id);
      if (!bundle.record.location.startsWith("file:"))
        throw new Problem("LOCATION_UNSUPPORTED", {
          message: `Only a file: location can be watched, and ${bundle.slot.title} has none.`,
        });
      bundle.watched = watched;
      onWatchChange();
    },
  };
}
