import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Queue } from "../data.ts";
import { brief, count, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { CHARACTER_WIDTH, Drawing, type Arrow, type Box } from "../parts/graph.tsx";
import { Card, Empty, Loaded, Page } from "../parts/layout.tsx";
import { inTrouble, mapOf, partOf, type Flow, type MappedRoute, type Stop, type SystemMap } from "../system-map.ts";
import { NO_ROUTES } from "./routes.tsx";

/** More cannot be read, or laid out quickly. */
const MOST_STOPS = 90;
const LONGEST_NAME = 32;
const KEPT_END = 11;
const NARROWEST = 16;

const flowId = ({ from, to }: Flow): string => `${from}\n${to}`;

/** Messages a second on each flow, from its last two counts. */
function useRates(flows: readonly Flow[], reading: unknown): ReadonlyMap<string, number> {
  const last = useRef(new Map<string, { total: number; time: number; rate?: number }>());
  return useMemo(() => {
    const time = performance.now();
    const before = last.current;
    last.current = new Map();
    for (const flow of flows.filter(({ total }) => total !== undefined)) {
      const earlier = before.get(flowId(flow));
      const rate = earlier && Math.max(0, ((flow.total! - earlier.total) * 1000) / (time - earlier.time));
      last.current.set(flowId(flow), { total: flow.total!, time, rate });
    }
    return new Map([...last.current].map(([id, { rate = 0 }]) => [id, rate]));
  }, [reading]);
}

function stateOf({ kind, route, queue, outage }: Stop): string {
  if (route && route.state !== "Started") return route.state.toLowerCase();
  if (outage) return route ? "paused" : "outage";
  if (route) return route.failed > 0 ? `${brief(route.failed)} failed` : `${brief(route.total)} in all`;
  if (queue?.state === "paused") return `paused, ${brief(queue.depth)} wait`;
  return queue ? `${brief(queue.depth)} waiting` : kind;
}

function linkOf({ route, queue }: Stop): string | undefined {
  if (route) return href("routes", route.context, route.route);
  return queue && href("queues", "queue", queue.name);
}

function boxOf(stop: Stop): Box {
  const { id, kind, name, outage } = stop;
  const shown =
    name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - KEPT_END - 1)}…${name.slice(-KEPT_END)}` : name;
  const trouble = outage ? "bad" : "warn";
  return {
    id,
    width: Math.max(NARROWEST, shown.length) * CHARACTER_WIDTH + 24,
    height: 42,
    label: `${kind} ${name}, ${stateOf(stop)}${outage ? `: ${outage}` : ""}`,
    look: `${kind === "route" ? "own" : "outer"} ${inTrouble(stop) ? trouble : ""}`,
    link: linkOf(stop),
    round: ["queue", "topic", "memory queue"].includes(kind),
    content: (
      <>
        <text y="-7">{shown}</text>
        <text y="9" class="below">
          {stateOf(stop)}
        </text>
      </>
    ),
  };
}

function MapView({ whole, reading }: { whole: SystemMap; reading: unknown }): VNode {
  const [filter, setFilter] = useState("");
  const rates = useRates(whole.flows, reading);
  const { stops, flows } = partOf(whole, filter.trim().toLowerCase(), MOST_STOPS);
  const arrowOf = (flow: Flow): Arrow => {
    const rate = rates.get(flowId(flow)) ?? 0;
    const moving = rate > 0 ? "service" : "";
    return { ...flow, look: flow.outage ? "unmet" : moving, text: rate > 0 ? `${brief(rate)}/s` : undefined };
  };
  const isCut = stops.size === MOST_STOPS && whole.stops.size > MOST_STOPS;
  return (
    <>
      <div class="toolbar">
        <input
          type="search"
          placeholder="Filter by name"
          aria-label="Filter by name"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <span class="legend service muted">flowing</span>
        <span class="legend unmet muted">outage</span>
        <span class="muted end">
          {isCut
            ? `${count(stops.size)} of ${count(whole.stops.size)}, those in trouble first. Filter to see others.`
            : plural(stops.size, "part")}
        </span>
      </div>
      {stops.size === 0 ? (
        <Empty title={`Nothing matches “${filter}”.`} />
      ) : (
        <Drawing boxes={[...stops.values()].map(boxOf)} arrows={flows.map(arrowOf)} gap={64} />
      )}
    </>
  );
}

export function SystemMapPage(): VNode {
  const routes = useCommand<MappedRoute[]>(["camel:map"]);
  const queues = useCommand<Queue[]>(["activemq:queues", "--long"]);
  const hasNoEngine = routes.problem?.code === "COMMAND_UNKNOWN";
  const whole = useMemo(() => mapOf(routes.data ?? [], queues.data ?? []), [routes.data, queues.data]);
  const isAnswered = (routes.data ?? hasNoEngine) && (queues.data ?? queues.problem);
  return (
    <Page title="Map" about="Sources, routes, queues and outside systems, as messages pass between them.">
      <Card>
        <Loaded live={isAnswered ? { data: whole } : { problem: hasNoEngine ? undefined : routes.problem }}>
          {(map) => (map.stops.size === 0 ? NO_ROUTES : <MapView whole={map} reading={routes.data ?? queues.data} />)}
        </Loaded>
      </Card>
    </Page>
  );
}
