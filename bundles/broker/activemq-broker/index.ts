export * from "caravanserai/messages";
export type * from "./api/admin.ts";
export * from "./api/configuration.ts";
export { DEAD_LETTER_CAUSE, DEAD_LETTER_QUEUE, isDeadLetter, ORIGINAL_MESSAGE, originsOf } from "./api/origins.ts";
export * from "./api/session.ts";
export { needs, start } from "./activator.ts";
export { routeExtras } from "./parked.ts";
