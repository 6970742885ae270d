import type { BundleContext, Scope } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { DataSource, Session } from "caravanserai/jdbc";
import type { Candidate, Cluster, Term } from "./api.ts";
import { join, leave, lock, renew, unlock, vacant, type Identity, type NodeDetails } from "./registry.ts";
import { Seat } from "./seat.ts";

// Shares of the lease, counted from the sending of the last renewal that was confirmed. Others wait for all of it, by the database's clock.
const RENEW_AT = 0.1;
const STOP_TAKING_AT = 0.6;
const ABANDON_AT = 0.8;

/** One connection with its locks. Every term that began on it ends with it. */
interface Tenure extends Term {
  readonly session: Session;
  readonly locks: Set<string>;
  renewedAt: number;
  timer?: NodeJS.Timeout;
}

/**
 * This container's part in the cluster. An advisory lock picks each leader. The server may free a lock before its holder learns of
 * that, so the next holder also waits until the last one has given up its lease or let it run out.
 */
export class Member implements Cluster {
  readonly #ctx: BundleContext;
  readonly #source: DataSource;
  readonly #identity: Identity;
  readonly #details: () => NodeDetails;
  readonly #seats = new Set<Seat>();
  #tenure: Tenure | undefined;
  #round: Promise<void> | undefined;
  #again = false;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(ctx: BundleContext, source: DataSource, identity: Identity, details: () => NodeDetails) {
    this.#ctx = ctx;
    this.#source = source;
    this.#identity = identity;
    this.#details = details;
  }

  /** Whether each lock that is stood for is led here. */
  leads(): Map<string, boolean> {
    return new Map([...this.#seats].map(({ name, term }) => [name, term !== undefined]));
  }

  stand(name: string, scope: Scope, candidate: Candidate): void {
    const seat = new Seat(this.#ctx, name, candidate);
    scope.own(`lock ${name}`, async () => {
      seat.restsUntil = Infinity;
      // Its bundle or route has drained by now.
      await seat.standDown(0);
      this.#seats.delete(seat);
      this.#ctx.setCondition(`lock ${name}`, undefined);
      // After the change, so that a redeployed route keeps its lead.
      this.#ctx.afterChange(() => this.wake());
    });
    this.#seats.add(seat);
    this.wake();
  }

  /** Runs a round now, or right after the present one. */
  wake(): void {
    this.#again = this.#round !== undefined;
    if (this.#closed || this.#round) return;
    clearTimeout(this.#timer);
    this.#round = this.#runRound()
      .catch((error: unknown) => this.#lose(this.#tenure, messageOf(error)))
      .then(() => {
        this.#round = undefined;
        if (this.#again) this.wake();
        else if (!this.#closed) this.#timer = setTimeout(() => this.wake(), this.#identity.lease * RENEW_AT);
      });
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    await Promise.all([this.#round, ...[...this.#seats].map((seat) => seat.standDown(0))]);
    const tenure = this.#tenure;
    if (tenure) await leave(tenure.session, this.#identity).catch((error: unknown) => this.#ctx.log.debug(error));
    this.#lose(tenure, "it has stopped");
  }

  async #connect(): Promise<Tenure> {
    const session = await this.#source.session();
    const tenure: Tenure = {
      session,
      locks: new Set(),
      renewedAt: performance.now(),
      holds: () => {
        if (performance.now() - tenure.renewedAt >= this.#identity.lease * STOP_TAKING_AT)
          this.#lose(tenure, "its lease was not renewed in time");
        return this.#tenure === tenure;
      },
    };
    this.#tenure = tenure;
    this.#renewed(tenure, tenure.renewedAt);
    session.lost.addEventListener("abort", () => this.#lose(tenure, messageOf(session.lost.reason)));
    await join(session, this.#identity);
    return tenure;
  }

  #renewed(tenure: Tenure, at: number): void {
    tenure.renewedAt = at;
    clearTimeout(tenure.timer);
    tenure.timer = setTimeout(
      () => this.#lose(tenure, "its lease was not renewed in time"),
      at + this.#identity.lease * STOP_TAKING_AT - performance.now(),
    );
  }

  async #runRound(): Promise<void> {
    const identity = this.#identity;
    const tenure = this.#tenure ?? (await this.#connect());
    const { session, locks } = tenure;
    const idle = (): Seat[] =>
      [...this.#seats].filter(({ term, restsUntil }) => !term && restsUntil <= performance.now() && !this.#closed);
    const wanted = [...new Set(idle().map(({ name }) => name))];
    for (const name of await lock(
      session,
      identity,
      wanted.filter((unlocked) => !locks.has(unlocked)),
    ))
      locks.add(name);
    const gained = await vacant(
      session,
      identity,
      wanted.filter((name) => locks.has(name)),
    );
    const leads = new Set([...gained, ...[...this.#seats].filter(({ term }) => term).map(({ name }) => name)]);
    const sentAt = performance.now();
    await renew(session, identity, [...leads], this.#details());
    if (!tenure.holds()) return;
    this.#renewed(tenure, sentAt);
    this.#ctx.setCondition("database", undefined);
    for (const seat of idle()) if (gained.includes(seat.name)) void this.#begin(seat, tenure);
    const needless = [...locks].filter((name) => !leads.has(name) && !wanted.includes(name));
    for (const name of needless) locks.delete(name);
    await unlock(session, identity, needless);
  }

  async #begin(seat: Seat, tenure: Tenure): Promise<void> {
    if (await seat.lead(tenure)) return;
    seat.restsUntil = Math.max(seat.restsUntil, performance.now() + this.#identity.lease);
    await seat.standDown(0);
  }

  #lose(tenure: Tenure | undefined, reason: string): void {
    if (tenure !== this.#tenure) return;
    this.#tenure = undefined;
    if (!this.#closed)
      this.#ctx.setCondition("database", `This container is out of the cluster, and leads nothing: ${reason}`);
    if (!tenure) return;
    if (!this.#closed) this.#ctx.log.warn("This container has lost its place in the cluster: %s", reason);
    clearTimeout(tenure.timer);
    const graceMs = tenure.renewedAt + this.#identity.lease * ABANDON_AT - performance.now();
    for (const seat of this.#seats) void seat.standDown(graceMs);
    tenure.session.close();
  }
}
