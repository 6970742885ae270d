// Where a message met an outage. Its source needs that to judge it, and may hear of it only from a copy, as through seda:.
import { isOutage, type Outage } from "caravanserai/internal";
import type { RouteExchange } from "./exchange.ts";
import type { StepPlace } from "./places.ts";

export interface OutagePlace {
  readonly step: StepPlace | undefined;
  /** The message chose the way to the target, so others may not need it. */
  readonly computed: boolean;
  /** Whether a message that began the step after this failure has passed it. */
  readonly servedOthers: (() => boolean) | undefined;
}

/** By the unit of the source's message, since one outage may be thrown at many. */
const places = new WeakMap<object, Map<Outage, OutagePlace>>();

/** For an exchange that has just failed. It does nothing unless that is by an outage. */
export function noteOutage({ exception, unit }: RouteExchange, place: OutagePlace): void {
  if (!isOutage(exception)) return;
  const known = places.get(unit.root) ?? new Map<Outage, OutagePlace>();
  places.set(unit.root, known.set(exception, place));
}

export function placeOfOutage({ unit }: RouteExchange, outage: Outage): OutagePlace | undefined {
  return places.get(unit.root)?.get(outage);
}
