import type { Outcome } from "../spi/component.ts";
import { isOutage } from "caravanserai/values";
import { after, type Wait } from "./flow.ts";
import type { RouteExchange } from "./exchange.ts";
import type { Route } from "./route.ts";
import type { Flow } from "./step-node.ts";
import { DONE } from "./unit.ts";

export type Settle = (outcome: Outcome) => unknown;

/** An outage that the source will wait out. Even work whose own failure does not count must hand this on, or it would be lost unseen. */
export function outageOf(x: RouteExchange): unknown {
  return x.unit.redelivers && isOutage(x.exception) ? x.exception : undefined;
}

/** Logs and keeps the failure that an exchange has ended with. An outage that pauses the source is told of there instead. */
export function reportFailure(x: RouteExchange, route: Route): void {
  const node = x.failedAt ?? route.root;
  if (x.exception === undefined || x.unit.aborted || outageOf(x)) return;
  route.watch.recordFailure(x, node, x.exception, "failed");
}

function warner(x: RouteExchange): (error: unknown) => void {
  return (error) => x.route?.log.warn(error, "Finishing exchange %s failed", x.id);
}

async function conclude(
  x: RouteExchange,
  route: Route,
  steps: Wait,
  settle: Settle | undefined,
  reply: () => void,
): Promise<void> {
  const { unit } = x;
  const end = route.deployment.begin(x, route);
  try {
    if (steps) {
      // As a hold, so that a drain's deadline ends the unit even while a step hangs.
      const release = unit.hold();
      unit.routing = true;
      const routed = (): void => {
        reportFailure(x, route);
        unit.routing = false;
        release(x.exception);
        if (unit.holds > 0) reply();
      };
      void steps.then(routed, (error: unknown) => {
        x.fail(error);
        routed();
      });
    } else {
      reportFailure(x, route);
      if (unit.holds > 0) reply();
    }
    // A source that waits for no reply goes on meanwhile, so that its messages share flushes.
    const flushing = (): void => (unit.redelivers && x.pattern === "InOnly" ? reply() : undefined);
    const outcome = await unit.end(steps ? undefined : x.exception, warner(x), flushing);
    if (outcome.status === "aborted") x.exception ??= new Error("The work was cut off at the deadline of a drain.");
    else if (unit.refusedCommit) {
      x.fail(outcome.error);
      reportFailure(x, route);
    }
    if (outcome.status === "failed" || (outcome.status === "outage" && !unit.redelivers))
      route.deployment.engine.traffic.failedUnits++;
    const settling = settle?.(outcome);
    reply();
    await settling;
  } catch (error) {
    warner(x)(error);
  } finally {
    reply();
    unit.cleanUp(warner(x));
    end();
  }
}

function settleAtOnce(x: RouteExchange, route: Route, settle: Settle): void {
  try {
    const settling = settle(DONE);
    if (settling instanceof Promise) void settling.catch(warner(x)).finally(route.deployment.begin(x, route));
  } catch (error) {
    warner(x)(error);
  }
}

/** Runs a new unit of work. The promise, if there is one, resolves when the reply is ready; `settle` is told when the unit has ended. */
export function admit(x: RouteExchange, route: Route, flow: Flow, settle?: Settle): Wait {
  route.watch.refresh();
  const wait = flow(x);
  const steps = wait === undefined ? x.finish() : after(wait, () => x.finish());
  if (steps !== undefined || x.exception !== undefined || !x.unit.plain)
    return new Promise((reply) => {
      void conclude(x, route, steps, settle, reply);
    });
  if (settle) settleAtOnce(x, route, settle);
  return undefined;
}

/** Keeps the source unsettled, and a drain waiting, while a copy goes its own way. Pass the function the copy's failure, if it should count. */
export function holdFor(copy: RouteExchange, route: Route): (error?: unknown) => void {
  const release = copy.unit.hold();
  const end = route.deployment.begin(copy, route);
  return (error) => {
    release(error);
    end();
  };
}

/** Takes a copy through steps of its own to its end. */
export function runDetached(copy: RouteExchange, route: Route, flow: Flow): Wait {
  if (copy.unit.aborted) return undefined;
  return after(flow(copy), () => after(copy.finish(), () => reportFailure(copy, route)));
}
