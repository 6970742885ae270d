import {
  isQueue,
  type Broker,
  type Confirm,
  type Connection,
  type Consumer,
  type ConsumerOptions,
  type Delivery,
  type Message,
  type Transaction,
} from "caravanserai/activemq-broker";
import { Attempt, Backlog, type Outcome, type Pace, type Prefetched } from "caravanserai/delivery";
import { isPermanent, messageOf } from "caravanserai/internal";
import type { JournalWrites, Outgoing, Received, ReceiveOptions } from "../api.ts";
import type { Receiver, Session, SessionEvents } from "../provider.ts";
import type { Succession } from "./succession.ts";

/** One consumer, and how many messages it may have out. */
export class EmbeddedConsumer {
  readonly consumer: Consumer;
  #width: number;

  constructor(
    connection: Connection,
    options: ConsumerOptions & { readonly prefetch: number },
    take: (delivered: Delivered) => void,
  ) {
    this.#width = options.prefetch;
    // An edited selector must not empty a durable subscription, so what it no longer wants is dropped as it comes.
    const sifts = options.subscription?.durable === true && options.selector !== undefined;
    const onMessage = (delivery: Delivery): unknown =>
      sifts && delivery.matchingFilters().length === 0 ? delivery.ack() : take(new Delivered(this, delivery));
    this.consumer = connection.consume({ ...options, keepsMessages: true, onMessage });
  }

  widen(by: number): void {
    this.#width += by;
    this.consumer.setPrefetch(this.#width);
  }
}

export class Delivered implements Received, Prefetched<Message> {
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #consumer: EmbeddedConsumer;
  readonly delivery: Delivery;
  #held = false;
  #narrowed = false;

  constructor(consumer: EmbeddedConsumer, delivery: Delivery) {
    this.#consumer = consumer;
    this.delivery = delivery;
    this.message = delivery.message;
    this.count = delivery.count;
    this.redelivered = delivery.redelivered;
  }

  get key(): string {
    return String(this.delivery.key);
  }

  get group(): string | undefined {
    return this.message.groupId;
  }

  /**
   * The broker frees its place at once. That stays closed until the message is settled, since the commit may yet fail.
   */
  ackWithin(transaction: Transaction): boolean {
    if (!this.#held && !this.#narrowed) {
      this.#narrowed = true;
      this.#consumer.widen(-1);
    }
    return this.delivery.ack(transaction);
  }

  ack(): void {
    this.delivery.ack();
    this.#vacate();
  }

  /** The broker counts the tries, by the queue's own policy. */
  settle({ status, error, uncountedTries = 0 }: Outcome): void {
    if (status === "done") return this.ack();
    if (status !== "failed") return this.giveBack();
    if (isPermanent(error)) return this.park(messageOf(error));
    for (let counted = 0; counted < uncountedTries; counted++) this.countFailure();
    this.delivery.release({ failed: true, cause: messageOf(error) });
    this.#vacate();
  }

  giveBack(): void {
    this.delivery.release();
    this.#vacate();
  }

  /** It was sent ahead, and never started. */
  returnUnseen(): void {
    this.delivery.release({ unseen: true });
  }

  park(cause: string): void {
    this.delivery.reject(cause);
    this.#vacate();
  }

  hold(): void {
    this.#held = true;
    this.delivery.hold();
    this.#vacate();
  }

  countFailure(): void {
    this.delivery.countFailure();
  }

  #vacate(): void {
    if (this.#narrowed) this.#consumer.widen(1);
    this.#narrowed = false;
  }
}

function confirmed(action: (done: Confirm) => void): Promise<void> {
  return new Promise((resolve, reject) => action((error) => (error ? reject(error) : resolve())));
}

class EmbeddedReceiver implements Receiver {
  readonly #consumers: EmbeddedConsumer[] = [];
  readonly #onMessage: (received: Received) => void;
  #concurrency: number;
  /** A policy of the client's own overrides the broker's, so the retries then happen on this side. */
  #backlog: Backlog<Message> | undefined;
  readonly #leaveSuccession: () => void;

  constructor(
    connection: Connection,
    succession: Succession,
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    onClosed: (cause: unknown) => void,
  ) {
    const take = (delivered: Delivered): void => (this.#backlog ? this.#backlog.add(delivered) : onMessage(delivered));
    // On a queue each message at once has a consumer of its own, which keeps message groups apart. On a topic that
    // would multiply the messages.
    const count = isQueue(options.destination) ? options.concurrency : 1;
    this.#onMessage = onMessage;
    this.#concurrency = options.concurrency;
    const joins = succession.predecessor(options, connection);
    while (this.#consumers.length < count)
      this.#consumers.push(
        new EmbeddedConsumer(connection, { ...options, prefetch: options.concurrency / count, onClosed, joins }, take),
      );
    this.pause();
    this.#leaveSuccession = succession.add(options, { consumer: this.#consumers[0]!.consumer, holder: connection });
    this.retune(options);
  }

  get idle(): boolean {
    return this.#backlog?.idle ?? this.#consumers.every(({ consumer }) => consumer.unsettled().length === 0);
  }

  pause(): void {
    this.#backlog?.pause();
    for (const { consumer } of this.#consumers) consumer.pause();
  }

  resume(): void {
    this.#backlog?.resume();
    for (const { consumer } of this.#consumers) consumer.resume();
  }

  retune(pace: Pace): void {
    this.#consumers[0]!.widen(pace.concurrency - this.#concurrency);
    this.#concurrency = pace.concurrency;
    if (this.#backlog && pace.redelivery) return this.#backlog.retune(pace);
    void this.#backlog?.close();
    const giveBackAll = (): void =>
      this.#consumers.forEach(({ consumer }) => consumer.unsettled().forEach((delivery) => delivery.release()));
    this.#backlog = pace.redelivery && new Backlog(pace, this.#onMessage, giveBackAll);
  }

  close(): void {
    this.#leaveSuccession();
    for (const { consumer } of this.#consumers) consumer.close();
    void this.#backlog?.close();
  }
}

function transactionOf(connection: Connection, outgoing: readonly Outgoing[], received?: Received): Transaction {
  const delivered = (received instanceof Attempt ? received.prefetched : received) as Delivered | undefined;
  const transaction = connection.begin(true);
  try {
    for (const { message } of outgoing) transaction.send(message);
    if (received && !delivered?.ackWithin(transaction)) throw new Error("The message has gone back to its queue.");
  } catch (error) {
    transaction.rollback();
    throw error;
  }
  return transaction;
}

/** `submit` says whether the broker took the work at once. Only otherwise is its confirmation waited for. */
function unlessTaken(submit: (done: Confirm) => boolean): Promise<void> | undefined {
  let answer: { readonly error: unknown } | undefined;
  let waiting: Confirm | undefined;
  const taken = submit((error) => {
    if (waiting) waiting(error);
    else answer = { error };
  });
  if (answer?.error) return Promise.reject(answer.error);
  if (taken || answer) return undefined;
  return confirmed((done) => {
    waiting = done;
  });
}

function journalWrites(connection: Connection): JournalWrites {
  return {
    check: (outgoing) => transactionOf(connection, [outgoing]).rollback(),
    accept: ({ message }) =>
      unlessTaken((done) => {
        let admitted = false;
        const writable = connection.send(message, done, () => {
          admitted = true;
        });
        return admitted && writable;
      }),
    write(outgoing, received, written) {
      let admitted = false;
      const admit = (): void => {
        admitted = true;
        written();
      };
      try {
        const transaction = transactionOf(connection, outgoing, received);
        return unlessTaken((done) => {
          transaction.commit(done, admit);
          return admitted;
        });
      } catch (error) {
        return Promise.reject(error);
      }
    },
  };
}

/** Plain calls: nothing is serialised, and no login is needed. */
export function connectEmbedded(
  broker: Broker,
  succession: Succession,
  clientId: string | undefined,
  events: SessionEvents,
): Session {
  const connection = broker.connect({
    protocol: "vm",
    clientId,
    sharesClientId: true,
    independentSends: true,
    onBlocked: events.blocked,
    onClosed: events.lost,
  });
  return {
    send: ({ message }) => confirmed((done) => connection.send(message, done)),
    async commit(outgoing, received) {
      const transaction = transactionOf(connection, outgoing, received);
      await confirmed((done) => transaction.commit(done));
      received?.ack();
    },
    journal: journalWrites(connection),
    receive: async (options, onMessage, ended) =>
      new EmbeddedReceiver(connection, succession, options, onMessage, ended),
    createTemporaryQueue: async () => connection.createTemporary("temp-queue"),
    close: async () => connection.close(),
  };
}
