import { serviceKey, type Options, type Scope, type ServiceKey, type Services, type Values } from "caravanserai";
import type { Station } from "./admin.ts";
import type { Outcome, RouteAddress } from "caravanserai/delivery";
import type { ContextDefinition, Exchange, RouteDefinition } from "caravanserai/routes";
import type { Omitted } from "./options.ts";
import type { Awaitable, PreparingSite, Processor, RunningSite, Site } from "./site.ts";

export interface Endpoint<O extends Options = Options> {
  /** With placeholders filled, so it may hold secrets. */
  readonly uri: string;
  /** With secrets masked, for messages. */
  readonly label: string;
  /** As written: one of the component's schemes, or the id of a bean. */
  readonly scheme: string;
  /** Between the scheme (and a `//` after it) and the options. Not decoded. */
  readonly path: string;
  readonly options: Values<O>;
  /** The options that were written, by their described names. */
  readonly written: ReadonlySet<string>;
  /** For a `lenient` component, the options that it does not describe, decoded. */
  readonly extra: readonly (readonly [name: string, value: string])[];
  /** Whether the scheme is the id of a bean: a configured component. */
  readonly configured: boolean;
  /** That bean, once the bundle starts. */
  readonly configuration: unknown;
  /** It was computed from a message (`toD`, `recipientList`), so `prepare` has not seen it. */
  readonly dynamic: boolean;
  readonly data: unknown;
}

export type { Outcome };

/** Which message an exchange is a try of. With it the failure policy can tell an outage or a crash that one message causes. */
export interface MessageIdentity {
  /** The same each time that the source offers this message, after a restart too. It is read only when needed. */
  readonly key: string;
  /** For people; the key by default. */
  readonly name?: string;
  /** It has been tried before, perhaps by another worker that it killed. */
  readonly redelivered?: boolean;
  /** The message waits, unsettled, for a target that others may not need: let the next one come. */
  hold?(): void;
  /** Copies of its exchange, which are routed in its place and in turn. The first of them to fail fails the message. */
  readonly parts?: AsyncIterable<Exchange> | undefined;
}

export type PauseReason = "drain" | "suspend" | "outage";

/** Makes a consumer, which gives back any message that `admits` refuses. */
export type SourceOpener = (scope: Scope, admits?: () => boolean) => Promise<Consumer>;

/** The way into a route. */
export interface Inlet extends RunningSite {
  /** For a dead letter that is to be replayed into this route. */
  readonly routeAddress: RouteAddress;
  /**
   * Routes an exchange from `createExchange`, and never throws. When it returns, or its promise resolves, the reply is in
   * `x` or the failure in `x.exception`, and the consumer is free for the next message. `settle` is called once, when the
   * unit of work has ended: before that, unless a step has taken a hold. A drain waits for it, and for a promise that it returns.
   */
  run(x: Exchange, settle?: (outcome: Outcome) => unknown, message?: MessageIdentity): Promise<void> | undefined;
  /** Takes an exchange through the route within the unit of work that it has already, as `direct:` and `seda:` do. Never throws. */
  enter(x: Exchange): Promise<void> | undefined;
  /** Shows in `bundle:diag` that the source itself cannot be reached, until it is cleared with `undefined`. */
  outage(reason: string | undefined): void;
  /** The same for a connection that routes share, which has one line of its own in `bundle:diag`. */
  connectionOutage(reason: string | undefined): void;
  /** For a component that stands before another. Each call of the result makes that one's consumer; a message that `admits` refuses is given back. */
  source(uri: string): Promise<SourceOpener>;
  /** Says that requests to this address, as `awaitReply` names it, may be answered by this route. */
  answers(address: string): void;
  /** Waits for the route's work in flight, and abandons it unsettled at the deadline. */
  drainRoute(deadline: AbortSignal): Promise<void>;
}

/** A source. It takes no message before `resume`, which is also its first start. What it acquires belongs in `inlet.scope`. */
export interface Consumer {
  /** A message that is not settled comes again, so an outage pauses this source and passes by the error handlers. */
  readonly redelivers?: boolean;
  /** Its broker counts the crashes that happen while a message is under way, so the engine need not. */
  readonly countsCrashes?: boolean;
  resume(): unknown;
  /** Call `run` no more. New work should wait rather than fail. `suspend` is an operator's, and may last. */
  pause(reason: PauseReason): unknown;
  /** Waits for work of its own that `run` does not know of, such as a scan or a reply being written. */
  drain?(deadline: AbortSignal): unknown;
  /** For `serai run --once`: it has yet to make its first or a further finite round. */
  busy?(): boolean;
}

/** Takes one message for `pollEnrich`, or none within the time (negative: no limit). Settle it through `into.unit.add`. */
export interface Poller {
  (into: Exchange, timeoutMs: number, signal: AbortSignal): Awaitable<Exchange | undefined>;
  /** Takes a message that is known to be there, which spares the set-up of a wait. */
  readonly waiting?: (into: Exchange) => Awaitable<Exchange> | undefined;
}

export interface Component<O extends Options = Options> {
  readonly schemes: readonly string[];
  readonly summary: string;
  /** Such as `file:folder`. */
  readonly syntax?: string;
  /** Camel's names for the parts of the path, such as `host:port/directoryName`. YAML may give them among the `parameters`. */
  readonly pathParameters?: string | Readonly<Record<string, string>>;
  /** Sending to it leaves the body as it is, so the builder keeps the body's type. */
  readonly keepsBody?: boolean;
  /** It runs within the container, so the builder's `to` does not make the call one-way. */
  readonly keepsPattern?: boolean;
  /** A `consumer.` prefix is dropped and `RAW(…)` is unwrapped before they are read. */
  readonly options: O;
  /** Camel's other options, which get a warning or are refused. */
  readonly omitted?: readonly Omitted[];
  /** Its place on the map of the system, where its URI does not say that plainly. */
  station?(endpoint: Endpoint<O>): Station | undefined;
  /** Sending has no effect outside the process and its journal, or the producer calls `x.flushed()` itself before one. */
  readonly staysInside?: boolean;
  /** Sending only changes the message, or the producer itself awaits `x.unit.turn` before others could notice it. */
  runsAhead?(endpoint: Endpoint<O>): boolean;
  /** Camel's headers that it neither sets nor obeys. A context that names one gets the warning, or is refused if it sets it. */
  readonly omittedHeaders?: readonly Omitted[];
  /** Further ones, which depend on an endpoint's options. */
  omittedHeadersOf?(endpoint: Endpoint<O>): readonly Omitted[];
  /** Passes unknown options on in `extra` instead of refusing them. */
  readonly lenient?: boolean;
  /** Where the options start, when the path may hold a `?` of its own; -1 for none. */
  optionsStart?(uri: string): number;
  /** Checks what the options' description cannot, and asks for beans and services. Acquire nothing. */
  prepare?(endpoint: Endpoint<O>, site: PreparingSite, role: "consume" | "produce" | "poll"): unknown;
  /**
   * Every worker of a group may consume from this endpoint, since each message goes to one of them. Otherwise only the
   * first worker does.
   */
  sharedOut?(endpoint: Endpoint<O>): boolean;
  /** Why a route in a worker cannot use this endpoint, if it cannot. */
  staysInMain?(endpoint: Endpoint<O>, role: "consume" | "produce" | "poll"): string | undefined;
  /** In a cluster, only one container at a time consumes from this endpoint, as after `master:`. */
  oneAtATime?(endpoint: Endpoint<O>, site: Site): boolean;
  /** Overrules `oneAtATime` once the bundle starts: each container has such a source of its own. */
  isLocal?(endpoint: Endpoint<O>, site: RunningSite): Awaitable<boolean>;
  consume?(endpoint: Endpoint<O>, inlet: Inlet): Awaitable<Consumer>;
  produce?(endpoint: Endpoint<O>, site: RunningSite): Awaitable<Processor>;
  poll?(endpoint: Endpoint<O>, site: RunningSite): Awaitable<Poller>;
  /** The `rest` component only: the routes that serve a context's REST definitions, whose placeholders are filled. */
  restRoutes?(context: ContextDefinition, site: Site): Awaitable<readonly RouteDefinition[]>;
}

export function component<const O extends Options>(description: Component<O>): Component {
  return description as unknown as Component;
}

/** Found by the property `scheme`. Its feature declares `scheme:NAME`. */
export const Component: ServiceKey<Component> = serviceKey("camel.Component");

export function registerComponent(services: Services, description: Component): void {
  for (const scheme of description.schemes) services.register(Component, description, { scheme });
}
