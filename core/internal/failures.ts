// The classes of failure. A component only says which one it met; the failure policy decides what happens.
// They are told by name and by mark, never with instanceof, since a bundle may hold its own copy of a class.

import { messageOf } from "./errors.ts";

export interface OutageDetails {
  /** Which host, database or folder is unwell. Outages of one target share a back-off. By default the subject. */
  readonly target?: string;
  /** The least wait that the target asked for, as by Retry-After. */
  readonly retryAfterMs?: number;
  /** Trying often would lock the account, so the back-off grows to minutes. */
  readonly refusedLogin?: boolean;
  /** Completes "SUBJECT …", where "cannot be reached" is not what is wrong. */
  readonly trouble?: string;
  /** The message chose this target, so other messages may not need it. */
  readonly computed?: boolean;
  /** Whether the target has accepted another call since. It serves where there is no probe. */
  readonly servedOthers?: () => boolean;
}

/** A database, broker or back end is unwell: no fault of the message. Recognise one with `isOutage`. */
export class Outage extends Error {
  override readonly name = "Outage";
  readonly javaClass: string = "java.net.ConnectException";
  /** Rejects for as long as this outage holds. Without one, the next message is the probe. */
  readonly probe: (() => Promise<unknown>) | undefined;
  readonly target: string;
  readonly retryAfterMs: number;
  readonly refusedLogin: boolean;
  readonly computed: boolean;
  readonly servedOthers: (() => boolean) | undefined;

  /** `subject` completes "… cannot be reached". */
  constructor(subject: string, cause: unknown, probe?: () => Promise<unknown>, details: OutageDetails = {}) {
    super(`${subject} ${details.trouble ?? "cannot be reached"}: ${messageOf(cause)}`, { cause });
    this.probe = probe;
    this.target = details.target ?? subject;
    this.retryAfterMs = details.retryAfterMs ?? 0;
    this.refusedLogin = details.refusedLogin ?? false;
    this.computed = details.computed ?? false;
    this.servedOthers = details.servedOthers;
  }
}

export function isOutage(error: unknown): error is Outage {
  return (error as Error | undefined)?.name === "Outage";
}

/** Marks the failure of a message that can never pass, such as one too large for its target. It is parked at once. */
export function permanent<E extends Error>(error: E): E {
  return Object.assign(error, { permanent: true });
}

/** Content that is malformed or invalid will be so at every try. Its error lists the `fields` that are at fault. */
export function isPermanent(error: unknown): boolean {
  const marks = Object(error) as { permanent?: unknown; fields?: unknown; javaClass?: unknown };
  return marks.permanent === true || (Array.isArray(marks.fields) && marks.javaClass !== undefined);
}
