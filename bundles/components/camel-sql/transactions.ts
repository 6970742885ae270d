import type { DatabaseTransaction, DataSource, Queryable } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";

/** Where an exchange's statements go: into its transaction if it is in one, else to the pool. An abort cancels them. */
export function databaseFor({ transaction, unit }: Exchange, source: DataSource): Queryable {
  if (!transaction) return source.cancelledWith(unit);
  return transaction.enlist<DatabaseTransaction>(source, () => source.begin(unit));
}
