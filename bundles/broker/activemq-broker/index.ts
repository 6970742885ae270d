export type * from "./api/admin.ts";
export type * from "./api/configuration.ts";
export * from "./api/destination.ts";
export * from "./api/message.ts";
export * from "./api/session.ts";
export { decodeMessage, MessageEncoder } from "./core/codec.ts";
export { compileSelector, type Selector } from "./selector/index.ts";
export { needs, start } from "./activator.ts";
