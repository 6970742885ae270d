import { join } from "node:path";
import type { Worker } from "node:worker_threads";
import type { Logger } from "../api/index.ts";
import { formatPlace } from "../internal/index.ts";
import { product } from "../product.ts";
import { isBeingDebugged } from "./debugging.ts";
import { sourcePlace } from "./stacks.ts";

export interface WatchdogData {
  /** The first number counts up while the main thread turns. The second is 1 while a debugger may stop it. */
  readonly pulse: Int32Array;
  readonly thresholdMs: number;
  readonly logFile: string;
}

export interface Blockage {
  readonly bundle: string;
  readonly script: string;
  readonly line: number;
  readonly column: number;
}

const PULSE_MS = 500;

/**
 * Names the bundle that holds the thread. The watching thread costs memory, so it starts with the first user's script.
 */
export class Watchdog {
  #worker: Promise<Worker> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly log: Logger,
    readonly logFile: string,
  ) {}

  async start(thresholdMs: number): Promise<void> {
    if (thresholdMs <= 0) return;
    this.#worker ??= this.#launch(thresholdMs);
    await this.#worker;
  }

  async stop(): Promise<void> {
    await (await this.#worker)?.terminate();
    clearInterval(this.#timer);
  }

  async #launch(thresholdMs: number): Promise<Worker> {
    const { Worker } = await import("node:worker_threads");
    const workerData: WatchdogData = {
      pulse: new Int32Array(new SharedArrayBuffer(8)),
      thresholdMs,
      logFile: this.logFile,
    };
    const beat = (): void => {
      Atomics.add(workerData.pulse, 0, 1);
      Atomics.store(workerData.pulse, 1, Number(isBeingDebugged()));
    };
    beat();
    this.#timer = setInterval(beat, Math.min(PULSE_MS, thresholdMs / 4)).unref();
    const worker = new Worker(join(product.root, "dist", "watchdog-thread.js"), { workerData, execArgv: [] });
    worker.on("error", (error) => this.log.warn(error, "Blocked threads are no longer watched for"));
    worker.on("message", ({ bundle, script, line, column }: Blockage) => {
      const place = sourcePlace(script, line, column);
      this.log.warn(
        `The bundle ${bundle} blocked the thread for more than ${thresholdMs} ms${place ? `, at ${formatPlace(place)}` : ""}.`,
      );
    });
    worker.unref();
    return worker;
  }
}
