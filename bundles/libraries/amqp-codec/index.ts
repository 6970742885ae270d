// AMQP 0-9-1 frames, for the broker's connector and for the client of RabbitMQ.
export * from "./methods.ts";
export * from "./reader.ts";
export * from "./replies.ts";
export * from "./values.ts";
export * from "./writer.ts";
