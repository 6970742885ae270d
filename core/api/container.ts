import type { ConfigDescription, RawConfig } from "./config.ts";
import type { LogAdmin } from "./log.ts";
import type { Problem } from "./problem.ts";
import type { Services } from "./services.ts";

/** Absolute paths. */
export interface Home {
  readonly root: string;
  readonly etc: string;
  readonly deploy: string;
  readonly data: string;
  /** Where users' relative paths start: the home, or the current folder under `serai run`. */
  readonly base: string;
}

export type BundleState =
  | "Installed"
  | "Resolved"
  | "Starting"
  | "Active"
  | "Draining"
  | "Stopping"
  | "Waiting"
  | "Failure";

export interface BundleWire {
  readonly name: string;
  readonly range: string;
  readonly kind: "required" | "optional" | "dynamic";
  /** Absent while unmet. */
  readonly provider?: { readonly id: number; readonly version: string };
}

export interface BundleInfo {
  /** 0 is the container. */
  readonly id: number;
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly location: string;
  /** A hash of the content. */
  readonly revision: string;
  readonly previousVersion?: string;
  /** When `rollback` put this revision in force, in milliseconds since 1970. Another rollback undoes that one. */
  readonly rolledBackAt?: number;
  readonly state: BundleState;
  /** While it is Draining: for which change, and what it waits for. */
  readonly draining?: string;
  readonly level: number;
  /** Whether it is meant to run. */
  readonly started: boolean;
  readonly library: boolean;
  readonly dynamicImport: boolean;
  readonly watched: boolean;
  /** Why it is Waiting or in Failure. */
  readonly problems: readonly Problem[];
  /** A newer revision or a configuration edit that is not running, and why. */
  readonly update?: { readonly state: "pending" | "refused"; readonly problems: readonly Problem[] };
  readonly conditions: readonly { readonly topic: string; readonly reason: string; readonly kind: "outage" | "note" }[];
  readonly wires: readonly BundleWire[];
  /** A refresh would wire it differently. */
  readonly refreshable: boolean;
  /** Ids of the services that it is bound to. */
  readonly usedServices: readonly number[];
  /** Its `package.json`. */
  readonly manifest: Readonly<Record<string, unknown>>;
}

export interface BundleEvent {
  readonly type:
    | "installed"
    | "resolved"
    | "starting"
    | "started"
    | "stopping"
    | "stopped"
    | "updated"
    | "waiting"
    | "failed"
    | "uninstalled";
  readonly bundle: BundleInfo;
}

export interface Authored {
  /** Who asks for the change, for `deploy:history`. */
  readonly author?: string;
}

export interface ChangeOptions extends Authored {
  readonly progress?: (step: string) => void;
  /** Gives up the fetching that comes before a change. */
  readonly signal?: AbortSignal;
  /** Where relative `file:` locations start; the home by default. */
  readonly cwd?: string;
}

/** Every change is all or nothing, and rejects with a `Problem`. */
export interface BundleAdmin {
  list(): BundleInfo[];
  get(id: number): BundleInfo | undefined;
  /** Returns the ids. A location that is installed already gives its bundle's id. */
  install(
    locations: readonly string[],
    options?: ChangeOptions & { readonly start?: boolean; readonly level?: number },
  ): Promise<number[]>;
  /** Resolves when each is Active or Waiting. A `transient` start or stop is not remembered. */
  start(ids: readonly number[], options?: { readonly transient?: boolean }): Promise<void>;
  stop(ids: readonly number[], options?: { readonly transient?: boolean }): Promise<void>;
  restart(ids: readonly number[]): Promise<void>;
  /** Reads its location again, or another one. */
  update(id: number, options?: ChangeOptions & { readonly location?: string }): Promise<void>;
  rollback(id: number): Promise<void>;
  /** Wires and loads them anew. Without ids, all that are `refreshable`. */
  refresh(ids?: readonly number[]): Promise<void>;
  uninstall(ids: readonly number[]): Promise<void>;
  setLevel(id: number, level: number): Promise<void>;
  /** Restarts the bundle. */
  setDynamicImport(id: number, enabled: boolean): Promise<void>;
  /** Updates a `file:` bundle whenever its files are saved, until the container stops. */
  setWatched(id: number, watched: boolean): Promise<void>;
}

export interface FeatureInfo {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly details: string;
  readonly repository: string;
  readonly hidden: boolean;
  readonly installed: boolean;
  /** Asked for by name, not only as a dependency. */
  readonly requested: boolean;
  /** `featuresBoot` names it, so it is installed at every start. */
  readonly atBoot: boolean;
  /** The features, bundles and files that keep it installed, whether or not it is requested. */
  readonly neededBy: readonly string[];
  /** As `name` or `name/range`. */
  readonly features: readonly string[];
  readonly bundles: readonly string[];
  /** Ids of those of its bundles that are installed. */
  readonly bundleIds: readonly number[];
  readonly configs: readonly string[];
  readonly capabilities: readonly string[];
}

export interface RepositoryInfo {
  readonly name: string;
  readonly location: string;
}

/** What a feature change does, or in a dry run would do. */
export interface PlanStep {
  readonly action: "install" | "uninstall" | "update" | "restart" | "write" | "refresh-available";
  readonly kind: "feature" | "bundle" | "file";
  /** `name/version`, or a path below the home. */
  readonly subject: string;
}

export interface FeatureChangeOptions extends ChangeOptions {
  readonly dryRun?: boolean;
}

export interface FeatureAdmin {
  list(): FeatureInfo[];
  /** Why something that `etc/features.cfg` asks for is still missing. */
  bootProblems(): Problem[];
  repositories(): RepositoryInfo[];
  addRepository(
    location: string,
    options?: ChangeOptions & { readonly install?: boolean; readonly start?: boolean },
  ): Promise<RepositoryInfo>;
  /** Packs features of a repository, or all of them, into a KAR in `data/kar/`. */
  createKar(
    repository: string,
    features: readonly string[],
    options?: Pick<ChangeOptions, "progress" | "signal">,
  ): Promise<{ readonly path: string; readonly features: readonly string[] }>;
  /** By name or location. Refused while one of its features is requested, unless `uninstall`. */
  removeRepository(repository: string, options?: { readonly uninstall?: boolean }): Promise<void>;
  /** Without a name, all of them. */
  refreshRepository(repository?: string, options?: ChangeOptions): Promise<void>;
  /** Each is `name`, `name/version` or `name/range`. */
  install(
    features: readonly string[],
    options?: FeatureChangeOptions & { readonly upgrade?: boolean; readonly start?: boolean },
  ): Promise<PlanStep[]>;
  uninstall(features: readonly string[], options?: FeatureChangeOptions): Promise<PlanStep[]>;
}

export interface ConfigInfo {
  readonly pid: string;
  readonly factoryPid?: string;
  readonly file: string;
  /** As written, placeholders unfilled, secrets masked. */
  readonly properties: RawConfig;
  /** Why the file's content is not in force. */
  readonly problem?: Problem;
  /** What its reader says of a factory's instance that is in force, such as that it waits for a driver. */
  readonly warnings: readonly string[];
}

export interface ConfigAdmin {
  list(): ConfigInfo[];
  /** Those that running bundles read. */
  descriptions(): (ConfigDescription & { readonly factory: boolean })[];
  /** The configurations of the shipped features, installed or not. A factory's files are `PID-NAME.cfg`. */
  shipped(): { readonly pid: string; readonly factory: boolean; readonly feature: string }[];
  /** That of a running bundle, or else that of a shipped `feature` which does not run yet. */
  describe(
    pid: string,
  ): Promise<(ConfigDescription & { readonly factory: boolean; readonly feature?: string }) | undefined>;
  /** One key as written, unmasked, for appending to it. */
  written(pid: string, key: string): string | undefined;
  /** Changes only these keys' lines; `undefined` removes a key. A refused edit leaves the file as it was. */
  set(pid: string, changes: Readonly<Record<string, string | undefined>>, options?: Authored): Promise<void>;
  delete(pid: string, options?: Authored): Promise<void>;
}

export interface DeployedFile {
  /** Its name in `deploy/`. */
  readonly name: string;
  /**
   * Only `deployed` content is in force. `waiting`: something is unmet, or it is on its way in. `failed`: it was
   * refused or does not start. The others follow from a command: `bundle:stop`, a rollback, or an uninstall.
   */
  readonly state: "deployed" | "waiting" | "failed" | "stopped" | "rolled back" | "ignored";
  readonly bundleId?: number;
  readonly problems: readonly Problem[];
}

/** A file, or a folder of files by relative path. */
export type DeployContent = string | Uint8Array | Readonly<Record<string, string | Uint8Array>>;

export interface ReleaseOptions extends Authored {
  /** Also runs content that was rolled back, stopped or uninstalled by hand. */
  readonly force?: boolean;
}

export interface ReleasePreview {
  readonly steps: readonly PlanStep[];
  /** Why the files would not all run. */
  readonly problems: readonly Problem[];
}

export interface RecordedItem {
  /** A file or a feature. */
  readonly name: string;
  readonly action: "install" | "update" | "remove" | "restart" | "rollback";
  readonly outcome: "applied" | "not running" | "pending" | "held back" | "refused";
  readonly reason?: string;
}

export interface ChangeRecord {
  readonly id: number;
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly author: string;
  readonly outcome: "applied" | "partly applied" | "pending" | "refused" | "rolled back";
  readonly items: readonly RecordedItem[];
  /** It is the one that the next rollback undoes. */
  readonly undoable?: boolean;
}

export interface DeployAdmin {
  files(): DeployedFile[];
  /** Takes up `etc/` and `deploy/` now, and resolves once no bundle is Starting. */
  sync(): Promise<void>;
  /** Writes it whole into `deploy/`, and waits for the outcome. */
  put(name: string, content: DeployContent, options?: Authored): Promise<DeployedFile>;
  remove(name: string, options?: Authored): Promise<void>;
  /** Copies files and folders into `deploy/` and `etc/` as one change, and waits for the outcome. */
  release(paths: readonly string[], options?: ReleaseOptions): Promise<DeployedFile[]>;
  /** What `release` would do. Nothing is copied, stopped or started. */
  preview(paths: readonly string[], options?: ReleaseOptions): Promise<ReleasePreview>;
  /** Oldest first. */
  history(): ChangeRecord[];
  /** Undoes the last change that is still in force, whole or not at all, and returns it. With `id`, only if it is that one. */
  rollback(options?: Authored & { readonly id?: number }): Promise<ChangeRecord>;
}

export interface WorkerInfo {
  /** The group's name and a number, as in `heavy-0`. */
  readonly name: string;
  readonly group: string;
  readonly state: "Starting" | "Running" | "Blocked" | "Restarting";
  readonly pid: number | undefined;
  /** Milliseconds since 1970. */
  readonly startedAt: number | undefined;
  readonly residentBytes: number | undefined;
  /** How often it has had to be replaced. */
  readonly restarts: number;
  readonly lastFailure: string | undefined;
  /** The names of the group's bundles that run. */
  readonly bundles: readonly string[];
}

export interface WorkerAdmin {
  list(): WorkerInfo[];
  /** The patterns in `etc/workers.cfg` that no installed bundle matches. */
  unmatched(): string[];
  /** Moves a group, or all, to new workers as one change. With `force`, kills the named workers and replaces them. */
  restart(name?: string, options?: { readonly force?: boolean }): Promise<void>;
}

export interface Container {
  readonly version: string;
  readonly home: Home;
  /** Registrations made here belong to bundle 0. */
  readonly services: Services;
  readonly bundles: BundleAdmin;
  readonly features: FeatureAdmin;
  readonly config: ConfigAdmin;
  readonly deploy: DeployAdmin;
  readonly log: LogAdmin;
  readonly workers: WorkerAdmin;
  startLevel(): number;
  setStartLevel(level: number): Promise<void>;
  onBundleEvent(listener: (event: BundleEvent) => void): () => void;
  /** Runs `action` with every bundle paused and drained and no change in progress, then resumes them. */
  quiesce<T>(action: () => Promise<T>): Promise<T>;
  /** Drains and stops every bundle, and frees the home. */
  stop(): Promise<void>;
}
