import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { flowClock, forgetOldest, isOutage, type Timer } from "caravanserai/internal";
import { isTrue, javaError, materialize } from "caravanserai/values";
import type { Strategy } from "../beans/strategies.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import type { Awaitable } from "../spi/site.ts";
import type { StepSite } from "../spi/step.ts";
import { OPEN, PARKED, QUEUED, SENDING } from "../state/group-table.ts";
import { GroupWriter, type GroupKeeper, type OutsideRepository } from "../state/group-writer.ts";
import type { Group, Groups } from "../state/groups.ts";
import { captureMessage } from "../state/stored-message.ts";
import type { AggregateOptions } from "./aggregate-options.ts";
import { Merger, type Completion, type Verdict } from "./group-merger.ts";
import { GroupSender } from "./group-sender.ts";

/** So many stored groups are merged again before the step starts. The rest follow while it runs, if they must. */
const REVIEWED_AT_START = 1000;
const REVIEWS_BETWEEN_YIELDS = 256;
const MOST_DUE_AT_ONCE = 10_000;
/** Finding what is due reads every row, so a large table is read less often. */
const ROWS_PER_MILLISECOND_OF_PAUSE = 10_000;

export interface AggregatorSettings {
  readonly options: AggregateOptions;
  readonly strategy: Strategy;
  readonly completion: Completion;
  readonly flow: Flow;
  readonly concurrency: number;
}

/** Where the messages are kept, if not in the journal or in memory alone. */
export interface Keeping {
  readonly outside?: OutsideRepository;
  readonly keeper?: GroupKeeper;
}

/** Takes a property or a header by which a route or a strategy asks for completion. */
export function takeSignal(x: RouteExchange, name: string): boolean {
  const value = x.property(name) ?? x.headers.get(name);
  const asked = value !== undefined && isTrue(value);
  if (asked && !x.properties.delete(name)) x.headers.delete(name);
  return asked;
}

/** The copy of a message that goes into a group. */
export function inputOf(x: RouteExchange): RouteExchange {
  const input = x.copy();
  input.body = materialize(input.body);
  for (const name of ["CamelRedelivered", "CamelRedeliveryCounter", "CamelRedeliveryMaxCounter"])
    input.headers.delete(name);
  return input;
}

/** One revision of an `aggregate` step: it puts messages in groups, and decides when those are complete. */
export class Aggregator {
  readonly #site: StepSite;
  readonly #settings: AggregatorSettings;
  readonly #groups: Groups;
  readonly #writer: GroupWriter | undefined;
  readonly #keeper: GroupKeeper | undefined;
  readonly #merger: Merger;
  readonly #sender: GroupSender;
  #timer: Timer | undefined;
  #timerDue = Infinity;
  #interval: Timer | undefined;
  #batchCount = 0;

  constructor(site: StepSite, settings: AggregatorSettings, groups: Groups, { outside, keeper }: Keeping = {}) {
    const { strategy, completion, options } = settings;
    this.#site = site;
    this.#settings = settings;
    this.#groups = groups;
    if (groups.journal || outside) this.#writer = new GroupWriter(groups, outside, (group) => this.#dropIfEmpty(group));
    this.#keeper = keeper ?? this.#writer;
    const merging = { strategy, completion, eager: options.eagerCheckCompletion, route: site.route };
    this.#merger = new Merger(groups, merging, (group) => this.#writer?.read(group) ?? []);
    this.#sender = new GroupSender(site, groups, {
      ...settings,
      load: (row) => this.#merger.inTurn(() => this.#load(row)),
      remove: (group, unflushed) => this.#remove(group, unflushed),
      due: (time) => this.#wakeAt(time),
    });
  }

  /** Takes over the groups of the revision or the process before. */
  async start(): Promise<void> {
    const { deployment, scope } = this.#site;
    const { table, owner } = this.#groups;
    const { completionInterval, forceCompletionOnStop } = this.#settings.options;
    scope.own("aggregation", () => this.#stop());
    owner.resolve = (action, row) => this.#resolve(action, row);
    deployment.resumers.push(() => {
      this.#sender.sendWaiting();
      this.#wakeAt(table.nextDue());
    });
    const comesByItself = (state: number, row: number): boolean =>
      state === OPEN ? Boolean(completionInterval) || table.due[row]! < Infinity : state !== PARKED;
    deployment.busyChecks.push(() => table.rows(comesByItself, 1).length > 0);
    deployment.backlogs.push(() => table.sum((row) => table.size[row]!));
    if (forceCompletionOnStop) deployment.flushers.push(() => this.#completeForStop());
    if (this.#writer) this.#sender.countCrashes();
    const unsent = table.rows((state) => state !== OPEN);
    for (const row of unsent) table.tries[row] = 0;
    this.#sender.enqueue(unsent);
    if (completionInterval) this.#startInterval(completionInterval);
    await this.#reviewOpenGroups();
  }

  add(x: RouteExchange, key: string): Wait {
    const input = inputOf(x);
    const sendComplete = (rows: readonly number[]): unknown => {
      if (rows.length === 0) return undefined;
      return this.#settings.options.parallelProcessing
        ? this.#sender.enqueue(rows)
        : this.#sender.sendNow(rows, x.unit);
    };
    x.unit.acted = true;
    const taking = this.#merger.inTurn(() => this.#take(x, input, key));
    return after(undefined, () => andThen(taking, sendComplete));
  }

  /** For another container to build them again from their stored messages. */
  dropGroups(): void {
    for (const group of [...this.#groups.loaded]) this.#groups.remove(group);
    this.#sender.clear();
  }

  /** Returns the rows of the groups that this message completes. */
  #take(x: RouteExchange, input: RouteExchange, key: string): Awaitable<number[]> {
    const groups = this.#groups;
    x.unit.throwIfAborted();
    if (groups.closedKeys.has(key))
      throw javaError("ClosedCorrelationKeyException", `The correlation key "${key}" has been closed.`);
    if (takeSignal(x, "CamelAggregationCompleteAllGroups")) return this.#completeAll("force");
    const completesAll = takeSignal(input, "CamelAggregationCompleteAllGroupsInclusive");
    const encode = this.#keeper && captureMessage(input);
    this.#trim();
    const known = groups.findOpen(key);
    const group =
      known === undefined ? groups.open(this.#site.engine.store.stamp(flowClock.now()), key) : groups.get(known);
    const accept = (verdict: Verdict): number[] => {
      groups.table.size[group.row]!++;
      groups.table.lastAt[group.row] = flowClock.now();
      if (encode) this.#keeper!.add(group, encode, x);
      return this.#completedBy(x, group, verdict, known === undefined, completesAll);
    };
    const refuse = (error: unknown): number[] => {
      const discards = this.#settings.options.discardOnAggregationFailure && !isOutage(error);
      if (discards) this.#complete(group.row, "failure");
      if (discards || known === undefined) this.#discard(group);
      if (discards) return [];
      throw error;
    };
    let merging: Awaitable<Verdict>;
    try {
      merging = andThen(this.#merger.refresh(group), () =>
        this.#merger.merge(group, input, groups.table.size[group.row]! + 1),
      );
    } catch (error) {
      return refuse(error);
    }
    return merging instanceof Promise ? merging.then(accept, refuse) : accept(merging);
  }

  #completedBy(x: RouteExchange, { row }: Group, verdict: Verdict, isNew: boolean, completesAll: boolean): number[] {
    const { options } = this.#settings;
    const others = isNew && options.completionOnNewCorrelationGroup ? this.#completeAll("force", row) : [];
    if (verdict.reason) return [...others, this.#complete(row, verdict.reason)];
    this.#setTimeout(row, verdict.timeout, 0);
    if (options.completionFromBatchConsumer) this.#batchCount++;
    const batchEnds = this.#batchCount > 0 && this.#batchCount >= Number(x.property("CamelBatchSize") ?? Infinity);
    if (batchEnds) this.#batchCount = 0;
    return batchEnds || completesAll ? [...others, ...this.#completeAll(batchEnds ? "consumer" : "force")] : others;
  }

  #load(row: number): Awaitable<Group> {
    this.#trim();
    const group = this.#groups.get(row);
    return andThen(this.#merger.refresh(group), () => group);
  }

  #trim(): void {
    this.#groups.trim((group) => {
      if (group.unwritten.length > 0) this.#site.engine.store.requireRoom(group.bytes);
      this.#writer!.save(group);
    });
  }

  #complete(row: number, reason: string): number {
    const { closedKeys, table } = this.#groups;
    const limit = this.#settings.options.closeCorrelationKeyOnCompletion;
    if (limit !== undefined) closedKeys.add(this.#groups.keyOf(row));
    if (limit && limit > 0) forgetOldest(closedKeys, limit);
    table.complete(row, reason);
    return row;
  }

  #completeAll(reason: string, except?: number): number[] {
    const open = this.#groups.table.rows((state, row) => state === OPEN && row !== except);
    return open.map((row) => this.#complete(row, reason));
  }

  #remove(group: Group, unflushed: boolean): unknown {
    const removing = this.#keeper?.remove(group, unflushed);
    this.#groups.remove(group);
    return removing;
  }

  /** For a removal that nobody waits for. If it fails, the group is found again at the next start. */
  #discard(group: Group): void {
    const removing = this.#remove(group, false);
    if (removing instanceof Promise)
      removing.catch((error: unknown) => this.#site.log.warn(error, "A group stays stored"));
  }

  #dropIfEmpty(group: Group): void {
    const { table } = this.#groups;
    // Not at once, since the step may be in the middle of this group.
    queueMicrotask(() =>
      this.#inBackground(() => {
        if (this.#groups.has(group) && table.size[group.row] === 0 && table.state[group.row] === OPEN)
          this.#discard(group);
      }),
    );
  }

  #inBackground(work: () => unknown): void {
    const run = async (): Promise<unknown> => this.#merger.inTurn(() => this.#site.scope.closed || work());
    run().catch((error: unknown) => this.#site.log.error(error, "The groups of route %s", this.#site.routeId));
  }

  #setTimeout(row: number, timeout: number | undefined, elapsed: number): void {
    if (!timeout || timeout < 0) return;
    const due = flowClock.monotonic() + timeout - elapsed;
    this.#groups.table.due[row] = due;
    this.#wakeAt(due);
  }

  #wakeAt(due: number): void {
    if (due >= this.#timerDue || this.#site.scope.closed) return;
    const pause = this.#groups.table.end / ROWS_PER_MILLISECOND_OF_PAUSE;
    this.#timer?.cancel();
    this.#timerDue = due;
    this.#timer = flowClock.after(Math.ceil(Math.max(due - flowClock.monotonic(), pause)), () => {
      this.#timerDue = Infinity;
      if (!this.#site.deployment.paused) this.#inBackground(() => this.#sendDue());
    });
  }

  #sendDue(): void {
    const { table } = this.#groups;
    const now = flowClock.monotonic();
    const due = table.rows((_state, row) => table.due[row]! <= now, MOST_DUE_AT_ONCE);
    due.sort((first, second) => table.due[first]! - table.due[second]!);
    try {
      for (const row of due) {
        const timedOut = table.state[row] === OPEN;
        if (timedOut) this.#complete(row, "timeout");
        if (timedOut && this.#settings.options.discardOnCompletionTimeout) this.#discard(this.#groups.get(row));
        else table.state[row] = QUEUED;
      }
    } finally {
      this.#sender.enqueue(due.filter((row) => table.state[row] === QUEUED));
      this.#wakeAt(table.nextDue());
    }
  }

  /** A redeploy must not put the end of a long interval off, so the first is counted from the oldest group. */
  #startInterval(interval: number): void {
    const { table } = this.#groups;
    const [oldest] = table.rows((state) => state === OPEN);
    const waited = oldest === undefined ? 0 : Math.max(0, flowClock.now() - table.id[oldest]! / 1000);
    const tick = (): void => {
      this.#interval = flowClock.after(interval, tick);
      this.#inBackground(() => this.#sender.enqueue(this.#completeAll("interval")));
    };
    this.#interval = flowClock.after(interval - waited, tick);
  }

  #completeForStop(): void {
    const { deployment, route } = this.#site;
    const end = deployment.begin(this.#site.createExchange(), route);
    const completeAll = async (): Promise<void> => {
      const rows = await this.#merger.inTurn(() => this.#completeAll("force"));
      await this.#sender.sendNow(rows);
    };
    void completeAll().finally(end);
  }

  /** This revision may complete groups by other rules than the one that opened them. */
  async #reviewOpenGroups(): Promise<void> {
    const { table } = this.#groups;
    const { completion, options } = this.#settings;
    const open = table.rows((state) => state === OPEN);
    for (const row of open) table.due[row] = Infinity;
    const rest = open.splice(REVIEWED_AT_START);
    for (const row of open) await this.#review(row);
    if (completion.needsMessages) {
      void this.#reviewInBackground(rest);
      return;
    }
    for (const row of rest) {
      const isFull = table.size[row]! >= (options.completionSize || Infinity);
      this.#applyVerdict(row, { reason: isFull ? "size" : undefined, timeout: options.completionTimeout });
    }
  }

  async #reviewInBackground(rows: readonly number[]): Promise<void> {
    const { table } = this.#groups;
    const { scope, log, routeId } = this.#site;
    for (const [index, row] of rows.entries()) {
      if (index % REVIEWS_BETWEEN_YIELDS === 0) await yieldToEventLoop();
      if (scope.closed) return;
      try {
        await this.#merger.inTurn(() => (table.state[row] === OPEN ? this.#review(row) : undefined));
      } catch (error) {
        log.error(error, "Route %s cannot merge the stored group %s", routeId, table.id[row]);
      }
    }
  }

  async #review(row: number): Promise<void> {
    this.#trim();
    const group = this.#groups.get(row);
    const verdict = await this.#merger.refresh(group);
    if (!group.result) return this.#discard(group);
    this.#applyVerdict(row, verdict ?? { timeout: await this.#settings.completion.timeout(group.result) });
  }

  #applyVerdict(row: number, { reason, timeout }: Verdict): void {
    // A clock that was set back must not lengthen the wait beyond the timeout.
    if (!reason) this.#setTimeout(row, timeout, Math.max(0, flowClock.now() - this.#groups.table.lastAt[row]!));
    else this.#sender.enqueue([this.#complete(row, reason)]);
  }

  async #resolve(action: "replay" | "purge", row: number): Promise<void> {
    const { table } = this.#groups;
    const id = table.id[row];
    const group = await this.#merger.inTurn(() => {
      const state = table.state[row];
      if (table.id[row] !== id || (state !== OPEN && state !== PARKED)) return undefined;
      if (this.#site.deployment.paused)
        throw new Error(`The bundle of route ${this.#site.routeId} is changing. Try again in a moment.`);
      if (state === OPEN) this.#complete(row, "force");
      this.#sender.unpark(row);
      // So that a stale place in the line cannot send it first.
      if (action === "purge") table.state[row] = SENDING;
      return this.#groups.get(row);
    });
    if (!group) return;
    await (action === "purge" ? this.#remove(group, false) : this.#sender.sendNow([row]));
    await this.#site.engine.store.flushed();
  }

  async #stop(): Promise<void> {
    const groups = this.#groups;
    groups.owner.resolve = undefined;
    this.#timer?.cancel();
    this.#interval?.cancel();
    this.#sender.clear();
    await this.#writer?.saveAll();
    // The next revision merges them with its own strategy.
    if (groups.journal) for (const { row } of groups.loaded) groups.unload(row);
  }
}
