// Takes a unit of work from its first step to its source: routing, holds, commit, flush, reply and acknowledgement.
import type { Outcome } from "caravanserai/delivery";
import { isOutage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { RouteExchange } from "./exchange.ts";
import { after, type Wait } from "./flow.ts";
import { Journey } from "./journey.ts";
import type { Route } from "./route.ts";
import type { Flow } from "./step-node.ts";
import { DONE, type Unit } from "./unit.ts";

export type Settle = (outcome: Outcome) => unknown;

/**
 * An outage that the source will wait out. Even work whose own failure does not count must hand this on, or it would be
 * lost unseen.
 */
export function outageOf(x: RouteExchange): unknown {
  return x.unit.redelivers && isOutage(x.exception) ? x.exception : undefined;
}

/**
 * Logs and keeps the failure that an exchange has ended with. An outage that pauses the source is told of there
 * instead.
 */
export function reportFailure(x: RouteExchange, route: Route): void {
  if (x.exception === undefined || x.unit.aborted) return;
  if (outageOf(x)) route.watch.keepQuietly(x, route.root, "outage");
  else route.watch.recordFailure(x, x.failedAt ?? route.root, x.exception, "failed");
}

/** A failure is remembered even without a key, since the log names it by its correlation id. */
function remember(x: RouteExchange, route: Route, outcome: Outcome): void {
  const { journey, identity, foundBy } = x.unit;
  // A key can be costly to make, and serves only to find a message that was parked.
  const name = identity?.name ?? (outcome.status === "done" ? undefined : (foundBy ?? identity?.key));
  route.deployment.engine.journeys.end(journey ?? new Journey(x, route, ""), outcome, name);
}

function warner(x: RouteExchange): (error: unknown) => void {
  return (error) => x.route?.log.warn(error, "Finishing exchange %s failed", x.id);
}

/** The journal is written in order, so an acknowledgement in it cannot reach the disk before the work does. */
function settlesWithoutFlush(unit: Unit): boolean {
  return unit.acknowledgesInJournal || unit.writes === unit.flushedWrites;
}

/** An abort ends the wait even while a step hangs. */
async function awaitSteps(x: RouteExchange, steps: Promise<void>): Promise<void> {
  let routed = false;
  const end = (): void => {
    routed = true;
    x.unit.wake();
  };
  steps.then(end, (error: unknown) => {
    x.fail(error);
    end();
  });
  await x.unit.until(() => routed);
}

/**
 * Commits what is enlisted by now, and waits for the disk if the source must. `free` lets the source take its next
 * message.
 */
async function commit(x: RouteExchange, route: Route, free: (() => void) | undefined): Promise<void> {
  const { unit } = x;
  const earlier = unit.failure;
  const committing = unit.commit(warner(x), free);
  if (committing) await committing;
  if (!settlesWithoutFlush(unit)) {
    if (unit.failure === undefined && !unit.aborted) free?.();
    await unit.flush()?.catch((error: unknown) => {
      unit.failure ??= error;
    });
  }
  if (unit.failure === earlier) return;
  x.fail(unit.failure);
  reportFailure(x, route);
}

/** `pending` is the steps, or a commit that has begun after them. */
async function conclude(
  x: RouteExchange,
  route: Route,
  pending: Wait,
  settle: Settle | undefined,
  reply: () => void,
): Promise<void> {
  const { unit } = x;
  const end = route.deployment.begin(x, route);
  try {
    if (pending) await awaitSteps(x, pending);
    reportFailure(x, route);
    unit.failure = x.exception ?? unit.failure;
    if (!unit.redelivers && unit.holds > 0) {
      // The caller will not ask again, so what it is told of must be safe first.
      await unit.until(() => unit.replyHolds === 0);
      await commit(x, route, undefined);
      x.exception ??= unit.failure ?? unit.abortReason;
    }
    if (unit.holds > 0 && !unit.aborted) {
      reply();
      await unit.until(() => unit.holds === 0);
    } else if (!unit.redelivers) {
      x.exception ??= unit.failure;
    }
    // A source that waits for no reply goes on during the flush, so that its messages share flushes.
    const free = unit.redelivers && x.pattern === "InOnly" ? reply : undefined;
    if (unit.hasParticipants || !settlesWithoutFlush(unit)) await commit(x, route, free);
    const { outcome } = unit;
    if (unit.aborted) x.exception ??= unit.abortReason;
    const counts = outcome.status === "failed" || (outcome.status === "outage" && !unit.redelivers);
    if (counts && !unit.detached) route.deployment.engine.traffic.failedUnits++;
    if (unit.journey || outcome.status === "failed") remember(x, route, outcome);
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

/** Nothing is held, and its commit is at most one write to the journal. */
function commitsAtOnce(unit: Unit): boolean {
  return unit.holds === 0 && unit.onlyJournal && (unit.acknowledgesInJournal || unit.failure === undefined);
}

/** For a unit whose participants all write to the journal. It waits only if the broker makes it. */
function commitAtOnce(x: RouteExchange): Wait {
  const { unit } = x;
  const adoptRefusal = (): void => {
    if (unit.failure !== undefined) x.fail(unit.failure);
  };
  return after(unit.commit(warner(x)), adoptRefusal);
}

function run(x: RouteExchange, flow: Flow): Wait {
  const wait = flow(x);
  return wait === undefined ? x.finish() : finishAfter(wait, x);
}

// These stand apart since a closure costs its function an allocation on every call, and most exchanges need none of
// them.
function finishAfter(wait: Promise<void>, x: RouteExchange): Promise<void> {
  return wait.then(() => x.finish());
}

async function runAfterFlush(x: RouteExchange, flow: Flow): Promise<void> {
  await x.unit.journal!.flushed();
  await run(x, flow);
}

function concludeLater(x: RouteExchange, route: Route, pending: Wait, settle: Settle | undefined): Promise<void> {
  return new Promise((reply) => {
    void conclude(x, route, pending, settle, reply);
  });
}

/** `admit` in the caller's own async context. */
export function admitInline(x: RouteExchange, route: Route, flow: Flow, settle?: Settle): Wait {
  const { unit } = x;
  const { store, journeys } = route.deployment.engine;
  route.watch.refresh();
  unit.journal = store;
  unit.exchange = x;
  unit.journey = journeys.begin(x, route);
  x.journey = unit.journey;
  // Such a source never waits for the disk, so nothing else would keep it from running far ahead of a slow one.
  const waitsForDisk = unit.acknowledgesInJournal && !unit.detached && store.congested;
  let pending = waitsForDisk ? runAfterFlush(x, flow) : run(x, flow);
  const routed = pending === undefined && x.exception === undefined;
  if (routed && unit.plain && settlesWithoutFlush(unit)) {
    if (unit.journey) remember(x, route, DONE);
    if (settle) settleAtOnce(x, route, settle);
    return undefined;
  }
  if (routed && commitsAtOnce(unit)) {
    pending = unit.hasParticipants || unit.failure !== undefined ? commitAtOnce(x) : undefined;
    if (pending === undefined && x.exception === undefined && !unit.aborted && settlesWithoutFlush(unit)) {
      if (unit.journey) remember(x, route, DONE);
      if (settle) settleAtOnce(x, route, settle);
      unit.cleanUp(warner(x));
      return undefined;
    }
  }
  return concludeLater(x, route, pending, settle);
}

/**
 * Runs a new unit of work, in an async context of its own. The promise, if there is one, resolves when the reply may be
 * given and the source may take its next message. `settle` is told when the unit has ended.
 */
export function admit(x: RouteExchange, route: Route, flow: Flow, settle?: Settle): Wait {
  return route.deployment.inNewAsyncContext(() => admitInline(x, route, flow, settle));
}

/**
 * Keeps the source unsettled, and a drain waiting, while a copy in the same unit goes on. Pass the function the copy's
 * failure, if it should count.
 */
export function holdFor(copy: RouteExchange, route: Route): (error?: unknown) => void {
  const release = copy.unit.hold();
  const end = route.deployment.begin(copy, route);
  return (error) => {
    release(error);
    end();
  };
}

/** Takes such a copy through steps of its own to its end. */
export function runDetached(copy: RouteExchange, route: Route, flow: Flow): Wait {
  if (copy.unit.aborted) return undefined;
  return after(run(copy, flow), () => reportFailure(copy, route));
}

/**
 * For a source that sends a reply. It leaves once the work is on disk, and its failure is the message's, so a target that
 * is unwell pauses the source. It is enlisted after the last step, so that no idempotent key waits for it.
 */
export function replyAtCommit(exchange: Exchange, send: () => unknown): void {
  const x = exchange as RouteExchange;
  x.onFinish(() => x.unit.add({ commit: send }, "acknowledge"));
}
