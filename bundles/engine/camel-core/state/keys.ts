import { clock, forgetOldest } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import type { Exchange } from "caravanserai/routes";
import type { Awaitable } from "../spi/site.ts";
import type { RouteStore } from "./store.ts";

const MAX_STORED_KEYS = 1_000_000;

/** Remembers which messages have been seen. A database's can write through the exchange's transaction. */
export interface IdempotentRepository {
  /**
   * Its keys commit with the transaction of the steps that they stand for, which `idempotentConsumer` then opens if
   * there is none.
   */
  readonly transactional?: boolean;
  /** Reserves a key. False if it is reserved or confirmed already. */
  add(key: string, x?: Exchange): Awaitable<boolean>;
  contains(key: string, x?: Exchange): Awaitable<boolean>;
  /** The work has succeeded. Resolves once the key is safe. */
  confirm?(key: string, x?: Exchange): unknown;
  remove(key: string, x?: Exchange): unknown;
}

/** Keeps the most recently seen keys. */
export class MemoryKeys implements IdempotentRepository {
  readonly #keys = new Set<string>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  add(key: string): boolean {
    const known = this.#keys.delete(key);
    this.#keys.add(key);
    forgetOldest(this.#keys, this.#capacity);
    return !known;
  }

  contains(key: string): boolean {
    return this.#keys.has(key);
  }

  remove(key: string): void {
    this.#keys.delete(key);
  }
}

/** Format 1: a map from each key to the time of its confirmation. */
export class JournalKeys implements IdempotentRepository {
  readonly #store: RouteStore;
  readonly #name: string;
  readonly #stored: DurableMap<number>;
  #registered = false;

  constructor(store: RouteStore, name: string) {
    this.#store = store;
    this.#name = name;
    this.#stored = store.stateOf("idempotent", name);
  }

  contains(key: string): boolean {
    return this.#store.reservedKeys.has(`${this.#name}\n${key}`) || this.#stored.has(key);
  }

  add(key: string): boolean {
    if (this.contains(key)) return false;
    this.#store.reservedKeys.add(`${this.#name}\n${key}`);
    return true;
  }

  confirm(key: string): Promise<void> {
    this.write(key);
    return this.#store.flushed();
  }

  /** Confirms a key without waiting for the disk. */
  write(key: string): void {
    const stored = this.#stored;
    this.#store.reservedKeys.delete(`${this.#name}\n${key}`);
    if (!this.#registered) this.#store.register("idempotent", this.#name);
    this.#registered = true;
    stored.set(key, clock.now());
    forgetOldest(stored, MAX_STORED_KEYS);
  }

  remove(key: string): void {
    this.#store.reservedKeys.delete(`${this.#name}\n${key}`);
    this.#stored.delete(key);
  }
}

/** What a container saw before it joined a cluster is still a duplicate there. */
export function withEarlierKeys(shared: IdempotentRepository, earlier: JournalKeys): IdempotentRepository {
  return {
    transactional: shared.transactional,
    add: (key, x) => (earlier.contains(key) ? false : shared.add(key, x)),
    contains: (key, x) => earlier.contains(key) || shared.contains(key, x),
    confirm: (key, x) => shared.confirm?.(key, x),
    remove: (key, x) => shared.remove(key, x),
  };
}
