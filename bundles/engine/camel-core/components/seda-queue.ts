import { setImmediate as breathe } from "node:timers/promises";
import type { RouteInlet } from "../compile/sources.ts";
import { reportFailure } from "../runtime/admission.ts";
import { after, Waiters, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { javaError } from "caravanserai/values";

const ENTRIES_BETWEEN_BREATHS = 256;

export interface Entry {
  readonly x: RouteExchange;
  /** The bundle that sent it. */
  readonly senderId: number;
  /** Somebody waits for the result, and will report a failure. */
  readonly awaited: boolean;
  done(result: RouteExchange): void;
}

export interface Taker {
  readonly inlet: RouteInlet;
  readonly concurrency: number;
  /** Gets a copy of every message, beside the other consumers. */
  readonly subscribes: boolean;
  working: number;
}

function deliver({ inlet }: Taker, { awaited }: Entry, x: RouteExchange): Wait {
  return x.unit.aborted
    ? undefined
    : after(inlet.enter(x), () => after(x.finish(), () => awaited || reportFailure(x, inlet.route)));
}

/** A queue in memory. It belongs to the bundle that consumes it, and outlives that bundle's revisions. */
export class SedaQueue {
  ownerId: number | undefined;
  entries: Entry[] = [];
  readonly takers = new Set<Taker>();
  /** Woken when an entry comes or goes. */
  readonly changes = new Waiters();

  add(entry: Entry): void {
    this.entries.push(entry);
    this.changes.wake();
    this.dispatch();
  }

  remove(index: number): Entry | undefined {
    const entry = index === 0 ? this.entries.shift() : index > 0 ? this.entries.splice(index, 1)[0] : undefined;
    if (entry) this.changes.wake();
    return entry;
  }

  get served(): boolean {
    return [...this.takers].some(({ inlet }) => inlet.route.state === "Started");
  }

  dispatch(): void {
    for (const taker of this.takers)
      if (taker.working < Math.min(taker.concurrency, taker.working + this.entries.length)) void this.#work(taker);
  }

  #next({ inlet }: Taker): Entry | undefined {
    return inlet.route.state === "Started"
      ? this.remove(this.entries.findIndex(({ x }) => inlet.deployment.admits(x)))
      : undefined;
  }

  async #work(taker: Taker): Promise<void> {
    taker.working++;
    await breathe();
    for (let count = 1, entry = this.#next(taker); entry; count++, entry = this.#next(taker)) {
      if (this.entries.length > 0) this.dispatch();
      const wait = taker.subscribes
        ? this.#broadcast(taker, entry)
        : after(deliver(taker, entry, entry.x), () => entry.done(entry.x));
      if (wait) await wait;
      if (count % ENTRIES_BETWEEN_BREATHS === 0) await breathe();
    }
    taker.working--;
  }

  async #broadcast(taker: Taker, entry: Entry): Promise<void> {
    const others = [...this.takers].filter((other) => other !== taker && other.inlet.route.state === "Started");
    const runs = [...others.map((other) => [other, entry.x.copy()] as const), [taker, entry.x] as const];
    await Promise.all(runs.map(async ([to, x]) => deliver(to, entry, x)));
    entry.done(runs.find(([, x]) => x.exception !== undefined)?.[1] ?? entry.x);
  }
}

const queues = new Map<string, SedaQueue[]>();

function create(name: string): SedaQueue {
  const queue = new SedaQueue();
  queues.set(name, [...(queues.get(name) ?? []), queue]);
  return queue;
}

/** The queue that a bundle consumes. A `vm:` queue is one for all bundles. */
export function claimQueue(name: string, bundleId: number): SedaQueue {
  const all = queues.get(name) ?? [];
  const queue = all.find(({ ownerId }) => ownerId === bundleId || ownerId === undefined) ?? create(name);
  if (!name.startsWith("vm:")) queue.ownerId = bundleId;
  return queue;
}

/** The sender's own queue of that name, or else the only one. */
export function findQueue(name: string, bundleId: number): SedaQueue {
  const all = queues.get(name) ?? [];
  const own = all.find(({ ownerId }) => ownerId === bundleId);
  if (own || all.length < 2) return own ?? all[0] ?? create(name);
  throw javaError(
    "SedaConsumerNotAvailableException",
    `${name} is consumed in several bundles. Use vm: for a queue that they share.`,
  );
}

export function allQueues(): SedaQueue[] {
  return [...queues.values()].flat();
}

/** Frees an uninstalled bundle's queues for the next that consumes them, without what that bundle itself sent. */
export function forgetQueues(bundleId: number): void {
  for (const [name, all] of queues) {
    for (const queue of all) {
      if (queue.ownerId === bundleId) queue.ownerId = undefined;
      if (queue.ownerId === undefined && !name.startsWith("vm:"))
        queue.entries = queue.entries.filter(({ senderId }) => senderId !== bundleId);
    }
    const kept = all.filter(
      (queue) =>
        queue.ownerId !== undefined || queue.entries.length > 0 || queue.takers.size > 0 || name.startsWith("vm:"),
    );
    if (kept.length > 0) queues.set(name, kept);
    else queues.delete(name);
  }
}
