// The workers of one group, and their supervision.
import type { WorkerInfo } from "../api/index.ts";
import { Backoff, clock, finishesWithin, type Timer } from "../internal/index.ts";
import type { Activation } from "../lifecycle/activation.ts";
import { asProblem } from "../loader/stacks.ts";
import type { Death } from "./process.ts";
import type { GroupSettings } from "./settings.ts";
import { Worker, type WorkerEnvironment } from "./worker.ts";

/** It never gives up: a message that ends each worker is parked after a few, and then all is well again. */
const REPLACEMENT = { firstMs: 100, longestMs: 5000 };
/** A worker that has lived this long has not failed in a row with the one before. */
const HEALTHY_MS = 30_000;
const LAST_WORK_MS = 4000;
/** Enough to outlast a message that ends its worker until it is parked. */
const MOST_DEATHS_BY_OTHERS = 6;
const MOST_UNTRACED_DEATHS = 2;

/** One place in the group, which a worker and then its replacements fill. */
class Seat {
  worker: Worker | undefined;
  startedAt = 0;
  restarts = 0;
  lastFailure: string | undefined;
  /** Set from a death until the replacement runs all that the group should. */
  replacing = false;
  timer: Timer | undefined;
  readonly backoff = new Backoff(REPLACEMENT);
}

export class Group {
  readonly settings: GroupSettings;
  /** The runs of its own bundles, in the order of their starts. */
  readonly members = new Set<Activation>();
  readonly #environment: WorkerEnvironment;
  readonly #seats: Seat[];
  #stopped = false;

  constructor(environment: WorkerEnvironment, settings: GroupSettings) {
    this.#environment = environment;
    this.settings = settings;
    this.#seats = Array.from({ length: settings.count }, () => new Seat());
  }

  get workers(): Worker[] {
    return this.#seats.flatMap(({ worker }) => (worker && !worker.link.hasEnded ? [worker] : []));
  }

  /** Fills every seat, without waiting for a back-off: a change must find the whole group. */
  fill(): Promise<Worker[]> {
    return Promise.all(this.#seats.map((seat) => this.#fill(seat)));
  }

  /** Takes a revision through a step in every seat. Nothing is still under way when it rejects. */
  async inEach<T>(revision: string, step: (worker: Worker) => Promise<T>): Promise<[Worker, T][]> {
    const steps = this.#seats.map((seat) => this.#inSeat(seat, revision, step));
    await Promise.allSettled(steps);
    return Promise.all(steps);
  }

  /** In a turn of its own, so that no change stops a bundle that is just being started. */
  fillLater(): void {
    for (const seat of this.#seats) this.#fillInTurn(seat);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const { timer } of this.#seats) timer?.cancel();
    // They may still be handing back connections, or writing last replies.
    await finishesWithin(LAST_WORK_MS, Promise.all(this.workers.map(({ link }) => link.changeEnded)));
    await Promise.all(this.#seats.flatMap(({ worker }) => worker?.link.process.stop() ?? []));
  }

  describe(): WorkerInfo[] {
    const bundles = [...this.members].map(({ installation }) => installation.revision.name);
    return this.#seats.map((seat, index) => {
      const worker = seat.worker?.link.hasEnded ? undefined : seat.worker;
      return {
        name: `${this.settings.name}-${index}`,
        group: this.settings.name,
        state: stateOf(seat, worker),
        pid: worker?.link.process.pid,
        startedAt: worker && clock.now() - Math.round(clock.monotonic() - seat.startedAt),
        residentBytes: worker?.reports.latest?.residentBytes,
        restarts: seat.restarts,
        lastFailure: seat.lastFailure,
        bundles,
      };
    });
  }

  /** A revision is not refused for a death that it did not cause: it may be the very fix for that. */
  async #inSeat<T>(seat: Seat, revision: string, step: (worker: Worker) => Promise<T>): Promise<[Worker, T]> {
    for (let deaths = 1; ; deaths++) {
      if (seat.worker?.link.hasEnded) await seat.worker.link.process.ended;
      const worker = seat.worker ?? this.#spawn(seat);
      try {
        await this.#fill(seat);
        return [worker, await step(worker)];
      } catch (error) {
        const death = worker.link.hasEnded ? await worker.link.process.ended : undefined;
        const most = death?.culprit ? MOST_DEATHS_BY_OTHERS : MOST_UNTRACED_DEATHS;
        if (!death || death.culprit?.revision === revision || deaths >= most) throw error;
      }
    }
  }

  async #fill(seat: Seat): Promise<Worker> {
    const { runtime } = this.#environment;
    if (seat.worker?.link.hasEnded) await seat.worker.link.process.ended;
    seat.timer?.cancel();
    const worker = seat.worker ?? this.#spawn(seat);
    for (const member of this.members) {
      const { load, record, title } = member.installation;
      // One that drains takes no new work. If it is resumed, it asks again.
      if (worker.has(member) || runtime.bundles.get(record.id)?.status.state !== "active") continue;
      try {
        await worker.copyCommon();
        await worker.start(member);
      } catch (error) {
        if (worker.link.hasEnded && !(await this.#isToBlame(member, worker))) throw error;
        runtime.host.crash(load, asProblem(error, "START_FAILED", `${title} failed to start in a new worker`));
        if (worker.link.hasEnded) throw error;
      }
    }
    if (seat.replacing) runtime.log.info(`The worker ${worker.link.name} runs again.`);
    seat.replacing = false;
    this.#showOutage();
    return worker;
  }

  async #isToBlame({ installation }: Activation, worker: Worker): Promise<boolean> {
    return (await worker.link.process.ended)?.culprit?.bundleId === installation.record.id;
  }

  #spawn(seat: Seat): Worker {
    if (this.#stopped) throw new Error(`The worker group ${this.settings.name} has stopped.`);
    const worker = new Worker(this.#environment, this.settings, this.#seats.indexOf(seat));
    seat.worker = worker;
    seat.startedAt = clock.monotonic();
    void worker.link.process.ended.then((death) => {
      seat.worker = undefined;
      if (death && !this.#stopped) this.#replace(seat, worker, death);
    });
    return worker;
  }

  #replace(seat: Seat, { link }: Worker, death: Death): void {
    const { log, logs } = this.#environment.runtime;
    const members = [...this.members];
    const blamed = members.filter(({ installation }) => installation.record.id === death.culprit?.bundleId);
    const reason = logs.masker.mask(`${link.name} ended at ${new Date(clock.now()).toISOString()}: ${death.reason}.`);
    if (clock.monotonic() - seat.startedAt > HEALTHY_MS) seat.backoff.reset();
    const waitMs = seat.backoff.next();
    seat.restarts++;
    seat.lastFailure = reason;
    seat.replacing = true;
    seat.timer = clock.after(waitMs, () => this.#fillInTurn(seat));
    (blamed[0]?.installation.log ?? log).error(`${link.problemOf(death).message} It is replaced in ${waitMs} ms.`);
    for (const { conditions } of blamed.length > 0 ? blamed : members)
      conditions.set("worker", { kind: "note", reason });
    this.#showOutage();
  }

  #fillInTurn(seat: Seat): void {
    const { host, log } = this.#environment.runtime;
    host.inBackground(async () => {
      // A replacement that ends is replaced in its turn.
      if (!this.#stopped) await this.#fill(seat).catch((error: unknown) => log.debug(error));
    });
  }

  #showOutage(): void {
    const isDown = this.#seats.every(({ replacing }) => replacing);
    const outage = { kind: "outage", reason: `No worker of ${this.settings.name} runs just now.` } as const;
    for (const { conditions } of this.members) {
      if (isDown) conditions.set("workers", outage);
      else conditions.delete("workers");
    }
  }
}

function stateOf({ replacing }: Seat, worker: Worker | undefined): WorkerInfo["state"] {
  if (replacing) return "Restarting";
  if (!worker?.link.isUp) return "Starting";
  return worker.reports.blockedMs > 0 ? "Blocked" : "Running";
}
