import { Problem } from "caravanserai";
import type { DatabaseTransaction, DataSource, Dialect, PoolStatistics, Result, Row, Session } from "./api.ts";
import { pipeline, statementsOf } from "./batches.ts";
import { JoinedInserts } from "./joined-inserts.ts";
import type { Pool } from "./pool.ts";
import { allAtOnce, PooledTransaction, ROWS_A_FETCH, sessionOn } from "./sessions.ts";
import { plainInsert } from "./sql-text.ts";
import { toParameter } from "./values.ts";

/** The statements around these would run on other connections, and commit regardless. */
const STEERS_TRANSACTION = /^\s*(?:begin|start\s+transaction|rollback)(?:\s+(?:work|transaction))?[\s;]*$/i;
/** A script that fails halfway would leave its transaction open for the next caller. */
const OPENS_TRANSACTION = /^\s*(?:begin|start\s+transaction)\b(?!\s+not\s+atomic)/i;

export class PooledDataSource implements DataSource {
  readonly url: string;
  readonly #pool: Pool;
  #inserts: JoinedInserts | undefined;
  #streams = 0;

  constructor(pool: Pool) {
    this.#pool = pool;
    this.url = pool.url;
  }

  async ready(): Promise<Dialect> {
    const { dialect } = await this.#pool.driver();
    if (dialect.atomicInserts) this.#inserts ??= new JoinedInserts(this.#pool);
    return dialect;
  }

  query(sql: string, parameters: readonly unknown[] = []): Promise<Result> {
    const insert = this.#inserts && this.#pool.settings.joinInserts && plainInsert(sql);
    if (insert && parameters.length === insert.width) return this.#inserts!.insert(insert, parameters);
    if (STEERS_TRANSACTION.test(sql)) {
      const hint = "Use transacted in a route, or transaction() in TypeScript.";
      return Promise.reject(
        new Problem("SQL_INVALID", { message: `"${sql.trim()}" means nothing on a pool of connections.`, hint }),
      );
    }
    if (OPENS_TRANSACTION.test(sql))
      return this.#pool.use((pooled) => pooled.run(sql, parameters).finally(() => pooled.destroy()));
    return this.#pool.use((pooled) => pooled.run(sql, parameters));
  }

  async batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<Result> {
    if (rows.length === 0) return { rows: [], count: 0 };
    const statements = statementsOf(sql, rows);
    if (statements.length === 1) return this.#pool.use((pooled) => pipeline(pooled, statements));
    return this.transaction((transaction) => transaction.batch(sql, rows));
  }

  async *stream(sql: string, parameters: readonly unknown[] = [], size = ROWS_A_FETCH): AsyncGenerator<Row[], void> {
    const { dialect } = await this.#pool.driver();
    // Whoever reads the rows may need a connection for statements of their own, so streams never hold the last one.
    if (this.#streams + 1 >= this.statistics().max) return yield* allAtOnce(this, sql, parameters);
    this.#streams++;
    try {
      yield* dialect.cursors
        ? this.#streamByCursor(sql, parameters, size)
        : this.#streamByDriver(sql, parameters, size);
    } finally {
      this.#streams--;
    }
  }

  async *#streamByCursor(sql: string, parameters: readonly unknown[], size: number): AsyncGenerator<Row[], void> {
    const transaction = this.begin();
    try {
      yield* transaction.stream(sql, parameters, size);
      await transaction.commit();
    } finally {
      await transaction.rollback();
    }
  }

  async *#streamByDriver(sql: string, parameters: readonly unknown[], size: number): AsyncGenerator<Row[], void> {
    const pooled = await this.#pool.acquire();
    let finished = false;
    try {
      yield* (
        pooled.connection.stream?.(sql, parameters.map(toParameter), size) ?? [
          (await pooled.connection.query(sql, parameters.map(toParameter))).rows,
        ]
      );
      finished = true;
    } catch (error) {
      throw pooled.failure(error);
    } finally {
      if (finished) pooled.release();
      else pooled.destroy();
    }
  }

  begin(): DatabaseTransaction {
    return new PooledTransaction(this.#pool);
  }

  async transaction<T>(work: (transaction: DatabaseTransaction) => Promise<T>): Promise<T> {
    const transaction = this.begin();
    try {
      const result = await work(transaction);
      await transaction.commit();
      return result;
    } finally {
      await transaction.rollback();
    }
  }

  async session(): Promise<Session> {
    return sessionOn(await this.#pool.acquire());
  }

  statistics(): PoolStatistics {
    return this.#pool.statistics();
  }
}
