import { flag, text, type Values } from "caravanserai";
import type { AggregateFunction } from "caravanserai/routes";
import { isNothing, materialize } from "caravanserai/values";
import { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, awaitable, type Wait } from "../runtime/flow.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Awaitable, Site } from "../spi/site.ts";
import { methodNames } from "./invoke.ts";

/** Camel's AggregationStrategy. */
export interface Strategy {
  aggregate(result: RouteExchange | undefined, next: RouteExchange): Awaitable<RouteExchange | undefined>;
  /** Gives the result its final form. */
  onCompletion?(result: RouteExchange): unknown;
}

const GROUPED = "CamelGroupedExchange";

function grouping(
  valueOf: (x: RouteExchange) => unknown,
  finish: (values: unknown[]) => unknown = (values) => values,
  holderOf = (x: RouteExchange): RouteExchange => x,
): Strategy {
  return {
    aggregate(result, next) {
      const holder = result ?? holderOf(next);
      if (!result || !holder.properties.has(GROUPED)) holder.properties.set(GROUPED, []);
      const value = valueOf(next);
      if (!isNothing(value)) (holder.properties.get(GROUPED) as unknown[]).push(value);
      return holder;
    },
    onCompletion(result) {
      if (result.properties.has(GROUPED)) result.body = finish(result.properties.get(GROUPED) as unknown[]);
      result.properties.delete(GROUPED);
    },
  };
}

/** The first branch that failed, even if that was handled, stays the result. */
export const useLatest: Strategy = {
  aggregate: (result, next) => (result?.handled && next.exception === undefined ? result : next),
};
export const useOriginal: Strategy = { aggregate: (result, next) => result ?? next };
export const groupedBodies = grouping((x) => materialize(x.body));
export const groupedExchanges = grouping(
  (x) => x,
  undefined,
  (x) => Object.assign(new RouteExchange(null, x.unit), { route: x.route, pattern: x.pattern }),
);

export function joinedText(delimiter: string): Strategy {
  return grouping(
    (x) => (isNothing(x.body) ? null : x.text()),
    (texts) => texts.join(delimiter),
  );
}

export const STRATEGY_OPTIONS = {
  aggregationStrategy: text({
    doc: "A bean that merges messages.",
    aliases: ["strategyRef", "aggregationStrategyRef"],
  }),
  aggregationStrategyMethodName: text({
    doc: "The bean's method that merges two bodies.",
    aliases: ["strategyMethodName"],
  }),
  aggregationStrategyMethodAllowNull: flag({
    doc: "Calls that method for the first message too.",
    aliases: ["strategyMethodAllowNull"],
  }),
};

function adapt(bean: unknown, options: Values<typeof STRATEGY_OPTIONS>): Strategy {
  if (typeof bean === "function")
    return {
      aggregate: (result, next) =>
        awaitable((bean as AggregateFunction)(result, next)) as Awaitable<RouteExchange | undefined>,
    };
  const names = methodNames(Object(bean) as object);
  if (options.aggregationStrategyMethodName === undefined && names.includes("aggregate")) return bean as Strategy;
  const name = options.aggregationStrategyMethodName ?? (names.length === 1 ? names[0]! : "");
  if (!names.includes(name))
    throw routeInvalid(`The strategy "${options.aggregationStrategy}" has no method "${name || "aggregate"}".`);
  const merge = (bean as Record<string, (soFar: unknown, next: unknown) => unknown>)[name]!.bind(bean);
  return {
    aggregate(result, next) {
      if (!result && !options.aggregationStrategyMethodAllowNull) return next;
      return andThen(awaitable(merge(result?.body ?? null, materialize(next.body))), (body) =>
        Object.assign(result ?? next, body === undefined ? {} : { body }),
      );
    },
  };
}

export async function strategyOf(site: Site, options: Values<typeof STRATEGY_OPTIONS>): Promise<Strategy | undefined> {
  if (options.aggregationStrategy === undefined) return undefined;
  const bean = await site.bean(options.aggregationStrategy);
  return site.running ? adapt(bean(), options) : useLatest;
}

/** Makes what the strategy gives for an exchange and a second one the exchange's own message. */
export function mergeInto(x: RouteExchange, resource: RouteExchange | undefined, strategy: Strategy): Wait {
  return after(undefined, () =>
    andThen(strategy.aggregate(x, resource!), (result) =>
      after(result && strategy.onCompletion?.(result), () => x.adopt(result ?? x)),
    ),
  );
}
