import { isProblem, Problem } from "caravanserai";
import { messageOf, permanent } from "caravanserai/internal";

/** The refusals that may pass if the same message is sent again later. */
const PASSING = new Set(["BROKER_FULL", "BROKER_CLOSED", "JOURNAL_FAILED"]);

/** Why a send cannot be taken now. */
export interface Obstacle {
  readonly reason: string;
  /**
   * `wait` holds the send back and says so; `delay` is too brief to tell of; `full` refuses at once; `too large` for
   * good.
   */
  readonly kind: "wait" | "delay" | "full" | "too large";
}

export function refusalFor({ reason, kind }: Obstacle): Problem {
  if (kind === "too large") {
    const hint = "Send it in smaller parts, or raise that limit.";
    return permanent(new Problem("MESSAGE_TOO_LARGE", { message: `The message can never fit: ${reason}.`, hint }));
  }
  const hint = "Consume or purge messages, or raise the limit; then send it again.";
  return new Problem("BROKER_FULL", { message: `The broker cannot take the message: ${reason}.`, hint });
}

/** What a sender is told of an error. It is marked as permanent unless waiting can help. */
export function asRefusal(error: unknown): Problem {
  const problem = isProblem(error)
    ? error
    : new Problem("MESSAGE_INVALID", { message: `The message cannot be sent: ${messageOf(error)}`, cause: error });
  return PASSING.has(problem.code) ? problem : permanent(problem);
}

export function megabytes(bytes: number): string {
  return `${Number((bytes / 2 ** 20).toPrecision(3))} MB`;
}
