import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter } from "node:events";
import { ROOT_CONTEXT, type Context, type ContextManager } from "@opentelemetry/api";

/**
 * Keeps the active context across awaits. Before Node 24 the first use of an AsyncLocalStorage slows every later await
 * and request in the process. The SDK's own manager would pay that at its first export; this one waits until the user's
 * code runs.
 */
export class AsyncContexts implements ContextManager {
  readonly #storage = new AsyncLocalStorage<Context>();
  readonly #isExport: (context: Context) => boolean;
  #inUse = false;

  /**
   * `isExport` knows the context that the SDK exports in, which only keeps instrumented libraries from tracing the
   * export.
   */
  constructor(isExport: (context: Context) => boolean) {
    this.#isExport = isExport;
  }

  active(): Context {
    return this.#storage.getStore() ?? ROOT_CONTEXT;
  }

  with<A extends unknown[], F extends (...values: A) => ReturnType<F>>(
    context: Context,
    work: F,
    self?: ThisParameterType<F>,
    ...values: A
  ): ReturnType<F> {
    this.#inUse ||= !this.#isExport(context);
    const run = (): ReturnType<F> => work.apply(self, values);
    return this.#inUse ? this.#storage.run(context, run) : run();
  }

  attach(context: Context): { dispose(): void } {
    const before = this.active();
    this.#inUse = true;
    this.#storage.enterWith(context);
    return { dispose: () => this.#storage.enterWith(before) };
  }

  bind<T>(context: Context, target: T): T {
    if (target instanceof EventEmitter) target.emit = this.bind(context, target.emit);
    if (typeof target !== "function") return target;
    return new Proxy(target, {
      apply: (work, self, values) => this.with(context, () => Reflect.apply(work, self, values) as unknown),
    });
  }

  enable(): this {
    return this;
  }

  disable(): this {
    this.#storage.disable();
    return this;
  }
}
