// Statements that share one connection: a session's, or a transaction's.
import { isOutage } from "caravanserai/values";
import type { DatabaseTransaction, Queryable, Result, Row, Session, SqlError } from "./api.ts";
import { pipeline, statementsOf, type Statement } from "./batches.ts";
import type { Lease, Pool } from "./pool.ts";
import { isQuery } from "./sql-text.ts";
import { toParameter } from "./values.ts";

export const ROWS_A_FETCH = 1000;
const GUARD = "serai_statement";
const BEGIN: Statement = ["begin", []];
const COMMIT: Statement = ["commit", []];

export async function* allAtOnce(
  from: Queryable,
  sql: string,
  parameters: readonly unknown[] | undefined,
): AsyncGenerator<Row[], void> {
  yield (await from.query(sql, parameters)).rows;
}

export function sessionOn(lease: Lease): Session {
  const session: Session = {
    lost: lease.lost.signal,
    query: (sql, parameters) => lease.run(sql, parameters),
    batch: (sql, rows) => pipeline(lease, statementsOf(sql, rows)),
    stream: (sql, parameters) => allAtOnce(session, sql, parameters),
    close: () => lease.destroy(),
  };
  return session;
}

export class PooledTransaction implements DatabaseTransaction {
  readonly #pool: Pool;
  #lease: Lease | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #begun = false;
  #guarded = false;
  #ended = false;
  /** Why the work so far is gone. */
  #doom: unknown;
  #cursors = 0;
  readonly #last: Statement[] = [];

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  query(sql: string, parameters?: readonly unknown[]): Promise<Result> {
    return this.#inTurn(() => this.#attempt((lease) => lease.run(sql, parameters), false));
  }

  batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<Result> {
    const statements = statementsOf(sql, rows);
    return this.#inTurn(() => this.#attempt((lease) => pipeline(lease, statements), statements.length > 1));
  }

  async *stream(sql: string, parameters?: readonly unknown[], size = ROWS_A_FETCH): AsyncGenerator<Row[], void> {
    if (!(await this.#pool.driver()).dialect.cursors || !isQuery(sql)) return yield* allAtOnce(this, sql, parameters);
    const cursor = `serai_cursor_${++this.#cursors}`;
    await this.query(`declare ${cursor} no scroll cursor for ${sql}`, parameters);
    for (let more = true; more;) {
      const { rows } = await this.query(`fetch ${size} from ${cursor}`);
      more = rows.length === size;
      yield rows;
    }
  }

  atCommit(sql: string, parameters: readonly unknown[]): void {
    if (this.#ended) throw new Error("The transaction has ended.");
    this.#last.push([sql, parameters.map(toParameter)]);
  }

  commit(): Promise<void> {
    const committed = this.#inTurn(async () => {
      try {
        if (this.#doom !== undefined) throw this.#doom;
        if (!this.#begun && this.#last.length === 0) return;
        // In a pipeline the commit follows a failure too, but there it only rolls back.
        await pipeline((this.#lease ??= await this.#pool.acquire()), [
          ...(this.#begun ? [] : [BEGIN]),
          ...this.#last,
          COMMIT,
        ]);
        this.#begun = false;
      } catch (error) {
        this.#begun = true;
        throw error;
      } finally {
        await this.#release();
      }
    });
    this.#ended = true;
    return committed;
  }

  async rollback(): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    this.#doom ??= new Error("The transaction has been rolled back.");
    // A statement that hangs must not hold up a drain. Hanging up rolls back too.
    if (this.#lease?.running) this.#lease.destroy();
    await this.#turn;
    await this.#release();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#ended) return Promise.reject(new Error("The transaction has ended."));
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => undefined);
    return result;
  }

  /** Rolls back what is still open. */
  async #release(): Promise<void> {
    const lease = this.#lease;
    this.#lease = undefined;
    if (this.#begun) await lease?.run("rollback").catch((error: unknown) => lease.destroy(error));
    lease?.release();
  }

  /** What must precede the work goes out with it, so it costs no round trip. */
  async #attempt(work: (lease: Lease) => Promise<Result>, several: boolean): Promise<Result> {
    if (this.#doom === undefined) this.#lease ??= await this.#pool.acquire();
    if (this.#doom !== undefined) throw this.#doom;
    const lease = this.#lease!;
    const { savepoints = false } = lease.driver.dialect;
    const first = !this.#begun;
    const guarded = !first && (savepoints || several);
    const opening = first
      ? "begin"
      : guarded
        ? `${this.#guarded && savepoints ? `release ${GUARD}; ` : ""}savepoint ${GUARD}`
        : undefined;
    this.#begun = true;
    this.#guarded ||= guarded;
    const [opened, done] = await Promise.allSettled([opening && lease.run(opening), work(lease)]);
    if (opened.status === "rejected") throw (this.#doom = opened.reason);
    if (done.status === "fulfilled") return done.value;
    const error: unknown = done.reason;
    // After a deadlock the database may have undone the whole transaction.
    if (isOutage(error) || (!first && (error as Partial<SqlError>).sqlState?.startsWith("40")))
      throw (this.#doom = error);
    this.#begun = !first;
    if (first || guarded)
      await lease.run(first ? "rollback" : `rollback to ${GUARD}`).catch((failure: unknown) => (this.#doom = failure));
    throw error;
  }
}
