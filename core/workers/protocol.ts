// What the kernel of the main process and that of a worker say to each other. The main process leads: a worker
// prepares, starts, drains and stops a bundle when it is told to, and decides nothing by itself.
import type { Caller, Command, Home, LogEntry, LogLevel, Metric, Option, Role } from "../api/index.ts";
import type { BundleRecord, StoredProblem } from "../home/state.ts";
import type { ErrorCopy } from "../internal/index.ts";
import type { ContainerOptions } from "../kernel-api.ts";
import type { GroupSettings } from "./settings.ts";

export const KERNEL_TOPIC = "kernel";

/** The worker blocks on the first: it writes everything there, and reads the answers that it waits for. */
export const TO_MAIN_FD = 4;
export const FROM_MAIN_FD = 5;

export interface Setup {
  readonly home: Home;
  readonly options: ContainerOptions;
  readonly group: GroupSettings;
  readonly mainPid: number;
  readonly sightingFile: string;
}

/** Objects of the main process are known by keys, which are never used twice. */
export type Key = number;

export interface LoadMirror {
  readonly key: Key;
  readonly name: string;
  readonly record: BundleRecord;
  /** What its imports are wired to, by name. */
  readonly wires: ReadonlyMap<string, Key>;
}

export interface ConfigMirror {
  readonly key: Key;
  readonly pid: string;
  readonly path: string;
  readonly text: string | undefined;
}

/** Each is absent if it has not changed. */
export interface Surroundings {
  readonly installed?: readonly LoadMirror[];
  readonly configs?: readonly ConfigMirror[];
}

export interface InstallationMirror {
  readonly key: Key;
  readonly record: BundleRecord;
  /** Its own first, then all that it imports. */
  readonly loads: readonly LoadMirror[];
}

export interface Lookup {
  readonly name: string | undefined;
  readonly filter: string | undefined;
}

export interface ProblemCopy extends StoredProblem {
  readonly cause: ErrorCopy | undefined;
}

/** What an installation has asked of the configuration. */
export interface ConfigUseCopy {
  readonly read: readonly string[];
  readonly watched: readonly string[];
  readonly factories: readonly string[];
  readonly secretFiles: ReadonlyMap<string, string>;
}

export interface Preparation {
  readonly problems: readonly ProblemCopy[];
  readonly isLibrary: boolean;
  readonly serves: readonly string[];
  readonly calls: readonly string[];
  readonly requires: readonly string[];
  readonly config: ConfigUseCopy;
  /** The services that its parts need, and those that were only looked for. */
  readonly needs: readonly (Lookup & { readonly unmet: boolean })[];
  readonly lookups: readonly Lookup[];
}

export interface CommandMirror extends Omit<Command, "arguments" | "options" | "run" | "render" | "confidential"> {
  readonly arguments: Readonly<Record<string, Omit<Option, "parse" | "complete">>>;
  readonly options: CommandMirror["arguments"];
  readonly renders: boolean;
  readonly isConfidential: boolean;
}

export interface Start {
  readonly problem?: ProblemCopy;
  readonly config: ConfigUseCopy;
  readonly uses: readonly (Lookup & { readonly bundleId: number })[];
  readonly offers: readonly string[];
  readonly commands: readonly CommandMirror[];
  readonly lookups: readonly Lookup[];
}

export interface BundleReport {
  readonly id: number;
  readonly conditions: ReadonlyMap<string, { reason: string; kind: "outage" | "note" }>;
  readonly waitsFor: string | undefined;
  readonly dynamicImports: readonly string[];
}

export interface Report {
  readonly bundles: readonly BundleReport[];
  readonly workload: { readonly busy: boolean; readonly failed: number; readonly undelivered: number };
  readonly metrics: readonly Metric[] | undefined;
  readonly residentBytes: number;
}

export interface CommandCall {
  readonly key: Key;
  readonly bundleId: number;
  readonly command: string;
  readonly typedName: string;
  readonly values: Readonly<Record<string, unknown>>;
  readonly caller: Caller;
  readonly cwd: string;
  readonly input: readonly string[] | undefined;
}

/** A result, or one item of a stream. */
export interface CommandOutput {
  readonly data: unknown;
  readonly text: string | undefined;
}

export interface WorkerMethods {
  surround(surroundings: Surroundings): void;
  setLevels(levels: Readonly<Record<string, LogLevel>>): void;
  /** Gives the configuration in force to its watchers. */
  applyConfig(): Promise<void>;
  /** Until `endChange`, what waits for the end of a change waits. */
  beginChange(): void;
  endChange(installations: readonly Key[]): Promise<void>;
  prepare(installation: InstallationMirror, anew: boolean): Promise<Preparation>;
  start(installation: Key, provisional: boolean): Promise<Start>;
  commit(bundleId: number): Promise<void>;
  /** The bundles of one drain get the same key. */
  runHooks(bundleId: number, kind: "pause" | "drain" | "resume", deadline: Key): Promise<void>;
  passDeadline(deadline: Key): void;
  /** Returns what the bundle had left running. */
  close(bundleId: number): Promise<string | undefined>;
  report(withMetrics: boolean): Report;
  /** Nothing for a stream, whose items `nextOutput` gives. */
  runCommand(call: CommandCall): Promise<CommandOutput | undefined>;
  nextOutput(call: Key): Promise<CommandOutput | undefined>;
  endCommand(call: Key): void;
}

export interface MainMethods {
  setup(): Setup;
  log(entry: LogEntry): void;
  hide(secret: string): void;
  provide(installation: Key, capabilities: readonly string[]): Promise<string[]>;
  crashed(bundleId: number, problem: ProblemCopy): void;
  /** `stale` are the bundles that must restart for it. */
  servicesChanged(stale: readonly number[]): void;
  progress(call: Key, step: string): void;
  requireRole(call: Key, role: Role, what: string): void;
}
