import { Readable } from "node:stream";
import { parseJson } from "caravanserai/json";
import {
  isLazyBody,
  bodyName,
  malformed,
  MessagePart,
  bodyText,
  parseWithinBudget,
  placeInPart,
  sizeOfJson,
  toBytes,
  toText,
} from "caravanserai/values";
import type { CommitScope, Exchange } from "caravanserai/routes";
import type { Trace } from "../spi/tracing.ts";
import { andThen, attempt, repeat, type Wait } from "./flow.ts";
import { HeaderMap } from "./headers.ts";
import type { Journey } from "./journey.ts";
import type { Counter } from "./links.ts";
import type { RoutePlace, StepPlace, Visit } from "./places.ts";
import type { RouteTransaction } from "./transaction.ts";
import { Unit } from "./unit.ts";

const ID_PREFIX = Math.random().toString(16).slice(2, 12).toUpperCase();
const SPLIT_PROPERTIES = ["CamelSplitIndex", "CamelSplitComplete", "CamelSplitSize"];
let lastSerial = 0;

export interface SavedMessage {
  readonly body: unknown;
  readonly headers: HeaderMap;
}

interface Parsed {
  readonly kind: string;
  readonly body: unknown;
  readonly value: unknown;
}

/** `new Map(other)` takes twice as long. */
function copyOf(original: ReadonlyMap<string, unknown>): Map<string, unknown> {
  const copy = new Map<string, unknown>();
  for (const [name, value] of original) copy.set(name, value);
  return copy;
}

function parseBody(x: Exchange): unknown {
  try {
    const text = x.text();
    return parseWithinBudget(x, sizeOfJson(text), () => parseJson(text, bodyName(x)));
  } catch (error) {
    throw malformed(error, "JsonParseException");
  }
}

/** The engine's exchange. What most routes never touch is made on first use. */
export class RouteExchange implements Exchange {
  body: unknown;
  readonly headers = new HeaderMap();
  unit: Unit;
  pattern: "InOnly" | "InOut" = "InOnly";
  exception: unknown;
  /** No further step runs: by `stop`, or because a handler has dealt with a failure. */
  stopped = false;
  handled = false;
  /** The failure has been through an error handler, so those of calling routes leave it alone. */
  exhausted = false;
  /** It runs an `onCompletion`, which must not set off another. */
  completing = false;
  /** The error handlers whose own steps it is in. */
  handling: readonly unknown[] | undefined;
  enclosing: RouteTransaction | undefined;
  /** It is in steps that stand outside the source's transaction. */
  suspended = false;
  /** So many of its unit's writes to the journal need not be waited for: they were made by other parts of a split, or parallel branches. */
  ignoredWrites = 0;
  route: RoutePlace | undefined;
  fromRoute: RoutePlace | undefined;
  step: StepPlace | undefined;
  failedAt: StepPlace | undefined;
  /** The part or branch whose failure it has taken over. */
  failedPart: RouteExchange | undefined;
  /** The routes that its failure has ended so far. */
  failedRoutes: readonly RoutePlace[] | undefined;
  /** The outermost step of a calling route that sent it here, and does not send every message here. */
  chosenAt: StepPlace | undefined;
  visit: Visit | undefined;
  toEndpoint: string | undefined;
  /** Counts the sends to `toEndpoint`. */
  toLink: Counter | undefined;
  original: SavedMessage | undefined;
  /** The data type that a route has declared, and the body that it holds for. */
  typed: { readonly type: string; readonly body: unknown } | undefined;
  /** Set only while there is a tracer. */
  trace: Trace | undefined;
  /** Set if somebody may look for this message. */
  journey: Journey | undefined;
  #serial = ++lastSerial;
  #rootSerial = this.#serial;
  #properties: Map<string, unknown> | undefined;
  #variables: Map<string, unknown> | undefined;
  /** For a part of a split, where its properties and variables come from if they are ever asked for. */
  #whole: RouteExchange | undefined;
  /** Its place in a split, or that of the part which it is a copy of. */
  #index: number | undefined;
  #size: number | undefined;
  #parsed: Parsed[] | undefined;
  #finishers: ((x: RouteExchange) => unknown)[] | undefined;

  constructor(body: unknown = null, unit = new Unit()) {
    this.body = body;
    this.unit = unit;
  }

  get id(): string {
    return `${ID_PREFIX}-${this.#serial}`;
  }

  get correlationId(): string {
    return `${ID_PREFIX}-${this.#rootSerial}`;
  }

  get isCopy(): boolean {
    return this.#serial !== this.#rootSerial;
  }

  get isPart(): boolean {
    return this.#whole !== undefined;
  }

  get routeId(): string | undefined {
    return this.route?.id;
  }

  get transaction(): RouteTransaction | undefined {
    const { enclosing } = this;
    if (!enclosing?.open) return undefined;
    enclosing.holdsHandlersWork ||= this.handling !== undefined && enclosing.owner !== this;
    return enclosing;
  }

  get sendScope(): CommitScope | undefined {
    const { transaction, unit } = this;
    if (transaction) return transaction.sendsWithUnit ? unit : transaction;
    return unit.transacted && !this.suspended ? unit : undefined;
  }

  get signal(): AbortSignal {
    return this.unit.signal;
  }

  get awaitsFlush(): boolean {
    const { writes, flushedWrites } = this.unit;
    return writes > flushedWrites && writes > this.ignoredWrites;
  }

  flushed(): Wait {
    const turn = this.unit.turn && this.unit.takeTurn();
    if (turn) return this.#flushInTurn(turn);
    return this.awaitsFlush ? this.#awaitFlush() : undefined;
  }

  async #flushInTurn(turn: Promise<void>): Promise<void> {
    await turn;
    this.unit.throwIfAborted();
    await this.flushed();
  }

  async #awaitFlush(): Promise<void> {
    const { unit } = this;
    await unit.flush();
    // What has been written meanwhile is the work of parallel branches.
    this.ignoredWrites = unit.writes;
    unit.throwIfAborted();
  }

  get halted(): boolean {
    return this.exception !== undefined || this.stopped;
  }

  get properties(): Map<string, unknown> {
    this.#properties ??= this.#withPlace(this.#inherits ? copyOf(this.#whole!.properties) : new Map());
    return this.#properties;
  }

  get #hasProperties(): boolean {
    return this.#properties ? this.#properties.size > 0 : this.#index !== undefined;
  }

  /** It is a part of a whole that has properties. */
  get #inherits(): boolean {
    return this.#whole !== undefined && this.#whole.#hasProperties;
  }

  #withPlace(properties: Map<string, unknown>): Map<string, unknown> {
    if (this.#index === undefined) return properties;
    properties.set("CamelSplitIndex", this.#index).set("CamelSplitComplete", this.#index + 1 === this.#size);
    if (this.#size === undefined) properties.delete("CamelSplitSize");
    else properties.set("CamelSplitSize", this.#size);
    return properties;
  }

  get variables(): Map<string, unknown> {
    this.#variables ??= this.#whole?.hasVariables ? copyOf(this.#whole.variables) : new Map<string, unknown>();
    return this.#variables;
  }

  get hasVariables(): boolean {
    return this.#variables ? this.#variables.size > 0 : this.#whole !== undefined && this.#whole.hasVariables;
  }

  property(name: string): unknown {
    if (this.#properties) return this.#properties.get(name);
    if (this.#index === undefined) return undefined;
    if (name === "CamelSplitIndex") return this.#index;
    if (name === "CamelSplitSize") return this.#size;
    return name === "CamelSplitComplete" ? this.#index + 1 === this.#size : this.#whole?.property(name);
  }

  /** As `[...properties]`, without making them. */
  propertyList(): [string, unknown][] {
    if (this.#properties || this.#inherits) return [...this.properties];
    if (this.#index === undefined) return [];
    const place = SPLIT_PROPERTIES.map((name): [string, unknown] => [name, this.property(name)]);
    return this.#size === undefined ? place.slice(0, -1) : place;
  }

  text(): string {
    const body = this.body;
    if (typeof body === "string") return body;
    return body instanceof Uint8Array || isLazyBody(body) ? this.parsed("text", bodyText) : toText(body);
  }

  bytes(): Buffer {
    return toBytes(this.body);
  }

  stream(): Readable {
    return isLazyBody(this.body) ? this.body.stream() : Readable.from([this.bytes()], { objectMode: false });
  }

  json<T = unknown>(): T {
    const unparsed = typeof this.body === "string" || this.body instanceof Uint8Array || isLazyBody(this.body);
    return (unparsed ? this.parsed("json", parseBody) : this.body) as T;
  }

  parsed<T>(kind: string, parse: (x: Exchange) => T, dispose?: (value: T) => void): T {
    const known = this.#parsed?.find((entry) => entry.kind === kind && entry.body === this.body);
    if (known) return known.value as T;
    const value = parse(this);
    this.#parsed = [
      ...(this.#parsed?.filter((entry) => entry.body === this.body) ?? []),
      { kind, body: this.body, value },
    ];
    if (dispose) {
      this.onFinish(() => {
        this.#parsed = undefined;
        dispose(value);
      });
    }
    return value;
  }

  stop(): void {
    this.stopped = true;
  }

  fail(error: unknown): void {
    if (this.#whole) placeInPart(error, this.#index!);
    this.exception = error ?? new Error("A step failed without giving a reason.");
    this.exhausted = false;
  }

  /** Forgets a failure that has been dealt with. */
  recover(): void {
    this.exception = undefined;
    this.failedAt = undefined;
    this.failedPart = undefined;
    this.failedRoutes = undefined;
    this.exhausted = false;
  }

  #derive(body: unknown, unit: Unit): RouteExchange {
    const copy = new RouteExchange(body, unit);
    copy.headers.become(this.headers);
    copy.pattern = this.pattern;
    copy.route = this.route;
    copy.fromRoute = this.fromRoute;
    copy.step = this.step;
    copy.chosenAt = this.chosenAt;
    copy.visit = this.visit;
    copy.completing = this.completing;
    copy.handling = this.handling;
    copy.trace = this.trace;
    copy.typed = this.typed;
    if (unit === this.unit) {
      copy.journey = this.journey;
      copy.enclosing = this.enclosing;
      copy.suspended = this.suspended;
      copy.ignoredWrites = this.ignoredWrites;
    }
    copy.#rootSerial = this.#rootSerial;
    return copy;
  }

  copy(unit = this.unit): RouteExchange {
    const copy = this.#derive(this.body, unit);
    const known = this.#properties ?? (this.#inherits ? this.#whole!.properties : undefined);
    // Most copies of a part are never asked for their place in the split.
    if (!this.#properties) {
      copy.#index = this.#index;
      copy.#size = this.#size;
    }
    if (known) copy.#properties = copy.#withPlace(copyOf(known));
    if (this.hasVariables) copy.#variables = copyOf(this.variables);
    copy.original = this.original;
    return copy;
  }

  /** One part of a split. `size` is unknown before the last part of a stream. */
  part(body: unknown, index: number, size: number | undefined): RouteExchange {
    const part = this.#derive(body, this.unit);
    if (body instanceof MessagePart) {
      part.body = body.body;
      for (const [name, value] of Object.entries(body.headers)) part.headers.set(name, value);
    }
    part.#whole = this;
    part.#index = index;
    part.#size = size;
    return part;
  }

  save(): SavedMessage {
    return { body: this.body, headers: new HeaderMap().become(this.headers) };
  }

  restore(saved: SavedMessage): void {
    this.body = saved.body;
    this.headers.become(saved.headers);
  }

  /** Takes over how another exchange ended. */
  adoptState(result: RouteExchange): void {
    this.exception = result.exception;
    this.exhausted = result.exhausted;
    this.failedAt = result.failedAt;
    this.failedPart = result.exception === undefined ? undefined : (result.failedPart ?? result);
    this.failedRoutes = result.failedRoutes;
    this.stopped = result.stopped;
    this.handled = result.handled;
    const caught = result.property("CamelExceptionCaught");
    if (caught !== undefined) this.properties.set("CamelExceptionCaught", caught);
  }

  /** Takes over the result of a copy, but keeps its own place in a split. */
  adopt(result: RouteExchange): void {
    if (result === this) return;
    this.restore(result);
    this.typed = result.typed;
    this.adoptState(result);
    if (result.#hasProperties) {
      for (const [name, value] of result.properties)
        if (!SPLIT_PROPERTIES.includes(name)) this.properties.set(name, value);
    }
    if (result.hasVariables) for (const [name, value] of result.variables) this.variables.set(name, value);
  }

  /** Runs, newest first, when this exchange (not its whole unit) has been through its last step. */
  onFinish(action: (x: RouteExchange) => unknown): void {
    this.#finishers ??= [];
    this.#finishers.push(action);
  }

  willRun(action: (x: RouteExchange) => unknown): boolean {
    return this.#finishers?.includes(action) === true;
  }

  /** Hands its finishers to the exchange that goes on in its place. */
  passFinishers(successor: RouteExchange): void {
    for (const action of this.#finishers?.splice(0) ?? []) successor.onFinish(action);
  }

  finish(): Wait {
    const finishers = this.#finishers;
    return finishers === undefined || finishers.length === 0 ? undefined : this.#runFinishers(finishers);
  }

  #runFinishers(finishers: ((x: RouteExchange) => unknown)[]): Wait {
    return repeat(() => {
      const finisher = finishers.pop();
      return finisher !== undefined && andThen(attempt(finisher, this), () => true);
    });
  }
}
