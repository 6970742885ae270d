import { clock } from "caravanserai/internal";
import type { Broker } from "caravanserai/activemq-broker";

const WINDOW_MS = 5 * 60_000;

export interface Sent {
  readonly id: string;
  readonly sequence: string;
  readonly at: number;
}

/** What FIFO queues were sent in the last five minutes. Each entry is written together with its message. */
export class Deduplication {
  /** The name carries the format's version. */
  readonly #sent;
  /** Sends that have no answer yet, and may be waiting at a limit. */
  readonly #pending = new Map<string, Promise<Sent>>();
  #sequence = 0n;

  constructor(broker: Broker) {
    this.#sent = broker.state<Sent>("sqs.deduplication.1");
  }

  /** Calls `send` unless the key was seen, and gives the first message of that key once it is on disk. */
  once(
    queue: string,
    key: string,
    id: string,
    send: (sequence: string, admitted: () => void) => Promise<void>,
  ): Promise<Sent> {
    const now = clock.now();
    for (const [old, { at }] of this.#sent.entries()) {
      if (at > now - WINDOW_MS) break;
      this.#sent.delete(old);
    }
    const whole = `${queue}\0${key}`;
    const known = this.#pending.get(whole) ?? this.#sent.get(whole);
    if (known) return Promise.resolve(known);
    const least = BigInt(now) * 10_000_000n;
    this.#sequence = this.#sequence < least ? least : this.#sequence + 1n;
    const sent = { id, sequence: String(this.#sequence), at: now };
    const sending = send(sent.sequence, () => this.#sent.set(whole, sent))
      .then(
        () => sent,
        (error: unknown) => {
          this.#sent.delete(whole);
          throw error;
        },
      )
      .finally(() => this.#pending.delete(whole));
    this.#pending.set(whole, sending);
    return sending;
  }

  forget(queue: string): void {
    for (const key of [...this.#sent.keys()]) if (key.startsWith(`${queue}\0`)) this.#sent.delete(key);
  }
}
