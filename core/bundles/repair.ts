import type { Logger } from "../api/index.ts";
import type { BundleRecord } from "../home/state.ts";
import { isShortage } from "../internal/index.ts";
import { displayLocation } from "./locations.ts";
import type { RevisionStore } from "./revision-store.ts";

/** A source that does not answer must not keep the container from starting. */
const FETCH_TIMEOUT_MS = 60_000;

/**
 * Checks the stored copies that a bundle's record refers to. A damaged one of the revision in force is rebuilt from its
 * source, and others are dropped. Returns nothing if the bundle is lost.
 */
export async function repairRecord(
  revisions: RevisionStore,
  record: BundleRecord,
  log: Logger,
): Promise<BundleRecord | undefined> {
  const { location } = record;
  const isUsable = (id: string): boolean => {
    try {
      revisions.requireIntact(id, location);
      revisions.get(id, location);
      return true;
    } catch (error) {
      if (isShortage(error)) throw error;
      log.warn(error);
      return false;
    }
  };
  const ids = [record.revision, record.previous, record.good, record.held?.revision, record.overridden?.revision];
  const lost = new Set([...new Set(ids)].filter((id) => id !== undefined && !isUsable(id)));
  const kept = (id: string | undefined): string | undefined => (lost.has(id) ? undefined : id);
  const repaired = {
    ...record,
    previous: kept(record.previous),
    good: kept(record.good),
    held: lost.has(record.held?.revision) ? { ...record.held!, revision: undefined } : record.held,
    overridden: lost.has(record.overridden?.revision) ? undefined : record.overridden,
  };
  if (!lost.has(record.revision)) return lost.size === 0 ? record : repaired;
  const source = displayLocation(location);
  try {
    const { id } = await revisions.fetch(location, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (id === record.revision) {
      log.warn(`The stored copy has been rebuilt from ${source}.`);
      return { ...repaired, good: record.good === id ? id : repaired.good };
    }
    log.warn(
      `${source} has changed since the damaged copy was stored, and its present content takes that one's place.`,
    );
    return { ...repaired, revision: id, held: undefined };
  } catch (error) {
    if (isShortage(error)) throw error;
    log.error(error, `The stored copy cannot be rebuilt from ${source}, so that bundle is no longer installed`);
    return undefined;
  }
}
