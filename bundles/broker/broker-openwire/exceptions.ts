import { isProblem, Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { JavaException } from "caravanserai/openwire";

// Clients that use the jakarta.jms package translate these names themselves.
const CLASSES: Readonly<Record<string, string>> = {
  ACCESS_DENIED: "java.lang.SecurityException",
  SIGN_IN_REFUSED: "java.lang.SecurityException",
  CLIENT_ID_IN_USE: "javax.jms.InvalidClientIDException",
  SELECTOR_INVALID: "javax.jms.InvalidSelectorException",
  DESTINATION_INVALID: "javax.jms.InvalidDestinationException",
  DESTINATION_UNKNOWN: "javax.jms.InvalidDestinationException",
  MESSAGE_INVALID: "javax.jms.MessageFormatException",
  MESSAGE_TOO_LARGE: "javax.jms.MessageFormatException",
  BROKER_FULL: "javax.jms.ResourceAllocationException",
  TRANSACTION_ROLLED_BACK: "javax.jms.TransactionRolledBackException",
};

export function toJava(error: unknown): JavaException {
  const problem = isProblem(error) ? error : undefined;
  return {
    className: CLASSES[problem?.code ?? ""] ?? "javax.jms.JMSException",
    message: `${messageOf(error)} ${problem?.hint ?? ""}`.trim().slice(0, 4000),
  };
}

export function outOfTurn(message: string): Problem {
  return new Problem("FRAME_INVALID", { message });
}

export function unsupported(what: string, hint?: string): Problem {
  return new Problem("BROKER_UNSUPPORTED", { message: `This broker does not support ${what}.`, hint });
}
