import type { Logger } from "caravanserai";
import { clock, messageOf, Outage } from "caravanserai/internal";
import { outageBackoff } from "./policy.ts";

const RECONNECTING = { firstMs: 100, longestMs: 5000 };
/** A connection that is lost sooner does not reset the back-off. */
const STABLE_AFTER_MS = 1000;
/** Callers wait for the first attempt after a loss if it comes this soon, since the server may well be there. */
const SOON_MS = 1000;

export interface Connector<Connection> {
  /** Completes "… cannot be reached", such as "The broker at tcp://host:61616". */
  readonly subject: string;
  readonly log: Logger;
  /** Makes one attempt. `lost` may be called at any time, and more than once. */
  connect(lost: (cause: unknown) => void): Promise<Connection>;
  disconnect(connection: Connection): unknown;
  /** Whether the server turned the account down, after which attempts are minutes apart. */
  refusesLogin(cause: unknown): boolean;
  /** The connection has come, or has gone for this cause. */
  changed(connection: Connection | undefined, cause?: unknown): void;
}

/** Keeps one connection open: connects at once, and again with the back-off whenever it is lost. */
export class Reconnector<Connection> {
  connection: Connection | undefined;
  readonly #connector: Connector<Connection>;
  readonly #backoff = outageBackoff(RECONNECTING);
  #attempt: Promise<void>;
  #failure: unknown;
  readonly #stopping = new AbortController();

  constructor(connector: Connector<Connection>) {
    this.#connector = connector;
    this.#attempt = this.#connect();
  }

  /** Why there is no connection. Nothing during the first attempt. */
  get outage(): Outage | undefined {
    return this.connection || this.#failure === undefined ? undefined : this.outageOf(this.#failure);
  }

  /** Resolves once the attempt that is under way has ended, either way. */
  attempted(): Promise<void> {
    return this.#attempt;
  }

  /** Rejects with the outage, without waiting for a further attempt. */
  async ready(): Promise<Connection> {
    await this.#attempt;
    if (!this.connection) throw this.outageOf(this.#failure);
    return this.connection;
  }

  /**
   * For a call that failed because the connection did. The probe makes no login of its own, so it may be asked often.
   */
  outageOf(cause: unknown): Outage {
    return new Outage(this.#connector.subject, messageOf(cause).replace(/\.?$/, "."), () => this.ready());
  }

  /** Makes no further attempt, and gives the connection for the caller to close. */
  stop(): Connection | undefined {
    const { connection } = this;
    this.#stopping.abort();
    this.#failure = new Error("The connection was closed.");
    this.connection = undefined;
    return connection;
  }

  async #connect(): Promise<void> {
    const connector = this.#connector;
    let connectedAt: number | undefined;
    let lostFor: unknown;
    const lost = (cause: unknown): void => {
      if (lostFor !== undefined) return;
      lostFor = cause;
      if (connectedAt === undefined) return;
      if (clock.monotonic() - connectedAt >= STABLE_AFTER_MS) this.#backoff.reset();
      this.#lose(cause);
    };
    try {
      const connection = await connector.connect(lost);
      if (this.#stopping.signal.aborted || lostFor !== undefined) {
        await connector.disconnect(connection);
        throw lostFor;
      }
      if (this.#failure !== undefined) connector.log.info("%s is connected again.", connector.subject);
      connectedAt = clock.monotonic();
      this.connection = connection;
    } catch (cause) {
      return this.#lose(cause);
    }
    connector.changed(this.connection);
  }

  #lose(cause: unknown): void {
    if (this.#stopping.signal.aborted) return;
    const connector = this.#connector;
    const wasConnected = this.connection !== undefined;
    if (wasConnected || this.#failure === undefined) connector.log.warn("%s", this.outageOf(cause).message);
    this.connection = undefined;
    this.#failure = cause;
    connector.changed(undefined, cause);
    const refusedLogin = connector.refusesLogin(cause);
    const wait = this.#backoff.next(new Outage(connector.subject, cause, undefined, { refusedLogin }));
    const retry = clock.sleep(wait, this.#stopping.signal).then(
      () => {
        this.#attempt = this.#connect();
        return this.#attempt;
      },
      () => undefined,
    );
    if (wasConnected && wait <= SOON_MS) this.#attempt = retry;
  }
}
