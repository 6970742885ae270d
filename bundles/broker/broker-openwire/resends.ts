import type { Broker } from "caravanserai/activemq-broker";

const MOST_PRODUCERS = 10_000;

interface Numbers {
  readonly size: number;
  get(producer: string): number | undefined;
  set(producer: string, sequence: number): unknown;
  delete(producer: string): unknown;
  keys(): Iterable<string>;
}

/**
 * A failover client sends again whatever it had no answer for. Each producer numbers its messages, so the last number
 * taken tells a repeat. That of a persistent message is written with it, and so holds through a crash.
 */
export class Resends {
  readonly #stored: Numbers;
  readonly #passing: Numbers = new Map<string, number>();

  constructor(broker: Broker) {
    this.#stored = broker.state<number>("openwire.producers");
  }

  isRepeat(producer: string, sequence: number, persistent: boolean): boolean {
    return sequence <= ((persistent ? this.#stored : this.#passing).get(producer) ?? -1);
  }

  note(producer: string, sequence: number, persistent: boolean): void {
    const numbers = persistent ? this.#stored : this.#passing;
    numbers.set(producer, sequence);
    if (numbers.size <= MOST_PRODUCERS) return;
    const [oldest] = numbers.keys();
    numbers.delete(oldest!);
  }

  forget(producer: string): void {
    this.#passing.delete(producer);
    this.#stored.delete(producer);
  }
}
