import { serviceKey, type Options, type Place, type Scope, type ServiceKey, type Values } from "caravanserai";
import type { Problem, ProblemDetails } from "caravanserai";
import type { ContextDefinition, Exchange, Expression, Step } from "caravanserai/routes";
import { simpleName } from "caravanserai/values";
import type { Engine } from "../engine.ts";
import type { Deployment } from "../runtime/deployment.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import type { Route } from "../runtime/route.ts";
import type { Action, Flow, StepNode } from "../runtime/step-node.ts";
import type { Poller } from "./component.ts";
import type { Described } from "./options.ts";
import { routeInvalid } from "./problems.ts";
import type { SharedState } from "./shared-inputs.ts";
import type { Awaitable, Predicate, PreparingSite, Processor, RunningSite, Site } from "./site.ts";

/** Nested settings of a step, such as `<batchConfig>`. */
export interface StepPart<O extends Options = Options> extends Described<O> {
  /** Other names of the element. */
  readonly aliases?: readonly string[];
  /** The step's exceptions and named expressions that are written inside this element. */
  readonly holds?: readonly string[];
}

/** What a step may hold besides options. The readers of XML and YAML go by it, and the engine checks it. */
export interface StepShape {
  /** It has one unnamed expression. */
  readonly expression?: "required" | "optional";
  /** That expression gives endpoints, so its placeholders are filled as those of a URI are. */
  readonly givesEndpoints?: boolean;
  /** Child elements that wrap a named expression. */
  readonly expressions?: readonly string[];
  /**
   * It holds steps. Having none is an error if they are `required`, and a warning if they are `expected`.
   * With `following` it then governs the steps that come after it, and with `own and following` it always does.
   */
  readonly steps?: "optional" | "expected" | "required" | "following" | "own and following";
  /** By element name. */
  readonly parts?: Readonly<Record<string, StepPart>>;
  /** It holds `<exception>` elements. */
  readonly exceptions?: boolean;
  readonly dataFormat?: boolean;
  /** The option that YAML's short form (`to: "direct:a"`) sets. */
  readonly shorthand?: string;
  /** The options that diagrams and traces show; by default the shorthand. */
  readonly label?: readonly string[];
  /**
   * It is a clause, such as `when`: it stands directly inside this kind of step, or in a `route`, which compiles it.
   */
  readonly parent?: string;
}

/**
 * A step's place in a route. Its members that need a started bundle (`ctx`, `scope`) work only when it is `running`.
 */
export interface StepSite extends RunningSite, PreparingSite {
  /** The context that holds the route, with placeholders filled. */
  readonly context: ContextDefinition;
  /** The step as it runs: its counters, and its error handler. */
  readonly node: StepNode;
  readonly route: Route;
  /** The routes of this revision of the bundle, and their drain. */
  readonly deployment: Deployment;
  /** What outlasts the revision. */
  readonly engine: Engine;
  /**
   * Compiles children of the step (they must be among its `steps`, at any depth) into a pipeline that never throws: a
   * failure is left in `x.exception`. With `handlers: false` the route's error handlers do not see it, as inside
   * `doTry`.
   */
  steps(steps: readonly Step[] | undefined, how?: { readonly handlers?: boolean }): Promise<(x: Exchange) => Wait>;
  createExchange(body?: unknown): RouteExchange;
  /** Compiles each child by itself. */
  branches(steps: readonly Step[] | undefined): Promise<Flow[]>;
  /** Adds a clause below the step, and gives its site and its checked options. */
  clause<O extends Options>(step: Step, kind: StepKind<O>): { site: StepSite; options: Values<O> };
  /** The same step, with another place for its problems, another scope, or no error handler for its children. */
  with(changes: { readonly at?: Place | undefined; readonly scope?: Scope; readonly handler?: undefined }): StepSite;
  /** Reports what `compile` throws and goes on, so that one problem does not hide the next. */
  guard<T>(compile: () => Awaitable<T>): Promise<T | undefined>;
  /** Runs when the bundle starts, once every route is compiled and before any source starts. */
  onStart(action: () => unknown): void;
  /** `dynamic` is for an endpoint that a message has given. */
  producer(uri: string, how?: { readonly dynamic?: boolean }): Promise<Processor>;
  poller(uri: string, how?: { readonly dynamic?: boolean }): Promise<Poller>;
  /**
   * A Simple template for an endpoint, or a list of them. What a message holds can add neither options nor endpoints.
   */
  uriTemplate(text: string, delimiter?: string): (x: RouteExchange) => string;
  /**
   * Installs the components that a computed endpoint is seen to use, since none can be installed during an exchange.
   */
  provideSchemes(template: string | undefined, required: boolean): Promise<void>;
  /**
   * What to throw when `extension` finds none. At `prepare` it is no obstacle if the bundle's own `start` may register
   * one.
   */
  missingExtension(key: ServiceKey<unknown>, kind: string, name: string, details: ProblemDetails): Problem;
  /**
   * Where the cluster keeps steps' state, if the container is in one. The bundle is prepared again when that changes.
   */
  sharedState(): SharedState | undefined;
}

/** A kind of step. It has `compile` or `create`, unless it is a clause. */
export interface StepKind<O extends Options = Options> extends Described<O> {
  readonly names: readonly string[];
  readonly summary: string;
  /** Without one, the step may hold an expression and steps. */
  readonly shape?: StepShape;
  /**
   * Whether the route's error handler sees the step's own failures: `never`, or `always`, whatever
   * `inheritErrorHandler` says, or `if asked`, when that is set to true.
   */
  readonly errorHandler?: "never" | "always" | "if asked";
  /**
   * Its steps do not wait for earlier sends to reach the disk. One that acts outside the exchange sets
   * `site.node.callsOut`.
   */
  readonly staysInside?: boolean;
  /**
   * Runs twice: at `prepare`, to find problems and needs, and at `start`. It acquires nothing unless `site.running`.
   */
  compile?(step: Step, options: Values<O>, site: StepSite): Awaitable<Action>;
  /** Runs at `start` only. At `prepare` the engine checks the step's expressions and children, and calls `prepare`. */
  create?(step: Step, options: Values<O>, site: StepSite): Awaitable<Processor>;
  prepare?(step: Step, options: Values<O>, site: PreparingSite): unknown;
}

/** Found by the property `name`. Its feature declares `step:NAME`. */
export const StepKind: ServiceKey<StepKind> = serviceKey("camel.StepKind");

export function stepKind<const O extends Options>(description: StepKind<O>): StepKind<O> {
  return description;
}

export function shapeOf(kind: StepKind): StepShape {
  return kind.shape ?? { expression: "optional", steps: "optional" };
}

/** A step's unnamed expression, which it must have. */
export function expressionOf(step: Step): Expression {
  if (step.expression) return step.expression;
  throw routeInvalid(`<${step.kind}> needs an expression.`, "Give it one, such as <simple> or <constant>.", step.at);
}

export async function namedPredicate(site: Site, step: Step, name: string): Promise<Predicate | undefined> {
  const expression = step.expressions?.[name];
  return expression && site.predicate(expression);
}

/** The short names of the classes in a step's `<exception>` elements. */
export function classesCaught(step: Step): string[] {
  return (step.exceptions ?? []).map((name) => simpleName(name.trim()));
}

/** The checked options of one of a step's parts, or undefined if the step does not have it. */
export function partOf<O extends Options>(
  site: Site,
  step: Step,
  name: string,
  part: StepPart<O>,
): Values<O> | undefined {
  const written = [name, ...(part.aliases ?? [])].find((spelling) => step.parts?.[spelling]);
  return written === undefined ? undefined : site.settings(step.parts![written], part, `<${written}>`);
}
