// A message to and from bytes, in the charset that its MSH-18 names.
import { encodeLast, encodersFor } from "caravanserai/charsets";
import type { Exchange } from "caravanserai/routes";
import { charsetOfBody, decodeText, isBytes, toBytes, toContent, withCharset } from "caravanserai/values";
import { Hl7Message } from "./message.ts";

/** HL7's table 0211, as far as a header can be read before its charset is known. */
const CHARSETS = new Map([
  ["ASCII", "US-ASCII"],
  ["UNICODE", "UTF-8"],
  ["UNICODE UTF-8", "UTF-8"],
  ["UTF-8", "UTF-8"],
  ["BIG-5", "Big5"],
  ["GB 18030-2000", "GB18030"],
  ["KS X 1001", "EUC-KR"],
  ["ISO IR87", "EUC-JP"],
  ["ISO IR159", "EUC-JP"],
]);
const LONGEST_HEADER = 4096;

export function declaredCharset(content: string | Buffer): string | undefined {
  const head =
    typeof content === "string" ? content.slice(0, LONGEST_HEADER) : content.toString("latin1", 0, LONGEST_HEADER);
  const header = /^\s*MSH.[^\r\n]*/.exec(head)?.[0].trimStart();
  const name = header?.split(header[3]!)[17]?.split(header[5]!)[0]!.trim().toUpperCase() ?? "";
  const part = /^(?:8859\/|ISO-8859-)(\d+)$/.exec(name)?.[1];
  return part === undefined ? CHARSETS.get(name) : `ISO-8859-${part}`;
}

export function encoded(text: string, charset: string): Buffer {
  return withCharset(encodeLast(encodersFor(charset)("The HL7 message"), text), charset);
}

export function charsetFor(content: string | Buffer, x: Exchange): string {
  const stated = charsetOfBody(content) ?? x.headers.get("CamelCharsetName") ?? x.properties.get("CamelCharsetName");
  return declaredCharset(content) ?? (stated as string | undefined) ?? "UTF-8";
}

export function contentOf(value: unknown): string | Buffer {
  return isBytes(value) ? withCharset(toBytes(value), charsetOfBody(value)) : toContent(value);
}

/** A message that has passed a queue is text again. */
export function messageIn(value: unknown, x: Exchange): Hl7Message {
  if (value instanceof Hl7Message) return value;
  const content = contentOf(value);
  return new Hl7Message(
    typeof content === "string" ? content : decodeText(content, charsetFor(content, x), "The HL7 message"),
  );
}
