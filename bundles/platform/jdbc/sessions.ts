// Statements that share one connection: a session's, or a transaction's.
import { isOutage, Mutex } from "caravanserai/internal";
import type { Abortable, Queryable, Result, Row, Session, SqlError, UndoableTransaction } from "./api.ts";
import { pipeline, statementsOf, type Statement } from "./batches.ts";
import type { Pool } from "./pool.ts";
import type { PooledConnection } from "./pooled-connection.ts";
import { isQuery } from "./sql-text.ts";

export const ROWS_A_FETCH = 1000;
const SAVEPOINT = "serai_statement";
const MARK = "serai_mark";
const BEGIN: Statement = ["begin", []];
const COMMIT: Statement = ["commit", []];

async function* allAtOnce(
  from: Queryable,
  sql: string,
  parameters: readonly unknown[] | undefined,
): AsyncGenerator<Row[], void> {
  yield (await from.query(sql, parameters)).rows;
}

export async function* fetchAll(from: Queryable, cursor: string, size: number): AsyncGenerator<Row[], void> {
  for (let more = true; more;) {
    const { rows } = await from.query(`fetch ${size} from ${cursor}`);
    more = rows.length === size;
    yield rows;
  }
}

export function sessionOn(pooled: PooledConnection): Session {
  const session: Session = {
    lost: pooled.lost.signal,
    query: (sql, parameters) => pooled.run(sql, parameters),
    batch: (sql, rows) => pipeline(pooled, statementsOf(sql, rows)),
    stream: (sql, parameters) => allAtOnce(session, sql, parameters),
    close: () => pooled.destroy(),
  };
  return session;
}

export class PooledTransaction implements UndoableTransaction {
  readonly #pool: Pool;
  readonly #work: Abortable | undefined;
  #pooled: PooledConnection | undefined;
  readonly #mutex = new Mutex();
  #begun = false;
  #hasSavepoint = false;
  #markIsDue = false;
  #ended = false;
  /** Why the work so far is gone. */
  #rollbackCause: unknown;
  #cursors = 0;
  /** Runs of one statement, each with its lists of parameters. */
  readonly #atCommit: { readonly sql: string; readonly rows: (readonly unknown[])[] }[] = [];

  constructor(pool: Pool, work: Abortable | undefined) {
    this.#work = work;
    this.#pool = pool;
  }

  query(sql: string, parameters?: readonly unknown[]): Promise<Result> {
    return this.#inTurn(() => this.#attempt((pooled) => pooled.run(sql, parameters), false));
  }

  batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<Result> {
    const statements = statementsOf(sql, rows);
    return this.#inTurn(() => this.#attempt((pooled) => pipeline(pooled, statements), statements.length > 1));
  }

  async *stream(sql: string, parameters?: readonly unknown[], size = ROWS_A_FETCH): AsyncGenerator<Row[], void> {
    if (!(await this.#pool.driver()).dialect.cursors || !isQuery(sql)) return yield* allAtOnce(this, sql, parameters);
    const cursor = `serai_cursor_${++this.#cursors}`;
    await this.query(`declare ${cursor} no scroll cursor for ${sql}`, parameters);
    yield* fetchAll(this, cursor, size);
  }

  mark(): void {
    this.#markIsDue = true;
  }

  undoToMark(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#rollbackCause !== undefined) throw this.#rollbackCause;
      if (this.#markIsDue) return;
      // That drops the later savepoints too.
      this.#hasSavepoint = false;
      await this.#pooled?.run(`rollback to ${MARK}`);
    });
  }

  atCommit(sql: string, parameters: readonly unknown[]): void {
    if (this.#ended) throw new Error("The transaction has ended.");
    const last = this.#atCommit.at(-1);
    if (last?.sql === sql) last.rows.push(parameters);
    else this.#atCommit.push({ sql, rows: [parameters] });
  }

  commit(): Promise<void> {
    const committed = this.#inTurn(async () => {
      try {
        if (this.#rollbackCause !== undefined) throw this.#rollbackCause;
        if (!this.#begun && this.#atCommit.length === 0) return;
        this.#pooled ??= await this.#pool.acquire(this.#work);
        const opening = this.#begun ? [] : [BEGIN];
        const statements = this.#atCommit.flatMap(({ sql, rows }) => statementsOf(sql, rows));
        // A COMMIT that is cancelled may or may not have happened.
        this.#pooled.work = undefined;
        // After a failure the pipelined COMMIT still runs, but then it only rolls back.
        await pipeline(this.#pooled, [...opening, ...statements, COMMIT]);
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
    this.#rollbackCause ??= new Error("The transaction has been rolled back.");
    // A statement that hangs must not hold up a drain. Hanging up rolls back too.
    if (this.#pooled?.running && !this.#pooled.driver.database.single) this.#pooled.destroy();
    await this.#mutex.idle();
    await this.#release();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#ended) return Promise.reject(new Error("The transaction has ended."));
    return this.#mutex.run(work);
  }

  /** Rolls back what is still open. */
  async #release(): Promise<void> {
    const pooled = this.#pooled;
    this.#pooled = undefined;
    if (pooled) pooled.work = undefined;
    if (this.#begun) await pooled?.run("rollback").catch((error: unknown) => pooled.destroy(error));
    pooled?.release();
  }

  /** Runs `work` so that its failure undoes nothing else. `several` says that it is more than one statement. */
  async #attempt(work: (pooled: PooledConnection) => Promise<Result>, several: boolean): Promise<Result> {
    if (this.#rollbackCause === undefined) this.#pooled ??= await this.#pool.acquire(this.#work);
    if (this.#rollbackCause !== undefined) throw this.#rollbackCause;
    const pooled = this.#pooled!;
    const first = !this.#begun;
    const { opening, undo } = this.#guardFor(pooled.driver.dialect.savepoints ?? false, several);
    // The opening goes out with the work, so it costs no round trip.
    const opens = Promise.all(opening.map((sql) => pooled.run(sql)));
    const [opened, done] = await Promise.allSettled([opens, work(pooled)]);
    if (opened.status === "rejected") throw this.#markRolledBack(opened.reason);
    if (done.status === "fulfilled") return done.value;
    const error: unknown = done.reason;
    // After a deadlock the database may have undone the whole transaction.
    const deadlocked = !first && (error as Partial<SqlError>).sqlState?.startsWith("40");
    if (isOutage(error) || deadlocked) throw this.#markRolledBack(error);
    if (first) this.#begun = false;
    if (undo) await pooled.run(undo).catch((failure: unknown) => this.#markRolledBack(failure));
    throw error;
  }

  /** The statements that go before the next work, and the one that undoes that work alone. */
  #guardFor(needsSavepoints: boolean, several: boolean): { readonly opening: string[]; readonly undo?: string } {
    if (!this.#begun) {
      this.#begun = true;
      return { opening: ["begin"], undo: "rollback" };
    }
    const mark = this.#markIsDue ? [`savepoint ${MARK}`] : [];
    this.#markIsDue = false;
    if (!needsSavepoints && !several) return { opening: mark };
    const release = this.#hasSavepoint && needsSavepoints ? [`release ${SAVEPOINT}`] : [];
    const opening = [...release, ...mark, `savepoint ${SAVEPOINT}`];
    this.#hasSavepoint = true;
    // A database that needs savepoints takes several statements at once.
    return { opening: needsSavepoints ? [opening.join("; ")] : opening, undo: `rollback to ${SAVEPOINT}` };
  }

  #markRolledBack(cause: unknown): unknown {
    this.#rollbackCause = cause;
    return cause;
  }
}
