// AMQP 1.0's frames and its mapping of JMS, for the broker's connector and for the client.
export * from "./addresses.ts";
export * from "./composites.ts";
export * from "./conditions.ts";
export * from "./frames.ts";
export * from "./messages.ts";
export * from "./types.ts";
