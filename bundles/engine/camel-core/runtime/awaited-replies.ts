import { Bag } from "caravanserai/internal";
import type { RouteExchange } from "./exchange.ts";
import type { RoutePlace } from "./places.ts";

/** Whether an exchange has come through a bundle that is paused, so that a drain waits for it. */
export function isBeingDrained(x: RouteExchange): boolean {
  for (let visit = x.visit; visit; visit = visit.outer) if (visit.deployment.paused) return true;
  return false;
}

/**
 * The exchanges that wait for a reply which comes through a source, such as a queue's consumer. If a drain paused that
 * source, it would wait for work that waits for the drain. So the source stays open while such work waits.
 */
export class AwaitedReplies {
  /** Called when what must stay open may have changed. */
  readonly listeners = new Set<() => void>();
  readonly #waits = new Bag<{ readonly x: RouteExchange; readonly address: string }>();
  readonly #answered = new WeakMap<RoutePlace, Set<string>>();
  /** The routes whose own messages have led to a request. */
  readonly #requesters = new WeakSet<RoutePlace>();
  /** The addresses at which work that is being drained in other processes waits. */
  #elsewhere: readonly string[] = [];

  learn(elsewhere: readonly string[]): void {
    if (elsewhere.length + this.#elsewhere.length === 0) return;
    this.#elsewhere = elsewhere;
    this.notify();
  }

  ofDrainedWork(): string[] {
    return [...new Set([...this.#waits].filter(({ x }) => isBeingDrained(x)).map(({ address }) => address))];
  }

  addAnswerer(route: RoutePlace, address: string): void {
    this.#answered.set(route, new Set([...(this.#answered.get(route) ?? []), address]));
  }

  async wait(x: RouteExchange, address: string, reply: Promise<unknown>): Promise<void> {
    if (x.fromRoute) this.#requesters.add(x.fromRoute);
    const remove = this.#waits.add({ x, address });
    this.#notify(x);
    try {
      await reply;
    } finally {
      remove();
      this.#notify(x);
    }
  }

  /**
   * A request may be passed on before it is answered, so every route that could answer stays open. One that makes
   * requests itself stays open only for those addressed to it, or new work would keep the drain from ever ending.
   */
  needsOpen(route: RoutePlace): boolean {
    const addresses = this.#answered.get(route);
    if (!addresses) return false;
    const awaited = [...this.ofDrainedWork(), ...this.#elsewhere];
    return this.#requesters.has(route) ? awaited.some((address) => addresses.has(address)) : awaited.length > 0;
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  #notify(x: RouteExchange): void {
    if (this.listeners.size > 0 && isBeingDrained(x)) this.notify();
  }
}
