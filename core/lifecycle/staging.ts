// Works out the slots that a change needs, without touching what runs.
import { existsSync } from "node:fs";
import { Problem, type PlanStep } from "../api/index.ts";
import type { FileChanges } from "../home/file-changes.ts";
import type { BundleRecord, Ledger } from "../home/state.ts";
import type { Slot } from "./bundle.ts";
import type { Runtime } from "./runtime.ts";
import { importersOf } from "./stopping.ts";

export type NewRecord = Omit<BundleRecord, "id" | "dataName">;

/** Install, update, feature change and configuration change are all one of these. */
export interface Change {
  readonly add?: readonly NewRecord[];
  readonly put?: readonly BundleRecord[];
  readonly remove?: readonly number[];
  /** Wired and evaluated anew. */
  readonly reload?: readonly number[];
  /** Prepared and started anew. */
  readonly restart?: readonly number[];
  readonly ledger?: Partial<Ledger>;
  readonly files?: FileChanges;
  /** Paths of `.cfg` files to read again. */
  readonly configFiles?: readonly string[];
  /** What the added bundles must do for the change to stand. */
  readonly addedMust?: "compile" | "start";
  /** It stands even if bundles that ran no longer can. */
  readonly force?: boolean;
  /** By location: why each bundle is wanted, for messages. */
  readonly reasons?: ReadonlyMap<string, readonly string[]>;
}

export interface Staging {
  /** `undefined` removes. */
  readonly slots: Map<number, Slot | undefined>;
  readonly added: readonly Slot[];
  /** Records that change without a restart. */
  readonly amended: readonly BundleRecord[];
}

function refuseTwins(runtime: Runtime, slots: Staging["slots"]): void {
  const all = [
    ...[...runtime.bundles.values()].filter(({ id }) => !slots.has(id)).map(({ slot }) => slot),
    ...slots.values(),
  ];
  for (const slot of slots.values()) {
    const twin =
      slot &&
      all.find(
        (other) =>
          other &&
          other !== slot &&
          other.revision.name === slot.revision.name &&
          other.revision.version === slot.revision.version,
      );
    if (!twin) continue;
    throw new Problem("BUNDLE_DUPLICATE", {
      message: `${slot.title} is installed already, as bundle ${twin.record.id} from ${runtime.logs.masker.mask(twin.record.location)}.`,
      hint: "Give one of them another name or version, or update that bundle instead.",
    });
  }
}

/** Gives a fresh slot to every bundle that imports a load which is being replaced. */
export function restageImporters(runtime: Runtime, slots: Staging["slots"]): void {
  for (const [id, slot] of slots) {
    const old = runtime.bundles.get(id)?.slot.load;
    if (!old || old === slot?.load) continue;
    for (const importer of importersOf(runtime, old)) {
      const staged = slots.has(importer.id) ? slots.get(importer.id) : importer.slot;
      if (staged?.load !== importer.slot.load) continue;
      // Deleted first, so that the outer loop comes to it again.
      slots.delete(importer.id);
      slots.set(importer.id, runtime.slotFor(staged.record));
    }
  }
}

export function stage(runtime: Runtime, change: Change, changedPids: readonly string[]): Staging {
  const slots: Staging["slots"] = new Map(change.remove?.map((id) => [id, undefined]));
  const records = new Map(change.put?.map((record) => [record.id, record]));
  for (const { id, slot } of runtime.bundles.values()) {
    if (slots.has(id)) continue;
    const record = records.get(id) ?? slot.record;
    const reconfigured = changedPids.some(
      (pid) => slot.reads.has(pid) || (slot.problems.length > 0 && slot.watchedPids.has(pid)),
    );
    const moved =
      (["revision", "location"] as const).some((key) => record[key] !== slot.record[key]) ||
      !record.dynamicImport !== !slot.record.dynamicImport;
    if (moved || change.reload?.includes(id)) slots.set(id, runtime.slotFor(record));
    else if (reconfigured || change.restart?.includes(id)) slots.set(id, runtime.slotFor(record, slot.load));
  }
  restageImporters(runtime, slots);
  for (const [id, slot] of slots) if (slot) slot.record = records.get(id) ?? slot.record;
  const taken = new Set(
    [...runtime.bundles.values()].filter(({ id }) => !change.remove?.includes(id)).map(({ record }) => record.dataName),
  );
  const added = (change.add ?? []).map((record, index) => {
    const { name, version } = runtime.revisions.get(record.revision, record.location);
    // By name, so that a bundle that comes back finds its data. A version beside another has its own.
    const plain = name.replaceAll(/[^\w.@-]|^\./gu, (character) =>
      character === "/" ? "+" : `%${character.codePointAt(0)!.toString(16)}`,
    );
    const dataName =
      taken.has(plain) || existsSync(runtime.dataFolderOf({ dataName: `${plain}@${version}` }))
        ? `${plain}@${version}`
        : plain;
    taken.add(dataName);
    return runtime.slotFor({ ...record, id: runtime.nextId + index, dataName });
  });
  for (const slot of added) slots.set(slot.record.id, slot);
  refuseTwins(runtime, slots);
  return { slots, added, amended: [...records.values()].filter(({ id }) => !slots.has(id)) };
}

export function describeStaging(runtime: Runtime, { slots, added }: Staging): PlanStep[] {
  const step = (action: PlanStep["action"], { revision }: Slot): PlanStep => ({
    action,
    kind: "bundle",
    subject: `${revision.name}/${revision.version}`,
  });
  const changes = [...slots].map(([id, slot]) => {
    const old = runtime.bundles.get(id)?.slot;
    return !slot
      ? step("uninstall", old!)
      : step(!old ? "install" : old.revision === slot.revision ? "restart" : "update", slot);
  });
  runtime.staged = slots;
  const untouched = [...runtime.bundles.values()].filter(({ id }) => !slots.has(id)).map(({ slot }) => slot);
  const refreshable = untouched.filter(
    ({ load }) => added.some(({ revision }) => load.wiring.wires.has(revision.name)) && load.wiring.refreshable,
  );
  runtime.staged = new Map();
  return [...changes, ...refreshable.map((slot) => step("refresh-available", slot))];
}
