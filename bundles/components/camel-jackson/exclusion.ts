// Gson's exclusion strategies. Objects stand for classes here, and a Map keeps its keys.
import { entriesInOrder, orderedObject } from "caravanserai/json";
import { simpleName, typesOf } from "caravanserai/values";
import { hasFields } from "./naming.ts";

/** Classes are given by their simple names. */
export interface ExclusionStrategy {
  shouldSkipField?(field: { readonly name: string; readonly declaringClass: string }): boolean;
  shouldSkipClass?(className: string): boolean;
}

const classOf = (value: unknown): string => simpleName(typesOf(value)[0]!);

/** `className` is the value's class, where the route states it. */
export function withoutExcluded(value: unknown, strategies: readonly ExclusionStrategy[], className?: string): unknown {
  const kept = (item: unknown): unknown => withoutExcluded(item, strategies);
  const isSkipped = (item: unknown): boolean =>
    item !== null && item !== undefined && strategies.some((strategy) => strategy.shouldSkipClass?.(classOf(item)));
  if (isSkipped(value)) return null;
  if (Array.isArray(value)) return value.map((item) => withoutExcluded(item, strategies, className));
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [key, kept(item)]));
  if (!hasFields(value)) return value;
  const declaringClass = className ?? classOf(value);
  const fields = entriesInOrder(value).filter(
    ([key, item]) =>
      !isSkipped(item) &&
      !strategies.some((strategy) => strategy.shouldSkipField?.({ name: String(key), declaringClass })),
  );
  return orderedObject(fields.map(([key, item]) => [String(key), kept(item)]));
}
