import { serviceKey, type Place, type ServiceKey } from "caravanserai";
import type { RouteDefinition } from "caravanserai/routes";

export type RouteState = "Started" | "Suspended" | "Stopped";

export interface Statistics {
  readonly total: number;
  readonly completed: number;
  readonly failed: number;
  /** Failures that an error handler dealt with. */
  readonly handled: number;
  readonly redeliveries: number;
  readonly inflight: number;
  /** Milliseconds, over the exchanges that passed while timing was on. */
  readonly timing?: Timing;
}

export interface Timing {
  readonly count: number;
  readonly min: number;
  readonly mean: number;
  readonly max: number;
  readonly last: number;
}

export interface StepInfo {
  readonly id: string;
  readonly kind: string;
  /** Such as `to[mock:out]`, with secrets masked. */
  readonly label: string;
  readonly at: Place | undefined;
  readonly total: number;
  readonly failed: number;
  readonly timing?: Timing;
  readonly steps: readonly StepInfo[];
}

/** Where messages come from or go to. Routes that name the same one are joined through it on the map. */
export interface Station {
  /** A `call` leads straight into a route. A `queue` or `topic` is a broker's. */
  readonly kind: "call" | "queue" | "topic" | "memory queue" | "database" | "system";
  readonly name: string;
}

export interface Link extends Station {
  /** The messages that have passed. */
  readonly total: number;
  readonly outage: string | undefined;
}

export interface RouteInfo {
  readonly id: string;
  readonly contextId: string;
  readonly bundleId: number;
  readonly description: string;
  /** With secrets masked. */
  readonly from: string;
  readonly at: Place | undefined;
  readonly state: RouteState;
  /** Why its source is paused. */
  readonly outage: string | undefined;
  /** Milliseconds since 1970. */
  readonly startedAt: number | undefined;
  /** The mean time of an exchange, from samples that are always taken. */
  readonly meanMs: number | undefined;
  readonly autoStartup: boolean;
  /** Of a handled one too. */
  readonly lastFailureAt: number | undefined;
  readonly sources: readonly Link[];
  readonly targets: readonly Link[];
  readonly statistics: Statistics;
}

export interface ContextInfo {
  readonly id: string;
  readonly bundleId: number;
  readonly state: RouteState;
  readonly startedAt: number;
  readonly routes: number;
  readonly statistics: Statistics;
  readonly endpoints: readonly string[];
}

export interface MessageView {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | null;
}

/** An exchange at one step. Values are text, cut to a limit, with credentials masked; an unread body stays unread. */
export interface Snapshot extends MessageView {
  readonly time: number;
  readonly contextId: string;
  readonly routeId: string;
  readonly stepId: string;
  readonly label: string;
  readonly at: Place | undefined;
  readonly exchangeId: string;
  readonly correlationId: string;
  readonly bodyType: string;
  /** The step failed with this. */
  readonly error?: string;
  /** The message as the step got it, if the step changed it. */
  readonly before?: MessageView;
  /** The step was shown when it began, and this is what it did after its inner steps, such as merging a split's results. */
  readonly closes?: boolean;
  /** Set on the entry with the `stepId` `end`, as the exchange leaves the traced route. */
  readonly ending?: "completed" | "failed";
}

export interface Failure extends Snapshot {
  readonly error: string;
  readonly errorType: string;
  readonly stack: string | undefined;
  readonly outcome: "failed" | "dead-lettered" | "handled" | "outage";
  /** The routes that had called this one, and failed with it. */
  readonly callers: readonly { readonly contextId: string; readonly routeId: string }[];
}

export interface InflightInfo {
  readonly exchangeId: string;
  readonly contextId: string;
  readonly fromRouteId: string;
  readonly routeId: string;
  readonly stepId: string;
  readonly elapsed: number;
  /** Its business keys and correlation ids, as in `orderId=4711`. */
  readonly keys?: string | undefined;
}

/** A group of an `aggregate` whose steps have not succeeded yet. */
export interface GroupInfo {
  readonly id: string;
  readonly contextId: string;
  readonly routeId: string;
  readonly stepId: string;
  /** The correlation key. */
  readonly key: string;
  readonly size: number;
  /** A `complete` one is in its steps, or waits for its next try. */
  readonly state: "open" | "complete" | "parked";
  readonly tries: number;
  /** Why its steps last failed. */
  readonly error: string | undefined;
}

export type RouteEvent =
  | { readonly type: "dead-letter" | "exchange-failed"; readonly failure: Failure }
  | {
      readonly type: "route-paused" | "route-resumed";
      readonly contextId: string;
      readonly routeId: string;
      readonly reason: string;
    };

/** Exact ids; one that is left out matches all. */
export interface RouteSelector {
  readonly contextId?: string;
  readonly routeId?: string;
}

export interface Request {
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly properties?: Readonly<Record<string, unknown>>;
}

export interface Reply {
  readonly body: unknown;
  readonly headers: Record<string, unknown>;
}

/** What `refresh` fetches besides the contexts and routes: nothing more, what `inflight` and `failures` give, `detail`, or `groups`. */
export type Depth = "routes" | "exchanges" | "steps" | "groups";

export interface SagaInfo {
  readonly id: string;
  /** The route that began it. */
  readonly route: string;
  readonly state: "open" | "compensating" | "completing";
  /** The enlisted steps whose call has not ended. */
  readonly steps: number;
  readonly begun: string;
  readonly deadline: string | undefined;
}

export interface CamelAdmin {
  /** Routes that run in workers are shown as they were at the last call of this. */
  refresh(depth?: Depth): Promise<void>;
  contexts(): ContextInfo[];
  routes(selector?: RouteSelector): RouteInfo[];
  /** Of the first route that matches: its steps with their counts, and its definition with placeholders unfilled. */
  detail(
    selector: RouteSelector,
  ): { readonly steps: readonly StepInfo[]; readonly definition: RouteDefinition } | undefined;
  /** `stop` drains first. It lasts until the bundle starts again. */
  control(action: "start" | "stop" | "suspend" | "resume", selector: RouteSelector): Promise<void>;
  resetStatistics(selector?: RouteSelector): void;
  /** Times routes and steps until the returned function is called. */
  time(): () => void;
  inflight(selector?: RouteSelector): InflightInfo[];
  /** Tells of each exchange as it enters a route (`stepId` is `from`) after each step and as it leaves (`end`), also across redeploys, until ended. */
  trace(selector: RouteSelector, listener: (snapshot: Snapshot) => void): () => void;
  /** The latest, oldest first. */
  failures(selector?: RouteSelector): Failure[];
  groups(selector?: RouteSelector): GroupInfo[];
  /** Sends a parked or open group through its steps now, or drops it. Resolves when that is over. */
  resolveGroup(action: "replay" | "purge", id: string): Promise<void>;
  sagas(): SagaInfo[];
  /** False if no saga of this id is open. Resolves once the decision is on disk. */
  decideSaga(id: string, decision: "compensation" | "completion"): Promise<boolean>;
  /** Sends to any endpoint, as the context would (by default one that knows the endpoint). Rejects on failure. */
  send(
    uri: string,
    request: Request,
    how?: { readonly contextId?: string; readonly pattern?: "InOnly" | "InOut" },
  ): Promise<Reply>;
  /** Runs a message through the first route that matches, as if its source had taken it, and tells of its steps in every route. */
  enter(
    selector: RouteSelector,
    request: Request,
    pattern: "InOnly" | "InOut",
    listener: (snapshot: Snapshot) => void,
  ): Promise<Reply>;
  onEvent(listener: (event: RouteEvent) => void): () => void;
}

export const CamelAdmin: ServiceKey<CamelAdmin> = serviceKey("camel.Admin");

export interface MockEndpoint {
  readonly received: Reply[];
  /** Called with each message once it is kept. What it gives is put in the exchange; a rejection fails that. */
  respond?: ((message: Reply) => Promise<Partial<Reply>> | undefined) | undefined;
}

/** What the test kit calls. */
export interface CamelTesting {
  request(uri: string, request?: Request): Promise<Reply>;
  mock(name: string): MockEndpoint;
  /** Messages for endpoints that match (exactly, by a trailing `*` or as a regular expression) go to the mock instead. */
  replaceEndpoint(uriPattern: string, mockName: string): void;
  forget(bundleId: number): void;
  /** `progress` grows whenever an exchange does something. `inFlight` is 0 only if none waits. */
  activity(): { readonly progress: number; readonly inFlight: number };
  /** Of one bundle's routes, or of all. */
  steps(bundleId?: number): { readonly bundle: string; readonly routeId: string; readonly steps: StepInfo[] }[];
  lastFailure(): string | undefined;
}

export const CamelTesting: ServiceKey<CamelTesting> = serviceKey("camel.Testing");
