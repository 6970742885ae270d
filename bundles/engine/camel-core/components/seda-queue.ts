import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { budget } from "caravanserai/internal";
import { javaError, materialize } from "caravanserai/values";
import { DetachedWork } from "../runtime/detached.ts";
import type { Entrance } from "../runtime/entrance.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, Waiters, type Wait } from "../runtime/flow.ts";
import type { Offer } from "../workers/protocol.ts";

const ENTRIES_BETWEEN_YIELDS = 256;

export interface Entry {
  readonly x: RouteExchange;
  /** The id of the bundle that sent it. */
  readonly senderId: number;
  /** What it counts for in the budget. */
  readonly bytes: number;
  /** Its own unit of work, or else the sender's wish to be told the result. */
  readonly work: DetachedWork | { readonly reply: () => void };
}

export interface Taker {
  readonly inlet: Entrance;
  readonly concurrency: number;
  /** Gets a copy of every message, beside the other consumers. */
  readonly subscribes: boolean;
  working: number;
}

function isStarted({ inlet }: Taker): boolean {
  return inlet.route.state === "Started";
}

/** A queue in memory. It belongs to the bundle that consumes it, and outlives that bundle's revisions. */
export class SedaQueue {
  readonly name: string;
  owner: { readonly id: number; readonly name: string } | undefined;
  /** The size that a consumer has written. */
  size: number | undefined;
  /** Oldest first. */
  readonly entries = new Set<Entry>();
  readonly takers = new Set<Taker>();
  /** The routes and the polling steps that take from it. */
  readonly consumers = new Set<{ readonly bundle: string }>();
  /** Woken when an entry comes or goes. */
  readonly changes = new Waiters();
  readonly account = budget.account("seda");

  constructor(name: string) {
    this.name = name;
  }

  /** The name of its stored messages: its bundle's, or no bundle's while it has none. */
  get storedName(): string {
    return `${this.owner?.name ?? ""}/${this.name}`;
  }

  add(entry: Entry): void {
    this.entries.add(entry);
    this.account.charge(entry.bytes);
    if (entry.work instanceof DetachedWork) entry.work.onEnd(() => this.remove(entry));
    this.changes.wake();
    this.dispatch();
  }

  /** False if it has been taken already. */
  remove(entry: Entry): boolean {
    if (!this.entries.delete(entry)) return false;
    this.account.release(entry.bytes);
    this.changes.wake();
    return true;
  }

  take(wanted: (entry: Entry) => boolean): Entry | undefined {
    for (const entry of this.entries) {
      if (!wanted(entry)) continue;
      this.remove(entry);
      return entry;
    }
    return undefined;
  }

  dispatch(): void {
    if (this.entries.size === 0) return;
    for (const taker of this.takers) if (taker.working < taker.concurrency) void this.#work(taker);
  }

  /**
   * A drain cannot work off a queue that nobody consumes. Messages go back to their source or the journal; those with
   * neither wait on.
   */
  letGo(chosen: (work: DetachedWork, senderId: number) => boolean): void {
    for (const entry of [...this.entries]) {
      const { work, x } = entry;
      if (!(work instanceof DetachedWork) || !chosen(work, entry.senderId)) continue;
      if (x.unit.redelivers) {
        x.unit.abort();
        continue;
      }
      x.body = materialize(x.body);
      x.visit = undefined;
      work.end();
      this.add(entry);
    }
  }

  get served(): boolean {
    return [...this.takers].some(isStarted);
  }

  async #work(taker: Taker): Promise<void> {
    const admitted = ({ x }: Entry): boolean => taker.inlet.deployment.admits(x);
    taker.working++;
    await yieldToEventLoop();
    for (let count = 1; isStarted(taker); count++) {
      const entry = this.take(admitted);
      if (!entry) break;
      this.dispatch();
      const wait = this.#deliver(taker, entry);
      if (wait) await wait;
      if (count % ENTRIES_BETWEEN_YIELDS === 0) await yieldToEventLoop();
    }
    taker.working--;
  }

  #deliver(taker: Taker, { x, work }: Entry): Wait {
    const { route, enter } = taker.inlet;
    const flow = taker.subscribes ? () => this.#broadcast(taker, x) : enter;
    if (work instanceof DetachedWork) return work.run(route, flow);
    const routed = route.deployment.inNewAsyncContext(() => after(flow(x), () => x.finish()));
    return after(routed, work.reply);
  }

  async #broadcast(taker: Taker, x: RouteExchange): Promise<void> {
    const others = [...this.takers].filter((other) => other !== taker && isStarted(other));
    const runCopy = async ({ inlet }: Taker): Promise<RouteExchange> => {
      const copy = x.copy();
      await inlet.enter(copy);
      await copy.finish();
      return copy;
    };
    const running = Promise.all(others.map(runCopy));
    await taker.inlet.enter(x);
    const failed = (await running).find((copy) => copy.exception !== undefined);
    if (failed) x.adopt(failed);
  }
}

/** The container's `seda:` and `vm:` queues, by name. */
export class SedaQueues {
  readonly #queues = new Map<string, SedaQueue[]>();
  /** To be called when a queue's consumers have changed. */
  changed: (() => void) | undefined;

  offers(): Offer[] {
    return this.all().flatMap(({ name, consumers }) => Array.from(consumers, ({ bundle }) => ({ name, bundle })));
  }

  /** Lets go of what waits here for a consumer that has turned up in another process. */
  passOn(isElsewhere: (name: string) => boolean): void {
    const unserved = this.all().filter(({ name, consumers }) => name.startsWith("vm:") && consumers.size === 0);
    for (const queue of unserved) if (isElsewhere(queue.name)) queue.letGo(() => true);
  }

  all(): SedaQueue[] {
    return [...this.#queues.values()].flat();
  }

  /** The queue that a bundle consumes. A `vm:` queue is one for all bundles. */
  claim(name: string, bundle: NonNullable<SedaQueue["owner"]>): SedaQueue {
    const free = this.#queues.get(name)?.find(({ owner }) => owner === undefined || owner.id === bundle.id);
    const queue = free ?? this.#create(name);
    if (!name.startsWith("vm:")) queue.owner = { id: bundle.id, name: bundle.name };
    return queue;
  }

  /** The sender's own queue of that name, or else the only one. */
  find(name: string, bundleId: number): SedaQueue {
    const all = this.#queues.get(name) ?? [];
    const own = all.find(({ owner }) => owner?.id === bundleId);
    if (own || all.length < 2) return own ?? all[0] ?? this.#create(name);
    const message = `${name} is consumed in several bundles. Use vm: for a queue that they share.`;
    throw javaError("SedaConsumerNotAvailableException", message);
  }

  /** Frees the queues that a bundle's new revision does not consume, so that its sends find the bundle that does. */
  release(bundleId: number, isClaimed: (queue: SedaQueue) => boolean): void {
    for (const [name, all] of this.#queues) {
      const left = all.find((queue) => queue.owner?.id === bundleId && queue.takers.size === 0 && !isClaimed(queue));
      if (!left) continue;
      left.owner = undefined;
      const others = all.filter((queue) => queue !== left);
      if (others.length === 0) continue;
      this.#queues.set(name, others);
      for (const entry of left.entries) {
        left.remove(entry);
        others[0]!.add(entry);
      }
    }
  }

  /**
   * Frees an uninstalled bundle's queues for the next that consumes them, without what that bundle itself left in
   * memory.
   */
  forget(bundleId: number): void {
    for (const [name, all] of this.#queues) {
      if (name.startsWith("vm:")) continue;
      for (const queue of all) {
        if (queue.owner?.id === bundleId) queue.owner = undefined;
        if (queue.owner) continue;
        for (const entry of queue.entries) if (entry.senderId === bundleId) queue.remove(entry);
      }
      const kept = all.filter(({ owner, entries, takers }) => owner !== undefined || entries.size + takers.size > 0);
      if (kept.length > 0) this.#queues.set(name, kept);
      else this.#queues.delete(name);
    }
  }

  #create(name: string): SedaQueue {
    const queue = new SedaQueue(name);
    this.#queues.set(name, [...(this.#queues.get(name) ?? []), queue]);
    return queue;
  }
}
