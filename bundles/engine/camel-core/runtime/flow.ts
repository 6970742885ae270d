import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { flowClock } from "caravanserai/internal";
import type { Awaitable } from "../spi/site.ts";

/** Undefined when the work is already done: the synchronous path. */
export type Wait = Promise<void> | undefined;

/** A long synchronous loop lets timers and sockets have a turn this often. */
const ROUNDS_BETWEEN_YIELDS = 4096;

export function andThen<T, R>(value: Awaitable<T>, next: (value: T) => Awaitable<R>): Awaitable<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Runs `next` once `wait` is over, at once if it is no promise. */
export function after(wait: unknown, next: () => unknown): Wait {
  const result = wait instanceof Promise ? wait.then(next) : next();
  return result instanceof Promise ? (result as Promise<void>) : undefined;
}

/** Runs an action, turning what it throws into the exchange's failure. */
export function attempt<X extends { fail(error: unknown): void }>(action: (x: X) => unknown, x: X): Wait {
  try {
    const result = action(x);
    if (result instanceof Promise) return result.then(ignore, (error: unknown) => x.fail(error));
  } catch (error) {
    x.fail(error);
  }
  return undefined;
}

export function ignore(): void {}

/** Users' code may return any thenable. */
export function awaitable(value: unknown): unknown {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function" ? Promise.resolve(value) : value;
}

async function keepRepeating(first: Awaitable<boolean>, round: () => Awaitable<boolean>): Promise<void> {
  for (let more = first, count = 0; more === true || (more !== false && (await more)); more = round()) {
    if (count++ % ROUNDS_BETWEEN_YIELDS === 0 && (more === true || count > 1)) await yieldToEventLoop();
  }
}

/** Calls `round` until it gives false. */
export function repeat(round: () => Awaitable<boolean>): Wait {
  for (let count = 0; count < ROUNDS_BETWEEN_YIELDS; count++) {
    const more = round();
    if (more === false) return undefined;
    if (more !== true) return keepRepeating(more, round);
  }
  return keepRepeating(true, round);
}

async function goOnFrom(
  first: number,
  count: number,
  pending: Wait,
  visit: (index: number) => Wait,
  isOver: () => boolean,
): Promise<void> {
  await pending;
  for (let index = first; index < count && !isOver(); index++) {
    if (index % ROUNDS_BETWEEN_YIELDS === 0) await yieldToEventLoop();
    const wait = isOver() ? undefined : visit(index);
    if (wait !== undefined) await wait;
  }
}

/** `repeat` for a known count, where a round that waits costs no further promise. */
export function forEachIndex(count: number, visit: (index: number) => Wait, isOver: () => boolean): Wait {
  for (let index = 0; index < count && !isOver(); index++) {
    if (index === ROUNDS_BETWEEN_YIELDS) return goOnFrom(index, count, undefined, visit, isOver);
    const wait = visit(index);
    if (wait !== undefined) return goOnFrom(index + 1, count, wait, visit, isOver);
  }
  return undefined;
}

/** Lets work wait for a condition that others announce. */
export class Waiters {
  readonly #waiting = new Set<() => void>();

  wake(): void {
    if (this.#waiting.size > 0) for (const check of [...this.#waiting]) check();
  }

  /** Resolves with the first value that `attempt` gives, or undefined after the time (negative: no limit) or an abort. */
  until<T>(attempt: () => T | undefined | false, timeoutMs: number, signal?: AbortSignal): Promise<T | undefined> {
    return new Promise((resolve) => {
      const end = (value?: T): void => {
        timer?.cancel();
        signal?.removeEventListener("abort", giveUp);
        this.#waiting.delete(check);
        resolve(value);
      };
      const giveUp = (): void => end();
      const check = (): void => {
        const value = this.#waiting.has(check) && attempt();
        if (value !== undefined && value !== false) end(value);
      };
      const timer = timeoutMs < 0 ? undefined : flowClock.after(timeoutMs, giveUp);
      signal?.addEventListener("abort", giveUp);
      this.#waiting.add(check);
      if (signal?.aborted) giveUp();
      else check();
    });
  }
}
