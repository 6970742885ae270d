import { isQueue, MessageEncoder, type Connection } from "caravanserai/activemq-broker";
import { permanent } from "caravanserai/internal";
import { EmbeddedConsumer, type Delivered } from "../providers/embedded.ts";
import type { Succession } from "../providers/succession.ts";
import type { Failure, RemoteOptions, Shipment } from "./protocol.ts";

/** The window counts messages, and large ones may follow small ones. */
const MOST_BYTES_AHEAD = 8 << 20;

const encoder = new MessageEncoder();

/** The worker that has a receiver. */
export interface Taker {
  readonly session: object;
  deliver(shipment: Shipment): void;
  ended(cause: unknown): void;
}

interface Out {
  readonly delivered: Delivered;
  /** None once it is held. */
  bytes: number;
}

/** The main process's end of a worker's receiver. It owns all that the worker has not settled. It starts paused. */
export class HostedReceiver {
  readonly options: RemoteOptions;
  onSuccession: (() => void) | undefined;
  readonly #leaveSuccession: () => void;
  readonly #consumers: EmbeddedConsumer[] = [];
  readonly #out = new Map<number, Out>();
  #taker: Taker | undefined;
  #lastId = 0;
  #recalls = 0;
  #details: number[] = [];
  #messages: Buffer[] = [];
  #bytesAhead = 0;
  #paused = true;
  #flowing = true;

  constructor(connection: Connection, succession: Succession, options: RemoteOptions, taker: Taker) {
    this.#taker = taker;
    this.options = options;
    // As many consumers as the route would have in this process, since the broker's retries go by their number.
    const count = isQueue(options.destination) ? options.concurrency : 1;
    const onClosed = (cause: unknown): void => this.#taker?.ended(cause);
    const take = (delivered: Delivered): void => this.#take(delivered);
    const joins = succession.predecessor(options, taker.session);
    while (this.#consumers.length < count)
      this.#consumers.push(new EmbeddedConsumer(connection, { ...options, prefetch: 1, onClosed, joins }, take));
    this.#adjustFlow();
    const { consumer } = this.#consumers[0]!;
    const succeeded = (): void => this.onSuccession?.();
    this.#leaveSuccession = succession.add(options, { consumer, holder: taker.session, succeeded });
  }

  /** Gives back what the worker had, as redelivered, since any of it may have been started. The subscription stays. */
  detach(): void {
    this.#taker = undefined;
    this.pause();
    this.#dropUnshipped();
    for (const id of this.#out.keys()) this.settle(id)!.giveBack();
  }

  close(): void {
    this.#leaveSuccession();
    this.detach();
    for (const { consumer } of this.#consumers) consumer.close();
  }

  resize(window: number): void {
    for (const { consumer } of this.#consumers) consumer.setPrefetch(Math.ceil(window / this.#consumers.length));
  }

  resume(): void {
    this.#paused = false;
    this.#adjustFlow();
  }

  pause(): void {
    this.#paused = true;
    this.#adjustFlow();
  }

  recall(ids: readonly number[], lastSeen: number): void {
    this.#recalls++;
    this.#dropUnshipped();
    for (const id of ids) this.settle(id)?.returnUnseen();
    for (const id of this.#out.keys()) if (id > lastSeen) this.settle(id)!.returnUnseen();
  }

  find(id: number): Delivered | undefined {
    return this.#out.get(id)?.delivered;
  }

  /** Forgets a delivery, and gives it for the caller to settle. */
  settle(id: number): Delivered | undefined {
    const out = this.#out.get(id);
    if (!out) return undefined;
    this.#out.delete(id);
    this.#stopCounting(out);
    return out.delivered;
  }

  fail(id: number, { message, permanent: forGood, uncountedTries }: Failure): void {
    const error = forGood ? permanent(new Error(message)) : new Error(message);
    this.settle(id)?.settle({ status: "failed", error, uncountedTries });
  }

  hold(id: number): void {
    const out = this.#out.get(id);
    if (!out) return;
    this.#stopCounting(out);
    out.delivered.hold();
  }

  #stopCounting(out: Out): void {
    this.#bytesAhead -= out.bytes;
    out.bytes = 0;
    this.#adjustFlow();
  }

  #adjustFlow(): void {
    const flowing = !this.#paused && this.#bytesAhead < MOST_BYTES_AHEAD;
    if (flowing === this.#flowing) return;
    this.#flowing = flowing;
    for (const { consumer } of this.#consumers) {
      if (flowing) consumer.resume();
      else consumer.pause();
    }
  }

  #take(delivered: Delivered): void {
    const message = encoder.encode(delivered.message);
    if (this.#messages.length === 0) queueMicrotask(this.#ship);
    this.#messages.push(message);
    this.#details.push(delivered.delivery.key, delivered.count, Number(delivered.redelivered), message.length);
    this.#out.set(++this.#lastId, { delivered, bytes: message.length });
    this.#bytesAhead += message.length;
    this.#adjustFlow();
  }

  #dropUnshipped(): void {
    this.#details = [];
    this.#messages = [];
  }

  readonly #ship = (): void => {
    const count = this.#messages.length;
    if (count === 0) return;
    const firstId = this.#lastId - count + 1;
    const shipment = {
      recalls: this.#recalls,
      firstId,
      details: this.#details,
      messages: Buffer.concat(this.#messages),
    };
    this.#dropUnshipped();
    this.#taker?.deliver(shipment);
  };
}
