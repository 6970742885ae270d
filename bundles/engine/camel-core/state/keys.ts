import { clock, forgetOldest, hasSiblings, thisWorker } from "caravanserai/internal";
import { dropKey, type DurableMap } from "caravanserai/journal";
import type { Exchange } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import type { Awaitable } from "../spi/site.ts";
import type { Reservations, RouteStore } from "./store.ts";

const MAX_STORED_KEYS = 1_000_000;
/** In a worker it costs a call to count the keys. */
const WRITES_BETWEEN_COUNTS = thisWorker ? 256 : 1;
/** Two messages in different workers may each hold a key that the other needs. */
const LONGEST_MUTUAL_WAIT_MS = 10_000;

/** The units of work that hold a key which other workers could want. */
const keyHolders = new WeakSet<object>();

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
  /** Kept from one key to the next, since a new one would step over all that were deleted. */
  #oldest: Iterator<string, undefined> | undefined;
  readonly capacity: number;

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  add(key: string): boolean {
    const known = this.remove(key);
    this.#keys.add(key);
    if (this.#keys.size > this.capacity) {
      this.#oldest ??= this.#keys.values();
      this.#keys.delete(this.#oldest.next().value!);
    }
    return !known;
  }

  contains(key: string): boolean {
    return this.#keys.has(key);
  }

  remove(key: string): boolean {
    const known = this.#keys.delete(key);
    // An iterator that rests holds on to every table that the set has outgrown since.
    if (known) this.#oldest = undefined;
    return known;
  }
}

/** Format 1: a map from each key to the time of its confirmation. */
export class JournalKeys implements IdempotentRepository {
  readonly #store: RouteStore;
  readonly #name: string;
  readonly #stored: DurableMap<number>;
  readonly #reserved: Reservations;
  readonly #capacity: number;
  #writes = 0;

  constructor(store: RouteStore, name: string, capacity = MAX_STORED_KEYS) {
    this.#store = store;
    this.#name = name;
    this.#stored = store.stateOf("idempotent", name);
    this.#reserved = store.reservedKeys(name);
    this.#capacity = capacity;
  }

  contains(key: string): boolean {
    return this.#reserved.has(key) || this.#stored.has(key);
  }

  add(key: string, x?: Exchange): Awaitable<boolean> {
    if (hasSiblings) return this.#addAmongWorkers(key, x);
    if (this.contains(key)) return false;
    this.#reserved.set(key, undefined);
    return true;
  }

  confirm(key: string): Promise<void> {
    this.write(key);
    return this.#store.flushed();
  }

  /** Confirms a key without waiting for the disk. */
  write(key: string): void {
    if (this.#writes === 0) this.#store.register("idempotent", this.#name);
    this.#stored.set(key, clock.now());
    this.#unreserve(key);
    if (++this.#writes % WRITES_BETWEEN_COUNTS === 0) forgetOldest(this.#stored, this.#capacity);
  }

  remove(key: string): void {
    dropKey(this.#stored, key);
    this.#unreserve(key);
  }

  #unreserve(key: string): void {
    if (hasSiblings) this.#reserved.get(key)?.();
    this.#reserved.delete(key);
  }

  /** A duplicate waits for the outcome of a first try in another worker, as it does for one here. */
  #addAmongWorkers(key: string, x: Exchange | undefined): Awaitable<boolean> {
    const { neighbours } = this.#store;
    const reservation = `${this.#name}\n${key}`;
    if (this.#reserved.has(key)) return false;
    const release = neighbours.claim(reservation);
    if (!release) return this.#awaitOtherWorker(reservation, x).then(() => this.#addAmongWorkers(key, x));
    if (this.#stored.has(key)) {
      release();
      return false;
    }
    this.#reserved.set(key, release);
    if (x) keyHolders.add(x.unit);
    return true;
  }

  #awaitOtherWorker(reservation: string, x: Exchange | undefined): Promise<void> {
    const free = this.#store.neighbours.whenFree(reservation);
    if (!x || !keyHolders.has(x.unit)) return free;
    return new Promise((resolve, reject) => {
      const message = "Two messages may each hold an idempotent key that the other needs.";
      // Not the same time for both, so that the second gets the key that the first gives up.
      const patience = LONGEST_MUTUAL_WAIT_MS * (1 + Math.random());
      const timer = clock.after(patience, () => reject(javaError("CamelExchangeException", message)));
      void free.then(resolve, reject).finally(() => timer.cancel());
    });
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
