import { clock, messageOf, Outage, type Timer } from "caravanserai/internal";
import type { PoolStatistics } from "./api.ts";
import { PooledConnection, type Driver } from "./pooled-connection.ts";
import { withoutSecrets, type Settings } from "./settings.ts";
import { hangUpIfSilent } from "./silence.ts";

const SWEEP_EVERY_MS = 1000;

/** Opens connections when they are wanted, and hands them out in the order of asking. */
export class Pool {
  readonly url: string;
  statements = 0;
  failures = 0;
  #driver: Promise<Driver> | undefined;
  #max: number;
  #outage: string | undefined;
  #closed = false;
  readonly #all = new Set<PooledConnection>();
  readonly #idle: PooledConnection[] = [];
  readonly #waiting = new Set<(pooled: PooledConnection | Promise<PooledConnection>) => void>();
  readonly #closing = new Set<Promise<unknown>>();
  #sweeper: Timer;

  constructor(
    public settings: Settings,
    readonly load: () => Promise<Driver>,
  ) {
    this.url = withoutSecrets(settings.url);
    this.#max = settings.maxConnections;
    this.#sweeper = this.#scheduleSweep();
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
    for (const pooled of this.#all) pooled.destroy();
  }

  unreachable(cause: unknown): Outage {
    return new Outage(`The database ${this.url}`, cause, () => this.use((pooled) => pooled.run("select 1")));
  }

  async acquire(): Promise<PooledConnection> {
    const idle = this.#idle.pop();
    if (idle) return idle;
    const driver = await this.driver().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    if (this.#closed) throw this.unreachable(new Error("its data source has been closed"));
    return this.#idle.pop() ?? (this.#all.size < this.#max ? this.#connect(driver) : this.#wait());
  }

  async use<T>(work: (pooled: PooledConnection) => Promise<T>): Promise<T> {
    const pooled = await this.acquire();
    try {
      return await work(pooled);
    } finally {
      pooled.release();
    }
  }

  takeBack(pooled: PooledConnection): void {
    const [next] = this.#waiting;
    if (next) return next(pooled);
    this.#idle.push(pooled);
  }

  forget(pooled: PooledConnection): void {
    const index = this.#idle.indexOf(pooled);
    if (index >= 0) this.#idle.splice(index, 1);
    this.#all.delete(pooled);
    this.#hangUp(pooled);
    const [next] = this.#waiting;
    next?.(this.#connect(pooled.driver));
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
    this.#sweeper.cancel();
    for (const waiter of this.#waiting) waiter(Promise.reject(this.unreachable(reason)));
    for (const pooled of this.#all) pooled.destroy(reason);
    await Promise.all(this.#closing);
    const driver = await this.#driver?.catch(() => undefined);
    await driver?.database.close?.();
  }

  #hangUp({ connection }: Partial<PooledConnection>): void {
    const closing: Promise<unknown> = Promise.resolve()
      .then(() => connection?.close())
      .catch(() => undefined)
      .then(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  async #connect(driver: Driver): Promise<PooledConnection> {
    const pooled = new PooledConnection(this, driver);
    this.#all.add(pooled);
    try {
      pooled.connection = await driver.database.connect((cause) => pooled.destroy(cause));
      pooled.lost.signal.throwIfAborted();
      this.#outage = undefined;
      return pooled;
    } catch (error) {
      // A wrong password is no fault of a message either. Those who wait would each fail in turn, a time-out apart.
      const outage = this.unreachable(error);
      const connected = [...this.#all].some((other) => other.connection !== undefined);
      if (!connected) for (const waiter of this.#waiting) waiter(Promise.reject(outage));
      if (pooled.lost.signal.aborted) this.#hangUp(pooled);
      pooled.destroy(error);
      this.#outage = messageOf(error);
      throw outage;
    }
  }

  #wait(): Promise<PooledConnection> {
    const { maxWait } = this.settings;
    return new Promise((resolve) => {
      const waiter = (pooled: PooledConnection | Promise<PooledConnection>): void => {
        timer?.cancel();
        this.#waiting.delete(waiter);
        resolve(pooled);
      };
      const giveUp = (): void =>
        waiter(
          Promise.reject(this.unreachable(new Error(`all ${this.#max} connections stayed in use for ${maxWait} ms`))),
        );
      const timer = maxWait > 0 ? clock.after(maxWait, giveUp) : undefined;
      this.#waiting.add(waiter);
    });
  }

  #scheduleSweep(): Timer {
    return clock.after(SWEEP_EVERY_MS, () => this.#sweep(), { background: true });
  }

  async #sweep(): Promise<void> {
    const { minConnections, idleTimeout, connectTimeout } = this.settings;
    const now = clock.monotonic();
    const expired = this.#idle.filter(({ silentSince }) => idleTimeout > 0 && now - silentSince >= idleTimeout);
    for (const pooled of expired) if (this.#all.size > minConnections) pooled.destroy();
    await hangUpIfSilent(this.#all, connectTimeout || Infinity);
    if (!this.#closed) this.#sweeper = this.#scheduleSweep();
  }
}
