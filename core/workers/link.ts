// The main process's end of the conversation with one worker's kernel.
import { join } from "node:path";
import { Problem, type Invocation } from "../api/index.ts";
import { finishesWithin, isOutage, type Connection, type WorkerIdentity } from "../internal/index.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { MainCrossing } from "./crossing.ts";
import { keyOf, mirrorConfigs, mirrorLoad } from "./mirrors.ts";
import { WorkerProcess, type Death } from "./process.ts";
import { KERNEL_TOPIC, type Key, type MainMethods, type Setup, type WorkerMethods } from "./protocol.ts";
import type { GroupSettings } from "./settings.ts";

export type BundleEvents = Pick<MainMethods, "provide" | "crashed" | "servicesChanged">;

/** A worker that is blocked must not hold up a change that does not need it. */
export const BYSTANDER_PATIENCE_MS = 1000;

let serial = 0;

export class WorkerLink {
  readonly name: string;
  readonly process: WorkerProcess;
  /** The commands that are running in it. */
  readonly invocations = new Map<Key, Invocation>();
  isUp = false;
  hasEnded = false;
  /** Resolves when it has done what the last change left for its end. */
  changeEnded: Promise<unknown> = Promise.resolve();
  readonly #runtime: Runtime;
  readonly #kernel: Promise<Connection<WorkerMethods> | undefined>;
  #installedSent = "";
  #configsSent = "";
  #levelsSent = "";
  #inChange = false;

  constructor(runtime: Runtime, crossing: MainCrossing, group: GroupSettings, index: number, events: BundleEvents) {
    const identity: WorkerIdentity = { group: group.name, index, count: group.count };
    const { home, options, log, logs } = runtime;
    const sightingFile = join(home.data, "run", `sighting-${process.pid}-${++serial}.json`);
    const setup: Setup = { home, options, group, mainPid: process.pid, sightingFile };
    let connected: (kernel: Connection<WorkerMethods> | undefined) => void;
    const methods: MainMethods = {
      ...events,
      setup: () => setup,
      log: (entry) => logs.publish(entry),
      hide: (secret) => logs.masker.remember(secret),
      progress: (call, step) => this.invocations.get(call)?.progress(step),
      requireRole: (call, role, what) => this.invocations.get(call)!.requireRole(role, what),
    };
    this.name = `${group.name}-${index}`;
    this.#runtime = runtime;
    this.#kernel = new Promise((resolve) => {
      connected = resolve;
    });
    this.process = new WorkerProcess(identity, setup, {
      onError: (error) => log.error(error, "A message from the worker %s could not be handled", this.name),
      accept: (topic, connection) => {
        if (topic !== KERNEL_TOPIC) return crossing.accept(topic, connection);
        this.isUp = true;
        connection.onClose(() => {
          this.hasEnded = true;
        });
        connected(connection as Connection<WorkerMethods>);
        return methods;
      },
    });
    void this.process.ended.then(() => {
      this.hasEnded = true;
      connected(undefined);
    });
  }

  /** Rejects with the reason if the worker ends first. */
  async call<K extends keyof WorkerMethods>(
    method: K,
    ...values: Parameters<WorkerMethods[K]>
  ): Promise<Awaited<ReturnType<WorkerMethods[K]>>> {
    const kernel = await this.#kernel;
    try {
      if (kernel) return await kernel.call(method, ...values);
    } catch (error) {
      if (!kernel!.closed || !isOutage(error)) throw error;
    }
    throw this.problemOf(await this.process.ended);
  }

  /** For what needs no doing once the worker has ended. */
  async tell<K extends keyof WorkerMethods>(
    method: K,
    ...values: Parameters<WorkerMethods[K]>
  ): Promise<Awaited<ReturnType<WorkerMethods[K]>> | undefined> {
    try {
      return await this.call(method, ...values);
    } catch (error) {
      if (this.hasEnded) return undefined;
      throw error;
    }
  }

  /** Sends what has changed in the main process, ahead of a call that depends on it. */
  catchUp(): void {
    const { bundles, config, queue } = this.#runtime;
    const loads = bundles.installations().map(({ load }) => load);
    const configs = mirrorConfigs(config);
    const installedNow = loads.map(keyOf).join();
    const configsNow = configs.map(({ key }) => key).join();
    this.#inBackground(
      this.tell("surround", {
        installed: installedNow === this.#installedSent ? undefined : loads.map(mirrorLoad),
        configs: configsNow === this.#configsSent ? undefined : configs,
      }),
    );
    this.#installedSent = installedNow;
    this.#configsSent = configsNow;
    this.sendLevels();
    if (this.#inChange || !queue.running) return;
    this.#inChange = true;
    this.#inBackground(this.tell("beginChange"));
    queue.afterChange(() => this.#endChange());
  }

  sendLevels(): void {
    const levels = this.#runtime.logs.levels();
    if (JSON.stringify(levels) === this.#levelsSent) return;
    this.#levelsSent = JSON.stringify(levels);
    this.#inBackground(this.tell("setLevels", levels));
  }

  problemOf(death: Death | undefined): Problem {
    return new Problem("WORKER_ENDED", {
      at: death?.culprit?.at,
      message: `The worker ${this.name} has ended: ${death?.reason ?? "it was stopped"}.`,
    });
  }

  async #endChange(): Promise<void> {
    this.catchUp();
    this.#inChange = false;
    const ending = this.tell("endChange", this.#runtime.bundles.installations().map(keyOf));
    this.changeEnded = this.#logged(ending);
    await finishesWithin(BYSTANDER_PATIENCE_MS, this.changeEnded);
  }

  #inBackground(call: Promise<unknown>): void {
    void this.#logged(call);
  }

  #logged(call: Promise<unknown>): Promise<unknown> {
    return call.catch((error: unknown) => this.#runtime.log.error(error, "The worker %s is out of step", this.name));
  }
}
