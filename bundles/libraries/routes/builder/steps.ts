import type { ContextDefinition, ContextShare, ErrorHandlerDefinition, Step } from "../model.ts";
import { classNames, Draft, exceptionStep, expressions, settings, type DraftStep } from "./draft.ts";
import { EndpointSteps } from "./endpoint-steps.ts";
import { toExpression, type Computed, type Condition } from "./expressions.ts";
import type {
  AggregateOptions,
  Balancer,
  CompletionOptions,
  Count,
  ErrorClass,
  ExceptionOptions,
  FanOutOptions,
  IdempotentOptions,
  Resequencing,
  RouteOptions,
  Strategy,
} from "./options.ts";

/**
 * A block that `end()` will close. `Entry` is the body that each of its branches starts with, and `Others` what the body
 * may be afterwards besides what its last step leaves. After an `apart` block it is `Others` alone.
 */
export interface Block<Kind extends "choice" | "otherwise" | "doTry" | "plain" | "apart", Entry, Others, Outer> {
  readonly kind: Kind;
  readonly entry: Entry;
  readonly others: Others;
  readonly outer: Outer;
}

type Choosing<Entry, Others, Outer> = Block<"choice", Entry, Others, Outer>;
type Plain<Others, Outer> = Block<"plain", never, Others, Outer>;
type Apart<After, Outer> = Block<"apart", never, After, Outer>;
type Part<Whole> = unknown extends Whole
  ? unknown
  : Whole extends string
    ? string
    : Whole extends Iterable<infer Item> | AsyncIterable<infer Item>
      ? Item
      : unknown;
type Merging = { readonly aggregationStrategy: Strategy };

/** What a builder's steps become. */
export interface Owner {
  route?: RouteOptions & { errorHandler?: ErrorHandlerDefinition };
  share(steps: readonly Step[]): Partial<ContextDefinition>;
}

/** A route being written. `Body` is the type of the body here. A block lasts until `end()`, or the end of the route. */
export class Steps<Body = unknown, Open = undefined> extends EndpointSteps<Body, Open> implements ContextShare {
  readonly #owner: Owner;
  /** Never set: it keeps builders with different open blocks apart. */
  declare readonly blocks?: Open;

  constructor(owner: Owner) {
    super(new Draft());
    this.#owner = owner;
  }

  toContext(): Partial<ContextDefinition> {
    return this.#owner.share(this.draft.steps);
  }

  routeId(id: string): Steps<Body, Open> {
    return this.#configure({ id });
  }

  errorHandler(errorHandler: ErrorHandlerDefinition): Steps<Body, Open> {
    return this.#configure({ errorHandler });
  }

  /** Adds the steps that a function writes, so that routes can share them. */
  use<Next>(fragment: (steps: Steps<Body, Open>) => Steps<Next, Open>): Steps<Next, Open> {
    return fragment(this);
  }

  end<Kind extends "choice" | "otherwise" | "doTry" | "plain" | "apart", Entry, Others, Outer>(
    this: Steps<Body, Block<Kind, Entry, Others, Outer>>,
  ): Steps<Others | (Kind extends "apart" ? never : Body) | (Kind extends "choice" ? Entry : never), Outer> {
    this.draft.close();
    return this.retyped();
  }

  choice(): Steps<never, Choosing<Body, never, Open>> {
    return this.#open({ kind: "choice" });
  }

  when<Entry, Others, Outer>(
    this: Steps<Body, Choosing<Entry, Others, Outer>>,
    condition: Condition<NoInfer<Entry>>,
  ): Steps<Entry, Choosing<Entry, Others | Body, Outer>> {
    this.draft.branch("choice", { kind: "when", expression: toExpression(condition) });
    return this.retyped();
  }

  otherwise<Entry, Others, Outer>(
    this: Steps<Body, Choosing<Entry, Others, Outer>>,
  ): Steps<Entry, Block<"otherwise", Entry, Others | Body, Outer>> {
    this.draft.branch("choice", { kind: "otherwise" });
    return this.retyped();
  }

  /** Only matching messages enter the block; all go on after it. */
  filter(condition: Condition<Body>): Steps<Body, Plain<Body, Open>> {
    return this.#open({ kind: "filter", expression: toExpression(condition) });
  }

  /** Runs the block for each part: of the body, or of what the expression gives. Afterwards the message is as it was, unless a strategy merges the parts. */
  split<Whole = Body>(
    parts: Computed<Whole, Body> | undefined,
    options: FanOutOptions & Merging,
  ): Steps<Part<Whole>, Apart<unknown, Open>>;
  split<Whole = Body>(parts?: Computed<Whole, Body>, options?: FanOutOptions): Steps<Part<Whole>, Apart<Body, Open>>;
  split(parts?: Computed<unknown, Body>, options?: FanOutOptions): unknown {
    return this.#open({
      kind: "split",
      expression: toExpression(parts ?? { language: "simple", text: "${body}" }),
      options: settings(options),
    });
  }

  /** Gathers the messages with the same key. The block gets each completed group. */
  aggregate(
    key: Computed<unknown, Body> | string,
    options: AggregateOptions<Body> & Merging,
  ): Steps<unknown, Apart<Body, Open>>;
  aggregate(key: Computed<unknown, Body> | string, options: AggregateOptions<Body>): Steps<Body[], Apart<Body, Open>>;
  aggregate(key: Computed<unknown, Body> | string, options: AggregateOptions<Body> = {}): unknown {
    const { completionSize, completionTimeout, completionPredicate, ...rest } = options;
    const limits = Object.entries({ completionSize, completionTimeout });
    const isComputed = (value: unknown): boolean => typeof value === "function" || typeof value === "object";
    const computed = Object.fromEntries(
      limits.filter(([, value]) => isComputed(value)).map(([name, value]) => [`${name}Expression`, value]),
    );
    return this.#open({
      kind: "aggregate",
      expressions: expressions({ correlationExpression: key, completionPredicate, ...computed }),
      options: {
        aggregationStrategy: GROUPED_BODIES,
        ...rest,
        ...Object.fromEntries(limits.filter(([, value]) => !isComputed(value))),
      },
    });
  }

  /** Each step of the block gets its own copy. Make one branch of several steps with `pipeline()`. */
  multicast(options?: FanOutOptions): Steps<Body, Apart<unknown, Open>> {
    return this.#open({ kind: "multicast", options: settings(options) });
  }

  pipeline(): Steps<Body, Plain<never, Open>> {
    return this.#open({ kind: "pipeline" });
  }

  /** Each message goes to one step of the block. */
  loadBalance(balancer: Balancer<Body> = "roundRobin"): Steps<Body, Apart<unknown, Open>> {
    return this.#open({ kind: "loadBalance", ...balancerOf(balancer) });
  }

  loop(times: Count | Computed<unknown, Body>, options?: { readonly copy?: boolean }): Steps<Body, Plain<Body, Open>> {
    return this.#open({ kind: "loop", expression: toExpression(times), options });
  }

  loopWhile(condition: Condition<Body>): Steps<Body, Plain<Body, Open>> {
    return this.#open({ kind: "loop", expression: toExpression(condition), options: { doWhile: true } });
  }

  /** The block gets the messages in the order of this value. */
  resequence(
    order: Computed<unknown, Body>,
    { mode = "batch", ...options }: Resequencing = {},
  ): Steps<Body, Apart<Body, Open>> {
    return this.#open({
      kind: "resequence",
      expression: toExpression(order),
      parts: { [`${mode}Config`]: { options: settings(options) } },
    });
  }

  /** A message enters the block only if none with its key has passed it before. */
  idempotentConsumer(key: Computed<unknown, Body>, options?: IdempotentOptions): Steps<Body, Plain<Body, Open>> {
    return this.#open({ kind: "idempotentConsumer", expression: toExpression(key), options: settings(options) });
  }

  doTry(): Steps<Body, Block<"doTry", never, never, Open>> {
    return this.#open({ kind: "doTry" });
  }

  doCatch<Others, Outer>(
    this: Steps<Body, Block<"doTry", never, Others, Outer>>,
    classes: ErrorClass | readonly ErrorClass[] = Error,
    options: { readonly onWhen?: Condition<unknown> } = {},
  ): Steps<unknown, Block<"doTry", never, Others | Body, Outer>> {
    this.draft.branch("doTry", { kind: "doCatch", exceptions: classNames(classes), expressions: expressions(options) });
    return this.retyped();
  }

  doFinally<Others, Outer>(
    this: Steps<Body, Block<"doTry", never, Others, Outer>>,
  ): Steps<unknown, Plain<never, Outer>> {
    this.draft.branch("doTry", { kind: "doFinally" });
    return this.retyped();
  }

  /** Deals with these failures anywhere in this route. */
  onException(
    classes: ErrorClass | readonly ErrorClass[],
    options: ExceptionOptions = {},
  ): Steps<unknown, Apart<Body, Open>> {
    return this.#open(exceptionStep(classes, options));
  }

  /** The block runs when the exchange has ended. */
  onCompletion({ onWhen, ...options }: CompletionOptions = {}): Steps<unknown, Apart<Body, Open>> {
    return this.#open({ kind: "onCompletion", expressions: expressions({ onWhen }), options });
  }

  #open<Next, Blocks>(step: DraftStep): Steps<Next, Blocks> {
    this.draft.open(step);
    return this.retyped();
  }

  #configure(change: NonNullable<Owner["route"]>): Steps<Body, Open> {
    if (!this.#owner.route)
      throw new Error("Only a route that starts with from() has an id and an error handler of its own.");
    Object.assign(this.#owner.route, change);
    return this;
  }
}

const GROUPED_BODIES = "#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy";

function balancerOf<Body>(balancer: Balancer<Body>): Omit<DraftStep, "kind"> {
  if (typeof balancer === "string") return { parts: { [balancer]: {} } };
  if ("weighted" in balancer)
    return {
      parts: {
        weighted: {
          options: settings({ distributionRatio: balancer.weighted.join(","), roundRobin: balancer.roundRobin }),
        },
      },
    };
  if (!("failover" in balancer))
    return { parts: { sticky: {} }, expressions: expressions({ correlationExpression: balancer.sticky }) };
  const { failover, ...options } = balancer;
  return { parts: { failover: { options: settings(options) } }, exceptions: classNames(failover) };
}
