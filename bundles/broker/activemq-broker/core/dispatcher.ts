import { Fifo } from "caravanserai/internal";

/** Messages looked at before the event loop gets a turn. */
const MESSAGES_PER_TURN = 1000;

export interface Deliverer {
  /** It is in the dispatcher's line. */
  awake: boolean;
  /** False when there is nothing to deliver. */
  deliverNext(): boolean;
}

export interface IdleWatcher {
  idle(): void;
}

/** Runs deliveries outside every caller's stack, soon, and without starving timers and sockets. */
export class Dispatcher {
  readonly #awake = new Fifo<Deliverer>();
  readonly #watchingIdle = new Set<IdleWatcher>();
  readonly #fault: (error: unknown) => void;
  /** How many more messages may be looked at in this turn. */
  allowance = MESSAGES_PER_TURN;
  running = false;

  constructor(fault: (error: unknown) => void) {
    this.#fault = fault;
  }

  wake(deliverer: Deliverer): void {
    if (deliverer.awake) return;
    deliverer.awake = true;
    this.#awake.push(deliverer);
    this.#schedule();
  }

  /** Tells the watcher once nothing more can be delivered. */
  reportIdle(watcher: IdleWatcher): void {
    this.#watchingIdle.add(watcher);
    this.#schedule();
  }

  #schedule(): void {
    if (this.running) return;
    this.running = true;
    void Promise.resolve().then(this.#run);
  }

  readonly #nextTurn = (): void => {
    this.allowance = MESSAGES_PER_TURN;
    this.#run();
  };

  readonly #run = (): void => {
    try {
      this.#deliver();
      this.#tellIdle();
    } catch (error) {
      this.#fault(error);
    }
    if (this.#awake.length > 0 || this.#watchingIdle.size > 0) setImmediate(this.#nextTurn);
    else this.running = false;
  };

  #deliver(): void {
    while (this.allowance > 0 && this.#awake.length > 0) {
      const deliverer = this.#awake.shift()!;
      deliverer.awake = false;
      let delivered = true;
      while (delivered && this.allowance > 0) delivered = deliverer.deliverNext();
      if (this.allowance <= 0) this.wake(deliverer);
    }
  }

  #tellIdle(): void {
    if (this.#awake.length > 0 || this.#watchingIdle.size === 0) return;
    for (const watcher of [...this.#watchingIdle]) {
      if (this.#awake.length > 0) return;
      this.#watchingIdle.delete(watcher);
      watcher.idle();
    }
  }
}
