// The route engine, and the interfaces by which other bundles extend it.
export * from "./model/shapes.ts";
export * from "./placeholders.ts";
export * from "./prepare.ts";
export * from "./spi/admin.ts";
export * from "./spi/component.ts";
export * from "./spi/extensions.ts";
export type * from "./spi/front-end.ts";
export type * from "./spi/site.ts";
export * from "./values/body.ts";
export { dateFormatter } from "./values/dates.ts";
export * from "./values/exceptions.ts";
export { escapeRegExp, javaRegExp } from "./values/patterns.ts";
export * from "./values/reading.ts";
export * from "./values/text.ts";
export * from "./activator.ts";
export { builtInClass } from "./beans/built-in-classes.ts";
export type { AggregationRepository, StoredInput } from "./state/aggregations.ts";
export type { IdempotentRepository } from "./state/keys.ts";
