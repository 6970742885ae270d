import type { Problem } from "../api/index.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import type { Revision } from "../bundles/revision.ts";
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
  /** Why a file could not be stored in the background, until the next pass takes that up. */
  readonly #failures = new Map<string, { id: string; problem: Problem }>();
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

  /** Stores a file as a revision. Returns nothing if that goes on in the background. */
  async store(found: Found): Promise<Revision | Problem | undefined> {
    const { location, id, artifact } = found;
    const failure = this.#failures.get(location);
    this.#failures.delete(location);
    if (failure?.id === id) return failure.problem;
    let result: Revision | Problem | undefined;
    const storing = async (fetching: Fetching): Promise<void> => {
      result = await this.#runtime.revisions
        .store(artifact!, id, location, fetching)
        .catch((error: unknown) => asProblem(error, "CHANGE_FAILED", "It could not be stored"));
    };
    const keepFailure = (): void => {
      if (result instanceof Error) this.#failures.set(location, { id, problem: result });
    };
    return (await this.run(found, storing, keepFailure)) ? undefined : result;
  }

  /** Resolves when the work has ended, or with true when it has turned to the network. `afterBackground` then follows it. */
  run(
    { location, id, kind }: Found,
    work: (fetching: Required<Fetching>) => Promise<void>,
    afterBackground: () => void,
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
          afterBackground();
          await this.#passAgain({ again: kind === "bundle" ? [location] : [] });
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
