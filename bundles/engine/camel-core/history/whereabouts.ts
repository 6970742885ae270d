// Where a message is now: in a route, in a queue, or parked.
import type { Services } from "caravanserai";
import { BUSINESS_KEYS, everyParked, idOf, MessageStore } from "caravanserai/delivery";
import type { CamelAdmin } from "../spi/admin.ts";
import { endedAs } from "./same-thing.ts";
import type { Leg, Query } from "./search.ts";

export interface Whereabout {
  readonly state: "in flight" | "waiting" | "scheduled" | "parked";
  /** A route and its step, a queue, or where it is parked. */
  readonly place: string;
  /** Milliseconds since 1970. */
  readonly since?: number | undefined;
  /** For a parked one, the id that the `parked:` commands take. */
  readonly id?: string;
  readonly cause?: string;
}

export interface Whereabouts {
  readonly now: readonly Whereabout[];
  /** The places that were too large to be searched whole. */
  readonly unfinished: readonly string[];
}

export interface Search {
  readonly query: Query;
  readonly legs: readonly Leg[];
  /** What their sources call the messages whose tries failed. */
  readonly failedNames: ReadonlySet<unknown>;
  readonly correlationHeaders: readonly string[];
  readonly signal: AbortSignal;
}

type ReadHeader = (name: string) => unknown;

const MOST_PARKED = 100;

function hasKey({ query, correlationHeaders, failedNames }: Search, header: ReadHeader): boolean {
  // A key that the failing route gave it is not in the stored message.
  if (failedNames.has(header("JMSMessageID"))) return true;
  const keys = header(BUSINESS_KEYS);
  if (typeof keys === "string" && query.isAmong(keys)) return true;
  // A message that no route has taken yet has no business keys, but may have a header of the key's name.
  const names = query.name === undefined ? [...correlationHeaders, "JMSMessageID"] : [query.name];
  return names.some((name) => header(name) !== undefined && String(header(name)) === query.value);
}

function inFlight(admin: CamelAdmin, { query }: Search): Whereabout[] {
  const rows = admin.inflight().filter(({ keys = "" }) => query.isAmong(keys));
  return rows.map(({ routeId, stepId, elapsed }) => ({
    state: "in flight",
    place: `${routeId}/${stepId}`,
    since: Date.now() - elapsed,
  }));
}

async function parked(services: Services, search: Search): Promise<Whereabouts> {
  const now: Whereabout[] = [];
  for await (const thing of everyParked(services)) {
    const { source, kind, item } = thing;
    if (search.signal.aborted || now.length >= MOST_PARKED) return { now, unfinished: ["the parked list"] };
    const isNamed =
      (search.failedNames.has(item.name) && endedAs(search.legs, kind, item)) ||
      (search.query.name === undefined && item.name === search.query.value);
    // A parked file has no headers, and reading it would cost the time of the rest.
    const { headers = {} } = (isNamed || kind === "file" ? undefined : await source.content?.(item.id)) ?? {};
    const header: ReadHeader = (name) =>
      Object.entries(headers).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
    if (!isNamed && !hasKey(search, header)) continue;
    const { location, origin, parkedAt, cause } = item;
    now.push({ state: "parked", place: location ?? origin, since: parkedAt, id: idOf(thing), cause });
  }
  return { now, unfinished: [] };
}

export async function locate(services: Services, admin: CamelAdmin, search: Search): Promise<Whereabouts> {
  const likely = search.legs.flatMap(({ sentTo }) => sentTo.map((uri) => uri.split("?")[0]!));
  const inStore = async (store: MessageStore): Promise<Whereabouts> => {
    const { found, unfinished } = await store.search((header) => hasKey(search, header), likely, search.signal);
    return { now: found, unfinished };
  };
  const working = inFlight(admin, search);
  const stores = services.references(MessageStore).map(({ service }) => inStore(service));
  const all = await Promise.all([parked(services, search), ...stores]);
  return {
    now: [...working, ...all.flatMap(({ now }) => now)],
    unfinished: all.flatMap(({ unfinished }) => unfinished),
  };
}
