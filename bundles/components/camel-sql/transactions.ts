import { tracing } from "caravanserai/camel-core";
import type { DatabaseTransaction, DataSource, Queryable } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";

/** Where an exchange's statements go: into its transaction if it is in one, else to the pool. An abort cancels them. */
export function databaseFor(x: Exchange, source: DataSource): Queryable {
  const { transaction, unit } = x;
  const database = transaction
    ? transaction.enlist<DatabaseTransaction>(source, () => source.begin(unit))
    : source.cancelledWith(unit);
  return traced(x, source, database);
}

export function traced(x: Exchange, source: DataSource, database: Queryable): Queryable {
  return tracing.tracer?.database(x, source.url, database) ?? database;
}
