import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { clock, flowClock, isOutage, isPermanent, messageOf } from "caravanserai/internal";
import { outageOf } from "../runtime/admission.ts";
import type { RouteExchange, SavedMessage } from "../runtime/exchange.ts";
import { after } from "../runtime/flow.ts";
import { noteOutage } from "../runtime/outage-places.ts";
import type { Route } from "../runtime/route.ts";
import { attempt, type Action, type FailureHandler, type Flow, type StepNode } from "../runtime/step-node.ts";
import { abandonTransactions } from "../runtime/propagation.ts";
import { DEAD_LETTER_CAUSE, DEAD_LETTER_ROUTE } from "../spi/extensions.ts";
import type { Awaitable, Predicate } from "../spi/site.ts";
import { isInstance } from "caravanserai/values";
import { closestCatcher, type Catcher } from "./matching.ts";
import { allowedTries, pauseBefore, type Policy } from "./policy.ts";

const REDELIVERY_HEADERS = ["CamelRedelivered", "CamelRedeliveryCounter", "CamelRedeliveryMaxCounter"];

/** What both an error handler and an `onException` may say. */
export interface Treatment {
  readonly policy: Policy;
  readonly retryWhile?: Predicate | undefined;
  readonly onRedelivery?: Action | undefined;
  readonly onExceptionOccurred?: Action | undefined;
  /** `message` restores the body and the headers, `body` only the body. */
  readonly original?: "message" | "body" | undefined;
}

export interface Clause extends Treatment, Catcher {
  readonly node: StepNode;
  readonly handled: Predicate | undefined;
  readonly continued: Predicate | undefined;
  readonly flow: Flow | undefined;
}

export interface HandlerSettings extends Treatment {
  /** The route's own, then the context's. */
  readonly clauses: readonly (readonly Clause[])[];
  readonly deadLetter?: Action | undefined;
  readonly onPrepareFailure?: Action | undefined;
  /** Whether a failure of the dead letter channel itself is swallowed. */
  readonly swallowsNewFailure?: boolean | undefined;
}

/** Tries a failing step again, then hands the exchange to an `onException` or to the dead letter channel. */
export class ErrorHandler implements FailureHandler {
  readonly retries: boolean;
  readonly #route: Route;
  readonly #settings: HandlerSettings;
  readonly #idle: boolean;

  constructor(route: Route, settings: HandlerSettings) {
    this.#route = route;
    this.#settings = settings;
    this.retries = [settings, ...settings.clauses.flat()].some(
      ({ policy, retryWhile }) => allowedTries(policy) !== 0 || retryWhile !== undefined,
    );
    this.#idle =
      !this.retries &&
      settings.clauses.flat().length === 0 &&
      !settings.deadLetter &&
      !settings.onPrepareFailure &&
      !settings.onExceptionOccurred;
  }

  /** An outage is no fault of the message: a source that can deliver it again takes it back untouched. */
  #passesBy(x: RouteExchange): boolean {
    return x.unit.aborted || outageOf(x) !== undefined || x.handling?.includes(this) === true;
  }

  handle(x: RouteExchange, action: Action, saved: SavedMessage | undefined): Promise<void> | undefined {
    if (this.#idle || this.#passesBy(x)) {
      this.#noteFailure(x);
      x.exhausted = true;
      return undefined;
    }
    return this.#treat(x, action, saved)
      .catch((error: unknown) => x.fail(error))
      .then(() => {
        x.exhausted = x.exception !== undefined;
      });
  }

  #noteFailure(x: RouteExchange): void {
    x.properties.set("CamelExceptionCaught", x.exception).set("CamelFailureRouteId", this.#route.id);
    if (x.toEndpoint !== undefined) x.properties.set("CamelFailureEndpoint", x.toEndpoint);
  }

  async #treat(x: RouteExchange, action: Action, saved: SavedMessage | undefined): Promise<void> {
    const settings = this.#settings;
    const node = x.failedAt;
    // Its predicates and processors may be the user's own code.
    await x.flushed();
    for (let tries = 1; x.exception !== undefined && !x.exhausted && !this.#passesBy(x); tries++) {
      this.#noteFailure(x);
      const clause = await closestCatcher(settings.clauses, x.exception, x);
      const { policy } = clause ?? settings;
      const onExceptionOccurred = clause?.onExceptionOccurred ?? settings.onExceptionOccurred;
      if (onExceptionOccurred) await onExceptionOccurred(x);
      if (!(await this.#mayRetry(x, policy, clause?.retryWhile ?? settings.retryWhile, tries)))
        return await this.#giveUp(x, clause, policy, tries - 1);
      const pause = Number(x.headers.get("CamelRedeliveryDelay") ?? pauseBefore(policy, tries));
      this.#logRetry(x, policy, tries, pause);
      await (pause > 0 ? flowClock.sleep(pause, x.signal) : yieldToEventLoop());
      x.unit.throwIfAborted();
      if (saved) x.restore(saved);
      markRedelivery(x, policy, tries);
      x.recover();
      this.#route.redeliveries++;
      await attempt(
        (retried) =>
          Promise.resolve((clause?.onRedelivery ?? settings.onRedelivery)?.(retried)).then(() => action(retried)),
        x,
      );
      if (x.exception !== undefined) x.failedAt ??= node;
    }
  }

  #mayRetry(x: RouteExchange, policy: Policy, retryWhile: Predicate | undefined, tries: number): Awaitable<boolean> {
    if (
      isInstance(x.exception, "RollbackExchangeException") ||
      (this.#route.deployment.paused && !policy.allowRedeliveryWhileStopping)
    )
      return false;
    if (!retryWhile) return allowedTries(policy) < 0 || tries <= allowedTries(policy);
    markRedelivery(x, policy, tries);
    return retryWhile(x);
  }

  #logRetry(
    x: RouteExchange,
    { logRetryAttempted, retryAttemptedLogLevel: level }: Policy,
    tries: number,
    pause: number,
  ): void {
    if (!logRetryAttempted || level === "OFF") return;
    const message = `Exchange ${x.correlationId} failed at ${x.failedAt?.label}: ${messageOf(x.exception)}. Try ${tries} follows in ${Math.round(pause)} ms.`;
    this.#route.log[level.toLowerCase() as Lowercase<typeof level>]("%s", this.#route.watch.mask(message));
  }

  async #giveUp(x: RouteExchange, clause: Clause | undefined, policy: Policy, retried: number): Promise<void> {
    const settings = this.#settings;
    const { exception: error, failedAt, failedPart, failedRoutes } = x;
    const origin = { failedAt, failedPart, failedRoutes };
    const { watch, root } = this.#route;
    const deadLetter = clause?.flow ? undefined : settings.deadLetter;
    x.recover();
    const continued = clause?.continued !== undefined && (await clause.continued(x));
    const handled = !continued && (deadLetter !== undefined || (await clause?.handled?.(x)) === true);
    if (continued || (handled && !deadLetter)) {
      // Before the handler's steps change the message.
      watch.keepQuietly(Object.assign(x, origin, { exception: error }), root, "handled");
      x.recover();
    }
    if (handled || continued) for (const name of REDELIVERY_HEADERS) x.headers.delete(name);
    else markRedelivery(x, policy, retried);
    const original = clause?.original ?? settings.original;
    if (original && x.original && (clause?.flow || deadLetter))
      x.restore(original === "body" ? { body: x.original.body, headers: x.headers } : x.original);
    if (clause) clause.node.total++;
    if (handled) await abandonTransactions(x, error);
    if (deadLetter && !continued) markDeadLetter(x, this.#route.watch.mask(messageOf(error)));
    const outer = x.handling;
    x.handling = [...(outer ?? []), this];
    const steps = clause?.flow ?? (continued ? undefined : deadLetter);
    await attempt(() => after(settings.onPrepareFailure?.(x), () => steps?.(x)), x);
    x.handling = outer;
    x.properties.delete(DEAD_LETTER_CAUSE);
    x.properties.delete(DEAD_LETTER_ROUTE);
    if (x.exception !== undefined) {
      if (deadLetter) {
        // Only messages that fail need the dead letter channel.
        x.failedAt ??= failedAt;
        noteOutage(x, { step: x.failedAt, computed: true, servedOthers: undefined });
      }
      const swallowed = deadLetter !== undefined && (settings.swallowsNewFailure ?? swallowsByDefault(x));
      this.#route.log.warn(
        "%s",
        this.#route.watch.mask(
          `While handling "${messageOf(error)}", exchange ${x.correlationId} failed again: ${messageOf(x.exception)}`,
        ),
      );
      if (!swallowed) return;
      x.recover();
      watch.recordFailure(x, failedAt ?? root, error, "failed");
    } else if (deadLetter && !continued) {
      watch.note(x, failedAt ?? root, { stepId: "deadLetter", label: `deadLetter[${x.toEndpoint}]` });
      watch.recordFailure(Object.assign(x, origin), failedAt ?? root, error, "dead-lettered");
      x.recover();
    }
    x.properties.set("CamelExceptionCaught", error);
    if (handled || continued) {
      this.#route.handled++;
      this.#route.lastFailureAt = clock.now();
      if (handled) {
        x.stopped = true;
        x.handled = true;
      }
      if (handled ? policy.logHandled : policy.logContinued)
        this.#route.log.warn(
          "%s",
          this.#route.watch.mask(`Exchange ${x.correlationId}: handled "${messageOf(error)}".`),
        );
    } else {
      Object.assign(x, origin, { exception: error });
    }
  }
}

/** As in Camel, unless a source would deliver again, or the channel's target has refused the message: the caller must know that. */
function swallowsByDefault({ unit, exception }: RouteExchange): boolean {
  return !unit.redelivers && !isOutage(exception) && !isPermanent(exception);
}

function markDeadLetter(x: RouteExchange, cause: string): void {
  const isWhole = !x.isCopy && !x.properties.has("CamelAggregatedSize");
  x.properties.set(DEAD_LETTER_CAUSE, cause);
  if (isWhole && x.fromRoute) x.properties.set(DEAD_LETTER_ROUTE, { id: x.fromRoute.id, address: x.fromRoute.address });
}

function markRedelivery(x: RouteExchange, policy: Policy, count: number): void {
  x.headers.set("CamelRedelivered", count > 0);
  x.headers.set("CamelRedeliveryCounter", count);
  if (allowedTries(policy) > 0) x.headers.set("CamelRedeliveryMaxCounter", allowedTries(policy));
}
