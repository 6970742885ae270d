// Works out the installations that a change needs, without touching what runs.
import { existsSync } from "node:fs";
import { Problem, type PlanStep } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { BundleRecord } from "../home/state.ts";
import { SHIPPED_SCOPE } from "../loader/specifiers.ts";
import { asProblem } from "../loader/stacks.ts";
import { signatureOf, workersConfig } from "../workers/settings.ts";
import type { BundleTable } from "./bundle-table.ts";
import type { Bundle } from "./bundle.ts";
import { demandOn, Refusal, summarise, type Change, type NewRecord, type Obstacle } from "./change.ts";
import { Installation, type Staged } from "./installation.ts";
import type { Runtime } from "./runtime.ts";

export type StagingRuntime = Pick<Runtime, "bundles" | "revisions" | "placement" | "newInstallation">;

export interface Staging {
  readonly staged: Staged;
  readonly added: readonly Installation[];
  /** Records that change without a restart. */
  readonly amended: readonly BundleRecord[];
}

function refuseTwins(bundles: BundleTable, staged: Staged): void {
  const byTitle = new Map<string, Installation>();
  for (const installation of bundles.installations(staged)) {
    const twin = byTitle.get(installation.title);
    byTitle.set(installation.title, installation);
    if (!twin || !staged.has(installation.record.id)) continue;
    const problem = new Problem("BUNDLE_DUPLICATE", {
      message: `${twin.title} is installed already, as bundle ${twin.record.id} from ${displayLocation(twin.record.location)}.`,
      hint: "Give one of them another name or version, or update that bundle instead.",
    });
    throw new Refusal([{ problem, culprit: installation.record.location }]);
  }
}

/** Stages anew every bundle that imports a load which is being replaced, or that may link to a staged one. */
export function restageImporters(runtime: StagingRuntime, staged: Staged): void {
  const { bundles } = runtime;
  const unlinked = bundles.all().filter(({ installation: { load }, activation }) => !load.wiring.linked && !activation);
  for (const [id, replacement] of staged) {
    const old = bundles.get(id)?.installation.load;
    if (old === replacement?.load) continue;
    const hopeful = unlinked.filter(
      ({ installation }) => replacement && installation.load.wiring.wires.has(replacement.revision.name),
    );
    for (const importer of [...(old ? bundles.importersOf(old) : []), ...hopeful]) {
      const next = staged.has(importer.id) ? staged.get(importer.id) : importer.installation;
      if (next?.load !== importer.installation.load) continue;
      // Deleted first, so that the outer loop comes to it again.
      staged.delete(importer.id);
      staged.set(importer.id, runtime.newInstallation(next.record, staged));
    }
  }
}

/** By name, so that a bundle that comes back finds its data. A version beside another has its own. */
function dataNameFor({ bundles, revisions }: StagingRuntime, record: NewRecord, taken: ReadonlySet<string>): string {
  const { name, version } = revisions.get(record.revision, record.location);
  const plain = name.replaceAll(/[^\w.@-]|^\./gu, (character) =>
    character === "/" ? "+" : `%${character.codePointAt(0)!.toString(16)}`,
  );
  const versioned = `${plain}@${version}`;
  return taken.has(plain) || existsSync(bundles.dataFolderOf({ dataName: versioned })) ? versioned : plain;
}

function needsNewLoad({ record: old }: Bundle, record: BundleRecord): boolean {
  return (
    record.revision !== old.revision || record.location !== old.location || !record.dynamicImport !== !old.dynamicImport
  );
}

function isReconfigured({ installation: { config }, problems }: Bundle, pids: readonly string[]): boolean {
  return pids.some((pid) => config.read.has(pid) || (problems.length > 0 && config.watched.has(pid)));
}

function isMoved({ placement }: StagingRuntime, { installation }: Bundle, pids: readonly string[]): boolean {
  if (installation.record.shipped || !pids.includes(workersConfig.pid)) return false;
  return installation.placement !== signatureOf(placement.groupOf(installation.revision));
}

/** Added bundles get the next free ids, and the caller reserves those if it goes on. */
export function stage(runtime: StagingRuntime, change: Change, changedPids: readonly string[]): Staging {
  const { bundles } = runtime;
  const staged: Staged = new Map(change.remove?.map((id) => [id, undefined]));
  const records = new Map(change.put?.map((record) => [record.id, record]));
  const kept = bundles.all().filter(({ id }) => !staged.has(id));
  for (const bundle of kept) {
    const { id, installation } = bundle;
    const record = records.get(id) ?? bundle.record;
    if (needsNewLoad(bundle, record) || change.reload?.includes(id)) {
      staged.set(id, runtime.newInstallation(record, staged));
    } else if (
      isReconfigured(bundle, changedPids) ||
      isMoved(runtime, bundle, changedPids) ||
      change.restart?.includes(id)
    ) {
      staged.set(id, new Installation(record, installation.load, installation.log));
    }
  }
  const dataNames = new Set(kept.map(({ record }) => record.dataName));
  const added: Installation[] = [];
  for (const record of change.add ?? []) {
    const dataName = dataNameFor(runtime, record, dataNames);
    dataNames.add(dataName);
    const installation = runtime.newInstallation({ ...record, id: bundles.nextId + added.length, dataName }, staged);
    added.push(installation);
    staged.set(installation.record.id, installation);
  }
  restageImporters(runtime, staged);
  for (const [id, installation] of staged)
    if (installation) installation.record = records.get(id) ?? installation.record;
  refuseTwins(bundles, staged);
  return { staged, added, amended: [...records.values()].filter(({ id }) => !staged.has(id)) };
}

/** Compiles added bundles and, where they must start, wires them. Returns the first obstacle, if any. */
export async function checkAdded(change: Change, { added }: Staging): Promise<Obstacle[]> {
  const checked = added.filter(({ record }) => demandOn(change, record));
  for (const { load, record, title } of checked) {
    try {
      if (!load.shipped) await load.compile();
    } catch (error) {
      return [{ problem: asProblem(error, "CHANGE_FAILED", `${title} cannot be compiled`), culprit: record.location }];
    }
  }
  if (change.addedMust === "compile") return [];
  for (const { load, record, title } of checked) {
    // Shipped bundles that it imports are installed when it is prepared.
    if (!load.shipped && [...load.wiring.wires.keys()].some((name) => name.startsWith(SHIPPED_SCOPE))) continue;
    try {
      load.wiring.link();
    } catch (error) {
      const problem = asProblem(error, "START_FAILED", `${title} cannot be wired`);
      return [{ problem: summarise([problem], change.reasons?.get(record.location)), culprit: record.location }];
    }
  }
  return [];
}

function actionOn(old: Installation | undefined, next: Installation | undefined): PlanStep["action"] {
  if (!next) return "uninstall";
  if (!old) return "install";
  return old.revision === next.revision ? "restart" : "update";
}

/** `stopped` are the running bundles that the change has to stop. */
export function describeStaging(
  bundles: BundleTable,
  { staged, added }: Staging,
  stopped: readonly Bundle[],
): PlanStep[] {
  const step = (action: PlanStep["action"], { revision }: Installation): PlanStep => ({
    action,
    kind: "bundle",
    subject: `${revision.name}/${revision.version}`,
  });
  const changed = [...staged].map(([id, next]) => {
    const old = bundles.get(id)?.installation;
    return step(actionOn(old, next), next ?? old!);
  });
  const restarted = stopped.filter(({ id }) => !staged.has(id));
  const refreshable = bundles
    .all()
    .filter(
      ({ id, installation }) => !staged.has(id) && added.some(({ load }) => installation.load.wiring.wouldPrefer(load)),
    );
  return [
    ...changed,
    ...restarted.map(({ installation }) => step("restart", installation)),
    ...refreshable.map(({ installation }) => step("refresh-available", installation)),
  ];
}
