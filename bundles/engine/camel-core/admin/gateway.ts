import type { BundleContext } from "caravanserai";
import { BUILT_INS } from "../built-ins.ts";
import { Build } from "../compile/build.ts";
import { routeSite } from "../compile/context.ts";
import { findComponent, schemeOf } from "../compile/endpoints.ts";
import type { RouteSite } from "../compile/site.ts";
import { replyOf } from "../components/mocks.ts";
import type { Engine } from "../engine.ts";
import { admitInline } from "../runtime/admission.ts";
import type { RunningContext } from "../runtime/deployment.ts";
import { RouteExchange } from "../runtime/exchange.ts";
import type { Route } from "../runtime/route.ts";
import { attempt, type Flow } from "../runtime/step-node.ts";
import type { Reply, Request } from "../spi/admin.ts";
import { ProducerCache } from "../spi/producers.ts";
import { javaError } from "caravanserai/values";

export const IN_MEMORY = /^(?:direct|direct-vm|nmr|seda|vm):/;
const MAX_SHORTCUTS = 1000;

export function exchangeOf({ body, headers, properties }: Request, pattern: RouteExchange["pattern"]): RouteExchange {
  const x = new RouteExchange(body);
  x.pattern = pattern;
  for (const name in headers) x.headers.set(name, headers[name]);
  for (const name in properties) x.properties.set(name, properties[name]);
  return x;
}

export function run(x: RouteExchange, route: Route, flow: Flow): Promise<Reply> {
  const wait = admitInline(x, route, flow);
  if (wait === undefined) return Promise.resolve(replyOf(x));
  return wait.then(() => (x.exception === undefined ? replyOf(x) : Promise.reject(x.exception)));
}

/** Sends messages into the routes from outside them: for the shell, the console and tests. */
export class Gateway {
  readonly #ctx: BundleContext;
  readonly #engine: Engine;
  readonly #site: RouteSite;
  readonly #producers: ProducerCache;
  /** In-memory endpoints find their consumer by themselves, so their producers never go stale. */
  readonly #shortcuts = new Map<string, Flow>();

  constructor(engine: Engine, ctx: BundleContext) {
    this.#engine = engine;
    const build = new Build({ ctx, services: {}, beans: undefined }, {}, BUILT_INS);
    build.deployment.paused = false;
    ctx.onStop(() => build.deployment.abandonWork());
    this.#ctx = ctx;
    this.#site = routeSite(build, { id: "", definition: { routes: [] }, endpoints: new Set() }, ctx.bundle.name, {
      from: [],
      steps: [],
    }).with({ outsider: true });
    this.#producers = new ProducerCache(this.#site);
  }

  send(uri: string, request: Request, pattern: RouteExchange["pattern"] = "InOut", contextId?: string): Promise<Reply> {
    const shortcut = contextId === undefined ? this.#shortcuts.get(uri) : undefined;
    const x = exchangeOf(request, pattern);
    const { route } = this.#site;
    return shortcut ? run(x, route, shortcut) : this.#flowTo(uri, contextId).then((flow) => run(x, route, flow));
  }

  #contextFor(uri: string, contextId: string | undefined): RunningContext | undefined {
    const contexts = [...this.#engine.deployments].flatMap((deployment) => deployment.contexts);
    if (contextId === undefined) {
      const knows = (prefix: string): RunningContext | undefined =>
        contexts.find(({ endpoints }) => [...endpoints].some((known) => known.startsWith(prefix)));
      return IN_MEMORY.test(uri) ? undefined : (knows(uri.split("?")[0]!) ?? knows(`${schemeOf(uri)}:`));
    }
    const named = contexts.find(({ id }) => id === contextId);
    if (!named) throw javaError("NoSuchEndpointException", `There is no context "${contextId}".`);
    return named;
  }

  async #flowTo(uri: string, contextId: string | undefined): Promise<Flow> {
    const replaced = this.#engine.mocks.findSource(uri);
    if (replaced) return replaced.enter;
    const context = this.#contextFor(uri, contextId);
    if (!context && IN_MEMORY.test(uri) && this.#shortcuts.size < MAX_SHORTCUTS) {
      const producer = await this.#site.producer(uri, { dynamic: true });
      return this.#shortcuts.set(uri, (x) => attempt(producer, x)).get(uri)!;
    }
    if (!context) await this.#installComponent(schemeOf(uri));
    return (x) => attempt(() => (context?.producers ?? this.#producers).send(uri, x), x);
  }

  async #installComponent(scheme: string | undefined): Promise<void> {
    if (scheme === undefined || (await findComponent(this.#site, scheme))) return;
    const { features } = this.#ctx.container;
    const feature = features.list().find(({ capabilities }) => capabilities.includes(`scheme:${scheme}`));
    if (feature) await features.install([feature.name]);
  }
}
