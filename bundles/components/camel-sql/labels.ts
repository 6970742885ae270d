// H2, HSQLDB and Derby name a result's columns in capitals, and routes and beans that were written for them read those.
import type { DataSource, Queryable, Result, Row } from "caravanserai/jdbc";
import { keysInOrder, orderedObject } from "caravanserai/json";

const standIns = new WeakSet<DataSource>();

export function withCapitalLabels(source: DataSource): void {
  standIns.add(source);
}

function labelIn(sql: string, column: string): string {
  return sql.includes(`"${column}"`) ? column : column.toUpperCase();
}

function relabelled(sql: string, rows: readonly Row[]): Row[] {
  return rows.map((row) => orderedObject(keysInOrder(row).map((column) => [labelIn(sql, column), row[column]])));
}

/** For statements whose rows the user gets. */
export function labelled(source: DataSource, database: Queryable): Queryable {
  if (!standIns.has(source)) return database;
  const resultOf = (sql: string, result: Result): Result => ({
    ...result,
    rows: relabelled(sql, result.rows),
    columns: result.columns?.map((column) => labelIn(sql, column)),
  });
  return {
    query: async (sql, parameters) => resultOf(sql, await database.query(sql, parameters)),
    batch: async (sql, rows) => resultOf(sql, await database.batch(sql, rows)),
    async *stream(sql, parameters, size) {
      for await (const rows of database.stream(sql, parameters, size)) yield relabelled(sql, rows);
    },
  };
}
