import { clock, messageOf, type Outage } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { Connection, Database, Dialect, RepeatedRow, Result, SqlError } from "./api.ts";
import { toParameter } from "./values.ts";

const CLASS_BY_STATE: Readonly<Record<string, string>> = {
  22: "SQLDataException",
  23: "SQLIntegrityConstraintViolationException",
  42: "SQLSyntaxErrorException",
};

export interface Driver {
  readonly dialect: Dialect;
  readonly database: Database;
}

/** What a connection needs of its pool. */
interface Owner {
  statements: number;
  failures: number;
  unreachable(cause: unknown): Outage;
  takeBack(pooled: PooledConnection): void;
  forget(pooled: PooledConnection): void;
}

export class PooledConnection {
  readonly driver: Driver;
  readonly lost = new AbortController();
  /** Set once it has connected. */
  connection!: Connection;
  /** The statements that are not answered yet. */
  running = 0;
  /** When its present silence began, by the monotonic clock. */
  silentSince = clock.monotonic();
  readonly #pool: Owner;

  constructor(pool: Owner, driver: Driver) {
    this.#pool = pool;
    this.driver = driver;
  }

  async run(sql: string, parameters: readonly unknown[] = [], shape?: RepeatedRow): Promise<Result> {
    const values = parameters.map(toParameter);
    this.#pool.statements++;
    if (this.running === 0) this.silentSince = clock.monotonic();
    this.running++;
    try {
      this.lost.signal.throwIfAborted();
      return await this.connection.query(sql, values, shape);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.running--;
      this.silentSince = clock.monotonic();
    }
  }

  failure(error: unknown): Outage | SqlError {
    const sqlState = this.driver.dialect.stateOf(error);
    this.#pool.failures++;
    if (sqlState.startsWith("08") || this.lost.signal.aborted) {
      const cause: unknown = this.lost.signal.reason ?? error;
      this.destroy(cause);
      return this.#pool.unreachable(cause);
    }
    const className = `java.sql.${CLASS_BY_STATE[sqlState.slice(0, 2)] ?? "SQLException"}`;
    const note = this.driver.dialect.detailsOf?.(error).note;
    const message = `${messageOf(error)} (SQLSTATE ${sqlState})${note ? `. ${note}` : ""}`;
    return Object.assign(javaError(className, message), { sqlState, driverError: error });
  }

  release(): void {
    if (!this.lost.signal.aborted) this.#pool.takeBack(this);
  }

  destroy(cause: unknown = new Error("The connection was closed.")): void {
    if (this.lost.signal.aborted) return;
    this.lost.abort(cause);
    this.#pool.forget(this);
  }
}
