import { randomUUID } from "node:crypto";
import { queue, type Broker, type Connection, type Consumer, type Delivery } from "caravanserai/activemq-broker";
import { isFifo } from "./attributes.ts";
import { fault } from "./faults.ts";
import { Groups } from "./groups.ts";
import { SYSTEM } from "./messages.ts";

const MOST_INVISIBLE = 120_000;
const MOST_LAPSED = 10_000;
/** An idle consumer would keep its groups from the queue's other consumers. */
const IDLE_MS = 2000;

export type Received = readonly { readonly handle: string; readonly delivery: Delivery }[];

export interface Poll {
  readonly most: number;
  readonly visibilityMs: number;
  readonly waitMs: number;
  readonly answer: (received: Received) => void;
}

/** The one consumer behind all receives from a queue, and the messages that it keeps invisible. */
class Receiver {
  readonly #all: Receivers;
  readonly #name: string;
  readonly #consumer: Consumer;
  readonly #groups: Groups | undefined;
  readonly #invisible = new Map<string, { delivery: Delivery; timer: NodeJS.Timeout }>();
  readonly #polls = new Map<Poll, NodeJS.Timeout>();
  readonly #idle = setTimeout(() => this.#polls.size + this.#invisible.size === 0 && this.close(), IDLE_MS).unref();

  constructor(all: Receivers, connection: Connection, name: string) {
    this.#all = all;
    this.#name = name;
    this.#groups = isFifo(name) ? new Groups() : undefined;
    this.#consumer = connection.consume({
      destination: queue(name),
      prefetch: Infinity,
      credit: 0,
      onMessage: (delivery) => this.#serve(delivery),
      onClosed: () => this.close(),
    });
  }

  get parked(): number {
    return this.#groups?.parked ?? 0;
  }

  /** Returns a function that ends the wait, for a client that has gone. */
  receive(poll: Poll): () => void {
    if (this.#invisible.size >= MOST_INVISIBLE)
      throw fault(
        "OverLimit",
        `The queue ${this.#name} has ${MOST_INVISIBLE} messages that were received and not deleted.`,
      );
    const end = (): void => {
      if (this.#polls.has(poll)) this.#answer(poll, []);
    };
    this.#polls.set(poll, setTimeout(end, poll.waitMs).unref());
    this.#serve();
    if (poll.waitMs === 0) end();
    return end;
  }

  delete(handle: string): boolean {
    const delivery = this.#take(handle, false);
    delivery?.ack();
    this.#serve();
    return delivery !== undefined;
  }

  setVisibility(handle: string, ms: number): boolean {
    const held = this.#invisible.get(handle);
    if (!held) return false;
    clearTimeout(held.timer);
    if (ms === 0) this.#lapse(handle);
    else held.timer = setTimeout(() => this.#lapse(handle), ms).unref();
    return true;
  }

  discardAll(): void {
    for (const handle of [...this.#invisible.keys()]) this.#take(handle, false)!.ack();
    for (const delivery of this.#groups?.clear() ?? []) delivery.ack();
    this.#regulate();
  }

  close(): void {
    for (const poll of this.#polls.keys()) this.#answer(poll, []);
    for (const { timer } of this.#invisible.values()) clearTimeout(timer);
    for (const delivery of this.#groups?.clear() ?? []) delivery.release({ unseen: true });
    clearTimeout(this.#idle);
    this.#consumer.close();
    this.#all.forget(this.#name, this);
  }

  /** Answers the waiting polls, oldest first, for as long as there are messages. */
  #serve(pushed?: Delivery): void {
    const groups = this.#groups;
    let next = pushed;
    for (const poll of this.#polls.keys()) {
      const batch: Delivery[] = [];
      groups?.unpark(batch, poll.most);
      for (
        ;
        batch.length < poll.most && (next ??= groups?.full ? undefined : this.#consumer.pull());
        next = undefined
      ) {
        if (groups) groups.offer(next, batch);
        else batch.push(next);
      }
      if (batch.length === 0) break;
      this.#answer(poll, batch);
    }
    next?.release({ unseen: true });
    this.#regulate();
  }

  #regulate(): void {
    this.#consumer.setCredit(this.#polls.size > 0 && !this.#groups?.full ? 1 : 0);
    this.#idle.refresh();
  }

  #answer(poll: Poll, batch: readonly Delivery[]): void {
    clearTimeout(this.#polls.get(poll));
    this.#polls.delete(poll);
    this.#regulate();
    poll.answer(
      batch.map((delivery) => {
        const handle = this.#all.newHandle();
        this.#invisible.set(handle, {
          delivery,
          timer: setTimeout(() => this.#lapse(handle), poll.visibilityMs).unref(),
        });
        return { handle, delivery };
      }),
    );
  }

  #take(handle: string, returns: boolean): Delivery | undefined {
    const held = this.#invisible.get(handle);
    if (!held) return undefined;
    clearTimeout(held.timer);
    this.#invisible.delete(handle);
    this.#groups?.leave(held.delivery, returns);
    return held.delivery;
  }

  #lapse(handle: string): void {
    const delivery = this.#take(handle, true)!;
    delivery.release({
      failed: !this.#all.rests(this.#name, delivery),
      delay: 0,
      cause: "it was received over SQS and not deleted in time",
    });
    this.#all.lapsed(this.#name, handle, delivery);
    this.#regulate();
  }
}

export class Receivers {
  readonly #broker: Broker;
  readonly #connection: Connection;
  readonly #byQueue = new Map<string, Receiver>();
  /** The ids of messages whose visibility ran out, by queue and handle. */
  readonly #lapsed = new Map<string, string>();
  readonly #prefix = randomUUID().slice(0, 9);

  constructor(broker: Broker) {
    this.#broker = broker;
    this.#connection = broker.connect({ protocol: "sqs" });
  }

  find(name: string): Receiver | undefined {
    return this.#byQueue.get(name);
  }

  obtain(name: string): Receiver {
    const receiver = this.#byQueue.get(name) ?? new Receiver(this, this.#connection, name);
    this.#byQueue.set(name, receiver);
    return receiver;
  }

  forget(name: string, receiver: Receiver): void {
    if (this.#byQueue.get(name) === receiver) this.#byQueue.delete(name);
  }

  newHandle(): string {
    return this.#prefix + randomUUID();
  }

  checkHandle(handle: string): string {
    if (handle.length === this.#prefix.length + 36 && handle.startsWith(this.#prefix)) return handle;
    throw fault(
      "ReceiptHandleIsInvalid",
      "The receipt handle is not one of this broker's, or is from before its restart.",
    );
  }

  /** Looking at a dead letter must not move it on, unless its queue has a redrive policy of its own. */
  rests(name: string, { message }: Delivery): boolean {
    return (
      message.properties.has("dlqDeliveryFailureCause") &&
      !this.#broker.admin.destination(queue(name))?.settings.deadLetter
    );
  }

  lapsed(name: string, handle: string, { message }: Delivery): void {
    // An id that a client chose may belong to other messages too.
    if (!message.extras?.has(SYSTEM) && !message.id.startsWith("ID:")) return;
    if (this.#lapsed.size >= MOST_LAPSED) this.#lapsed.delete(this.#lapsed.keys().next().value!);
    this.#lapsed.set(handle + name, message.id);
  }

  /** A late delete still works, unless someone has received the message again. */
  async delete(name: string, handle: string): Promise<void> {
    if (this.find(name)?.delete(handle)) return;
    const id = this.#lapsed.get(handle + name);
    if (this.#lapsed.delete(handle + name)) await this.#broker.admin.purge(name, { id, limit: 1 });
  }

  close(): void {
    for (const receiver of this.#byQueue.values()) receiver.close();
    this.#connection.close();
  }
}
