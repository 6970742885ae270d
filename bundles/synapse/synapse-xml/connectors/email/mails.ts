// A mail as WSO2's email connector describes it.
import type { MailAttachment, MailFolder } from "caravanserai/camel-mail";
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { appendAll, XmlNode } from "caravanserai/xml";

export interface Mail {
  readonly uid: number;
  readonly envelope: Readonly<Record<"emailId" | "to" | "from" | "cc" | "bcc" | "replyTo" | "subject", string | null>>;
  readonly htmlContent: string | null;
  readonly textContent: string | null;
  readonly attachments: readonly MailAttachment[];
}

function bareAddress(written: string | null): string | null {
  return written && (/<([^<>]*)>(?:,|$)/.exec(written)?.[1] ?? written.split(",")[0]!);
}

export function typeOf({ contentType }: MailAttachment): string {
  return contentType!.split(";")[0]!;
}

/** Undefined if it has gone. */
export async function readMail(folder: MailFolder, uid: number, x: Exchange): Promise<Mail | undefined> {
  const message = x.copy();
  message.headers.clear();
  message.properties.delete("CamelMailHtmlBody");
  if (!(await folder.read(uid, message))) return undefined;
  const header = (name: string): string | null =>
    message.headers.has(name) ? toText(message.headers.get(name)) : null;
  const list = (name: string): string =>
    (header(name) ?? "").replaceAll(/("(?:\\.|[^"\\])*")|, /g, (_all, text) => text ?? ",");
  const html = message.properties.get("CamelMailHtmlBody");
  return {
    uid,
    envelope: {
      emailId: header("CamelMailMessageId"),
      to: list("To"),
      from: bareAddress(header("From")),
      cc: list("Cc"),
      bcc: list("Bcc"),
      replyTo: bareAddress(header("Reply-To") ?? header("From")),
      subject: header("Subject"),
    },
    htmlContent: html === undefined ? null : toText(html),
    textContent: (header("Content-Type") === "text/plain" && toText(message.body)) || null,
    attachments: message.properties.get("CamelAttachments") as MailAttachment[],
  };
}

function attachmentsOf(mail: Mail): Record<string, unknown>[] {
  return mail.attachments.map((each, index) => ({ index, name: each.fileName, contentType: typeOf(each) }));
}

export function listAsJson(mails: readonly Mail[]): unknown[] {
  return mails.map((mail, index) => ({
    index,
    ...mail.envelope,
    ...(mail.attachments.length > 0 && { attachments: attachmentsOf(mail) }),
  }));
}

function elementOf(name: string, fields: Readonly<Record<string, unknown>>): XmlNode {
  const filled = Object.entries(fields).filter(([, value]) => value !== null && value !== "");
  return XmlNode.element(name, "", ...filled.map(([key, value]) => XmlNode.element(key, "", String(value))));
}

export function listAsXml(mails: readonly Mail[]): XmlNode {
  const elements = mails.map((mail, index) => {
    const { emailId: emailID, ...others } = mail.envelope;
    const element = elementOf("email", { index, emailID, ...others });
    const attachments = attachmentsOf(mail).map((fields) => elementOf("attachment", fields));
    return attachments.length === 0 ? element : element.append(appendAll(XmlNode.element("attachments"), attachments));
  });
  return appendAll(XmlNode.element("emails"), elements);
}
