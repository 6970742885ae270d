// What a body or header may hold, how it converts, and the errors that Java would raise about it.
export * from "./body.ts";
export * from "./compare.ts";
export * from "./convert.ts";
export * from "./declared-class.ts";
export * from "./date-reading.ts";
export * from "./dates.ts";
export * from "./decoding.ts";
export * from "./exceptions.ts";
export * from "./items.ts";
export * from "./java-regexp.ts";
export * from "./parameters.ts";
export * from "./parsed.ts";
export * from "./patterns.ts";
export * from "./reading.ts";
export * from "./storable.ts";
export * from "./text.ts";
export * from "./web.ts";
export { isOutage, isPermanent, Outage, permanent, type OutageDetails } from "caravanserai/internal";
