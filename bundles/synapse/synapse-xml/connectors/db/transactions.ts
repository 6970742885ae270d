// The database connector's transactions. A flow may have one open on each connection.
import { choice } from "caravanserai";
import { openTransaction, type RouteTransaction } from "caravanserai/camel-core";
import { clock } from "caravanserai/internal";
import type { Abortable, DatabaseTransaction, DataSource } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { transactionToJoin } from "../../flow/transactions.ts";

const LEVELS = ["NONE", "READ_UNCOMMITTED", "READ_COMMITTED", "REPEATABLE_READ", "SERIALIZABLE"];

export const isolationOption = choice(
  LEVELS.map((level) => `TRANSACTION_${level}`),
  { doc: "", default: "TRANSACTION_NONE" },
);

/** Cancels the statement under way when its time is up, or when the message is aborted. */
export class Deadline implements Abortable {
  readonly #x: Exchange;
  #end = Infinity;

  constructor(x: Exchange) {
    this.#x = x;
  }

  get hasPassed(): boolean {
    return clock.monotonic() > this.#end;
  }

  get aborted(): boolean {
    return this.#x.unit.aborted || this.hasPassed;
  }

  /** Without a time, or with 0, there is no end. */
  startAnew(seconds?: number): void {
    this.#end = seconds ? clock.monotonic() + seconds * 1000 : Infinity;
  }
}

export interface Open {
  /** Ends it, and rolls it back if the flow leaves it open. */
  readonly control: RouteTransaction;
  readonly database: DatabaseTransaction;
  readonly deadline: Deadline;
}

const details = new WeakMap<RouteTransaction, Open>();

/** The flow's transaction on that connection, if it has one. */
export function joined(x: Exchange, key: string): Open | undefined {
  const control = transactionToJoin(x, key);
  return control && details.get(control);
}

async function isolate(database: DatabaseTransaction, source: DataSource, isolation: string): Promise<void> {
  const setLevel = `set transaction isolation level ${isolation.split("_").slice(1).join(" ")}`;
  const { family } = await source.ready();
  // MySQL takes the level only before a transaction begins.
  for (const sql of family === "mysql" ? ["rollback", setLevel, "begin"] : [setLevel]) await database.query(sql);
}

export async function begin(x: Exchange, source: DataSource, isolation: string): Promise<Open> {
  const control = openTransaction(x);
  const deadline = new Deadline(x);
  const database = control.enlist<DatabaseTransaction>(source, () => source.begin(deadline));
  try {
    if (isolation !== "TRANSACTION_NONE") await isolate(database, source, isolation);
  } catch (error) {
    await control.rollback(error);
    throw error;
  }
  const open = { control, database, deadline };
  details.set(control, open);
  return open;
}
