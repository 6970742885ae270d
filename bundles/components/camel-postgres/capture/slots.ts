// What a capture leaves behind it: on the server, and in the journal.
import { Problem, type BundleContext } from "caravanserai";
import { engineState, type StepState } from "caravanserai/camel-core";
import type { DataSource, ServerLink } from "caravanserai/jdbc";

const LOCK_NOT_AVAILABLE = "55P03";
const SNAPSHOT_SUFFIX = "_snapshot_due";
const LONGEST_NAME = 63 - SNAPSHOT_SUFFIX.length;

/** Marks the publications that are ours to change and to drop. */
export const PUBLICATION_COMMENT = "Kept by a pgcdc: route.";

export interface CaptureSettings {
  readonly slot: string;
  /** Empty if the publication is the user's. */
  readonly tables: readonly string[];
  readonly publication: string;
  readonly snapshot: boolean;
  readonly batchSize: number | undefined;
}

/** The first changes of a transaction, which a slot's position cannot tell apart from its others. */
export interface PartOfTransaction {
  /** Its commit's position and time. */
  readonly transaction: string;
  readonly changes: number;
}

/** That there is a record says that this container has read the slot. */
export interface SlotRecord {
  readonly publication: string;
  /** The tables that it has published, as they were written. */
  readonly tables?: readonly string[] | undefined;
  readonly done?: PartOfTransaction | undefined;
}

export function slotRecords(ctx: BundleContext): StepState<SlotRecord> {
  return engineState(ctx, "replication-slots/1");
}

export function recordKey(source: DataSource, slot: string): string {
  return `${source.url} ${slot}`;
}

/**
 * While a slot of this name exists, the snapshot is unfinished. It is a physical one that holds no log: a mark that every
 * container sees, and that needs no right beyond REPLICATION.
 */
export function snapshotMark(slot: string): string {
  return slot + SNAPSHOT_SUFFIX;
}

export function checkSlotName(slot: string): void {
  if (/^[a-z\d_]+$/.test(slot) && slot.length <= LONGEST_NAME) return;
  throw new Problem("OPTION_INVALID", {
    message: `A slot's name has 1 to ${LONGEST_NAME} small letters, digits and _, unlike "${slot}".`,
  });
}

/**
 * The server lets one connection stream from a slot, but would let several set it up and read its snapshot. False if
 * another keeps the lock.
 */
export async function lockSlot(
  on: Pick<ServerLink, "query">,
  slot: string,
  span: "session" | "transaction",
): Promise<boolean> {
  const lock = span === "session" ? "pg_advisory_lock" : "pg_advisory_xact_lock";
  try {
    await on.query(`set local lock_timeout = '3s'; select ${lock}(hashtext('pgcdc'), hashtext('${slot}'))`);
    return true;
  } catch (error) {
    const { code, sqlState = code } = error as { code?: string; sqlState?: string };
    if (sqlState === LOCK_NOT_AVAILABLE) return false;
    throw error;
  }
}

export function dropSlotStatement(slot: string): string {
  return `select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = '${slot}'`;
}
