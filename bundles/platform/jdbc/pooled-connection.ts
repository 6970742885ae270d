import { clock, messageOf, permanent, type Outage } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { Abortable, Connection, Database, Dialect, ErrorDetails, RepeatedRow, Result, SqlError } from "./api.ts";
import { Refusal, toParameter } from "./values.ts";

export function abortError(): Error {
  return javaError("java.util.concurrent.CancellationException", "The statement's work has been aborted.");
}

const CLASS_BY_STATE: Readonly<Record<string, string>> = {
  22: "SQLDataException",
  23: "SQLIntegrityConstraintViolationException",
  40: "SQLTransactionRollbackException",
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
  unreachable(cause: unknown, details?: ErrorDetails): Outage;
  watchForAborts(): void;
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
  /** The work for which it is in use. */
  work: Abortable | undefined;
  readonly #pool: Owner;

  constructor(pool: Owner, driver: Driver) {
    this.#pool = pool;
    this.driver = driver;
  }

  async run(sql: string, parameters: readonly unknown[] = [], shape?: RepeatedRow): Promise<Result> {
    const values = this.prepared(parameters);
    if (this.work) this.#pool.watchForAborts();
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

  prepared(parameters: readonly unknown[]): readonly unknown[] {
    return this.driver.dialect.bindsByType ? parameters : parameters.map(toParameter);
  }

  failure(error: unknown): Outage | SqlError {
    const { dialect } = this.driver;
    const refused = error instanceof Refusal;
    const sqlState = refused ? error.sqlState : dialect.stateOf(error);
    const details = refused ? { permanent: true } : (dialect.detailsOf?.(error) ?? {});
    this.#pool.failures++;
    if (!refused && (sqlState.startsWith("08") || this.lost.signal.aborted)) {
      const cause: unknown = this.lost.signal.reason ?? error;
      // After a failover, a new connection may find the primary. The embedded database would only restart.
      if (!details.trouble || !this.driver.database.single) this.destroy(cause);
      return this.#pool.unreachable(cause, details);
    }
    const className = `java.sql.${CLASS_BY_STATE[sqlState.slice(0, 2)] ?? "SQLException"}`;
    const message = `${messageOf(error)} (SQLSTATE ${sqlState})${details.note ? `. ${details.note}` : ""}`;
    const failure = Object.assign(javaError(className, message), { sqlState, driverError: error });
    return details.permanent ? permanent(failure) : failure;
  }

  release(): void {
    this.work = undefined;
    if (!this.lost.signal.aborted) this.#pool.takeBack(this);
  }

  destroy(cause: unknown = new Error("The connection was closed.")): void {
    if (this.lost.signal.aborted) return;
    this.lost.abort(cause);
    this.#pool.forget(this);
  }
}
