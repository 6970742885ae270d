export * from "caravanserai/messages";
export type * from "./api/admin.ts";
export type * from "./api/configuration.ts";
export * from "./api/session.ts";
export { needs, start } from "./activator.ts";
