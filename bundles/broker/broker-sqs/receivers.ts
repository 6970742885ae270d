import { randomUUID } from "node:crypto";
import { clock, forgetOldest, IdleTimer, type Timer } from "caravanserai/internal";
import {
  isDeadLetter,
  queue,
  type Broker,
  type Connection,
  type Consumer,
  type Delivery,
} from "caravanserai/activemq-broker";
import type { Acting } from "caravanserai/broker-connectors";
import { fault } from "./faults.ts";
import { Groups, isFifo } from "./groups.ts";
import { SYSTEM } from "./messages.ts";

const MOST_INVISIBLE = 120_000;
const MOST_LAPSED = 10_000;
/** An idle consumer would keep its groups from the queue's other consumers. */
const IDLE_MS = 2000;

export type Received = readonly { readonly handle: string; readonly delivery: Delivery }[];

export interface Poll {
  readonly acting: Acting;
  readonly most: number;
  readonly visibilityMs: number;
  readonly waitMs: number;
  readonly answer: (received: Received) => void;
}

/** The consumer of an account that may not read all that is in the queue. */
interface Restricted {
  readonly connection: Connection;
  readonly consumer: Consumer;
  /** From its latest receive. */
  acting: Acting;
}

/** The one consumer behind all receives from a queue, and the messages that it keeps invisible. */
class Receiver {
  readonly #all: Receivers;
  readonly #name: string;
  readonly #consumer: Consumer;
  readonly #restricted = new Map<string, Restricted>();
  readonly #groups: Groups | undefined;
  readonly #invisible = new Map<string, { delivery: Delivery; timer: Timer }>();
  readonly #polls = new Map<Poll, Timer>();
  readonly #idle = new IdleTimer(IDLE_MS, () => {
    if (this.#polls.size + this.#invisible.size === 0) this.close();
  });

  constructor(all: Receivers, connection: Connection, name: string) {
    this.#all = all;
    this.#name = name;
    this.#groups = isFifo(name) ? new Groups() : undefined;
    this.#consumer = this.#consume(connection);
  }

  get waiting(): number {
    return this.#groups?.waiting ?? 0;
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
    const restricted = this.#restricted.get(poll.acting.user);
    if (restricted) restricted.acting = poll.acting;
    this.#polls.set(poll, clock.after(poll.waitMs, end, { background: true }));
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
    held.timer.cancel();
    if (ms === 0) this.#lapse(handle);
    else held.timer = clock.after(ms, () => this.#lapse(handle), { background: true });
    return true;
  }

  /** What the caller may not read becomes visible again. */
  discardAll(mayReceive: Acting["mayReceive"]): void {
    const invisible = [...this.#invisible.keys()].map((handle) => this.#take(handle, false)!);
    for (const delivery of [...invisible, ...(this.#groups?.clear() ?? [])]) {
      if (mayReceive(delivery.message)) delivery.ack();
      else delivery.release();
    }
    this.#regulate();
  }

  close(): void {
    for (const poll of this.#polls.keys()) this.#answer(poll, []);
    for (const { timer } of this.#invisible.values()) timer.cancel();
    for (const delivery of this.#groups?.clear() ?? []) delivery.release({ unseen: true });
    this.#idle.cancel();
    this.#consumer.close();
    for (const { connection } of this.#restricted.values()) connection.close();
    this.#all.forget(this.#name, this);
  }

  #consume(connection: Connection): Consumer {
    const consumer: Consumer = connection.consume({
      destination: queue(this.#name),
      prefetch: Infinity,
      credit: 0,
      onMessage: (delivery) => this.#serve(new Map([[consumer, delivery]])),
      onClosed: () => this.close(),
    });
    return consumer;
  }

  #consumerFor({ acting }: Poll): Consumer {
    return this.#restricted.get(acting.user)?.consumer ?? this.#consumer;
  }

  /**
   * Answers the waiting polls, oldest first, for as long as there are messages. `pushed` has what a consumer was just
   * given.
   */
  #serve(pushed?: Map<Consumer, Delivery>): void {
    const groups = this.#groups;
    for (const poll of this.#polls.keys()) {
      const batch: Delivery[] = [];
      groups?.takeWaiting(batch, poll.most, poll.acting.mayReceive);
      while (batch.length < poll.most && !groups?.full) {
        const next = this.#next(poll, pushed);
        if (!next) break;
        if (groups) groups.offer(next, batch);
        else batch.push(next);
      }
      if (batch.length > 0) this.#answer(poll, batch);
      else if (this.#restricted.size === 0) break;
    }
    for (const delivery of pushed?.values() ?? []) delivery.release({ unseen: true });
    this.#regulate();
  }

  /**
   * An account that meets a message which it may not read gets a consumer of its own, so that the broker passes those
   * over.
   */
  #next(poll: Poll, pushed: Map<Consumer, Delivery> | undefined): Delivery | undefined {
    const { acting } = poll;
    const source = this.#consumerFor(poll);
    const delivery = pushed?.get(source) ?? source.pull();
    pushed?.delete(source);
    if (!delivery || acting.mayReceive(delivery.message)) return delivery;
    delivery.release({ unseen: true });
    if (source !== this.#consumer) return undefined;
    const connection = this.#all.connect((message) => restricted.acting.mayReceive(message));
    const restricted: Restricted = { connection, consumer: this.#consume(connection), acting };
    this.#restricted.set(acting.user, restricted);
    return restricted.consumer.pull();
  }

  #regulate(): void {
    const wanted = this.#polls.size > 0 && !this.#groups?.full;
    this.#idle.touch();
    if (this.#restricted.size === 0) return this.#consumer.setCredit(wanted ? 1 : 0);
    const asked = new Set([...this.#polls.keys()].map((poll) => this.#consumerFor(poll)));
    const consumers = [this.#consumer, ...[...this.#restricted.values()].map(({ consumer }) => consumer)];
    for (const consumer of consumers) consumer.setCredit(wanted && asked.has(consumer) ? 1 : 0);
  }

  #answer(poll: Poll, batch: readonly Delivery[]): void {
    this.#polls.get(poll)?.cancel();
    this.#polls.delete(poll);
    this.#regulate();
    poll.answer(
      batch.map((delivery) => {
        const handle = this.#all.newHandle();
        this.#invisible.set(handle, {
          delivery,
          timer: clock.after(poll.visibilityMs, () => this.#lapse(handle), { background: true }),
        });
        return { handle, delivery };
      }),
    );
  }

  #take(handle: string, returns: boolean): Delivery | undefined {
    const held = this.#invisible.get(handle);
    if (!held) return undefined;
    held.timer.cancel();
    this.#invisible.delete(handle);
    this.#groups?.leave(held.delivery, returns);
    return held.delivery;
  }

  #lapse(handle: string): void {
    const delivery = this.#take(handle, true)!;
    delivery.release({
      failed: !this.#all.staysAfterLapse(this.#name, delivery),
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

  connect(mayReceive: Acting["mayReceive"]): Connection {
    return this.#broker.connect({ protocol: "sqs", mayReceive });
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
  staysAfterLapse(name: string, { message }: Delivery): boolean {
    return isDeadLetter(message) && !this.#broker.admin.destination(queue(name))?.settings.deadLetter;
  }

  lapsed(name: string, handle: string, { message }: Delivery): void {
    // An id that a client chose may belong to other messages too.
    if (!message.extras?.has(SYSTEM) && !message.id.startsWith("ID:")) return;
    this.#lapsed.set(handle + name, message.id);
    forgetOldest(this.#lapsed, MOST_LAPSED);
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
