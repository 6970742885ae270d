// The one budget of bytes, over bodies being read, work in flight and every queue in memory.

import { getHeapStatistics } from "node:v8";
import { Problem } from "../api/problem.ts";
import { permanent } from "./failures.ts";

/** A body that is decoded and parsed takes several times its size, and the collector needs room to work. */
const SHARE_OF_HEAP = 1 / 8;
/** An account may hold this many times what is still free. One alone gets three quarters, so others always find room. */
const HELD_TO_FREE = 3;

/** What the accounts of one kind hold together. */
export interface BudgetUse {
  readonly kind: string;
  bytes: number;
  /** Calls of `acquire` that wait for room. */
  waiting: number;
}

/** What all accounts have in common. */
interface Pool {
  limit: number;
  used: number;
  readonly withWaiters: Set<BudgetAccount>;
}

interface Waiter {
  readonly bytes: number;
  readonly grant: () => void;
}

function grantAll({ withWaiters }: Pool): void {
  if (withWaiters.size === 0) return;
  for (const account of withWaiters) account.grantWaiters();
}

/**
 * What one source or queue holds. An account that holds nothing always has room, whatever the size asked for. So work
 * that waits for another source or queue is never stuck there, even if that work fills the budget itself.
 */
export class BudgetAccount {
  readonly #pool: Pool;
  readonly #use: BudgetUse;
  readonly #most: number;
  /** In the order of their coming. */
  readonly #waiters = new Set<Waiter>();
  #held = 0;

  constructor(pool: Pool, use: BudgetUse, most: number) {
    this.#pool = pool;
    this.#use = use;
    this.#most = most;
  }

  get held(): number {
    return this.#held;
  }

  /** Whether so many more bytes may be taken now. Those who wait already go first. */
  hasRoom(bytes = 0): boolean {
    return this.#waiters.size === 0 && this.fits(bytes);
  }

  /** Counts the bytes if there is room for them. */
  tryAcquire(bytes: number): boolean {
    if (!this.hasRoom(bytes)) return false;
    this.charge(bytes);
    return true;
  }

  /** Counts the bytes once there is room. Returns a promise only if it must wait; that rejects when the signal aborts. */
  acquire(bytes: number, signal?: AbortSignal): Promise<void> | undefined {
    if (this.tryAcquire(bytes)) return undefined;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        this.#forget(waiter);
        reject(signal!.reason);
        this.grantWaiters();
      };
      const grant = (): void => {
        signal?.removeEventListener("abort", abort);
        resolve();
      };
      const waiter = { bytes, grant };
      signal?.addEventListener("abort", abort, { once: true });
      this.#waiters.add(waiter);
      this.#use.waiting++;
      this.#pool.withWaiters.add(this);
    });
  }

  /** Counts bytes that are in memory already, room or not. */
  charge(bytes: number): void {
    this.#held += bytes;
    this.#use.bytes += bytes;
    this.#pool.used += bytes;
  }

  /** Gives back what was acquired or charged. */
  release(bytes: number): void {
    this.charge(-bytes);
    grantAll(this.#pool);
  }

  /** The budget calls this whenever there may be new room. */
  grantWaiters(): void {
    for (const waiter of this.#waiters) {
      if (!this.fits(waiter.bytes)) return;
      this.#forget(waiter);
      this.charge(waiter.bytes);
      waiter.grant();
    }
  }

  /** Like `hasRoom`, but ahead of those who wait: for a message that is partly read already. */
  fits(bytes: number): boolean {
    if (this.#held === 0) return true;
    const free = this.#pool.limit - this.#pool.used - bytes;
    return this.#held + bytes <= Math.min(this.#most, HELD_TO_FREE * free);
  }

  #forget(waiter: Waiter): void {
    this.#waiters.delete(waiter);
    this.#use.waiting--;
    if (this.#waiters.size === 0) this.#pool.withWaiters.delete(this);
  }
}

function defaultLimit(): number {
  return Math.floor(getHeapStatistics().heap_size_limit * SHARE_OF_HEAP);
}

function megabytes(bytes: number): string {
  return `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

export class Budget {
  readonly #pool: Pool = { limit: defaultLimit(), used: 0, withWaiters: new Set() };
  readonly #uses = new Map<string, BudgetUse>();

  get limit(): number {
    return this.#pool.limit;
  }

  get used(): number {
    return this.#pool.used;
  }

  /** Without a size, it is derived from the heap's limit. */
  setLimit(bytes: number | undefined): void {
    this.#pool.limit = bytes ?? defaultLimit();
    grantAll(this.#pool);
  }

  /** One for each source or queue. It needs no closing. `kind`, such as "seda", labels it in the metrics. */
  account(kind: string, most = Infinity): BudgetAccount {
    const use = this.#uses.get(kind) ?? { kind, bytes: 0, waiting: 0 };
    this.#uses.set(kind, use);
    return new BudgetAccount(this.#pool, use, most);
  }

  uses(): Readonly<BudgetUse>[] {
    return [...this.#uses.values()];
  }

  /**
   * Call it before content is read into one Buffer or string. `subject` starts the message, as in "The file a.csv".
   * `weight` is for content that grows far more than most when it is parsed: it counts that many times.
   */
  checkWhole(bytes: number, subject: string, weight = 1): void {
    if (bytes * weight <= this.limit) return;
    const counted = weight === 1 ? "That is" : `Parsed, it counts ${weight} times, which is`;
    const problem = new Problem("LIMIT_EXCEEDED", {
      message: `${subject} has ${megabytes(bytes)}, and a step needs it whole. ${counted} more than memoryBudget, ${megabytes(this.limit)}.`,
      hint: 'Read it in parts, with a split that has streaming="true" (and CSV with lazyLoad="true"). Or raise memoryBudget in etc/serai.cfg, and the heap with it.',
    });
    throw Object.assign(permanent(problem), { tooLargeToHold: true });
  }
}

/** Whether `checkWhole` has thrown it. */
export function isTooLargeToHold(error: unknown): boolean {
  return (error as { tooLargeToHold?: unknown } | undefined)?.tooLargeToHold === true;
}

/** The heap belongs to the process, so all containers in one process share it. */
export const budget = new Budget();
