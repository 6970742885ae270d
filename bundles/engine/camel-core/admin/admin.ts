import { Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import type { Engine } from "../engine.ts";
import type { Deployment } from "../runtime/deployment.ts";
import { keysIn } from "../runtime/journey.ts";
import type { Route } from "../runtime/route.ts";
import type { StepNode } from "../runtime/step-node.ts";
import { concerns, selects } from "../runtime/recent-failures.ts";
import type { Watch } from "../runtime/watch.ts";
import type { Saga } from "../saga/sagas.ts";
import type {
  CamelAdmin,
  ContextInfo,
  InflightInfo,
  RouteInfo,
  RouteSelector,
  SagaInfo,
  Snapshot,
  Statistics,
  StepInfo,
} from "../spi/admin.ts";
import { exchangeOf, run, type Gateway } from "./gateway.ts";

/** An index, since a command on all routes looks each one up. A running deployment's routes never change. */
const routesById = new WeakMap<Deployment, Map<string, Route[]>>();

function routesNamed(deployment: Deployment, id: string): readonly Route[] {
  let byId = routesById.get(deployment);
  if (!byId) {
    byId = new Map<string, Route[]>();
    routesById.set(deployment, byId);
    for (const route of deployment.routes) byId.set(route.id, [...(byId.get(route.id) ?? []), route]);
  }
  return byId.get(id) ?? [];
}

function routesOf({ deployments }: Engine, selector: RouteSelector | undefined): Route[] {
  const named = [...deployments].flatMap((deployment) =>
    selector?.routeId === undefined ? deployment.routes : routesNamed(deployment, selector.routeId),
  );
  return named.filter(({ contextId, id }) => selects(selector, contextId, id));
}

function statisticsOf(routes: readonly Route[]): Statistics {
  const sum = (read: (route: Route) => number): number => routes.reduce((total, route) => total + read(route), 0);
  const timing = routes.length === 1 ? routes[0]!.root.stopwatch?.read() : undefined;
  return {
    total: sum(({ root }) => root.total),
    completed: sum((route) => route.completed),
    failed: sum(({ root }) => root.failed),
    handled: sum((route) => route.handled),
    redeliveries: sum((route) => route.redeliveries),
    inflight: sum((route) => route.inflight),
    ...(timing && { timing }),
  };
}

function routeInfo(route: Route): RouteInfo {
  const { id, contextId, definition, state, sourceOutage, outage = sourceOutage, startedAt, root } = route;
  return {
    id,
    contextId,
    state,
    outage,
    startedAt,
    bundleId: route.deployment.bundle.id,
    autoStartup: route.autoStartup,
    lastFailureAt: route.lastFailureAt,
    description: definition.description ?? "",
    meanMs: route.completed + root.failed > 0 ? route.milliseconds / (route.completed + root.failed) : undefined,
    from: root.label.slice("from[".length, -1),
    at: definition.at,
    statistics: statisticsOf([route]),
    sources: route.links.sources.map((station) => ({ ...station, total: root.total, outage: sourceOutage })),
    targets: route.links.targets(),
  };
}

export function stepInfo({ id, kind, label, at, total, failed, stopwatch, children }: StepNode): StepInfo {
  return {
    id,
    kind,
    label,
    at,
    total,
    failed,
    ...(stopwatch && { timing: stopwatch.read() }),
    steps: children.map(stepInfo),
  };
}

/** A bundle's TypeScript routes and its loose XML or YAML routes are deployed apart, and are one context. */
function contexts({ deployments }: Engine): ContextInfo[] {
  const byName = new Map<string, ContextInfo>();
  for (const { bundle, contexts: all, startedAt } of deployments) {
    const routes = [...deployments].filter((other) => other.bundle.id === bundle.id).flatMap((other) => other.routes);
    for (const { id, endpoints: named } of all) {
      const own = routes.filter(({ contextId }) => contextId === id);
      const state =
        own.length === 0
          ? "Started"
          : (["Started", "Suspended"] as const).find((wanted) => own.some((route) => route.state === wanted));
      const endpoints = [...new Set([...(byName.get(`${bundle.id}/${id}`)?.endpoints ?? []), ...named])];
      byName.set(`${bundle.id}/${id}`, {
        id,
        bundleId: bundle.id,
        state: state ?? "Stopped",
        startedAt,
        routes: own.length,
        statistics: statisticsOf(own),
        endpoints,
      });
    }
  }
  return [...byName.values()];
}

function inflight({ deployments }: Engine, selector?: RouteSelector): InflightInfo[] {
  const byExchange = new Map<string, InflightInfo>();
  for (const { x, route, since } of [...deployments].flatMap(({ work }) => [...work])) {
    const { contextId, id } = x.step?.route ?? route;
    if (byExchange.has(x.id) || (!selects(selector, contextId, id) && !selects(selector, route.contextId, route.id)))
      continue;
    byExchange.set(x.id, {
      exchangeId: x.id,
      contextId,
      fromRouteId: (x.fromRoute ?? route).id,
      routeId: id,
      stepId: x.step?.id ?? "from",
      // A copy that waits in a seda: queue has not begun a journey of its own.
      keys: x.journey?.keys ?? (keysIn(x.headers) || undefined),
      elapsed: Math.round(clock.monotonic() - since),
    });
  }
  return [...byExchange.values()];
}

function sagaInfo({ id, record: { route, decision, steps, call, begunAt, deadline } }: Saga): SagaInfo {
  return {
    id,
    route,
    state:
      decision === undefined ? "open" : ({ compensation: "compensating", completion: "completing" } as const)[decision],
    steps: steps + (call ? 1 : 0),
    begun: new Date(begunAt).toISOString(),
    deadline: deadline === undefined ? undefined : new Date(deadline).toISOString(),
  };
}

function reset(node: StepNode): void {
  Object.assign(node, { total: 0, failed: 0, stopwatch: undefined });
  node.children.forEach(reset);
}

/** Adds a watcher, and returns the function that takes it away. */
function watching<T>(watch: Watch, set: Set<T>, watcher: T): () => void {
  set.add(watcher);
  watch.refresh();
  return () => {
    set.delete(watcher);
    watch.refresh();
  };
}

export function createAdmin(engine: Engine, gateway: Gateway): CamelAdmin {
  const { watch } = engine;
  return {
    refresh: async () => undefined,
    contexts: () => contexts(engine),
    inflight: (selector) => inflight(engine, selector),
    routes: (selector) => routesOf(engine, selector).map(routeInfo),
    detail: (selector) =>
      routesOf(engine, selector)
        .slice(0, 1)
        .map(({ root, definition }) => ({ steps: root.children.map(stepInfo), definition }))[0],
    async control(action, selector) {
      const routes = routesOf(engine, selector).sort((first, second) => first.startupOrder - second.startupOrder);
      // Routes with sources of their own stop first, while those that they call still run.
      const isCalled = (route: Route): number => Number(/^from\[(?:direct|seda|vm)/.test(route.root.label));
      for (const route of action === "stop"
        ? routes.reverse().sort((first, second) => isCalled(first) - isCalled(second))
        : routes)
        await route.control(action);
    },
    resetStatistics(selector) {
      for (const route of routesOf(engine, selector)) {
        reset(Object.assign(route, { completed: 0, handled: 0, redeliveries: 0, milliseconds: 0 }).root);
        route.links.reset();
      }
    },
    time: () => watching(watch, watch.timers, {}),
    trace: (selector, listener) => watching(watch, watch.tracers, { selector, listener }),
    onEvent: (listener) => watching(watch, watch.listeners, listener),
    failures: (selector) => watch.failures.all.filter((failure) => concerns(selector, failure)),
    async enter(selector, request, pattern, listener) {
      const [route] = routesOf(engine, selector);
      if (route?.state !== "Started" || route.deployment.paused) {
        throw new Problem("ROUTE_UNKNOWN", {
          message: `The route "${selector.routeId}" is not running.`,
          hint: "Start or resume it first.",
        });
      }
      const x = exchangeOf(request, pattern);
      const withoutEndings = (step: Snapshot): void => (step.ending ? undefined : listener(step));
      const end = watching(watch, watch.tracers, {
        selector: {},
        listener: withoutEndings,
        correlationId: x.correlationId,
      });
      try {
        return await run(x, route, (entering) => route.call(entering));
      } finally {
        end();
      }
    },
    groups: (selector) =>
      engine.groups.describe().filter(({ contextId, routeId }) => selects(selector, contextId, routeId)),
    resolveGroup: (action, id) => engine.groups.resolve(action, id),
    sagas: () => engine.sagas.list().map(sagaInfo),
    async decideSaga(id, decision) {
      const saga = engine.sagas.find(id);
      if (!saga || saga.record.decision) return false;
      engine.sagas.decide(saga, decision);
      await engine.store.flushed();
      return true;
    },
    send: (uri, request, how) => gateway.send(uri, request, how?.pattern, how?.contextId),
  };
}
