// Sessions with a server that are opened when they are needed, such as FTP's and IMAP's.
import { clock, Fifo, isOutage, Outage, type Timer } from "caravanserai/internal";
import { outageBackoff } from "./policy.ts";

/** The failure policy waits as long, and its timer may fire a moment early. */
const TIMER_SLACK_MS = 50;

/** After a refused login nobody tries again before the back-off has passed, or the account would be locked. */
export class LoginGate {
  readonly #backoff = outageBackoff();
  #refused: { readonly outage: Outage; readonly until: number } | undefined;

  /** Throws the last refusal at once for as long as it holds. `login` rejects with an `Outage`. */
  attempt<T>(login: () => Promise<T>): Promise<T> {
    if (this.#refused && clock.monotonic() < this.#refused.until) throw this.#refused.outage;
    return login().then(
      (session) => {
        this.#backoff.reset();
        return session;
      },
      (outage: unknown) => {
        if (isOutage(outage) && outage.refusedLogin)
          this.#refused = { outage, until: clock.monotonic() + this.#backoff.next(outage) - TIMER_SLACK_MS };
        throw outage;
      },
    );
  }
}

export interface SessionKind<Session> {
  /** Completes "… cannot be reached". */
  readonly subject: string;
  readonly most: number;
  /** How long the sessions stay open once none is in use. */
  readonly idleMs: number;
  /** The signal aborts when the pool is closed. */
  open(signal: AbortSignal): Promise<Session>;
  isOpen(session: Session): boolean;
  close(session: Session): void;
  refusesLogin(cause: unknown): boolean;
}

/** Lends each session to one caller at a time. Work must not ask for a second while it has one. */
export class SessionPool<Session> {
  readonly #kind: SessionKind<Session>;
  readonly #gate = new LoginGate();
  readonly #closing = new AbortController();
  readonly #free: Session[] = [];
  readonly #lent = new Set<Session>();
  readonly #waiting = new Fifo<() => void>();
  #isOpening = false;
  /** The server has turned down a further session, as when it allows an account only one. */
  #isAtServersLimit = false;
  #idle: Timer | undefined;

  constructor(kind: SessionKind<Session>) {
    this.#kind = kind;
  }

  /** Rejects with an `Outage` if no session can be had. */
  async use<T>(work: (session: Session) => Promise<T>): Promise<T> {
    this.#idle?.cancel();
    // Whatever the outcome, the next in line may be able to go on too.
    const session = await this.#borrow().catch((error: unknown) => {
      this.#waiting.shift()?.();
      throw error;
    });
    try {
      return await work(session);
    } finally {
      this.#takeBack(session);
    }
  }

  close(): void {
    this.#closing.abort(new Error("its route has stopped"));
    this.#closeFree();
    for (const session of this.#lent) this.#kind.close(session);
  }

  async #borrow(): Promise<Session> {
    for (;;) {
      const session = this.#free.pop();
      if (session !== undefined && this.#kind.isOpen(session)) {
        this.#lent.add(session);
        return session;
      }
      if (session !== undefined) this.#kind.close(session);
      else if (this.#mayOpen) await this.#openOne();
      else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
  }

  /** One at a time, so that a wrong password is tried once. */
  get #mayOpen(): boolean {
    const { size } = this.#lent;
    return !this.#isOpening && (size === 0 || (size < this.#kind.most && !this.#isAtServersLimit));
  }

  async #openOne(): Promise<void> {
    const isFurther = this.#lent.size > 0;
    this.#isOpening = true;
    this.#isAtServersLimit = false;
    try {
      this.#free.push(await (isFurther ? this.#open() : this.#gate.attempt(() => this.#open())));
      this.#waiting.shift()?.();
    } catch (error) {
      if (!isFurther) throw error;
      this.#isAtServersLimit = true;
    } finally {
      this.#isOpening = false;
    }
  }

  async #open(): Promise<Session> {
    const kind = this.#kind;
    const { signal } = this.#closing;
    try {
      signal.throwIfAborted();
      const session = await kind.open(signal);
      if (!signal.aborted && kind.isOpen(session)) return session;
      kind.close(session);
      throw signal.reason ?? new Error("it closed the connection");
    } catch (cause) {
      // Such as that of a token endpoint.
      if (isOutage(cause)) throw cause;
      const refusedLogin = kind.refusesLogin(cause);
      const probe = (): Promise<void> => this.use(() => Promise.resolve());
      throw new Outage(kind.subject, cause, probe, refusedLogin ? { refusedLogin, trouble: "refuses the login" } : {});
    }
  }

  #takeBack(session: Session): void {
    this.#lent.delete(session);
    if (this.#closing.signal.aborted) this.#kind.close(session);
    else this.#free.push(session);
    const next = this.#waiting.shift();
    if (next) next();
    else if (this.#lent.size === 0 && this.#free.length > 0) {
      this.#idle?.cancel();
      this.#idle = clock.after(this.#kind.idleMs, () => this.#closeFree(), { background: true });
    }
  }

  #closeFree(): void {
    this.#idle?.cancel();
    for (const session of this.#free.splice(0)) this.#kind.close(session);
  }
}
