// Makes a server ready for a capture: its publication, its slot, and the view from which a snapshot is read.
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { quoteName, type ServerLink } from "caravanserai/jdbc";
import { quoteText } from "../quoting.ts";
import { dropSlotStatement, lockSlot, PUBLICATION_COMMENT, snapshotMark, type CaptureSettings } from "./slots.ts";

const OLDEST_VERSION = 130_000;
const NOT_PERMITTED = "42501";
const UNDEFINED_OBJECT = "42704";
/** A snapshot waits for its route, and must fail rather than leave out the rows that a policy hides. */
const SESSION = "set statement_timeout = 0; set idle_in_transaction_session_timeout = 0; set row_security = off";
const BEGIN_SNAPSHOT = "begin read only isolation level repeatable read";

/** The tables to read from the transaction that has been left open. */
export type SnapshotPlan = "all" | readonly number[] | undefined;

interface Table {
  readonly oid: number;
  readonly name: string;
}

interface Slot {
  readonly plugin: string | null;
  readonly here: boolean;
  readonly lost: boolean;
}

export interface History {
  /** This container has read the slot before. */
  readonly knowsSlot: boolean;
  /** The snapshot has been read to its end, and is only waiting for its route. */
  readonly snapshotRead: boolean;
  /** The tables whose changes may still wait in the slot, as they were written. */
  readonly unread: readonly string[];
}

async function rowsOf<T>(link: ServerLink, sql: string): Promise<T[]> {
  return (await link.query(sql)).rows as T[];
}

function unsuitable(message: string, hint: string): Problem {
  return new Problem("SERVER_UNSUITABLE", { message, hint });
}

async function checkServer(link: ServerLink): Promise<void> {
  const [server] = await rowsOf<{ version: number; level: string }>(
    link,
    "select current_setting('server_version_num')::int as version, current_setting('wal_level') as level",
  );
  if (server!.version < OLDEST_VERSION) throw unsuitable("Change capture needs PostgreSQL 13 or later.", "Upgrade it.");
  if (server!.level !== "logical")
    throw unsuitable(
      `Change capture needs wal_level = logical, and the server has ${server!.level}.`,
      "Run ALTER SYSTEM SET wal_level = logical, and restart the server.",
    );
}

async function findSlot(link: ServerLink, name: string): Promise<Slot | undefined> {
  const columns = "plugin, database = current_database() as here, wal_status = 'lost' as lost";
  return (await rowsOf<Slot>(link, `select ${columns} from pg_replication_slots where slot_name = '${name}'`))[0];
}

function startingAnew(slot: string): string {
  return `To start anew, run: pgcdc:slot-drop DATASOURCE ${slot}. A new snapshot does not tell of rows that were deleted.`;
}

function checkSlot(name: string, slot: Slot | undefined, existed: boolean): void {
  if (slot && (!slot.here || slot.plugin !== "pgoutput"))
    throw new Problem("SLOT_IN_USE", {
      message: `The server has a slot ${name} for another database or purpose.`,
      hint: "Choose another name.",
    });
  if (slot ? !slot.lost : !existed) return;
  const cause = slot ? "has fallen behind max_slot_wal_keep_size" : "has gone, as after a failover or a restore";
  throw new Problem("SLOT_LOST", {
    message: `The slot ${name} ${cause}, so changes may have been missed.`,
    hint: startingAnew(name),
  });
}

/** The server reads each change with the publication as it was then, so making that anew does not mend the stream. */
export function streamFailure({ slot, publication }: CaptureSettings, error: unknown): unknown {
  const { code, routine = "" } = error as { code?: string; routine?: string };
  if (code !== UNDEFINED_OBJECT || !/publication/i.test(routine)) return error;
  return new Problem("SLOT_LOST", {
    message: `The slot ${slot} holds changes from a time when the publication ${publication} did not exist, and cannot pass them.`,
    hint: `If the route had another publication then, name that one until the slot has caught up. ${startingAnew(slot)}`,
  });
}

/** Publishing a table without a replica identity would make the server refuse its owner's updates and deletes. */
async function findTable(link: ServerLink, written: string): Promise<Table> {
  const [table] = await rowsOf<Table & { unkeyed: string | null }>(
    link,
    `select t.oid, t.oid::regclass::text as name, (
        select min(part.oid::regclass::text) from pg_class part
        where (part.oid = t.oid or part.oid in (select relid from pg_partition_tree(t.oid))) and part.relkind = 'r'
          and part.relreplident <> 'f' and pg_get_replica_identity_index(part.oid) is null
      ) as unkeyed
      from pg_class t where t.oid = to_regclass(${quoteText(written)}) and t.relkind in ('r', 'p')`,
  );
  if (!table)
    throw new Problem("REFERENCE_MISSING", {
      message: `There is no table ${written}.`,
      hint: 'Write it as in SQL, such as orders or sales."Orders". A view cannot be captured.',
    });
  if (table.unkeyed === null) return table;
  throw unsuitable(
    `The table ${table.unkeyed} has no primary key, and capturing it would make PostgreSQL refuse its updates and deletes.`,
    `Add one, or run: ALTER TABLE ${table.unkeyed} REPLICA IDENTITY FULL`,
  );
}

interface PublicationChange {
  readonly statement?: string;
  readonly added: readonly number[];
  readonly keptByUs: boolean;
}

async function planPublication(
  link: ServerLink,
  { publication, tables }: CaptureSettings,
  unread: readonly string[],
): Promise<PublicationChange> {
  const [found] = await rowsOf<{ comment: string | null; tables: number[] }>(
    link,
    `select obj_description(p.oid, 'pg_publication') as comment,
        array(select prrelid from pg_publication_rel where prpubid = p.oid) as tables
      from pg_publication p where pubname = ${quoteText(publication)}`,
  );
  const keptByUs = found?.comment === PUBLICATION_COMMENT;
  if (tables.length === 0) {
    if (found) return { added: [], keptByUs: false };
    const hint = "Make it with CREATE PUBLICATION, or name the tables instead.";
    throw new Problem("REFERENCE_MISSING", { message: `There is no publication ${publication}.`, hint });
  }
  const wanted = new Map<number, string>();
  let isReplaced = false;
  for (const written of tables) {
    const { oid, name } = await findTable(link, written);
    isReplaced ||= unread.includes(written) && !found?.tables.includes(oid);
    wanted.set(oid, `only ${name}`);
  }
  const name = quoteName(publication);
  const list = [...wanted.values()].join(", ");
  const added = [...wanted.keys()].filter((oid) => !found?.tables.includes(oid));
  if (!found) {
    const create = `create publication ${name} for table ${list} with (publish_via_partition_root = true)`;
    return {
      added,
      keptByUs,
      statement: `${create}; comment on publication ${name} is ${quoteText(PUBLICATION_COMMENT)}`,
    };
  }
  if (added.length === 0 && found.tables.length === wanted.size) return { added, keptByUs };
  // The stream comes back here once it has read what the old table has left.
  if (keptByUs && isReplaced) return { added: [], keptByUs };
  if (keptByUs) return { added, keptByUs, statement: `alter publication ${name} set table ${list}` };
  throw new Problem("OPTION_INVALID", {
    message: `Somebody else has made a publication ${publication}, for other tables.`,
    hint: `Write publication=${publication} in place of tables, or give the slot another name.`,
  });
}

/** The lock waits for transactions that have written to the tables unpublished, which a snapshot would miss as well. */
async function publish(link: ServerLink, statement: string, added: readonly number[]): Promise<void> {
  const names = await rowsOf<Table>(link, `select unnest('{${added.join()}}'::regclass[])::text as name`);
  const locks = names.map(({ name }) => `lock table ${name} in share mode;`).join(" ");
  // Writers queue behind a lock that is waited for, so it is given up soon and asked for again.
  await link.query(`begin; set local lock_timeout = '1s'; ${locks} ${statement}; commit`);
}

async function arrange(link: ServerLink, settings: CaptureSettings, history: History): Promise<SnapshotPlan> {
  const { slot: name, snapshot } = settings;
  const slot = await findSlot(link, name);
  const mark = snapshotMark(name);
  const marked = (await findSlot(link, mark)) !== undefined;
  const { statement, added, keptByUs } = await planPublication(link, settings, history.unread);
  // The publication survives a failover, and so tells a container that has never read the slot that there was one.
  checkSlot(name, slot, history.knowsSlot || (keptByUs && !marked));
  let plan: SnapshotPlan;
  if (snapshot && (!slot || (marked && !history.snapshotRead))) plan = "all";
  else if (snapshot && added.length > 0) plan = added;
  // First, so that a crash at any later point leaves the snapshot due.
  if ((plan || !slot) && !marked) await link.query(`select pg_create_physical_replication_slot('${mark}')`);
  if (statement) await publish(link, statement, slot ? added : []);
  if (plan) await link.query(BEGIN_SNAPSHOT);
  const view = plan ? "USE_SNAPSHOT" : "NOEXPORT_SNAPSHOT";
  if (!slot) await link.query(`CREATE_REPLICATION_SLOT ${quoteName(name)} LOGICAL pgoutput ${view}`);
  if (!snapshot) await link.query(dropSlotStatement(mark));
  return plan;
}

export async function setUp(link: ServerLink, settings: CaptureSettings, history: History): Promise<SnapshotPlan> {
  await checkServer(link);
  if (!(await lockSlot(link, settings.slot, "session"))) throw new Error("another container is reading it");
  await link.query(SESSION);
  return arrange(link, settings, history).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== NOT_PERMITTED) throw error;
    throw unsuitable(
      `The data source's user cannot publish these tables: ${messageOf(error)}`,
      "It must own them, and have CREATE on the database. Or have their owner make a publication, and name that.",
    );
  });
}
