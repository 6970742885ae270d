import type { Problem } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import { pidOf } from "../config/store.ts";
import { isShortage } from "../internal/index.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Found } from "./scanner.ts";

/** What another file's arrival or removal may cure. */
const CURABLE = new Set([
  "BUNDLE_DUPLICATE",
  "FEATURE_UNKNOWN",
  "LOCATION_UNREADABLE",
  "MODULE_NOT_FOUND",
  "CONFIG_DUPLICATE",
]);

interface Failure {
  readonly found: Found;
  readonly problem: Problem;
}

/** Remembers what came of each file's content, so that only a change of content counts. */
export class FileStates {
  readonly #runtime: Pick<Runtime, "bundles" | "config" | "log">;
  /** Files that are not in force, and that no bundle's record speaks for. They are tried again at each start. */
  readonly #failures = new Map<string, Failure>();
  /** Every start reads all configuration, so this is not stored. */
  readonly #configSeen = new Map<string, string>();

  constructor(runtime: Pick<Runtime, "bundles" | "config" | "log">) {
    this.#runtime = runtime;
  }

  isNew({ location, id, kind, artifact }: Found): boolean {
    const failure = this.#failures.get(location);
    if (!failure)
      return id !== (kind === "config" ? this.#configSeen.get(location) : this.#runtime.bundles.record.seen[location]);
    if (failure.found.id !== id) return true;
    // Where the cause lay outside the file, a touch asks for another try.
    const { code } = failure.problem;
    return failure.found.artifact?.signature !== artifact?.signature && (CURABLE.has(code) || code === "NPM_FAILED");
  }

  failureAt(location: string): Problem | undefined {
    const failure = this.#failures.get(location);
    if (failure?.found.kind !== "config" || failure.problem.code === "CONFIG_DUPLICATE") return failure?.problem;
    // A command may have mended it since.
    return this.#runtime.config.refused.get(pidOf(location))?.problem;
  }

  problems(kind?: Found["kind"]): Problem[] {
    const failures = [...this.#failures].filter(([, { found }]) => kind === undefined || found.kind === kind);
    return failures.flatMap(([location]) => this.failureAt(location) ?? []);
  }

  curable(): string[] {
    return this.#failed(({ code }) => CURABLE.has(code));
  }

  keptOutByShortage(): string[] {
    return this.#failed(isShortage);
  }

  succeeded({ location, id, kind }: Found): void {
    this.#failures.delete(location);
    if (kind === "config") this.#configSeen.set(location, id);
  }

  failed(found: Found, problem: Problem): void {
    const { bundles, log } = this.#runtime;
    const { location } = found;
    const told = [this.#failures.get(location)?.problem, bundles.at(location)?.record.held?.problems[0]];
    if (!told.some((old) => old?.message === problem.message))
      log.warn(problem, `${displayLocation(location)} is not in force`);
    this.#failures.set(location, { found, problem });
  }

  /** Returns the files that had failed and are no longer there. */
  keepOnly(present: ReadonlySet<string>): Found[] {
    const gone = [...this.#failures.values()]
      .map(({ found }) => found)
      .filter(({ location }) => !present.has(location));
    for (const { location } of gone) this.#failures.delete(location);
    for (const location of this.#configSeen.keys()) if (!present.has(location)) this.#configSeen.delete(location);
    return gone;
  }

  #failed(chosen: (problem: Problem) => boolean): string[] {
    return [...this.#failures].filter(([, { problem }]) => chosen(problem)).map(([location]) => location);
  }
}
