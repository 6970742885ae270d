import type { Consumer } from "caravanserai/activemq-broker";
import type { ReceiveOptions } from "../api.ts";

export interface Subscriber {
  readonly consumer: Consumer;
  /** The connection, or the worker's session, that it belongs to. */
  readonly holder: object;
  /** Another holder has joined its subscription. */
  succeeded?(): void;
}

/** Only for a subscription whose messages would go with its last consumer. */
function keyOf({
  concurrency: _n,
  prefetch: _ahead,
  redelivery: _policy,
  ...choice
}: ReceiveOptions): string | undefined {
  const { destination, subscription, owner } = choice;
  const hasTopic = (destination.members ?? [destination]).some(({ kind }) => kind === "topic");
  return hasTopic && owner && !subscription?.durable ? JSON.stringify(choice) : undefined;
}

/**
 * Passes a route's subscription to a topic on when the route moves to another process, so that it misses nothing. The
 * new consumer joins the subscription before the old one leaves it.
 */
export class Succession {
  readonly #byKey = new Map<string, Set<Subscriber>>();

  /** The consumer whose subscription a new one of this holder is to join. */
  predecessor(options: ReceiveOptions, holder: object): Consumer | undefined {
    return this.#others(options, holder)[0]?.consumer;
  }

  /** Whether the subscription would end with this holder's consumer. */
  isLast(options: ReceiveOptions, holder: object): boolean {
    return keyOf(options) !== undefined && this.#others(options, holder).length === 0;
  }

  /** Gives the function to call when the consumer closes. */
  add(options: ReceiveOptions, subscriber: Subscriber): () => void {
    const key = keyOf(options);
    if (key === undefined) return () => undefined;
    const all = this.#byKey.get(key) ?? new Set();
    this.#byKey.set(key, all.add(subscriber));
    for (const other of this.#others(options, subscriber.holder)) other.succeeded?.();
    return () => {
      if (all.delete(subscriber) && all.size === 0) this.#byKey.delete(key);
    };
  }

  #others(options: ReceiveOptions, holder: object): Subscriber[] {
    const all = this.#byKey.get(keyOf(options) ?? "") ?? [];
    return [...all].filter((subscriber) => subscriber.holder !== holder);
  }
}
