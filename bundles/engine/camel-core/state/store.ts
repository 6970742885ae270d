import { serviceKey, type BundleContext, type ServiceKey } from "caravanserai";
import { Outage, thisWorker } from "caravanserai/internal";
import type { DurableMap, Journal, Store } from "caravanserai/journal";
import type { RunningSite } from "../spi/site.ts";
import type { Neighbours } from "../workers/neighbours.ts";

/** Past this, sources that do not wait for the disk are made to. */
const MOST_UNFLUSHED_BYTES = 8 << 20;
/** A worker gets so many ids at a time from the main process, and uses them for so long, since they tell the time too. */
const RESERVED_STAMPS = 1000;
const RESERVED_MS = 100;

/** The kinds of state that a step keeps under its name. */
export const STATE_KINDS = ["aggregate", "idempotent", "hand-over"] as const;
export type StateKind = (typeof STATE_KINDS)[number];

/**
 * Idempotent keys of work in flight. They outlive a redeploy but not a crash, after which that work is done again.
 * Among several workers each has the function that ends its claim.
 */
export type Reservations = Map<string, (() => void) | undefined>;

/** The routes' part of the store that they share with the broker, so that one write can hold both. */
export class RouteStore {
  readonly #reservations = new Map<string, Reservations>();
  readonly neighbours: Neighbours;
  readonly #journal: Journal | undefined;
  #store: Store | undefined;
  #lastStamp = 0;
  #reserved = { end: 0, until: 0 };

  /** Routes that are only checked have no journal. */
  constructor(journal: Journal | undefined, neighbours: Neighbours) {
    this.neighbours = neighbours;
    this.#journal = journal;
  }

  get #open(): Store {
    this.#store ??= this.#journal!.shared();
    return this.#store;
  }

  get congested(): boolean {
    return this.#open.unflushedBytes > MOST_UNFLUSHED_BYTES;
  }

  reservedKeys(name: string): Reservations {
    if (!this.#reservations.has(name)) this.#reservations.set(name, new Map());
    return this.#reservations.get(name)!;
  }

  map<T>(name: string): DurableMap<T> {
    return this.#open.map(name);
  }

  stateOf<T>(kind: StateKind, name: string): DurableMap<T> {
    return this.map(`${kind}/1 ${name}`);
  }

  /** Every name under which state of this kind has been written. */
  names(kind: StateKind): DurableMap<true> {
    return this.map(`${kind}-steps/1`);
  }

  /** Call it with the first write, so that state which later loses its step can be found. */
  register(kind: StateKind, name: string): void {
    const names = this.names(kind);
    if (!names.has(name)) names.set(name, true);
  }

  /** A new id for something stored: the time in microseconds, and higher than the one before. */
  stamp(now: number): number {
    if (!thisWorker) return this.reserveStamps(now * 1000, 1);
    this.#lastStamp++;
    if (this.#lastStamp >= this.#reserved.end || now > this.#reserved.until) {
      const least = Math.max(this.#lastStamp, now * 1000);
      this.#lastStamp = this.neighbours.line!.callSync("reserveIds", least, RESERVED_STAMPS);
      this.#reserved = { end: this.#lastStamp + RESERVED_STAMPS, until: now + RESERVED_MS };
    }
    return this.#lastStamp;
  }

  /** Gives the first of them. */
  reserveStamps(least: number, count: number): number {
    const first = Math.max(this.#lastStamp + 1, least);
    this.#lastStamp = first + count - 1;
    return first;
  }

  /** Ids go on from a stored one, even if the clock has been set back since. */
  seen(stamp: number): void {
    this.#lastStamp = Math.max(this.#lastStamp, stamp);
  }

  requireRoom(bytes: number): void {
    if (this.#open.hasRoom(bytes)) return;
    throw new Outage("The journal", new Error(this.#open.shortage), undefined, { trouble: "takes nothing for now" });
  }

  flushed(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#open.flush((error) => {
        if (error) reject(new Outage("The journal", error, undefined, { trouble: "cannot be written" }));
        else resolve();
      });
    });
  }

  async close(): Promise<void> {
    await this.#store?.close();
  }
}

export const RouteStoreService: ServiceKey<RouteStore> = serviceKey("camel.RouteStore");

/** For a bundle that holds routes, and so starts after the engine. */
export function routeStoreOf(ctx: BundleContext): RouteStore {
  return ctx.services.get(RouteStoreService)!;
}

export interface StepState<T> {
  readonly map: DurableMap<T>;
  /** Resolves once what has been changed is on disk. */
  flushed(): Promise<void>;
}

/** State that belongs to no one step. `format` names the content and its version. */
export function engineState<T>(ctx: BundleContext, format: string): StepState<T> {
  const store = routeStoreOf(ctx);
  return { map: store.map<T>(format), flushed: () => store.flushed() };
}

/**
 * For stored work that every process could take up. Gives the function that ends this process's claim on it, or nothing
 * if another has it. Read the work again once it is claimed.
 */
export function claimStored(ctx: BundleContext, key: string): (() => void) | undefined {
  return routeStoreOf(ctx).neighbours.claim(key);
}

/** `claimStored`, for a key that no other process can know of yet. It also holds against workers that start later. */
export function holdStored(ctx: BundleContext, key: string): () => void {
  return routeStoreOf(ctx).neighbours.hold(key);
}

/** `claimStored`, which waits for the process that has it. */
export function awaitClaim(ctx: BundleContext, key: string): Promise<() => void> {
  return routeStoreOf(ctx).neighbours.awaitClaim(key);
}

/**
 * What a step or a source remembers from one revision, and one start, to the next. `format` names the content and its
 * version.
 */
export function stepState<T>({ ctx, stepId }: RunningSite, format: string): StepState<T> {
  return engineState(ctx, `${format} ${ctx.bundle.name}/${stepId}`);
}
