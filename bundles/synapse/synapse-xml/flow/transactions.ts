// The transactions that a flow has begun, with the mediator `transaction` or the database connector. Its parts share them.
import type { RouteTransaction } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { InternalProperty } from "../message/state.ts";
import { hasBranches } from "./flow.ts";
import { PART } from "./split.ts";

/** Those that this branch has not ended itself, by what they are for. */
const BEGUN = new InternalProperty<ReadonlyMap<string, RouteTransaction>>("Transactions");

const statementsUnderWay = new WeakMap<RouteTransaction, number>();

const handlesFault = (x: Exchange): boolean => x.properties.has("ERROR_MESSAGE");

export function keepTransaction(x: Exchange, key: string, transaction: RouteTransaction): void {
  BEGUN.set(x, new Map(BEGUN.get(x)).set(key, transaction));
}

export function openTransactionOf(x: Exchange, key: string): RouteTransaction | undefined {
  const transaction = BEGUN.get(x)?.get(key);
  return transaction?.open ? transaction : undefined;
}

/**
 * For a statement. Once another part has ended the transaction, this one must not go on and have its rows stored one by
 * one. A fault sequence may, as to note the failure.
 */
export function transactionToJoin(x: Exchange, key: string): RouteTransaction | undefined {
  const transaction = BEGUN.get(x)?.get(key);
  if (transaction?.open !== false || handlesFault(x)) return openTransactionOf(x, key);
  const ending = transaction.rolledBack ? "rolled back" : "committed";
  throw new Error(`Another part of the flow has ${ending} the transaction that this one belongs to.`);
}

/** No other part can commit while the statement runs, since it may yet fail. */
export function runIn<T>(transaction: RouteTransaction | undefined, statement: Promise<T>): Promise<T> {
  if (!transaction) return statement;
  const count = (change: number): unknown =>
    statementsUnderWay.set(transaction, (statementsUnderWay.get(transaction) ?? 0) + change);
  count(1);
  return statement.finally(() => count(-1));
}

/** Later statements of this branch stand alone. */
function leave(x: Exchange, key: string): void {
  BEGUN.set(x, new Map([...(BEGUN.get(x) ?? [])].filter(([other]) => other !== key)));
}

export async function commit(x: Exchange, key: string): Promise<void> {
  const transaction = transactionToJoin(x, key);
  if (!transaction) throw new Error("There is no open transaction.");
  if (statementsUnderWay.get(transaction)) {
    const error = new Error("The transaction is rolled back: another part of the flow was still working in it.");
    await transaction.rollback(error);
    throw error;
  }
  await transaction.commit();
  leave(x, key);
}

/** A fault sequence rolls back whether or not a transaction is open. */
export async function rollBack(x: Exchange, key: string): Promise<void> {
  const transaction = openTransactionOf(x, key);
  leave(x, key);
  await transaction?.rollback(new Error("The flow has rolled back its transaction."));
}

/** For `respond`, behind which nothing commits: the caller must not be told of work that is then rolled back. */
export function requireEnded(x: Exchange): void {
  const begun = BEGUN.get(x);
  if (!begun || handlesFault(x) || PART.get(x) || hasBranches(x)) return;
  if ([...begun.values()].some(({ open }) => open))
    throw new Error("A transaction is still open. Commit it or roll it back before <respond>.");
}
