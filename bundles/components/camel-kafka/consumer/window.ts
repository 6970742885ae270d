// How many records may be under way. The limit protects a route's targets, but Kafka and a joined insert are best served by
// large batches, so records that only wait for one are not counted.

const MOST_IN_BATCHES = 2000;
/** More would cost more in garbage collection than they save in round trips. */
const MOST_IN_INSERTS = 500;

/** What a consumer leaves in `unit.source`. */
export abstract class BatchWaiter {
  /** Its own sends that are unanswered. */
  sends = 0;
  /** Its route has come to its end, or it waits aside. */
  ended = false;

  abstract readonly window: Window;

  /** Its unit of work calls this. */
  joinedInsert(answer: Promise<unknown>): void {
    const answered = (): void => this.window.answered(this);
    this.window.sending(this, MOST_IN_INSERTS);
    answer.then(answered, answered);
  }
}

export class Window {
  readonly #usual: number;
  readonly #resize: (size: number) => void;
  #inBatches = 0;
  #mostInBatches = MOST_IN_BATCHES;
  #answered: BatchWaiter[] = [];
  /**
   * Whether each record has ended with its send. A step after the send would get a whole batch at once, so one such
   * record settles this for good.
   */
  #sendsAreLast: boolean | undefined;

  /** One that is `fixed` never grows. */
  constructor(usual: number, fixed: boolean, resize: (size: number) => void) {
    this.#usual = usual;
    this.#resize = resize;
    this.#sendsAreLast = fixed ? false : undefined;
  }

  /** Of a route's targets, the one with the smallest `most` sets the limit. */
  sending(waiter: BatchWaiter, most = MOST_IN_BATCHES): void {
    this.#mostInBatches = Math.min(this.#mostInBatches, most);
    if (waiter.sends++ === 0 && !waiter.ended) this.#count(1);
  }

  answered(waiter: BatchWaiter): void {
    if (--waiter.sends > 0 || waiter.ended) return;
    this.#count(-1);
    if (this.#sendsAreLast !== false && this.#answered.push(waiter) === 1) setImmediate(() => this.#judge());
  }

  end(waiter: BatchWaiter): void {
    if (waiter.sends > 0 && !waiter.ended) this.#count(-1);
    waiter.ended = true;
  }

  #judge(): void {
    const answered = this.#answered.splice(0);
    this.#sendsAreLast = this.#sendsAreLast !== false && answered.every(({ ended, sends }) => ended || sends > 0);
    this.#count(0);
  }

  #count(change: number): void {
    this.#inBatches += change;
    this.#resize(this.#usual + (this.#sendsAreLast ? Math.min(this.#inBatches, this.#mostInBatches) : 0));
  }
}
