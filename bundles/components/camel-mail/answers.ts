// What a mail server's answers mean (RFC 5321, 4.2), as nodemailer reports them.

export interface SmtpError extends Error {
  readonly code?: string;
  readonly command?: string;
  readonly response?: string;
  readonly responseCode?: number;
  readonly recipient?: string;
  readonly syscall?: string;
  readonly rejectedErrors?: readonly SmtpError[];
}

/**
 * - `unreachable`: no session could be set up.
 * - `broken`: the session ended without an answer, which may be the server's fault or the mail's.
 * - `busy`: the server takes no mail for now.
 * - `later`: it takes this mail, or this recipient, only later.
 * - `login`: it refuses the login, or demands one.
 * - `never`: the mail is too large, or has an address that cannot be written.
 * - `refused`: any other refusal.
 */
export type Answer = "unreachable" | "broken" | "busy" | "later" | "login" | "never" | "refused";

const NO_SESSION = new Set(["EDNS", "ETLS", "EPROTOCOL"]);
const LOST_SESSION = new Set(["ECONNECTION", "ETIMEDOUT", "ESOCKET"]);
const LOGIN_CODES = new Set([530, 534, 535, 538]);
const CLOSING = 421;
const OVER_LIMIT = 552;
const TOO_LARGE = /^\d{3}[ -]5\.(3\.4|2\.3) /;
const TOO_MANY_RECIPIENTS = /^552[ -](5\.5\.3 |.*too many recipients)/i;
const DISK_FULL = /^\d{3}[ -][45]\.3\.1 /;

export function answerOf({ code = "", command, response = "", responseCode, syscall }: SmtpError): Answer {
  const aboutThisMail = command === "RCPT TO" || command === "DATA";
  if (responseCode === CLOSING || DISK_FULL.test(response)) return "busy";
  if (responseCode !== undefined && responseCode >= 400 && responseCode < 500) return aboutThisMail ? "later" : "busy";
  if (code === "EAUTH" || code === "ENOAUTH" || LOGIN_CODES.has(responseCode ?? 0)) return "login";
  if (NO_SESSION.has(code) || syscall === "connect") return "unreachable";
  if (LOST_SESSION.has(code)) return "broken";
  // RFC 5321 (4.5.3.1.10) has clients take this 552 for a 452.
  if (TOO_MANY_RECIPIENTS.test(response)) return "later";
  const isTooLarge = TOO_LARGE.test(response) || (responseCode === OVER_LIMIT && command !== "RCPT TO");
  return isTooLarge || (code === "EENVELOPE" && command === "API") ? "never" : "refused";
}

export function isTemporary(error: SmtpError): boolean {
  const answer = answerOf(error);
  return answer === "later" || answer === "busy";
}
