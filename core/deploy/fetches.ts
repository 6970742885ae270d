import type { Problem } from "../api/index.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { asProblem } from "../loader/stacks.ts";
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
  readonly #runtime: Pick<Runtime, "revisions" | "log">;
  readonly #passAgain: (options: { again: string[] }) => Promise<void>;
  readonly #byLocation = new Map<string, Fetch>();
  /** What came of a fetch in the background, until the next pass takes that up. */
  readonly #results = new Map<string, { id: string; result: unknown }>();
  /** Each ends after the pass that follows its fetch. */
  readonly #endings = new Set<Promise<void>>();

  /** `passAgain` runs after each that went on in the background, and must not reject. */
  constructor(runtime: Pick<Runtime, "revisions" | "log">, passAgain: (options: { again: string[] }) => Promise<void>) {
    this.#runtime = runtime;
    this.#passAgain = passAgain;
  }

  of(location: string): Pick<Fetch, "id" | "step" | "ended"> | undefined {
    return this.#byLocation.get(location);
  }

  locations(): string[] {
    return [...this.#byLocation.keys()];
  }

  brings(bundleName: string): boolean {
    return [...this.#byLocation.values()].some((fetch) => fetch.bundleName === bundleName);
  }

  /** Fetches what a file needs. Returns nothing if that goes on in the background; the pass that follows it gets the result. */
  async fetch<T>(found: Found, work: (fetching: Fetching) => Promise<T>): Promise<T | Problem | undefined> {
    const { location, id } = found;
    const earlier = this.#results.get(location);
    this.#results.delete(location);
    if (earlier?.id === id) return earlier.result as T | Problem;
    let result: T | Problem | undefined;
    const fetchOrFail = async (fetching: Fetching): Promise<void> => {
      result = await work(fetching).catch((error: unknown) =>
        asProblem(error, "CHANGE_FAILED", "It could not be stored"),
      );
    };
    const handOver = async (): Promise<void> => {
      this.#results.set(location, { id, result });
      await this.#passAgain({ again: [location] });
      // What it has stored may be swept from here on.
      if (!(result instanceof Error) && this.#results.get(location)?.result === result) this.#results.delete(location);
    };
    return (await this.#run(found, fetchOrFail, handOver)) ? undefined : result;
  }

  /** Resolves when the work has ended, or with true when it has turned to the network. `afterBackground` then follows it. */
  #run(
    { location, id }: Found,
    work: (fetching: Fetching) => Promise<void>,
    afterBackground: () => Promise<void>,
  ): Promise<boolean> {
    const { revisions, log } = this.#runtime;
    const aborter = new AbortController();
    const { signal } = aborter;
    let inBackground = false;
    return new Promise((moveOn) => {
      const progress = (step: string, bundleName?: string): void => {
        log.info(step);
        if (!signal.aborted) this.#byLocation.set(location, { id, step, bundleName, aborter, ended });
        this.#endings.add(ended);
        inBackground = true;
        moveOn(true);
      };
      const fetch = async (): Promise<void> => {
        // `progress` refers to `ended`, which does not exist until this has yielded.
        await Promise.resolve();
        await work({ progress, signal });
        moveOn(false);
        if (inBackground && !signal.aborted) {
          this.#byLocation.delete(location);
          await afterBackground();
        }
        this.#endings.delete(ended);
      };
      const ended: Promise<void> = revisions.hold(fetch);
    });
  }

  abandon(isOutdated: (location: string, id: string) => boolean): void {
    for (const [location, { id, aborter, ended }] of this.#byLocation) {
      if (!isOutdated(location, id)) continue;
      this.#byLocation.delete(location);
      this.#endings.delete(ended);
      aborter.abort();
    }
  }

  async ended(): Promise<void> {
    while (this.#endings.size > 0) await Promise.all(this.#endings);
  }
}
