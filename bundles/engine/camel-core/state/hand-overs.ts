// Work that waits in seda:, wireTap or resequence for a source that cannot deliver again, and is kept in the journal for it.
import type { Scope } from "caravanserai";
import { CrashCounts, DEFAULT_RETRY, fateOf, Outages, type Outcome } from "caravanserai/delivery";
import { clock, Fifo, isOutage, messageOf } from "caravanserai/internal";
import { dropKey, type DurableMap } from "caravanserai/journal";
import { DetachedWork } from "../runtime/detached.ts";
import type { Route } from "../runtime/route.ts";
import { DONE } from "../runtime/unit.ts";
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
  /** How many it must be able to have at once, if that is more than usual. */
  readonly needs?: number;
  /** A message that fails has further tries before it is parked. */
  readonly retries?: boolean;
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
  /** Where there are workers: the messages that this process has under way, each with the end of its claim. */
  readonly #claims = new Map<number, () => void>();
  #registered = false;
  readonly #whenGone = new Map<number, () => void>();
  #resumed = 0;
  /** After an outage one message tests the target before the rest follow. */
  #probes = false;
  #scheduled = false;

  constructor(store: RouteStore, name: string) {
    this.name = name;
    this.#store = store;
    this.#messages = store.stateOf("hand-over", name);
    // Among several processes only one with a taker keeps the list, and learns when it changes.
    if (!store.neighbours.exist) this.#readWaiting();
  }

  #readWaiting(): void {
    this.#waiting.clear();
    for (const key of this.#messages.keys()) {
      const id = Number(key);
      if (!this.#claims.has(id)) this.#waiting.push(id);
      this.#store.seen(id);
    }
    if (this.#waiting.isEmpty() || this.#crashes) return;
    const map = this.#store.map<number>(`hand-over-crashes/1 ${this.name}`);
    this.#crashes = new CrashCounts({ map, flushed: () => this.#store.flushed() });
    void this.#crashes.open();
  }

  /** Another process has left a message, or any number, to whoever takes from this queue. */
  hear(id: number | undefined, afterCrash = false): void {
    if (!this.hasTaker) return;
    if (id === undefined) this.#readWaiting();
    else this.#waiting.push(id);
    if (afterCrash) this.#crashes?.watch();
    this.wake();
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
    if (this.#store.neighbours.exist && !this.hasTaker) return Array.from(this.#messages.keys(), Number);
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
    dropKey(this.#messages, String(id));
    this.#release(id);
    const action = this.#whenGone.get(id);
    this.#whenGone.delete(id);
    action?.();
  }

  /** Runs the action once the message is done, parked, discarded or moved: within the same write to the journal. */
  whenGone(id: number, action: () => void): void {
    if (this.#messages.has(String(id))) this.#whenGone.set(id, action);
    else action();
  }

  move(id: number, to: HandOverQueue): void {
    to.post(id, this.read(id)!);
    this.delete(id);
  }

  attach(taker: HandOverTaker): void {
    const { neighbours } = this.#store;
    if (neighbours.exist && !this.hasTaker) this.#readWaiting();
    this.#takers.add(taker);
    taker.scope.own("hand-overs", () => {
      this.#takers.delete(taker);
      taker.route.ctx!.setCondition(this.#topic, undefined);
      if (this.#takers.size > 0) return;
      this.#outages.clear();
      this.#probes = false;
      this.#crashes?.close();
      this.#crashes = undefined;
      neighbours.announce({ kind: "hand-over", queue: this.name });
    });
    this.wake();
  }

  /** Stores a message that is under way in this process. */
  write(id: number, message: Buffer): void {
    const { neighbours } = this.#store;
    this.#put(id, message);
    if (neighbours.exist) this.#claims.set(id, neighbours.hold(`${this.name} ${id}`));
  }

  /** Stores a message, and puts it in line for a try. */
  post(id: number, message: Buffer): void {
    this.#put(id, message);
    this.#enqueue(id);
  }

  #put(id: number, message: Buffer): void {
    if (!this.#registered) this.#store.register("hand-over", this.name);
    this.#registered = true;
    this.#messages.set(String(id), message);
  }

  #enqueue(id: number): void {
    const { neighbours } = this.#store;
    this.#release(id);
    neighbours.announce({ kind: "hand-over", queue: this.name, id });
    if (this.hasTaker || !neighbours.exist) this.#waiting.push(id);
    this.wake();
  }

  /** False if it is under way, here or in another process. */
  #claim(id: number): boolean {
    const { neighbours } = this.#store;
    if (!neighbours.exist) return true;
    const release = this.#claims.has(id) ? undefined : neighbours.claim(`${this.name} ${id}`);
    if (release) this.#claims.set(id, release);
    return release !== undefined;
  }

  #release(id: number): void {
    if (this.#claims.size === 0) return;
    this.#claims.get(id)?.();
    this.#claims.delete(id);
  }

  /** For a message that was done before it had to be written. */
  passed(id: number): void {
    if (this.#outages.any) this.#outages.ended(String(id), DONE);
    this.#probes = false;
  }

  /** Removes, parks or tries again a stored message whose try has ended. */
  settle(id: number, work: DetachedWork, outcome: Outcome): void {
    if (outcome.status === "aborted") return this.#enqueue(id);
    if (outcome.status !== "outage" || !isOutage(outcome.error)) {
      if (this.#outages.any) this.#outages.ended(String(id), outcome);
      if (outcome.status !== "done" && [...this.#takers].some(({ retries }) => retries)) {
        this.#release(id);
        return this.#blamed(id, work, outcome);
      }
      this.#probes = false;
      this.#tries.delete(id);
      if (outcome.status === "done") this.delete(id);
      else this.#parkStored(id, work, outcome.error);
      return;
    }
    this.#release(id);
    const tried = describeTry(work.x, outcome.error);
    this.#probes = !tried.computed;
    this.#outages.interrupted(outcome.error, {
      ...tried,
      key: String(id),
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

  /** Uses one of its tries. An outage has passed its error handler by, so it has had none there. */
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
    const most = Math.max(MOST_RESUMED, taker.needs ?? 0);
    while (!this.#waiting.isEmpty() && !this.paused && this.#resumed < (this.#probes ? 1 : most)) {
      const id = this.#waiting.shift()!;
      try {
        this.#resume(id, taker);
      } catch (error) {
        // The journal could not be read, as when no file descriptor is left.
        this.#release(id);
        this.#waiting.unshift(id);
        taker.route.log.warn("A stored message of %s cannot be read: %s", this.name, messageOf(error));
        clock.after(1000, () => this.wake(), { background: true });
        return;
      }
    }
  }

  #resume(id: number, taker: HandOverTaker): void {
    const key = String(id);
    if (!this.#claim(id)) return;
    const message = this.#messages.get(key);
    if (!message) return this.#release(id);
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
    if (!message) return this.#release(id);
    this.park(id, message, work, error);
    this.delete(id);
    work.route.deployment.engine.traffic.failedUnits++;
  }
}
