import { clock, hasSiblings } from "caravanserai/internal";
import { formatDestination, type Destination } from "caravanserai/activemq-broker";
import { javaError, tracing, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Link, Outgoing } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";
import { Binding, tracedDestination } from "./binding.ts";
import { markDeadLetter } from "./dead-letter.ts";
import type { Settings } from "./options.ts";
import { outboxEntry } from "./outbox.ts";
import { destinationOf } from "./settings.ts";
import { sendAtCommit } from "./transaction.ts";

/** Past this many unconfirmed sends, `useAsyncSend` waits too. */
const MOST_UNCONFIRMED = 1000;

export function keepsReplyAddress(settings: Settings): boolean {
  return !settings.disableReplyTo && (settings.preserveMessageQos || settings.explicitQosEnabled);
}

export function produce(
  link: Link,
  destination: Destination,
  settings: Settings,
  site: RunningSite,
  binding = new Binding(settings),
): Processor {
  const replyTo = settings.replyTo === undefined ? undefined : destinationOf(settings.replyTo);
  let unconfirmed = 0;

  function targetOf({ headers }: Exchange): Destination {
    const name = headers.get("CamelJmsDestinationName") ?? headers.get("CamelJmsDestination");
    if (name === undefined || name === null) return destination;
    // It is meant for this send alone.
    headers.delete("CamelJmsDestinationName");
    headers.delete("CamelJmsDestination");
    return destinationOf(String(name), destination.kind);
  }

  async function request(x: Exchange, outgoing: Outgoing): Promise<void> {
    const { message } = outgoing;
    const timeout = Number(x.headers.get("CamelJmsRequestTimeout") ?? settings.requestTimeout);
    const { correlationId } = message;
    if (message.expiration === 0 && timeout > 0 && !settings.disableTimeToLive)
      message.expiration = clock.now() + timeout;
    const how = {
      timeout,
      replyTo,
      // Every worker of a group reads the queue.
      exclusive: settings.replyToType === "Exclusive" && !hasSiblings,
      byMessageId: settings.useMessageIDAsCorrelationID,
    };
    await x.flushed();
    const reply = await link.request(outgoing, how);
    if (!reply)
      throw javaError(
        "org.apache.camel.ExchangeTimedOutException",
        `No reply from ${formatDestination(message.destination)} within ${timeout} ms. If no reply is meant to come, send one-way (pattern="InOnly").`,
      );
    binding.read(x, reply);
    if (correlationId !== undefined) x.headers.set("JMSCorrelationID", correlationId);
  }

  function sendWithoutWaiting(x: Exchange, sent: Promise<void>): void {
    const release = x.unit.hold(true);
    const done = (error?: unknown): void => {
      unconfirmed--;
      release(error);
    };
    unconfirmed++;
    sent.then(() => done(), done);
  }

  /** The embedded broker takes a send at once, or refuses it. The engine waits for the disk later, once for all sends. */
  function sendNow(x: Exchange, outgoing: Outgoing): Promise<void> | void {
    const sent = link.embedded ? link.accept(outgoing) : link.send(outgoing);
    if (sent === undefined) return x.unit.wrote();
    return settings.useAsyncSend && unconfirmed < MOST_UNCONFIRMED ? sendWithoutWaiting(x, sent) : sent;
  }

  function send(x: Exchange, outgoing: Outgoing): Promise<void> | void {
    const scope = x.sendScope;
    if (scope) return sendAtCommit(x, scope, link, outgoing);
    const flushing = link.embedded ? undefined : x.flushed();
    return flushing ? flushing.then(() => sendNow(x, outgoing)) : sendNow(x, outgoing);
  }

  function dispatch(x: Exchange, target: Destination): unknown {
    const outgoing = binding.write(x, target);
    const { message } = outgoing;
    if (x.pattern === "InOut" && !settings.disableReplyTo) {
      return site.awaitReply(x, formatDestination(message.destination), request(x, outgoing));
    }
    markDeadLetter(x, message, link);
    if (keepsReplyAddress(settings)) {
      const header = x.headers.get("JMSReplyTo");
      message.replyTo = header ? destinationOf(String(header)) : replyTo;
    }
    if (settings.includeSentJMSMessageID) {
      message.id = link.nextId();
      x.headers.set("JMSMessageID", message.id);
    }
    const outbox = x.transaction?.outbox;
    if (!outbox) return send(x, outgoing);
    link.check(outgoing);
    return outbox(outboxEntry(link, outgoing));
  }

  return (x) => {
    const target = targetOf(x);
    if (!tracing.tracer) return dispatch(x, target);
    return tracing.tracer.send(x, tracedDestination(link, target), () => dispatch(x, target));
  };
}
