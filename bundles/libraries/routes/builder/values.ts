import type { AggregateFunction, ExchangeFunction } from "../exchange.ts";

/** Milliseconds, or text such as `"5s"` or a `{{placeholder}}`. */
export type Duration = number | string;
/** A number, or a `{{placeholder}}`. */
export type Count = number | `${string}{{${string}}}${string}`;
/** A function, an object with an `aggregate` method, or the name of a service or `#class:`. */
export type Strategy = AggregateFunction | { aggregate: AggregateFunction } | string;
/** The name of a bean or a service, or the object or function itself. */
export type Bean = string | ExchangeFunction | object;
