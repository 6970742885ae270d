// Makes an engine one of several: it joins the hub, tells it what this process consumes, and acts on what it hears.
import type { BundleContext } from "caravanserai";
import type { RouteReplay } from "caravanserai/delivery";
import { Crossing, thisWorker, type Connection } from "caravanserai/internal";
import { Lanes, TurnBatch } from "caravanserai/journal";
import type { Engine } from "../engine.ts";
import { ignore } from "../runtime/flow.ts";
import { replayHere, routeReplay } from "../sources/replay.ts";
import { Callee } from "./callee.ts";
import { Hub, Member, type EngineLine } from "./hub.ts";
import type { HubLine } from "./neighbours.ts";
import { TOPIC, type EngineCalls, type HubCalls, type HubWrites, type News } from "./protocol.ts";

/** The main process's engine and the hub call each other as a worker's and the hub do. */
function directLine(methods: () => object): HubLine & EngineLine {
  const invoke = (method: string, ...values: unknown[]): unknown =>
    (methods() as Record<string, (...values: unknown[]) => unknown>)[method]!(...values);
  const call = async (method: string, ...values: unknown[]): Promise<unknown> => invoke(method, ...values);
  return { call, callSync: invoke, notify: invoke, write: invoke, flush: ignore, closed: false } as HubLine &
    EngineLine;
}

function hear(engine: Engine, news: News): void {
  switch (news.kind) {
    case "offers":
      engine.neighbours.learn(news.offers);
      engine.seda.passOn((name) => engine.neighbours.consume(name));
      return engine.routeChanges.wake();
    case "awaited":
      return engine.replies.learn(news.addresses);
    case "hand-over":
      return engine.handOvers.hear(news.queue, news.id);
    case "groups":
      engine.groups.byName.delete(news.name);
      return;
    case "left":
      return engine.handOvers.takeOverFromWorker(news.died);
  }
}

function callsOf(engine: Engine): EngineCalls {
  const callee = new Callee(engine);
  return {
    hear: (news) => hear(engine, news),
    take: (request) => callee.take(request),
    outcome: (id) => callee.outcome(id),
    abort: (id) => callee.abort(id),
    replay: (route, message) => replayHere(engine.deployments, route, message),
  };
}

/** Calls `tell` with each new value. */
function onlyChanges<T>(current: () => T, tell: (value: T) => void): () => void {
  let told = "[]";
  return () => {
    const value = current();
    const text = JSON.stringify(value);
    if (text === told) return;
    told = text;
    tell(value);
  };
}

function beginSharing(engine: Engine): void {
  const { neighbours, direct, seda, replies } = engine;
  if (neighbours.exist) return;
  neighbours.exist = true;
  const tellOffers = onlyChanges(
    () => [...direct.offers(), ...seda.offers()],
    (offers) => neighbours.line!.notify("offer", offers),
  );
  direct.changed = tellOffers;
  seda.changed = tellOffers;
  tellOffers();
  const tellAwaited = onlyChanges(
    () => replies.ofDrainedWork(),
    (addresses) => neighbours.line!.notify("awaitReplies", addresses),
  );
  replies.listeners.add(tellAwaited);
}

function joinFromWorker(ctx: BundleContext, engine: Engine): void {
  const batch = ctx.services.get(TurnBatch)!;
  const hub = ctx.services.get(Crossing)!.connect<HubCalls>(TOPIC, callsOf(engine));
  const lane = batch.lane<HubWrites>(hub.callSync("lane"));
  engine.neighbours.line = {
    call: (method, ...values) => hub.call(method, ...values),
    callSync: (method, ...values) => hub.callSync(method, ...values),
    notify: (method, ...values) => hub.notify(method, ...values),
    flush: () => batch.send(),
    write: (method, ...values) => (hub.closed ? undefined : lane.write(method, ...values)),
  };
  ctx.scope.own("hub", () => {
    batch.send();
    hub.close();
  });
  beginSharing(engine);
}

function openHub(ctx: BundleContext, engine: Engine): Hub {
  const crossing = ctx.services.get(Crossing);
  const hub = new Hub(engine.store, (bundle) => crossing?.placementOf(bundle)?.group);
  const calls = callsOf(engine);
  const own = hub.join(
    new Member(
      directLine(() => calls),
      undefined,
    ),
  );
  engine.neighbours.line = directLine(() => own);
  const accept = (connection: Connection<EngineCalls>): HubCalls => {
    beginSharing(engine);
    const member = new Member(connection, connection.worker.group);
    const methods = hub.join(member);
    const lane = ctx.services.get(Lanes)!.open(methods);
    connection.onClose((ending) => {
      lane.close();
      hub.leave(member, ending === "died");
    });
    return { ...methods, lane: () => lane.id, numberedRouteId: (identity) => engine.numberedRouteId(identity) };
  };
  const stop = crossing?.serve(TOPIC, accept);
  if (stop) ctx.scope.own("hub", stop);
  ctx.onBundleEvent(({ type, bundle }) => {
    if (type === "uninstalled") hub.forget(bundle.name);
  });
  return hub;
}

/** Gives the way by which a parked message reaches its route, in whichever process that runs. */
export function joinNeighbours(ctx: BundleContext, engine: Engine): RouteReplay {
  if (thisWorker) {
    joinFromWorker(ctx, engine);
    return routeReplay(engine.deployments, () => Promise.resolve(false));
  }
  const hub = openHub(ctx, engine);
  return routeReplay(engine.deployments, (route, message) => hub.replayInWorker(route, message));
}
