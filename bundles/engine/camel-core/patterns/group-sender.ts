import { CrashCounts, fateOf, outcomeOf, Outages, type Outcome, type RetryPolicy } from "caravanserai/delivery";
import { flowClock, Fifo, isOutage, messageOf } from "caravanserai/internal";
import type { Strategy } from "../beans/strategies.ts";
import { admit } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, attempt, repeat, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { Unit } from "../runtime/unit.ts";
import { describeTry } from "../sources/supervised.ts";
import type { Awaitable } from "../spi/site.ts";
import type { StepSite } from "../spi/step.ts";
import { tracing } from "../spi/tracing.ts";
import { PARKED, QUEUED, RETRYING, SENDING } from "../state/group-table.ts";
import type { Group, Groups } from "../state/groups.ts";
import { stepState } from "../state/store.ts";

const RETRY: RetryPolicy = { maximum: 3, delay: () => 5000 };

export interface SendSettings {
  readonly strategy: Strategy;
  readonly flow: Flow;
  /** How many of the groups that wait in line are in their steps at once. */
  readonly concurrency: number;
  /** Gives a group with its result, or without one if it has no message left. */
  load(row: number): Awaitable<Group>;
  remove(group: Group, unflushed: boolean): unknown;
  /** A row has been given a time to be tried again. */
  due(time: number): void;
}

/** Takes complete groups through their steps. Each is a unit of work of its own, whose source is the repository. */
export class GroupSender {
  readonly #site: StepSite;
  readonly #groups: Groups;
  readonly #settings: SendSettings;
  readonly #line = new Fifo<number>();
  readonly #outages = new Outages(() => this.#outagesChanged());
  /** Groups in memory do not outlast a crash, so they have none. */
  #crashes: CrashCounts | undefined;
  #workers = 0;
  #parked = 0;

  constructor(site: StepSite, groups: Groups, settings: SendSettings) {
    this.#site = site;
    this.#groups = groups;
    this.#settings = settings;
  }

  /** Call it before the first group is sent. */
  countCrashes(): void {
    const crashes = new CrashCounts(stepState(this.#site, "group-crashes/1"));
    this.#crashes = crashes;
    this.#site.scope.own("crash counts", () => crashes.close());
    void crashes.open();
  }

  enqueue(rows: readonly number[]): void {
    for (const row of rows) {
      this.#groups.table.state[row] = QUEUED;
      this.#groups.table.due[row] = Infinity;
      this.#line.push(row);
    }
    this.sendWaiting();
  }

  /** Sends them one after another, outside the line. `sender` is the unit that waits for them. */
  sendNow(rows: readonly number[], sender?: Unit): Wait {
    const ids = rows.map((row) => this.#groups.table.id[row]);
    let next = 0;
    return repeat(() => {
      const row = rows[next++];
      if (row === undefined || this.#site.scope.closed) return false;
      if (this.#groups.table.id[row] !== ids[next - 1]) return true;
      if (sender && (this.#outages.paused || sender.aborted)) {
        this.#line.push(row);
        this.sendWaiting();
        return true;
      }
      return andThen(this.#send(row, sender), () => true);
    });
  }

  sendWaiting(): void {
    while (this.#workers < this.#settings.concurrency && this.#maySend()) void this.#work();
  }

  /** An operator has taken a parked group in hand. */
  unpark(row: number): void {
    const { state, tries } = this.#groups.table;
    if (state[row] === PARKED) this.#parked--;
    state[row] = QUEUED;
    tries[row] = 0;
    this.#crashes?.ended(String(this.#groups.table.id[row]));
    this.#showParked();
  }

  clear(): void {
    this.#line.clear();
    this.#outages.clear();
    this.#parked = 0;
    this.#showParked();
  }

  #outagesChanged(): void {
    const { ctx, route, node } = this.#site;
    // An outage that every group meets is shown by the route, whose sources it pauses.
    const text = route.outage === undefined ? (this.#outages.reason ?? this.#outages.note) : undefined;
    const note = text && this.#site.mask(text);
    ctx.setCondition(`targets of ${node.id} of route ${route.id}`, note, "note");
    this.sendWaiting();
  }

  #maySend(): boolean {
    const { deployment, scope } = this.#site;
    return !this.#line.isEmpty() && !deployment.paused && !scope.closed && !this.#outages.paused;
  }

  async #work(): Promise<void> {
    this.#workers++;
    await repeat(() => this.#maySend() && andThen(this.#sendFromLine(this.#line.shift()!), () => true));
    this.#workers--;
    this.sendWaiting();
  }

  /** A crash in a group that a message waits for is counted by that message's source instead. */
  #sendFromLine(row: number): Wait {
    const { table } = this.#groups;
    const crashes = this.#crashes;
    if (!crashes?.watching || table.state[row] !== QUEUED) return this.#send(row);
    const id = table.id[row]!;
    const key = String(id);
    const error = crashes.failureOf(key, `the group ${key}`);
    if (error) {
      this.#failed(row, id, { status: "failed", error });
      return undefined;
    }
    const send = (): Wait => {
      if (this.#site.scope.closed || table.id[row] !== id) return undefined;
      if (!this.#site.deployment.paused) return this.#send(row);
      this.#line.unshift(row);
      return undefined;
    };
    return crashes.guard(key, send).then(() => crashes.ended(key));
  }

  /** Never throws. */
  #send(row: number, sender?: Unit): Wait {
    const { table } = this.#groups;
    if (table.state[row] !== QUEUED) return undefined;
    table.state[row] = SENDING;
    const id = table.id[row]!;
    const unreadable = (error: unknown): undefined => {
      this.#site.log.error(error, "Route %s cannot merge the stored group %s", this.#site.routeId, id);
      this.#failed(row, id, outcomeOf(error));
    };
    try {
      const loading = this.#settings.load(row);
      if (loading instanceof Promise) return loading.then((group) => this.#run(group, sender), unreadable);
      return this.#run(loading, sender);
    } catch (error) {
      return unreadable(error);
    }
  }

  #run(group: Group, sender: Unit | undefined): Wait {
    if (this.#site.scope.closed || !this.#groups.has(group)) return undefined;
    if (!group.result) return after(this.#settings.remove(group, false), () => undefined);
    const output = this.#outputOf(group, group.result);
    const { unit } = output;
    if (sender && sender.writes > sender.flushedWrites) unit.wrote();
    const settle = (outcome: Outcome): unknown => {
      const unflushed = unit.writes > unit.flushedWrites;
      if (unflushed) sender?.wrote();
      return this.#ended(group, output, outcome, unflushed);
    };
    const routing = admit(output, this.#site.route, this.#tracedSteps, settle);
    // Its source may be freed before the disk has what the steps wrote.
    return routing?.then(() => {
      if (unit.writes > unit.flushedWrites) sender?.wrote();
    });
  }

  #outputOf({ row, key }: Group, result: RouteExchange): RouteExchange {
    const { route, deployment } = this.#site;
    const { table, journal } = this.#groups;
    const output = result.copy(new Unit());
    output.unit.redelivers = true;
    // The group is removed in the same write as its steps' sends.
    output.unit.acknowledgesInJournal = journal !== undefined;
    output.route = route;
    output.visit = { deployment, outer: undefined };
    output.original = undefined;
    output.properties
      .set("CamelAggregatedSize", table.size[row])
      .set("CamelAggregatedCompletedBy", table.completedBy(row))
      .set("CamelAggregatedCorrelationKey", key);
    return output;
  }

  readonly #tracedSteps: Flow = (x) => {
    const { route, node } = this.#site;
    return tracing.tracer ? tracing.tracer.route(x, route, this.#steps, node.id) : this.#steps(x);
  };

  readonly #steps: Flow = (x) =>
    after(
      attempt(() => this.#settings.strategy.onCompletion?.(x), x),
      () => {
        if (this.#site.deployment.keepsOriginals) x.original = x.save();
        return x.halted ? undefined : this.#settings.flow(x);
      },
    );

  #ended(group: Group, output: RouteExchange, outcome: Outcome, unflushed: boolean): unknown {
    const { route, scope } = this.#site;
    const { row, id } = group;
    if (scope.closed) return undefined;
    const { status, error } = outcome;
    if (status === "outage" && isOutage(error)) {
      const tried = describeTry(output, error);
      // A target that only some groups need must not pause the route's sources.
      if (!tried.computed) route.settled(outcome);
      const settle = (judged: Outcome): void => this.#failed(row, id, judged);
      return this.#outages.interrupted(error, { ...tried, key: String(id), waitAside: () => undefined, settle });
    }
    route.settled(outcome);
    if (status !== "aborted" && this.#outages.any) this.#outages.ended(String(id), outcome);
    return status === "done" ? this.#settings.remove(group, unflushed) : this.#failed(row, id, outcome);
  }

  #failed(row: number, id: number, outcome: Outcome): void {
    const { table } = this.#groups;
    if (table.id[row] !== id || this.#site.scope.closed) return;
    if (outcome.error !== undefined) this.#groups.noteError(row, this.#site.mask(messageOf(outcome.error)));
    if (outcome.status === "outage" && this.#outages.any) {
      table.state[row] = QUEUED;
      this.#line.unshift(row);
      return this.sendWaiting();
    }
    if (outcome.status === "failed") table.tries[row]!++;
    if (fateOf(outcome, table.tries[row]!, RETRY) === "park") {
      table.state[row] = PARKED;
      table.lastAt[row] = flowClock.now();
      this.#parked++;
      return this.#showParked();
    }
    table.state[row] = RETRYING;
    table.due[row] = flowClock.monotonic() + RETRY.delay(table.tries[row]!);
    this.#settings.due(table.due[row]);
  }

  #showParked(): void {
    const { ctx, route, node } = this.#site;
    const count = this.#parked === 1 ? "1 group is" : `${this.#parked} groups are`;
    const reason = `${count} parked, the last after "${this.#groups.lastError}". parked:list and camel:group-list show them.`;
    ctx.setCondition(`${node.id} of route ${route.id}`, this.#parked > 0 ? reason : undefined, "note");
  }
}
