import type { BundleContext, Logger, Scope } from "caravanserai";
import { Outages, type Outcome } from "caravanserai/delivery";
import { clock, isOutage, Mutex, thisWorker } from "caravanserai/internal";
import type { RouteDefinition } from "caravanserai/routes";
import type { RouteState } from "../spi/admin.ts";
import type { Consumer, PauseReason } from "../spi/component.ts";
import { tracing } from "../spi/tracing.ts";
import { after, type Wait, type Waiters } from "./flow.ts";
import type { RouteExchange } from "./exchange.ts";
import { oneLine, type Journeys } from "./journey.ts";
import { RouteLinks } from "./links.ts";
import { StepNode, Stopwatch, type Flow } from "./step-node.ts";
import type { BundlePlace, RoutePlace, StepPlace } from "./places.ts";
import type { Watch } from "./watch.ts";

const LONGEST_IN_HISTORY = 200;
const DRAIN_DEADLINE_MS = 30_000;
/** Reading the clock would slow the quickest routes, so there one exchange is timed for every so much time, and stands for the others. */
const TIMING_GAP_MS = 0.05;
const LONGEST_TIMING_STRIDE = 64;

/** Counts of the exchanges that sources started, however many routes each passed. */
export interface Traffic {
  ended: number;
  failed: number;
  milliseconds: number;
  /** Units of work that failed, at their commit too. */
  failedUnits: number;
}

/** What a route uses of the engine. */
export interface RouteServices {
  readonly watch: Watch;
  readonly traffic: Traffic;
  readonly journeys: Journeys;
  readonly store: { readonly congested: boolean; flushed(): Promise<void> };
  /** Woken whenever a route or a deployment changes state. */
  readonly routeChanges: Waiters;
}

/** What a route uses of its deployment. */
export interface RouteHost extends BundlePlace {
  readonly engine: RouteServices;
  readonly keepsOriginals: boolean;
  /** Whether the route's sources must take nothing, because of a change. */
  keepsClosed(route: Route): boolean;
  inNewAsyncContext<T>(work: () => T): T;
  begin(x: RouteExchange, route: Route): () => void;
  drainRoute(route: Route, deadline: AbortSignal): Promise<void>;
}

type RouteAction = "start" | "stop" | "suspend" | "resume";

export interface RouteIdentity {
  readonly id: string;
  readonly contextId: string;
  /** With placeholders unfilled. */
  readonly definition: RouteDefinition;
  readonly from: string;
  readonly log: Logger;
}

/** A compiled route: its steps, its counts, and the state of its sources. */
export class Route implements RoutePlace {
  readonly deployment: RouteHost;
  readonly watch: Watch;
  readonly id: string;
  readonly contextId: string;
  readonly inHistory: string;
  readonly definition: RouteDefinition;
  readonly log: Logger;
  /** Stands for `from`; the steps are its children. */
  readonly root: StepNode;
  readonly links = new RouteLinks();
  readonly variables = new Map<string, unknown>();
  readonly sources: ((scope: Scope) => Promise<Consumer>)[] = [];
  flow: Flow = () => undefined;
  ctx: BundleContext | undefined;
  /** Names it in stored messages. */
  address = "";
  autoStartup = true;
  startupOrder = 1000;
  state: RouteState = "Stopped";
  startedAt: number | undefined;
  outage: string | undefined;
  /** Why a source cannot be read. */
  sourceOutage: string | undefined;
  targetsNote: string | undefined;
  lastFailureAt: number | undefined;
  handled = 0;
  redeliveries = 0;
  completed = 0;
  inflight = 0;
  milliseconds = 0;
  #untimed = 0;
  #timingStride = 1;
  #scope: Scope | undefined;
  #consumers: Consumer[] = [];
  #pausedFor: PauseReason | undefined = "drain";
  readonly #traffic: Traffic;
  readonly #adjusting = new Mutex();
  readonly #controlling = new Mutex();
  /** Those that stored work has met, such as the groups of an `aggregate`. */
  readonly #storedWorkOutages = new Outages(() => this.#storedWorkChanged());
  /** By source. */
  readonly #outages = new Map<object, { readonly reason: string | undefined; readonly note: string | undefined }>();

  constructor(deployment: RouteHost, { id, contextId, definition, from, log }: RouteIdentity) {
    this.deployment = deployment;
    this.watch = deployment.engine.watch;
    this.#traffic = deployment.engine.traffic;
    this.id = id;
    this.contextId = contextId;
    const worker = thisWorker ? `${thisWorker.group}-${thisWorker.index}` : "";
    this.inHistory = ["", contextId, id, from, worker]
      .map((field) => oneLine(field.slice(0, LONGEST_IN_HISTORY)))
      .join("\t");
    this.definition = definition;
    this.log = log;
    this.root = new StepNode(this, "from", "from", `from[${from}]`, definition.from[0]?.at ?? definition.at);
  }

  /** Takes an exchange through the steps. */
  call(x: RouteExchange, flow = this.flow): Wait {
    const { route: caller, step, visit } = x;
    if (step?.dependsOnMessage) x.chosenAt ??= step;
    const crossing = visit?.deployment !== this.deployment;
    if (crossing) x.visit = { deployment: this.deployment, outer: visit };
    if (this.deployment.keepsOriginals) x.original ??= x.save();
    x.route = this;
    x.fromRoute ??= this;
    this.root.total++;
    const standsFor = ++this.#untimed < this.#timingStride ? 0 : this.#untimed;
    const started = standsFor === 0 ? 0 : clock.monotonic();
    if (standsFor > 0) this.#untimed = 0;
    const steps = this.watch.on ? this.#watched(flow) : flow;
    const wait = tracing.tracer ? tracing.tracer.route(x, this, steps) : steps(x);
    if (wait === undefined) return this.#leave(x, caller, step, visit, started, standsFor);
    return this.#leaveAfter(wait, x, caller, step, visit, started, standsFor);
  }

  /** Apart from `call`, where a closure would cost every exchange an allocation. */
  #leaveAfter(
    wait: Promise<void>,
    x: RouteExchange,
    caller: RoutePlace | undefined,
    step: StepPlace | undefined,
    visit: RouteExchange["visit"],
    started: number,
    standsFor: number,
  ): Promise<void> {
    const end = visit?.deployment === this.deployment ? undefined : this.deployment.begin(x, this);
    this.inflight++;
    return wait.then(() => {
      this.inflight--;
      this.#leave(x, caller, step, visit, started, standsFor);
      end?.();
    });
  }

  #watched(flow: Flow): Flow {
    return (x) => {
      const started = clock.monotonic();
      this.watch.note(x, this.root);
      return after(flow(x), () => {
        const ending = x.exception === undefined ? "completed" : "failed";
        this.watch.note(x, this.root, { stepId: "end", label: `end[${ending}]`, ending });
        this.root.stopwatch ??= new Stopwatch();
        this.root.stopwatch.record(clock.monotonic() - started);
      });
    };
  }

  #leave(
    x: RouteExchange,
    caller: RoutePlace | undefined,
    step: StepPlace | undefined,
    visit: RouteExchange["visit"],
    started: number,
    standsFor: number,
  ): undefined {
    const outermost = visit === undefined;
    if (standsFor > 0) this.#recordTime(clock.monotonic() - started, standsFor, outermost);
    if (outermost) {
      this.#traffic.ended++;
      if (x.exception !== undefined) this.#traffic.failed++;
    }
    if (x.exception === undefined) this.completed++;
    else this.#countFailure(x);
    x.route = caller ?? this;
    x.visit = visit;
    x.step = step ?? x.step;
    if (x.chosenAt === step) x.chosenAt = undefined;
  }

  #countFailure(x: RouteExchange): void {
    this.root.failed++;
    this.lastFailureAt = clock.now();
    x.failedRoutes = [...(x.failedRoutes ?? []), this];
  }

  #recordTime(elapsed: number, standsFor: number, outermost: boolean): void {
    this.milliseconds += elapsed * standsFor;
    if (outermost) this.#traffic.milliseconds += elapsed * standsFor;
    this.#timingStride = Math.ceil(Math.min(LONGEST_TIMING_STRIDE, TIMING_GAP_MS / elapsed));
  }

  busy(): boolean {
    return this.state === "Started" && this.#consumers.some((consumer) => consumer.busy?.() === true);
  }

  /** Creates the sources, paused. */
  async open(): Promise<void> {
    const scope = this.ctx!.scope.child(`route ${this.id}`);
    this.#scope = scope;
    scope.own("outages", () => this.#storedWorkOutages.clear());
    this.#pausedFor = "drain";
    this.#consumers = [];
    try {
      for (const create of this.sources) this.#consumers.push(await create(scope));
    } catch (error) {
      this.#consumers = [];
      await scope.close();
      throw error;
    }
    this.state = "Started";
    this.startedAt = clock.now();
  }

  /** Brings the sources in line with the route's state and the bundle's. */
  adjust(): Promise<void> {
    return this.#adjusting.run(async () => {
      const reason = this.#reasonToPause();
      const before = this.#pausedFor;
      this.#pausedFor = reason;
      if (this.#scope?.closed !== false || (reason === undefined) === (before === undefined)) return;
      for (const consumer of this.#consumers) await (reason ? consumer.pause(reason) : consumer.resume());
    });
  }

  #reasonToPause(): PauseReason | undefined {
    if (this.state === "Suspended") return "suspend";
    if (this.state === "Stopped" || this.deployment.keepsClosed(this)) return "drain";
    return this.#storedWorkOutages.paused ? "outage" : undefined;
  }

  async drainSources(deadline: AbortSignal): Promise<void> {
    await Promise.all(this.#consumers.map(async (consumer) => consumer.drain?.(deadline)));
  }

  /** One after another: a start must not overtake a stop that is still draining. */
  control(action: RouteAction): Promise<void> {
    return this.#controlling.run(() => this.#apply(action));
  }

  async #apply(action: RouteAction): Promise<void> {
    if (this.state === "Stopped") {
      if (action !== "start") return;
      await this.open();
    } else if (action === "stop") {
      await this.#stop();
    } else {
      this.state = action === "suspend" ? "Suspended" : "Started";
    }
    await this.adjust();
    this.deployment.engine.routeChanges.wake();
  }

  async #stop(): Promise<void> {
    this.state = "Stopped";
    await this.adjust();
    const deadline = new AbortController();
    const timer = clock.after(DRAIN_DEADLINE_MS, () => deadline.abort());
    await this.deployment.drainRoute(this, deadline.signal).finally(() => timer.cancel());
    await this.#scope?.close();
    this.#consumers = [];
    this.startedAt = undefined;
  }

  /** Learns from how stored work has ended. While its target is unwell the sources pause, so that no more of it piles up. */
  settled(outcome: Outcome): void {
    const outages = this.#storedWorkOutages;
    if (this.#scope?.closed !== false || outcome.status === "aborted") return;
    if (isOutage(outcome.error)) outages.interrupted(outcome.error, { settle: () => undefined });
    else outages.ended(undefined, outcome);
  }

  #storedWorkChanged(): void {
    this.showOutage(this, this.#storedWorkOutages.reason, undefined);
    this.adjust().catch((error: unknown) => this.log.error(error, "Route %s could not pause or resume", this.id));
  }

  /** `reason` says why a source is paused, and `note` which of its messages wait while the others go on. */
  showOutage(source: object, reason: string | undefined, note: string | undefined): void {
    const mask = (text: string | undefined): string | undefined => text && this.watch.mask(text);
    const shown = this.#outages.get(source);
    if (shown?.reason === reason && shown?.note === note) return;
    if (reason === undefined && note === undefined) this.#outages.delete(source);
    else this.#outages.set(source, { reason, note });
    const all = [...this.#outages.values()];
    const before = this.outage;
    const now = mask(all.find((outage) => outage.reason)?.reason);
    this.outage = now;
    this.ctx!.setCondition(`route ${this.id}`, now);
    this.targetsNote = mask(all.find((outage) => outage.note)?.note);
    this.ctx!.setCondition(`targets of route ${this.id}`, this.targetsNote, "note");
    if (note !== undefined && shown?.note === undefined) this.log.warn("Route %s: %s", this.id, mask(note));
    if ((before === undefined) === (now === undefined) || this.#scope?.closed !== false) return;
    if (now) this.log.warn("Route %s is paused: %s", this.id, now);
    else this.log.info("Route %s is running again", this.id);
    this.watch.announce({
      type: now ? "route-paused" : "route-resumed",
      contextId: this.contextId,
      routeId: this.id,
      reason: now ?? before!,
    });
  }
}
