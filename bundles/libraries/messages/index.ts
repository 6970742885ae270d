// What brokers and their clients share: messages, their destinations, selectors, and a message's stored form.
export * from "./codec.ts";
export * from "./destination.ts";
export * from "./message.ts";
export * from "./property-names.ts";
export { compileSelector, type Selector } from "./selector/index.ts";
export { converted } from "./selector/operations.ts";
