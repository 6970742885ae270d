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
  /** By the space of keys, such as a repository, and then by key. */
  readonly #spaces = new Map<string, Map<string, Holder>>();
  /** For each message that waits, the holders that it waits for. */
  readonly #waitsFor = new Map<Unit, Holder[]>();

  /** Returns the function that ends the try. For a key that the same message holds already, that does nothing. */
  take(space: string, key: string, { root }: Unit): () => void {
    const holders = this.#spaces.get(space) ?? this.#spaces.set(space, new Map()).get(space)!;
    const holder: Holder = { unit: root, waiters: undefined };
    if (!holders.has(key)) holders.set(key, holder);
    return () => {
      if (holders.get(key) === holder) holders.delete(key);
      holder.waiters?.wake();
    };
  }

  /** Gives a promise if another message holds the key. A third may have taken it by the time that resolves. */
  awaitOther(space: string, key: string, unit: Unit): Promise<void> | undefined {
    const holders = this.#spaces.get(space);
    const holder = holders?.get(key);
    return holder === undefined || holder.unit === unit.root ? undefined : this.#await(holders!, key, holder, unit);
  }

  async #await(holders: Map<string, Holder>, key: string, holder: Holder, unit: Unit): Promise<void> {
    const { root } = unit;
    if (this.#dependsOn(holder.unit, root))
      throw javaError("CamelExchangeException", "Two messages each hold an idempotent key that the other needs.");
    const awaited = this.#waitsFor.get(root) ?? [];
    awaited.push(holder);
    this.#waitsFor.set(root, awaited);
    holder.waiters ??= new Waiters();
    await holder.waiters.until(() => holders.get(key) !== holder, -1, unit.signal);
    awaited.splice(awaited.indexOf(holder), 1);
    if (awaited.length === 0) this.#waitsFor.delete(root);
    unit.throwIfAborted();
  }

  #dependsOn(waiting: Unit, wanted: Unit): boolean {
    return (this.#waitsFor.get(waiting) ?? []).some(({ unit }) => unit === wanted || this.#dependsOn(unit, wanted));
  }
}
