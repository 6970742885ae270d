import { Problem } from "caravanserai";
import type {
  Abortable,
  DatabaseTransaction,
  DataSource,
  Dialect,
  LinkKind,
  PoolStatistics,
  Queryable,
  Result,
  Row,
  ServerLink,
  Session,
  UndoableTransaction,
} from "./api.ts";
import { pipeline, statementsOf } from "./batches.ts";
import { JoinedInserts } from "./joined-inserts.ts";
import type { Pool } from "./pool.ts";
import { fetchAll, PooledTransaction, ROWS_A_FETCH, sessionOn } from "./sessions.ts";
import { schemeOf } from "./settings.ts";
import { isQuery, plainInsert, withoutQuoted } from "./sql-text.ts";

/** The statements around these would run on other connections, and commit regardless. */
const STEERS_TRANSACTION = /^\s*(?:begin|start\s+transaction|rollback)(?:\s+(?:work|transaction))?[\s;]*$/i;
/** A script that fails halfway would leave its transaction open for the next caller. */
const OPENS_TRANSACTION = /^\s*(?:begin|start\s+transaction)\b(?!\s+not\s+atomic)/i;

interface StreamRequest {
  readonly sql: string;
  readonly parameters: readonly unknown[];
  readonly size: number;
  readonly work: Abortable | undefined;
}

export class PooledDataSource implements DataSource {
  readonly url: string;
  readonly #pool: Pool;
  #inserts: JoinedInserts | undefined;
  #streams = 0;
  #heldCursors = 0;

  constructor(pool: Pool) {
    this.#pool = pool;
    this.url = pool.url;
  }

  get joinsInserts(): boolean {
    return this.#pool.settings.joinInserts;
  }

  async ready(): Promise<Dialect> {
    const { dialect } = await this.#pool.driver();
    if (dialect.atomicInserts) this.#inserts ??= new JoinedInserts(this.#pool);
    return dialect;
  }

  cancelledWith(work: Abortable): Queryable {
    return {
      query: (sql, parameters) => this.query(sql, parameters, work),
      batch: (sql, rows) => this.batch(sql, rows, work),
      stream: (sql, parameters, size) => this.stream(sql, parameters, size, work),
    };
  }

  query(sql: string, parameters: readonly unknown[] = [], work?: Abortable): Promise<Result> {
    const insert = this.#inserts && this.joinsInserts && plainInsert(sql);
    if (insert && parameters.length === insert.width) return this.#inserts!.insert(insert, parameters, work);
    if (STEERS_TRANSACTION.test(sql)) {
      const hint = "Use transacted in a route, or transaction() in TypeScript.";
      return Promise.reject(
        new Problem("SQL_INVALID", { message: `"${sql.trim()}" means nothing on a pool of connections.`, hint }),
      );
    }
    // In Oracle it opens a block.
    if (OPENS_TRANSACTION.test(sql) && schemeOf(this.url) !== "oracle")
      return this.#pool.use((pooled) => pooled.run(sql, parameters).finally(() => pooled.destroy()), work);
    return this.#pool.use((pooled) => pooled.run(sql, parameters), work);
  }

  async batch(sql: string, rows: readonly (readonly unknown[])[], work?: Abortable): Promise<Result> {
    if (rows.length === 0) return { rows: [], count: 0 };
    const statements = statementsOf(sql, rows);
    if (statements.length === 1) return this.#pool.use((pooled) => pipeline(pooled, statements), work);
    return this.transaction((transaction) => transaction.batch(sql, rows), work);
  }

  async *stream(
    sql: string,
    parameters: readonly unknown[] = [],
    size = ROWS_A_FETCH,
    work?: Abortable,
  ): AsyncGenerator<Row[], void> {
    const { dialect, database } = await this.#pool.driver();
    const request = { sql, parameters, size, work };
    const locksRows = /\bfor\s+(?:no\s+key\s+|key\s+)?(?:update|share)\b/i.test(withoutQuoted(sql));
    if (database.single && dialect.cursors && isQuery(sql) && !locksRows)
      return yield* this.#streamByHeldCursor(request);
    // Whoever reads the rows may need a connection for statements of their own, so streams never hold the last one.
    const noneToSpare = this.#streams + 1 >= this.statistics().max;
    // A statement that writes must have committed before its rows are acted on, however few of them are read.
    if (noneToSpare || !isQuery(sql)) return yield (await this.query(sql, parameters, work)).rows;
    this.#streams++;
    try {
      yield* dialect.cursors ? this.#streamByCursor(request) : this.#streamByDriver(request);
    } finally {
      this.#streams--;
    }
  }

  /** The database keeps the rows, so that its only connection is free between the fetches. */
  async *#streamByHeldCursor({ sql, parameters, size, work }: StreamRequest): AsyncGenerator<Row[], void> {
    const cursor = `serai_held_${++this.#heldCursors}`;
    const source = this.cancelledWith(work ?? { aborted: false });
    await source.query(`declare ${cursor} no scroll cursor with hold for ${sql}`, parameters);
    try {
      yield* fetchAll(source, cursor, size);
    } finally {
      // The reader may hold the connection in a transaction by now, so this cannot be waited for.
      this.query(`close ${cursor}`).catch(() => undefined);
    }
  }

  async *#streamByCursor({ sql, parameters, size, work }: StreamRequest): AsyncGenerator<Row[], void> {
    const transaction = this.begin(work);
    let failed = false;
    try {
      yield* transaction.stream(sql, parameters, size);
    } catch (error) {
      failed = true;
      throw error;
    } finally {
      // Also when the reader stops early, since a query may call a function that writes.
      await (failed ? transaction.rollback() : transaction.commit());
    }
  }

  async *#streamByDriver({ sql, parameters, size, work }: StreamRequest): AsyncGenerator<Row[], void> {
    const pooled = await this.#pool.acquire(work);
    const { connection } = pooled;
    const values = pooled.prepared(parameters);
    let finished = false;
    try {
      yield* connection.stream?.(sql, values, size) ?? [(await connection.query(sql, values)).rows];
      finished = true;
    } catch (error) {
      throw pooled.failure(error);
    } finally {
      if (finished) pooled.release();
      else pooled.destroy();
    }
  }

  begin(work?: Abortable): UndoableTransaction {
    return new PooledTransaction(this.#pool, work);
  }

  async transaction<T>(action: (transaction: DatabaseTransaction) => Promise<T>, work?: Abortable): Promise<T> {
    const transaction = this.begin(work);
    try {
      const result = await action(transaction);
      await transaction.commit();
      return result;
    } finally {
      await transaction.rollback();
    }
  }

  async session(): Promise<Session> {
    return sessionOn(await this.#pool.acquire());
  }

  async link(kind: LinkKind, lost: (cause: unknown) => void): Promise<ServerLink> {
    const { database } = await this.#pool.driver();
    if (database.link) return database.link(kind, lost);
    throw new Problem("SERVER_UNSUITABLE", {
      message: `${this.url} is not a PostgreSQL server.`,
      hint: "Name a data source whose url starts with postgres://.",
    });
  }

  statistics(): PoolStatistics {
    return this.#pool.statistics();
  }
}
