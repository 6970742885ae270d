import { messageOf } from "caravanserai/internal";
import { javaError, Outage } from "caravanserai/values";
import type { Connection, Database, Dialect, PoolStatistics, RepeatedRow, Result, SqlError } from "./api.ts";
import { withoutSecrets, type Settings } from "./settings.ts";
import { hangUpIfSilent } from "./silence.ts";
import { toParameter } from "./values.ts";

const SWEEP_EVERY_MS = 1000;
const CLASS_BY_STATE: Readonly<Record<string, string>> = {
  22: "SQLDataException",
  23: "SQLIntegrityConstraintViolationException",
  42: "SQLSyntaxErrorException",
};

export interface Driver {
  readonly dialect: Dialect;
  readonly database: Database;
}

/** A connection of the pool. */
export class Lease {
  readonly lost = new AbortController();
  connection!: Connection;
  running = 0;
  /** When it last answered, or was first asked since. */
  heardAt = 0;

  constructor(
    readonly pool: Pool,
    readonly driver: Driver,
  ) {}

  async run(sql: string, parameters: readonly unknown[] = [], shape?: RepeatedRow): Promise<Result> {
    const values = parameters.map(toParameter);
    this.pool.statements++;
    if (this.running++ === 0) this.heardAt = Date.now();
    try {
      this.lost.signal.throwIfAborted();
      return await this.connection.query(sql, values, shape);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.running--;
      this.heardAt = Date.now();
    }
  }

  failure(error: unknown): Outage | SqlError {
    const sqlState = this.driver.dialect.stateOf(error);
    this.pool.failures++;
    if (sqlState.startsWith("08") || this.lost.signal.aborted) {
      const cause: unknown = this.lost.signal.reason ?? error;
      this.destroy(cause);
      return this.pool.unreachable(cause);
    }
    const className = `java.sql.${CLASS_BY_STATE[sqlState.slice(0, 2)] ?? "SQLException"}`;
    const note = this.driver.dialect.detailsOf?.(error).note;
    return Object.assign(javaError(className, `${messageOf(error)} (SQLSTATE ${sqlState})${note ? `. ${note}` : ""}`), {
      sqlState,
      driverError: error,
    });
  }

  release(): void {
    if (!this.lost.signal.aborted) this.pool.takeBack(this);
  }

  destroy(cause: unknown = new Error("The connection was closed.")): void {
    if (this.lost.signal.aborted) return;
    this.lost.abort(cause);
    this.pool.forget(this);
  }
}

/** Opens connections when they are wanted, and hands them out in the order of asking. */
export class Pool {
  readonly url: string;
  statements = 0;
  failures = 0;
  #driver: Promise<Driver> | undefined;
  #max: number;
  #outage: string | undefined;
  #closed = false;
  readonly #all = new Set<Lease>();
  readonly #idle: Lease[] = [];
  readonly #waiting = new Set<(lease: Lease | Promise<Lease>) => void>();
  readonly #closing = new Set<Promise<unknown>>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(
    public settings: Settings,
    readonly load: () => Promise<Driver>,
  ) {
    this.url = withoutSecrets(settings.url);
    this.#max = settings.maxConnections;
    this.#sweeper = setTimeout(() => {
      void this.#sweep();
    }, SWEEP_EVERY_MS).unref();
  }

  driver(): Promise<Driver> {
    this.#driver ??= this.load().then(
      (driver) => {
        if (driver.database.single) this.#max = 1;
        return driver;
      },
      (error: unknown) => {
        this.#driver = undefined;
        throw error;
      },
    );
    return this.#driver;
  }

  /** The bundle of its dialect has gone. */
  reload(): void {
    void this.#driver?.then(({ database }) => database.close?.()).catch(() => undefined);
    this.#driver = undefined;
    for (const waiter of this.#waiting) waiter(Promise.reject(this.unreachable(new Error("its driver was removed"))));
    for (const lease of this.#all) lease.destroy();
  }

  unreachable(cause: unknown): Outage {
    return new Outage(`The database ${this.url}`, cause, () => this.use((lease) => lease.run("select 1")));
  }

  async acquire(): Promise<Lease> {
    const idle = this.#idle.pop();
    if (idle) return idle;
    const driver = await this.driver().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    if (this.#closed) throw this.unreachable(new Error("its data source has been closed"));
    return this.#idle.pop() ?? (this.#all.size < this.#max ? this.#connect(driver) : this.#wait());
  }

  async use<T>(work: (lease: Lease) => Promise<T>): Promise<T> {
    const lease = await this.acquire();
    try {
      return await work(lease);
    } finally {
      lease.release();
    }
  }

  takeBack(lease: Lease): void {
    const [next] = this.#waiting;
    if (next) return next(lease);
    this.#idle.push(lease);
  }

  forget(lease: Lease): void {
    const index = this.#idle.indexOf(lease);
    if (index >= 0) this.#idle.splice(index, 1);
    this.#all.delete(lease);
    this.#hangUp(lease);
    const [next] = this.#waiting;
    next?.(this.#connect(lease.driver));
  }

  statistics(): PoolStatistics {
    const { statements, failures } = this;
    const idle = this.#idle.length;
    return {
      active: this.#all.size - idle,
      idle,
      waiting: this.#waiting.size,
      max: this.#max,
      statements,
      failures,
      outage: this.#outage,
    };
  }

  async close(): Promise<void> {
    const reason = new Error("its data source has been closed");
    this.#closed = true;
    clearTimeout(this.#sweeper);
    for (const waiter of this.#waiting) waiter(Promise.reject(this.unreachable(reason)));
    for (const lease of this.#all) lease.destroy(reason);
    await Promise.all(this.#closing);
    await (await this.#driver?.catch(() => undefined))?.database.close?.();
  }

  #hangUp({ connection }: Partial<Lease>): void {
    const closing: Promise<unknown> = Promise.resolve()
      .then(() => connection?.close())
      .catch(() => undefined)
      .then(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  async #connect(driver: Driver): Promise<Lease> {
    const lease = new Lease(this, driver);
    this.#all.add(lease);
    try {
      lease.connection = await driver.database.connect((cause) => lease.destroy(cause));
      lease.lost.signal.throwIfAborted();
      this.#outage = undefined;
      return lease;
    } catch (error) {
      // A wrong password is no fault of a message either. Those who wait would each fail in turn, a time-out apart.
      const outage = this.unreachable(error);
      const connected = [...this.#all].some((other) => other.connection !== undefined);
      if (!connected) for (const waiter of this.#waiting) waiter(Promise.reject(outage));
      if (lease.lost.signal.aborted) this.#hangUp(lease);
      lease.destroy(error);
      this.#outage = messageOf(error);
      throw outage;
    }
  }

  #wait(): Promise<Lease> {
    const { maxWait } = this.settings;
    return new Promise((resolve) => {
      const waiter = (lease: Lease | Promise<Lease>): void => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
        resolve(lease);
      };
      const giveUp = (): void =>
        waiter(
          Promise.reject(this.unreachable(new Error(`all ${this.#max} connections stayed in use for ${maxWait} ms`))),
        );
      const timer = maxWait > 0 ? setTimeout(giveUp, maxWait) : undefined;
      this.#waiting.add(waiter);
    });
  }

  async #sweep(): Promise<void> {
    const { minConnections, idleTimeout, connectTimeout } = this.settings;
    const expired = this.#idle.filter(({ heardAt }) => idleTimeout > 0 && Date.now() - heardAt >= idleTimeout);
    for (const lease of expired) if (this.#all.size > minConnections) lease.destroy();
    await hangUpIfSilent(this.#all, connectTimeout || Infinity);
    if (!this.#closed) this.#sweeper.refresh();
  }
}
