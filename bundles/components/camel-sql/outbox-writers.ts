// Each row of the outbox belongs to the writer that made it, for as long as that writer runs. The container's other
// writers, in whichever process, leave the row alone, since it may be on its way to the broker.
import { randomUUID } from "node:crypto";
import type { BundleContext } from "caravanserai";
import { claimStored, holdStored } from "caravanserai/camel-core";

/** A row's id starts with its writer's name. */
export const NAME_LENGTH = 18;

/** A claim belongs to a whole process, so it does not keep out the process's own writers. */
const runningHere = new Set<string>();

const keyOf = (name: string): string => `outbox ${name}`;

export const writerOf = (id: string): string => id.slice(0, NAME_LENGTH);

export class Writer {
  readonly name = writerOf(randomUUID());
  readonly #ctx: BundleContext;
  readonly #release: () => void;
  #serial = 0;

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    this.#release = holdStored(ctx, keyOf(this.name));
    runningHere.add(this.name);
  }

  get newestId(): string {
    return `${this.name}-${String(this.#serial).padStart(15, "0")}`;
  }

  nextId(): string {
    this.#serial++;
    return this.newestId;
  }

  /** Runs `work` with those of the writers whose rows this one may send: itself, and those that have ended. */
  async withRowsOf(names: readonly string[], work: (taken: ReadonlySet<string>) => Promise<void>): Promise<void> {
    const releases = new Map<string, () => void>();
    for (const name of names) {
      if (name !== this.name && runningHere.has(name)) continue;
      const release = claimStored(this.#ctx, keyOf(name));
      if (release) releases.set(name, release);
    }
    try {
      if (releases.size > 0) await work(new Set(releases.keys()));
    } finally {
      for (const release of releases.values()) release();
    }
  }

  end(): void {
    runningHere.delete(this.name);
    this.#release();
  }
}
