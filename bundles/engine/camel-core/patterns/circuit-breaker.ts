import { text } from "caravanserai";
import { flowClock, messageOf, Outage } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import { Breaker, type BreakerState, type Phase } from "../breaker/breaker.ts";
import { DIALECTS, type BreakerSettings } from "../breaker/dialects.ts";
import { breakerSettings } from "../breaker/settings.ts";
import { catchesClass } from "../errors/matching.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { withinTime } from "../runtime/time-limit.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind, type StepSite } from "../spi/step.ts";
import { Semaphore } from "./semaphore.ts";

/** How long a source pauses when the trial calls, or all places of the bulkhead, are taken. */
const SHORTEST_PAUSE_MS = 100;
const CALL_NOT_PERMITTED = "io.github.resilience4j.circuitbreaker.CallNotPermittedException";
const BULKHEAD_FULL = "io.github.resilience4j.bulkhead.BulkheadFullException";

type Result = "SuccessfulExecution" | "FromFallback" | "ShortCircuited" | "TimedOut" | "Rejected" | "Ignored";

const RESULTS: readonly Result[] = [
  "SuccessfulExecution",
  "FromFallback",
  "ShortCircuited",
  "TimedOut",
  "Rejected",
  "Ignored",
];
const PROPERTIES = RESULTS.map((result) => [result, `CamelResponse${result}`] as const);
const HYSTRIX_PROPERTIES = RESULTS.map(
  (result) => [result, `CamelHystrix${result === "SuccessfulExecution" ? "" : "Response"}${result}`] as const,
);

export const onFallback = stepKind({
  names: ["onFallback"],
  summary: "Runs when the steps of a circuitBreaker fail, time out or are kept away.",
  shape: { steps: "optional", parent: "circuitBreaker" },
  options: {},
  omitted: [noEffect(NO_THREADS, "fallbackViaNetwork")],
});

/** One `circuitBreaker` step as it runs. */
class GuardedCall {
  readonly #site: StepSite;
  readonly #settings: BreakerSettings;
  readonly #flow: Flow;
  readonly #fallback: Flow | undefined;
  readonly #breaker: Breaker;
  readonly #bulkhead = new Semaphore();
  readonly #name: string;
  #waiting = 0;
  #lastFailure: string;

  constructor(site: StepSite, settings: BreakerSettings, flow: Flow, fallback: Flow | undefined) {
    this.#site = site;
    this.#settings = settings;
    this.#flow = flow;
    this.#lastFailure = settings.forced ? "its configuration says so" : "too many calls were slow";
    this.#fallback = settings.withoutFallback ? undefined : fallback;
    this.#breaker = new Breaker(settings, (state) => this.#show(state));
    this.#name = `The circuit breaker ${site.node.id} of route ${site.routeId}`;
  }

  run(x: RouteExchange): Wait {
    const phase = this.#settings.forced === "OPEN" ? undefined : this.#breaker.admit();
    if (!phase) return this.#keepAway(x, CALL_NOT_PERMITTED, "is open", this.#lastFailure);
    const { bulkhead } = this.#settings;
    if (!bulkhead) return this.#call(x, phase);
    if (this.#bulkhead.inside >= bulkhead.calls) return this.#callWhenFree(x, phase, bulkhead);
    return after(this.#bulkhead.enter(bulkhead.calls, x.unit), () => this.#call(x, phase));
  }

  async #callWhenFree(x: RouteExchange, phase: Phase, limits: NonNullable<BreakerSettings["bulkhead"]>): Promise<void> {
    const { calls, waiting, waitMs } = limits;
    const enter: Flow = (copy) => this.#bulkhead.enter(calls, copy.unit);
    let entered = false;
    if (waitMs > 0 && this.#waiting < waiting) {
      this.#waiting++;
      const entering = waitMs === Infinity ? enter(x) : withinTime(x.copy(), enter, waitMs, () => new Error("Full."));
      entered = await entering!.then(
        () => true,
        () => false,
      );
      this.#waiting--;
    }
    if (entered) return this.#call(x, phase);
    this.#breaker.ignore(phase);
    x.unit.throwIfAborted();
    return this.#keepAway(x, BULKHEAD_FULL, "is full", `${calls} calls are under way`);
  }

  /** The steps work on a copy, so that the fallback starts from the message as it was. */
  #call(x: RouteExchange, phase: Phase): Wait {
    const { timeoutMs } = this.#settings;
    const started = flowClock.monotonic();
    const copy = x.copy();
    const timeIsUp = (): Error =>
      javaError("java.util.concurrent.TimeoutException", `${this.#name} has cut its steps off after ${timeoutMs} ms.`);
    const end = (cutOffBy?: unknown): Wait => {
      if (this.#settings.bulkhead) this.#bulkhead.leave();
      copy.passFinishers(x);
      return this.#conclude(x, copy, phase, flowClock.monotonic() - started, cutOffBy);
    };
    const wait = timeoutMs > 0 ? withinTime(copy, this.#flow, timeoutMs, timeIsUp) : this.#flow(copy);
    return wait ? wait.then(() => end(), end) : end();
  }

  #conclude(x: RouteExchange, copy: RouteExchange, phase: Phase, elapsedMs: number, cutOffBy: unknown): Wait {
    const { recorded = [], ignored = [], forced } = this.#settings;
    const error = cutOffBy ?? copy.exception;
    const failed = error !== undefined;
    // A rollback that a fallback took over would let the transaction commit after all.
    const isIgnored = failed && (catchesClass([...ignored, "RollbackExchangeException"], error) || x.unit.aborted);
    const counts = failed && !isIgnored && catchesClass(recorded, error);
    if (counts) this.#lastFailure = messageOf(error);
    if (isIgnored || forced) this.#breaker.ignore(phase);
    else this.#breaker.record(phase, counts, elapsedMs);
    if (!failed) {
      x.adopt(copy);
      this.#mark(x, "SuccessfulExecution");
      return undefined;
    }
    if (counts && this.#fallback) return this.#fallBack(x, error, cutOffBy !== undefined && "TimedOut");
    this.#mark(x, isIgnored && "Ignored", cutOffBy !== undefined && "TimedOut");
    x.fail(error);
    x.failedAt = copy.failedAt;
    return undefined;
  }

  /** An outage that asks for a wait is never taken for the message's fault. */
  #keepAway(x: RouteExchange, javaClass: string, trouble: string, reason: string): Wait {
    const retryAfterMs = Math.max(SHORTEST_PAUSE_MS, this.#breaker.openForMs);
    const outage = Object.assign(new Outage(this.#name, reason, undefined, { trouble, retryAfterMs }), { javaClass });
    if (this.#fallback) return this.#fallBack(x, outage, "Rejected");
    this.#mark(x, "Rejected", javaClass === CALL_NOT_PERMITTED && "ShortCircuited");
    x.fail(outage);
    return undefined;
  }

  #fallBack(x: RouteExchange, error: unknown, reason: Result | false): Wait {
    this.#mark(x, "FromFallback", "ShortCircuited", reason);
    x.properties.set("CamelExceptionCaught", error).set("CamelFailureRouteId", this.#site.routeId);
    return this.#fallback!(x);
  }

  #mark(x: RouteExchange, ...results: (Result | false)[]): void {
    const names = this.#site.node.kind === "hystrix" ? HYSTRIX_PROPERTIES : PROPERTIES;
    for (const [result, name] of names) x.properties.set(name, results.includes(result));
    x.properties.set("CamelResponseState", this.#settings.forced === "OPEN" ? "FORCED_OPEN" : this.#breaker.state);
  }

  #show(state: BreakerState): void {
    const { ctx, log } = this.#site;
    if (state === "HALF_OPEN") return;
    const reason = this.#site.mask(`${this.#name} is open: ${this.#lastFailure}`);
    if (state === "OPEN") log.warn("%s", reason);
    else log.info("%s is closed again", this.#name);
    ctx.setCondition(
      `circuit breaker ${this.#site.routeId}/${this.#site.node.id}`,
      state === "OPEN" ? reason : undefined,
      "note",
    );
  }
}

async function compileFallback(outer: StepSite, clauses: readonly Step[]): Promise<Flow | undefined> {
  const [clause, second] = clauses;
  if (second)
    throw routeInvalid("A circuit breaker takes one <onFallback>, and this is a second.", undefined, second.at);
  if (!clause) return undefined;
  const { site } = outer.clause(clause, onFallback);
  // Only some messages need the fallback's targets.
  site.node.chooses = true;
  const flow = await site.steps(clause.steps);
  return (x) => {
    site.node.total++;
    return flow(x);
  };
}

export const circuitBreaker = stepKind({
  names: ["circuitBreaker", "hystrix"],
  summary: "Keeps messages away from its steps for a while after too many of them have failed there.",
  shape: { steps: "required", parts: DIALECTS },
  errorHandler: "if asked",
  options: {
    configuration: text({
      doc: "The id of a configuration of the context.",
      aliases: ["configurationRef", "hystrixConfigurationRef"],
    }),
  },
  async compile(step, { configuration }, outer) {
    const site = outer.with({ handler: undefined });
    const settings = breakerSettings(step, configuration, site);
    const isFallback = ({ kind }: Step): boolean => kind === "onFallback";
    const flow = await site.steps(step.steps!.filter((child) => !isFallback(child)));
    const fallback = await compileFallback(site, step.steps!.filter(isFallback));
    const guarded = new GuardedCall(site, settings, flow, fallback);
    return (x) => guarded.run(x);
  },
});
