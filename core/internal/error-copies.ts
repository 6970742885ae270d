// Errors between processes. Copying one as it is would drop its name, its code and its marks.
import { messageOf } from "./errors.ts";

export interface ErrorCopy {
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
  readonly cause: ErrorCopy | undefined;
}

const MOST_CAUSES = 8;

/** Leaves out the fields that cannot be copied, such as functions and sockets. */
export function copyError(error: unknown, depth = 0): ErrorCopy {
  const { name, stack, cause, ...own } = Object(error) as Error;
  const fields: Record<string, unknown> = { name: name ?? "Error", stack };
  for (const [key, value] of Object.entries(typeof error === "object" ? own : {})) {
    try {
      fields[key] = structuredClone(value);
    } catch {
      // The error is still worth telling without it.
    }
  }
  const hasCause = cause !== undefined && depth < MOST_CAUSES;
  return { message: messageOf(error), fields, cause: hasCause ? copyError(cause, depth + 1) : undefined };
}

/** The product tells errors by name, so this one passes for the original. */
export function reviveError({ message, fields, cause }: ErrorCopy): Error {
  return Object.assign(new Error(message, cause && { cause: reviveError(cause) }), fields);
}
