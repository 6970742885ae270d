// A consumer's session on the broker belongs to the home's data: its client id, and the filters that it was given.
import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { engineState, type RunningSite } from "caravanserai/camel-core";

/** So many filters that a route has given up are remembered. */
const MOST_FORMER = 100;

/** By client id. */
interface Owner {
  readonly bundle: string;
  readonly step: string;
  readonly filters: readonly string[];
}

/**
 * The client id of a consumer that names none. It stays with the route when its filters change, and with the filters
 * when the route is renamed. `inUse` tells of ids that other routes are consuming with.
 */
export async function clientIdFor(
  site: RunningSite,
  filters: readonly string[],
  inUse: (clientId: string) => boolean,
): Promise<string> {
  const owners = engineState<Owner>(site.ctx, "mqtt-client-ids/1");
  const owner: Owner = { bundle: site.ctx.bundle.name, step: site.stepId, filters };
  const sameFilters = (other: Owner): boolean => other.filters.join("\n") === filters.join("\n");
  const free = [...owners.map.entries()].filter(([id, { bundle }]) => bundle === owner.bundle && !inUse(id));
  const [known] =
    free.find(([, other]) => other.step === owner.step && sameFilters(other)) ??
    free.find(([, other]) => sameFilters(other)) ??
    free.find(([, other]) => other.step === owner.step) ??
    [];
  const clientId = known ?? newClientId(site, filters, (id) => owners.map.has(id) || inUse(id));
  owners.map.set(clientId, owner);
  await owners.flushed();
  return clientId;
}

/** Format 1 stored no id and derived it so at each start. A home of that format therefore keeps its sessions. */
function newClientId(site: RunningSite, filters: readonly string[], taken: (clientId: string) => boolean): string {
  for (let twin = 0; ; twin++) {
    const seed = JSON.stringify([hostname(), site.home.root, site.ctx.bundle.name, filters, twin]);
    const clientId = `serai${createHash("sha256").update(seed).digest("hex").slice(0, 18)}`;
    if (!taken(clientId)) return clientId;
  }
}

/** Notes a session's filters, and gives those that it has had before and has no more. MQTT cannot list them. */
export async function formerFilters(
  { ctx }: RunningSite,
  session: string,
  filters: readonly string[],
): Promise<string[]> {
  const sessions = engineState<string[]>(ctx, "mqtt-filters/1");
  const former = (sessions.map.get(session) ?? []).filter((filter) => !filters.includes(filter)).slice(-MOST_FORMER);
  sessions.map.set(session, [...former, ...filters]);
  await sessions.flushed();
  return former;
}

export function matches(filter: string, topic: string): boolean {
  const wanted = filter.replace(/^\$share\/[^/]+\//, "").split("/");
  const levels = topic.split("/");
  if (topic.startsWith("$") && (wanted[0] === "#" || wanted[0] === "+")) return false;
  const fits = wanted.every(
    (level, index) => level === "#" || (level === "+" && index < levels.length) || level === levels[index],
  );
  return fits && (wanted.at(-1) === "#" || wanted.length === levels.length);
}
