import { readFile } from "node:fs/promises";
import { Problem, type BundleContext } from "caravanserai";
import { component, type Component, type RunningSite } from "caravanserai/camel-core";
import { grantOf, tokenSourceFor } from "caravanserai/camel-http";
import { isLoopback, readOptions } from "caravanserai/internal";
import type * as Driver from "imapflow";
import { addressOf } from "../address.ts";
import { IMAP_OMITTED } from "../omitted.ts";
import { MailAccount, type MailAccounts } from "./accounts.ts";
import { consumeMail } from "./consumer.ts";
import { Mailbox, type MailboxSettings } from "./mailbox.ts";
import { imapOptions, searchTermsOf, type ImapEndpoint } from "./options.ts";

type Account = Pick<ImapEndpoint, "scheme" | "path" | "label" | "options" | "written">;

const BRIEF_IDLE_MS = 500;

/** INBOX is the one folder whose name ignores letter case. */
function usualSpelling(folder: string | undefined): string | undefined {
  return folder?.replace(/^inbox$/i, "INBOX");
}

function userOf(endpoint: Account): string {
  const user = endpoint.options.username ?? addressOf(endpoint).user;
  if (user && (grantOf(endpoint) === undefined) !== (endpoint.options.password === undefined)) return user;
  const message = `${endpoint.label} needs "username", and either "password" or the options of OAuth2.`;
  throw new Problem("OPTION_MISSING", { message });
}

/** A token is asked for at each login. One that the server refuses is not used again. */
function loginOf(endpoint: Account, site: RunningSite): MailboxSettings["login"] {
  const user = userOf(endpoint);
  const { password: pass, connectionTimeout: connectTimeout } = endpoint.options;
  const grant = grantOf(endpoint);
  if (!grant) return () => Promise.resolve({ auth: { user, pass } });
  const calling = { connectTimeout, responseTimeout: connectTimeout, maxResponseSize: Infinity };
  const tokens = tokenSourceFor(grant, calling, site.ctx);
  return async () => {
    const accessToken = await tokens.get();
    return { auth: { user, accessToken }, refused: () => tokens.refused(accessToken) };
  };
}

function settingsOf(endpoint: Account, site: RunningSite, { ImapFlow }: typeof Driver): MailboxSettings {
  const { scheme, options, written } = endpoint;
  const { host, port } = addressOf(endpoint);
  const user = userOf(endpoint);
  const secure = scheme === "imaps";
  const caFile = options.caFile && site.resource(options.caFile);
  const usualStartTls = isLoopback(host) ? undefined : true;
  const doSTARTTLS = written.has("starttls") ? options.starttls : usualStartTls;
  return {
    account: `${scheme}://${user}@${host}:${port}`,
    folder: options.folderName,
    // The library counts a quiet connection as lost after `timeout`.
    idleMs: options.disconnect ? BRIEF_IDLE_MS : options.timeout / 2,
    login: loginOf(endpoint, site),
    newClient: async (more) =>
      new ImapFlow({
        ...more,
        host,
        port,
        secure,
        doSTARTTLS: secure ? undefined : doSTARTTLS,
        tls: caFile === undefined ? undefined : { ca: await readFile(caFile) },
        connectionTimeout: options.connectionTimeout,
        greetingTimeout: options.connectionTimeout,
        socketTimeout: options.timeout,
        disableAutoIdle: true,
      }),
  };
}

export function mailAccounts(ctx: BundleContext): MailAccounts {
  return {
    async opener(site) {
      const driver = await ctx.import<typeof Driver>("imapflow");
      return (address) => {
        const label = `${address.scheme}://${address.path}`;
        const options = readOptions(imapOptions, address.options, { subject: label });
        const written = new Set(address.options.map(([name]) => name));
        const account = new MailAccount(settingsOf({ ...address, label, options, written }, site, driver));
        site.scope.own(`connections to ${label}`, () => account.close());
        return account;
      };
    },
  };
}

export function imapComponent(ctx: BundleContext): Component {
  return component({
    schemes: ["imap", "imaps"],
    summary: "Reads the mail that arrives in a folder, with its attachments.",
    syntax: "imaps://user@host:port",
    pathParameters: "host:port",
    options: imapOptions,
    omitted: IMAP_OMITTED,
    // IMAP has no claims.
    oneAtATime: () => true,
    prepare(endpoint, site) {
      const { options } = endpoint;
      userOf(endpoint);
      searchTermsOf(options);
      if (options.caFile !== undefined) site.resource(options.caFile);
      if ([options.moveTo, options.copyTo].map(usualSpelling).includes(usualSpelling(options.folderName))) {
        const message = `A mail that is put into ${options.folderName} would be read from there again, without end.`;
        throw new Problem("OPTION_INVALID", { message });
      }
    },
    async consume(endpoint, inlet) {
      const settings = settingsOf(endpoint, inlet, await ctx.import<typeof Driver>("imapflow"));
      const mailbox = new Mailbox(settings);
      inlet.scope.own(`connection to ${settings.account}`, () => mailbox.close());
      return consumeMail(endpoint, mailbox, `${settings.account}/${settings.folder}`, inlet);
    },
  });
}
