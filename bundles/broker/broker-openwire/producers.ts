import { Problem } from "caravanserai";
import type { Connection } from "caravanserai/activemq-broker";
import { formatProducerId, readMessage, type Structure, type WireMessage } from "caravanserai/openwire";
import type { Client } from "./client.ts";
import type { Transactions } from "./transactions.ts";

/** What Java adds to a message's content and properties when it counts it against its window. */
const MESSAGE_OVERHEAD = 1024;
const MOST_PRODUCERS = 100_000;

type ProducerId = Structure<"ProducerId">;

export class Producers {
  readonly #client: Client;
  readonly #connection: Connection;
  readonly #transactions: Transactions;
  readonly #failover: boolean;
  /** Only those that need remembering: with a window, or of a failover client. */
  readonly #known = new Map<string, { readonly id: ProducerId; readonly windowed: boolean }>();
  #unconfirmed = 0;
  #whenConfirmed: (() => void) | undefined;

  constructor(client: Client, connection: Connection, transactions: Transactions, failover: boolean) {
    this.#client = client;
    this.#connection = connection;
    this.#transactions = transactions;
    this.#failover = failover;
  }

  add({ producerId: id, windowSize = 0 }: Structure<"ProducerInfo">): void {
    if (this.#known.size >= MOST_PRODUCERS)
      throw new Problem("LIMIT_EXCEEDED", { message: `A connection may have ${MOST_PRODUCERS} producers open.` });
    if (id && (windowSize > 0 || this.#failover))
      this.#known.set(formatProducerId(id), { id, windowed: windowSize > 0 });
  }

  remove(chosen: (id: ProducerId) => boolean): void {
    for (const [key, { id }] of this.#known) {
      if (!chosen(id)) continue;
      this.#known.delete(key);
      if (this.#failover) this.#client.server.resends.forget(key);
    }
  }

  whenConfirmed(action: () => void): void {
    if (this.#unconfirmed === 0) action();
    else this.#whenConfirmed = action;
  }

  send(wire: WireMessage): void {
    const producer = this.#known.size > 0 ? formatProducerId(wire.producerId) : undefined;
    const done = (error?: unknown): void => {
      this.#client.answer(wire, error);
      if (producer !== undefined && !wire.responseRequired && this.#known.get(producer)?.windowed)
        this.#openWindow(wire);
      if (--this.#unconfirmed === 0) this.#whenConfirmed?.();
    };
    this.#unconfirmed++;
    try {
      if (!wire.transactionId) return this.#sendAlone(wire, this.#failover ? producer : undefined, done);
      this.#transactions.within(wire.transactionId, ({ transaction }) =>
        transaction.send(readMessage(wire, this.#client.wire.maxFrameSize)),
      );
    } catch (error) {
      return done(error);
    }
    done();
  }

  #sendAlone(wire: WireMessage, producer: string | undefined, done: (error?: unknown) => void): void {
    const {
      server: { resends, broker },
      wire: socket,
    } = this.#client;
    const message = readMessage(wire, socket.maxFrameSize);
    const sequence = wire.messageId?.producerSequenceId ?? 0;
    if (producer !== undefined && resends.isRepeat(producer, sequence, message.persistent)) return broker.flush(done);
    const admitted = producer === undefined ? undefined : () => resends.note(producer, sequence, message.persistent);
    if (!this.#connection.send(message, done, admitted)) socket.throttle(true);
  }

  #openWindow({ producerId, content, properties }: WireMessage): void {
    this.#client.send({
      type: "ProducerAck",
      producerId,
      size: MESSAGE_OVERHEAD + (content?.length ?? 0) + (properties?.length ?? 0),
    });
  }
}
