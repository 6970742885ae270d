// Timers, servers and threads that a bundle makes without asking its scope. They are noted, so that a stop can end
// them.
import type { Server, Socket } from "node:net";
import promisedTimers from "node:timers/promises";
import { promisify } from "node:util";
import type { Worker } from "node:worker_threads";

type Callback = (...values: unknown[]) => unknown;
type Timer = NodeJS.Timeout & { _destroyed?: boolean };

/** The bundle whose timer callback is running. */
export let runningTimerOf: ((error: unknown) => void) | undefined;

export class ResourceTracker {
  /** While set, `listen` calls wait here: the revision that still runs may hold the port. */
  postponed: (() => void)[] | undefined;
  readonly #timers = new Map<Timer, "interval" | "timeout">();
  readonly #servers = new Map<Server, Set<Socket>>();
  readonly #workers = new Set<Worker>();
  #pruneAt = 1024;
  #clears = 0;

  /** They stand in for the globals of the same names in the bundle's code. */
  readonly timerFunctions = {
    setTimeout: Object.assign(
      (callback: Callback, delay?: number, ...values: unknown[]) => {
        const timer: Timer = setTimeout(() => {
          this.#timers.delete(timer);
          this.#run(callback, timer, values);
        }, delay);
        return this.#note(timer, "timeout");
      },
      {
        [promisify.custom]: (...values: Parameters<typeof promisedTimers.setTimeout>) =>
          this.promisedTimers.setTimeout(...values),
      },
    ),
    setInterval: (callback: Callback, delay?: number, ...values: unknown[]): Timer => {
      const timer: Timer = setInterval(() => this.#run(callback, timer, values), delay);
      return this.#note(timer, "interval");
    },
    clearTimeout: (timer: Timer): void => this.#forget(timer),
    clearInterval: (timer: Timer): void => this.#forget(timer),
  };

  /** Stands in for `node:timers/promises`, so that a loop around a sleep ends with its bundle. */
  readonly promisedTimers = {
    ...promisedTimers,
    setTimeout: (...values: Parameters<typeof promisedTimers.setTimeout>): Promise<unknown> => {
      const clears = this.#clears;
      return promisedTimers
        .setTimeout(...values)
        .then((value) => (clears === this.#clears && !this.isRetired() ? value : new Promise(() => undefined)));
    },
    setInterval: (...values: Parameters<typeof promisedTimers.setInterval>): AsyncIterable<unknown> =>
      this.#untilCleared(promisedTimers.setInterval(...values)),
  };

  /** `isRetired` catches the timers that work in flight makes after the stop. */
  constructor(
    readonly crash: (error: unknown) => void,
    readonly isRetired: () => boolean,
  ) {}

  noteServer(server: Server): void {
    if (this.#servers.has(server)) return;
    const sockets = new Set<Socket>();
    const noteSocket = (socket: Socket): unknown => sockets.add(socket.once("close", () => sockets.delete(socket)));
    this.#servers.set(server, sockets);
    server.on("connection", noteSocket).once("close", () => this.#servers.delete(server.off("connection", noteSocket)));
  }

  noteWorker(worker: Worker): void {
    this.#workers.add(worker);
    worker.once("exit", () => this.#workers.delete(worker));
  }

  /** Ends them all, and describes those that would have kept working. */
  clear(): { readonly any: boolean; readonly left: string[] } {
    const timers = [...this.#timers].filter(([timer]) => !timer._destroyed);
    const left = timers
      .filter(([timer, kind]) => kind === "interval" || timer.hasRef())
      .map(([, kind]): string => (kind === "interval" ? "an interval timer" : "a timeout"));
    for (const [timer] of timers) clearTimeout(timer);
    for (const [server, sockets] of this.#servers) {
      const address = server.listening && server.address();
      if (address) left.push(`a server on ${typeof address === "string" ? address : `port ${address.port}`}`);
      server.close(() => undefined);
      for (const socket of sockets) socket.destroy();
    }
    const workers = [...this.#workers];
    // A pool would take the end for a crash, and start another thread.
    for (const worker of workers) void worker.removeAllListeners("exit").terminate();
    this.#workers.clear();
    this.#clears++;
    this.#timers.clear();
    this.#servers.clear();
    return { any: timers.length + left.length + workers.length > 0, left };
  }

  async *#untilCleared(ticks: AsyncIterable<unknown>): AsyncIterable<unknown> {
    const clears = this.#clears;
    for await (const tick of ticks) {
      if (clears !== this.#clears || this.isRetired()) return;
      yield tick;
    }
  }

  #run(callback: Callback, timer: Timer, values: unknown[]): void {
    if (this.isRetired()) return this.#forget(timer);
    runningTimerOf = this.crash;
    try {
      const result = callback.apply(timer, values);
      if (result instanceof Promise) result.catch(this.crash);
    } catch (error) {
      this.crash(error);
    } finally {
      runningTimerOf = undefined;
    }
  }

  #note(timer: Timer, kind: "interval" | "timeout"): Timer {
    // A timer can also be ended by its own close(), unseen here.
    if (this.#timers.size >= this.#pruneAt) {
      for (const old of this.#timers.keys()) if (old._destroyed) this.#timers.delete(old);
      this.#pruneAt = Math.max(1024, 2 * this.#timers.size);
    }
    this.#timers.set(timer, kind);
    return timer;
  }

  #forget(timer: Timer): void {
    this.#timers.delete(timer);
    clearTimeout(timer);
  }
}
