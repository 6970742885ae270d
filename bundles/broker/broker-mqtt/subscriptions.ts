import { isProblem, Problem } from "caravanserai";
import type { Identity } from "caravanserai/accounts";
import type { Consumer, Delivery } from "caravanserai/activemq-broker";
import { forgetOldest } from "caravanserai/internal";
import type { Line } from "./inbound.ts";
import { MOST_IN_FLIGHT, type Outbound } from "./outbound.ts";
import type { Request } from "./packets.ts";
import { Reason, reasonOf, violation } from "./reasons.ts";
import { SUBSCRIPTION, type Grant, type Sessions } from "./sessions.ts";
import { parseFilter } from "./topics.ts";

const MOST_FILTERS = 10_000;
const MOST_REMEMBERED_TOPICS = 1000;
const RETAIN_HANDLING = ["always", "if-new", "never"] as const;

/**
 * A session's topic filters. Its own share one subscription in the broker, so messages keep their order and arrive
 * once.
 */
export class Subscriptions {
  readonly #line: Line;
  readonly #sessions: Sessions;
  readonly #outbound: Outbound;
  readonly #identity: Identity;
  readonly #shared = new Map<string, Consumer>();
  readonly #grantsByTopic = new Map<string, readonly Grant[]>();
  #own: Consumer | undefined;

  constructor(line: Line, sessions: Sessions, outbound: Outbound, identity: Identity) {
    this.#line = line;
    this.#sessions = sessions;
    this.#outbound = outbound;
    this.#identity = identity;
  }

  resume(): void {
    this.#ownConsumer();
    for (const filter of [...this.#line.session.record.shares.keys()]) {
      if (this.#identity.may("read", parseFilter(filter)!.destination)) this.#joinShare(filter);
      else this.#sessions.unshare(this.#line.session, filter);
    }
  }

  /** Returns the QoS that is granted, or the reason for a refusal. */
  subscribe({ filter, qos, noLocal, retainAsPublished, retainHandling }: Request, id: number | undefined): number {
    const parsed = parseFilter(filter);
    if (!parsed) return Reason.badFilter;
    const { destination, shared } = parsed;
    if (shared && noLocal) throw violation(Reason.protocolError, "A shared subscription cannot be No Local.");
    // A member that passed over messages would take them from the others.
    if (!this.#identity[shared ? "may" : "mayPartly"]("read", destination)) return Reason.notAuthorised;
    if (this.#shared.size + (this.#own?.filters.length ?? 0) >= MOST_FILTERS) return Reason.quotaExceeded;
    const grant: Grant = { qos, retainAsPublished, id };
    this.#grantsByTopic.clear();
    try {
      if (shared) {
        this.#joinShare(filter);
        this.#sessions.share(this.#line.session, filter, grant);
      } else {
        this.#ownConsumer().addFilter(
          { destination, noLocal, hideDollar: true, data: grant },
          RETAIN_HANDLING[retainHandling],
        );
      }
      return qos;
    } catch (error) {
      if (!isProblem(error)) throw error;
      return error.code === "DESTINATION_INVALID" ? Reason.badFilter : reasonOf(error);
    }
  }

  unsubscribe(filter: string): number {
    const parsed = parseFilter(filter);
    if (!parsed) return Reason.badFilter;
    this.#grantsByTopic.clear();
    const member = this.#shared.get(filter);
    if (!member)
      return !parsed.shared && this.#own?.removeFilter(parsed.destination) ? Reason.success : Reason.noSubscription;
    this.#shared.delete(filter);
    this.#outbound.remove(member);
    this.#sessions.unshare(this.#line.session, filter);
    return Reason.success;
  }

  #ownConsumer(): Consumer {
    const { wire, connection, session } = this.#line;
    if (this.#own) return this.#own;
    this.#own = connection.consume({
      subscription: session.durable ? { name: SUBSCRIPTION, durable: true } : undefined,
      prefetch: MOST_IN_FLIGHT,
      onMessage: (delivery) => this.#deliver(delivery),
      onClosed: (reason) => wire.close(reason),
    });
    this.#outbound.add(this.#own);
    return this.#own;
  }

  #deliver(delivery: Delivery): void {
    const { destination } = delivery.message;
    let grants = this.#grantsByTopic.get(destination.name);
    if (!grants) {
      grants = delivery.matchingFilters().map(({ data }) => data as Grant);
      this.#grantsByTopic.set(destination.name, grants);
      forgetOldest(this.#grantsByTopic, MOST_REMEMBERED_TOPICS);
    }
    // A wildcard may take in topics that are denied.
    if (grants.length === 0 || !this.#identity.may("read", destination)) delivery.ack();
    else this.#outbound.deliver(delivery, grants);
  }

  #joinShare(filter: string): void {
    if (this.#shared.has(filter)) return;
    const { wire, connection, session } = this.#line;
    const consumer = connection.consume({
      destination: parseFilter(filter)!.destination,
      hideDollar: true,
      subscription: { name: filter, durable: true, shared: true },
      prefetch: MOST_IN_FLIGHT,
      onMessage: (delivery) => {
        if (this.#identity.may("read", delivery.message.destination))
          return this.#outbound.deliver(delivery, [session.record.shares.get(filter)!]);
        delivery.release({ unseen: true });
        wire.close(new Problem("ACCESS_DENIED", { message: `"${this.#identity.name}" may no longer read ${filter}.` }));
      },
      onClosed: (reason) => wire.close(reason),
    });
    this.#shared.set(filter, consumer);
    this.#outbound.add(consumer);
  }
}
