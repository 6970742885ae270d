// Helpers that the container and the shipped bundles share, imported as "caravanserai/internal".
// They are not part of the public API, and change without notice.
export { default as Fifo } from "denque";
export { claimFolder } from "../home/lock.ts";
export { callerPlace } from "../loader/stacks.ts";
export * from "./addresses.ts";
export * from "./backoff.ts";
export * from "./bag.ts";
export * from "./bounded.ts";
export * from "./budget.ts";
export * from "./charsets.ts";
export * from "./clock.ts";
export * from "./connections.ts";
export * from "./decoding.ts";
export * from "./errors.ts";
export * from "./failures.ts";
export * from "./files.ts";
export * from "./idle-timer.ts";
export * from "./mutex.ts";
export * from "./open-files.ts";
export * from "./properties.ts";
export * from "./read-options.ts";
export * from "./secrets.ts";
export * from "./shortages.ts";
export * from "./text.ts";
export * from "./units.ts";
export * from "./weigh.ts";
export * from "./xml.ts";
export { LOG_LEVELS } from "../api/log.ts";
