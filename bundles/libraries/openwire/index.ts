// ActiveMQ's wire protocol, for both ends of a connection.
export * from "./framing.ts";
export * from "./messages.ts";
export * from "./structures.ts";
