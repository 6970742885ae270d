import { Problem } from "caravanserai";
import { compileSelector, formatDestination, isTemporary, type Destination, type Message } from "caravanserai/messages";
import {
  RIGHT_VERBS,
  type Confirm,
  type Connection,
  type ConnectionOptions,
  type Consumer,
  type ConsumerOptions,
  type Right,
  type Transaction,
} from "../api/session.ts";
import { browse } from "./browse.ts";
import type { QueueConsumer } from "./consumer.ts";
import type { Core } from "./core.ts";
import { asProblem, Outbox } from "./outbox.ts";
import { checkName } from "./router.ts";
import { subscribe } from "./subscribe.ts";
import { subscriptionKey } from "./subscription.ts";
import type { Temporary } from "./temporaries.ts";
import { BrokerTransaction } from "./transaction.ts";

export class BrokerConnection implements Connection {
  readonly #core: Core;
  readonly #temporaries = new Set<Temporary>();
  #serial = 0;
  readonly options: ConnectionOptions;
  readonly id: string;
  readonly clientId: string | undefined;
  readonly outbox: Outbox;
  readonly consumers = new Set<QueueConsumer>();
  readonly transactions = new Set<BrokerTransaction>();
  closed = false;

  constructor(core: Core, options: ConnectionOptions) {
    this.#core = core;
    this.options = options;
    this.id = core.newId();
    this.clientId = options.clientId;
    this.outbox = new Outbox(core, this, options);
  }

  get label(): string {
    const { protocol, clientId, remoteAddress } = this.options;
    return `the ${protocol} client ${clientId ?? remoteAddress ?? this.id}`;
  }

  send(message: Message, done?: Confirm, admitted?: () => void): boolean {
    let refusal: Problem | undefined;
    try {
      this.vet(message);
    } catch (error) {
      refusal = asProblem(error);
    }
    return this.outbox.submit({ messages: refusal ? [] : [message], acks: undefined, done, admitted, refusal });
  }

  /** Checks the right to send a message, and fills in what the broker gives it. */
  vet(message: Message): void {
    this.#checkOpen();
    if (this.options.authorise) this.#mayWrite(message.destination);
    if (message.id === "") message.id = `${this.id}:1:1:${++this.#serial}`;
    if (message.priority >>> 0 !== message.priority || message.priority > 9)
      message.priority = Math.min(9, Math.max(0, Math.trunc(message.priority) || 0));
    if (this.#core.settings.stampUser) message.userId = this.options.user;
  }

  consume(options: ConsumerOptions): Consumer {
    this.#checkOpen();
    const consumer = subscribe(this.#core, this, options);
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
    this.#checkOpen();
    for (const member of destination.members ?? [destination]) this.mayRead(member);
    return browse(this.#core, destination, compileSelector(selector, convertStrings), goOn);
  }

  begin(keepsAcks = false): Transaction {
    this.#checkOpen();
    const transaction = new BrokerTransaction(this.#core, this, keepsAcks);
    this.transactions.add(transaction);
    return transaction;
  }

  createTemporary(kind: "temp-queue" | "temp-topic", name = `${this.id}:${++this.#serial}`): Destination {
    const destination = { kind, name };
    this.#checkOpen();
    checkName(destination);
    this.demand("create", destination);
    this.#temporaries.add(this.#core.temporaries.create(destination, this));
    return destination;
  }

  deleteTemporary(destination: Destination): void {
    if (!this.#core.temporaries.all.has(formatDestination(destination))) return;
    const temporary = this.#core.temporaries.ownedBy(destination, this);
    this.#temporaries.delete(temporary);
    this.#core.temporaries.delete(temporary);
  }

  unsubscribe(name: string, shared = false): boolean {
    this.#checkOpen();
    const subscription = this.#core.topics.named(subscriptionKey(shared ? undefined : this.clientId, name));
    if (!subscription) return false;
    if (subscription.queue.feed.attachments.length > 0)
      throw new Problem("DESTINATION_IN_USE", { message: `The subscription "${name}" still has a consumer.` });
    for (const { destination } of subscription.filters) this.demand("read", destination);
    this.#core.topics.delete(subscription);
    return true;
  }

  close(lost = false): void {
    if (this.closed) return;
    this.closed = true;
    for (const transaction of this.transactions) transaction.rollback();
    for (const consumer of this.consumers) consumer.close(lost);
    for (const temporary of this.#temporaries) this.#core.temporaries.delete(temporary);
    this.#core.forget(this);
    this.outbox.close(
      new Problem("BROKER_CLOSED", { message: "The connection closed while the message waited for room." }),
    );
  }

  /** The broker's own decision, of which the connection's owner is told. */
  evict(reason: Problem): void {
    if (this.closed) return;
    this.close();
    this.#core.guard(() => this.options.onClosed?.(reason));
  }

  mayRead(destination: Destination): void {
    checkName(destination);
    this.demand("read", destination);
    if (isTemporary(destination)) this.#core.temporaries.ownedBy(destination, this);
  }

  demand(right: Right, destination: Destination): void {
    if (this.options.authorise?.(right, destination) !== false) return;
    const who = this.options.user === undefined ? "This client" : `The user "${this.options.user}"`;
    throw new Problem("ACCESS_DENIED", {
      message: `${who} may not ${RIGHT_VERBS[right]} ${formatDestination(destination)}.`,
    });
  }

  #mayWrite(destination: Destination): void {
    if (destination.members) return destination.members.forEach((member) => this.#mayWrite(member));
    this.demand("write", destination);
    if (this.#core.router.wouldCreate(destination)) this.demand("create", destination);
  }

  #checkOpen(): void {
    if (this.closed) throw new Problem("BROKER_CLOSED", { message: "The connection to the broker is closed." });
  }
}
