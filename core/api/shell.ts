import type { Readable, Writable } from "node:stream";
import type { Caller } from "./commands.ts";
import { serviceKey, type ServiceKey } from "./services.ts";

export interface ShellOutput {
  /** May return a promise, to slow a streaming command down. */
  write(text: string): unknown;
  progress?(step: string): void;
  readonly signal?: AbortSignal;
  readonly colour?: boolean;
  /** A person typed the line at a prompt, so it goes into the history. */
  readonly typed?: boolean;
}

export interface ShellSession {
  /** Runs a line or a script. Rejects at the first command that fails. */
  execute(line: string, output: ShellOutput): Promise<void>;
  /** Runs one command from its words, with no grammar, and returns its data. */
  invoke(words: readonly string[], signal?: AbortSignal): Promise<unknown>;
  /** The candidates for the last word of a line, and that word. */
  complete(line: string): Promise<[candidates: string[], word: string]>;
  /** Prompts and runs lines, with history and completion, until the caller leaves. */
  interact(input: Readable, output: Writable & { columns?: number }, terminal: boolean): Promise<void>;
}

/** Roles are enforced here, and each change is logged with its caller. */
export interface Shell {
  open(caller: Caller, cwd?: string): ShellSession;
}

export const Shell: ServiceKey<Shell> = serviceKey("serai.Shell");
