import type { BundleContext } from "caravanserai";
import { component, registerComponent, type Component } from "caravanserai/camel-core";
import { ParkedSource } from "caravanserai/delivery";
import { addressOf } from "./address.ts";
import { DeferredMails } from "./deferred.ts";
import { MailAccounts } from "./imap/accounts.ts";
import { imapComponent, mailAccounts } from "./imap/component.ts";
import { MAIL_OMITTED, MAIL_OMITTED_HEADERS } from "./omitted.ts";
import { mailOptions } from "./options.ts";
import { produceMail } from "./producer.ts";

export type { MailAttachment } from "./attachments.ts";
export type { MailAccount, MailAccountAddress, MailAccounts, MailFolder } from "./imap/accounts.ts";

function smtpComponent(later: DeferredMails): Component {
  return component({
    schemes: ["smtp", "smtps"],
    summary: "Sends the body as a mail.",
    syntax: "smtp://user@host:port",
    pathParameters: "host:port",
    keepsBody: true,
    options: mailOptions,
    omitted: MAIL_OMITTED,
    omittedHeaders: MAIL_OMITTED_HEADERS,
    prepare(endpoint, site) {
      addressOf(endpoint);
      if (endpoint.options.caFile !== undefined) site.resource(endpoint.options.caFile);
    },
    produce: (endpoint, site) => produceMail(endpoint, site, later),
  });
}

export function start(ctx: BundleContext): void {
  const later = new DeferredMails(ctx);
  ctx.onStop(() => later.stop());
  ctx.services.register(ParkedSource, later);
  registerComponent(ctx.services, smtpComponent(later));
  ctx.services.register(MailAccounts, mailAccounts(ctx));
  registerComponent(ctx.services, imapComponent(ctx));
}
