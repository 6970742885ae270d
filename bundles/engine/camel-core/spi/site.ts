import type {
  BundleContext,
  Home,
  Logger,
  Need,
  Options,
  Place,
  Problem,
  Scope,
  ServiceKey,
  Values,
} from "caravanserai";
import type { Configured, Exchange, Expression } from "caravanserai/routes";
import type { Described } from "./options.ts";
import type { Surroundings } from "./surroundings.ts";

export type Awaitable<T> = T | Promise<T>;

/**
 * Does one step's work on the exchange. It returns a promise only when it waits, and fails by throwing or rejecting.
 */
export type Processor = (x: Exchange) => unknown;
/** May return a promise. */
export type Evaluator = (x: Exchange) => unknown;
export type Predicate = (x: Exchange) => Awaitable<boolean>;

/**
 * The place in a route that is being compiled. Routes are compiled twice: once at `prepare`, only to find problems and
 * needs, and once at `start`. Ask for the same beans and services both times, and call their getters only after
 * `prepare`.
 */
export interface Site {
  readonly at: Place | undefined;
  readonly contextId: string;
  readonly routeId: string;
  /** The same in every revision in which the step keeps its id, or its position among steps of its kind. */
  readonly stepId: string;
  readonly home: Home;
  /** The folder that holds the files of the route's bundle. */
  readonly bundleRoot: string;
  readonly log: Logger;
  readonly surroundings: Surroundings;
  /** False at `prepare`. */
  readonly running: boolean;
  /** Throws the refusal, with this reason, if the route's bundle is to run in a worker. */
  requireMainProcess(subject: string, reason: string): void;
  /** Throws the refusal, with this reason, if the route's bundle is to run in several workers. */
  requireOneProcess(subject: string, reason: string): void;
  /** Hides the secrets in a text that will be shown. */
  mask(text: string): string;
  logger(name: string): Logger;
  /** Checks an element's attributes against their description. `subject` names the element in messages. */
  settings<O extends Options>(element: Configured | undefined, described: Described<O>, subject: string): Values<O>;
  /** Compiles a Simple template. One that is a lone function gives that function's value, unconverted. */
  simple(text: string): (x: Exchange) => unknown;
  simplePredicate(text: string): (x: Exchange) => boolean;
  /** With `parts`, the value may be an iterable or an async iterable, to be split. */
  expression(definition: Expression, use?: "value" | "parts"): Promise<Evaluator>;
  predicate(definition: Expression): Promise<Predicate>;
  /**
   * `name`, `#name`, `#bean:name` or `#class:NAME`: a bean of the context, else a service, for which the bundle waits.
   */
  bean<T = unknown>(reference: string): Promise<() => T>;
  hasBean(id: string): boolean;
  /** The user's class or object behind a bean's reference, where that is known before the beans are made. */
  exportOf(reference: string): unknown;
  /** For each method of that class whose first parameter is declared as a class with an XML layout, that class's name. */
  boundClassesOf(reference: string): ReadonlyMap<string, string>;
  /** The extension with the capability `kind:name`, such as `dataformat:csv`. Its feature is installed if need be. */
  extension<T>(key: ServiceKey<T>, kind: string, name: string): Promise<T | undefined>;
  /** The names under which extensions are offered, for "did you mean". */
  offered(key: ServiceKey<unknown>, kind: string): string[];
  /** Makes the route's bundle need a service. */
  need<T>(need: Need<T>): () => T;
  /** Installs the shipped feature with this capability, at `prepare`. False when none has it. */
  provide(capability: string): Promise<boolean>;
  /**
   * The path of `classpath:x` or a bare `x` (in the bundle, else below the home) or `file:x`. Throws `Unmet`
   * REFERENCE_MISSING.
   */
  resource(uri: string): string;
  /** The value of a `{{placeholder}}`. */
  property(key: string): string | undefined;
  /** Fills the `{{placeholders}}` of a text that was read from a resource. */
  fill(text: string): string;
  /** For warnings. An error may simply be thrown: it gets the site's place. */
  report(problem: Problem): void;
}

/** A site in a bundle that is starting. */
export interface RunningSite extends Site {
  /** Waits for a reply that a route of this container may have to give. A drain then keeps that route's source open. */
  awaitReply(x: Exchange, address: string, reply: Promise<unknown>): Promise<void>;
  /** The context of the bundle that holds the route. */
  readonly ctx: BundleContext;
  /** A consumer's is closed when its route stops; any other when the bundle stops. */
  readonly scope: Scope;
  /** Sends to another endpoint, such as one for rejected rows. Name it at `prepare` too, with `checkEndpoint`. */
  producer(uri: string): Promise<Processor>;
  createExchange(body?: unknown): Exchange;
  /**
   * Keeps a copy's source unacknowledged, and this bundle's drain waiting, until the result is called, with its failure
   * if any.
   */
  hold(copy: Exchange): (error?: unknown) => void;
}

export interface PreparingSite extends Site {
  /** Checks an endpoint that `RunningSite.producer` will be asked for, and installs its component. */
  checkEndpoint(uri: string): Promise<void>;
  /** The same for one that `Inlet.source` will be asked for. */
  checkSource(uri: string): Promise<void>;
  /** Under `serai check`, runs `check` once all the files are prepared, if the route starts with its bundle. */
  checkAtStart(check: () => Problem | undefined): void;
}
