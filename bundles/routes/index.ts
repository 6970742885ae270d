// The route model and its builder, imported as "caravanserai/routes". Everything here is plain data.
export type * from "./exchange.ts";
export type * from "./model.ts";
export * from "./merge.ts";
