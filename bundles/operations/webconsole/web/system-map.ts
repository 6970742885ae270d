// Joins the routes' sources and targets with the broker's queues, into one graph.
import type { Queue } from "./data.ts";

export interface Link {
  kind: string;
  name: string;
  total: number;
  outage?: string;
}

export interface MappedRoute {
  context: string;
  route: string;
  state: string;
  outage?: string;
  total: number;
  failed: number;
  sources: Link[];
  targets: Link[];
}

export interface Stop {
  id: string;
  kind: string;
  name: string;
  route?: MappedRoute;
  queue?: Queue;
  outage?: string;
}

export interface Flow {
  from: string;
  to: string;
  /** Absent where nobody counts. */
  total?: number;
  outage?: string;
}

export interface SystemMap {
  stops: Map<string, Stop>;
  flows: Flow[];
}

const VIRTUAL_TOPIC_QUEUE = /^Consumer\.[^.]+\.(VirtualTopic\..+)$/;

const idOf = ({ kind, name }: Pick<Link, "kind" | "name">): string => `${kind} ${name}`;
const routeId = ({ context, route }: MappedRoute): string => `route ${context} ${route}`;

export function mapOf(routes: readonly MappedRoute[], queues: readonly Queue[]): SystemMap {
  const stops = new Map<string, Stop>();
  const flows: Flow[] = [];
  const stopAt = ({ kind, name, outage }: Omit<Link, "total">): Stop => {
    const stop = stops.get(idOf({ kind, name })) ?? { id: idOf({ kind, name }), kind, name };
    stop.outage ??= outage;
    stops.set(stop.id, stop);
    return stop;
  };
  // A call goes straight from one route to another.
  const called = new Map(
    routes.flatMap((route) =>
      route.sources.filter(({ kind }) => kind === "call").map((source) => [idOf(source), routeId(route)]),
    ),
  );
  for (const route of routes) {
    const id = routeId(route);
    stops.set(id, { id, kind: "route", name: route.route, route, outage: route.outage });
    for (const source of route.sources.filter(({ kind }) => kind !== "call"))
      flows.push({
        from: stopAt(source).id,
        to: id,
        total: route.sources.length === 1 ? route.total : undefined,
        outage: source.outage,
      });
    for (const target of route.targets)
      flows.push({
        from: id,
        to: called.get(idOf(target)) ?? stopAt(target).id,
        total: target.total,
        outage: target.outage,
      });
  }
  const consumed = new Set(flows.map(({ from }) => from));
  for (const queue of queues) {
    const place = { kind: "queue", name: queue.name };
    if (!stops.has(idOf(place)) && queue.depth + queue.consumers === 0) continue;
    const stop = Object.assign(stopAt(place), { queue });
    const topic = VIRTUAL_TOPIC_QUEUE.exec(queue.name)?.[1];
    if (topic) flows.push({ from: stopAt({ kind: "topic", name: topic }).id, to: stop.id, total: queue.enqueued });
    if (queue.consumers > 0 && !consumed.has(stop.id))
      flows.push({
        from: stop.id,
        to: stopAt({ kind: "system", name: "the broker’s clients" }).id,
        total: queue.dequeued,
      });
  }
  return { stops, flows };
}

export function inTrouble({ outage, route, queue }: Stop): boolean {
  if (route) return outage !== undefined || route.state !== "Started" || route.failed > 0;
  return outage !== undefined || queue?.state === "paused" || (queue?.takesDeadLetters === true && queue.depth > 0);
}

/** Up to `most` stops: first those that match the filter or are in trouble, each with its neighbours, and then the rest. */
export function partOf({ stops, flows }: SystemMap, filter: string, most: number): SystemMap {
  const neighbours = new Map<string, string[]>([...stops.keys()].map((id) => [id, []]));
  for (const { from, to } of flows) {
    neighbours.get(from)!.push(to);
    neighbours.get(to)!.push(from);
  }
  const matching = [...stops.values()].filter(({ name }) => name.toLowerCase().includes(filter));
  const kept = new Set<string>();
  for (const { id } of matching.sort((one, other) => Number(inTrouble(other)) - Number(inTrouble(one))))
    for (const near of [id, ...neighbours.get(id)!]) if (kept.size < most) kept.add(near);
  return {
    stops: new Map([...stops].filter(([id]) => kept.has(id))),
    flows: flows.filter(({ from, to }) => kept.has(from) && kept.has(to)),
  };
}
