import type { Config, ConfigReader } from "./config.ts";
import type { BundleEvent, Container, Home } from "./container.ts";
import type { Logger } from "./log.ts";
import type { Problem } from "./problem.ts";
import type { Scope, Undo } from "./scope.ts";
import { serviceKey, type Needs, type ServiceKey, type Services } from "./services.ts";

export interface BundleIdentity {
  readonly id: number;
  readonly name: string;
  readonly version: string;
  /** The folder that holds this revision's files. Read only. */
  readonly root: string;
}

interface CommonContext {
  readonly bundle: BundleIdentity;
  readonly home: Home;
  /** The logger named after the bundle. */
  readonly log: Logger;
  /** A logger with a dotted name of its own. */
  logger(name: string): Logger;
  /**
   * Loads a package as `import()` would inside the bundle. A missing one throws `Unmet`, which says how to supply it.
   */
  import<T = unknown>(specifier: string): Promise<T>;
  /** The folder of another bundle's package, found as `import` finds it, such as to run a program in it. */
  folderOf(packageName: string): string;
}

/** For checking a revision while the old one still runs. Acquire nothing here. */
export interface PrepareContext extends CommonContext {
  readonly services: Pick<Services, "get" | "references">;
  readonly config: ConfigReader;
  /** True under `serai check`: the bundle will not be started. */
  readonly checking: boolean;
  /** Its activator has a `start`, which runs before its other parts start and may register services for them. */
  readonly hasStart: boolean;
  /** Records one of several problems. An error refuses the revision, an `Unmet` makes it wait, a warning is logged. */
  report(problem: Problem): void;
  /**
   * Installs the shipped features that offer these capabilities, as this bundle's dependencies. Returns those that none
   * offers.
   */
  provide(capabilities: Iterable<string>): Promise<string[]>;
  /** The exports of one of the files that a `Part` listed in `modules`. */
  module(path: string): Promise<Readonly<Record<string, unknown>>>;
}

export interface BundleContext extends CommonContext {
  readonly services: Services;
  readonly config: Config;
  /** Closed when the bundle stops, and after a failed start. */
  readonly scope: Scope;
  /** Aborted when the bundle stops, or its start or drain passes the deadline. */
  readonly signal: AbortSignal;
  /**
   * The bundle's own folder under `data/`, made on first use. It outlives updates and the deletion of the bundle's
   * file.
   */
  readonly dataFolder: string;
  /** A change asked for from a lifecycle hook is queued; awaiting it there is an error. */
  readonly container: Container;
  /**
   * Stop taking new work at the sources. Every bundle in a change is paused before any drains, and all get the same
   * `deadline`.
   */
  onPause(hook: (deadline: AbortSignal) => unknown): void;
  /**
   * Resolve once work in flight has finished. When `deadline` aborts, abandon that work unsettled.
   * `waitsFor` says what is left, as in "3 orders", for `bundle:list` to show.
   */
  onDrain(hook: (deadline: AbortSignal) => unknown, waitsFor?: () => string | undefined): void;
  /**
   * Runs `action` now, or, if the bundle starts as one of several updates, once all of them have started. If the change
   * goes back it never runs. Begin to take work here, so that no caller is served by half of a release.
   */
  onCommit(action: () => unknown): Promise<void>;
  /** Take work again: the pause did not end in a stop. */
  onResume(hook: () => unknown): void;
  /** Adds to the bundle's scope. */
  onStop(hook: Undo): void;
  /**
   * Runs once the change in progress has committed or gone back, or soon if there is none. Release shared listeners and
   * pools here.
   */
  afterChange(action: () => unknown): void;
  onBundleEvent(listener: (event: BundleEvent) => void): void;
  /** Shows an outage in `bundle:diag` and fails readiness until it is cleared with `undefined`. A `note` only shows. */
  setCondition(topic: string, reason: string | undefined, kind?: "outage" | "note"): void;
}

/** What a bundle's entry module may export. */
export interface Activator {
  readonly needs?: Needs;
  prepare?(ctx: PrepareContext): unknown;
  start?(ctx: BundleContext, services: Readonly<Record<string, unknown>>): unknown;
  stop?(ctx: BundleContext): unknown;
}

/** Lets `serai run` see whether work is done. Engines and brokers register one. */
export interface Workload {
  /** Work is in flight, or a source has yet to make its first or a further finite round. */
  busy(): boolean;
  /** Units of work that ended in failure. */
  failed(): number;
  /** Stored messages that would be lost with the home. */
  undelivered(): number;
}

export const Workload: ServiceKey<Workload> = serviceKey("serai.Workload");
