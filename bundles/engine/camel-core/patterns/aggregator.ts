import { forgetOldest, messageOf } from "caravanserai/internal";
import type { Strategy } from "../beans/strategies.ts";
import type { StepSite } from "../spi/step.ts";
import { admit } from "../runtime/admission.ts";
import type { GroupKeeper } from "../runtime/deployment.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { attempt, type Flow } from "../runtime/step-node.ts";
import { Unit } from "../runtime/unit.ts";
import type { GroupInfo } from "../spi/admin.ts";
import type { Outcome } from "../spi/component.ts";
import type { Awaitable } from "../spi/site.ts";
import {
  captureMessage,
  decodeMessage,
  journalAggregations,
  type AggregationRepository,
} from "../state/aggregations.ts";
import { GroupLedger, handedOver, newGroup, type Group, type Ledger } from "../state/groups.ts";
import { javaError, isTrue, materialize } from "caravanserai/values";
import type { AggregateOptions } from "./aggregate-options.ts";

const RETRY_PAUSE_MS = 5000;
const MAX_TRIES = 4;

export interface Completion {
  /** Why a group of this size is complete, judged by this exchange. */
  reason(x: RouteExchange, size: number): Awaitable<string | undefined>;
  timeout(x: RouteExchange): Awaitable<number | undefined>;
}

export interface AggregatorSettings {
  readonly options: AggregateOptions;
  readonly strategy: Strategy;
  readonly completion: Completion;
  readonly flow: Flow;
  /** None when groups are kept only in memory. */
  readonly repository: AggregationRepository | undefined;
}

/** Takes a property or a header by which a route or a strategy asks for completion. */
export function takeSignal(x: RouteExchange, name: string): boolean {
  const asked = isTrue(x.property(name) ?? x.headers.get(name));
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

/** One `aggregate` step's groups, from their first message until their steps have succeeded. */
export class Aggregator implements GroupKeeper {
  readonly #site: StepSite;
  readonly #settings: AggregatorSettings;
  readonly #name: string;
  readonly #ledger: Ledger | undefined;
  readonly #open = new Map<string, Group>();
  /** Complete, but not yet sent with success. */
  readonly #complete = new Set<Group>();
  readonly #parked = new Set<Group>();
  /** The open and the complete ones. */
  readonly #byId = new Map<string, Group>();
  readonly #closedKeys = new Set<string>();
  /** What fell due during a pause. */
  readonly #postponed: (() => unknown)[] = [];
  #merging: Promise<unknown> | undefined;
  #batchCount = 0;
  #lastParkedFor: string | undefined;

  constructor(site: StepSite, settings: AggregatorSettings, ledger?: Ledger) {
    this.#site = site;
    this.#settings = settings;
    this.#name = `${site.deployment.bundle.name}/${site.stepId}`;
    this.#ledger = ledger ?? (settings.repository && new GroupLedger(settings.repository, this.#name));
  }

  async start(): Promise<void> {
    const { deployment, scope } = this.#site;
    const { completionInterval, forceCompletionOnStop } = this.#settings.options;
    const completeAll = (reason: string): void => {
      void andThen(
        this.#inTurn(() => this.#completeAll(reason)),
        (groups) => this.#sendAll(groups),
      );
    };
    const interval = completionInterval
      ? setInterval(() => deployment.paused || completeAll("interval"), completionInterval)
      : undefined;
    if (this.#settings.repository === journalAggregations) deployment.claimed.add(`groups of ${this.#name}`);
    scope.own("aggregation", () => this.#stop(interval));
    deployment.resumers.push(() => this.#postponed.splice(0).forEach((action) => action()));
    const isDueLater = (group: Group): boolean =>
      group.timer !== undefined || (interval !== undefined && !group.completedBy);
    deployment.busyChecks.push(() => [...this.#open.values(), ...this.#complete].some(isDueLater));
    deployment.backlogs.push(() =>
      [...this.#open.values(), ...this.#complete].reduce((sum, { size }) => sum + size, 0),
    );
    deployment.groupKeepers.push(this);
    if (forceCompletionOnStop)
      deployment.flushers.push(() => {
        void this.#sendAll(this.#completeAll("force"));
      });
    await this.#restore();
  }

  groups(): GroupInfo[] {
    const { contextId, routeId, node } = this.#site;
    return [...this.#complete, ...this.#open.values()].map((group) => {
      const { id, key, size, tries, error } = group;
      return {
        id,
        contextId,
        routeId,
        stepId: node.id,
        key: this.#site.mask(key),
        size,
        tries,
        error,
        state: stateOf(group),
      };
    });
  }

  async resolve(action: "replay" | "purge", id: string): Promise<void> {
    const group = await this.#inTurn(() => {
      const found = this.#byId.get(id);
      if (!found || stateOf(found) === "complete") return undefined;
      if (this.#site.deployment.paused)
        throw new Error(`The bundle of route ${this.#site.routeId} is changing. Try again in a moment.`);
      found.tries = 0;
      this.#parked.delete(found);
      return found.completedBy ? found : this.#close(found, "force");
    });
    if (!group) return;
    this.#showParked();
    await (action === "purge" ? this.#forget(group) : this.#send(group));
  }

  /** For another container to build them again from their stored messages. */
  dropGroups(): void {
    for (const group of [...this.#complete, ...this.#open.values()]) {
      clearTimeout(group.timer);
      group.timer = undefined;
    }
    for (const groups of [this.#complete, this.#open, this.#parked, this.#byId]) groups.clear();
    this.#showParked();
  }

  async #stop(interval: NodeJS.Timeout | undefined): Promise<void> {
    const groups = [...this.#complete, ...this.#open.values()];
    clearInterval(interval);
    for (const group of groups) clearTimeout(group.timer);
    if (this.#ledger) await this.#ledger.writeAll();
    else handedOver.put(this.#site.deployment.bundle.id, this.#name, groups);
  }

  /** Takes over the groups of the revision or the process before. */
  async #restore(): Promise<void> {
    for (const group of handedOver.take(this.#site.deployment.bundle.id, this.#name)) {
      group.timer = undefined;
      this.#byId.set(group.id, group);
      if (group.completedBy) this.#complete.add(group);
      else this.#keepOpen(group, await this.#settings.completion.timeout(group.result!));
    }
    for (const inputs of (await this.#ledger?.load()) ?? []) {
      const group = newGroup(inputs[0]!.key, inputs[0]!.group);
      const earlier = this.#open.get(group.key);
      if (earlier) this.#close(earlier, "timeout");
      let verdict: Verdict = {};
      for (const input of inputs)
        verdict = await this.#merge(group, Object.assign(decodeMessage(input.message), { route: this.#site.route }));
      group.nextIndex = inputs.at(-1)!.index + 1;
      if (verdict.reason) this.#close(group, verdict.reason);
      else this.#keepOpen(group, verdict.timeout);
    }
    const due = [...this.#complete];
    for (const group of due) group.tries = 0;
    this.#postponed.push(() => this.#sendAll(due));
  }

  /** A strategy that waits must not be overtaken by the next message. */
  #inTurn<T>(work: () => Awaitable<T>): Awaitable<T> {
    const result = this.#merging ? this.#merging.then(work) : work();
    if (!(result instanceof Promise)) return result;
    const merging: Promise<unknown> = result
      .catch(() => undefined)
      .then(() => this.#merging === merging && (this.#merging = undefined));
    this.#merging = merging;
    return result;
  }

  add(x: RouteExchange, key: string): Wait {
    const input = inputOf(x);
    return after(undefined, () =>
      andThen(
        this.#inTurn(() => this.#take(x, input, key)),
        (groups) => {
          const sending = this.#sendAll(groups);
          return this.#settings.options.parallelProcessing ? undefined : sending;
        },
      ),
    );
  }

  /** Returns the groups that this message completes. */
  #take(x: RouteExchange, input: RouteExchange, key: string): Awaitable<Group[]> {
    const { options } = this.#settings;
    if (this.#closedKeys.has(key))
      throw javaError("ClosedCorrelationKeyException", `The correlation key "${key}" has been closed.`);
    if (takeSignal(x, "CamelAggregationCompleteAllGroups")) return this.#completeAll("force");
    const completesAll = takeSignal(input, "CamelAggregationCompleteAllGroupsInclusive");
    const known = this.#open.get(key);
    const group = known ?? newGroup(key);
    const stored = this.#ledger && captureMessage(input);
    const accept = ({ reason, timeout }: Verdict): Group[] => {
      const others = !known && options.completionOnNewCorrelationGroup ? this.#completeAll("force") : [];
      if (stored) this.#ledger!.add(group, stored, x.unit);
      if (reason) return [...others, this.#close(group, reason)];
      this.#keepOpen(group, timeout);
      const batchEnds =
        options.completionFromBatchConsumer && ++this.#batchCount >= Number(x.property("CamelBatchSize") ?? Infinity);
      if (batchEnds) this.#batchCount = 0;
      return batchEnds || completesAll ? [...others, ...this.#completeAll(batchEnds ? "consumer" : "force")] : others;
    };
    if (!options.discardOnAggregationFailure) return andThen(this.#merge(group, input), accept);
    return (async () => this.#merge(group, input))().then(accept, () => {
      this.#forget(this.#close(group, "failure"));
      return [];
    });
  }

  #merge(group: Group, input: RouteExchange): Awaitable<Verdict> {
    const { strategy, completion, options } = this.#settings;
    const size = group.size + 1;
    const judge = (x: RouteExchange): Awaitable<Verdict> => {
      x.properties.set("CamelAggregatedSize", size);
      return andThen(completion.reason(x, size), (reason) =>
        andThen(completion.timeout(x), (timeout) => ({ reason, timeout })),
      );
    };
    return andThen(options.eagerCheckCompletion ? judge(input) : undefined, (early) =>
      andThen(strategy.aggregate(group.result, input), (result) => {
        if (!result)
          throw javaError(
            "CamelExchangeException",
            "The aggregation strategy returned nothing. It must return one of the exchanges.",
          );
        // An open group must not keep its messages' units, and through them their sources' deliveries.
        input.unit = result.unit = new Unit();
        group.result = result;
        group.size = size;
        return early ?? judge(result);
      }),
    );
  }

  #later(group: Group, milliseconds: number, action: () => unknown): void {
    clearTimeout(group.timer);
    const timer = (group.timer = setTimeout(() => {
      const run = (): unknown => this.#inTurn(() => group.timer === timer && void action());
      if (this.#site.deployment.paused) this.#postponed.push(run);
      else run();
    }, milliseconds));
  }

  #keepOpen(group: Group, timeout: number | undefined): void {
    this.#open.set(group.key, group);
    this.#byId.set(group.id, group);
    if (!timeout || timeout < 0) return;
    this.#later(group, timeout, () => {
      this.#close(group, "timeout");
      return this.#settings.options.discardOnCompletionTimeout ? this.#forget(group) : this.#send(group);
    });
  }

  #close(group: Group, reason: string): Group {
    const limit = this.#settings.options.closeCorrelationKeyOnCompletion;
    clearTimeout(group.timer);
    group.timer = undefined;
    group.completedBy = reason;
    this.#open.delete(group.key);
    this.#complete.add(group);
    this.#byId.set(group.id, group);
    if (limit !== undefined) this.#closedKeys.add(group.key);
    if (limit && limit > 0) forgetOldest(this.#closedKeys, limit);
    return group;
  }

  #completeAll(reason: string): Group[] {
    return [...this.#open.values()].map((group) => this.#close(group, reason));
  }

  #forget(group: Group): unknown {
    this.#complete.delete(group);
    this.#byId.delete(group.id);
    return this.#ledger?.remove(group);
  }

  #sendAll(groups: readonly Group[]): Wait {
    return groups.reduce<Wait>((wait, group) => after(wait, () => this.#send(group)), undefined);
  }

  /** The group's steps are a unit of work of their own, whose source is the repository. */
  #send(group: Group): Wait {
    if (!this.#complete.has(group)) return undefined;
    const { route, deployment } = this.#site;
    const { strategy, flow } = this.#settings;
    const output = group.result!.copy(Object.assign(new Unit(), { redelivers: true }));
    group.timer = undefined;
    Object.assign(output, { route, visit: { deployment, outer: undefined }, original: undefined });
    output.properties
      .set("CamelAggregatedSize", group.size)
      .set("CamelAggregatedCompletedBy", group.completedBy)
      .set("CamelAggregatedCorrelationKey", group.key);
    const steps: Flow = (x) =>
      after(
        attempt(() => strategy.onCompletion?.(x), x),
        () => {
          if (deployment.keepsOriginals) x.original = x.save();
          return x.halted ? undefined : flow(x);
        },
      );
    return admit(output, route, steps, (outcome) => this.#sent(group, outcome));
  }

  #sent(group: Group, outcome: Outcome): unknown {
    const { route, scope } = this.#site;
    if (scope.closed) return undefined;
    route.settled(outcome);
    if (outcome.status === "done") return this.#forget(group);
    if (!this.#complete.has(group)) return undefined;
    if (outcome.error !== undefined) group.error = this.#site.mask(messageOf(outcome.error));
    if (outcome.status !== "failed" || ++group.tries < MAX_TRIES)
      return this.#later(group, RETRY_PAUSE_MS, () => this.#send(group));
    this.#parked.add(group);
    this.#lastParkedFor = group.error;
    return this.#showParked();
  }

  #showParked(): void {
    const { ctx, route, node } = this.#site;
    const { size } = this.#parked;
    const count = size === 1 ? "1 group is" : `${size} groups are`;
    const reason = `${count} parked after ${MAX_TRIES} tries, the last with "${this.#lastParkedFor}". camel:group-list shows them.`;
    ctx.setCondition(`${node.id} of route ${route.id}`, size > 0 ? reason : undefined, "note");
  }
}

function stateOf({ completedBy, tries }: Group): GroupInfo["state"] {
  if (completedBy === undefined) return "open";
  return tries < MAX_TRIES ? "complete" : "parked";
}

interface Verdict {
  readonly reason?: string | undefined;
  readonly timeout?: number | undefined;
}
