import type { QueueConsumer } from "./consumer.ts";
import type { Feed } from "./feed.ts";
import { Fifo } from "caravanserai/internal";

/** Messages looked at before the event loop gets a turn. */
const RATION = 1000;

/** Runs deliveries outside every caller's stack, soon, and without starving timers and sockets. */
export class Dispatcher {
  readonly #awake = new Fifo<Feed>();
  readonly #watchingIdle = new Set<QueueConsumer>();
  readonly #fault: (error: unknown) => void;
  ration = RATION;
  running = false;

  constructor(fault: (error: unknown) => void) {
    this.#fault = fault;
  }

  wake(feed: Feed): void {
    feed.awake = true;
    this.#awake.push(feed);
    this.#schedule();
  }

  /** Tells the consumer once nothing more can be delivered. */
  reportIdle(consumer: QueueConsumer): void {
    this.#watchingIdle.add(consumer);
    this.#schedule();
  }

  #schedule(): void {
    if (this.running) return;
    this.running = true;
    void Promise.resolve().then(this.#run);
  }

  readonly #nextTurn = (): void => {
    this.ration = RATION;
    this.#run();
  };

  readonly #run = (): void => {
    try {
      this.#deliver();
    } catch (error) {
      this.#fault(error);
    }
    if (this.#awake.length > 0 || this.#watchingIdle.size > 0) setImmediate(this.#nextTurn);
    else this.running = false;
  };

  #deliver(): void {
    for (let feed; this.ration > 0 && (feed = this.#awake.shift());) {
      feed.awake = false;
      while (this.ration > 0 && feed.deliverNext());
      if (this.ration <= 0) feed.wake();
    }
    if (this.#awake.length > 0 || this.#watchingIdle.size === 0) return;
    for (const consumer of [...this.#watchingIdle]) {
      if (this.#awake.length > 0) return;
      this.#watchingIdle.delete(consumer);
      consumer.idle();
    }
  }
}
