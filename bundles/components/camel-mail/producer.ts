import { readFileSync } from "node:fs";
import { clock, isLoopback } from "caravanserai/internal";
import { Shared, type Endpoint, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { SendMailOptions } from "nodemailer";
import { addressOf } from "./address.ts";
import { answerOf, isTemporary, type SmtpError } from "./answers.ts";
import type { DeferredMails } from "./deferred.ts";
import { composeMail } from "./message.ts";
import type { mailOptions } from "./options.ts";
import { MailServer, type Sent } from "./server.ts";

type MailEndpoint = Endpoint<typeof mailOptions>;

const servers = new Shared<MailServer>();

async function serverOf(endpoint: MailEndpoint, site: RunningSite): Promise<MailServer> {
  const { options, written } = endpoint;
  const { host, port, user } = addressOf(endpoint);
  const { createTransport } = await import("nodemailer");
  const isLocal = isLoopback(host);
  const settings = {
    pool: true as const,
    host,
    port,
    secure: endpoint.scheme === "smtps",
    requireTLS: written.has("starttls") ? options.starttls : options.password !== undefined && !isLocal,
    ignoreTLS: written.has("starttls") && !options.starttls,
    auth: options.password === undefined ? undefined : { user: options.username ?? user, pass: options.password },
    tls: options.caFile === undefined ? undefined : { ca: readFileSync(site.resource(options.caFile), "utf8") },
    connectionTimeout: options.connectionTimeout,
    greetingTimeout: options.connectionTimeout,
    maxConnections: options.maxConnections,
    maxRequeues: 1,
    disableFileAccess: true,
    disableUrlAccess: true,
  };

  const create = (): MailServer => new MailServer(createTransport(settings), `${host}:${port}`, settings.auth?.user);
  return servers.use(site.scope, `connections to ${host}`, settings, create);
}

/** What a "later" for the whole mail says about each recipient. */
async function deferralOf(mail: SendMailOptions, error: SmtpError): Promise<Sent> {
  const { default: MailComposer } = await import("nodemailer/lib/mail-composer");
  const composed = new MailComposer(mail).compile();
  const { from, to } = composed.getEnvelope();
  const refusals = error.rejectedErrors ?? to.map((recipient) => ({ ...error, message: error.message, recipient }));
  return {
    messageId: composed.messageId(),
    envelopeFrom: from || "",
    deferred: refusals.filter(isTemporary),
    rejected: refusals.filter((refusal) => !isTemporary(refusal)),
  };
}

export async function produceMail(endpoint: MailEndpoint, site: RunningSite, later: DeferredMails): Promise<Processor> {
  const { options } = endpoint;
  const server = await serverOf(endpoint, site);
  const recipientsVary = endpoint.dynamic || options.headersOverride || !(options.to ?? options.cc ?? options.bcc);
  site.scope.own(`mails that wait for ${server.address}`, later.useServer(server));
  const send = async (mail: SendMailOptions, x: Exchange): Promise<Sent> => {
    try {
      return await server.send(mail, x.signal);
    } catch (error) {
      x.signal.throwIfAborted();
      // One full mailbox must not keep its message in the source without end.
      const waitsAlone = answerOf(error as SmtpError) === "later" && server.defersOnlySome() && x.unit.redelivers;
      if (waitsAlone) return deferralOf(mail, error as SmtpError);
      throw await server.failureOf(error as SmtpError, recipientsVary);
    }
  };
  const report = (x: Exchange, header: string, refusals: readonly SmtpError[], what: string): void => {
    if (refusals.length === 0) return;
    const recipients = refusals.map(({ recipient }) => recipient);
    const id = x.headers.get("CamelMailMessageId");
    x.headers.set(header, recipients);
    site.log.warn("The mail %s %s %s: %s", id, what, recipients.join(", "), refusals[0]!.response);
  };
  return async (x) => {
    const mail = { ...composeMail(x, options), date: new Date(clock.now()) };
    const { messageId, envelopeFrom: from, deferred, rejected } = await send(mail, x);
    x.headers.set("CamelMailMessageId", messageId);
    // Failing for some recipients would send it to the others twice.
    if (deferred.length > 0)
      await later.add(server, { route: site.routeId, mail: { ...mail, messageId }, from, refusals: deferred });
    report(x, "CamelMailDeferred", deferred, "goes later to");
    report(x, "CamelMailRejected", rejected, "is refused for");
  };
}
