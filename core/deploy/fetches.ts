import type { Fetching } from "../bundles/revision-store.ts";
import type { Found } from "./scanner.ts";

interface Fetch {
  readonly id: string;
  readonly step: string;
  readonly bundleName: string | undefined;
  readonly aborter: AbortController;
  readonly ended: Promise<void>;
}

/** Files that wait for the network. They go on beside the scans, so that they hold up no other file. */
export class Fetches {
  readonly #byLocation = new Map<string, Fetch>();

  /** `followUp` runs after each that went on in the background, and must not reject. */
  constructor(readonly report: (step: string) => void, readonly followUp: () => Promise<void>) {}

  of(location: string): Pick<Fetch, "id" | "step" | "ended"> | undefined {
    return this.#byLocation.get(location);
  }

  brings(bundleName: string): boolean {
    return [...this.#byLocation.values()].some((fetch) => fetch.bundleName === bundleName);
  }

  /** Resolves when the work has ended or has turned to the network. It must not reject. */
  run({ location, id }: Found, work: (fetching: Required<Fetching>) => Promise<void>): Promise<void> {
    const aborter = new AbortController();
    let inBackground = false;
    return new Promise((moveOn) => {
      const progress = (step: string, bundleName?: string): void => {
        this.report(step);
        if (!aborter.signal.aborted) this.#byLocation.set(location, { id, step, bundleName, aborter, ended });
        inBackground = true;
        moveOn();
      };
      const ended: Promise<void> = Promise.resolve({ progress, signal: aborter.signal }).then(work).then(async () => {
        moveOn();
        if (this.#byLocation.get(location)?.aborter === aborter) this.#byLocation.delete(location);
        if (inBackground) await this.followUp();
      });
    });
  }

  abandon(isOutdated: (location: string, id: string) => boolean): void {
    for (const [location, { id, aborter }] of this.#byLocation) {
      if (!isOutdated(location, id)) continue;
      this.#byLocation.delete(location);
      aborter.abort();
    }
  }

  async ended(): Promise<void> {
    while (this.#byLocation.size > 0) await Promise.all([...this.#byLocation.values()].map(({ ended }) => ended));
  }
}
