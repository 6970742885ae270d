import type { DatabaseTransaction, DataSource, Queryable } from "caravanserai/jdbc";
import type { Exchange, Transaction } from "caravanserai/routes";

/** Where an exchange's statements go: into its transaction on this data source if it is in `transacted`, else straight to the pool. */
export function databaseFor({ transaction }: Exchange, source: DataSource): Queryable {
  return transaction ? enlist(transaction, source) : source;
}

export function enlist(transaction: Transaction, source: DataSource): DatabaseTransaction {
  return transaction.enlist(source, () => source.begin());
}
