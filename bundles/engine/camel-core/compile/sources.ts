import { CrashCounts, type RouteAddress } from "caravanserai/delivery";
import { runsSingletons } from "caravanserai/internal";
import type { Exchange, FromDefinition } from "caravanserai/routes";
import { admit, type Settle } from "../runtime/admission.ts";
import { after, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Flow } from "../runtime/step-node.ts";
import { digest } from "../sources/parked-in-place.ts";
import { SupervisedSource } from "../sources/supervised.ts";
import type { Component, Consumer, Endpoint, Inlet, MessageIdentity, SourceOpener } from "../spi/component.ts";
import { stepState } from "../state/store.ts";
import { placed } from "./build.ts";
import { dereference, resolveEndpoint } from "./endpoints.ts";
import type { Frame } from "./frame.ts";
import { stationOf } from "./addresses.ts";
import { RouteSite } from "./site.ts";

/** One source's way into its route. */
export class RouteInlet extends RouteSite implements Inlet {
  /** Takes an exchange through the route within the unit of work that it already has. */
  readonly enter: Flow;
  /** Set for a source that can deliver again. */
  supervised: SupervisedSource | undefined;
  pattern: RouteExchange["pattern"] | undefined;
  admits: (() => boolean) | undefined;
  #outage: string | undefined;

  constructor(frame: Frame, enter: Flow) {
    super(frame);
    this.enter = enter;
  }

  get routeAddress(): RouteAddress {
    return { id: this.route.id, address: this.route.address };
  }

  run(exchange: Exchange, settle?: Settle, message?: MessageIdentity): Wait {
    const x = exchange as RouteExchange;
    if (this.admits?.() === false) return giveBack(x, settle).catch((error: unknown) => this.log.warn(error));
    if (this.pattern) x.pattern = this.pattern;
    return this.supervised ? this.supervised.run(x, settle, message) : admit(x, this.route, this.enter, settle);
  }

  async source(uri: string): Promise<SourceOpener> {
    return (await resolveSource(this.frame, this.enter, uri)).open;
  }

  answers(address: string): void {
    this.engine.replies.addAnswerer(this.route, address);
  }

  drainRoute(deadline: AbortSignal): Promise<void> {
    return this.deployment.drainRoute(this.route, deadline);
  }

  outage(reason: string | undefined): void {
    this.ctx.setCondition(`source of route ${this.routeId}`, reason && this.engine.watch.mask(reason));
    this.connectionOutage(reason);
  }

  connectionOutage(reason: string | undefined): void {
    const before = this.#outage;
    const now = reason && this.engine.watch.mask(reason);
    this.#outage = now;
    this.route.sourceOutage = now;
    if (!before === !now || this.scope.closed) return;
    this.engine.watch.announce({
      type: now ? "route-paused" : "route-resumed",
      contextId: this.contextId,
      routeId: this.routeId,
      reason: now ?? before!,
    });
  }
}

/** `before` gives the steps that intercept a source, if any do. */
export async function compileSource(
  outer: RouteSite,
  from: FromDefinition,
  before: (uri: string) => Flow | undefined,
): Promise<void> {
  const { route } = outer;
  const frame = { ...outer.frame, at: from.at ?? outer.at };
  const uri = dereference(outer, from.uri);
  // A route without an id is known by its source, which may hold secrets.
  route.address = digest(`${route.deployment.bundle.name}/${frame.routeKey}`, 24);
  const intercept = before(uri);
  const intercepted: Flow | undefined =
    intercept && ((x) => after(intercept(x), () => (x.halted ? undefined : route.flow(x))));
  const enter: Flow = (x) => route.call(x, intercepted);
  if (outer.engine.mocks.replacementFor(uri)) {
    if (outer.running) outer.engine.mocks.addSource(uri, new RouteInlet(frame, enter));
    return;
  }
  const source = await resolveSource(frame, enter, uri, from.data);
  const open = clustered(source, frame, enter);
  const station = stationOf(source.component, source.endpoint);
  if (station) route.links.sources.push(station);
  if (runsSingletons || source.component.sharedOut?.(source.endpoint)) route.sources.push(open);
}

interface ResolvedSource {
  readonly component: Component;
  readonly endpoint: Endpoint;
  readonly open: SourceOpener;
}

/** The same files run in every container of a cluster, so a table or a schedule would be served by each. */
function clustered({ component, endpoint, open }: ResolvedSource, frame: Frame, enter: Flow): SourceOpener {
  const site = new RouteInlet(frame, enter);
  const shared = component.oneAtATime?.(endpoint, site) ? site.sharedState() : undefined;
  if (!shared) return open;
  shared.prepareLock(site);
  return async (scope) => {
    const inlet = new RouteInlet({ ...frame, scope }, enter);
    if (await component.isLocal?.(endpoint, inlet)) return open(scope);
    return shared.oneAtATime(`${inlet.ctx.bundle.name}/${inlet.stepId}`, inlet, open);
  };
}

async function resolveSource(frame: Frame, enter: Flow, uri: string, data?: unknown): Promise<ResolvedSource> {
  const { component, endpoint, pattern } = await resolveEndpoint(new RouteInlet(frame, enter), uri, "consume", {
    data,
  });
  const open: SourceOpener = async (scope, admits) => {
    const inlet = new RouteInlet({ ...frame, scope }, enter);
    inlet.admits = admits;
    scope.own("condition", () => inlet.outage(undefined));
    try {
      const consumer = await component.consume!(endpoint, inlet);
      inlet.pattern = pattern;
      return consumer.redelivers ? await supervise(consumer, inlet, endpoint.label) : consumer;
    } catch (error) {
      throw placed(error, frame.at, "START_FAILED");
    }
  };
  return { component, endpoint, open };
}

async function supervise(consumer: Consumer, inlet: RouteInlet, label: string): Promise<Consumer> {
  const [origin] = label.split("?");
  const crashes = consumer.countsCrashes ? undefined : new CrashCounts(stepState(inlet, `crashes/1 ${origin}`));
  const supervised = new SupervisedSource(consumer, inlet.route, inlet.enter, crashes);
  inlet.supervised = supervised;
  inlet.scope.own("failure policy", () => {
    supervised.close();
    crashes?.close();
  });
  await crashes?.open();
  return supervised;
}

async function giveBack(x: RouteExchange, settle: Settle | undefined): Promise<void> {
  x.exception = new Error("This container may no longer take the message.");
  await settle?.({ status: "aborted" });
}
