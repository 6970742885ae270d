// PGlite runs PostgreSQL as one process, with no checkpointer and no autovacuum. This does their work, by their
// settings.
import { clock } from "caravanserai/internal";
import type { Connection } from "../api.ts";

/**
 * A restart after a crash replays the log since the last checkpoint, so that is kept short whatever max_wal_size
 * allows.
 */
const MAX_WAL_BYTES = 64 * 2 ** 20;

const STATE = `select pg_wal_lsn_diff(pg_current_wal_insert_lsn(), redo_lsn)::float8 as written,
  pg_size_bytes(current_setting('max_wal_size'))::float8 as max_wal,
  extract(epoch from current_setting('autovacuum_naptime')::interval)::float8 * 1000 as naptime,
  pg_stat_force_next_flush() from pg_control_checkpoint()`;

function threshold(name: string): string {
  const scaled = `current_setting('autovacuum_${name}_scale_factor')::float8 * greatest(reltuples, 0)`;
  return `current_setting('autovacuum_${name}_threshold')::float8 + ${scaled}`;
}

const TABLES_DUE = `select * from (select relid::regclass::text as name,
    n_dead_tup > ${threshold("vacuum")} or age(relfrozenxid) > current_setting('autovacuum_freeze_max_age')::int as vacuum,
    n_mod_since_analyze > ${threshold("analyze")} as analyze
  from pg_stat_all_tables join pg_class on pg_class.oid = relid where relkind in ('r', 'm', 't') and relpersistence <> 't'
) as tables where vacuum or tables.analyze`;

export class Maintenance {
  #vacuumedAt = clock.monotonic();

  /** Resolves to whether it should be called again even if no statement runs meanwhile. */
  async run(connection: Connection): Promise<boolean> {
    const { rows } = await connection.query(STATE, []);
    const { written, max_wal: maxWal, naptime } = rows[0] as Record<"written" | "max_wal" | "naptime", number>;
    const vacuumDue = clock.monotonic() - this.#vacuumedAt >= naptime;
    if (vacuumDue) await this.#vacuum(connection);
    if (written > Math.min(maxWal / 4, MAX_WAL_BYTES)) await connection.query("checkpoint", []);
    return !vacuumDue;
  }

  async #vacuum(connection: Connection): Promise<void> {
    this.#vacuumedAt = clock.monotonic();
    const { rows } = await connection.query(TABLES_DUE, []);
    for (const { name, vacuum, analyze } of rows) {
      if (vacuum) await connection.query(`vacuum ${String(name)}`, []);
      if (analyze) await connection.query(`analyze ${String(name)}`, []);
    }
  }
}
