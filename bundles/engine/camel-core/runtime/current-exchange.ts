// Lets a library that a bean calls, such as a JdbcTemplate, find the exchange that the bean is working on.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Scope } from "caravanserai";
import type { Exchange } from "caravanserai/routes";

class CurrentExchange {
  readonly #storage = new AsyncLocalStorage<Exchange>();
  #users = 0;

  /** Before Node 24 this slows every await in the process, so it is on only while somebody needs it. */
  get followed(): boolean {
    return this.#users > 0;
  }

  /** Gives what reads the current exchange, for as long as the scope lasts. */
  follow(scope: Scope): () => Exchange | undefined {
    this.#users++;
    scope.own("following exchanges", () => {
      this.#users--;
      if (this.#users === 0) this.#storage.disable();
    });
    return () => this.#storage.getStore();
  }

  run<T>(x: Exchange, step: () => T): T {
    return this.#storage.run(x, step);
  }
}

/** Async contexts belong to the process, not to one engine. */
export const currentExchange = new CurrentExchange();
