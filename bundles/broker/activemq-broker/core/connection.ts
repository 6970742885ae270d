import { Problem } from "caravanserai";
import { compileSelector, formatDestination, isTemporary, type Destination, type Message } from "caravanserai/messages";
import type {
  Confirm,
  Connection,
  ConnectionOptions,
  Consumer,
  ConsumerOptions,
  Delivery,
  Transaction,
} from "../api/session.ts";
import { browse } from "./browse.ts";
import { Client } from "./client.ts";
import type { QueueConsumer } from "./consumer.ts";
import type { Context } from "./context.ts";
import type { QueueDelivery } from "./delivery.ts";
import { asRefusal } from "./refusals.ts";
import { checkName } from "./router.ts";
import { SendQueue, type SendNeeds } from "./send-queue.ts";
import { subscribe, type SubscribeNeeds } from "./subscribe.ts";
import { subscriptionKey } from "./subscription.ts";
import type { Temporary } from "./temporaries.ts";
import { BrokerTransaction } from "./transaction.ts";

export interface ConnectionNeeds extends SendNeeds, SubscribeNeeds {
  readonly context: Context;
  /** The connection has closed. */
  forget(connection: BrokerConnection): void;
}

export class BrokerConnection extends Client implements Connection {
  readonly #needs: ConnectionNeeds;
  readonly #temporaries = new Set<Temporary>();
  readonly #transactions = new Set<BrokerTransaction>();
  readonly sends: SendQueue;
  readonly consumers = new Set<QueueConsumer>();

  constructor(needs: ConnectionNeeds, options: ConnectionOptions) {
    super(needs, options);
    this.#needs = needs;
    this.sends = new SendQueue(needs, this);
  }

  send(message: Message, done?: Confirm, admitted?: () => void): boolean {
    let refusal: Problem | undefined;
    try {
      this.prepare(message);
    } catch (error) {
      refusal = asRefusal(error);
    }
    const messages = refusal ? [] : [message];
    return this.sends.submit({ messages, acks: undefined, keepsAcks: false, done, admitted, refusal });
  }

  hasRoomFor(sample: Message, bytes: number): boolean {
    const plan = this.#needs.router.plan();
    try {
      this.prepare(sample);
      this.#needs.router.route(plan, sample, this);
      return this.sends.blocked === undefined && plan.hasRoomFor(bytes);
    } catch {
      // The send itself is told why.
      return false;
    } finally {
      plan.abandon();
    }
  }

  rehearse(messages: readonly Message[], acked: Delivery | undefined, done: Confirm): void {
    let refusal: Problem | undefined;
    try {
      for (const message of messages) this.prepare(message);
    } catch (error) {
      refusal = asRefusal(error);
    }
    const rehearsal = { frees: (acked as QueueDelivery | undefined)?.entry };
    this.sends.submit({ messages, acks: undefined, keepsAcks: false, done, admitted: undefined, refusal, rehearsal });
  }

  sendCleared(messages: readonly Message[]): void {
    const { router, scheduler, temporaries } = this.#needs;
    const plan = router.plan();
    try {
      for (const message of messages) {
        const { destination } = message;
        this.prepare(message);
        // Had it been sent when it was cleared, it would have gone with its destination.
        if (isTemporary(destination) && !temporaries.all.has(formatDestination(destination))) continue;
        if (!scheduler.defer(plan, message)) router.route(plan, message, this);
      }
    } catch (error) {
      plan.abandon();
      throw asRefusal(error);
    }
    plan.commit();
  }

  consume(options: ConsumerOptions): Consumer {
    this.checkOpen();
    const consumer = subscribe(this.#needs, this, options);
    consumer.onClose = () => this.consumers.delete(consumer);
    this.consumers.add(consumer);
    return consumer;
  }

  browse(destination: Destination, selector?: string, convertStrings?: boolean): IterableIterator<Message> {
    return this.browseInTurns(destination, selector, convertStrings) as IterableIterator<Message>;
  }

  browseInTurns(
    destination: Destination,
    selector?: string,
    convertStrings?: boolean,
    goOn?: () => void,
  ): IterableIterator<Message | undefined> {
    this.checkOpen();
    for (const member of destination.members ?? [destination]) this.demandRead(member);
    const search = { selector: compileSelector(selector, convertStrings), filter: this.options.mayReceive };
    return browse(this.#needs, destination, search, goOn && (() => this.#needs.context.reporter.guard(goOn)));
  }

  begin(keepsAcks = false): Transaction {
    this.checkOpen();
    const transaction = new BrokerTransaction(this.#needs.context, this, this.sends, this.#transactions, keepsAcks);
    this.#transactions.add(transaction);
    return transaction;
  }

  createTemporary(kind: "temp-queue" | "temp-topic", name = `${this.id}:${this.nextSerial()}`): Destination {
    const destination = { kind, name };
    this.checkOpen();
    checkName(destination);
    this.demand("create", destination);
    this.#temporaries.add(this.#needs.temporaries.create(destination, this));
    return destination;
  }

  deleteTemporary(destination: Destination): void {
    const { temporaries } = this.#needs;
    if (!temporaries.all.has(formatDestination(destination))) return;
    const temporary = temporaries.ownedBy(destination, this);
    this.#temporaries.delete(temporary);
    temporaries.delete(temporary);
  }

  unsubscribe(name: string, shared = false): boolean {
    this.checkOpen();
    const { topics } = this.#needs;
    const subscription = topics.named(subscriptionKey(shared ? undefined : this.clientId, name));
    if (!subscription) return false;
    if (subscription.queue.feed.attachments.length > 0) {
      throw new Problem("DESTINATION_IN_USE", { message: `The subscription "${name}" still has a consumer.` });
    }
    for (const { destination } of subscription.filters) this.demand("read", destination);
    topics.delete(subscription);
    return true;
  }

  close(lost = false): void {
    if (this.closed) return;
    this.closed = true;
    for (const transaction of this.#transactions) transaction.rollback();
    for (const consumer of this.consumers) consumer.close(lost);
    for (const temporary of this.#temporaries) this.#needs.temporaries.delete(temporary);
    this.#needs.forget(this);
    this.sends.close(
      new Problem("BROKER_CLOSED", { message: "The connection closed while the message waited for room." }),
    );
  }

  /** The broker's own decision, of which the connection's owner is told. */
  evict(reason: Problem): void {
    if (this.closed) return;
    this.close();
    this.#needs.context.reporter.guard(() => this.options.onClosed?.(reason));
  }
}
