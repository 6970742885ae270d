import { isProblem, Problem } from "caravanserai";
import { describe } from "caravanserai/amqp-codec";
import { typedComposite } from "./composites.ts";
import type { Typed } from "./types.ts";

const BY_PROBLEM: Readonly<Record<string, string>> = {
  ACCESS_DENIED: "unauthorized-access",
  SIGN_IN_REFUSED: "unauthorized-access",
  DESTINATION_UNKNOWN: "not-found",
  DESTINATION_IN_USE: "resource-locked",
  CLIENT_ID_IN_USE: "invalid-field",
  SELECTOR_INVALID: "invalid-field",
  DESTINATION_INVALID: "invalid-field",
  MESSAGE_INVALID: "invalid-field",
  MESSAGE_TOO_LARGE: "link:message-size-exceeded",
  BROKER_FULL: "resource-limit-exceeded",
  CLIENT_SILENT: "resource-limit-exceeded",
  FRAME_INVALID: "decode-error",
  FRAME_TOO_LARGE: "connection:framing-error",
  CONNECTOR_CLOSED: "connection:forced",
  BROKER_CLOSED: "connection:forced",
};
/** A close must fit the smallest frame size. */
const LONGEST_DESCRIPTION = 400;

export function refusal(condition: string, message: string): Problem {
  return Object.assign(new Problem("AMQP_REFUSED", { message }), { condition });
}

export function errorOf(cause: unknown): Typed {
  const condition = isProblem(cause)
    ? ((cause as { condition?: string }).condition ?? BY_PROBLEM[cause.code])
    : undefined;
  return typedComposite("error", {
    condition: `amqp:${condition ?? "internal-error"}`,
    description: describe(cause).slice(0, LONGEST_DESCRIPTION),
  });
}
