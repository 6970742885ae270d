import { isQueue, type Consumer, type Delivery, type Message } from "caravanserai/activemq-broker";
import {
  encodeMessage,
  readAs,
  readComposite,
  refusal,
  typedComposite,
  type Composite,
  type Fields,
} from "caravanserai/amqp1-codec";
import { MOST_UNSETTLED } from "../limits.ts";
import type { Ending, LinkSession, SendingLink } from "./link.ts";
import { readSource, type Source } from "./source.ts";

const SETTLED_MODE = 1;

/** A link on which the client receives. */
export class Outbound implements SendingLink {
  readonly handle: number;
  readonly answer: Fields<"attach">;
  readonly #session: LinkSession;
  readonly #source: Source;
  readonly #consumer: Consumer | undefined;
  readonly #presettled: boolean;
  readonly #largest: number;
  /** The keys of the messages that it has given back. */
  readonly #released = new Set<number>();
  #browser: Iterator<Message | undefined> | undefined;
  #deliveryCount = 0;
  #credit = 0;
  #draining = false;

  constructor(session: LinkSession, handle: number, attach: Fields<"attach">) {
    const { connection } = session.client;
    this.#source = readSource(session.client, attach);
    const { fields, options } = this.#source;
    this.handle = handle;
    this.#session = session;
    this.#presettled = attach.senderSettleMode === SETTLED_MODE;
    this.#largest = attach.maxMessageSize || Infinity;
    this.answer = {
      source: typedComposite("source", fields),
      target: attach.target,
      initialDeliveryCount: 0,
      receiverSettleMode: attach.receiverSettleMode,
    };
    if (fields.distributionMode === "copy" && isQueue(options.destination)) {
      this.#browser = connection.browseInTurns(options.destination, options.selector, false, () => this.#browse());
      return;
    }
    this.#consumer = connection.consume({
      ...options,
      credit: 0,
      prefetch: MOST_UNSETTLED,
      onMessage: (delivery) => this.#deliver(delivery.message, delivery),
      onIdle: () => this.#endDrain(),
      onClosed: (reason) => session.detach(this, reason),
    });
  }

  attached(): void {
    this.regulate();
  }

  flow({ deliveryCount = 0, credit, drain = false, echo }: Fields<"flow">): void {
    if (credit !== undefined) this.#credit = Math.max(0, credit - ((this.#deliveryCount - deliveryCount) | 0));
    this.#draining = drain;
    this.#consumer?.setCredit(this.#credit);
    this.#browse();
    if (this.#credit === 0) this.#endDrain();
    if (echo) this.#tell(false);
  }

  regulate(): void {
    this.#consumer?.[this.#session.writable ? "resume" : "pause"]();
    this.#browse();
    if (this.#credit === 0) this.#endDrain();
  }

  /** Without an outcome, the source's default holds, and else the message counts as failed. */
  settle(delivery: Delivery, stated: Composite | undefined): void {
    const outcome = stated ?? readComposite(this.#source.fields.defaultOutcome);
    const again = this.#released.delete(delivery.key);
    if (outcome?.kind === "accepted") {
      delivery.ack();
      return;
    }
    if (outcome?.kind === "rejected") {
      delivery.reject(readAs("error", outcome.error)?.description ?? "An AMQP client rejected it.");
      return;
    }
    if (outcome?.kind === "modified" && outcome.undeliverableHere) {
      delivery.reject("An AMQP client found it undeliverable.");
      return;
    }
    if (this.#released.size >= MOST_UNSETTLED) this.#released.clear();
    this.#released.add(delivery.key);
    // Clients also release what they only prefetched, so a link's first release of a message is free.
    const failed = again || !(outcome?.kind === "released" || (outcome?.kind === "modified" && !outcome.failed));
    delivery.release({ failed, cause: "An AMQP client gave it back." });
  }

  close(how: Ending): void {
    const { connection } = this.#session.client;
    const {
      fields,
      options: { destination, subscription },
    } = this.#source;
    this.#browser = undefined;
    this.#draining = false;
    this.#consumer?.close(how === "lost");
    if (fields.dynamic) connection.deleteTemporary(destination);
    if (how === "closed" && subscription?.durable) connection.unsubscribe(subscription.name, subscription.shared);
  }

  #deliver(message: Message, delivery?: Delivery): void {
    const payload = encodeMessage(message, delivery ? delivery.count - 1 : 0);
    if (payload.length > this.#largest) {
      const cause = refusal(
        "link:message-size-exceeded",
        `A message has ${payload.length} bytes, and this link accepts ${this.#largest}.`,
      );
      delivery?.release({ failed: true, cause: cause.message });
      return this.#session.detach(this, cause);
    }
    this.#credit--;
    this.#deliveryCount = (this.#deliveryCount + 1) >>> 0;
    this.#session.transfer(this, payload, this.#presettled ? undefined : delivery, this.#presettled || !delivery);
    if (this.#presettled) delivery?.ack();
    if (this.#credit === 0) this.#endDrain();
  }

  #browse(): void {
    while (this.#browser && this.#credit > 0 && this.#session.writable) {
      const next = this.#browser.next();
      if (next.done) this.#browser = undefined;
      else if (next.value) this.#deliver(next.value);
      else return;
    }
    if (!this.#consumer && !this.#browser) this.#endDrain();
  }

  #endDrain(): void {
    if (!this.#draining || this.#session.midTransfer) return;
    this.#draining = false;
    this.#deliveryCount = (this.#deliveryCount + this.#credit) >>> 0;
    this.#credit = 0;
    this.#consumer?.setCredit(0);
    this.#tell(true);
  }

  #tell(drain: boolean): void {
    this.#session.sendFlow({ handle: this.handle, deliveryCount: this.#deliveryCount, credit: this.#credit, drain });
  }
}
