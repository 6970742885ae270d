import type { Options, Values } from "./options.ts";
import { serviceKey, type ServiceKey } from "./services.ts";

/** Each role includes the ones before it. */
export type Role = "viewer" | "operator" | "admin";

export interface Caller {
  readonly name: string;
  readonly role: Role;
}

export interface Invocation {
  /** The name as it was typed, in full, so that `osgi:list` and `bundle:list` can differ in layout. */
  readonly name: string;
  readonly caller: Caller;
  /** Aborted by Ctrl-C, or when the caller leaves. */
  readonly signal: AbortSignal;
  /** Relative paths that the caller typed start here. */
  readonly cwd: string;
  /** Lines from the command before a pipe. */
  readonly input: AsyncIterable<string> | undefined;
  /** Lives as long as the caller's session, for an open `config:edit` and the like. */
  readonly session: Map<string, unknown>;
  /** Tells of a long step. It is not part of the result. */
  readonly progress: (step: string) => void;
  /** For a use that needs more than the command's own role. Refuses a caller below it, and logs that. */
  readonly requireRole: (role: Role, what: string) => void;
}

/**
 * A command returns data: anything that JSON can hold, or an async iterable of such items to stream them. The terminal
 * shows text as it is, an array of objects as a table and an object as `key: value` lines, unless `render` says
 * otherwise.
 */
export interface Command<O extends Options = Options, A extends Options = Options, R = unknown> {
  /** `scope:name`. */
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly summary: string;
  /** The least role that may run it; `admin` by default. Only commands that change nothing are for viewers. */
  readonly role?: Role;
  /** Its purpose is to show a new secret, so its result is not masked. */
  readonly revealsSecret?: boolean;
  /** In order. */
  readonly arguments?: A;
  readonly options?: O;
  /** Its arguments are another command's words, so its own options end at the first of them. */
  readonly optionsComeFirst?: boolean;
  /** The message content among the values. It stays out of the audit log, which viewers can read. */
  confidential?(values: Values<O> & Values<A>): readonly (string | undefined)[];
  run(values: Values<O> & Values<A>, call: Invocation): R | Promise<R>;
  /** Called with the result, or with each item of a stream. */
  render?(
    result: R extends AsyncIterable<infer Item> ? Item : R,
    values: Values<O> & Values<A>,
    call: Invocation,
  ): string;
}

type NoOptions = Record<never, never>;

export function command<const O extends Options = NoOptions, const A extends Options = NoOptions, R = unknown>(
  description: Command<O, A, R>,
): Command {
  return description as unknown as Command;
}

/** A bundle adds a command with `ctx.services.register(Command, command({ … }))`. */
export const Command: ServiceKey<Command> = serviceKey("serai.Command");
