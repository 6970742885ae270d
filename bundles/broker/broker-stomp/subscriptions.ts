import { bodyBytes, type Connection, type Consumer, type Delivery, type Message } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import { escapeHeader, headerLine, invalidFrame, quote, type Frame, type Version } from "./codec.ts";
import { flagHeader, requiredHeader, wholeHeader } from "./headers.ts";
import { headersOf } from "./messages.ts";
import type { Names } from "./names.ts";

const MOST_SUBSCRIPTIONS = 10_000;
const ACK_MODES = new Set(["auto", "client", "client-individual"]);
const END = Buffer.of(0);

interface Subscription {
  /** `MESSAGE` and the headers that all its frames share. */
  readonly opening: string;
  readonly destination: string;
  readonly mode: string;
  /** Only for cumulative acks. Oldest first. */
  held: Set<Held> | undefined;
  consumer?: Consumer;
  browser?: Iterator<Message | undefined>;
}

/** A message that the client has yet to settle. */
export interface Held {
  readonly id: string;
  readonly order: number;
  readonly delivery: Delivery;
  readonly subscription: Subscription;
}

/** One connection's subscriptions, and what they have delivered. */
export class Subscriptions {
  /** An ack for something unknown may then be late or repeated rather than mistaken. */
  strayAcksExpected = false;
  readonly #wire: Wire;
  readonly #connection: Connection;
  readonly #names: Names;
  readonly #version: Version;
  readonly #byId = new Map<string, Subscription>();
  readonly #held = new Map<string, Held>();
  #delivered = 0;

  constructor(wire: Wire, connection: Connection, names: Names, version: Version) {
    this.#wire = wire;
    this.#connection = connection;
    this.#names = names;
    this.#version = version;
  }

  subscribe(frame: Frame): void {
    const { headers } = frame;
    const written = requiredHeader(frame, "destination");
    const id = this.#version === "1.0" ? (headers.get("id") ?? written) : requiredHeader(frame, "id");
    const mode = headers.get("ack") ?? "auto";
    if (!ACK_MODES.has(mode))
      throw invalidFrame(`The header "ack" must be one of ${[...ACK_MODES].join(", ")}, not ${quote(mode)}.`);
    if (this.#byId.has(id)) throw invalidFrame(`This connection already has a subscription ${quote(id)}.`);
    if (this.#byId.size >= MOST_SUBSCRIPTIONS)
      throw invalidFrame(`A connection may have ${MOST_SUBSCRIPTIONS} subscriptions.`);
    const destination = this.#names.read(written);
    const selector = headers.get("selector") || undefined;
    const opening = `MESSAGE\n${headerLine("subscription", id, this.#version)}`;
    const subscription: Subscription = {
      opening,
      destination: written,
      mode,
      held: mode === "client" ? new Set() : undefined,
    };
    this.#byId.set(id, subscription);
    if (flagHeader(frame, "browser")) {
      subscription.browser = this.#connection.browseInTurns(destination, selector, true, () =>
        this.#browse(subscription),
      );
      this.strayAcksExpected = true;
      return this.#browse(subscription);
    }
    const name = durableName(frame);
    if (name !== undefined && this.#connection.clientId === undefined)
      throw invalidFrame('A durable subscription needs the header "client-id" on CONNECT.');
    subscription.consumer = this.#connection.consume({
      destination,
      selector,
      convertStrings: true,
      subscription: name === undefined ? undefined : { name, durable: true },
      autoAck: mode === "auto",
      prefetch: wholeHeader(frame, "activemq.prefetchSize", 1) ?? wholeHeader(frame, "prefetch-count", 1),
      priority: wholeHeader(frame, "activemq.priority", -128, 127),
      exclusive: flagHeader(frame, "activemq.exclusive"),
      retroactive: flagHeader(frame, "activemq.retroactive"),
      noLocal: flagHeader(frame, "activemq.noLocal"),
      onMessage: (delivery) => this.#deliver(subscription, delivery),
      onClosed: (reason) => this.#wire.close(reason),
    });
    if (this.#wire.full) subscription.consumer.pause();
  }

  /** Naming a durable subscription deletes it too. */
  unsubscribe(frame: Frame): void {
    const name = durableName(frame);
    const written = frame.headers.get("destination");
    const id =
      frame.headers.get("id") ?? [...this.#byId].find(([, { destination }]) => destination === written)?.[0] ?? "";
    const subscription = this.#byId.get(id);
    if (subscription) {
      this.#byId.delete(id);
      this.strayAcksExpected = true;
      for (const held of this.#held.values()) if (held.subscription === subscription) this.#held.delete(held.id);
      subscription.consumer?.close();
      subscription.browser = undefined;
    }
    const deleted = name !== undefined && this.#connection.unsubscribe(name);
    if (!subscription && !deleted)
      throw invalidFrame(`This connection has no subscription ${quote(name ?? (id || (written ?? "")))}.`);
  }

  /** Forgets and returns what an ACK or NACK of this id settles. */
  take(id: string): Held[] {
    const last = this.#held.get(id) ?? this.#heldMessage(id);
    if (!last) return [];
    const earlier = last.subscription.held;
    if (!earlier) {
      this.#held.delete(last.id);
      return [last];
    }
    const taken: Held[] = [];
    this.strayAcksExpected = true;
    for (const held of earlier) {
      taken.push(held);
      earlier.delete(held);
      this.#held.delete(held.id);
      if (held === last) break;
    }
    return taken;
  }

  /** Undoes `take`, for an aborted transaction. */
  restore(taken: readonly Held[]): void {
    for (const held of taken) this.#hold(held);
    for (const subscription of new Set(taken.map((held) => held.subscription))) {
      subscription.held &&= new Set([...subscription.held].sort((one, other) => one.order - other.order));
    }
  }

  resume(): void {
    for (const subscription of this.#byId.values()) {
      subscription.consumer?.resume();
      this.#browse(subscription);
    }
  }

  /** Many clients of 1.2 still ack by message-id. */
  #heldMessage(id: string): Held | undefined {
    for (const held of this.#held.values()) if (held.delivery.message.id === id) return held;
    return undefined;
  }

  #hold(held: Held): void {
    this.#held.set(held.id, held);
    held.subscription.held?.add(held);
  }

  #deliver(subscription: Subscription, delivery: Delivery): void {
    let messageId = delivery.message.id;
    let lines = delivery.redelivered ? `redelivered:true\nJMSXDeliveryCount:${delivery.count}\n` : "";
    if (subscription.mode !== "auto") {
      const order = ++this.#delivered;
      // Before 1.2 an ack names the message, so two unsettled copies of one must differ.
      if (this.#version === "1.2") lines += `ack:${order}\n`;
      else if (this.#held.has(messageId)) messageId += `-${order}`;
      this.#hold({ id: this.#version === "1.2" ? String(order) : messageId, order, delivery, subscription });
    }
    lines += `message-id:${escapeHeader(messageId, this.#version)}\n`;
    if (delivery.firstOfGroup) lines += "JMSXGroupFirstForConsumer:true\n";
    this.#write(subscription, lines, delivery.message);
    if (this.#wire.full) subscription.consumer!.pause();
  }

  #write({ opening }: Subscription, lines: string, message: Message): void {
    const body = bodyBytes(message.body);
    this.#wire.write(
      `${opening}${lines}${headersOf(message, this.#names, this.#version)}content-length:${body.length}\n\n`,
      body,
      END,
    );
  }

  #browse(subscription: Subscription): void {
    while (subscription.browser && !this.#wire.full && this.#wire.open) {
      const next = subscription.browser.next();
      if (next.done) {
        subscription.browser = undefined;
        this.#wire.write(
          `${subscription.opening}browser:end\nmessage-id:0\n${headerLine("destination", subscription.destination, this.#version)}\n\0`,
        );
      } else if (next.value) {
        this.#write(subscription, headerLine("message-id", next.value.id, this.#version), next.value);
      } else return;
    }
  }
}

function durableName({ headers }: Frame): string | undefined {
  return (
    headers.get("activemq.subscriptionName") ??
    headers.get("activemq.subcriptionName") ??
    headers.get("durable-subscription-name")
  );
}
