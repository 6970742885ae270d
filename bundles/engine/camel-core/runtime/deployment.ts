import { AsyncResource } from "node:async_hooks";
import type { BundleContext, BundleIdentity } from "caravanserai";
import { Bag, clock } from "caravanserai/internal";
import { isBeingDrained, type AwaitedReplies } from "./awaited-replies.ts";
import type { Waiters } from "./flow.ts";
import type { RouteExchange } from "./exchange.ts";
import type { Route, RouteHost, RouteServices } from "./route.ts";

/** What a deployment uses of the engine. */
export interface DeploymentHost extends RouteServices {
  /** The running ones. */
  readonly deployments: Set<Deployment>;
  /** Woken whenever work in flight ends. */
  readonly workEnds: Waiters;
  readonly replies: AwaitedReplies;
  /** The `global:` variables, by bundle id and context id. */
  readonly globals: Map<number, Map<string, Map<string, unknown>>>;
}

export interface RunningContext {
  readonly id: string;
  /** The endpoints that its routes name, with secrets masked. */
  readonly endpoints: Set<string>;
  /** Sends to any endpoint, as one of its routes would. */
  readonly producers: { send(uri: string, x: RouteExchange): unknown };
}

export interface Work {
  readonly x: RouteExchange;
  readonly route: Route;
  /** By the monotonic clock. */
  readonly since: number;
}

/** The routes of one revision of a bundle, and their work in flight. */
export class Deployment implements RouteHost {
  readonly engine: DeploymentHost;
  readonly bundle: BundleIdentity;
  readonly contexts: RunningContext[] = [];
  readonly routes: Route[] = [];
  /** The exchanges that are waiting for something. One that runs through without a wait is never listed. */
  readonly work = new Bag<Work>();
  /** Run when every route is compiled, before any source starts. */
  readonly starters: (() => unknown)[] = [];
  /** Run when a drain begins, to let go of messages that steps are holding. */
  readonly flushers: (() => void)[] = [];
  /** Run when a pause ends without a stop. */
  readonly resumers: (() => void)[] = [];
  /** Each says whether a step has work ahead that no exchange stands for. */
  readonly busyChecks: (() => boolean)[] = [];
  /** Each gives the number of stored messages that a step has not passed on. */
  readonly backlogs: (() => number)[] = [];
  /** The names that its routes take, of in-memory sources and of stored state. */
  readonly claimed = new Set<string>();
  readonly startedAt = clock.now();
  /** Some handler asks for the message as it arrived. */
  keepsOriginals = false;
  /** Its sources take nothing: during a change, and at the start until every route is ready. */
  paused = true;
  /** The addresses of the endpoints that its routes consume, and of those that they send to or poll. */
  readonly serves = new Set<string>();
  readonly calls = new Set<string>();
  /** Those of them that are `direct:` or `seda:`, and so reach no other process. */
  readonly bonds = { serves: new Set<string>(), calls: new Set<string>() };
  /** The deadline of the drain that it is paused for. The bundles of one change share it. */
  #drainedBy: AbortSignal | undefined;
  /** The async context in which the bundle started. */
  readonly #startContext = new AsyncResource("Deployment");

  constructor(engine: DeploymentHost, bundle: BundleIdentity) {
    this.engine = engine;
    this.bundle = bundle;
  }

  /** What one message puts in an AsyncLocalStorage must not show in the next. */
  inNewAsyncContext<T>(work: () => T): T {
    return this.#startContext.runInAsyncScope(() => new AsyncResource("Exchange").runInAsyncScope(work));
  }

  globals(contextId: string): Map<string, unknown> {
    const { globals } = this.engine;
    if (!globals.has(this.bundle.id)) globals.set(this.bundle.id, new Map());
    const byContext = globals.get(this.bundle.id)!;
    if (!byContext.has(contextId)) byContext.set(contextId, new Map());
    return byContext.get(contextId)!;
  }

  /** Makes a drain wait, until the returned function is called. */
  begin(x: RouteExchange, route: Route): () => void {
    const remove = this.work.add({ x, route, since: clock.monotonic() });
    return () => {
      remove();
      this.engine.workEnds.wake();
    };
  }

  /**
   * During a pause only work that a paused bundle has already admitted may enter; the rest waits for the next revision.
   */
  admits(x: RouteExchange): boolean {
    // Another bundle of its release may call it from its `start`, which the release waits for.
    const awaitsRelease = this.#drainedBy === undefined && this.engine.deployments.has(this);
    return !this.paused || isBeingDrained(x) || (awaitsRelease && x.visit === undefined);
  }

  keepsClosed(route: Route): boolean {
    return this.paused && !(this.#drainedBy && this.engine.replies.needsOpen(route));
  }

  async start(ctx: BundleContext): Promise<void> {
    ctx.onStop(() => {
      this.abandonWork();
      this.engine.replies.listeners.delete(this.#followReplies);
      this.engine.deployments.delete(this);
      this.engine.routeChanges.wake();
    });
    for (const starter of this.starters) await starter();
    this.engine.deployments.add(this);
    const ordered = this.routes.toSorted((first, second) => first.startupOrder - second.startupOrder);
    for (const route of ordered) if (route.autoStartup) await route.open();
    ctx.onPause((deadline) => this.#pause(deadline));
    ctx.onDrain(
      (deadline) => this.#drain(deadline),
      () => this.#describeWork(),
    );
    ctx.onResume(() => this.#resume());
    await ctx.onCommit(() => this.#resume());
  }

  async #pause(deadline: AbortSignal): Promise<void> {
    this.paused = true;
    this.#drainedBy = deadline;
    this.engine.replies.listeners.add(this.#followReplies);
    // Its work in flight may wait for a bundle that was paused just before.
    this.engine.replies.notify();
    await this.#adjustRoutes();
  }

  readonly #followReplies = (): void => {
    for (const route of this.routes) {
      route.adjust().catch((error: unknown) => route.log.error(error, "Route %s could not pause or resume", route.id));
    }
  };

  async #adjustRoutes(): Promise<void> {
    await Promise.all(this.routes.map((route) => route.adjust()));
  }

  async #resume(): Promise<void> {
    this.engine.replies.listeners.delete(this.#followReplies);
    this.#drainedBy = undefined;
    this.paused = false;
    for (const resumer of this.resumers) resumer();
    for (const route of this.routes.toSorted((first, second) => first.startupOrder - second.startupOrder))
      await route.adjust();
    this.engine.routeChanges.wake();
  }

  /** Bundles in the same change may still call this one, so it waits for their work too. */
  #drainedTogether(): Deployment[] {
    return [...this.engine.deployments].filter((deployment) => deployment.#drainedBy === this.#drainedBy);
  }

  async #drain(deadline: AbortSignal): Promise<void> {
    const together = this.#drainedTogether();
    for (const flush of together.flatMap((deployment) => deployment.flushers)) flush();
    const isIdle = (): boolean => together.every((deployment) => deployment.work.size === 0);
    const idle = (): Promise<unknown> => this.engine.workEnds.until(isIdle, -1, deadline);
    const cutOff = (): void => this.abandonWork();
    deadline.addEventListener("abort", cutOff);
    await Promise.all([idle(), ...this.routes.map((route) => route.drainSources(deadline))]);
    // A source that stayed open for a reply may take one more message before it has closed.
    do {
      await idle();
      await this.#adjustRoutes();
    } while (!isIdle() && !deadline.aborted);
    deadline.removeEventListener("abort", cutOff);
  }

  #describeWork(): string | undefined {
    const own = [...this.work];
    const work = own.length > 0 ? own : this.#drainedTogether().flatMap((deployment) => [...deployment.work]);
    if (work.length === 0) return undefined;
    const routes = [...new Set(work.map(({ route }) => route.id))];
    const oldest = work.reduce((earliest, { since }) => Math.min(earliest, since), Infinity);
    const count = work.length === 1 ? "1 exchange" : `${work.length} exchanges`;
    return `${count} in ${routes.join(", ")} (the oldest began ${Math.round((clock.monotonic() - oldest) / 1000)} s ago)`;
  }

  /** Waits for one route's work, and abandons what is left at the deadline. */
  async drainRoute(route: Route, deadline: AbortSignal): Promise<void> {
    const itsWork = (): Work[] => [...this.work].filter((work) => work.route === route);
    await Promise.all([
      this.engine.workEnds.until(() => itsWork().length === 0, -1, deadline),
      route.drainSources(deadline),
    ]);
    if (deadline.aborted) for (const { x } of itsWork()) x.unit.abort();
  }

  abandonWork(): void {
    for (const { x } of this.work) x.unit.abort();
    this.work.clear();
    this.engine.workEnds.wake();
  }
}
