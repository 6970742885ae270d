import { flag, integer, Problem, text } from "caravanserai";
import type { Endpoint, Site } from "caravanserai/camel-core";
import { addressOf, idleMsOf, serverOptions } from "../address.ts";

export const ftpOptions = {
  ...serverOptions,
  implicit: flag({
    aliases: ["isImplicit"],
    doc: "With `ftps:`, starts with TLS, by default on port 990, instead of asking for it with `AUTH TLS`.",
  }),
  caFile: text({ doc: "With `ftps:`, the certificates to trust, in PEM or JKS, in place of the system's." }),
  maxConnections: integer({ default: 2, min: 1, doc: "The most connections of this account to the server." }),
};

/** All that tells one account's connections from another's. */
export interface FtpServer {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string | undefined;
  readonly label: string;
  readonly secure: boolean | "implicit";
  readonly caFile: string | undefined;
  readonly connectTimeout: number;
  readonly timeout: number;
  readonly idleMs: number;
  readonly maxConnections: number;
}

export function ftpTargetOf(endpoint: Endpoint<typeof ftpOptions>, site: Site): { server: FtpServer; folder: string } {
  const { scheme, options, label } = endpoint;
  const { implicit, caFile, connectTimeout, timeout, maxConnections } = options;
  if (scheme === "ftp" && (implicit || caFile !== undefined)) {
    throw new Problem("OPTION_INVALID", {
      message: `${label} uses no TLS, so "${implicit ? "implicit" : "caFile"}" would protect nothing.`,
      hint: "Write ftps: instead.",
    });
  }
  const { host, port, authority, username, password, folder } = addressOf(endpoint, implicit ? 990 : 21);
  const user = username || "anonymous";
  const server: FtpServer = {
    host,
    port,
    user,
    password: password ?? (user === "anonymous" ? undefined : ""),
    label: `${scheme}://${user}@${authority}`,
    secure: implicit ? "implicit" : scheme === "ftps",
    caFile: caFile && site.resource(caFile),
    connectTimeout,
    timeout,
    idleMs: idleMsOf(options),
    maxConnections,
  };
  return { server, folder };
}
