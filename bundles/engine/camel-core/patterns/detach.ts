// How a step lets a copy go its own way without losing it: the source waits for the copy, or the journal keeps it.
import { flag } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";
import type { Participant, Step } from "caravanserai/routes";
import { isAsyncIterable, isLazyBody, materialize } from "caravanserai/values";
import { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Unit } from "../runtime/unit.ts";
import type { StepSite } from "../spi/step.ts";
import type { HandOverQueue, HandOverTaker } from "../state/hand-overs.ts";
import { claimState, stateName } from "../state/placement.ts";
import type { RouteStore } from "../state/store.ts";
import { captureMessage, encodeMessage } from "../state/stored-message.ts";

export const DURABLE = {
  durable: flag({
    doc: "Keeps the message in the journal if its source cannot deliver again, as an HTTP caller or a timer cannot.",
    default: true,
  }),
};

export interface Detaching {
  readonly site: StepSite;
  /** None for work that may be lost. */
  readonly queue: HandOverQueue | undefined;
  /** The copy's failure is the message's. An outage always is, or the copy would be lost unseen. */
  readonly failsSource: boolean;
}

/** A hand-over that is under way, and is not in the journal yet. */
interface Unwritten {
  readonly id: number;
  readonly queue: HandOverQueue;
  readonly encode: () => Buffer;
}

/** Writes a unit's hand-overs before its caller is answered. One that has ended by then is never written. */
class PendingHandOvers implements Participant {
  readonly unwritten = new Set<Unwritten>();
  readonly #unit: Unit;
  readonly #store: RouteStore;

  constructor(unit: Unit, store: RouteStore) {
    this.#unit = unit;
    this.#store = store;
  }

  prepare(): void {
    if (this.unwritten.size === 0) return;
    this.#store.requireRoom([...this.unwritten].reduce((sum, { encode }) => sum + encode().length, 0));
  }

  commit(): void {
    for (const handOver of this.unwritten) this.write(handOver);
  }

  /** The copies go on whatever becomes of the rest. Each is written when its own try fails. */
  rollback(): void {}

  write(handOver: Unwritten): void {
    if (!this.unwritten.delete(handOver)) return;
    handOver.queue.write(handOver.id, handOver.encode());
    this.#unit.wrote();
  }
}

function capture(copy: RouteExchange): (() => Buffer) | undefined {
  // A file or a stream may be gone by the time it is read back.
  if (isLazyBody(copy.body) || isAsyncIterable(copy.body)) return undefined;
  try {
    return captureMessage(copy);
  } catch {
    return undefined;
  }
}

/** What the copy has written must reach the disk before its parent's source is told. */
function passWrites(child: Unit, parent: Unit): void {
  if (child.writes > child.flushedWrites) parent.wrote();
}

/** The parent's source, or its reply, waits for the copy. */
function hold(parent: Unit, work: DetachedWork, { failsSource }: Detaching, delaysReply: boolean): void {
  const child = work.x.unit;
  const release = parent.hold(delaysReply);
  const stopListening = parent.onAbort((reason) => child.abort(reason));
  const isAwaited = parent.redelivers || delaysReply;
  child.redelivers = parent.redelivers;
  work.onEnd(({ status, error }) => {
    stopListening();
    passWrites(child, parent);
    if (status === "aborted" && isAwaited) parent.abort(child.abortReason);
    const counts = failsSource || (status === "outage" && parent.redelivers);
    if (counts && !isAwaited && error !== undefined) work.route.deployment.engine.traffic.failedUnits++;
    release(counts && isAwaited ? error : undefined);
  });
}

/** A copy whose failure is not its message's would otherwise end nowhere. */
function parkIfFailed(parent: Unit, work: DetachedWork, { engine, log }: StepSite, queue: HandOverQueue): void {
  const sent = work.x.copy();
  work.onEnd(({ status, error }) => {
    if (status !== "failed" && (status !== "outage" || parent.redelivers)) return;
    try {
      sent.body = materialize(sent.body);
      if (isAsyncIterable(sent.body)) throw new TypeError("Its body has been read.");
      queue.park(engine.store.stamp(clock.now()), encodeMessage(sent), work, error);
      parent.wrote();
    } catch (problem) {
      log.error("The failed copy of exchange %s cannot be parked: %s", sent.correlationId, messageOf(problem));
    }
  });
}

function store(parent: Unit, work: DetachedWork, { site }: Detaching, handOver: Unwritten): void {
  const child = work.x.unit;
  const create = (): PendingHandOvers => new PendingHandOvers(parent, site.engine.store);
  const pending = parent.enlist(PendingHandOvers, create, "journal");
  pending.unwritten.add(handOver);
  parent.handsOn = true;
  child.redelivers = true;
  work.onEnd((outcome) => {
    passWrites(child, parent);
    if (outcome.status === "done" && pending.unwritten.delete(handOver)) return handOver.queue.passed(handOver.id);
    pending.write(handOver);
    handOver.queue.settle(handOver.id, work, outcome);
  });
}

/** The copy of an exchange that `detach` takes. */
export function detachedCopy(x: RouteExchange): RouteExchange {
  const copy = x.copy(x.unit.child());
  copy.unit.acknowledgesInJournal = true;
  if (x.awaitsFlush) copy.unit.wrote();
  x.unit.acted = true;
  return copy;
}

/** Returns the work for the step to run, or nothing if the copy has gone to the journal to wait for its target. */
export function detach(x: RouteExchange, copy: RouteExchange, how: Detaching): DetachedWork | undefined {
  const parent = x.unit;
  const { site, queue } = how;
  parent.throwIfAborted();
  const encode = queue && !parent.redelivers ? capture(copy) : undefined;
  if (!queue || !encode) {
    const work = new DetachedWork(copy, site.route);
    hold(parent, work, how, queue !== undefined && !parent.redelivers);
    if (queue && !how.failsSource) parkIfFailed(parent, work, site, queue);
    return work;
  }
  const id = site.engine.store.stamp(clock.now());
  if (queue.paused) {
    site.engine.store.requireRoom(encode().length);
    queue.post(id, encode());
    parent.wrote();
    return undefined;
  }
  const work = new DetachedWork(copy, site.route);
  store(parent, work, how, { id, queue, encode });
  return work;
}

/**
 * The stored hand-overs of a step that works them off itself. None at `prepare`. Without `resume`, another worker's copy of
 * the step does.
 */
export function stepHandOvers(
  site: StepSite,
  step: Step,
  whatItDoes: string,
  resume: ((work: DetachedWork) => void) | undefined,
  how: Pick<HandOverTaker, "needs" | "retries"> = {},
): HandOverQueue | undefined {
  if (!site.running) return undefined;
  const { name } = stateName(site, step, whatItDoes);
  const queue = site.engine.handOvers.named(claimState(site, "hand-over", { name, formerName: undefined }));
  if (!resume) return queue;
  const { route, scope, deployment } = site;
  queue.attach({ ...how, route, scope, resume, ready: () => !deployment.paused });
  deployment.resumers.push(() => queue.wake());
  return queue;
}
