// How an exchange enters and leaves transactions.
import type { Exchange } from "caravanserai/routes";
import type { RouteExchange } from "./exchange.ts";
import { after, attempt, type Wait } from "./flow.ts";
import type { Flow } from "./step-node.ts";
import { RouteTransaction } from "./transaction.ts";

/**
 * For a source whose acknowledgement is a write in the route's own transaction, as a table poller's mark is. The unit
 * of work commits it, after the sends are safe and after what is already enlisted in the stage `acknowledge`.
 */
export function beginTransaction(exchange: Exchange): RouteTransaction {
  const x = exchange as RouteExchange;
  const transaction = new RouteTransaction(x, undefined, true);
  x.enclosing = transaction;
  x.unit.add({ commit: () => transaction.commit(), rollback: (error) => transaction.rollback(error) }, "acknowledge");
  return transaction;
}

/**
 * For a front end whose steps begin and end a transaction, where no block encloses it. Only what enlists in it takes
 * part. One that is left open fails its unit of work, and is rolled back.
 */
export function openTransaction(x: Exchange): RouteTransaction {
  const transaction = new RouteTransaction(x as RouteExchange, undefined, false);
  x.unit.add({
    commit() {
      if (transaction.open) throw new Error("A transaction was begun, and was neither committed nor rolled back.");
    },
  });
  return transaction;
}

function runInOwn(x: RouteExchange, work: Flow, sendsWithUnit: boolean): Wait {
  const outer = x.enclosing;
  const own = new RouteTransaction(x, outer, sendsWithUnit);
  x.enclosing = own;
  return after(work(x), () => {
    x.enclosing = outer;
    const failed = x.exception !== undefined || x.unit.aborted || (x.handled && !own.holdsHandlersWork);
    return failed ? own.rollback(x.exception) : own.commit();
  });
}

/** Joins the transaction in force, or begins one. `endsUnit` says that no step of the unit of work follows it. */
export function inTransaction(x: RouteExchange, work: Flow, endsUnit = false): Wait {
  if (x.transaction) return work(x);
  const joinsSource = x.unit.transacted || (endsUnit && x.unit.redelivers);
  return runInOwn(x, work, joinsSource && !x.suspended);
}

export function inNewTransaction(x: RouteExchange, work: Flow): Wait {
  return outsideTransaction(x, () => runInOwn(x, work, false), x.enclosing);
}

/** Neither the transaction in force nor the source's has a part in the work. */
export function outsideTransaction(x: RouteExchange, work: Flow, kept?: RouteTransaction): Wait {
  const { enclosing, suspended } = x;
  const resume = (): void => {
    x.enclosing = enclosing;
    x.suspended = suspended;
  };
  x.enclosing = kept;
  x.suspended = true;
  return after(attempt(work, x), resume);
}

/**
 * A handler is about to end the exchange: what it did before its failure is undone, and the handler's own steps stand
 * alone.
 */
export async function abandonTransactions(x: RouteExchange, error: unknown): Promise<void> {
  for (let next = x.enclosing; next?.owner === x; next = next.outer) await next.rollback(error);
}
