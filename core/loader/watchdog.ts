import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Worker } from "node:worker_threads";
import type { Logger } from "../api/index.ts";
import { formatPlace, running } from "../internal/index.ts";
import { product } from "../product.ts";
import { isBeingDebugged } from "./debugging.ts";
import type { Culprit, Sighting } from "./sightings.ts";
import { usersFrameOf } from "./stacks.ts";

export interface WatchdogLimits {
  /** A bundle that holds the thread this long is named in the log. 0 for never. */
  readonly warnMs: number;
  /** The process is ended when the thread is held this long. 0 for never. */
  readonly endMs: number;
}

export interface WatchdogSetup {
  readonly logFile: string;
  /** Absent where the process is somebody else's, which is never ended. */
  readonly sightingFile: string | undefined;
  /** In a worker. It ends once that process has gone, and when it has more than `maxResident` bytes. */
  readonly mainPid?: number;
  readonly maxResident?: number;
}

export interface WatchdogData extends WatchdogSetup {
  /** The first number counts up while the thread turns. The second is 1 while a debugger may stop it. */
  readonly pulse: Int32Array;
  readonly running: Int32Array;
  /** The key of a function on `process` that returns the `Culprit`. */
  readonly probe: string;
}

export type WatchdogOrder = { readonly limits: WatchdogLimits } | { readonly bundle: Culprit };

const PULSE_MS = 100;
const STACK_DEPTH = 200;

let serial = 0;

/** Names the bundle that holds the thread. The watching thread costs memory, so it starts with the first user's bundle. */
export class Watchdog {
  readonly #log: Logger;
  readonly #setup: WatchdogSetup;
  readonly #probe = Symbol.for(`serai.watchdog.${++serial}`);
  readonly #bundles = new Map<number, Culprit>();
  #limits: WatchdogLimits = { warnMs: 0, endMs: 0 };
  #thread: Worker | undefined;
  #timer: NodeJS.Timeout | undefined;
  #abort: typeof process.abort | undefined;

  constructor(log: Logger, setup: WatchdogSetup) {
    this.#log = log;
    this.#setup = setup;
  }

  setLimits({ warnMs, endMs }: WatchdogLimits): void {
    this.#limits = { warnMs, endMs: this.#setup.sightingFile === undefined ? 0 : endMs };
    if (this.#bundles.size > 0) this.start();
    this.#order({ limits: this.#limits });
  }

  /** Call it before any of the bundle's code runs. */
  watch(bundle: Culprit): void {
    this.start();
    this.#bundles.set(bundle.bundleId, bundle);
    this.#order({ bundle });
  }

  start(): void {
    const { warnMs, endMs } = this.#limits;
    if (this.#thread || (warnMs + endMs <= 0 && this.#setup.mainPid === undefined)) return;
    this.#thread = this.#launch();
    this.#order({ limits: this.#limits });
    for (const bundle of this.#bundles.values()) this.#order({ bundle });
  }

  async stop(): Promise<void> {
    await this.#thread?.terminate();
    clearInterval(this.#timer);
    Reflect.deleteProperty(process, this.#probe);
    if (this.#abort) process.abort = this.#abort;
    if (this.#setup.sightingFile !== undefined) rmSync(this.#setup.sightingFile, { force: true });
  }

  #order(order: WatchdogOrder): void {
    this.#thread?.postMessage(order);
  }

  /** The watching thread calls it through the inspector, on top of whatever this thread is stuck in. */
  #findCulprit(): Culprit | undefined {
    const usual = Error.stackTraceLimit;
    Error.stackTraceLimit = STACK_DEPTH;
    const frame = usersFrameOf(new Error());
    Error.stackTraceLimit = usual;
    const { bundleId, at } = frame ?? running.step ?? { bundleId: running.shared[0]!, at: undefined };
    const bundle = this.#bundles.get(bundleId);
    return bundle && { ...bundle, at: at && { file: at.file, line: at.line, column: at.column } };
  }

  /** An abort leaves the watching thread no time to look. */
  #noteAborts(sightingFile: string): void {
    const { abort } = process;
    this.#abort = abort;
    process.abort = (): never => {
      try {
        const sighting: Sighting = { kind: "busy", culprit: this.#findCulprit() };
        writeFileSync(sightingFile, JSON.stringify(sighting));
      } catch {
        // It must abort all the same.
      }
      return abort();
    };
  }

  #launch(): Worker {
    const pulse = new Int32Array(new SharedArrayBuffer(8));
    const workerData: WatchdogData = {
      ...this.#setup,
      pulse,
      running: running.shared,
      probe: this.#probe.description!,
    };
    const beat = (): void => {
      Atomics.add(pulse, 0, 1);
      Atomics.store(pulse, 1, Number(isBeingDebugged()));
    };
    beat();
    this.#timer = setInterval(beat, PULSE_MS).unref();
    Reflect.set(process, this.#probe, () => this.#findCulprit());
    if (this.#setup.sightingFile !== undefined) this.#noteAborts(this.#setup.sightingFile);
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    const thread = new Worker(join(product.root, "dist", "watchdog-thread.js"), { workerData, execArgv: [] });
    thread.on("error", (error) => this.#log.warn(error, "Blocked threads are no longer watched for"));
    thread.on("message", ({ name, at }: Culprit) => {
      const where = at ? `, at ${formatPlace(at)}` : "";
      this.#log.warn(`The bundle ${name} blocked the thread for more than ${this.#limits.warnMs} ms${where}.`);
    });
    thread.unref();
    return thread;
  }
}
