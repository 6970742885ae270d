import { isQueue, type Broker, type Confirm, type Connection, type Consumer, type Delivery, type Message } from "caravanserai/activemq-broker";
import type { Received, ReceiveOptions } from "../api.ts";
import { Attempt, Backlog, type Prefetched } from "../backlog.ts";
import type { Receiver, Session, SessionEvents } from "../provider.ts";

class Delivered implements Received, Prefetched {
  readonly delivery: Delivery;
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;

  constructor(delivery: Delivery) {
    this.delivery = delivery;
    this.message = delivery.message;
    this.count = delivery.count;
    this.redelivered = delivery.redelivered;
  }

  ack(): void {
    this.delivery.ack();
  }

  fail(cause: string): void {
    this.delivery.release({ failed: true, cause });
  }

  giveBack(): void {
    this.delivery.release();
  }

  hold(): void {
    this.delivery.hold();
  }

  countFailure(): void {
    this.delivery.countFailure();
  }

  deadLetter(cause: string): void {
    this.delivery.reject(cause);
  }
}

function confirmed(action: (done: Confirm) => void): Promise<void> {
  return new Promise((resolve, reject) => action((error) => (error ? reject(error) : resolve())));
}

function receive(connection: Connection, options: ReceiveOptions, onMessage: (received: Received) => void, onClosed: (cause: unknown) => void): Receiver {
  const consumers: Consumer[] = [];
  const close = (): void => consumers.forEach((consumer) => consumer.close());
  // A policy of the client's own overrides the broker's, so the retries happen on this side.
  const backlog = options.redelivery && new Backlog(options, onMessage, close);
  const take = backlog ? (delivery: Delivery) => backlog.add(new Delivered(delivery)) : (delivery: Delivery) => onMessage(new Delivered(delivery));
  // On a queue each lane is a consumer of its own, which keeps message groups apart. On a topic that would multiply the messages.
  const lanes = isQueue(options.destination) ? options.concurrency : 1;
  while (consumers.length < lanes) {
    const consumer = connection.consume({ ...options, prefetch: options.concurrency / lanes, onMessage: take, onClosed });
    if (!backlog) consumer.pause();
    consumers.push(consumer);
  }
  return backlog ?? {
    get idle() {
      return consumers.every((consumer) => consumer.unsettled().length === 0);
    },
    pause: () => consumers.forEach((consumer) => consumer.pause()),
    resume: () => consumers.forEach((consumer) => consumer.resume()),
    close,
  };
}

/** Plain calls: nothing is serialised, and no login is needed. */
export function connectEmbedded(broker: Broker, clientId: string | undefined, events: SessionEvents): Session {
  const connection = broker.connect({ protocol: "vm", clientId, onBlocked: events.blocked, onClosed: events.lost });
  return {
    send: ({ message }) => confirmed((done) => connection.send(message, done)),
    async commit(outgoing, received) {
      const delivered = (received instanceof Attempt ? received.prefetched : received) as Delivered | undefined;
      const transaction = connection.begin();
      try {
        for (const { message } of outgoing) transaction.send(message);
      } catch (error) {
        transaction.rollback();
        throw error;
      }
      try {
        if (received && !delivered?.delivery.ack(transaction)) throw new Error("The message has gone back to its queue.");
        await confirmed((done) => transaction.commit(done));
      } finally {
        // After a failed commit the broker itself gives the message back.
        transaction.rollback();
        if (received instanceof Attempt) received.finish();
      }
    },
    receive: async (options, onMessage, ended) => receive(connection, options, onMessage, ended),
    createTemporaryQueue: async () => connection.createTemporary("temp-queue"),
    close: async () => connection.close(),
  };
}
