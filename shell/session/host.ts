import type { Container } from "../../core/api/index.ts";

/** What the sessions of one container share. */
export interface ShellHost {
  readonly container: Container;
  /** By the monotonic clock. */
  readonly startedAt: number;
  /** Asks for a new container once this one has stopped. Only the `serai` program can. */
  readonly restart?: () => void;
}
