import type { Socket } from "node:net";
import type { Container, Problem } from "./api/index.ts";

export interface ContainerOptions {
  /** The current folder by default. */
  readonly home?: string;
  /** Where users' relative paths start; the home by default. */
  readonly base?: string;
  /** An existing folder that takes `data/`, so that the home's own is neither claimed nor touched. */
  readonly scratch?: string;
  /** Starts shipped bundles only, and leaves `deploy/` alone. */
  readonly safe?: boolean;
  /** Forgets what was installed by hand, and fails the boot unless all that `deploy/` and `etc/` hold runs. */
  readonly strict?: boolean;
  /** Watches `deploy/` and `etc/`; true by default. */
  readonly watch?: boolean;
  /** Further files or folders that are deployed, and watched, as if they stood in `deploy/`. */
  readonly artifacts?: readonly string[];
  /** Also deploys the `etc/*.cfg` of each folder among the `artifacts`. */
  readonly configureArtifacts?: boolean;
  /** Folders of `etc/profiles/` that lie over `etc/`, with commas between them; SERAI_PROFILE by default. */
  readonly profile?: string;
  /** Values by PID that stand over those in `etc/` and are never written. */
  readonly config?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /**
   * Keeps the process alive after an uncaught error that belongs to no bundle, and logs it. For a process of our own.
   */
  readonly ownsProcess?: boolean;
}

export interface CheckedFile {
  readonly file: string;
  readonly problems: readonly Problem[];
}

/** The container as its host sees it: the home is claimed, and nothing runs until `boot`. */
export interface Kernel extends Container {
  /** Resolves when the container is ready. */
  boot(): Promise<void>;
  /** Resolves after `stop`, whoever called it. */
  readonly stopped: Promise<void>;
  /** Hands over each connection to the home's owner-only socket. */
  acceptControl(handler: (socket: Socket) => void): void;
  /** Prepares files or folders as one set, and starts none. `.cfg` files among them configure the others. */
  check(paths: readonly string[]): Promise<CheckedFile[]>;
  /**
   * In place of `boot`, with a `scratch` folder: fetches and compiles what the home holds into its `prebuilt/`. Returns
   * what stands in the way.
   */
  build(): Promise<readonly Problem[]>;
  /** The timers and servers that bundles left behind when they stopped. */
  leaks(): string[];
}
