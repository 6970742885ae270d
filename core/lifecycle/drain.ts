import { setMaxListeners } from "node:events";
import { clock, finishesWithin } from "../internal/index.ts";
import type { Activation } from "./activation.ts";

/** How long hooks get to abandon their work once the deadline has passed. */
const ABANDON_MS = 1000;
/** A drain that lasts this long is worth a line in the log. */
const SLOW_MS = 1000;

/** Pauses some bundles and lets their work in flight finish, in order and under one deadline. */
export class Drain {
  /** Resolves when the work has finished or been aborted. */
  readonly ended: Promise<void>;
  /** Resolves when the change that began it has ended, so that its bundles are stopped or running again. */
  readonly released: Promise<void>;
  release!: () => void;
  readonly #activations: readonly Activation[];
  readonly #deadline = new AbortController();
  readonly #endsAt: number;
  #finished = false;

  /** `purpose` completes "Draining for …". */
  constructor(
    activations: readonly Activation[],
    readonly purpose: string,
    readonly timeoutMs: number,
  ) {
    this.#activations = activations;
    this.#endsAt = clock.monotonic() + timeoutMs;
    setMaxListeners(0, this.#deadline.signal);
    this.released = new Promise((resolve) => {
      this.release = resolve;
    });
    this.ended = this.#run();
  }

  /** Why one of its bundles takes no new work. */
  reasonFor(activation: Activation): string {
    if (this.#finished) return `Drained for ${this.purpose}.`;
    const seconds = Math.ceil(Math.max(0, this.#endsAt - clock.monotonic()) / 1000);
    const awaited = awaitedBy(activation).join(", ") || "work in flight";
    return `Draining for ${this.purpose}: it waits for ${awaited}, ${seconds} s more at most.`;
  }

  async #run(): Promise<void> {
    for (const kind of ["pause", "drain"] as const) {
      for (const activation of this.#activations) {
        if (activation.hooks[kind].length > 0) await this.#runHooks(activation, kind);
      }
    }
    this.#finished = true;
  }

  async #runHooks(activation: Activation, kind: "pause" | "drain"): Promise<void> {
    const { log } = activation.installation;
    const { signal } = this.#deadline;
    const slow = clock.after(SLOW_MS, () => log.info(this.reasonFor(activation)));
    const hooks = activation.run(kind, signal);
    const left = Math.max(this.#endsAt - clock.monotonic(), signal.aborted ? ABANDON_MS : 1);
    const inTime = await finishesWithin(left, hooks);
    slow.cancel();
    if (inTime) return;
    log.warn(`Its work in flight did not finish within ${this.timeoutMs} ms, and is aborted unsettled.`);
    this.#deadline.abort();
    await finishesWithin(ABANDON_MS, hooks);
  }
}

export function awaitedBy({ drainReporters }: Activation): string[] {
  return drainReporters.flatMap((report) => {
    try {
      return report() ?? [];
    } catch {
      // A bundle's fault must not break the listing that would show it.
      return [];
    }
  });
}
