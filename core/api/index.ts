// The API that bundles import as "caravanserai".
export * from "./commands.ts";
export * from "./config.ts";
export type * from "./container.ts";
export * from "./context.ts";
export * from "./deployers.ts";
export * from "./files.ts";
export * from "./log.ts";
export * from "./operations.ts";
export * from "./options.ts";
export * from "./problem.ts";
export * from "./properties.ts";
export * from "./roster.ts";
export * from "./scope.ts";
export * from "./services.ts";
export * from "./shell.ts";
export * from "./xml.ts";
export { claimFolder } from "../home/lock.ts";
export { callerPlace } from "../loader/stacks.ts";
