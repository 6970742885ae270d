// The places that a route takes messages from and sends them to, for the map of the system.
import type { Link, Station } from "../spi/admin.ts";

/** Computed endpoints have no end, so past this many a route's further targets count as one. */
const MOST_TARGETS = 20;
const OTHERS: Station = { kind: "system", name: "other targets" };

export interface Counter {
  sent: number;
}

export interface Troubled {
  /** Why its source is paused. */
  readonly outage: string | undefined;
  /** Which of its messages wait for a target while the others go on. */
  readonly targetsNote: string | undefined;
}

export class RouteLinks {
  readonly sources: Station[] = [];
  /** What the route was sending to when it last met an outage, and the route whose source that paused. */
  interrupted: { readonly target: Counter | undefined; readonly origin: Troubled } | undefined;
  readonly #targets = new Map<string, Counter & { readonly station: Station }>();

  counterFor(station: Station | undefined): Counter {
    if (!station) return { sent: 0 };
    const key = `${station.kind} ${station.name}`;
    const isOneTooMany = !this.#targets.has(key) && this.#targets.size >= MOST_TARGETS && station !== OTHERS;
    if (isOneTooMany) return this.counterFor(OTHERS);
    if (!this.#targets.has(key)) this.#targets.set(key, { station, sent: 0 });
    return this.#targets.get(key)!;
  }

  targets(): Link[] {
    const { target: unwell, origin } = this.interrupted ?? {};
    return [...this.#targets.values()].map((target) => ({
      ...target.station,
      total: target.sent,
      outage: target === unwell ? (origin!.outage ?? origin!.targetsNote) : undefined,
    }));
  }

  reset(): void {
    for (const target of this.#targets.values()) target.sent = 0;
  }
}
