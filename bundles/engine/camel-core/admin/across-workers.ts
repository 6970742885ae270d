// Makes the engines of the main process and of its workers look like one to whoever manages routes.
import type { BundleContext } from "caravanserai";
import { clock, Crossing, thisWorker, type Connection } from "caravanserai/internal";
import type { Mocks } from "../components/mocks.ts";
import type { CamelAdmin, Depth, Reply, RouteEvent, RouteSelector, Snapshot } from "../spi/admin.ts";
import { concerns, selects } from "../runtime/recent-failures.ts";
import { IN_MEMORY } from "./gateway.ts";
import { mergeContexts, mergeRoutes, mergeSteps } from "./merging.ts";
import { ADMIN_TOPIC, serveAdmin, type MainAdmin, type View, type WorkerAdmin } from "./worker-admin.ts";

/** A blocked worker is shown as it last was. */
const PATIENCE_MS = 200;
const PATIENCE_FOR_MORE_MS = 2000;

interface Peer {
  readonly connection: Connection<WorkerAdmin>;
  view: View;
  asking: Promise<void> | undefined;
}

interface Watcher {
  readonly kind: "time" | "trace" | "events";
  readonly selector?: RouteSelector;
  readonly listener?: (seen: never) => void;
}

const NOTHING: View = { contexts: [], routes: [], inflight: [], failures: [], details: [], groups: [] };

/** Returns the admin to offer in this process. */
export function acrossWorkers(ctx: BundleContext, local: CamelAdmin, mocks: Mocks): CamelAdmin {
  const crossing = ctx.services.get(Crossing)!;
  if (thisWorker) {
    serveAdmin(ctx, crossing, local, mocks);
    return local;
  }
  const whole = new WholeAdmin(local, mocks);
  ctx.onStop(crossing.serve<WorkerAdmin>(ADMIN_TOPIC, (connection) => whole.accept(connection)));
  return whole;
}

class WholeAdmin implements CamelAdmin {
  readonly #local: CamelAdmin;
  readonly #mocks: Mocks;
  readonly #peers = new Set<Peer>();
  readonly #watchers = new Map<number, Watcher>();
  #lastWatcher = 0;

  constructor(local: CamelAdmin, mocks: Mocks) {
    this.#local = local;
    this.#mocks = mocks;
  }

  accept(connection: Connection<WorkerAdmin>): MainAdmin {
    const peer: Peer = { connection, view: NOTHING, asking: undefined };
    this.#peers.add(peer);
    connection.onClose(() => this.#peers.delete(peer));
    for (const [id, { kind, selector }] of this.#watchers) connection.notify("watch", id, kind, selector);
    return {
      changed: () => this.#ask(peer, "routes"),
      seen: (id, seen) => this.#watchers.get(id)?.listener?.(seen as never),
      mocked: (name, message, bundleId) => this.#mocks.keep(name, message, bundleId),
    };
  }

  async refresh(depth: Depth = "routes"): Promise<void> {
    if (this.#peers.size === 0) return;
    const answers = [...this.#peers].map((peer) => this.#ask(peer, depth));
    await new Promise<void>((resolve) => {
      const timer = clock.after(depth === "routes" ? PATIENCE_MS : PATIENCE_FOR_MORE_MS, resolve);
      void Promise.all(answers).then(() => {
        timer.cancel();
        resolve();
      });
    });
  }

  sagas(): ReturnType<CamelAdmin["sagas"]> {
    return this.#local.sagas();
  }

  decideSaga(...values: Parameters<CamelAdmin["decideSaga"]>): Promise<boolean> {
    return this.#local.decideSaga(...values);
  }

  contexts(): ReturnType<CamelAdmin["contexts"]> {
    return [...this.#local.contexts(), ...mergeContexts(this.#views.flatMap(({ contexts }) => contexts))];
  }

  routes(selector?: RouteSelector): ReturnType<CamelAdmin["routes"]> {
    const inWorkers = this.#views
      .flatMap(({ routes }) => routes)
      .filter((route) => selects(selector, route.contextId, route.id));
    return [...this.#local.routes(selector), ...mergeRoutes(inWorkers)];
  }

  detail(selector: RouteSelector): ReturnType<CamelAdmin["detail"]> {
    const found = this.#views.flatMap(
      ({ details }) => details.find((one) => selects(selector, one.contextId, one.routeId)) ?? [],
    );
    const same = found.filter(
      ({ contextId, routeId }) => contextId === found[0]!.contextId && routeId === found[0]!.routeId,
    );
    const merged = same[0] && { definition: same[0].definition, steps: mergeSteps(same.map(({ steps }) => steps)) };
    return this.#local.detail(selector) ?? merged;
  }

  inflight(selector?: RouteSelector): ReturnType<CamelAdmin["inflight"]> {
    const inWorkers = this.#views
      .flatMap(({ inflight }) => inflight)
      .filter((row) => [row.routeId, row.fromRouteId].some((id) => selects(selector, row.contextId, id)));
    return [...this.#local.inflight(selector), ...inWorkers];
  }

  failures(selector?: RouteSelector): ReturnType<CamelAdmin["failures"]> {
    const inWorkers = this.#views.flatMap(({ failures }) => failures).filter((one) => concerns(selector, one));
    return [...this.#local.failures(selector), ...inWorkers].sort((one, other) => one.time - other.time);
  }

  groups(selector?: RouteSelector): ReturnType<CamelAdmin["groups"]> {
    const inWorkers = this.#views
      .flatMap(({ groups }) => groups)
      .filter((one) => selects(selector, one.contextId, one.routeId));
    return this.#local.groups(selector).concat(inWorkers);
  }

  async control(action: Parameters<CamelAdmin["control"]>[0], selector: RouteSelector): Promise<void> {
    const inWorkers = this.#running(selector).map(({ connection }) => connection.call("control", action, selector));
    await Promise.all([this.#local.control(action, selector), ...inWorkers]);
  }

  resetStatistics(selector?: RouteSelector): void {
    this.#local.resetStatistics(selector);
    for (const { connection } of this.#peers) connection.notify("resetStatistics", selector);
  }

  resolveGroup(action: "replay" | "purge", id: string): Promise<void> {
    const holder = [...this.#peers].find(({ view }) => view.groups.some((group) => group.id === id));
    return holder ? holder.connection.call("resolveGroup", action, id) : this.#local.resolveGroup(action, id);
  }

  send(...values: Parameters<CamelAdmin["send"]>): Promise<Reply> {
    const [uri, , how] = values;
    if (this.#peers.size === 0) return this.#local.send(...values);
    const address = uri.split("?")[0]!;
    // Only the process of the context that names an endpoint has its beans, or its in-memory consumer.
    const isMeant = (context: View["contexts"][number]): boolean =>
      how?.contextId === undefined
        ? context.endpoints.some((known) => known.split("?")[0] === address)
        : context.id === how.contextId;
    const consumes = ({ routes }: Pick<View, "routes">): boolean =>
      routes.some(({ from }) => from.split("?")[0] === address);
    const suits = (view: Pick<View, "routes" | "contexts">): boolean =>
      how?.contextId === undefined && IN_MEMORY.test(uri) ? consumes(view) : view.contexts.some(isMeant);
    const here = { routes: this.#local.routes(), contexts: this.#local.contexts() };
    const peer = suits(here) ? undefined : [...this.#peers].find(({ view }) => suits(view));
    return peer ? peer.connection.call("send", ...values) : this.#local.send(...values);
  }

  async enter(...[selector, request, pattern, listener]: Parameters<CamelAdmin["enter"]>): Promise<Reply> {
    const [peer] = this.#local.routes(selector).length > 0 ? [] : this.#running(selector);
    if (!peer) return this.#local.enter(selector, request, pattern, listener);
    const { steps, reply, error } = await peer.connection.call("enter", selector, request, pattern);
    for (const step of steps) listener(step);
    if (!reply) throw new Error(error);
    return reply;
  }

  time(): () => void {
    return this.#watch({ kind: "time" }, this.#local.time());
  }

  trace(selector: RouteSelector, listener: (snapshot: Snapshot) => void): () => void {
    return this.#watch({ kind: "trace", selector, listener }, this.#local.trace(selector, listener));
  }

  onEvent(listener: (event: RouteEvent) => void): () => void {
    return this.#watch({ kind: "events", listener }, this.#local.onEvent(listener));
  }

  get #views(): View[] {
    return [...this.#peers].map(({ view }) => view);
  }

  #running(selector: RouteSelector): Peer[] {
    return [...this.#peers].filter(({ view }) =>
      view.routes.some(({ contextId, id }) => selects(selector, contextId, id)),
    );
  }

  /** One question at a time, so that they do not pile up before a blocked worker. */
  async #ask(peer: Peer, depth: Depth): Promise<void> {
    while (peer.asking) await peer.asking;
    const take = (view: Partial<View>): void => {
      peer.view = { ...peer.view, ...view };
      peer.asking = undefined;
    };
    peer.asking = peer.connection.call("view", depth).then(take, () => take({}));
    await peer.asking;
  }

  #watch(watcher: Watcher, endHere: () => void): () => void {
    const id = ++this.#lastWatcher;
    this.#watchers.set(id, watcher);
    for (const { connection } of this.#peers) connection.notify("watch", id, watcher.kind, watcher.selector);
    return () => {
      endHere();
      this.#watchers.delete(id);
      for (const { connection } of this.#peers) connection.notify("unwatch", id);
    };
  }
}
