import { isProblem, messageOf } from "caravanserai";
import { formatDestination, isTemporary, type Destination, type Message } from "caravanserai/activemq-broker";
import type { Consumer, Inlet, Outcome } from "caravanserai/camel-core";
import { refuse, type Link, type Outgoing, type Received, type ReceiveOptions } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";
import { Binding, SOURCE_MESSAGE } from "./binding.ts";
import type { Settings } from "./options.ts";
import { destinationOf } from "./settings.ts";
import { PendingSends } from "./transaction.ts";

export async function consume(link: Link, options: ReceiveOptions, settings: Settings, inlet: Inlet): Promise<Consumer> {
  const binding = new Binding(settings);
  const fixedReplyTo = settings.replyTo === undefined ? undefined : destinationOf(settings.replyTo);

  function replyAddress({ replyTo, destination }: Message): Destination | undefined {
    const address = settings.disableReplyTo ? undefined : (fixedReplyTo ?? replyTo);
    const loops = address?.name === destination.name && address.kind === destination.kind;
    return loops && !settings.replyToSameDestinationAllowed ? undefined : address;
  }

  function replyOf(x: Exchange, request: Message, to: Destination): Outgoing {
    const reply = binding.write(x, to);
    reply.message.correlationId = (settings.useMessageIDAsCorrelationID ? undefined : request.correlationId) || request.id;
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
      return refuse(received, error);
    }
    x.unit.resources.set(SOURCE_MESSAGE, message);
    if (replyTo) x.pattern = "InOut";
    const pending = settings.transacted ? new PendingSends(x, link) : undefined;
    let replying: Promise<void> | undefined;
    let settling = false;

    async function finish(): Promise<void> {
      // A temporary queue may be gone, which would fail the whole transaction; so its reply follows the commit.
      if (pending && replyTo && !isTemporary(replyTo)) pending.add(replyOf(x, message, replyTo));
      if (pending) await pending.commit(received);
      if (replyTo && (!pending || isTemporary(replyTo))) await (replying ?? sendReply(x, message, replyTo));
      if (!pending) received.ack();
    }

    function settle({ status, error }: Outcome): unknown {
      settling = true;
      if (status !== "done") {
        pending?.rollback();
        return refuse(received, error, status);
      }
      if (!pending && !replyTo) return received.ack();
      return finish().catch((failure: unknown) => {
        inlet.log.warn("Message %s was routed, but its %s failed: %s", message.id, pending ? "commit" : "reply", messageOf(failure));
        refuse(received, failure);
      });
    }

    // A step has taken a hold: the reply need not wait for it, and neither need the next message.
    function routed(): void {
      if (settling || x.exception !== undefined) return;
      if (replyTo && !pending) (replying = sendReply(x, message, replyTo)).catch(() => undefined);
      received.hold();
    }

    const running = inlet.run(x, settle);
    if (running) void running.then(routed);
    else routed();
  }

  const subscription = await link.subscribe(options, inlet, route);
  return { redelivers: true, resume: () => subscription.resume(), pause: (reason) => subscription.pause(reason === "suspend") };
}
