// Messaging spans, by the semantic conventions.
import { SpanKind, type Attributes, type Context } from "@opentelemetry/api";
import type { TracedMessage } from "caravanserai/camel-core";
import { serverAttributes } from "./servers.ts";
import type { SpanDescription } from "./spans.ts";
import { spanContextIn } from "./trace.ts";

function describe(operation: "send" | "process", message: TracedMessage): { name: string; attributes: Attributes } {
  const { system, broker, destination, template, temporary, id, correlationId } = message;
  return {
    name: temporary ? operation : `${operation} ${template ?? destination}`,
    attributes: {
      ...serverAttributes(broker),
      "messaging.system": system,
      "messaging.operation.name": operation,
      "messaging.operation.type": operation,
      "messaging.destination.name": destination,
      "messaging.destination.template": template === destination ? undefined : template,
      "messaging.destination.temporary": temporary || undefined,
      "messaging.message.id": id,
      "messaging.message.conversation_id": correlationId,
    },
  };
}

export function sendSpan(message: TracedMessage): SpanDescription {
  return { ...describe("send", message), kind: SpanKind.PRODUCER };
}

/**
 * The conventions ask for a link to the message's context. It is the parent too, so that a queue does not end a trace.
 */
export function processSpan(message: TracedMessage, parent: Context): SpanDescription {
  const context = spanContextIn(parent);
  return { ...describe("process", message), kind: SpanKind.CONSUMER, links: context ? [{ context }] : [] };
}
