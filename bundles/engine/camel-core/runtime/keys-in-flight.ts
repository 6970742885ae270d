import { javaError } from "caravanserai/values";
import { Waiters } from "./flow.ts";
import type { Unit } from "./unit.ts";

interface Holder {
  /** The unit of the source's message. */
  readonly unit: Unit;
  waiters: Waiters | undefined;
}

/** The idempotent keys whose first try has not ended, so that a duplicate can wait for its outcome. */
export class KeysInFlight {
  readonly #holders = new Map<string, Holder>();
  /** For each message that waits, the holders that it waits for. */
  readonly #waitsFor = new Map<Unit, Holder[]>();

  /** Returns the function that ends the try. For a key that the same message holds already, that does nothing. */
  take(key: string, { root }: Unit): () => void {
    const holder: Holder = { unit: root, waiters: undefined };
    if (!this.#holders.has(key)) this.#holders.set(key, holder);
    return () => {
      if (this.#holders.get(key) === holder) this.#holders.delete(key);
      holder.waiters?.wake();
    };
  }

  /** Gives a promise if another message holds the key. A third may have taken it by the time that resolves. */
  awaitOther(key: string, unit: Unit): Promise<void> | undefined {
    const holder = this.#holders.get(key);
    return holder === undefined || holder.unit === unit.root ? undefined : this.#await(key, holder, unit);
  }

  async #await(key: string, holder: Holder, unit: Unit): Promise<void> {
    const { root } = unit;
    if (this.#dependsOn(holder.unit, root))
      throw javaError("CamelExchangeException", "Two messages each hold an idempotent key that the other needs.");
    const awaited = this.#waitsFor.get(root) ?? [];
    awaited.push(holder);
    this.#waitsFor.set(root, awaited);
    holder.waiters ??= new Waiters();
    await holder.waiters.until(() => this.#holders.get(key) !== holder, -1, unit.signal);
    awaited.splice(awaited.indexOf(holder), 1);
    if (awaited.length === 0) this.#waitsFor.delete(root);
    unit.throwIfAborted();
  }

  #dependsOn(waiting: Unit, wanted: Unit): boolean {
    return (this.#waitsFor.get(waiting) ?? []).some(({ unit }) => unit === wanted || this.#dependsOn(unit, wanted));
  }
}
