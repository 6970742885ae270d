import type { Exchange, ExchangeFunction } from "../exchange.ts";
import type { ContextDefinition, ContextShare, ErrorHandlerDefinition, Step } from "../model.ts";
import type * as Types from "./body-types.ts";
import type { AfterSending, Apart, Block, Choosing, Part, Straight } from "./body-types.ts";
import { classNames, Draft, exceptionStep, expressions, settings, type DraftStep } from "./draft.ts";
import { body, toExpression, toValue, type Computed, type Condition, type Plain, type Source } from "./expressions.ts";
import type * as Options from "./options.ts";
import type { Count, Duration, ErrorClass, StepOptions, Strategy } from "./options.ts";
import * as write from "./writing.ts";

/** A JSON Schema or an XSD, in the bundle or below the home. */
type SchemaFile = `${string}.json` | `${string}.xsd`;
type Addresses = string | readonly string[] | null | undefined;
type Merging = { readonly aggregationStrategy: Strategy };

/** What a builder's steps become. */
export interface Owner {
  route?: Options.RouteOptions & { errorHandler?: ErrorHandlerDefinition };
  share(steps: readonly Step[]): Partial<ContextDefinition>;
}

/** A route being written. `Body` is the type of the body here. A block lasts until `end()`, or the end of the route. */
export class Steps<Body = unknown, Open = undefined> implements ContextShare {
  readonly #owner: Owner;
  readonly #draft = new Draft();
  /** Never set: it keeps builders with different open blocks apart. */
  declare readonly blocks?: Open;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  toContext(): Partial<ContextDefinition> {
    return this.#owner.share(this.#draft.steps);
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

  /** A step of any kind, such as one that another bundle adds. */
  step<Next = unknown>(kind: string, details: Options.StepDetails<Body> = {}): Steps<Next, Open> {
    return this.#add(write.detailedStep(kind, details));
  }

  /** A step of any kind that holds the steps up to `end()`. */
  block<Inside = Body>(kind: string, details: Options.StepDetails<Body> = {}): Steps<Inside, Apart<unknown, Open>> {
    return this.#open(write.detailedStep(kind, details));
  }

  /** Names the step before it, for traces, statistics and the state that it keeps. */
  id(id: string): Steps<Body, Open> {
    if (!this.#draft.last)
      throw new Error("id() names the step before it. A route is named with routeId(), or from(uri, { id }).");
    this.#draft.last.id = id;
    return this.#retyped();
  }

  /** Tells the compiler what the body is. Nothing is checked: `validate` does that. */
  bodyAs<Next>(): Steps<Next, Open> {
    return this.#retyped();
  }

  setBody<Value extends Plain>(value: Value): Steps<Types.Widened<Value>, Open>;
  setBody<Next>(value: Computed<Next, Body>): Steps<Next, Open>;
  setBody(value: unknown): unknown {
    return this.#add({ kind: "setBody", expression: toValue(value) });
  }

  transform<Value extends Plain>(value: Value): Steps<Types.Widened<Value>, Open>;
  transform<Next>(value: Computed<Next, Body>): Steps<Next, Open>;
  transform(value: unknown): unknown {
    return this.#add({ kind: "transform", expression: toValue(value) });
  }

  convertBodyTo<Type extends keyof Types.Conversions>(
    type: Type,
    charset?: string,
  ): Steps<Types.Conversions[Type], Open> {
    return this.#add({ kind: "convertBodyTo", options: { type, charset } });
  }

  setHeader(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "setHeader", options: { name }, expression: toValue(value) });
  }

  setHeaders(values: Readonly<Record<string, Source<unknown, Body>>>): Steps<Body, Open> {
    for (const [name, value] of Object.entries(values)) this.setHeader(name, value);
    return this.#retyped();
  }

  setProperty(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "setProperty", options: { name }, expression: toValue(value) });
  }

  setVariable(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "setVariable", options: { name }, expression: toValue(value) });
  }

  /** Makes the message findable with `message:find`, here and in later routes. */
  businessKey(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "businessKey", options: { name }, expression: toValue(value) });
  }

  removeHeader(name: string): Steps<Body, Open> {
    return this.#add({ kind: "removeHeader", options: { name } });
  }

  /** A pattern is a name, a prefix with `*`, or a regular expression. */
  removeHeaders(pattern: string, excludePattern?: string): Steps<Body, Open> {
    return this.#add({ kind: "removeHeaders", options: { pattern, excludePattern } });
  }

  removeProperty(name: string): Steps<Body, Open> {
    return this.#add({ kind: "removeProperty", options: { name } });
  }

  removeProperties(pattern: string, excludePattern?: string): Steps<Body, Open> {
    return this.#add({ kind: "removeProperties", options: { pattern, excludePattern } });
  }

  removeVariable(name: string): Steps<Body, Open> {
    return this.#add({ kind: "removeVariable", options: { name } });
  }

  setExchangePattern(pattern: Exchange["pattern"]): Steps<Body, Open> {
    return this.#add({ kind: "setExchangePattern", options: { pattern } });
  }

  marshal(name: Options.FormatName, options?: Options.FormatOptions): Steps<unknown, Open> {
    return this.#add({ kind: "marshal", dataFormat: write.formatOf(name, options) });
  }

  unmarshal<const Name extends Options.FormatName, const Options extends Options.FormatOptions = Record<never, never>>(
    name: Name,
    options?: Options,
  ): Steps<Types.Unmarshalled<Name, Options>, Open> {
    return this.#add({ kind: "unmarshal", dataFormat: write.formatOf(name, options) });
  }

  /**
   * With a Standard Schema, such as zod's, the body becomes the schema's output. An HTTP caller whose body fails gets
   * 400 with the fields.
   */
  validate<Output>(schema: Options.Schema<Output>): Steps<Output, Open>;
  validate(check: SchemaFile | Condition<Body>): Steps<Body, Open>;
  validate(check: SchemaFile | Options.Schema | Condition<Body>): unknown {
    return this.#add(write.validateStep(check));
  }

  /** Sorts the list that the expression gives, or else the body. */
  sort(list?: Computed<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "sort", expression: list && toExpression(list) });
  }

  /** The message is a Simple template. */
  log(
    message: string,
    options: { readonly level?: Options.LogLevel; readonly logName?: string } = {},
  ): Steps<Body, Open> {
    return this.#add({ kind: "log", options: { message, loggingLevel: options.level, logName: options.logName } });
  }

  /** Runs code on the exchange. What it returns is awaited and otherwise ignored. */
  process(
    processor: ExchangeFunction<unknown, Body> | { process: ExchangeFunction<unknown, Body> } | string,
  ): Steps<Body, Open> {
    if (typeof processor === "function") return this.#add({ kind: "process", expression: toExpression(processor) });
    return this.#add({ kind: "process", options: { ref: processor } });
  }

  /** Calls a method of an object, or of the service with this name. Its result is the new body. */
  bean(service: string, method?: string): Steps<unknown, Open>;
  bean<Bean extends object, Method extends Types.MethodOf<Bean>>(
    bean: Bean,
    method: Method,
  ): Steps<Types.Returned<Bean[Method], Body>, Open>;
  bean(bean: object): Steps<unknown, Open>;
  bean(ref: string | object, method?: string): unknown {
    return this.#add({ kind: "bean", options: { ref, method } });
  }

  claimCheck<const Operation extends "Get" | "GetAndRemove" | "Set" | "Push" | "Pop">(
    operation: Operation,
    options?: StepOptions<"claimCheck", "operation">,
  ): Steps<Operation extends "Set" | "Push" ? Body : unknown, Open> {
    return this.#add({ kind: "claimCheck", options: { operation, ...options } });
  }

  stop(): Steps<never, Open> {
    return this.#add({ kind: "stop" });
  }

  /** With a Java class name the message is a Simple template; with a class of your own it is plain text. */
  throwException(type: string | (new (message: string) => Error), message: string): Steps<never, Open> {
    return this.#add(write.throwStep(type, message));
  }

  rollback(message?: string): Steps<never, Open> {
    return this.#add({ kind: "rollback", options: { message } });
  }

  /** Sends. On a queue this is one-way, whatever the route's source is; `request` waits for a reply. */
  to<const Uri extends string>(uri: Uri): Steps<AfterSending<Uri, Body>, Open> {
    return this.#add({ kind: "to", options: { uri, pattern: write.patternFor(uri) } });
  }

  /** Sends, and goes on with the reply. */
  request<Reply = unknown>(uri: string): Steps<Reply, Open> {
    return this.#add({ kind: "to", options: { uri, pattern: "InOut" } });
  }

  /** Sends to the endpoint that a Simple template gives for this message. */
  toD<const Uri extends string>(
    uri: Uri,
    options?: StepOptions<"toD", "uri" | "ref">,
  ): Steps<AfterSending<Uri, Body>, Open> {
    return this.#add({ kind: "toD", options: { uri, pattern: write.patternFor(uri), ...options } });
  }

  /** Sends a copy, and goes on without waiting for it. */
  wireTap(uri: string, options?: StepOptions<"wireTap", "uri" | "ref">): Steps<Body, Open> {
    return this.#add({ kind: "wireTap", options: { uri, ...options } });
  }

  /** Asks another endpoint, and merges its reply in. Text is a Simple template. */
  enrich(uri: string | Computed<string, Body>, aggregationStrategy?: Strategy): Steps<unknown, Open> {
    return this.#add({ kind: "enrich", expression: write.endpointOf(uri), options: { aggregationStrategy } });
  }

  /** Takes one message from an endpoint, and merges it in. */
  pollEnrich(
    uri: string | Computed<string, Body>,
    options?: StepOptions<"pollEnrich", "uri" | "ref">,
  ): Steps<unknown, Open> {
    return this.#add({ kind: "pollEnrich", expression: write.endpointOf(uri), options });
  }

  recipientList(
    recipients: Source<Addresses, Body> | Computed<unknown, Body>,
    options?: Options.RecipientOptions,
  ): Steps<unknown, Open> {
    return this.#add({ kind: "recipientList", expression: toExpression(recipients), options });
  }

  routingSlip(
    stops: Source<Addresses, Body> | Computed<unknown, Body>,
    options?: Options.SlipOptions,
  ): Steps<unknown, Open> {
    return this.#add({ kind: "routingSlip", expression: toExpression(stops), options });
  }

  /** Asks for the next endpoint again and again, until the answer is null. */
  dynamicRouter(next: Computed<unknown, unknown>, options?: Options.SlipOptions): Steps<unknown, Open> {
    return this.#add({ kind: "dynamicRouter", expression: toExpression(next), options });
  }

  delay(milliseconds: Duration | Computed<unknown, Body>): Steps<Body, Open> {
    return this.#add({ kind: "delay", expression: toExpression(milliseconds) });
  }

  /** Lets so many messages pass in each period, which is a second by default. */
  throttle(count: Count | Computed<unknown, Body>, options: Options.ThrottleOptions<Body> = {}): Steps<Body, Open> {
    return this.#add(write.throttleStep(count, options));
  }

  /** Waits for its turn under the limit that `ratelimit-NAME.cfg` sets for all routes. */
  rateLimit(name: string, options?: StepOptions<"rateLimit", "name">): Steps<Body, Open> {
    return this.#add({ kind: "rateLimit", options: { name, ...options } });
  }

  /** The rest of the route is part of a saga, and is undone by its compensation if that fails. */
  saga(options: Options.SagaOptions<Body> = {}): Steps<Body, Open> {
    return this.#add(write.sagaStep(options));
  }

  /** Runs the rest of the route for so many messages at once. */
  threads(poolSize: Count): Steps<Body, Open> {
    return this.#add({ kind: "threads", options: { poolSize } });
  }

  /** The rest of the route is one transaction, committed before the source is settled. */
  transacted(): Steps<Body, Open> {
    return this.#add({ kind: "transacted" });
  }

  end<Kind extends "choice" | "otherwise" | "doTry" | "breaker" | "plain" | "apart", Entry, Others, Outer>(
    this: Steps<Body, Block<Kind, Entry, Others, Outer>>,
  ): Steps<Others | (Kind extends "apart" ? never : Body) | (Kind extends "choice" ? Entry : never), Outer> {
    this.#draft.close();
    return this.#retyped();
  }

  choice(): Steps<never, Choosing<Body, never, Open>> {
    return this.#open({ kind: "choice" });
  }

  when<Entry, Others, Outer>(
    this: Steps<Body, Choosing<Entry, Others, Outer>>,
    condition: Condition<NoInfer<Entry>>,
  ): Steps<Entry, Choosing<Entry, Others | Body, Outer>> {
    this.#draft.branch("choice", { kind: "when", expression: toExpression(condition) });
    return this.#retyped();
  }

  otherwise<Entry, Others, Outer>(
    this: Steps<Body, Choosing<Entry, Others, Outer>>,
  ): Steps<Entry, Block<"otherwise", Entry, Others | Body, Outer>> {
    this.#draft.branch("choice", { kind: "otherwise" });
    return this.#retyped();
  }

  /** Only matching messages enter the block; all go on after it. */
  filter(condition: Condition<Body>): Steps<Body, Straight<Body, Open>> {
    return this.#open({ kind: "filter", expression: toExpression(condition) });
  }

  /**
   * Runs the block for each part: of the body, or of what the expression gives. Afterwards the message is as it was,
   * unless a strategy merges the parts.
   */
  split<Whole = Body>(
    parts: Computed<Whole, Body> | undefined,
    options: Options.SplitOptions & Merging,
  ): Steps<Part<Whole>, Apart<unknown, Open>>;
  split<Whole = Body>(
    parts?: Computed<Whole, Body>,
    options?: Options.SplitOptions,
  ): Steps<Part<Whole>, Apart<Body, Open>>;
  split(parts?: Computed<unknown, Body>, options?: Options.SplitOptions): unknown {
    return this.#open({ kind: "split", expression: toExpression(parts ?? body()), options });
  }

  /** Gathers the messages with the same key. The block gets each completed group. */
  aggregate(
    key: Computed<unknown, Body> | string,
    options: Options.AggregateOptions<Body> & Merging,
  ): Steps<unknown, Apart<Body, Open>>;
  aggregate(
    key: Computed<unknown, Body> | string,
    options: Options.AggregateOptions<Body>,
  ): Steps<Body[], Apart<Body, Open>>;
  aggregate(key: Computed<unknown, Body> | string, options: Options.AggregateOptions<Body> = {}): unknown {
    return this.#open(write.aggregateStep(key, options));
  }

  /** Each step of the block gets its own copy. Make one branch of several steps with `pipeline()`. */
  multicast(options?: Options.FanOutOptions): Steps<Body, Apart<unknown, Open>> {
    return this.#open({ kind: "multicast", options });
  }

  pipeline(): Steps<Body, Straight<never, Open>> {
    return this.#open({ kind: "pipeline" });
  }

  /** Each message goes to one step of the block. */
  loadBalance(balancer: Options.Balancer<Body> = "roundRobin"): Steps<Body, Apart<unknown, Open>> {
    return this.#open({ kind: "loadBalance", ...write.balancerOf(balancer) });
  }

  loop(
    times: Count | Computed<unknown, Body>,
    options?: StepOptions<"loop", "doWhile">,
  ): Steps<Body, Straight<Body, Open>> {
    return this.#open({ kind: "loop", expression: toExpression(times), options });
  }

  loopWhile(condition: Condition<Body>): Steps<Body, Straight<Body, Open>> {
    return this.#open({ kind: "loop", expression: toExpression(condition), options: { doWhile: true } });
  }

  /** The block gets the messages in the order of this value. */
  resequence(
    order: Computed<unknown, Body>,
    { mode = "batch", ...options }: Options.Resequencing = {},
  ): Steps<Body, Apart<Body, Open>> {
    return this.#open({
      kind: "resequence",
      expression: toExpression(order),
      parts: { [`${mode}Config`]: { options: settings(options) } },
    });
  }

  /** A message enters the block only if none with its key has passed it before. */
  idempotentConsumer(
    key: Computed<unknown, Body>,
    options?: Options.IdempotentOptions,
  ): Steps<Body, Straight<Body, Open>> {
    return this.#open({ kind: "idempotentConsumer", expression: toExpression(key), options });
  }

  doTry(): Steps<Body, Block<"doTry", never, never, Open>> {
    return this.#open({ kind: "doTry" });
  }

  doCatch<Others, Outer>(
    this: Steps<Body, Block<"doTry", never, Others, Outer>>,
    classes: ErrorClass | readonly ErrorClass[] = Error,
    options: { readonly onWhen?: Condition<unknown> } = {},
  ): Steps<unknown, Block<"doTry", never, Others | Body, Outer>> {
    this.#draft.branch("doTry", {
      kind: "doCatch",
      exceptions: classNames(classes),
      expressions: expressions(options),
    });
    return this.#retyped();
  }

  doFinally<Others, Outer>(
    this: Steps<Body, Block<"doTry", never, Others, Outer>>,
  ): Steps<unknown, Straight<never, Outer>> {
    this.#draft.branch("doTry", { kind: "doFinally" });
    return this.#retyped();
  }

  /** Keeps messages away from the block for a while after too many have failed in it. */
  circuitBreaker(options: Options.BreakerOptions = {}): Steps<Body, Block<"breaker", Body, never, Open>> {
    return this.#open(write.breakerStep(options));
  }

  /** Starts from the message as it came to the circuit breaker. */
  onFallback<Entry, Outer>(
    this: Steps<Body, Block<"breaker", Entry, never, Outer>>,
  ): Steps<Entry, Straight<Body, Outer>> {
    this.#draft.branch("circuitBreaker", { kind: "onFallback" });
    return this.#retyped();
  }

  /** Deals with these failures anywhere in this route. */
  onException(
    classes: ErrorClass | readonly ErrorClass[],
    options: Options.ExceptionOptions = {},
  ): Steps<unknown, Apart<Body, Open>> {
    return this.#open(exceptionStep(classes, options));
  }

  /** The block runs when the exchange has ended. */
  onCompletion({ onWhen, ...options }: Options.CompletionOptions = {}): Steps<unknown, Apart<Body, Open>> {
    return this.#open({ kind: "onCompletion", expressions: expressions({ onWhen }), options });
  }

  /** A builder changes in place: each call returns the same object under the type that the route now has. */
  #retyped<Next, Blocks = Open>(): Steps<Next, Blocks> {
    return this as unknown as Steps<Next, Blocks>;
  }

  #add<Next = Body>(step: DraftStep): Steps<Next, Open> {
    this.#draft.add(step);
    return this.#retyped();
  }

  #open<Next, Blocks>(step: DraftStep): Steps<Next, Blocks> {
    this.#draft.open(step);
    return this.#retyped();
  }

  #configure(change: NonNullable<Owner["route"]>): Steps<Body, Open> {
    if (!this.#owner.route)
      throw new Error("Only a route that starts with from() has an id and an error handler of its own.");
    Object.assign(this.#owner.route, change);
    return this;
  }
}
