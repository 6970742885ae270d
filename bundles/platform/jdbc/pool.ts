import { clock, messageOf, Outage, type Timer } from "caravanserai/internal";
import type { Abortable, ErrorDetails, PoolStatistics } from "./api.ts";
import { abortError, PooledConnection, type Driver } from "./pooled-connection.ts";
import { withoutSecrets, type Settings } from "./settings.ts";
import { hangUpIfSilent } from "./silence.ts";

const SWEEP_EVERY_MS = 1000;
/** Looking now and then costs a statement nothing, where listening to a signal would cost each one. */
const ABORT_CHECK_MS = 50;

/** Opens connections when they are wanted, and hands them out in the order of asking. */
export class Pool {
  readonly url: string;
  statements = 0;
  failures = 0;
  #driver: Promise<Driver> | undefined;
  #max: number;
  #outage: string | undefined;
  #closed = false;
  #crowdedUntil = 0;
  readonly #all = new Set<PooledConnection>();
  readonly #idle: PooledConnection[] = [];
  readonly #waiting = new Set<(pooled: PooledConnection | Promise<PooledConnection>) => void>();
  readonly #closing = new Set<Promise<unknown>>();
  readonly #warn: (error: unknown) => void;
  #sweeper: Timer;
  #abortCheck: Timer | undefined;
  /** The count of statements at which the database last had no housekeeping left. */
  #maintainedAt = 0;

  constructor(
    public settings: Settings,
    readonly load: () => Promise<Driver>,
    warn: (error: unknown) => void,
  ) {
    this.#warn = warn;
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

  unreachable(cause: unknown, { trouble, refusedLogin, answersProbe }: ErrorDetails = {}): Outage {
    const probe = answersProbe
      ? undefined
      : (): Promise<unknown> => this.use((pooled) => pooled.run(pooled.driver.dialect.probeQuery ?? "select 1"));
    return new Outage(`The database ${this.url}`, cause, probe, { trouble, refusedLogin });
  }

  /** A statement that runs on the connection is cancelled once `work` is aborted. */
  async acquire(work?: Abortable): Promise<PooledConnection> {
    const pooled = this.#idle.pop() ?? (await this.#obtain());
    if (work?.aborted) {
      pooled.release();
      throw abortError();
    }
    pooled.work = work;
    return pooled;
  }

  async #obtain(): Promise<PooledConnection> {
    const driver = await this.driver().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    if (this.#closed) throw this.unreachable(new Error("its data source has been closed"));
    return this.#idle.pop() ?? (this.#hasRoom() ? this.#connect(driver) : this.#wait());
  }

  /** A server that has just refused a further connection is not asked again at once. */
  #hasRoom(): boolean {
    return this.#all.size === 0 || (this.#all.size < this.#max && clock.monotonic() >= this.#crowdedUntil);
  }

  async use<T>(action: (pooled: PooledConnection) => Promise<T>, work?: Abortable): Promise<T> {
    const pooled = await this.acquire(work);
    try {
      return await action(pooled);
    } finally {
      pooled.release();
    }
  }

  watchForAborts(): void {
    this.#abortCheck ??= clock.after(ABORT_CHECK_MS, () => this.#cancelAborted(), { background: true });
  }

  #cancelAborted(): void {
    this.#abortCheck = undefined;
    for (const { running, work, connection } of this.#all) {
      if (running === 0 || !work) continue;
      if (work.aborted) void connection.cancel?.();
      this.watchForAborts();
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
    if (next && this.#hasRoom()) next(this.#connect(pooled.driver));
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
    this.#abortCheck?.cancel();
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
      const details = driver.dialect.detailsOf?.(error) ?? {};
      const outage = this.unreachable(error, details);
      const othersConnected = [...this.#all].some((other) => other !== pooled && other.connection !== undefined);
      const othersWillServe = details.crowded && this.#all.size > 1;
      if (othersWillServe) this.#crowdedUntil = clock.monotonic() + SWEEP_EVERY_MS;
      // Those who wait would each fail in turn, a time-out apart.
      else if (!othersConnected) for (const waiter of this.#waiting) waiter(Promise.reject(outage));
      if (pooled.lost.signal.aborted) this.#hangUp(pooled);
      pooled.destroy(error);
      if (othersWillServe) return this.#idle.pop() ?? this.#wait();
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

  /** It never opens a connection of its own. */
  async #maintain(): Promise<void> {
    const [open] = this.#all;
    const { statements } = this;
    if (!open?.connection || !open.driver.database.maintain || statements === this.#maintainedAt) return;
    try {
      const unfinished = await this.use(({ driver, connection }) => driver.database.maintain!(connection));
      if (!unfinished) this.#maintainedAt = statements;
    } catch (error) {
      if (!this.#closed) this.#warn(error);
      this.#maintainedAt = statements;
    }
  }

  async #sweep(): Promise<void> {
    const { minConnections, idleTimeout, connectTimeout } = this.settings;
    await this.#maintain();
    const now = clock.monotonic();
    const expired = this.#idle.filter(({ silentSince }) => idleTimeout > 0 && now - silentSince >= idleTimeout);
    for (const pooled of expired) if (this.#all.size > minConnections) pooled.destroy();
    await hangUpIfSilent(this.#all, connectTimeout || Infinity);
    if (!this.#closed) this.#sweeper = this.#scheduleSweep();
  }
}
