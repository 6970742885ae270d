import type { Kernel } from "../core/kernel-api.ts";
import type { Session } from "./session/session.ts";

/** A kernel with its shell. The shell's code is loaded when somebody first uses it. */
export interface HostedContainer {
  readonly kernel: Kernel;
  /** Boots, or frees the home again and rejects. */
  boot(): Promise<void>;
  /** Resolves when the boot has ended, and never rejects. */
  readonly booted: Promise<void>;
  readonly ready: boolean;
  /** A session for the owner of the home, who is an admin. */
  ownerSession(cwd: string): Promise<Session>;
}
