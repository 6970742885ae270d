// The Gmail connector's class that encodes the mail which its template has put together.
import { toText, validationError } from "caravanserai/values";
import { parameterOf, type Counterpart } from "./counterpart.ts";

const HEADER_PARAMETERS = ["to", "from", "cc", "bcc", "id", "threadId", "contentType"];
/** Eleven characters are at most 44 bytes, which keeps a word within the 75 characters of RFC 2047. */
const WORD = /[^]{1,11}/gu;

function encodedSubject(subject: string): string {
  const line = subject.replaceAll(/\s*[\r\n]\s*/g, " ");
  if (/^[ -~]*$/.test(line) && !line.includes("=?")) return line;
  return Array.from(line.matchAll(WORD), ([word]) => `=?UTF-8?B?${Buffer.from(word).toString("base64")}?=`).join("\n ");
}

/** The template joins the values as they are, so a line break in one would start a header of the sender's choice. */
export const createMail: Counterpart = (x) => {
  const broken = HEADER_PARAMETERS.find((name) => /[\r\n]/.test(parameterOf(x, name)));
  if (broken !== undefined) throw validationError(`The mail's "${broken}" holds a line break.`);
  const subject = parameterOf(x, "subject");
  // With a line break in front, the first line is found like any other.
  const written = `\n${toText(x.properties.get("parameters"))}`;
  const mail = written.replace(`\nsubject:${subject}\n`, () => `\nsubject:${encodedSubject(subject)}\n`).slice(1);
  const needsCharset = parameterOf(x, "contentType") === "" && /\P{ASCII}/u.test(parameterOf(x, "messageBody"));
  const charset = needsCharset ? "content-Type:text/plain; charset=UTF-8\n" : "";
  const encoded = Buffer.from(charset + mail).toString("base64");
  x.properties.set("uri.var.encoded", encoded.replaceAll("+", "-").replaceAll("/", "_"));
};
