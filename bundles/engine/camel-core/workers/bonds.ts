import { Problem } from "caravanserai";
import type { Bonds, BrokenBond } from "./protocol.ts";

type GroupOf = (bundle: string) => string | undefined;

/** Finds the `direct:` and `seda:` endpoints whose two ends would run in different processes. */
export class BondTable {
  readonly #byBundle = new Map<string, Bonds>();
  readonly #groupOf: GroupOf;

  constructor(groupOf: GroupOf) {
    this.#groupOf = groupOf;
  }

  /** A bundle that would break one is not noted, since it will not run so. */
  declare(bundle: string, bonds: Bonds): BrokenBond | undefined {
    const all = [...new Map(this.#byBundle).set(bundle, bonds)];
    const isSpread = all.some(([other]) => this.#groupOf(other) !== undefined);
    const broken = isSpread ? this.#brokenBy(bundle, all) : undefined;
    if (broken) return broken;
    if (bonds.serves.length + bonds.calls.length > 0) this.#byBundle.set(bundle, bonds);
    else this.#byBundle.delete(bundle);
    return undefined;
  }

  forget(bundle: string): void {
    this.#byBundle.delete(bundle);
  }

  #brokenBy(bundle: string, all: readonly (readonly [string, Bonds])[]): BrokenBond | undefined {
    for (const [caller, { calls }] of all) {
      for (const name of calls) {
        const consumers = all.filter(([, { serves }]) => serves.includes(name)).map(([consumer]) => consumer);
        if (consumers.some((consumer) => this.#groupOf(consumer) === this.#groupOf(caller))) continue;
        const consumer = consumers.find((candidate) => caller === bundle || candidate === bundle);
        if (consumer !== undefined) return { name, caller, consumer };
      }
    }
    return undefined;
  }
}

export function problemOf({ name, caller, consumer }: BrokenBond): Problem {
  const crossing = name.replace(/^direct:/, "direct-vm:").replace(/^seda:/, "vm:");
  return new Problem("WORKER_CANNOT_CROSS", {
    message: `${caller} sends to ${name} of ${consumer}, which runs in another process.`,
    hint: `Write ${crossing} in both, or put both bundles in one group of etc/workers.cfg.`,
  });
}
