// <email.init> as the address of the smtp: or the imap: component.
import { choice, flag, integer, Problem } from "caravanserai";
import type { MailAccountAddress } from "caravanserai/camel-mail";
import { unsupported } from "../../read/elements.ts";
import type { Reading } from "../../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import { withOptions, type UriOptions } from "../../transports/uris.ts";
import { POOL, warnOfOverruled, type Overruled } from "../overruled.ts";
import type { Given, Parameters } from "../parameters.ts";
import { namesOf, typed, valuesOf } from "../typed.ts";

const optionalNumber = integer({ doc: "", min: 0 });

const OPTIONS = {
  connectionType: choice(["SMTP", "SMTPS", "IMAP", "IMAPS"], { doc: "The protocol.", required: true }),
  host: requiredText("The mail server."),
  port: optionalNumber,
  requireAuthentication: flag({ doc: "", default: true }),
  username: optionalText,
  password: optionalText,
  requireTLS: optionalFlag,
  connectionTimeout: optionalNumber,
  readTimeout: optionalNumber,
  enableOAuth2: optionalFlag,
  grantType: optionalText,
  clientId: optionalText,
  clientSecret: optionalText,
  refreshToken: optionalText,
  scope: optionalText,
  tokenUrl: optionalText,
  // Ours.
  caFile: optionalText,
  attachmentFolder: optionalText,
};

const ALWAYS_CHECKED = "the server's certificate is always checked, and <caFile> names a private authority";
const OVERRULED: Overruled = {
  ...POOL,
  trustedHosts: [ALWAYS_CHECKED],
  checkServerIdentity: [ALWAYS_CHECKED, /true/i],
  sslProtocols: ["TLS 1.2 or later is used"],
  cipherSuites: ["Node chooses the ciphers"],
  writeTimeout: ["there is no time limit for writing alone"],
};
const OVERRULED_WITH_SMTP: Overruled = { readTimeout: ["with SMTP, only <connectionTimeout> can be set"] };

function serverOf(connection: Given, protocol: "smtp" | "imap"): { scheme: string; path: string; options: UriOptions } {
  const values = valuesOf(OPTIONS, connection, "<email.init>");
  const { connectionType, host, port, requireTLS, enableOAuth2 } = values;
  const refuse = (message: string): never => {
    throw new Problem("OPTION_INVALID", { message });
  };
  if (!connectionType.toLowerCase().startsWith(protocol))
    refuse(`The operation needs an ${protocol.toUpperCase()} connection, and this one is ${connectionType}.`);
  if (!/^[\w.-]+$|^\[[\da-f:]+\]$/i.test(host)) refuse("<email.init> needs a host's name or address in <host>.");
  if (enableOAuth2 && protocol === "smtp") refuse("Mail cannot be sent with OAuth2. Use an application password.");
  const withToken = {
    oauth2TokenEndpoint: values.tokenUrl,
    oauth2ClientId: values.clientId,
    oauth2ClientSecret: values.clientSecret,
    oauth2RefreshToken: /^client_credentials$/i.test(values.grantType ?? "") ? undefined : values.refreshToken,
    oauth2Scope: values.scope,
    oauth2BodyAuthentication: true,
  };
  const login = { username: values.username, ...(enableOAuth2 ? withToken : { password: values.password }) };
  return {
    // With requireTLS, WSO2's secure kinds begin without TLS and then ask for it.
    scheme: requireTLS ? protocol : connectionType.toLowerCase(),
    path: port ? `${host}:${port}` : host,
    options: {
      ...(values.requireAuthentication && login),
      starttls: requireTLS || undefined,
      caFile: values.caFile,
      connectionTimeout: values.connectionTimeout || undefined,
      timeout: (protocol === "imap" && values.readTimeout) || undefined,
    },
  };
}

export function uriOf(connection: Given, protocol: "smtp" | "imap"): string {
  const { scheme, path, options } = serverOf(connection, protocol);
  return withOptions(`${scheme}://${path}`, options);
}

export function accountOf(connection: Given): MailAccountAddress {
  const { scheme, path, options } = serverOf(connection, "imap");
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { scheme: scheme as "imap", path, options: given.map(([name, value]) => [name, String(value)]) };
}

function check(init: Parameters, reading: Reading): void {
  if (/^pop3/i.test(init.literal("connectionType") ?? ""))
    throw unsupported(init.at("connectionType"), "Read the same mailbox with IMAP or IMAPS.", "POP3");
  typed(OPTIONS, init);
  const sends = /^smtp/i.test(init.literal("connectionType") ?? "");
  warnOfOverruled(init, reading, { ...OVERRULED, ...(sends && OVERRULED_WITH_SMTP) });
}

export const init = { ...namesOf(OPTIONS, "name", ...Object.keys(OVERRULED)), check };
