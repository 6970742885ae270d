import { clock } from "caravanserai/internal";
import type { Failure, RouteSelector } from "../spi/admin.ts";
import type { RoutePlace } from "./places.ts";

const MOST_KEPT = 100;
/** Some routes use exceptions to choose their way. Describing each of those would slow them down. */
const MOST_QUIET_A_SECOND = 20;

export function selects(selector: RouteSelector | undefined, contextId: string, routeId: string): boolean {
  return (selector?.contextId ?? contextId) === contextId && (selector?.routeId ?? routeId) === routeId;
}

/** Whether it happened in a selected route, or made one fail that had called that route. */
export function concerns(selector: RouteSelector | undefined, failure: Failure): boolean {
  return [failure, ...failure.callers].some(({ contextId, routeId }) => selects(selector, contextId, routeId));
}

/** The latest failures, oldest first. A route that fails all the time pushes out its own, and not those of others. */
export class RecentFailures {
  readonly all: Failure[] = [];
  readonly #quiet = new WeakMap<RoutePlace, { second: number; count: number }>();

  add(failure: Failure): void {
    if (this.all.push(failure) <= MOST_KEPT) return;
    const counts = new Map<string, number>();
    const keys = this.all.map(({ contextId, routeId }) => `${contextId} ${routeId}`);
    for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    const most = Math.max(...counts.values());
    this.all.splice(
      keys.findIndex((key) => counts.get(key) === most),
      1,
    );
  }

  /** For a failure that is not logged: one that was handled, or an outage. */
  hasRoomForQuiet(route: RoutePlace): boolean {
    const second = Math.floor(clock.monotonic() / 1000);
    const last = this.#quiet.get(route);
    const count = last?.second === second ? last.count + 1 : 1;
    this.#quiet.set(route, { second, count });
    return count <= MOST_QUIET_A_SECOND;
  }
}
