// A message's attachments are a list in a property, whether they came by mail or in an HTTP form, or a route made them.
import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { toBytes } from "caravanserai/values";
import type { SendMailOptions } from "nodemailer";

export const ATTACHMENTS = "CamelAttachments";

export interface MailAttachment {
  readonly fileName: string;
  /** By default it follows from the name's ending. */
  readonly contentType?: string;
  /** Anything that a message's body may be. */
  readonly body: unknown;
  /** An HTML body refers to it as `cid:ID`. */
  readonly contentId?: string;
}

/** A name from outside never leads to another folder. */
export function plainName(name: string): string {
  const last = name
    .split(/[/\\]/)
    .at(-1)!
    .replaceAll(/\p{Cc}/gu, "");
  return /^\.*$/.test(last) ? "" : last;
}

function isAttachment(value: unknown): value is MailAttachment {
  const { fileName, body } = Object(value) as Partial<MailAttachment>;
  return typeof fileName === "string" && body !== undefined && body !== null;
}

/** An upload is told by its `field`. Like a caller's headers, it enters no mail unasked. */
export function outgoingAttachments(x: Exchange, withUploads: boolean): NonNullable<SendMailOptions["attachments"]> {
  const attachments = x.properties.get(ATTACHMENTS) ?? [];
  if (!Array.isArray(attachments) || !attachments.every(isAttachment)) {
    const message = `The property ${ATTACHMENTS} must be a list of { fileName, body }.`;
    throw permanent(new Problem("MAIL_REFUSED", { message }));
  }
  return attachments
    .filter((attachment) => withUploads || !("field" in attachment))
    .map(({ fileName, contentType, body, contentId }) => ({
      filename: plainName(fileName) || "attachment",
      contentType,
      content: toBytes(body),
      cid: contentId,
    }));
}
