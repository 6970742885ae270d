import { flushed, type Broker } from "caravanserai/activemq-broker";

/** Counts a connection's sends, so that it says goodbye only once they are all answered. */
export class Sends {
  #open = 0;
  #waiter: (() => void) | undefined;

  get pending(): boolean {
    return this.#open > 0;
  }

  begin(): void {
    this.#open++;
  }

  end(): void {
    if (--this.#open === 0) this.#waiter?.();
  }

  async flush(broker: Broker): Promise<void> {
    if (this.#open > 0)
      await new Promise<void>((resolve) => {
        this.#waiter = resolve;
      });
    this.#waiter = undefined;
    await flushed(broker);
  }
}
