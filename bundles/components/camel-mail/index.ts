import { readFileSync } from "node:fs";
import { Problem, type BundleContext } from "caravanserai";
import { isLoopback, messageOf } from "caravanserai/internal";
import { component, Outage, registerComponent, Shared, type Endpoint } from "caravanserai/camel-core";
import type { Mail, SMTPPoolOptions, SMTPPoolSentMessageInfo } from "nodemailer";
import { composeMail } from "./message.ts";
import { mailOptions } from "./options.ts";
import { MAIL_OMITTED, MAIL_OMITTED_HEADERS } from "./omitted.ts";

/** Nodemailer's codes for failures that no other message would escape. */
const SERVER_FAULTS = new Set(["ECONNECTION", "ETIMEDOUT", "ESOCKET", "EDNS", "ETLS", "EPROTOCOL", "EAUTH", "ENOAUTH"]);
const SERVICE_NOT_AVAILABLE = 421;
const transports = new Shared<Mail<SMTPPoolSentMessageInfo, SMTPPoolOptions>>();

function serverOf({ scheme, path, label }: Endpoint<typeof mailOptions>): {
  user: string | undefined;
  host: string;
  port: number;
} {
  const [, user, host, port] = /^(?:([^/:]*)@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?\/?$/i.exec(path) ?? [];
  if (host === undefined || Number(port) > 65_535) {
    throw new Problem("OPTION_INVALID", { message: `${label} is not of the form ${scheme}://user@host:port.` });
  }
  return {
    user: user && decodeURIComponent(user),
    host: host.replaceAll(/[[\]]/g, ""),
    port: Number(port ?? (scheme === "smtps" ? 465 : 25)),
  };
}

const smtp = component({
  schemes: ["smtp", "smtps"],
  summary: "Sends the body as a mail.",
  syntax: "smtp://user@host:port",
  pathParameters: "host:port",
  keepsBody: true,
  options: mailOptions,
  omitted: MAIL_OMITTED,
  omittedHeaders: MAIL_OMITTED_HEADERS,
  prepare(endpoint, site) {
    serverOf(endpoint);
    if (endpoint.options.caFile !== undefined) site.resource(endpoint.options.caFile);
  },
  async produce(endpoint, site) {
    const { options, written } = endpoint;
    const { host, port, user } = serverOf(endpoint);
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
    const transport = transports.use(site.scope, `connections to ${host}`, settings, () => createTransport(settings));
    return async (x) => {
      const sent = await transport
        .sendMail(composeMail(x, options))
        .catch((error: Error & { code?: string; responseCode?: number }) => {
          const isServers =
            SERVER_FAULTS.has(error.code ?? "") || error.responseCode === SERVICE_NOT_AVAILABLE || "syscall" in error;
          if (isServers) throw new Outage(`The mail server ${host}:${port}`, error, () => transport.verify());
          throw new Problem("MAIL_REFUSED", { message: `The mail is not sent: ${messageOf(error)}`, cause: error });
        });
      x.headers.set("CamelMailMessageId", sent.messageId);
      if (sent.rejected.length === 0) return;
      // Failing would send it to the others twice.
      x.headers.set("CamelMailRejected", sent.rejected);
      site.log.warn(
        "The mail %s went to some recipients only: %s refused %s",
        sent.messageId,
        host,
        sent.rejected.join(", "),
      );
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, smtp);
}
