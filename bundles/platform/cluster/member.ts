import type { BundleContext, Scope } from "caravanserai";
import { clock, messageOf, type Timer } from "caravanserai/internal";
import type { DataSource, Session } from "caravanserai/jdbc";
import type { Candidate, Cluster, Term } from "./api.ts";
import { createTable, leave, renewAndTake, type Identity, type NodeDetails } from "./registry.ts";
import { Candidacy } from "./candidacy.ts";

// Shares of the lease, counted from the sending of the last renewal that was confirmed. Others wait for all of it, by
// the database's clock.
const RENEW_AT = 0.1;
const STOP_TAKING_AT = 0.6;
const ABANDON_AT = 0.8;

/** One connection to the database. Every term that began on it ends with it. */
interface Membership extends Term {
  readonly session: Session;
  renewedAt: number;
  timer?: Timer;
}

/**
 * This container's part in the cluster. It leads a lock while its lease names it, and takes one that no running lease
 * names.
 */
export class Member implements Cluster {
  readonly #ctx: BundleContext;
  readonly #source: DataSource;
  readonly #identity: Identity;
  readonly #details: () => NodeDetails;
  readonly #candidacies = new Set<Candidacy>();
  #membership: Membership | undefined;
  #round: Promise<void> | undefined;
  #again = false;
  #timer: Timer | undefined;
  #closed = false;

  constructor(ctx: BundleContext, source: DataSource, identity: Identity, details: () => NodeDetails) {
    this.#ctx = ctx;
    this.#source = source;
    this.#identity = identity;
    this.#details = details;
  }

  /** Whether each lock that it competes for is led here. */
  leads(): Map<string, boolean> {
    return new Map([...this.#candidacies].map(({ name, term }) => [name, term !== undefined]));
  }

  campaign(name: string, scope: Scope, candidate: Candidate): void {
    const candidacy = new Candidacy(this.#ctx, name, candidate);
    scope.own(`lock ${name}`, async () => {
      candidacy.retryAt = Infinity;
      // Its bundle or route has drained by now.
      await candidacy.stepDown(0);
      this.#candidacies.delete(candidacy);
      this.#ctx.setCondition(`lock ${name}`, undefined);
      // After the change, so that a redeployed route keeps its lead.
      this.#ctx.afterChange(() => this.wake());
    });
    this.#candidacies.add(candidacy);
    this.wake();
  }

  /** Runs a round now, or right after the present one. */
  wake(): void {
    this.#again = this.#round !== undefined;
    if (this.#closed || this.#round) return;
    this.#timer?.cancel();
    this.#round = this.#runRound()
      .catch((error: unknown) => this.#lose(this.#membership, messageOf(error)))
      .then(() => {
        this.#round = undefined;
        if (this.#again) this.wake();
        else if (!this.#closed) this.#timer = clock.after(this.#identity.lease * RENEW_AT, () => this.wake());
      });
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#timer?.cancel();
    await Promise.all([this.#round, ...[...this.#candidacies].map((candidacy) => candidacy.stepDown(0))]);
    const membership = this.#membership;
    if (membership)
      await leave(membership.session, this.#identity).catch((error: unknown) => this.#ctx.log.debug(error));
    this.#lose(membership, "it has stopped");
  }

  async #connect(): Promise<Membership> {
    const session = await this.#source.session();
    const membership: Membership = {
      session,
      renewedAt: clock.monotonic(),
      holds: () => {
        if (clock.monotonic() - membership.renewedAt >= this.#identity.lease * STOP_TAKING_AT)
          this.#lose(membership, "its lease was not renewed in time");
        return this.#membership === membership;
      },
    };
    this.#membership = membership;
    this.#renewed(membership, membership.renewedAt);
    session.lost.addEventListener("abort", () => this.#lose(membership, messageOf(session.lost.reason)));
    await createTable(session);
    return membership;
  }

  #renewed(membership: Membership, at: number): void {
    membership.renewedAt = at;
    membership.timer?.cancel();
    const leftMs = at + this.#identity.lease * STOP_TAKING_AT - clock.monotonic();
    membership.timer = clock.after(leftMs, () => this.#lose(membership, "its lease was not renewed in time"));
  }

  async #runRound(): Promise<void> {
    const identity = this.#identity;
    const membership = this.#membership ?? (await this.#connect());
    const idle = (): Candidacy[] =>
      [...this.#candidacies].filter(({ term, retryAt }) => !term && retryAt <= clock.monotonic() && !this.#closed);
    const wanted = [...new Set(idle().map(({ name }) => name))];
    const leads = [...new Set([...this.#candidacies].filter(({ term }) => term).map(({ name }) => name))];
    const sentAt = clock.monotonic();
    const gained = await renewAndTake(membership.session, identity, { leads, wanted }, this.#details());
    if (!membership.holds()) return;
    this.#renewed(membership, sentAt);
    this.#ctx.setCondition("database", undefined);
    for (const candidacy of idle()) if (gained.includes(candidacy.name)) void this.#begin(candidacy, membership);
  }

  async #begin(candidacy: Candidacy, membership: Membership): Promise<void> {
    if (await candidacy.lead(membership)) return;
    candidacy.retryAt = Math.max(candidacy.retryAt, clock.monotonic() + this.#identity.lease);
    await candidacy.stepDown(0);
  }

  #lose(membership: Membership | undefined, reason: string): void {
    if (membership !== this.#membership) return;
    this.#membership = undefined;
    if (!this.#closed)
      this.#ctx.setCondition("database", `This container is out of the cluster, and leads nothing: ${reason}`);
    if (!membership) return;
    if (!this.#closed) this.#ctx.log.warn("This container has lost its place in the cluster: %s", reason);
    membership.timer?.cancel();
    const graceMs = membership.renewedAt + this.#identity.lease * ABANDON_AT - clock.monotonic();
    for (const candidacy of this.#candidacies) void candidacy.stepDown(graceMs);
    membership.session.close();
  }
}
