// Work that waits in seda:, wireTap or resequence for a source that cannot deliver again, and is kept in the journal for it.
import type { Scope } from "caravanserai";
import { CrashCounts, DEFAULT_RETRY, fateOf, Outages, type Outcome } from "caravanserai/delivery";
import { clock, Fifo, isOutage, messageOf } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import { DetachedWork } from "../runtime/detached.ts";
import type { Route } from "../runtime/route.ts";
import { describeTry } from "../sources/supervised.ts";
import type { RouteStore } from "./store.ts";
import { decodeMessage } from "./stored-message.ts";

/** How many stored messages are read back and under way at once. */
const MOST_RESUMED = 100;

export interface ParkedHandOver {
  /** The name of the queue that it goes back to. */
  readonly queue: string;
  readonly route: string;
  readonly cause: string;
  readonly parkedAt: number;
  readonly message: Buffer;
}

/** A running step that works off a queue's stored messages. */
export interface HandOverTaker {
  readonly route: Route;
  readonly scope: Scope;
  ready(): boolean;
  resume(work: DetachedWork): void;
}

export function parkedHandOvers(store: RouteStore): DurableMap<ParkedHandOver> {
  return store.map("parked-hand-overs/1");
}

/** The stored hand-overs to one step or one seda: queue. It outlasts the revisions that feed it and work it off. */
export class HandOverQueue {
  readonly name: string;
  readonly #store: RouteStore;
  readonly #messages: DurableMap<Buffer>;
  /** The ids of those that are not under way. */
  readonly #waiting = new Fifo<number>();
  readonly #takers = new Set<HandOverTaker>();
  readonly #outages = new Outages(() => this.#outagesChanged());
  /** Only for messages that an earlier process left, which may be why it ended. */
  #crashes: CrashCounts | undefined;
  /** The tries that messages have used by meeting an outage alone. */
  readonly #tries = new Map<number, number>();
  #resumed = 0;
  /** After an outage one message tests the target before the rest follow. */
  #probes = false;
  #scheduled = false;

  constructor(store: RouteStore, name: string) {
    this.name = name;
    this.#store = store;
    this.#messages = store.stateOf("hand-over", name);
    for (const id of this.#messages.keys()) {
      this.#waiting.push(Number(id));
      store.seen(Number(id));
    }
    if (this.#waiting.isEmpty()) return;
    const map = store.map<number>(`hand-over-crashes/1 ${name}`);
    this.#crashes = new CrashCounts({ map, flushed: () => store.flushed() });
    void this.#crashes.open();
  }

  get size(): number {
    return this.#messages.size;
  }

  /** Its target is unwell, so a new message goes to the disk without a try. */
  get paused(): boolean {
    return this.#outages.paused;
  }

  get busy(): boolean {
    return !this.#waiting.isEmpty() && !this.#probes && this.#taker() !== undefined;
  }

  get hasTaker(): boolean {
    return this.#takers.size > 0;
  }

  /** The ids of the messages that wait while no running step takes from it. */
  untaken(): number[] {
    return this.hasTaker ? [] : this.#waiting.toArray().filter((id) => this.#messages.has(String(id)));
  }

  /** Whether it is what the other queue was, in another bundle: a running step of the same name takes from it. */
  succeeds(other: HandOverQueue): boolean {
    return [...this.#takers].some(({ route }) => {
      const { name: bundle } = route.deployment.bundle;
      return this.name.startsWith(`${bundle}/`) && other.name.endsWith(this.name.slice(bundle.length));
    });
  }

  read(id: number): Buffer | undefined {
    return this.#messages.get(String(id));
  }

  delete(id: number): void {
    this.#messages.delete(String(id));
  }

  move(id: number, to: HandOverQueue): void {
    to.write(id, this.read(id)!);
    this.delete(id);
    to.enqueue(id);
  }

  attach(taker: HandOverTaker): void {
    this.#takers.add(taker);
    taker.scope.own("hand-overs", () => {
      this.#takers.delete(taker);
      taker.route.ctx!.setCondition(this.#topic, undefined);
      if (this.#takers.size > 0) return;
      this.#outages.clear();
      this.#probes = false;
      this.#crashes?.close();
      this.#crashes = undefined;
    });
    this.wake();
  }

  write(id: number, message: Buffer): void {
    if (this.#messages.size === 0) this.#store.register("hand-over", this.name);
    this.#messages.set(String(id), message);
  }

  /** Puts a stored message in line for a try. */
  enqueue(id: number): void {
    this.#waiting.push(id);
    this.wake();
  }

  /** Removes, parks or tries again a message whose try has ended. Unless it is done, it must have been written. */
  settle(id: number, work: DetachedWork, outcome: Outcome): void {
    const key = String(id);
    if (outcome.status === "aborted") return this.enqueue(id);
    if (outcome.status !== "outage" || !isOutage(outcome.error)) {
      if (this.#outages.any) this.#outages.ended(key, outcome);
      this.#probes = false;
      this.#tries.delete(id);
      if (outcome.status === "done") this.#messages.delete(key);
      else this.#parkStored(id, work, outcome.error);
      return;
    }
    const tried = describeTry(work.x, outcome.error);
    this.#probes = !tried.computed;
    this.#outages.interrupted(outcome.error, {
      ...tried,
      key,
      waitAside: () => this.wake(),
      settle: (judged) => (judged.status === "failed" ? this.#blamed(id, work, judged) : this.#retryFirst(id)),
    });
  }

  /** Lists a message as parked. It goes to this queue when it is replayed. */
  park(id: number, message: Buffer, { x, route }: DetachedWork, error: unknown): void {
    const cause = route.watch.mask(messageOf(error));
    const routeId = x.failedAt?.route.id ?? route.id;
    const parked = { queue: this.name, route: routeId, cause, parkedAt: clock.now(), message };
    parkedHandOvers(this.#store).set(String(id), parked);
    route.log.warn("A message of route %s is parked as hand-over:%s; parked:list shows it.", routeId, id);
  }

  /** Resumes waiting messages, in a later turn so that a drain's or a source's own run is not entered again. */
  wake(): void {
    if (this.#scheduled || this.#waiting.isEmpty()) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#resumeWaiting();
    });
  }

  get #topic(): string {
    return `hand-overs to ${this.name.slice(this.name.indexOf("/") + 1)}`;
  }

  #taker(): HandOverTaker | undefined {
    return [...this.#takers].find((taker) => taker.ready());
  }

  #retryFirst(id: number): void {
    const first = this.#waiting.peekFront();
    if (first !== undefined && id < first) this.#waiting.unshift(id);
    else this.#waiting.push(id);
    this.wake();
  }

  /** An outage has passed its error handler by, so it has had no tries yet. */
  #blamed(id: number, work: DetachedWork, outcome: Outcome): void {
    const tries = (this.#tries.get(id) ?? 0) + 1;
    this.#probes = false;
    if (fateOf(outcome, tries, DEFAULT_RETRY) === "park") {
      this.#tries.delete(id);
      this.#parkStored(id, work, outcome.error);
    } else {
      this.#tries.set(id, tries + (outcome.uncountedTries ?? 0));
      clock.after(DEFAULT_RETRY.delay(tries), () => this.#retryFirst(id), { background: true });
    }
    this.wake();
  }

  #outagesChanged(): void {
    const { reason, note } = this.#outages;
    for (const { route } of this.#takers) {
      const text = (reason ?? note) && route.watch.mask(`They wait in the journal: ${reason ?? note}`);
      route.ctx!.setCondition(this.#topic, text, reason ? "outage" : "note");
    }
    this.wake();
  }

  #resumeWaiting(): void {
    const taker = this.#taker();
    if (!taker) return;
    while (!this.#waiting.isEmpty() && !this.paused && this.#resumed < (this.#probes ? 1 : MOST_RESUMED)) {
      const id = this.#waiting.shift()!;
      try {
        this.#resume(id, taker);
      } catch (error) {
        // The journal could not be read, as when no file descriptor is left.
        this.#waiting.unshift(id);
        taker.route.log.warn("A stored message of %s cannot be read: %s", this.name, messageOf(error));
        clock.after(1000, () => this.wake(), { background: true });
        return;
      }
    }
  }

  #resume(id: number, taker: HandOverTaker): void {
    const key = String(id);
    const message = this.#messages.get(key);
    if (!message) return;
    const { route } = taker;
    const x = decodeMessage(message);
    x.route = route;
    x.visit = { deployment: route.deployment, outer: undefined };
    x.unit.detached = true;
    x.unit.redelivers = true;
    x.unit.acknowledgesInJournal = true;
    const work = new DetachedWork(x, route);
    const crashes = this.#crashes?.watching ? this.#crashes : undefined;
    this.#resumed++;
    work.onEnd((outcome) => {
      this.#resumed--;
      crashes?.ended(key);
      this.settle(id, work, outcome);
      this.wake();
    });
    if (crashes) this.#resumeWatched(key, work, taker, crashes);
    else taker.resume(work);
  }

  #resumeWatched(key: string, work: DetachedWork, taker: HandOverTaker, crashes: CrashCounts): void {
    const error = crashes.failureOf(key, `the stored message ${key}`);
    if (error) return work.end({ status: "failed", error });
    const run = (): Promise<void> =>
      new Promise((resolve) => {
        if (work.x.unit.aborted) {
          crashes.ended(key);
          return resolve();
        }
        work.onEnd(() => resolve());
        taker.resume(work);
      });
    void crashes.guard(key, run);
  }

  #parkStored(id: number, work: DetachedWork, error: unknown): void {
    const message = this.#messages.get(String(id));
    if (!message) return;
    this.park(id, message, work, error);
    this.#messages.delete(String(id));
    work.route.deployment.engine.traffic.failedUnits++;
  }
}
