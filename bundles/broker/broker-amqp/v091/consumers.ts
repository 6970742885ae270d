import { randomUUID } from "node:crypto";
import {
  bodyBytes,
  type ConsumerOptions,
  type Delivery,
  type Destination,
  type Message,
} from "caravanserai/activemq-broker";
import { FRAME_OVERHEAD, refusal, wholeOf, type Fields } from "caravanserai/amqp-codec";
import { MOST_CONSUMERS, MOST_UNSETTLED } from "../limits.ts";
import type { ChannelEnd, Client } from "./client.ts";
import { selectorIn } from "./exchange.ts";
import { encodedPropertiesOf, originOf } from "./messages.ts";
import { contentForQpid, SENDER } from "./qpid/messages.ts";
import { declaredOf, type Subscriber } from "./queues.ts";

export const DIRECT_REPLY_TO = "amq.rabbitmq.reply-to";

export interface Held {
  readonly tag: number;
  readonly delivery: Delivery;
  readonly subscriber: Subscriber;
}

/** One channel's consumers, and the messages that it has yet to settle. */
export class Consumers {
  readonly #channel: ChannelEnd;
  readonly #client: Client;
  readonly #byTag = new Map<string, Subscriber>();
  readonly #getters = new Map<string, Subscriber>();
  readonly #all = new Set<Subscriber>();
  #held = new Map<number, Held>();
  #delivered = 0;
  #prefetch = 0;
  #channelPrefetch = 0;
  #paused = false;
  #replies: Destination | undefined;
  #flowing = true;

  constructor(channel: ChannelEnd, client: Client) {
    this.#channel = channel;
    this.#client = client;
  }

  qos({ size, count, global }: Fields<"basic.qos">): void {
    if (size !== 0) throw refusal("NOT_IMPLEMENTED", "A prefetch size is not supported; give a prefetch count.");
    if (global) this.#channelPrefetch = count;
    else this.#prefetch = count;
    this.regulate();
  }

  get flowing(): boolean {
    return this.#flowing;
  }

  get mayWrite(): boolean {
    return this.#flowing && !this.#client.wire.full;
  }

  setFlowing(flowing: boolean): void {
    this.#flowing = flowing;
    this.regulate();
  }

  replyQueue(): string {
    if (!this.#replies)
      throw refusal(
        "PRECONDITION_FAILED",
        `Consume from ${DIRECT_REPLY_TO} on this channel before asking for replies there.`,
      );
    return this.#replies.name;
  }

  consume({ queue: written, consumer, noAck, noLocal, exclusive, arguments: table }: Fields<"basic.consume">): string {
    const {
      connection,
      topology: { queues },
    } = this.#client;
    const tag = consumer || `amq.ctag-${randomUUID()}`;
    if (this.#byTag.has(tag)) throw refusal("NOT_ALLOWED", `The consumer tag '${tag}' is in use on this channel.`);
    const direct = written === DIRECT_REPLY_TO;
    if (direct) this.#replies ??= connection.createTemporary("temp-queue", `${written}.${randomUUID()}`);
    const name = direct ? this.replyQueue() : written;
    const info = queues.existing(name, connection);
    if (
      exclusive
        ? queues.consumersOf(info) > 0
        : queues.subscribersOf(name).some((other) => other.active && other.exclusive)
    ) {
      throw refusal("ACCESS_REFUSED", `The queue '${name}' is in exclusive use.`);
    }
    const subscriber = this.#subscribe(
      info,
      { tag, noAck, exclusive, active: true },
      {
        prefetch: this.#prefetch || MOST_UNSETTLED,
        exclusive: exclusive || declaredOf(info)?.["x-single-active-consumer"] === "true",
        priority: wholeOf(table.get("x-priority")) || 0,
        selector: selectorIn(table),
        onMessage: (delivery) => {
          const isOwn = noLocal && delivery.message.extras?.get(SENDER) === connection.id;
          if (isOwn) delivery.ack();
          else this.#deliver(subscriber, delivery);
        },
      },
    );
    this.#byTag.set(tag, subscriber);
    if (this.#paused) subscriber.consumer.pause();
    return tag;
  }

  cancel(tag: string): void {
    const subscriber = this.#byTag.get(tag);
    if (!subscriber) return;
    this.#byTag.delete(tag);
    subscriber.active = false;
    subscriber.consumer.pause();
    if (subscriber.holding === 0) this.#end(subscriber);
  }

  get(name: string, noAck: boolean): void {
    const info = this.#client.topology.queues.existing(name, this.#client.connection);
    const subscriber =
      (noAck ? undefined : this.#getters.get(name)) ??
      this.#subscribe(info, { tag: "", noAck, exclusive: false, active: false }, {});
    if (!noAck) this.#getters.set(name, subscriber);
    const delivery = subscriber.consumer.pull();
    if (!delivery || !this.#deliver(subscriber, delivery, Math.max(0, info.depth - info.inFlight - 1)))
      this.#channel.send("basic.get-empty");
    if (subscriber.holding === 0) this.#end(subscriber);
  }

  /** Forgets and returns what an ack or a nack of this tag settles. */
  take(tag: number, multiple: boolean): Held[] {
    const last = this.#held.get(tag);
    if (!last && !(multiple && tag === 0)) throw refusal("PRECONDITION_FAILED", `unknown delivery tag ${tag}`);
    const taken = multiple ? [] : [last!];
    for (const held of multiple ? this.#held.values() : []) if (taken.push(held) && held === last) break;
    for (const held of taken) this.#held.delete(held.tag);
    if (this.#paused) this.regulate();
    return taken;
  }

  /** Undoes `take`, for a rollback. */
  restore(taken: readonly Held[]): void {
    this.#held = new Map(
      [...taken, ...this.#held.values()].sort((one, other) => one.tag - other.tag).map((held) => [held.tag, held]),
    );
  }

  settled(taken: readonly Held[]): void {
    for (const { subscriber } of taken) if (--subscriber.holding === 0 && !subscriber.active) this.#end(subscriber);
  }

  regulate(): void {
    const pause = !this.mayWrite || (this.#channelPrefetch > 0 && this.#held.size >= this.#channelPrefetch);
    if (pause === this.#paused) return;
    this.#paused = pause;
    for (const { consumer } of this.#byTag.values()) consumer[pause ? "pause" : "resume"]();
  }

  close(lost: boolean, stopping: boolean): void {
    for (const subscriber of this.#all) this.#end(subscriber, lost, !stopping);
    this.#held.clear();
    if (this.#replies) this.#client.connection.deleteTemporary(this.#replies);
  }

  #subscribe(
    { kind, name }: Destination,
    how: Pick<Subscriber, "tag" | "noAck" | "exclusive" | "active">,
    options: ConsumerOptions,
  ): Subscriber {
    const client = this.#client;
    if (client.consumers >= MOST_CONSUMERS)
      throw refusal("RESOURCE_ERROR", `A connection may have ${MOST_CONSUMERS} consumers.`);
    const consumer = client.connection.consume({
      ...options,
      destination: { kind, name },
      onClosed: () => this.#evicted(subscriber),
    });
    const subscriber: Subscriber = { ...how, queue: name, consumer, holding: 0 };
    client.consumers++;
    this.#all.add(subscriber);
    client.topology.queues.join(subscriber);
    return subscriber;
  }

  #evicted(subscriber: Subscriber): void {
    if (subscriber.active && this.#client.hearsCancels)
      this.#channel.send("basic.cancel", { consumer: subscriber.tag, noWait: true });
    this.#end(subscriber, false, false);
  }

  #end(subscriber: Subscriber, lost = false, mayEndQueue = true): void {
    if (!this.#all.delete(subscriber)) return;
    if (subscriber.active) this.#byTag.delete(subscriber.tag);
    if (this.#getters.get(subscriber.queue) === subscriber) this.#getters.delete(subscriber.queue);
    subscriber.active = false;
    subscriber.consumer.close(lost);
    this.#client.consumers--;
    this.#client.topology.queues.leave(subscriber, mayEndQueue && subscriber.tag !== "");
  }

  /** Sends a copy that the client does not settle, to a browser. */
  show(consumer: string, message: Message): void {
    const { properties, body } = this.#contentOf(message);
    if (!this.#fitsFrame(properties)) return;
    const fields = { consumer, tag: ++this.#delivered, ...originOf(message) };
    this.#client.sendContent(this.#channel.id, "basic.deliver", fields, properties, body);
  }

  #contentOf(message: Message): { properties: Buffer; body: Buffer } {
    if (this.#client.isQpid) return contentForQpid(message);
    return { properties: encodedPropertiesOf(message), body: bodyBytes(message.body) };
  }

  /** A content header cannot be split, and a client drops its connection over a frame that is too large. */
  #fitsFrame(properties: Buffer): boolean {
    return properties.length + 12 + FRAME_OVERHEAD <= this.#client.frameMax;
  }

  /** `messages` is what a get leaves in the queue. */
  #deliver(subscriber: Subscriber, delivery: Delivery, messages?: number): boolean {
    const client = this.#client;
    const { message, redelivered } = delivery;
    const { properties, body } = this.#contentOf(message);
    if (!this.#fitsFrame(properties)) {
      delivery.reject(
        `Its properties take ${properties.length} bytes, and an AMQP 0-9-1 client accepts frames of ${client.frameMax}.`,
      );
      return false;
    }
    const { exchange, key } = originOf(message);
    const tag = ++this.#delivered;
    const id = this.#channel.id;
    if (messages === undefined)
      client.sendContent(
        id,
        "basic.deliver",
        { consumer: subscriber.tag, tag, redelivered, exchange, key },
        properties,
        body,
      );
    else client.sendContent(id, "basic.get-ok", { tag, redelivered, exchange, key, messages }, properties, body);
    if (subscriber.noAck) delivery.ack();
    else {
      subscriber.holding++;
      this.#held.set(tag, { tag, delivery, subscriber });
    }
    this.regulate();
    return true;
  }
}
