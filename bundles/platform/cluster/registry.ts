// The cluster's statements. Leases are judged by the database's clock alone.
import type { Queryable, Session } from "caravanserai/jdbc";

const FORMAT = 1;
const TABLE = `create table if not exists serai_cluster_nodes (id text primary key, format int not null, cluster text not null, name text not null,
  joined timestamptz not null default now(), expires timestamptz not null, leads text[] not null, details jsonb not null)`;

export interface NodeDetails {
  readonly version: string;
  readonly revisions: readonly {
    readonly bundle: string;
    readonly version: string;
    readonly revision: string;
    readonly state: string;
  }[];
}

export interface NodeInfo extends NodeDetails {
  readonly name: string;
  readonly self: boolean;
  readonly state: "up" | "lost";
  readonly joined: string;
  readonly leads: readonly string[];
}

export interface Identity {
  /** New at each start, so that a restarted container cannot renew or end the lease of one that may still run. */
  readonly id: string;
  readonly cluster: string;
  readonly name: string;
  readonly lease: number;
}

export async function createTable(session: Session): Promise<void> {
  const {
    rows: [found],
  } = await session.query("select to_regclass('serai_cluster_nodes') is null as missing");
  if (!found!.missing) return;
  // Two containers that make the table at once would collide.
  await session.query(
    `do $$ begin perform pg_advisory_xact_lock(hashtextextended('serai_cluster_nodes', 0)); ${TABLE}; end $$`,
  );
}

/**
 * Renews this container's lease on what it `leads`, and takes those of the `wanted` locks that are free. It is one
 * transaction and leaves nothing on the connection, so it works through a pooler.
 */
export async function renewAndTake(
  session: Session,
  identity: Identity,
  { leads, wanted }: { readonly leads: readonly string[]; readonly wanted: readonly string[] },
  details: NodeDetails,
): Promise<string[]> {
  if (wanted.length === 0) {
    await renew(session, identity, leads, details);
    return [];
  }
  // The time-out ends the transaction of a container that freezes in it.
  await session.query(
    `begin isolation level read committed; set local idle_in_transaction_session_timeout = ${Math.ceil(identity.lease)}`,
  );
  const gained = await vacant(session, identity, await lock(session, identity, wanted));
  await renew(session, identity, [...new Set([...leads, ...gained])], details);
  await session.query("commit");
  return gained;
}

/** Until the transaction ends, so that two containers cannot both find a name vacant. */
async function lock(session: Session, { cluster }: Identity, names: readonly string[]): Promise<string[]> {
  const key = "hashtextextended('serai/' || ?::text || '/' || name, 0)";
  const locked = `select name from unnest(?::text[]) as name where pg_try_advisory_xact_lock(${key})`;
  const { rows } = await session.query(locked, [names, cluster]);
  return rows.map(({ name }) => name as string);
}

/** Those of the names on which no other container's lease still runs. */
async function vacant(session: Session, { id, cluster }: Identity, names: readonly string[]): Promise<string[]> {
  if (names.length === 0) return [];
  const taken =
    "select from serai_cluster_nodes as node where cluster = ? and id <> ? and expires > now() and wanted = any(leads)";
  const { rows } = await session.query(`select wanted from unnest(?::text[]) as wanted where not exists (${taken})`, [
    names,
    cluster,
    id,
  ]);
  return rows.map(({ wanted }) => wanted as string);
}

async function renew(
  session: Session,
  { id, cluster, name, lease }: Identity,
  leads: readonly string[],
  details: NodeDetails,
): Promise<void> {
  await session.query(
    `insert into serai_cluster_nodes (id, format, cluster, name, expires, leads, details)
    values (?, ${FORMAT}, ?, ?, now() + ?::int * interval '1 ms', ?::text[], ?::text::jsonb)
    on conflict (id) do update set expires = excluded.expires, leads = excluded.leads, details = excluded.details`,
    [id, cluster, name, lease, leads, JSON.stringify(details)],
  );
}

export async function leave(session: Session, { id }: Identity): Promise<void> {
  await session.query("delete from serai_cluster_nodes where id = ? or expires < now() - interval '1 day'", [id]);
}

/** A lost container shows for an hour, or until one of its name is up. */
export async function listNodes(database: Queryable, { id, cluster }: Identity): Promise<NodeInfo[]> {
  const { rows } = await database.query(
    `select id, name, expires > now() as up, to_char(joined at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as joined,
    to_json(leads)::text as leads, details::text from serai_cluster_nodes where cluster = ? and expires > now() - interval '1 hour' order by name, joined`,
    [cluster],
  );
  const running = new Set(rows.filter(({ up }) => up).map(({ name }) => name));
  return rows
    .filter(({ up, name }) => up || !running.has(name))
    .map((row) => ({
      name: row.name as string,
      self: row.id === id,
      state: row.up ? "up" : "lost",
      joined: row.joined as string,
      leads: row.up ? (JSON.parse(row.leads as string) as string[]) : [],
      ...(JSON.parse(row.details as string) as NodeDetails),
    }));
}
