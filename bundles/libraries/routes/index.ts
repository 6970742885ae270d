// The route model and its builder, imported as "caravanserai/routes". Everything here is plain data.
export type * from "./exchange.ts";
export type * from "./unit.ts";
export type * from "./model.ts";
export * from "./merge.ts";
export {
  body,
  constant,
  exchangeProperty,
  expression,
  header,
  jsonpath,
  method,
  simple,
  tokenize,
  variable,
  xpath,
} from "./builder/expressions.ts";
export type { Computed, Condition, Source, TokenizeOptions, Typed } from "./builder/expressions.ts";
export type * from "./builder/options.ts";
export * from "./builder/rest.ts";
export * from "./builder/starts.ts";
export type { Block } from "./builder/body-types.ts";
export type { Steps } from "./builder/steps.ts";
