import { isProblem } from "caravanserai";
import { formatDestination, isTemporary, type Destination, type Message } from "caravanserai/activemq-broker";
import { replyAtCommit, tracing, type Consumer, type Inlet, type Outcome } from "caravanserai/camel-core";
import { outcomeOf } from "caravanserai/delivery";
import { thisWorker } from "caravanserai/internal";
import type { Link, Outgoing, Received, ReceiveOptions } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";
import { Binding, tracedDestination } from "./binding.ts";
import type { Settings } from "./options.ts";
import { destinationOf } from "./settings.ts";
import { pendingSends, repliesAtCommit, type JmsSource } from "./transaction.ts";

export async function consume(
  link: Link,
  options: ReceiveOptions,
  settings: Settings,
  inlet: Inlet,
  binding = new Binding(settings),
): Promise<Consumer> {
  const fixedReplyTo = settings.replyTo === undefined ? undefined : destinationOf(settings.replyTo);

  function replyAddress({ replyTo, destination }: Message): Destination | undefined {
    const address = settings.disableReplyTo ? undefined : (fixedReplyTo ?? replyTo);
    const loops = address?.name === destination.name && address.kind === destination.kind;
    return loops && !settings.replyToSameDestinationAllowed ? undefined : address;
  }

  function replyOf(x: Exchange, request: Message, to: Destination): Outgoing {
    const reply = binding.write(x, to);
    reply.message.correlationId =
      (settings.useMessageIDAsCorrelationID ? undefined : request.correlationId) || request.id;
    reply.message.persistent = settings.replyToDeliveryPersistent;
    return reply;
  }

  /** The work is done, so a requester that has left is no reason to do it again. */
  async function sendReply(x: Exchange, request: Message, to: Destination): Promise<void> {
    try {
      await link.send(replyOf(x, request, to));
    } catch (error) {
      if (!isTemporary(to) || !isProblem(error)) throw error;
      inlet.log.warn("The reply to %s was not sent to %s: %s", request.id, formatDestination(to), error.message);
    }
  }

  function route(received: Received): void {
    const { message } = received;
    const x = inlet.createExchange();
    const replyTo = replyAddress(message);
    try {
      binding.read(x, message, received);
    } catch (error) {
      return received.settle(outcomeOf(error));
    }
    let replying: Promise<void> | undefined;
    let settling = false;
    // A temporary queue may be gone, which would fail the whole transaction; so its reply follows the commit.
    const finalSends = (): Outgoing[] => (replyTo && !isTemporary(replyTo) ? [replyOf(x, message, replyTo)] : []);
    const source: JmsSource = { jms: message, link, received, finalSends, committed: false };
    x.unit.source = source;
    x.unit.foundBy = message.id;
    if (replyTo) x.pattern = "InOut";
    x.unit.transacted = settings.transacted;
    // A reply must not leave before the work is on disk.
    x.unit.acknowledgesInJournal = link.embedded && !replyTo;
    if (settings.transacted && replyTo) pendingSends(x.unit, x.unit, link);

    function reply(to: Destination): Promise<void> | undefined {
      if (source.committed && !isTemporary(to)) return undefined;
      replying ??= sendReply(x, message, to);
      return replying;
    }
    if (replyTo) replyAtCommit(x, () => reply(replyTo));

    function settle(outcome: Outcome): void {
      settling = true;
      if (outcome.status === "done") received.ack();
      else received.settle(outcome);
    }

    // A step has taken a hold: the reply need not wait for it, and neither need the next message.
    function routed(): void {
      if (settling || x.exception !== undefined) return;
      if (replyTo && !repliesAtCommit(x.unit, link)) reply(replyTo)?.catch(() => undefined);
      received.hold();
    }

    const { destination, id, correlationId } = message;
    const traced = tracing.tracer?.process(x, { ...tracedDestination(link, destination), id, correlationId }, settle);
    const running = inlet.run(x, traced ?? settle, received);
    if (running) void running.then(routed);
    else routed();
  }

  const subscription = await link.subscribe(options, inlet, route);
  return {
    redelivers: true,
    // The broker counts only the crashes of its own process.
    countsCrashes: link.embedded && !thisWorker,
    resume: () => subscription.resume(),
    pause: (reason) => subscription.pause(reason === "suspend"),
  };
}
