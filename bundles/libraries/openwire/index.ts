// ActiveMQ's wire protocol, for both ends of a connection.
export * from "./framing.ts";
export * from "./messages.ts";
export { Reader } from "./reader.ts";
export * from "./structures.ts";
export { Writer } from "./writer.ts";
