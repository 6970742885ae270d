import { Mutex, weigh } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { Strategy } from "../beans/strategies.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen, ignore, repeat } from "../runtime/flow.ts";
import type { RoutePlace } from "../runtime/places.ts";
import { Unit } from "../runtime/unit.ts";
import type { Awaitable } from "../spi/site.ts";
import { tracing } from "../spi/tracing.ts";
import type { Group, Groups } from "../state/groups.ts";
import { decodeMessage } from "../state/stored-message.ts";

/** What `weigh` counts for an exchange apart from its body. A group keeps one, and little of each further one. */
const EXCHANGE_BYTES = weigh(null);
const FURTHER_MESSAGE_BYTES = 128;

export interface Completion {
  /** It has an expression, so it cannot be judged by a group's size and age alone. */
  readonly needsMessages: boolean;
  /** Why a group of this size is complete, judged by this exchange. */
  reason(x: RouteExchange, size: number): Awaitable<string | undefined>;
  timeout(x: RouteExchange): Awaitable<number | undefined>;
}

export interface Verdict {
  readonly reason?: string | undefined;
  readonly timeout?: number | undefined;
}

export interface MergeSettings {
  readonly strategy: Strategy;
  readonly completion: Completion;
  /** Tests the incoming message for completion, not the merged one. */
  readonly eager: boolean;
  readonly route: RoutePlace;
}

/** Runs an `aggregate`'s strategy, on new messages and on stored ones. */
export class Merger {
  readonly #groups: Groups;
  readonly #settings: MergeSettings;
  readonly #read: (group: Group) => Awaitable<Uint8Array[]>;
  readonly #mutex = new Mutex();
  /** Tasks that have had to wait, and have not ended. */
  #waiting = 0;
  /** An open group must not keep its messages' units, and through them their sources' deliveries. */
  readonly #noUnit = new Unit();

  constructor(groups: Groups, settings: MergeSettings, read: (group: Group) => Awaitable<Uint8Array[]>) {
    this.#groups = groups;
    this.#settings = settings;
    this.#read = read;
  }

  /** A strategy that waits must not be overtaken by the next message. One that does not costs no promise. */
  inTurn<T>(work: () => Awaitable<T>): Awaitable<T> {
    if (this.#waiting > 0) return this.#queue(work);
    const result = work();
    if (!(result instanceof Promise)) return result;
    result.catch(ignore);
    return this.#queue(() => result);
  }

  #queue<T>(task: () => Awaitable<T>): Promise<T> {
    this.#waiting++;
    return this.#mutex.run(task).finally(() => this.#waiting--);
  }

  merge(group: Group, input: RouteExchange, size: number): Awaitable<Verdict> {
    const { strategy, eager } = this.#settings;
    const bytes =
      size === 1 ? weigh(input.body) : group.bytes + weigh(input.body) - EXCHANGE_BYTES + FURTHER_MESSAGE_BYTES;
    return andThen(eager ? this.#judge(input, size) : undefined, (early) =>
      andThen(strategy.aggregate(group.result, input), (result) => {
        if (!result) {
          const message = "The aggregation strategy returned nothing. It must return one of the exchanges.";
          throw javaError("CamelExchangeException", message);
        }
        input.unit = this.#noUnit;
        input.enclosing = undefined;
        result.unit = this.#noUnit;
        result.trace = tracing.tracer?.merge(group.result?.trace, input.trace);
        group.result = result;
        this.#groups.weigh(group, bytes);
        return early ?? this.#judge(result, size);
      }),
    );
  }

  /** Merges a stale group's messages again. One that has none left gets no result. */
  refresh(group: Group): Awaitable<Verdict | undefined> {
    if (!group.stale) return undefined;
    return andThen(this.#read(group), (messages) => {
      const unwritten = group.unwritten;
      let verdict: Verdict = {};
      let merged = 0;
      group.result = undefined;
      const mergeNext = (): Awaitable<boolean> => {
        if (merged === messages.length) return false;
        const input = decodeMessage(messages[merged++]!);
        input.route = this.#settings.route;
        return andThen(this.merge(group, input, merged), (latest) => {
          verdict = latest;
          return true;
        });
      };
      return andThen(repeat(mergeNext), () => {
        // A message may have been taken back, or written, while the strategy waited.
        if (group.unwritten !== unwritten) return this.refresh(group);
        group.stale = false;
        this.#groups.table.size[group.row] = messages.length;
        return verdict;
      });
    });
  }

  #judge(x: RouteExchange, size: number): Awaitable<Verdict> {
    const { completion } = this.#settings;
    x.properties.set("CamelAggregatedSize", size);
    return andThen(completion.reason(x, size), (reason) =>
      andThen(completion.timeout(x), (timeout) => ({ reason, timeout })),
    );
  }
}
