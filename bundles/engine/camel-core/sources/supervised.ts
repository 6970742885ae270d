// Puts a source that can deliver again under the failure policy and the budget of bytes.
import { Outages, type CrashCounts, type InterruptedTry, type Outcome } from "caravanserai/delivery";
import { budget, isOutage, thisWorker, weigh, type Outage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { admit, type Settle } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import { placeOfOutage } from "../runtime/outage-places.ts";
import type { StepPlace } from "../runtime/places.ts";
import type { Route } from "../runtime/route.ts";
import type { Flow } from "../runtime/step-node.ts";
import type { Consumer, MessageIdentity, PauseReason } from "../spi/component.ts";

/** What the route shows of the target that a try could not reach. */
export function describeTry(x: RouteExchange, outage: Outage): Pick<InterruptedTry, "computed" | "servedOthers"> {
  const place = placeOfOutage(x, outage);
  return {
    computed: outage.computed || place?.computed === true,
    servedOthers: outage.computed ? undefined : place?.servedOthers,
  };
}

function failWith(error: Error): Flow {
  return (x) => {
    x.fail(error);
    return undefined;
  };
}

function inParts(parts: AsyncIterable<Exchange>, enter: Flow): Flow {
  return async (x) => {
    try {
      for await (const part of parts as AsyncIterable<RouteExchange>) {
        await enter(part);
        await part.finish();
        if (part.exception === undefined && !x.unit.aborted) continue;
        x.exception = part.exception;
        x.failedAt = part.failedAt;
        return;
      }
    } catch (error) {
      x.fail(error);
    }
  };
}

export class SupervisedSource implements Consumer {
  readonly #consumer: Consumer;
  readonly #route: Route;
  readonly #enter: Flow;
  readonly #crashes: CrashCounts | undefined;
  readonly #outages = new Outages(() => this.#changed());
  readonly #account = budget.account("source");
  readonly #closing = new AbortController();
  /** What the route asks for. */
  #asked: PauseReason | undefined = "drain";
  #waitsForRoom = false;
  #consuming = false;
  #switching: Promise<unknown> | undefined;

  constructor(consumer: Consumer, route: Route, enter: Flow, crashes: CrashCounts | undefined) {
    this.#consumer = consumer;
    this.#route = route;
    this.#enter = enter;
    this.#crashes = crashes;
  }

  resume(): unknown {
    this.#asked = undefined;
    this.#outages.keepMessages();
    return this.#switch();
  }

  pause(reason: PauseReason): unknown {
    this.#asked = reason;
    const pausing = this.#switch();
    this.#outages.giveBackMessages();
    return pausing;
  }

  drain(deadline: AbortSignal): unknown {
    return this.#consumer.drain?.(deadline);
  }

  busy(): boolean {
    return this.#consumer.busy?.() === true;
  }

  close(): void {
    this.#asked = "drain";
    this.#closing.abort();
    this.#outages.giveBackMessages();
    this.#outages.clear();
  }

  run(x: RouteExchange, settle: Settle | undefined, message: MessageIdentity | undefined): Wait {
    x.unit.redelivers = true;
    x.unit.identity = message;
    const isWatched = this.#crashes?.watching === true || (thisWorker !== undefined && message?.redelivered === true);
    if (message && this.#crashes && isWatched) return this.#runWatched(x, settle, message, this.#crashes);
    return this.#admit(x, settle, message);
  }

  #admit(x: RouteExchange, settle: Settle | undefined, message: MessageIdentity | undefined): Wait {
    const bytes = weigh(x.body);
    let unsettled = true;
    const release = (outcome: Outcome): unknown => {
      unsettled = false;
      this.#account.release(bytes);
      return settle?.(outcome);
    };
    this.#account.charge(bytes);
    const flow = message?.parts ? inParts(message.parts, this.#enter) : this.#enter;
    const routing = admit(x, this.#route, flow, (outcome) => {
      if (outcome.status === "outage" && isOutage(outcome.error))
        return this.#interrupted(x, outcome.error, release, message);
      if (outcome.status !== "aborted" && this.#outages.any) this.#outages.ended(message?.key, outcome);
      return release(outcome);
    });
    if (unsettled && !this.#waitsForRoom && !this.#account.hasRoom()) void this.#waitForRoom();
    return routing;
  }

  async #runWatched(
    x: RouteExchange,
    settle: Settle | undefined,
    message: MessageIdentity,
    crashes: CrashCounts,
  ): Promise<void> {
    const { key, name = key } = message;
    const ended = (outcome: Outcome): unknown => {
      crashes.ended(key);
      return settle?.(outcome);
    };
    const end = this.#route.deployment.begin(x, this.#route);
    try {
      const failure = crashes.failureOf(key, name);
      if (failure) await admit(x, this.#route, failWith(failure), ended);
      else await crashes.guard(key, () => this.#admit(x, ended, message));
    } finally {
      end();
    }
  }

  #interrupted(
    x: RouteExchange,
    outage: Outage,
    settle: Settle,
    message: MessageIdentity | undefined,
  ): Promise<unknown> {
    const step = placeOfOutage(x, outage)?.step;
    return new Promise((resolve, reject) => {
      this.#outages.interrupted(outage, {
        key: message?.key,
        ...describeTry(x, outage),
        waitAside: message?.hold && (() => message.hold!()),
        settle: (outcome) => {
          if (outcome.status === "failed") this.#recordFailure(x, step, outage);
          try {
            resolve(settle(outcome));
          } catch (error) {
            reject(error);
          }
        },
      });
    });
  }

  /** An outage is not recorded when it happens, since it is no failure of the message. */
  #recordFailure(x: RouteExchange, step: StepPlace | undefined, outage: Outage): void {
    const route = this.#route;
    route.deployment.engine.traffic.failedUnits++;
    route.watch.recordFailure(x, step ?? route.root, outage, "failed");
  }

  async #waitForRoom(): Promise<void> {
    this.#waitsForRoom = true;
    this.#changed();
    await this.#account.acquire(0, this.#closing.signal)?.catch(() => undefined);
    this.#waitsForRoom = false;
    this.#changed();
  }

  #changed(): void {
    const { reason, note } = this.#outages;
    const route = this.#route;
    route.showOutage(this, reason, note);
    if (this.#closing.signal.aborted) return;
    this.#switch()?.catch((error: unknown) => route.log.error(error, "Route %s could not pause or resume", route.id));
  }

  /** It acts at once where it can: a message that is given back must find its source paused. */
  #switch(): Promise<unknown> | undefined {
    if (this.#switching) return this.#switching.then(() => this.#switch());
    const reason = this.#asked ?? (this.#outages.paused || this.#waitsForRoom ? "outage" : undefined);
    if (this.#consuming === (reason === undefined)) return undefined;
    this.#consuming = reason === undefined;
    const result = reason ? this.#consumer.pause(reason) : this.#consumer.resume();
    if (!(result instanceof Promise)) return undefined;
    const over = (): void => {
      this.#switching = undefined;
    };
    this.#switching = result.then(over, over);
    return result;
  }
}
