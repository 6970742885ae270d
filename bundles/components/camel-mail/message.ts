import { basename } from "node:path";
import { Problem } from "caravanserai";
import { ownHeader } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyText, forUtf8, toText } from "caravanserai/values";
import type { SendMailOptions } from "nodemailer";
import { outgoingAttachments } from "./attachments.ts";
import type { MailOptions } from "./options.ts";

/** Only the headers that are named here reach the mail, and an endpoint's own options win over them. */
export function composeMail(x: Exchange, options: MailOptions): SendMailOptions {
  const header = (name: string): string | undefined => {
    // One that an HTTP caller or a back end sent counts only once the route has set it itself.
    const value = ownHeader(x.headers, name);
    if (value === undefined || value === null) return undefined;
    return Array.isArray(value) ? value.map((item) => toText(item)).join(", ") : toText(value);
  };
  const either = (own: string | undefined, name: string): string | undefined =>
    options.headersOverride ? (header(name) ?? own) : (own ?? header(name));
  const inHeaders = ["To", "Cc", "Bcc"].map(header);
  const inOptions = [options.to, options.cc, options.bcc];
  // Recipients come all from one place, so a caller cannot add a Bcc to a mail that is addressed already.
  const [to, cc, bcc] = (options.headersOverride ? inHeaders.some(Boolean) : !inOptions.some(Boolean))
    ? inHeaders
    : inOptions;
  const addresses = {
    to,
    cc,
    bcc,
    from: either(options.from, "From") ?? "serai@localhost",
    replyTo: either(options.replyTo, "Reply-To"),
  };
  for (const [name, value] of Object.entries(addresses)) {
    if (value !== undefined && /[\r\n]/.test(value))
      throw permanent(new Problem("MAIL_REFUSED", { message: `The mail's "${name}" holds a line break.` }));
  }
  if (!to && !cc && !bcc) {
    throw permanent(
      new Problem("MAIL_REFUSED", {
        message: "The mail has no recipient.",
        hint: 'Set the option "to", or the header "To".',
      }),
    );
  }
  const subject = either(options.subject, "Subject")?.replaceAll(/[\r\n]+/g, " ");
  const headers = x.properties.get("CamelMailHeaders") as Record<string, string> | undefined;
  const mail = { ...addresses, subject, headers, attachments: outgoingAttachments(x, options.attachUploads) };
  const alternative = header(options.alternativeBodyHeader);
  if (options.attachBody) {
    const attachedBody = { filename: basename(header("CamelFileName") ?? "attachment"), content: x.bytes() };
    return { ...mail, text: alternative ?? "", attachments: [attachedBody, ...mail.attachments] };
  }
  return /^text\/html/i.test(either(options.contentType, "contentType") ?? "")
    ? { ...mail, html: forUtf8(bodyText(x)), text: alternative }
    : { ...mail, text: forUtf8(bodyText(x)) };
}
