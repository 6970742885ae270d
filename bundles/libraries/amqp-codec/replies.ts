import { isProblem, Problem } from "caravanserai";
import { METHODS, type Fields, type MethodName } from "./methods.ts";

const REPLIES = {
  CONNECTION_FORCED: 320,
  ACCESS_REFUSED: 403,
  NOT_FOUND: 404,
  RESOURCE_LOCKED: 405,
  PRECONDITION_FAILED: 406,
  FRAME_ERROR: 501,
  COMMAND_INVALID: 503,
  CHANNEL_ERROR: 504,
  UNEXPECTED_FRAME: 505,
  RESOURCE_ERROR: 506,
  NOT_ALLOWED: 530,
  NOT_IMPLEMENTED: 540,
  INTERNAL_ERROR: 541,
} as const;

type Reply = keyof typeof REPLIES;

const BY_PROBLEM: Readonly<Record<string, Reply>> = {
  ACCESS_DENIED: "ACCESS_REFUSED",
  SIGN_IN_REFUSED: "ACCESS_REFUSED",
  DESTINATION_UNKNOWN: "NOT_FOUND",
  DESTINATION_IN_USE: "RESOURCE_LOCKED",
  FRAME_INVALID: "FRAME_ERROR",
  FRAME_TOO_LARGE: "FRAME_ERROR",
  CONNECTOR_CLOSED: "CONNECTION_FORCED",
  BROKER_CLOSED: "CONNECTION_FORCED",
  CLIENT_SILENT: "CONNECTION_FORCED",
  JOURNAL_FAILED: "INTERNAL_ERROR",
};

export function invalidFrame(message: string): Problem {
  return new Problem("FRAME_INVALID", { message });
}

export function describe(cause: unknown): string {
  return isProblem(cause)
    ? [cause.message, cause.hint].filter(Boolean).join(" ")
    : "The broker failed on this frame; its log has the cause.";
}

export function refusal(reply: Reply, message: string): Problem {
  return Object.assign(new Problem("AMQP_REFUSED", { message }), { reply });
}

function replyTo(cause: unknown): Reply {
  return isProblem(cause)
    ? ((cause as { reply?: Reply }).reply ?? BY_PROBLEM[cause.code] ?? "PRECONDITION_FAILED")
    : "INTERNAL_ERROR";
}

export function refusesAccess(cause: unknown): boolean {
  return replyTo(cause) === "ACCESS_REFUSED";
}

/** Any other error ends the connection. */
export function endsOnlyChannel(cause: unknown): boolean {
  return Math.floor(REPLIES[replyTo(cause)] / 100) === 4;
}

export function closeFields(cause: unknown, method: MethodName | undefined): Fields<"channel.close"> {
  const reply = replyTo(cause);
  const [classId, methodId] = method ? METHODS[method] : [0, 0];
  return { code: REPLIES[reply], text: `${reply} - ${describe(cause)}`, classId, methodId };
}
