// Moving a bundle to another revision, and remembering one that could not take over.
import { isUnmet, type Problem } from "../api/index.ts";
import { isConfigFile, pidOf } from "../config/store.ts";
import { storeProblem, type BundleRecord } from "../home/state.ts";
import type { Bundle } from "./bundle.ts";
import type { Runtime } from "./runtime.ts";
import type { Change } from "./staging.ts";
import { applyChange, summarise } from "./transaction.ts";

/** A revision that never ran is nothing to roll back to. */
export function withRevision(record: BundleRecord, revision: string): BundleRecord {
  if (revision === record.revision) return { ...record, held: undefined };
  const previous = record.good === undefined || record.good === record.revision ? record.revision : record.good;
  return { ...record, revision, previous: previous === revision ? record.previous : previous, held: undefined };
}

export function hold(bundle: Bundle, revision: string | undefined, problem: Problem): void {
  const { slot } = bundle;
  const pending = isUnmet(problem) && revision !== undefined;
  if (slot.record.held?.problems[0]?.message !== problem.message) {
    slot.log.warn(
      problem,
      pending
        ? `The update of ${slot.title} is pending`
        : `The update of ${slot.title} was refused, and it stays as it was`,
    );
  }
  bundle.updateAwaitsPid = problem.at && isConfigFile(problem.at.file) ? pidOf(problem.at.file) : undefined;
  slot.record = {
    ...slot.record,
    held: { revision: pending || bundle.updateAwaitsPid ? revision : undefined, problems: [storeProblem(problem)] },
  };
}

export const succeeds = (change: Promise<void>): Promise<boolean> =>
  change.then(
    () => true,
    () => false,
  );

/** Rejects if the old revision stays, after noting why. */
export async function updateBundle(
  runtime: Runtime,
  bundle: Bundle,
  record: BundleRecord,
  revision: string,
  rest: Change = {},
): Promise<void> {
  const change = { ...rest, put: [withRevision(record, revision)] };
  // An edit that the old revision refused may have been written for the new one.
  const configFiles = revision === record.revision ? [] : runtime.refusedConfigOf(bundle).map(({ path }) => path);
  try {
    if (configFiles.length === 0 || !(await succeeds(applyChange(runtime, { ...change, configFiles }))))
      await applyChange(runtime, change);
  } catch (error) {
    // Another pending update may have been waiting for this one.
    if (bundle.record.held?.revision !== revision && isUnmet(error)) runtime.epoch++;
    hold(bundle, revision, error as Problem);
    throw error;
  }
}

/** The records of the updates that an edit of this configuration may let through. */
export function updatesAwaiting({ bundles }: Runtime, pid: string): BundleRecord[] {
  return [...bundles.values()].flatMap(({ record, updateAwaitsPid }) =>
    record.held?.revision && updateAwaitsPid === pid ? [withRevision(record, record.held.revision)] : [],
  );
}

/** Pending updates may be waiting for each other, so they are tried together before they are tried alone. */
export async function retryPendingUpdates(runtime: Runtime): Promise<void> {
  // A try may get as far as stopping the old revision, so it needs a chance of success.
  const pending = [...runtime.bundles.values()].filter(
    ({ record, updateAwaitsPid }) => record.held?.revision !== undefined && updateAwaitsPid === undefined,
  );
  const together = (): Promise<void> =>
    applyChange(runtime, { put: pending.map(({ record }) => withRevision(record, record.held!.revision!)) });
  if (pending.length > 1 && (await succeeds(together()))) return;
  for (const bundle of pending)
    await updateBundle(runtime, bundle, bundle.record, bundle.record.held!.revision!).catch(() => undefined);
}

/** After a boot: a revision that arrived while the container was down and does not run gives way to the last that did. */
export async function fallBackToGood(runtime: Runtime): Promise<void> {
  const unproven = (): Bundle[] =>
    [...runtime.bundles.values()].filter(
      ({ record, slot }) => record.good && record.good !== record.revision && slot.problems.length > 0,
    );
  // Failures first, since those that only wait may be waiting for them.
  for (let bundle; (bundle = unproven().find(({ slot }) => slot.failed) ?? unproven()[0]);) {
    const { record, problems } = bundle.slot;
    await applyChange(runtime, { put: [{ ...record, revision: record.good!, previous: undefined }], force: true });
    hold(bundle, record.revision, summarise(problems));
  }
}
